// Convolution against its definition, in geometries that the table of operations is too small for.
#include "support.hpp"

using namespace test;

namespace {

/// Calls `visit(result, input, weight)` with the row-major positions of each term of a `conv2d`.
void for_each_term(const Shape& x, const Shape& w, const Shape& y, const ConvOptions& options,
                   const auto& visit) {
  const Int taps = w[1] * w[2] * w[3];
  for (Int out = 0; out < count_of(y); ++out) {
    const Int filter = out / (y[2] * y[3]) % y[1];
    for (Int tap = 0; tap < taps; ++tap) {
      const Int channel = filter / (w[0] / options.groups) * w[1] + tap / (w[2] * w[3]);
      const Int row = out / y[3] % y[2] * options.stride[0] +
                      tap / w[3] % w[2] * options.dilation[0] - options.padding.widths[0];
      const Int column = out % y[3] * options.stride[1] + tap % w[3] * options.dilation[1] -
                         options.padding.widths[1];
      if (row < 0 || row >= x[2] || column < 0 || column >= x[3]) continue;
      visit(out, ((out / (y[1] * y[2] * y[3]) * x[1] + channel) * x[2] + row) * x[3] + column,
            filter * taps + tap);
    }
  }
}

}  // namespace

TEST_CASE("convolution and its gradients are their sums", "[nn.convolution]") {
  Dice dice(1);
  for (int trial = 0; trial < 40; ++trial) {
    const auto pair = [&](Int low, Int high) {
      return Shape{dice.between(low, high), dice.between(low, high)};
    };
    const bool large = trial < 4;
    const ConvOptions options{.stride = pair(1, large ? 1 : 4),
                              .padding = pair(0, 3),
                              .dilation = pair(1, 2),
                              .groups = trial == 0 ? 50 : dice.between(1, 2)};
    const Shape kernel = pair(1, large ? 2 : 4);
    const Shape w{options.groups * (trial == 0 ? 1 : dice.between(1, 8)),
                  trial == 0 ? 1 : dice.between(1, 3), kernel[0], kernel[1]};
    const auto size = [&](Int d) {
      return (kernel[d] - 1) * options.dilation[d] + (large ? 20 : dice.between(1, 7));
    };
    const Tensor x =
        dice.scattered<float>({large ? 1 : 2, w[1] * options.groups, size(0), size(1)});
    const Tensor weights = dice.scattered<float>(w);
    const Var<float> tracked_x(x);
    const Var<float> tracked_weights(weights);
    const Var y = conv2d(tracked_x, tracked_weights, options);
    const Tensor g = dice.scattered<float>(y.shape());
    y.backward(g);

    const Numbers xs = numbers_of(x), ws = numbers_of(weights), gs = numbers_of(g);
    Numbers ys(gs.size()), dx(xs.size()), dw(ws.size());
    for_each_term(x.shape(), w, y.shape(), options, [&](Int out, Int in, Int k) {
      ys.data()[out] += xs.data()[in] * ws.data()[k];
      dx.data()[in] += gs.data()[out] * ws.data()[k];
      dw.data()[k] += gs.data()[out] * xs.data()[in];
    });
    CAPTURE(trial, x.shape(), w, options.stride, options.padding.widths, options.dilation);
    CHECK_THAT(y.value(), Holds(ys));
    CHECK_THAT(tracked_x.grad(), Holds(dx));
    CHECK_THAT(tracked_weights.grad(), Holds(dw));
  }
}

TEST_CASE("the scratch of a convolution grows with neither the batch nor the kernel",
          "[nn.convolution]") {
  const Tensor x = ones({4, 1, 100, 100});
  const Tensor w = ones({1, 1, 9, 9});
  const Int before = current_memory_allocated();
  reset_peak_memory_stats();
  const Tensor y = conv2d(x, w);
  CHECK(y(3, 0, 91, 91) == 81);
  CHECK(peak_memory_allocated() - before - 4 * y.numel() < 4 * Int{sizeof(float)} * 100 * 100);
}

