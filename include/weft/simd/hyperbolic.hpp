// The hyperbolic functions and their inverses, in forms that do not cancel near 0.
#pragma once

#include <numbers>

#include "weft/simd/exponential.hpp"
#include "weft/simd/logarithm.hpp"

namespace weft::detail::simd {

/// (exp |x| + Sign exp -|x|) / 2. With exp |x| = 2^n (1 + m) and q = Sign / 4^n, that is
/// 2^(n-1) (1 + q + m - q m / (1 + m)), which overflows only if the result does.
template <int Sign, class R>
WEFT_INLINE R mean_of_exponentials(R x) {
  const R size = at_most(xsimd::abs(x), exp_limit<R>);
  const R n = doublings(size);
  const R m = exp_fraction(size, n);
  const R q = R(Sign) * power_of_two(R(-2) * at_most(n, 30));
  return scale(pinned(R(1) + q) + simd::fnma(q, divide(m, m + R(1)), m), n - R(1));
}

template <class R>
WEFT_INLINE R sinh(R x) {
  return mean_of_exponentials<-1>(x) | xsimd::bitofsign(x);
}

template <class R>
WEFT_INLINE R cosh(R x) {
  return mean_of_exponentials<1>(x);
}

/// tanh |x| = m / (m + 2) with m = exp(2|x|) - 1.
template <class R>
WEFT_INLINE R tanh(R x) {
  const R size = at_most(xsimd::abs(x), Real<R>::pick(10, 20));
  const R m = moderate_expm1(size + size);
  return divide(m, m + R(2)) | xsimd::bitofsign(x);
}

/// log(1 + excess), or log 2x where x is so large that asinh and acosh have both become that.
template <class R>
WEFT_INLINE R log1p_or_log_twice(R excess, R x) {
  using F = Real<R>;
  const auto large = x > R(F::shifter);
  return simd::log1p(xsimd::select(large, x, excess)) +
         xsimd::select(large, R(std::numbers::ln2_v<typename F::T>), R(0));
}

template <class R>
WEFT_INLINE R asinh(R x) {
  const R a = at_most(xsimd::abs(x), Real<R>::shifter);
  const R excess = simd::fma(a, divide(a, simd::sqrt(simd::fma(a, a, R(1))) + R(1)), a);
  return log1p_or_log_twice(excess, xsimd::abs(x)) | xsimd::bitofsign(x);
}

template <class R>
WEFT_INLINE R acosh(R x) {
  const R t = pinned(at_least(at_most(x, Real<R>::shifter), 0) - R(1));
  return log1p_or_log_twice(t + simd::sqrt(simd::fma(t, t, t + t)), x);
}

template <class R>
WEFT_INLINE R atanh(R x) {
  const R a = at_most(xsimd::abs(x), 2);
  const R twice = a + a;
  return (R(0.5F) * simd::log1p(simd::fma(twice, divide(a, R(1) - a), twice))) |
         xsimd::bitofsign(x);
}

}  // namespace weft::detail::simd
