// erf and its relatives.
#pragma once

#include "weft/simd/exponential.hpp"
#include "weft/simd/fits.hpp"
#include "weft/simd/logarithm.hpp"
#include "weft/simd/power.hpp"

namespace weft::detail::simd {

template <class R>
WEFT_INLINE R erf(R x) {
  const R size = at_most(xsimd::abs(x), Real<R>::pick(4, 6));
  // For a tiny x the product is about x / 8, which -ffast-math could flush to 0. So it is computed
  // at 8 times its size.
  constexpr float lift = WEFT_FAST_MATH ? 8 : 1;
  const R lifted = size * R(lift);
  const R central = simd::fma(lifted, fitted<ErfFit>(size * size), lifted) * R(1 / lift);
  const R tail = -moderate_expm1(fitted<ErfTailFit>(size - R(1)));
  return xsimd::select(size < R(1), central, tail) | xsimd::bitofsign(x);
}

/// Beyond this, erfc is 0.
template <class R>
inline constexpr auto erfc_limit = Real<R>::pick(10.5, 27.5);

/// The small and smooth p in erfc(size) = exp(-size^2) (1 + p) / (1 + 2 size).
template <class R>
WEFT_INLINE R erfc_correction(R size) {
  const R u = divide(size, size + R(3));
  return u * fitted<ErfcFit>(u - R(0.5F));
}

/// exp(high + low) / 2^n - 1.
template <class R>
WEFT_INLINE R exp_of_rest(R high, R low, R n) {
  return expm1_near_zero(simd::fma(n, R(-ln2_high<R>), high) + simd::fma(n, R(-ln2_low<R>), low));
}

/// The exponential would magnify the rounding of x^2, so that is kept in two parts.
template <class R>
WEFT_INLINE R erfc(R x) {
  const R size = at_most(xsimd::abs(x), erfc_limit<R>);
  const R p = erfc_correction(size);
  const auto [high, low] = Wide<R>{-size} * Wide<R>{size};
  const R n = doublings(high + low);
  const R m = exp_of_rest(high, low, n);
  const R y = scale(divide(simd::fma(p, m, p + m) + R(1), simd::fma(size, R(2), R(1))), n);
  return xsimd::select(x < R(0), R(2) - y, y);
}

/// The standard normal distribution function, in half the time of erfc. Its tail keeps a relative
/// error of about x^2 roundings, and is 0 where it would be subnormal.
template <class R>
WEFT_INLINE R normal_cdf(R x) {
  const R size = at_most(xsimd::abs(x), Real<R>::pick(13.27, 37.66));
  const R u = divide(R(3), size + R(3));
  const R exponent = size * size * R(-0.5F);
  const R n = doublings(exponent);
  const R weight = pinned(u * fitted<NormalTailFit>(u - R(0.5F)));
  const R tail = pinned(weight * exp_near_zero(after_doublings(exponent, n))) * power_of_two(n);
  return xsimd::select(x < R(0), tail, R(1) - tail);
}

template <Scalar T>
T normal_cdf(T x) {
  return simd::normal_cdf(splat(x)).get(0);
}

/// A polynomial in w = -log(1 - x^2) near the centre, and in sqrt(w) in the tails.
template <class R>
WEFT_INLINE R erfinv(R x) {
  using F = Real<R>;
  const R size = xsimd::abs(x);
  const auto inside = size < R(1);
  const R a = xsimd::select(inside, size, R(0));
  const R w = xsimd::abs(simd::log(pinned(R(1) - a) * pinned(R(1) + a)));
  constexpr auto slope = static_cast<typename F::T>(0.886226925452758014);  // sqrt(pi) / 2
  R y = a * simd::fma(w, fitted<ErfinvFit>(w - R(3)), R(slope));
  if (const auto tail = w > R(6.25F); xsimd::any(tail)) {
    const R root = simd::sqrt(w);
    y = xsimd::select(tail, root + fitted<ErfinvTailFit>(root - R(F::pick(3.25, 4.25))), y);
  }
  const R special = xsimd::select(size == R(1), F::infinite(), F::undefined());
  return xsimd::select(inside, y, special) | xsimd::bitofsign(x);
}

template <Scalar T>
T erfinv(T x) {
  return simd::erfinv(splat(x)).get(0);
}

}  // namespace weft::detail::simd
