// exp, log, sigmoid and tanh: branch-free, and right from the subnormals to overflow.
#pragma once

#include <bit>
#include <limits>
#include <numbers>

#include "weft/simd/real.hpp"

namespace weft::detail::simd {

/// ln 2 in two parts. The first is short enough that its product with any exponent is exact.
template <class R>
inline constexpr auto ln2_high = Real<R>::pick(0x1.62e4p-1, 0x1.62e42feep-1);
template <class R>
inline constexpr auto ln2_low = Real<R>::pick(1.4286068203094173e-06, 1.9082149292705877e-10);

/// Beyond plus or minus this, exp is infinite or 0.
template <class R>
inline constexpr auto exp_limit = Real<R>::pick(110, 760);

/// `x`, or `limit` if that is less. NaN stays.
template <class R>
WEFT_INLINE R at_most(R x, typename R::value_type limit) {
  return xsimd::select(x > R(limit), R(limit), x);
}

template <class R>
WEFT_INLINE R at_least(R x, typename R::value_type limit) {
  return xsimd::select(x < R(limit), R(limit), x);
}

/// (exp(r) - 1 - r) / r^2 for |r| <= ln 2 / 2, by its Taylor series.
template <class R>
WEFT_INLINE R exp_curvature(R r) {
  return series<inverse_factorial, (Real<R>::single ? 8 : 14), 2>(r);
}

/// The whole number of doublings nearest to exp(x).
template <class R>
WEFT_INLINE R doublings(R x) {
  return xsimd::nearbyint(x * R(std::numbers::log2e_v<typename R::value_type>));
}

/// exp(x) / 2^n - 1, for n = doublings(x).
template <class R>
WEFT_INLINE R exp_fraction(R x, R n) {
  const R r = xsimd::fma(n, R(-ln2_low<R>), xsimd::fma(n, R(-ln2_high<R>), x));
  return xsimd::fma(exp_curvature(r), r * r, r);
}

/// x * 2^n for a whole n. Two factors reach both overflow and the subnormals, with one rounding.
template <class R>
WEFT_INLINE R scale(R x, R n) {
  using F = Real<R>;
  const auto both = F::bits(n + R(F::shifter + 2 * F::bias));
  const auto half = both >> 1;
  return x * F::from_bits(half << F::fraction_bits) *
         F::from_bits((both - half) << F::fraction_bits);
}

template <class R>
WEFT_INLINE R exp_within_limits(R x) {
  const R n = doublings(x);
  return scale(exp_fraction(x, n) + R(1), n);
}

template <class R>
WEFT_INLINE R exp(R x) {
  return exp_within_limits(at_least(at_most(x, exp_limit<R>), -exp_limit<R>));
}

/// The exponential is taken of -|x|, so it never overflows.
template <class R>
WEFT_INLINE R sigmoid(R x) {
  const R e = exp_within_limits(at_least(-xsimd::abs(x), -exp_limit<R>));
  return xsimd::select(x < R(0), e, R(1)) / (e + R(1));
}

/// tanh |x| = m / (m + 2) with m = exp(2|x|) - 1, which has no cancellation near 0.
template <class R>
WEFT_INLINE R tanh(R x) {
  using F = Real<R>;
  const R size = at_most(xsimd::abs(x), F::pick(10, 20));
  const R twice = size + size;
  const R n = doublings(twice);
  const R power = F::from_bits(F::bits(n + R(F::shifter + F::bias)) << F::fraction_bits);
  const R m = xsimd::fma(exp_fraction(twice, n), power, power - R(1));
  return (m / (m + R(2))) | xsimd::bitofsign(x);
}

/// A positive, finite number as (1 + fraction) * 2^exponent, with 1 + fraction in [sqrt 1/2, sqrt
/// 2).
template <class R>
struct Octave {
  WEFT_INLINE explicit Octave(R x) {
    using F = Real<R>;
    using T = typename F::T;
    using Bits = typename F::Bits;
    constexpr auto lowest = std::bit_cast<typename F::Word>(std::numbers::sqrt2_v<T> / 2);
    constexpr auto one = std::bit_cast<typename F::Word>(T{1});

    const auto subnormal = x < R(std::numeric_limits<T>::min());
    const Bits bits = F::bits(x * xsimd::select(subnormal, R(F::shifter), R(1)));
    const Bits biased = (bits + Bits(one - lowest)) >> F::fraction_bits;
    fraction = F::from_bits(bits - (biased << F::fraction_bits) + Bits(one)) - R(1);
    constexpr T excess = F::shifter + F::bias;
    exponent = (F::from_bits(biased) | R(F::shifter)) -
               xsimd::select(subnormal, R(excess + F::fraction_bits), R(excess));
  }

  R fraction;
  R exponent;
};

/// With s = f / (2 + f), log(1 + f) is s times the series in s^2 that has these coefficients.
constexpr double log_coefficient(int k) { return 2.0 / (2 * k + 1); }

template <class R>
WEFT_INLINE R log(R x) {
  using F = Real<R>;
  const auto ordinary = (x > R(0)) & (x < R(F::infinity));
  const auto [f, exponent] = Octave<R>(xsimd::select(ordinary, x, R(1)));
  const R s = f / (f + R(2));
  const R z = s * s;
  // 2s = f - s f, so the leading term is f, which is exact.
  const R rest = xsimd::fms(z, series<log_coefficient, (F::single ? 5 : 11), 1>(z), f);
  const R y =
      xsimd::fma(exponent, R(ln2_high<R>), f + xsimd::fma(s, rest, exponent * R(ln2_low<R>)));
  const R nan(std::numeric_limits<typename F::T>::quiet_NaN());
  const R special = xsimd::select(x == R(0), R(-F::infinity), xsimd::select(x < R(0), nan, x));
  return xsimd::select(ordinary, y, special);
}

}  // namespace weft::detail::simd
