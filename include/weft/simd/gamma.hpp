// The gamma function, its logarithm and the derivatives of that. std::lgamma is of no use here: it
// writes the global `signgam`.
#pragma once

#include <cmath>
#include <numbers>

#include "weft/simd/fits.hpp"
#include "weft/simd/logarithm.hpp"
#include "weft/simd/scalar.hpp"
#include "weft/simd/trigonometric.hpp"

namespace weft::detail::simd {

/// Below this argument the fitted polynomials are used, and from it on Stirling's series.
inline constexpr float stirling_start = 8;

constexpr double digamma_coefficient(int k) { return even_bernoulli[k] / (2 * k); }
constexpr double stirling_coefficient(int k) { return digamma_coefficient(k) / (2 * k - 1); }

/// lgamma x - (x - 1/2) log x + x - log(2 pi) / 2.
template <class R>
WEFT_INLINE R stirling_rest(R x) {
  const R inverse = divide(R(1), x);
  return inverse * series<stirling_coefficient, (Real<R>::single ? 4 : 10), 1>(inverse * inverse);
}

/// lgamma(x) / ((x - 1) (x - 2)), which divides out its two zeros, for x from 1/2 to 8.
template <class R>
WEFT_INLINE R lgamma_quotient(R x) {
  return fitted<LgammaFit>(divide(x - R(2), x + R(2)));
}

template <class R>
WEFT_INLINE R positive_lgamma(R x) {
  const R log_x = simd::log(x);
  const R low = at_most(x, stirling_start);
  // Below 1/2, lgamma x = lgamma(x + 1) - log x.
  const auto shifted = x < R(0.5F);
  const R zeros = pinned(low - R(1)) * xsimd::select(shifted, low, low - R(2));
  const R fit = simd::fma(zeros, lgamma_quotient(xsimd::select(shifted, low + R(1), low)),
                          xsimd::select(shifted, -log_x, R(0)));
  const R high = at_least(x, stirling_start);
  // (log(2 pi) - 1) / 2
  constexpr auto offset = static_cast<typename R::value_type>(0.418938533204672742);
  const R stirling = simd::fma(high - R(0.5F), log_x - R(1), stirling_rest(high) + R(offset));
  // Adding 0 turns the -0 at 1 into 0.
  return xsimd::select(x < R(stirling_start), fit, stirling) + R(0);
}

/// Negative x is reflected: gamma(x) gamma(1 - x) = 1 / (x sinc x).
template <class R>
WEFT_INLINE R lgamma(R x) {
  const auto negative = x < R(0);
  const auto pole = negative & (nearest(x) == x);
  x = xsimd::select(pole, R(0), x);
  const auto reflected = negative & ~pole;
  const R y = positive_lgamma(xsimd::select(reflected, R(1) - x, x));
  if (xsimd::none(reflected)) return y;
  const R a = xsimd::select(reflected, x, R(0.5F));
  return xsimd::select(reflected, -simd::log(xsimd::abs(a * simd::sinc(a))) - y, y);
}

template <Scalar T>
T lgamma(T x) {
  return simd::lgamma(splat(x)).get(0);
}

template <class R>
WEFT_INLINE R positive_digamma(R x) {
  using F = Real<R>;
  const R low = at_most(x, stirling_start);
  const R from_root = pinned(low - R(F::pick(1.4616321325302124, 1.4616321449683622))) -
                      R(F::pick(1.2438149938918909e-08, 9.549995429965697e-17));
  const R fit = divide(pinned(from_root) * fitted<DigammaFit>(divide(low - R(2), low + R(4))), low);
  const R high = at_least(x, stirling_start);
  const R inverse = divide(R(1), high);
  const R sum = series<digamma_coefficient, (F::single ? 4 : 11), 1>(inverse * inverse);
  const R stirling = simd::fnma(inverse, simd::fma(inverse, sum, R(0.5F)), simd::log(high));
  return xsimd::select(x < R(stirling_start), fit, stirling);
}

/// Negative x is reflected: digamma x = digamma(1 - x) - pi / tan(pi x).
template <class R>
WEFT_INLINE R digamma(R x) {
  const auto negative = x < R(0);
  const R y = positive_digamma(xsimd::select(negative, R(1) - x, x));
  if (xsimd::none(negative)) return y;
  const R pi(std::numbers::pi_v<typename R::value_type>);
  const R a = xsimd::select(negative, x, R(0.25F));
  const R r = pinned(a - nearest(a));
  const R reflected =
      xsimd::select(r == R(0), Real<R>::undefined(), y - divide(pi, simd::tan(pi * r)));
  return xsimd::select(negative, reflected, y);
}

template <Scalar T>
T digamma(T x) {
  return simd::digamma(splat(x)).get(0);
}

template <class R>
WEFT_INLINE R tgamma(R x) {
  return each_lane_in_double([](auto lane) { return std::tgamma(lane); }, x);
}

/// The sum of unit^n / (x + k)^(n + 1) over all k >= 0, for 0 < unit <= x. The series of Euler and
/// Maclaurin gives the terms from n + 11 on. If more than 64 come before that, the rest vanish.
template <class T>
T scaled_zeta(T n, T x, T unit) {
  const int terms = static_cast<int>(minimum(maximum(n + 12 - x, T{0}), T{64}));
  const T inverse = 1 / (x + terms);
  T rest = 0;
  T factor = 1 / n;
  for (int k = 1; k < int{std::extent_v<decltype(even_bernoulli)>}; ++k) {
    factor *= (n + 2 * k - 2) * (n + 2 * k - 1) / (2 * k * (2 * k - 1)) * (inverse * inverse);
    rest += even_bernoulli[k] * factor;
  }
  T sum = simd::pow(divide(unit, x + terms), n) * (1 / n + (inverse / 2 + rest));
  for (int k = terms - 1; k >= 0; --k) {
    sum = pinned(sum + divide(simd::pow(divide(unit, x + k), n), x + k));
  }
  return sum;
}

/// n! / x^n, which may be in range although neither part is.
template <class T>
T factorial_over_power(T n, T x) {
  if (n == 1) return 1 / x;
  if (n > 170) return std::exp(simd::lgamma(n + 1) - n * std::log(x));
  const T root = pinned(std::pow(x, -n / 2));
  return pinned(pinned(std::tgamma(n + 1) * root) * root);
}

/// (-1)^(n+1) n! times the sum of (x + k)^-(n+1) over all k >= 0, for n >= 1.
template <class T>
T positive_order_polygamma(T n, T x) {
  const T sign = static_cast<Int>(n) % 2 == 0 ? -1 : 1;
  // PyTorch's answers at the infinities differ between n = 1 and the rest.
  if (!is_finite(x) && (is_nan(x) || (n == 1) == (x < 0))) return not_a_number<T>();
  if (x == infinity<T>()) return 0;
  if (x > 0) return sign * factorial_over_power(n, x) * scaled_zeta(n, x, x);
  if (x == std::floor(x)) return sign * infinity<T>();
  // For negative x, sum the terms on both sides of 0, and subtract those that lie before x. Midway
  // between poles the two sides of an even order cancel, and may overflow although the result does
  // not, so that case leaves them out.
  const T above = pinned(x - std::floor(x));
  const T below = pinned(std::ceil(x) - x);
  if (above == below && sign < 0)
    return -factorial_over_power(n, 1 - x) * scaled_zeta(n, 1 - x, 1 - x);
  const T unit = minimum(above, below);
  const T sum = sign * scaled_zeta(n, above, unit) + scaled_zeta(n, below, unit) -
                scaled_zeta(n, 1 - x, unit);
  return factorial_over_power(n, unit) * sum;
}

/// The `n`th derivative of digamma. Every lane must have the same `n`.
template <class R>
WEFT_INLINE R polygamma(R n, R x) {
  if (first_lane(n) == 0) return simd::digamma(x);
  return each_lane_in_double([](auto... lane) { return positive_order_polygamma(lane...); }, n, x);
}

/// Derivative `Order` of log(pi) p (p - 1) / 4 + the sum of lgamma(x - k/2) for k below p. Every
/// lane has the same p.
template <int Order, class R>
WEFT_INLINE R mvlgamma(R x, R p) {
  using T = decltype(first_lane(p));
  const T terms = first_lane(p);
  constexpr auto log_pi = static_cast<T>(1.14472988584940017);
  R sum(Order == 0 ? terms * (terms - 1) / 4 * log_pi : 0);
  for (Int k = 0; k < static_cast<Int>(terms); ++k) {
    const R shifted = pinned(x - R(static_cast<T>(k) / 2));
    if constexpr (Order == 0) {
      sum += simd::lgamma(shifted);
    } else {
      sum += simd::polygamma(R(Order - 1), shifted);
    }
  }
  return sum;
}

}  // namespace weft::detail::simd
