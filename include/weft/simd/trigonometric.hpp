// sin and cos, in which no lane depends on another.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>

#include "weft/simd/real.hpp"

namespace weft::detail::simd {

constexpr double sin_coefficient(int k) { return (k % 2 ? -1 : 1) * inverse_factorial(2 * k + 1); }
constexpr double cos_coefficient(int k) { return (k % 2 ? -1 : 1) * inverse_factorial(2 * k); }

/// sin(x + Quarters * pi/2) for x >= 0.
template <unsigned Quarters, class R>
WEFT_INLINE R shifted_sin(R x) {
  using F = Real<R>;
  using T = typename F::T;
  using Bits = typename F::Bits;

  // pi/2 in three parts. The first two are short enough for exact products while x is moderate.
  const auto moderate = x < R(F::pick(0x1p12, 0x1p23));
  R r = xsimd::select(moderate, x, R(0));
  const R n = xsimd::nearbyint(r * R(2 * std::numbers::inv_pi_v<T>));
  r = xsimd::fnma(n, R(F::pick(0x1.922p0, 0x1.921fb548p0)), r);
  r = xsimd::fnma(n, R(F::pick(-0x1.2aep-18, -0x1.de973dc8p-31)), r);
  r = xsimd::fnma(n, R(F::pick(-0x1.de973dcb3b39ap-31, -0x1.9d9cceba3f91fp-62)), r);

  const R z = r * r;
  const R sine = xsimd::fma(r * z, series<sin_coefficient, (F::single ? 5 : 9), 1>(z), r);
  const R cosine = series<cos_coefficient, (F::single ? 6 : 9)>(z);
  const Bits quadrant = F::bits(n + R(F::shifter + Quarters));
  const auto even = xsimd::batch_bool_cast<T>((quadrant & Bits(1)) == Bits(0));
  const R y =
      xsimd::select(even, sine, cosine) ^ F::from_bits(quadrant >> 1 << (8 * sizeof(T) - 1));

  // Large arguments, and those so near a multiple of pi/2 that too few digits are left.
  const auto rare = ~moderate | (xsimd::abs(r) < n * R(std::numeric_limits<T>::epsilon() / 16));
  if (xsimd::none(rare)) return y;
  return patch(y, rare, [](T lane) { return Quarters == 0 ? std::sin(lane) : std::cos(lane); }, x);
}

template <class R>
WEFT_INLINE R sin(R x) {
  return shifted_sin<0>(xsimd::abs(x)) ^ xsimd::bitofsign(x);
}

template <class R>
WEFT_INLINE R cos(R x) {
  return shifted_sin<1>(xsimd::abs(x));
}

}  // namespace weft::detail::simd
