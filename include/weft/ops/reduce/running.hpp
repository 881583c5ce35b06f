// Running extrema and log-sums, and differences between neighbours.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <tuple>
#include <utility>

#include "weft/ops/pointwise/compare.hpp"
#include "weft/ops/pointwise/logarithmic.hpp"
#include "weft/ops/reduce/arg.hpp"
#include "weft/ops/reduce/scan.hpp"
#include "weft/ops/shape/join.hpp"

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
  using T = Working<ElementOf<X>>;
  const auto terms = dense_values<T>(operation, whole);
  struct Best {
    T value;
    Int position;
    Int next;
  };
  Tensor<Int> indices = allocate_tensor<Int>(operation, terms.shape());
  ScanAxis{operation, d}.walk(
      terms.shape(), Best{},
      [greatest, in = data_of(terms), out = data_of(indices)](Best& best, Int at) {
        const T next = in[at];
        if (best.next == 0 || next != next || (greatest ? next >= best.value : next <= best.value))
          best = {next, best.next, best.next};
        out[at] = best.position;
        ++best.next;
      });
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

/// The logarithms of the running sums of exp(x) along `dim`, computed without overflow.
template <Operand X>
auto logcumsumexp(X&& x, std::int64_t dim) {
  using namespace detail;
  const char* name = "logcumsumexp";
  const Int d = wrap_dim_or_scalar(name, dim, x.dim());
  const Int size = x.dim() == 0 ? 1 : x.size(d);
  require_fresh(name, WEFT_FORWARD(x));
  auto y = copy_as<ContainerFor<Working<RealOf<ElementOf<X>>>, X>>(x);
  const auto add_to = [&](Int first, Int distance) {
    const auto later = slice(y, d, first, size, 2 * distance);
    const auto earlier = slice(y, d, first - distance, size - distance, 2 * distance);
    Internals::write(later, name, eval(logaddexp(clone(earlier), clone(later))));
  };
  // Pairs, then pairs of pairs and so on are added up in their last places. On the way back, each
  // finished sum completes the run that follows it. That is twice the work of a loop, but
  // vectorizes.
  Int distance = 1;
  for (; 2 * distance <= size; distance *= 2) add_to(2 * distance - 1, distance);
  while ((distance /= 2) > 0) add_to(3 * distance - 1, distance);
  return rounded_like<X>(std::move(y));
}
WEFT_BY_NAME(logcumsumexp, DimOptions, dim)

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

/// `diff` of `x` with `prepend` before it and `append` after it. Either may be `none`.
template <Operand X, detail::OptionalOperand P, detail::OptionalOperand A = const std::nullopt_t&>
auto diff(X&& x, P&& prepend, A&& append = none, const DiffOptions& options = {}) {
  using namespace detail;
  const auto whole = as_container("diff", WEFT_FORWARD(x));
  const auto or_nothing = [&]<class E>([[maybe_unused]] E&& end) {
    if constexpr (Absent<E>) {
      return narrow(whole, options.dim, 0, 0);
    } else {
      return as_container("diff", WEFT_FORWARD(end));
    }
  };
  const std::tuple parts{or_nothing(WEFT_FORWARD(prepend)), whole,
                         or_nothing(WEFT_FORWARD(append))};
  return diff(join("diff", parts, options.dim, [](const Shape& same) { return same; }), options);
}

}  // namespace weft::inline WEFT_TARGET
