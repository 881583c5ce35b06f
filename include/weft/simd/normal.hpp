// The normal distribution to full accuracy in its tails, from the scaled error function.
#pragma once

#include <numbers>

#include "weft/simd/error_function.hpp"

namespace weft::detail::simd {

/// factor * exp(rate * size^2), for a `rate` that is a power of 2 of either sign. The exponential
/// would magnify the rounding of the square, so that is kept in two parts.
template <class R>
WEFT_INLINE R times_gaussian(R factor, float rate, R size) {
  const auto [high, low] = Wide<R>{size * R(rate)} * Wide<R>{size};
  const R n = doublings(high + low);
  return scale(simd::fma(factor, exp_of_rest(high, low, n), factor), n);
}

/// exp(x^2) erfc(x) for x >= 0. Beyond the range of the fit, the asymptotic series has converged.
template <class R>
WEFT_INLINE R positive_erfcx(R x) {
  const R size = at_most(x, erfc_limit<R>);
  const R near = divide(erfc_correction(size) + R(1), simd::fma(size, R(2), R(1)));
  const auto far = x > R(erfc_limit<R>);
  if (!xsimd::any(far)) return near;
  const R inverse = divide(R(1), guard(xsimd::select(far, x, R(1))));
  const R t = inverse * inverse * R(-0.5F);
  R series(1);
  for (int odd = 13; odd > 0; odd -= 2)
    series = simd::fma(series * R(static_cast<float>(odd)), t, R(1));
  return xsimd::select(
      far, pinned(series * R(std::numbers::inv_sqrtpi_v<typename R::value_type>)) * inverse, near);
}

template <class R>
WEFT_INLINE R erfcx(R x) {
  const auto left = x < R(0);
  const R y = positive_erfcx(xsimd::abs(x));
  const R growth = times_gaussian(R(2), 1, at_most(xsimd::select(left, -x, R(0)), erfc_limit<R>));
  return xsimd::select(left, pinned(growth) - y, y);
}

/// ndtr(-size) exp(size^2 / 2).
template <class R>
WEFT_INLINE R scaled_normal_tail(R size) {
  return pinned(positive_erfcx(size * R(std::numbers::sqrt2_v<typename R::value_type> / 2)) *
                R(0.5F));
}

/// ndtr(-size), given its `scaled` form.
template <class R>
WEFT_INLINE R normal_tail(R scaled, R size) {
  return pinned(times_gaussian(scaled, -0.5F, at_most(size, Real<R>::pick(14.8, 38.9))));
}

template <class R>
WEFT_INLINE R ndtr(R x) {
  const R size = xsimd::abs(x);
  const R tail = normal_tail(scaled_normal_tail(size), size);
  return xsimd::select(x < R(0), tail, R(1) - tail);
}

template <class R>
WEFT_INLINE R log_ndtr(R x) {
  const R size = xsimd::abs(at_most(x, 40));
  const R scaled = scaled_normal_tail(size);
  return xsimd::select(x < R(0), simd::fma(size * R(-0.5F), size, simd::log(scaled)),
                       simd::log1p(negate(normal_tail(scaled, size))));
}

/// `erfinv(2 p - 1)` loses the digits of a small p. So in the tails it is only a start, for
/// Newton's method on `log_ndtr`. Far out, the start is the first two terms of the asymptotic
/// series.
template <class R>
WEFT_INLINE R ndtri(R p) {
  using T = typename R::value_type;
  const R central = pinned(simd::erfinv(simd::fma(p, R(2), R(-1))) * R(std::numbers::sqrt2_v<T>));
  const R nearer = xsimd::select(p < R(0.5F), p, R(1) - p);
  const auto tail = (nearer < R(0.25F)) & (nearer > R(0));
  if (!xsimd::any(tail)) return xsimd::select(p < R(0), Real<R>::undefined(), central);
  const R q = xsimd::select(tail, nearer, R(0.125F));
  const R target = simd::log(q);
  const R squared = simd::fma(target, R(-2), -simd::log(target * R(-4 * std::numbers::pi_v<T>)));
  R size =
      xsimd::select(tail & (q > R(1e-4F)), xsimd::abs(central), simd::sqrt(xsimd::abs(squared)));
  for (int step = 0; step < (sizeof(T) == 4 ? 2 : 3); ++step) {
    const R scaled = scaled_normal_tail(size);
    const R excess = simd::fma(size * R(-0.5F), size, pinned(simd::log(scaled) - target));
    size = simd::fma(excess * scaled, R(std::numbers::sqrt2_v<T> / std::numbers::inv_sqrtpi_v<T>),
                     size);
  }
  return xsimd::select(tail, size | xsimd::bitofsign(central),
                       xsimd::select(p < R(0), Real<R>::undefined(), central));
}

// clang-format off
template <Scalar T> T erfcx(T x) { return simd::erfcx(splat(x)).get(0); }
template <Scalar T> T ndtr(T x) { return simd::ndtr(splat(x)).get(0); }
template <Scalar T> T log_ndtr(T x) { return simd::log_ndtr(splat(x)).get(0); }
template <Scalar T> T ndtri(T p) { return simd::ndtri(splat(p)).get(0); }
// clang-format on

}  // namespace weft::detail::simd