TEST_CASE("bad geometry is an error that names it", "[nn.convolution]") {
  constexpr Int huge = std::numeric_limits<Int>::max();
  const Tensor x = ones({1, 4, 5, 5});
  const Tensor w = ones({2, 4, 3, 3});
  CHECK_FAILS("conv2d: weights of shape [2, 4, 3, 3] in 2 groups do not fit the 4 channels",
              conv2d(x, w, {.groups = 2}));
  CHECK_FAILS("a kernel of [3, 3] does not fit images of [5, 5]", conv2d(x, w, {.dilation = 3}));
  CHECK_FAILS("stride [0] is not between 1 and", conv2d(x, w, {.stride = 0}));
  CHECK_FAILS("padding", conv2d(x, w, {.padding = huge}));
  CHECK_FAILS("too many elements", conv2d(x, w, {.padding = 1 << 30}));
  CHECK_FAILS("is not one number, or 2", conv2d(x, w, {.stride = {1, 1, 1}}));
  CHECK_FAILS("needs a stride of 1", conv2d(x, w, {.stride = 2, .padding = "same"}));
  CHECK_FAILS("a bias of shape [3]", conv2d(x, w, ones(3)));
  CHECK_FAILS("output padding", conv_transpose2d(x, transpose(w, 0, 1), {.output_padding = 1}));
  CHECK_FAILS("more than half the kernel", max_pool2d(x, 2, {.padding = 2}));
  CHECK_FAILS("meets only padding", max_pool1d(ones({1, 1}), 2, {.padding = 1, .dilation = 2}));
  CHECK_FAILS("either size or scale_factor", interpolate(x, {.size = 2, .scale_factor = 2}));
  CHECK_FAILS("the scaled size", interpolate(x, {.scale_factor = 1e300}));
  CHECK_FAILS("mode \"linear\" does not take shape", interpolate(x, {.size = 2, .mode = "linear"}));
  CHECK_FAILS("the number of an image", roi_pool(x, tensor({{1, 0, 0, 1, 1}}), 1));
  CHECK_THAT(conv2d(x, w, {.stride = 1 << 30}), Holds({36, 36}));
}

TEST_CASE("images of integers, NaN, and points far outside", "[nn.convolution]") {
  CHECK_THAT(conv1d(tensor<int>({{1, 2, 3}}), tensor<int>({{{1, 10}}})), Holds({21, 32}));
  CHECK_THAT(interpolate(tensor<std::uint8_t>({{{0, 255}}}), {.size = 4, .mode = "linear"}),
             Holds({0, 64, 191, 255}));
  const auto [values, indices] = max_pool1d_with_indices(tensor({{1, not_a_number, 3, 3}}), 2);
  CHECK_THAT(values, Holds({not_a_number, 3}));
  CHECK_THAT(indices, Holds({1, 2}));
  CHECK_THAT(grid_sample(ones({1, 1, 2, 2}),
                         tensor({{{{1e30, 0}, {-inf, 0}, {not_a_number, 0}, {0, 0}}}})),
             Holds({0, 0, 0, 1}));
}

TEST_CASE("an infinity reaches only what it takes part in", "[nn.convolution]") {
  const Tensor x = ones<double>({1, 1, 3, 3});
  x(0, 0, 0, 2) = inf;
  const Var<double> w(ones<double>({1, 1, 2, 2}));
  sum(conv2d(x, w)).backward();
  CHECK_THAT(w.grad(), Holds({4, inf, 4, 4}));

  const Tensor filters = ones<double>({2, 1, 2, 2});
  filters(0, 0, 1, 1) = inf;
  CHECK_THAT(conv_transpose2d(ones<double>({1, 2, 2, 2}), filters, none, {.groups = 2}),
             Holds({1, 2, 1, 2, inf, inf, 1, inf, inf, 1, 2, 1, 2, 4, 2, 1, 2, 1}));
}
