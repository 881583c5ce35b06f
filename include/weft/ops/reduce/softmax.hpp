// Sums of exponentials. Each is taken of the distances below the peak, so that none overflows; the
// peak cancels, so it is a constant to every derivative.
#pragma once

#include <cstdint>
#include <utility>

#include "weft/ops/pointwise/classify.hpp"
#include "weft/ops/pointwise/exponential.hpp"
#include "weft/ops/reduce/extremum.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class X>
auto peak_over(const X& x, const Reduced& reduced) {
  return fold<Greatest, Working<RealOf<ElementOf<X>>>>(detached(x), reduced);
}

WEFT_INLINE constexpr auto finite_or_zero(const auto& x) { return where(isinf(x), 0, x); }

template <class X>
auto logsumexp_over(const X& x, const Reduced& reduced) {
  auto peak = peak_over(x, reduced);
  peak = finite_or_zero(peak);
  return rounded_like<X>(log(sum_over(exp(working(X(x)) - spread_back(peak, reduced)), reduced)) +
                         peak);
}

template <class X>
auto below_peak(X&& x, const Reduced& reduced) {
  require_fresh(reduced.operation, WEFT_FORWARD(x));
  auto peak = spread_back(peak_over(joined(x), reduced), reduced);
  return working(std::remove_cvref_t<X>(WEFT_FORWARD(x))) - std::move(peak);
}

}  // namespace detail

/// log(sum(exp(x))) over `dims`, or of all elements.
WEFT_REDUCTION(logsumexp, logsumexp_over)

/// exp(x), scaled so that it sums to 1 along `dim`.
template <Operand X>
auto softmax(X&& x, std::int64_t dim) {
  using namespace detail;
  const Reduced reduced("softmax", x.shape(), dim, true);
  auto weights = eval(exp(below_peak(WEFT_FORWARD(x), reduced)));
  weights = weights * spread_back(eval(1 / sum_over(weights, reduced)), reduced);
  return rounded_like<X>(std::move(weights));
}
WEFT_BY_NAME(softmax, DimOptions, dim)

/// The logarithm of `softmax`, without its underflow.
template <Operand X>
auto log_softmax(X&& x, std::int64_t dim) {
  using namespace detail;
  const Reduced reduced("log_softmax", x.shape(), dim, true);
  const auto shifted = below_peak(WEFT_FORWARD(x), reduced);
  return rounded_like<X>(shifted -
                         spread_back(eval(log(sum_over(exp(shifted), reduced))), reduced));
}
WEFT_BY_NAME(log_softmax, DimOptions, dim)

}  // namespace weft::inline WEFT_TARGET
