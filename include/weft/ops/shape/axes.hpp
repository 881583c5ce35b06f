// Views that reorder, add or drop dimensions.
#pragma once

#include <cstdint>
#include <utility>

#include "weft/expr/expression.hpp"
#include "weft/ops/options.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

inline Layout permuted(const char* operation, const Layout& layout, const Dims& order) {
  if (rank_of(order) != layout.rank()) {
    fail(operation, "the order ", order, " does not name each dimension of shape ", layout.shape());
  }
  [[maybe_unused]] const DimSet each_once(operation, order, layout.rank());
  LayoutBuilder result(operation, layout);
  for (const Int d : order) result.keep(wrap_dim(operation, d, layout.rank()));
  return result.finish();
}

inline Layout transposed(const Layout& layout, Int dim0, Int dim1) {
  const Int a = wrap_dim_or_scalar("transpose", dim0, layout.rank());
  const Int b = wrap_dim_or_scalar("transpose", dim1, layout.rank());
  LayoutBuilder result("transpose", layout);
  for (Int d = 0; d < layout.rank(); ++d) result.keep(d == a ? b : d == b ? a : d);
  return result.finish();
}

inline Layout moved(const Layout& layout, const Dims& from, const Dims& to) {
  if (from.size() != to.size())
    fail("movedim", "the lists ", from, " and ", to, " differ in length");
  const Int rank = layout.rank();
  const DimSet sources("movedim", from, rank);
  const DimSet targets("movedim", to, rank);
  if (rank == 0) return layout;
  Dims order = layout.shape();
  for (Int i = 0; i < rank_of(from); ++i) order[to[i]] = from[i];
  for (Int d = 0, next = 0; d < rank; ++d) {
    if (targets.contains(d)) continue;
    while (sources.contains(next)) ++next;
    order[d] = next++;
  }
  return permuted("movedim", layout, order);
}

inline Layout squeezed(const Layout& layout, DimSet dims) {
  LayoutBuilder result("squeeze", layout);
  for (Int d = 0; d < layout.rank(); ++d) {
    if (layout.size(d) != 1 || !dims.contains(d)) result.keep(d);
  }
  return result.finish();
}

inline Layout unsqueezed(const Layout& layout, Int dim) {
  const Int d = wrap_dim("unsqueeze", dim, layout.rank() + 1);
  LayoutBuilder result("unsqueeze", layout);
  result.keep(0, d);
  result.insert_before(d);
  result.keep(d, layout.rank());
  return result.finish();
}

}  // namespace detail

/// Exchanges two dimensions.
auto transpose(Operand auto&& x, std::int64_t dim0, std::int64_t dim1) {
  return detail::restride("transpose", WEFT_FORWARD(x), [&](const detail::Layout& layout) {
    return transposed(layout, dim0, dim1);
  });
}

/// Another name for `transpose`.
auto swapaxes(Operand auto&& x, std::int64_t axis0, std::int64_t axis1) {
  return transpose(WEFT_FORWARD(x), axis0, axis1);
}
/// Another name for `transpose`.
auto swapdims(Operand auto&& x, std::int64_t dim0, std::int64_t dim1) {
  return transpose(WEFT_FORWARD(x), dim0, dim1);
}

/// The transpose of a matrix. Tensors of fewer dimensions stay as they are.
auto t(Operand auto&& x) {
  if (x.dim() > 2)
    detail::fail("t", "shape ", x.shape(), " has more than 2 dimensions; use transpose");
  return transpose(WEFT_FORWARD(x), 0, -1);
}

/// The transpose of each matrix of a batch.
auto mT(Operand auto&& x) {
  if (x.dim() < 2) detail::fail("mT", "shape ", x.shape(), " is no matrix");
  return transpose(WEFT_FORWARD(x), -2, -1);
}

/// Reorders the dimensions: the result's dimension `i` is `dims[i]`.
auto permute(Operand auto&& x, const Dims& dims) {
  return detail::restride("permute", WEFT_FORWARD(x), [&](const detail::Layout& layout) {
    return permuted("permute", layout, dims);
  });
}
WEFT_SPREAD_ARGUMENTS(permute)

/// Moves dimensions `source` to the places `destination`. The others keep their order.
auto movedim(Operand auto&& x, const Dims& source, const Dims& destination) {
  return detail::restride("movedim", WEFT_FORWARD(x), [&](const detail::Layout& layout) {
    return moved(layout, source, destination);
  });
}

/// Drops all dimensions of size 1.
auto squeeze(Operand auto&& x) {
  return detail::restride("squeeze", WEFT_FORWARD(x), [](const detail::Layout& layout) {
    return squeezed(layout, detail::DimSet::all());
  });
}

/// Drops those of `dims` that have size 1.
template <std::convertible_to<Dims> D = detail::IntegerList>
auto squeeze(Operand auto&& x, const D& dims) {
  return detail::restride("squeeze", WEFT_FORWARD(x), [&](const detail::Layout& layout) {
    return squeezed(layout, {"squeeze", dims, layout.rank()});
  });
}
WEFT_BY_NAME(squeeze, DimOptions, dim.value)

/// Inserts a dimension of size 1 at `dim`.
auto unsqueeze(Operand auto&& x, std::int64_t dim) {
  return detail::restride("unsqueeze", WEFT_FORWARD(x),
                          [&](const detail::Layout& layout) { return unsqueezed(layout, dim); });
}
WEFT_BY_NAME(unsqueeze, DimOptions, dim)

/// Repeats dimensions of size 1, and adds leading ones, without copying. A size of -1 is kept.
auto expand(Operand auto&& x, const Shape& shape) {
  return detail::restride("expand", WEFT_FORWARD(x), [&](const detail::Layout& layout) {
    return expanded("expand", layout, shape);
  });
}
WEFT_SPREAD_ARGUMENTS(expand)

/// Another name of `expand`.
auto broadcast_to(Operand auto&& x, const Shape& shape) { return expand(WEFT_FORWARD(x), shape); }

/// `x` expanded to the shape of `other`.
auto expand_as(Operand auto&& x, const Operand auto& other) {
  return expand(WEFT_FORWARD(x), other.shape());
}

}  // namespace weft::inline WEFT_TARGET
