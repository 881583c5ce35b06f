// The triangles and diagonals of matrices.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "weft/ops/containers.hpp"
#include "weft/ops/pointwise/compare.hpp"
#include "weft/ops/pointwise/select.hpp"
#include "weft/ops/shape/parts.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `diag_embed`.
struct DiagEmbedOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger offset = 0;  ///< above the main diagonal if positive
  detail::AnyInteger dim1 = -2;   ///< the dimension of the result that the rows lie along
  detail::AnyInteger dim2 = -1;
};

/// The options of `tril`, `triu` and `diag`.
struct TriangleOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger diagonal = 0;  ///< above the main one if positive
};

namespace detail {

/// `x` on each diagonal k for which `keeps(k)` holds, and 0 on the others. The mask stores one
/// element for each diagonal, and strides of {-1, 1} spread it over the matrix.
template <class X>
auto on_diagonals(const char* operation, X&& x, const auto& keeps) {
  if (x.dim() < 2) fail(operation, "shape ", x.shape(), " is no matrix");
  const Int rows = x.numel() == 0 ? 0 : x.size(-2);
  const Int columns = x.numel() == 0 ? 0 : x.size(-1);
  const auto kept =
      generate<bool>(operation, rows + columns + 1, [&](Int i) { return keeps(i - rows); });
  // With no elements, any shape that broadcasts will do.
  const auto mask =
      rows == 0 ? as_strided(kept, {}, {}, 0) : as_strided(kept, {rows, columns}, {-1, 1}, rows);
  return eval(where(mask, WEFT_FORWARD(x), ElementOf<X>{}));
}

/// The coordinates of the elements of a matrix that lie `within(row)`, a range of columns.
template <class T>
Tensor<T> coordinates_of(const char* operation, Int rows, Int columns, const auto& within) {
  Layout::dense(operation, {rows, columns});
  Int count = 0;
  for (Int row = 0; columns > 0 && row < rows; ++row) count += within(row).size();
  Tensor<T> result = allocate_tensor<T>(operation, {2, count});
  T* next = data_of(result);
  for (Int row = 0; count > 0 && row < rows; ++row) {
    for (Int column = within(row).begin, end = within(row).end; column < end; ++column, ++next)
      next[0] = static_cast<T>(row), next[count] = static_cast<T>(column);
  }
  return result;
}

/// The column of a diagonal in `row`, or the end of the row that it is beyond.
constexpr Int column_on(Int diagonal, Int row, Int columns) {
  return std::clamp<Int>(diagonal, -row, columns - row) + row;
}

}  // namespace detail

/// Each matrix on and below a diagonal, and 0 above it.
auto tril(Operand auto&& x, const TriangleOptions& options = {}) {
  return detail::on_diagonals("tril", WEFT_FORWARD(x),
                              [&](std::int64_t k) { return k <= options.diagonal; });
}
WEFT_FIRST_OPTION(tril, TriangleOptions, diagonal)

/// Each matrix on and above a diagonal, and 0 below it.
auto triu(Operand auto&& x, const TriangleOptions& options = {}) {
  return detail::on_diagonals("triu", WEFT_FORWARD(x),
                              [&](std::int64_t k) { return k >= options.diagonal; });
}
WEFT_FIRST_OPTION(triu, TriangleOptions, diagonal)

/// Matrices that have the last dimension of `x` on a diagonal, and 0 elsewhere.
template <Operand X>
auto diag_embed(X&& x, const DiagEmbedOptions& options = {}) {
  using namespace detail;
  if (x.dim() == 0) fail("diag_embed", "a 0-d tensor has no diagonal to give");
  const Int a = wrap_dim("diag_embed", options.dim1, x.dim() + 1);
  const Int b = wrap_dim("diag_embed", options.dim2, x.dim() + 1);
  if (a == b) fail("diag_embed", "both dimensions are ", a);
  const Int side =
      x.size(-1) + std::abs(std::clamp<Int>(options.offset, -max_elements, max_elements));
  Shape shape = splice(x.shape(), {x.dim() - 1, x.dim()}, {});
  for (const Int d : {std::min(a, b), std::max(a, b)}) shape = splice(shape, {d, d}, side);
  auto result =
      convert_to<ContainerFor<ElementOf<X>, X>>(filled<ElementOf<X>>("diag_embed", shape, 0));
  Internals::write(diagonal(result, options.offset.value, a, b), "diag_embed", WEFT_FORWARD(x));
  return result;
}

auto diag_embed(Operand auto&& x, std::int64_t offset, std::int64_t dim1 = -2,
                std::int64_t dim2 = -1) {
  return diag_embed(WEFT_FORWARD(x),
                    DiagEmbedOptions{.offset = offset, .dim1 = dim1, .dim2 = dim2});
}

/// The matrix that has the vector `x` on a diagonal, or a copy of a diagonal of the matrix `x`.
auto diag(Operand auto&& x, const TriangleOptions& options = {}) {
  if (x.dim() == 1) return diag_embed(WEFT_FORWARD(x), options.diagonal);
  if (x.dim() != 2) detail::fail("diag", "shape ", x.shape(), " is neither a vector nor a matrix");
  return clone(diagonal(WEFT_FORWARD(x), {.offset = options.diagonal}));
}
WEFT_FIRST_OPTION(diag, TriangleOptions, diagonal)

/// The coordinates of the elements that `tril` keeps, in order: a row of rows, and one of columns.
template <detail::Integer T = std::int64_t>
Tensor<T> tril_indices(std::int64_t rows, std::int64_t columns, std::int64_t offset = 0) {
  return detail::coordinates_of<T>("tril_indices", rows, columns, [&](std::int64_t row) {
    return detail::Range{0, detail::column_on(offset, row + 1, columns)};
  });
}

/// The same for `triu`.
template <detail::Integer T = std::int64_t>
Tensor<T> triu_indices(std::int64_t rows, std::int64_t columns, std::int64_t offset = 0) {
  return detail::coordinates_of<T>("triu_indices", rows, columns, [&](std::int64_t row) {
    return detail::Range{detail::column_on(offset, row, columns), columns};
  });
}

}  // namespace weft::inline WEFT_TARGET
