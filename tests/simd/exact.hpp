// What the C library lacks, in long double and by the plainest method, however slow.
#pragma once

#include <cmath>
#include <limits>

namespace test::exact {

using Exact = long double;

// libc++ rounds the constants of <numbers> to double.
inline constexpr Exact pi = 3.14159265358979323846264338327950288L;
inline constexpr Exact sqrt2 = 1.41421356237309504880168872420969808L;
inline constexpr Exact infinity = std::numeric_limits<Exact>::infinity();
inline constexpr Exact undefined = std::numeric_limits<Exact>::quiet_NaN();

/// Exponents beyond the range of `double` are left within that of long double.
inline Exact ldexp(Exact x, Exact power) {
  return x * std::exp2(std::isfinite(power) ? std::fmin(std::fmax(power, -5e3L), 5e3L) : power);
}

inline Exact sinc(Exact x) {
  if (x == 0) return 1;
  const Exact r = std::remainder(x, Exact{1});
  if (r == 0) return 0;
  return (std::remainder(x - r, Exact{2}) == 0 ? 1 : -1) * std::sin(pi * r) / (pi * x);
}

/// By Newton's method, which approaches from below because erf is concave.
inline Exact erfinv(Exact x) {
  const Exact a = std::abs(x);
  if (!(a < 1)) return a == 1 ? x * infinity : undefined;
  for (Exact y = 0;;) {
    const Exact lack = a < 0.5 ? a - std::erf(y) : std::erfc(y) - (1 - a);
    const Exact step = lack * std::sqrt(pi) / 2 * std::exp(y * y);
    y += step;
    if (step <= y * 1e-12L) return std::copysign(y, x);
  }
}

/// For large x, by Laplace's continued fraction.
inline Exact erfcx(Exact x) {
  if (!(x > 8)) return std::exp(x * x) * std::erfc(x);
  Exact fraction = x;
  for (int k = 40; k > 0; --k) fraction = x + k / (2 * fraction);
  return 1 / (fraction * std::sqrt(pi));
}

inline Exact ndtr(Exact x) { return std::erfc(-x / sqrt2) / 2; }

inline Exact log_ndtr(Exact x) {
  if (x > 0) return std::log1p(-ndtr(-x));
  return std::log(erfcx(-x / sqrt2) / 2) - x * x / 2;
}

/// By Newton's method on the logarithm, which is concave.
inline Exact ndtri(Exact p) {
  if (p < 0) return undefined;
  if (!(p > 0 && p < 0.25)) return sqrt2 * erfinv(2 * p - 1);
  for (Exact y = -std::sqrt(-2 * std::log(p));;) {
    const Exact step = (std::log(p) - log_ndtr(y)) * std::sqrt(pi / 2) * erfcx(-y / sqrt2);
    y += step;
    if (std::abs(step) <= 1e-12L) return y;
  }
}

/// The sum that defines it, up to where four terms of Euler and Maclaurin are enough.
inline Exact positive_polygamma(int n, Exact x) {
  const auto power = [](Exact base, int exponent) {
    Exact product = 1;
    for (int k = 0; k < exponent; ++k) product /= base;
    return product;
  };
  const int terms = 200;
  const Exact z = x + terms;
  Exact sum = (n == 0 ? -std::log(z) : power(z, n) / n) + power(z, n + 1) / 2;
  Exact rising = n + 1;
  int k = 2;
  for (const Exact divisor : {12, -720, 30240, -1209600}) {
    sum += rising / divisor * power(z, n + k);
    rising *= (n + k) * (n + k + 1);
    k += 2;
  }
  for (k = terms - 1; k >= 0; --k) sum += power(x + k, n + 1);
  return (n % 2 == 0 ? -1 : 1) * std::tgamma(Exact(n + 1)) * sum;
}

/// Up to order 3, by the derivatives of the reflection formula. The infinities and poles have
/// PyTorch's values.
inline Exact polygamma(int n, Exact x) {
  if (x == infinity) return n == 0 ? x : n == 1 ? 0 : undefined;
  if (x == 0 && n == 0) return -1 / x;
  if (!(x <= 0)) return positive_polygamma(n, x);
  if (x == std::floor(x)) {
    if (n == 0 || (n == 1 && std::isinf(x))) return undefined;
    return n % 2 == 0 ? -infinity : infinity;
  }
  const Exact r = std::remainder(x, Exact{1});
  const Exact c = std::sin(pi * (0.5L - std::abs(r))) / std::sin(pi * r);
  const Exact cotangent[] = {c, -(1 + c * c), 2 * c * (1 + c * c), -(2 + 6 * c * c) * (1 + c * c)};
  return (n % 2 == 0 ? 1 : -1) * positive_polygamma(n, 1 - x) - std::pow(pi, n + 1) * cotangent[n];
}

/// Orders 0 and 1, by the power series alone.
inline Exact bessel_i(int n, Exact x) {
  if (!std::isfinite(x)) return undefined;
  Exact term = n == 0 ? 1 : x / 2;
  if (std::abs(x) > 800) return term * infinity;
  Exact sum = term;
  for (int k = 1; std::abs(term) > std::abs(sum) * 1e-22L; ++k) {
    term = term * x * x / (4 * k * (k + n));
    sum += term;
  }
  return sum;
}

/// For a from about 1/100 to 1000: the power series or a long continued fraction.
inline Exact gamma_tail(bool upper, Exact a, Exact x) {
  if (!(a > 0 && x >= 0)) return undefined;
  if (x > 1e4) return upper ? 0 : 1;
  const Exact root = std::pow(x, a / 2) * std::exp(-x / 2);
  const Exact front = root / std::tgamma(a) * root;
  Exact sum = 0;
  if (x < a + 1) {
    for (int k = 500; k >= 0; --k) sum = (1 + sum * x) / (a + k);
    return upper ? 1 - front * sum : std::abs(front * sum);
  }
  for (int k = 300; k > 0; --k) sum = (k - a) / (1 + k / (x + sum));
  return upper ? front / (x + sum) : 1 - front / (x + sum);
}

}  // namespace test::exact
