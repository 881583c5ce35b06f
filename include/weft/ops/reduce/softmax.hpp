// Sums of exponentials. Each is taken of the distances below the peak, so that none overflows; the
// peak cancels, so it is a constant to every derivative.
#pragma once

#include <cstdint>
#include <utility>

#include "weft/ops/pointwise/classify.hpp"
#include "weft/ops/pointwise/exponential.hpp"
#include "weft/ops/reduce/row.hpp"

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
      share(reduced.count(), x.numel(),
            [&](Range rows) { by_rows(x.data(), y.data(), reduced.terms, rows); });
      return y;
    }
    const auto shifted = x - spread_back(fold<Greatest, T>(x, reduced), reduced);
    if constexpr (Logarithm) {
      return shifted - spread_back(eval(log(sum_over(exp(shifted), reduced))), reduced);
    } else {
      Tensor<T> weights = exp(shifted);
      return weights *= spread_back(eval(1 / sum_over(weights, reduced)), reduced);
    }
  }

  auto pullback(First, const auto& g, const auto& y, const auto& x) const {
    if constexpr (Logarithm) {
      return g - exp(y) * total(g);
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
        if constexpr (!Logarithm) simd::store(out + i, weight);
        return weight;
      });
      const auto last = Logarithm ? log(sum * (1 / simd::exp_lift)) : 1 / sum;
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

/// Its derivative is `softmax`, for which the exponentials are worth keeping.
template <class T>
struct Logsumexp {
  Logsumexp(const Tensor<T>& x, const Reduced& over)
      : reduced(over), peak(fold<Greatest, T>(x, over)) {
    peak = finite_or_zero(peak);
    weights = exp(x - spread_back(peak, reduced));
    totals = sum_over(weights, reduced);
  }

  Tensor<T> value(const auto& /*x*/) const { return log(totals) + peak; }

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
    const auto whole = computed(working(X(x)));
    return rounded_like<X>(apply_primitive(Logsumexp<T>(detached(whole), reduced), whole));
  } else {
    auto peak = fold<Greatest, T>(x, reduced);
    peak = finite_or_zero(peak);
    return rounded_like<X>(log(sum_over(exp(working(X(x)) - spread_back(peak, reduced)), reduced)) +
                           peak);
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
