// The windows of images as the columns of a matrix, and back.
#pragma once

#include <type_traits>
#include <utility>

#include "weft/ops/nn/arguments.hpp"
#include "weft/ops/shape/pad.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `im2col` and `col2im`.
struct PatchOptions {
  detail::NamedOnly named_only = {};
  Shape dilation = 1;
  Shape padding = 0;
  Shape stride = 1;
};

namespace detail {

/// The windows of already padded images, as [..., position in the window, window].
auto windows_of(const auto& padded, const SlidingWindow& window, const Shape& places) {
  const Int outer = padded.dim() - 2;
  const auto sliding = [&](const Layout& layout) {
    LayoutBuilder result(window.operation, layout);
    result.keep(0, outer);
    for (Int d = 0; d < 2; ++d)
      result.add(window.kernel[d],
                 layout.stride(outer + d) * (window.kernel[d] > 1 ? window.dilation[d] : 1));
    for (Int d = 0; d < 2; ++d)
      result.add(places[d], layout.stride(outer + d) * (places[d] > 1 ? window.stride[d] : 1));
    return result.finish_checked();
  };
  return flatten(flatten(clone(restride(window.operation, padded, sliding)), -2), -3, -2);
}

}  // namespace detail

/// The sliding windows of [..., channel, height, width], each flattened with its channels into one
/// column. This is PyTorch's `F.unfold`.
auto im2col(Operand auto&& x, const Shape& kernel_size, const PatchOptions& options = {}) {
  using namespace detail;
  const SlidingWindow window("im2col", 2, kernel_size, options.stride, options.padding,
                             options.dilation);
  const Shape places = window.places(spatial_sizes("im2col", x.shape(), 2));
  const Shape& margin = window.before;
  return flatten(
      windows_of(constant_pad_nd(WEFT_FORWARD(x), {margin[1], margin[1], margin[0], margin[0]}),
                 window, places),
      -3, -2);
}

/// The transpose of `im2col`: adds the columns up into images of `output_size`. This
/// is PyTorch's `F.fold`.
template <Operand X>
auto col2im(X&& x, const Shape& output_size, const Shape& kernel_size,
            const PatchOptions& options = {}) {
  using namespace detail;
  const SlidingWindow window("col2im", 2, kernel_size, options.stride, options.padding,
                             options.dilation);
  const Shape image = for_each_dim("col2im", "output size", output_size, 2, 1);
  const Shape places = window.places(image);
  const Int taps = window.kernel[0] * window.kernel[1];
  if ((x.dim() != 2 && x.dim() != 3) || x.size(-2) % taps != 0 ||
      x.size(-1) != Layout::dense("col2im", places).numel()) {
    fail("col2im", "shape ", x.shape(), " is not windows of ", window.kernel, " at ", places,
         " places");
  }
  const Shape& margin = window.before;
  const Shape padded{image[0] + 2 * margin[0], image[1] + 2 * margin[1]};
  const Int area = Layout::dense("col2im", padded).numel();
  const auto columns = flatten(unflatten(WEFT_FORWARD(x), -2, {x.size(-2) / taps, taps}), -2);
  Shape shape = columns.shape();
  shape[-1] = area;
  const auto targets =
      flatten(windows_of(view(arange<Deferred<Int, X>>(area), padded), window, places));
  using T = ElementOf<X>;
  using Total = std::conditional_t<Narrow<T>, float, T>;
  const auto sums =
      index_add(filled<Total>("col2im", shape, 0), -1, targets, as_type<Total>(columns));
  return constant_pad_nd(unflatten(eval(as_type<T>(sums)), -1, padded),
                         {-margin[1], -margin[1], -margin[0], -margin[0]});
}

}  // namespace weft::inline WEFT_TARGET
