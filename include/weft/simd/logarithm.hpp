// Logarithms: branch-free, and right on the subnormals.
//
// For log(10), `Octave` splits 10 into 1.25 * 2^3. The result is 3 ln 2 + log(1 + f) with f = 0.25,
// and the second term is a short series in s = f / (2 + f).
#pragma once

#include <numbers>

#include "weft/simd/exponential.hpp"

namespace weft::detail::simd {

/// With s = f / (2 + f), log(1 + f) is s times the series in s^2 that has these coefficients.
constexpr double log_coefficient(int k) { return 2.0 / (2 * k + 1); }

/// The logarithm to any base b, given log_b(e) as `unit` and log_b(2) as `high + low`.
template <class R, class T = typename R::value_type>
WEFT_INLINE R logarithm(R x, T unit, T high, T low) {
  using F = Real<R>;
  const auto ordinary = (x > R(0)) & (x < F::infinite());
  const auto [f, exponent] = Octave<R>(xsimd::select(ordinary, x, R(1)));
  const R s = divide(f, f + R(2));
  const R z = s * s;
  // 2s = f - s f, so the leading term is f, which is exact.
  const R rest = simd::fms(z, series<log_coefficient, (F::single ? 5 : 11), 1>(z), f);
  const R fraction = simd::fma(f, R(unit), simd::fma(s * R(unit), rest, exponent * R(low)));
  const R special =
      xsimd::select(x == R(0), -F::infinite(), xsimd::select(x < R(0), F::undefined(), x));
  return xsimd::select(ordinary, simd::fma(exponent, R(high), fraction), special);
}

template <class R>
WEFT_INLINE R log(R x) {
  return logarithm(x, typename R::value_type{1}, ln2_high<R>, ln2_low<R>);
}

template <class R>
WEFT_INLINE R log2(R x) {
  using T = typename R::value_type;
  return logarithm(x, std::numbers::log2e_v<T>, T{1}, T{0});
}

template <class R>
WEFT_INLINE R log10(R x) {
  using F = Real<R>;
  return logarithm(x, std::numbers::log10e_v<typename F::T>, F::pick(0x1.3441p-2, 0x1.34413508p-2),
                   F::pick(7.903417155702138e-07, 1.1451100898021838e-10));
}

/// The logarithm of the rounded 1 + x, plus a first-order correction for that rounding.
template <class R>
WEFT_INLINE R log1p(R x) {
  x = pinned(x);
  const R matters = xsimd::select((x > R(-1)) & (x < R(Real<R>::shifter)), x, R(0));
  const R sum = pinned(matters + R(1));
  return (simd::log(x + R(1)) + divide(matters - pinned(sum - R(1)), sum)) | xsimd::bitofsign(x);
}

}  // namespace weft::detail::simd
