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
auto diag_embed(X&& x, std::int64_t offset = 0) {
  using namespace detail;
  if (x.dim() == 0) fail("diag_embed", "a 0-d tensor has no diagonal to give");
  Shape shape = x.shape();
  shape[-1] += std::abs(std::clamp(offset, -max_elements, max_elements));
  shape.push_back(shape[-1]);
  auto result =
      convert_to<ContainerFor<ElementOf<X>, X>>(filled<ElementOf<X>>("diag_embed", shape, 0));
  Internals::write(diagonal(result, offset, -2, -1), "diag_embed", WEFT_FORWARD(x));
  return result;
}
WEFT_BY_NAME(diag_embed, DiagEmbedOptions, offset)

/// The matrix that has the vector `x` on a diagonal, or a copy of a diagonal of the matrix `x`.
auto diag(Operand auto&& x, const TriangleOptions& options = {}) {
  if (x.dim() == 1) return diag_embed(WEFT_FORWARD(x), options.diagonal);
  if (x.dim() != 2) detail::fail("diag", "shape ", x.shape(), " is neither a vector nor a matrix");
  return clone(diagonal(WEFT_FORWARD(x), {.offset = options.diagonal}));
}
WEFT_FIRST_OPTION(diag, TriangleOptions, diagonal)

}  // namespace weft::inline WEFT_TARGET
