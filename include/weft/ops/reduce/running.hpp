// Running maxima and minima, and differences between neighbours.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <utility>

#include "weft/ops/pointwise/compare.hpp"
#include "weft/ops/reduce/arg.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `diff`.
struct DiffOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger n = 1;  ///< how many times the difference is taken
  detail::AnyInteger dim = -1;
};

namespace detail {

template <class X>
auto running_extremum(const char* operation, X&& x, Int dim, bool greatest) {
  static_assert(!Complex<ElementOf<X>>, "weft: complex numbers have no order; take abs()");
  const auto whole = as_container(operation, WEFT_FORWARD(x));
  const Int d = wrap_dim_or_scalar(operation, dim, whole.dim());
  const auto rows =
      dense_values<Working<ElementOf<X>>>(operation, transpose(detached(whole), d, -1));
  const Int width = with_rank(rows.shape(), 1)[-1];
  Int best = 0;
  const auto columns = generate<Deferred<Int, X>>(operation, rows.numel(), [&](Int i) {
    const auto next = data_of(rows)[i];
    const auto so_far = data_of(rows)[best];
    if (i % width == 0 || next != next || (greatest ? next >= so_far : next <= so_far)) best = i;
    return best % width;
  });
  auto indices = contiguous(transpose(view(columns, rows.shape()), d, -1));
  auto values = weft::gather(whole, d, indices);
  return ValuesAndIndices<decltype(values)>{std::move(values), std::move(indices)};
}

}  // namespace detail

/// `[values, indices]` of the greatest element so far along `dim`. Of equal elements, or of NaNs,
/// the index is that of the last.
auto cummax(Operand auto&& x, std::int64_t dim) {
  return detail::running_extremum("cummax", WEFT_FORWARD(x), dim, true);
}
WEFT_BY_NAME(cummax, DimOptions, dim)

/// `[values, indices]` of the least element so far along `dim`; otherwise like `cummax`.
auto cummin(Operand auto&& x, std::int64_t dim) {
  return detail::running_extremum("cummin", WEFT_FORWARD(x), dim, false);
}
WEFT_BY_NAME(cummin, DimOptions, dim)

/// Each element minus the one before it along `dim`. For masks, whether the two differ.
template <Operand X>
auto diff(X&& x, const DiffOptions& options = {}) {
  using namespace detail;
  if (options.n < 0) fail("diff", "n is ", options.n.value, ", which is negative");
  const Int d = wrap_dim("diff", options.dim, x.dim());
  using T = std::conditional_t<Narrow<ElementOf<X>>, float, ElementOf<X>>;
  auto y = convert_to<ContainerFor<T, X>>(WEFT_FORWARD(x));
  if (options.n == 0) return rounded_like<X>(clone(y));
  for (Int left = std::min<Int>(options.n, y.size(d)); left > 0; --left) {
    if constexpr (std::same_as<ElementOf<X>, bool>) {
      y = slice(y, d, 1) != slice(y, d, 0, -1);
    } else {
      y = slice(y, d, 1) - slice(y, d, 0, -1);
    }
  }
  return rounded_like<X>(std::move(y));
}
WEFT_FIRST_OPTION(diff, DiffOptions, n)

}  // namespace weft::inline WEFT_TARGET
