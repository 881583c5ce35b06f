// NumPy's names for joining tensors that are first given a least number of dimensions.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <tuple>

#include "weft/ops/shape/join.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// A vector becomes a row, and a third dimension comes last.
inline Shape at_least(const Shape& shape, Int rank) {
  if (rank < 3 || rank_of(shape) >= 3) return with_rank(shape, rank);
  return splice(with_rank(shape, 2), {2, 2}, 1);
}

}  // namespace detail

/// A view with at least one dimension.
auto atleast_1d(Operand auto&& x) { return view(WEFT_FORWARD(x), detail::at_least(x.shape(), 1)); }

/// A view with at least two dimensions. [n] becomes [1, n].
auto atleast_2d(Operand auto&& x) { return view(WEFT_FORWARD(x), detail::at_least(x.shape(), 2)); }

/// A view with at least three dimensions. [n] becomes [1, n, 1], and [m, n] becomes [m, n, 1].
auto atleast_3d(Operand auto&& x) { return view(WEFT_FORWARD(x), detail::at_least(x.shape(), 3)); }

/// Vectors end to end, or other tensors side by side along dimension 1.
auto hstack(const detail::OperandList auto& list) {
  using namespace detail;
  std::optional<Int> dim;
  for_each_of(list, [&](const auto& x) { dim = dim.value_or(x.dim() > 1 ? 1 : 0); });
  return join("hstack", list, dim.value_or(0), [](const Shape& shape) {
    return shape == Shape{0} ? none : std::optional(at_least(shape, 1));
  });
}

/// The tensors one below the other. A vector counts as a row.
auto vstack(const detail::OperandList auto& list) {
  return detail::join("vstack", list, 0,
                      [](const Shape& shape) { return detail::at_least(shape, 2); });
}

/// The `atleast_3d` of the tensors, joined along dimension 2.
auto dstack(const detail::OperandList auto& list) {
  return detail::join("dstack", list, 2,
                      [](const Shape& shape) { return detail::at_least(shape, 3); });
}

/// The tensors side by side. A vector counts as a column.
auto column_stack(const detail::OperandList auto& list) {
  return detail::join("column_stack", list, 1, [](const Shape& shape) {
    return shape.size() > 1 ? shape : Shape{detail::with_rank(shape, 1)[0], 1};
  });
}

/// A matrix with the given ones along its diagonal, and 0 elsewhere. A vector counts as a row.
template <detail::OperandList List>
auto block_diag(const List& list) {
  using namespace detail;
  using C = CommonContainer<List>;
  const char* name = "block_diag";
  Shape shape{0, 0};
  for_each_of(list, [&](const auto& x) {
    require_fresh(name, x);
    if (x.dim() > 2) fail(name, "shape ", x.shape(), " has more than 2 dimensions");
    for (const Int d : {0, 1})
      shape[d] = std::min(shape[d] + at_least(x.shape(), 2)[d], max_elements);
  });
  C result = convert_to<C>(filled<ElementOf<C>>(name, shape, 0));
  Shape corner{0, 0};
  for_each_of(list, [&](const auto& x) {
    const Shape block = at_least(x.shape(), 2);
    Internals::write(narrow(narrow(result, 0, corner[0], block[0]), 1, corner[1], block[1]), name,
                     x);
    for (const Int d : {0, 1}) corner[d] += block[d];
  });
  return result;
}

auto block_diag(Operand auto&& first, Operand auto&&... rest) {
  return block_diag(std::tuple{detail::as_container("block_diag", WEFT_FORWARD(first)),
                               detail::as_container("block_diag", WEFT_FORWARD(rest))...});
}

// The overloads that take a list in braces.
#define WEFT_BRACED_LIST(name)               \
  template <Operand X>                       \
  auto name(std::initializer_list<X> list) { \
    return name(std::span(list));            \
  }                                          \
  WEFT_REFUSE_MIXED_BRACES(name, ...)

WEFT_BRACED_LIST(hstack)
WEFT_BRACED_LIST(vstack)
WEFT_BRACED_LIST(dstack)
WEFT_BRACED_LIST(column_stack)
WEFT_BRACED_LIST(block_diag)

#undef WEFT_BRACED_LIST

}  // namespace weft::inline WEFT_TARGET
