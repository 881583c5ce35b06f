// The regularized incomplete gamma functions, an element at a time. No loop here takes more than
// about 130 steps, whatever the arguments.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>

#include "weft/simd/gamma.hpp"

namespace weft::detail::simd {

/// For a shape parameter `a` of at least this, the functions below are written with `deviance`.
inline constexpr double large_shape = 20;

/// m - log(1 + m) for 1 + m = x / a, by the series of the logarithm where the two would cancel.
template <class T>
T deviance(T a, T x) {
  const T m = divide(x - a, a);
  const T s = m / (2 + m);
  if (std::abs(s) > 0.4) return m - std::log(maximum(x / a, std::numeric_limits<T>::min()));
  T sum = 0;
  for (int k = 20; k > 0; --k) sum = (sum + log_coefficient(k)) * (s * s);
  return s * (m - sum);
}

/// `factor` times x^a exp(-x) / gamma(a + 1), for finite a >= 0 and x >= 0. The term alone may be
/// subnormal, and a host may have those flushed to 0.
template <class T>
T poisson_term(T a, T x, T factor = 1) {
  if (a >= large_shape) {
    const T exponent = a * minimum(deviance(a, x), 800 / a) + stirling_rest(splat(a)).get(0);
    factor *= std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    return divide(std::exp(-exponent) * pinned(factor), std::sqrt(a));
  }
  const T root = pinned(std::exp(-x / 2));
  if (root == 0) return 0;
  return divide(std::pow(x, a) * root * factor, a < 1 ? std::tgamma(a + 1) : a * std::tgamma(a)) *
         root;
}

/// Temme's uniform expansion, for |eta| <= 1, of the lower tail if x < a and otherwise of the upper
/// one. Its coefficients come from those of `temme_series` by repeated integration by parts.
template <class T>
T tail_near_peak(T a, T x) {
  const T half_square = deviance(a, x);
  const T side = x < a ? -1 : 1;
  const T eta = side * std::sqrt(2 * half_square);
  T sum = 0;
  T later[2] = {};
  for (int k = int{std::extent_v<decltype(temme_series)>} - 1; k > 0; --k) {
    later[k % 2] = temme_series[k] + (k + 1) * later[k % 2] / a;
    sum = sum * eta + later[k % 2];
  }
  constexpr T lift = 0x1p60;  // keeps the lesser term from being subnormal
  const T leading = pinned(std::erfc(std::sqrt(a * half_square)) * (lift / 2));
  return pinned(leading + pinned(poisson_term(a, x, side * sum * lift))) / lift;
}

/// The lower tail by its power series, for x below a or 1.
template <class T>
T lower_tail(T a, T x) {
  T sum = 0;
  for (T term = 1, k = 1; pinned(sum + term) != sum; term *= x / (a + k), ++k) sum += term;
  return minimum(poisson_term(a, x, sum), T{1});
}

/// The upper tail by Legendre's continued fraction, for x above a and 1.
template <class T>
T upper_tail(T a, T x) {
  const T front = a * poisson_term(a, x);
  if (front == 0) return 0;
  T fraction = 0;
  for (T k = 30 + std::floor(100 / x); k > 0; --k) {
    fraction = k * (k - a) / (x - a + (2 * k + 1) - fraction);
  }
  return front / (x - a + 1 - fraction);
}

/// The upper tail for a and x below 1, where the lower may be too close to 1 to subtract.
template <class T>
T upper_tail_near_zero(T a, T x) {
  const T exponent = a * (std::log(x) - (a - 1) * lgamma_quotient(splat(a + 1)).get(0));
  T sum = 0;
  for (T k = 20; k > 0; --k) sum = (1 / (a + k) - sum) * x / k;
  return std::exp(exponent) * a * sum - std::expm1(exponent);
}

/// The lower or the `Upper` tail. It is computed as 1 minus the other one where that loses no
/// digits, and otherwise directly.
template <bool Upper, class T>
T gamma_tail(T a, T x) {
  const auto from_lower = [](T y) { return Upper ? 1 - y : y; };
  const auto from_upper = [](T y) { return Upper ? y : 1 - y; };
  const bool after = a == 0 || std::isinf(x);
  const bool before = x == 0 || std::isinf(a);
  if (a < 0 || x < 0 || (a == x && after)) return not_a_number<T>();
  // As in PyTorch, an infinite argument or an x of 0 decides the result even beside a NaN.
  if ((is_nan(a) && !after && !before) || (is_nan(x) && !before)) return a + x;
  if (after || before) return from_lower(after ? 1 : 0);
  if (a >= large_shape && x > 0.31 * a && x / 2.35 < a) {
    return x < a ? from_lower(tail_near_peak(a, x)) : from_upper(tail_near_peak(a, x));
  }
  if (x >= a && x >= 1) return from_upper(upper_tail(a, x));
  return Upper && a < 1 ? upper_tail_near_zero(a, x) : from_lower(lower_tail(a, x));
}

template <class R>
WEFT_INLINE R igamma(R a, R x) {
  return each_lane_in_double([](auto... lane) { return gamma_tail<false>(lane...); }, a, x);
}

template <class R>
WEFT_INLINE R igammac(R a, R x) {
  return each_lane_in_double([](auto... lane) { return gamma_tail<true>(lane...); }, a, x);
}

/// x^(a-1) exp(-x) / gamma(a), which is the derivative of igamma.
template <class R>
WEFT_INLINE R gamma_density(R a, R x) {
  const auto density = []<class T>(T shape, T at) -> T {
    if (!(shape >= 0 && at >= 0)) return not_a_number<T>();
    if (std::isinf(shape) || std::isinf(at)) return 0;
    if (shape >= 1 && at < 1) return poisson_term(shape - 1, at);
    return at == 0 ? infinity<T>() : poisson_term(shape, at) * shape / at;
  };
  return each_lane_in_double(density, a, x);
}

}  // namespace weft::detail::simd
