// Sums of exponentials. Each is taken of the distances below the peak, so that none overflows; the
// peak cancels, so it is a constant to every derivative.
#pragma once

#include <cstdint>
#include <utility>

#include "weft/kernels/range.hpp"
#include "weft/kernels/softmax.hpp"
#include "weft/ops/pointwise/classify.hpp"
#include "weft/ops/pointwise/exponential.hpp"
#include "weft/ops/reduce/extremum.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

WEFT_INLINE constexpr auto finite_or_zero(const auto& x) { return where(isinf(x), 0, x); }

// The next two serve tensors and `Fixed` values alike. `total` adds up along the chosen dimensions.

/// log(total(exp(shifted))), where the peak is at 0. The peak's own weight of 1 is kept out of the
/// sum, where it would round away the digits of a result near 0.
template <class X>
WEFT_INLINE auto log_of_total(const X& shifted, const auto& total) {
  const auto at_peak = cast<ElementOf<X>>(shifted == 0);
  return eval(log1p(total(exp(shifted) - at_peak) + (total(at_peak) - 1)));
}

/// The softmax of values that are `shifted` by their peak. `spread` lays totals back over them.
template <bool Logarithm>
WEFT_INLINE auto softmax_of_shifted(const auto& shifted, const auto& total, const auto& spread) {
  if constexpr (Logarithm) {
    return eval(shifted - spread(log_of_total(shifted, total)));
  } else {
    auto weights = eval(exp(shifted));
    const auto share = spread(eval(1 / total(weights)));
    if constexpr (Dynamic<decltype(weights)>) {
      weights *= share;
      return weights;
    } else {
      return weights * share;
    }
  }
}

/// `softmax`, or its logarithm.
template <bool Logarithm>
struct Softmax {
  template <class X>
  auto value(const X& x) const {
    return of<ElementOf<X>>(x);
  }

  template <class T>
  Tensor<T> of(const Tensor<T>& x) const {
    if (x.numel() == 0) return allocate_tensor<T>(reduced.operation, x.shape());
    const Int last = x.dim() - 1;
    if (Rows<T>::suit(reduced.terms) && reduced.reduced.contains(last) && x.is_contiguous()) {
      Tensor<T> y = allocate_tensor<T>(reduced.operation, x.shape());
      parallel_for(reduced.count(), x.numel(), [&](Range rows) {
        softmax_rows<Logarithm>(data_of(x), data_of(y), reduced.terms, rows);
      });
      return y;
    }
    return softmax_of_shifted<Logarithm>(
        x - spread_back(fold<Greatest, T>(x, reduced), reduced),
        [&](const auto& terms) { return sum_over(terms, reduced); },
        [&](const auto& y) { return spread_back(y, reduced); });
  }

  auto pullback(First, const auto& g, const auto& y, const auto& x) const {
    if constexpr (Logarithm) {
      // Where a probability is nearly 1, what it lacks is all that is left of the difference.
      const auto sums = total(g);
      if (!any_size_between(y, 0, dominated - 1)) return eval(g - exp(y) * sums);
      return eval(where(y > 1 - dominated, g - sums - expm1(y) * sums, g - exp(y) * sums));
    } else {
      return pushforward(First{}, g, y, x);
    }
  }

  auto pushforward(First, const auto& t, const auto& y, const auto& /*x*/) const {
    if constexpr (Logarithm) {
      return t - total(exp(y) * t);
    } else {
      return y * (t - total(y * t));
    }
  }

  auto total(const auto& x) const { return spread_back(sum_over(x, reduced), reduced); }

  Reduced reduced;
};

template <bool Logarithm, class X>
auto softmax_along(const char* operation, X&& x, Int dim) {
  const Reduced reduced(operation, x.shape(), dim, true);
  require_fresh(operation, WEFT_FORWARD(x));
  return rounded_like<X>(apply_primitive(Softmax<Logarithm>{reduced}, working(WEFT_FORWARD(x))));
}

/// `logsumexp` of a plain `x`, given the `totals` of its weights. The digits that those have lost
/// show only where the peak is near 0.
template <class T>
Tensor<T> log_of_totals(const auto& x, const Tensor<T>& peak, const Tensor<T>& totals,
                        const Reduced& reduced) {
  if (!any_size_between(peak, 0, 0.5) || !any_size_between(totals, 1, dominated))
    return log(totals) + peak;
  const auto total = [&](const auto& terms) { return sum_over(terms, reduced); };
  return log_of_total(Tensor<T>(x - spread_back(peak, reduced)), total) + peak;
}

/// Its derivative is `softmax`, for which the exponentials are worth keeping.
template <class T>
struct Logsumexp {
  Logsumexp(const Tensor<T>& x, const Reduced& over)
      : reduced(over), peak(fold<Greatest, T>(x, over)) {
    peak = finite_or_zero(peak);
    weights = exp(x - spread_back(peak, reduced));
    totals = sum_over(weights, reduced);
  }

  Tensor<T> value(const auto& x) const { return log_of_totals(x, peak, totals, reduced); }

  auto pullback(First, const auto& g, const auto& /*y*/, const auto& /*x*/) const {
    return weights * spread_back(eval(g / totals), reduced);
  }

  auto pushforward(First, const auto& t, const auto& /*y*/, const auto& x) const {
    const auto tracked = exp(x - spread_back(peak, reduced));
    return sum_over(tracked * t, reduced) / sum_over(tracked, reduced);
  }

  Reduced reduced;
  Tensor<T> peak;
  Tensor<T> weights;
  Tensor<T> totals;
};

template <class X>
auto logsumexp_over(const X& x, const Reduced& reduced) {
  using T = Working<RealOf<ElementOf<X>>>;
  if constexpr (Tracked<X>) {
    const auto whole = eval(working(X(x)));
    return rounded_like<X>(apply_primitive(Logsumexp<T>(detached(whole), reduced), whole));
  } else {
    auto peak = fold<Greatest, T>(x, reduced);
    peak = finite_or_zero(peak);
    const auto whole = working(X(x));
    const Tensor<T> totals = sum_over(exp(whole - spread_back(peak, reduced)), reduced);
    return rounded_like<X>(log_of_totals(whole, peak, totals, reduced));
  }
}

}  // namespace detail

/// log(sum(exp(x))) over `dims`, or of all elements.
WEFT_REDUCTION(logsumexp, logsumexp_over)

/// exp(x), scaled so that it sums to 1 along `dim`.
template <Operand X>
auto softmax(X&& x, std::int64_t dim) {
  return detail::softmax_along<false>("softmax", WEFT_FORWARD(x), dim);
}
WEFT_BY_NAME(softmax, DimOptions, dim)

/// The logarithm of `softmax`, without its underflow.
template <Operand X>
auto log_softmax(X&& x, std::int64_t dim) {
  return detail::softmax_along<true>("log_softmax", WEFT_FORWARD(x), dim);
}
WEFT_BY_NAME(log_softmax, DimOptions, dim)

}  // namespace weft::inline WEFT_TARGET
