// Reading and writing where a mask is true, in row-major order.
#pragma once

#include <concepts>
#include <cstdint>
#include <utility>

#include "weft/ops/index/places.hpp"
#include "weft/ops/shape/parts.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class Mask>
Tensor<Int> mask_positions(const char* operation, Mask&& mask) {
  static_assert(std::same_as<ElementOf<Mask>, bool>, "weft: this takes a mask, such as x != 0");
  const auto truths = dense_values<bool>(operation, WEFT_FORWARD(mask));
  return true_positions(operation, data_of(truths), truths.numel());
}

Places masked_places(const char* operation, const Shape& shape, auto&& mask) {
  const auto whole = [&](const Layout& layout) { return expanded(operation, layout, shape); };
  return {operation,
          shape,
          {0, rank_of(shape)},
          mask_positions(operation, restride(operation, WEFT_FORWARD(mask), whole))};
}

/// `x`, broadcast with `mask`.
auto covering(const char* operation, auto&& x, const auto& mask) {
  Shape shape = x.shape();
  if (!broadcast_into(shape, mask.shape()))
    fail(operation, "shapes ", shape, " and ", mask.shape(), " do not broadcast");
  return expand(as_container(operation, WEFT_FORWARD(x)), shape);
}

}  // namespace detail

/// The vector of the elements at which `mask` is true. The two broadcast.
auto masked_select(Operand auto&& x, Operand auto&& mask) {
  using namespace detail;
  const auto whole = covering("masked_select", WEFT_FORWARD(x), mask);
  return take_from(whole, masked_places("masked_select", whole.shape(), WEFT_FORWARD(mask)));
}

/// Writes the leading elements of `values` to where `mask` is true.
void masked_scatter_(Operand auto&& x, Operand auto&& mask, Operand auto&& values) {
  using namespace detail;
  const Places places = masked_places("masked_scatter", x.shape(), WEFT_FORWARD(mask));
  const Int count = places.positions.numel();
  if (values.numel() < count)
    fail("masked_scatter", values.numel(), " values are too few for ", count, " places");
  put_into(WEFT_FORWARD(x), places,
           narrow(flatten(as_container("masked_scatter", WEFT_FORWARD(values))), 0, 0, count),
           PutMode::replaces);
}

/// A copy of `x`, with the leading elements of `values` where `mask` is true.
template <Operand V>
auto masked_scatter(Operand auto&& x, Operand auto&& mask, V&& values) {
  using namespace detail;
  auto result = copy_for<V>("masked_scatter", covering("masked_scatter", WEFT_FORWARD(x), mask));
  masked_scatter_(result, WEFT_FORWARD(mask), WEFT_FORWARD(values));
  return result;
}

/// The coordinates of the elements that are not zero, one row each.
Tensor<std::int64_t> nonzero(Operand auto&& x) {
  using namespace detail;
  const Shape shape = x.shape();
  const Int rank = rank_of(shape);
  const Tensor<Int> positions = mask_positions("nonzero", cast<bool>(WEFT_FORWARD(x)));
  Tensor<Int> result = allocate_tensor<Int>("nonzero", {positions.numel(), rank});
  for (Int i = 0; i < positions.numel(); ++i) {
    Int rest = data_of(positions)[i];
    for (Int d = rank; d-- > 0; rest /= shape.data()[d])
      data_of(result)[i * rank + d] = rest % shape.data()[d];
  }
  return result;
}

/// The coordinates of `nonzero` as a list with one vector for each dimension, as
/// `index` takes them.
auto nonzero_numpy(Operand auto&& x) {
  return unbind(nonzero(expand(WEFT_FORWARD(x), detail::with_rank(x.shape(), 1))), 1);
}

}  // namespace weft::inline WEFT_TARGET
