// Putting the results of max pooling back where they came from.
#pragma once

#include <cstdlib>

#include "weft/ops/nn/pooling.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `max_unpool1d`, `max_unpool2d` and `max_unpool3d`.
struct MaxUnpoolOptions {
  detail::NamedOnly named_only = {};
  Shape stride = {};  ///< by default, the kernel's size
  Shape padding = 0;
  Shape output_size = {};  ///< of the images before pooling, where that left a remainder
};

namespace detail {

template <class X>
auto unpooled(const char* operation, Int rank, X&& x, auto&& indices, const Shape& kernel,
              const MaxUnpoolOptions& options) {
  const Shape shape = x.shape();
  if (indices.shape() != shape)
    fail(operation, "indices of shape ", indices.shape(), " do not fit shape ", shape);
  const SlidingWindow window(operation, rank, kernel,
                             options.stride.empty() ? kernel : options.stride, options.padding, 1);
  const Shape& asked = options.output_size;
  if (!asked.empty() && rank_of(asked) != rank && rank_of(asked) != rank + 2)
    fail(operation, "output size ", asked, " does not fit images of ", rank, " dimensions");
  Shape image = spatial_sizes(operation, shape, rank);
  for (Int d = -rank; d < 0; ++d) {
    image[d] = (image[d] - 1) * window.stride[d] + window.kernel[d] - 2 * window.before[d];
    if (asked.empty()) continue;
    if (asked[d] < 0 || std::abs(asked[d] - image[d]) >= window.stride[d])
      fail(operation, "output size ", asked, " cannot have been pooled to shape ", shape);
    image[d] = asked[d];
  }
  const Int first = rank_of(shape) - rank;
  const Shape result = splice(shape, {first, rank_of(shape)}, image);
  auto y = convert_to<ContainerFor<ElementOf<X>, X>>(filled<ElementOf<X>>(operation, result, 0));
  const auto rows = flatten(y, first);
  put_elements(rows,
               elements_at(operation, rows.shape(), -1, flatten(WEFT_FORWARD(indices), first)),
               flatten(WEFT_FORWARD(x), first), PutMode::replaces);
  return y;
}

}  // namespace detail

#define WEFT_UNPOOL(n)                                                                      \
  auto max_unpool##n##d(Operand auto&& x, Operand auto&& indices, const Shape& kernel_size, \
                        const MaxUnpoolOptions& options = {}) {                             \
    return detail::unpooled("max_unpool" #n "d", n, WEFT_FORWARD(x), WEFT_FORWARD(indices), \
                            kernel_size, options);                                          \
  }

/// Zeros, with each of `x` at the index that `max_pool1d_with_indices` gave for it.
WEFT_UNPOOL(1)
/// The same for `max_pool2d_with_indices`.
WEFT_UNPOOL(2)
/// The same for `max_pool3d_with_indices`.
WEFT_UNPOOL(3)

#undef WEFT_UNPOOL

}  // namespace weft::inline WEFT_TARGET
