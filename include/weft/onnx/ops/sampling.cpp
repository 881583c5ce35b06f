// Operators that read images at computed coordinates, through Weft's `grid_sample`.
#include "weft/onnx/core/call.hpp"
#include "weft/ops/nn/grid_sample.hpp"

namespace weft::detail::runtime {
namespace {

Value sampled(Value x, Value grid, const GridSampleOptions& options) {
  x = converted(x, Type::float64), grid = converted(grid, Type::float64);
  // A line is an image of one row, which is read along its middle.
  const bool is_line = x.rank() == 3 && grid.rank() == 3;
  if (is_line) x = x.unsqueezed(2), grid = padded(grid.unsqueezed(1), -1, 0, 1);
  const Value y = grid_sample(x.as<double>(), grid.as<double>(), options);
  return is_line ? y.selected(2, 0) : y;
}

void run_grid_sample(Call& c) {
  constexpr std::string_view modes[] = {"bilinear", "nearest", "bicubic", "bilinear", "bicubic"};
  const GridSampleOptions options{
      .mode = modes[c.node.choice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"})],
      .padding_mode = c.node.text("padding_mode", "zeros"),
      .align_corners = c.node.flag("align_corners")};
  c.give(converted(sampled(c[0], c[1], options), c[0].type()));
}

void run_affine_grid(Call& c) {
  const Tensor theta = converted(c[0], Type::float64).as<double>();
  c.give(converted(affine_grid(theta, Layout::dense("size", c.list(1)).shape(),
                               {.align_corners = c.node.flag("align_corners")}),
                   c[0].type()));
}

/// Samples the image at each tap of each window, which gives the columns of an ordinary product.
void run_deformable_convolution(Call& c) {
  const ConvolutionShapes shapes = shapes_of(c.node, c[0].shape(), c.alike(1).shape());
  const SlidingWindow& window = shapes.window;
  const Int rank = window.rank(), batch = c[0].size(0), channels = c[0].size(1),
            parts = c.node.integer("offset_group", 1);
  const Shape places = sizes_between(shapes.output, 2, rank + 2);
  const Int taps = count_of(window.kernel), pixels = count_of(places);
  if (parts < 1 || parts > channels || channels % parts != 0)
    refuse(channels, " channels do not make ", parts, " groups of offsets");
  require_shape("its offset", c.alike(2),
                splice(places, {}, {batch, count_of({parts, taps, rank})}));
  const Value offsets =
      reshaped(converted(c[2], Type::float64), {batch * parts, taps, rank, pixels});

  List<Value> coordinates;  // from the last dimension to the first, and from -1 to 1
  for (Int d = rank; d-- > 0;) {
    const auto along = [&](const Shape& sizes, Int step) {
      const Value line =
          reshaped(converted(counting(sizes[d]), Type::float64), line_along(d, rank, sizes[d]));
      return reshaped(line.expanded(sizes), -1) * static_cast<double>(step);
    };
    const Value at = offsets.selected(2, d) +
                     along(window.kernel, window.dilation[d]).unsqueezed(1) +
                     along(places, window.stride[d]);
    coordinates.push_back(((at + (0.5 - static_cast<double>(window.before[d]))) *
                               (2 / static_cast<double>(c[0].size(d + 2))) -
                           1)
                              .unsqueezed(-1));
  }
  const Value grid =
      reshaped(joined(coordinates, -1),
               splice(with_rank({taps * pixels, rank}, rank + 1), {}, batch * parts));
  Value columns = reshaped(
      sampled(reshaped(c[0], splice(c[0].shape(), {0, 2}, {batch * parts, channels / parts})), grid,
              {}),
      {batch, parts, channels / parts, taps * pixels});
  if (c.has(4))
    columns =
        columns * reshaped(converted(c.alike(4), Type::float64), {batch, parts, 1, taps * pixels});

  const Int terms = channels / shapes.groups * taps, filters = shapes.weight[0];
  const Value weights =
      reshaped(converted(c[1], Type::float64), {shapes.groups, filters / shapes.groups, terms});
  Value y = reshaped(product(weights, reshaped(columns, {batch, shapes.groups, terms, pixels})),
                     {batch, filters, pixels});
  if (c.has(3)) y = y + reshaped(converted(c.alike(3), Type::float64), {filters, 1});
  c.give(converted(reshaped(y, shapes.output), c[0].type()));
}

}  // namespace

std::span<const Operator> sampling_operators() {
  static constexpr Operator all[] = {
      {"GridSample", 16, 2, 2, run_grid_sample},
      {"AffineGrid", 20, 2, 2, run_affine_grid},
      {"DeformConv", 19, 3, 5, run_deformable_convolution},
  };
  return all;
}

}  // namespace weft::detail::runtime
