// Exponentials: branch-free, and right from the subnormals to overflow.
//
// exp(10) is computed as 2^n exp(r). `doublings` gives n = round(10 / ln 2) = 14, and
// `after_doublings` gives r = 10 - 14 ln 2 = 0.296. A polynomial gives exp(r), since |r| is at most
// ln 2 / 2, and `scale` multiplies it by 2^14.
#pragma once

#include <numbers>

#include "weft/simd/fits.hpp"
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

/// (exp(r) - 1 - r) / r^2 for |r| <= ln 2 / 2.
template <class R>
WEFT_INLINE R exp_curvature(R r) {
  return fitted<ExpFit>(r);
}

template <class R>
WEFT_INLINE R expm1_near_zero(R r) {
  return simd::fma(exp_curvature(r), r * r, r);
}

/// The whole n nearest to x / ln 2, so that exp(x) is near 2^n.
template <class R>
WEFT_INLINE R doublings(R x) {
  return nearest(x * R(std::numbers::log2e_v<typename R::value_type>));
}

/// x - n ln 2.
template <class R>
WEFT_INLINE R after_doublings(R x, R n) {
  return simd::fma(n, R(-ln2_low<R>), simd::fma(n, R(-ln2_high<R>), x));
}

/// exp(x) / 2^n - 1, for n = doublings(x).
template <class R>
WEFT_INLINE R exp_fraction(R x, R n) {
  return expm1_near_zero(after_doublings(x, n));
}

template <class R>
WEFT_INLINE R exp_near_zero(R r) {
  return simd::fma(simd::fma(exp_curvature(r), r, R(1)), r, R(1));
}

template <class R>
WEFT_INLINE R exp(R x) {
  x = within(x, exp_limit<R>);
  const R n = doublings(x);
  return scale(exp_near_zero(after_doublings(x, n)), n);
}

/// A factor large enough that exp(-exp_limit) times it is a normal number, in both precisions.
inline constexpr int exp_lift_doublings = 80;
inline constexpr float exp_lift = 0x1p80F;

/// exp_lift * exp(x) for x <= 0, which is quicker than `exp` since it stays clear of both ends of
/// the range. It is for quotients, in which the factor cancels.
template <class R>
WEFT_INLINE R lifted_exp(R x) {
  x = at_least(x, -exp_limit<R>);
  const R n = doublings(x);
  return pinned(exp_near_zero(after_doublings(x, n)) * power_of_two<exp_lift_doublings>(n));
}

/// 2^r for |r| <= 1/2.
template <class R>
WEFT_INLINE R exp2_near_zero(R r) {
  return pinned(expm1_near_zero(pinned(r) * R(std::numbers::ln2_v<typename R::value_type>)) + R(1));
}

template <class R>
WEFT_INLINE R exp2(R x) {
  x = within(x, 2 * Real<R>::bias - 2);
  const R n = nearest(x);
  return scale(exp2_near_zero(x - n), n);
}

/// exp(x) - 1, where exp(x) is far from both ends of the range.
template <class R>
WEFT_INLINE R moderate_expm1(R x) {
  const R n = doublings(x);
  const R power = power_of_two(n);
  return simd::fma(exp_fraction(x, n), power, power - R(1));
}

template <class R>
WEFT_INLINE R expm1(R x) {
  const R bounded = at_least(at_most(x, exp_limit<R>), -40);
  const R n = doublings(bounded);
  const R one = power_of_two(-at_most(n, 60));
  return scale(exp_fraction(bounded, n) + pinned(R(1) - one), n) | xsimd::bitofsign(x);
}

/// The exponential is taken of -|x|, so it never overflows.
template <class R>
WEFT_INLINE R sigmoid(R x) {
  const R one(exp_lift);
  const R e = lifted_exp(-xsimd::abs(x));
  return divide(xsimd::select(x < R(0), e, one), e + one);
}

}  // namespace weft::detail::simd
