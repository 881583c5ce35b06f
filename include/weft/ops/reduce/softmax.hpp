// Sums of exponentials. Each is taken of the distances below the peak, so that none overflows; the
// peak cancels, so it is a constant to every derivative.
#pragma once

#include <cstdint>
#include <utility>

#include "weft/kernels/range.hpp"
#include "weft/kernels/rows.hpp"
#include "weft/ops/pointwise/classify.hpp"
#include "weft/ops/pointwise/exponential.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

WEFT_INLINE constexpr auto finite_or_zero(const auto& x) { return where(isinf(x), 0, x); }

/// `Greatest`, but free to lose a NaN, which the exponentials find again.
struct Peak : Greatest {
  struct Combine : ArithmeticRule {
    static auto value(auto a, auto b) { return xsimd::max(a, b); }
  };
};

struct LiftedExp : RealRule {
  static auto value(auto x) { return simd::lifted_exp(x); }
};

/// Below this, a sum of weights has rounded away digits of all but the peak's, which is 1. Its
/// logarithm then comes from the sum of those others.
inline constexpr double dominated = 1.0625;

/// The logarithms of the `totals` of these `weights`, of which some are `dominated`.
template <class T>
WEFT_NOINLINE Tensor<T> careful_logs(const Tensor<T>& totals, const Tensor<T>& weights,
                                     const Reduced& reduced) {
  const Tensor<T> others = sum_over(where(weights == 1, 0, weights), reduced);
  return where(totals >= 1 && totals < dominated, log1p(others), log(totals));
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
    if (Rows<T>::suit(reduced) && x.is_contiguous()) {
      Tensor<T> y = allocate_tensor<T>(reduced.operation, x.shape());
      parallel_for(reduced.count(), x.numel(),
                   [&](Range rows) { by_rows(data_of(x), data_of(y), reduced.terms, rows); });
      return y;
    }
    const auto shifted = x - spread_back(fold<Greatest, T>(x, reduced), reduced);
    if constexpr (Logarithm) {
      const Tensor<T> totals = sum_over(exp(shifted), reduced);
      const Tensor<T> logs = any_size_between(totals, 1, dominated)
                                 ? careful_logs(totals, eval(exp(shifted)), reduced)
                                 : eval(log(totals));
      return shifted - spread_back(logs, reduced);
    } else {
      Tensor<T> weights = exp(shifted);
      return weights *= spread_back(eval(1 / sum_over(weights, reduced)), reduced);
    }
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

  template <class T>
  WEFT_KERNEL static void by_rows(const T* x, T* y, Int width, Range some) {
    const Rows<T> rows(width);
    for (Int r = some.begin; r < some.end; ++r) {
      const T* in = x + r * width;
      T* out = y + r * width;
      const T* next = r + 1 < some.end ? in + width : in;
      const auto peak =
          rows.template fold<Peak>([&](Int i) WEFT_LAMBDA { return rows.load(in + i); });
      const auto sum = rows.template fold<Sum>([&](Int i) WEFT_LAMBDA {
        const auto weight = compute<T>(LiftedExp{}, rows.load(in + i) - peak);
        WEFT_PREFETCH(next + i);
        simd::store(out + i, weight);
        return weight;
      });
      auto last = Logarithm ? log(sum * (1 / simd::exp_lift)) : 1 / sum;
      if (Logarithm && sum.registers[0].get(0) < static_cast<T>(dominated * simd::exp_lift)) {
        const auto others = rows.template fold<Sum>([&](Int i) WEFT_LAMBDA {
          return where(rows.load(in + i) == peak, 0, rows.load(out + i));
        });
        last = log1p(others * (1 / simd::exp_lift));
      }
      rows.store(out, [&](Int i) WEFT_LAMBDA {
        return Logarithm ? rows.load(in + i) - peak - last : rows.load(out + i) * last;
      });
    }
  }

  Reduced reduced;
};

template <bool Logarithm, class X>
auto softmax_along(const char* operation, X&& x, Int dim) {
  const Reduced reduced(operation, x.shape(), dim, true);
  require_fresh(operation, WEFT_FORWARD(x));
  return rounded_like<X>(apply_primitive(Softmax<Logarithm>{reduced}, working(WEFT_FORWARD(x))));
}

/// Whether the digits that such `totals` have lost would show once their `peaks` are added.
template <class T>
bool needs_careful_logs(const Tensor<T>& totals, const Tensor<T>& peaks) {
  return any_size_between(peaks, 0, 0.5) && any_size_between(totals, 1, dominated);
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

  Tensor<T> value(const auto& /*x*/) const {
    if (needs_careful_logs(totals, peak)) return careful_logs(totals, weights, reduced) + peak;
    return log(totals) + peak;
  }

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
    const auto weights = exp(working(X(x)) - spread_back(peak, reduced));
    const Tensor<T> totals = sum_over(weights, reduced);
    if (needs_careful_logs(totals, peak))
      return rounded_like<X>(careful_logs(totals, eval_unchecked(weights), reduced) + peak);
    return rounded_like<X>(log(totals) + peak);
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
