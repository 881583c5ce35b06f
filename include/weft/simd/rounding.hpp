// Whole numbers near a real one, and remainders.
#pragma once

#include <cmath>
#include <concepts>
#include <limits>

#include "weft/simd/arithmetic.hpp"
#include "weft/simd/real.hpp"

namespace weft::detail::simd {

template <RealRegister R>
WEFT_INLINE R floor(R x) {
  if constexpr (XSIMD_WITH_SSE4_1 != 0) {
    return xsimd::floor(x);
  } else {
    const R whole = nearest(x);
    return whole - xsimd::select(whole > x, R(1), R(0));
  }
}

// clang-format off
template <RealRegister R> WEFT_INLINE R ceil(R x) { return negate(simd::floor(negate(x))); }
template <RealRegister R> WEFT_INLINE R trunc(R x) { return truncated(x); }
template <RealRegister R> WEFT_INLINE R round(R x) { return nearest(x); }
template <std::floating_point T> WEFT_INLINE T floor(T x) { return std::floor(x); }
template <std::floating_point T> WEFT_INLINE T ceil(T x) { return std::ceil(x); }
template <std::floating_point T> WEFT_INLINE T trunc(T x) { return std::trunc(x); }
template <std::floating_point T> WEFT_INLINE T round(T x) { return std::nearbyint(x); }
template <std::floating_point T> WEFT_INLINE T fmod(T a, T b) { return std::fmod(a, b); }
// clang-format on

/// The exact remainder. The divisor is split into two halves, each so short that its product with a
/// moderate quotient is exact. Lanes with other quotients go to `std::fmod`.
template <RealRegister R>
WEFT_INLINE R fmod(R a, R b) {
  using F = Real<R>;
  using T = typename F::T;
  constexpr int dropped = (F::fraction_bits + 2) / 2;
  constexpr T most = static_cast<T>(typename F::Word{1} << (F::fraction_bits + 1 - dropped));
  // Below this, the lower half of a divisor is subnormal, and a host may have those flushed to 0.
  constexpr T least = std::numeric_limits<T>::min() * F::shifter;
  const auto usual = (xsimd::abs(a) < R(std::numeric_limits<T>::max() / 2)) &
                     (xsimd::abs(b) > R(least)) & (xsimd::abs(b) < F::infinite()) &
                     (xsimd::abs(a) * R(1 / most) < xsimd::abs(b));
  const R size = xsimd::select(usual, xsimd::abs(a), R(0));
  const R unit = xsimd::select(usual, xsimd::abs(b), R(1));
  const R high = F::from_bits(F::bits(unit) >> dropped << dropped);
  const R quotient = truncated(divide(size, unit));  // one too many, if the division rounded up
  const R rest = simd::fnma(quotient, unit - high, simd::fnma(quotient, high, size));
  const R result = xsimd::abs(rest + xsimd::select(rest < R(0), unit, R(0))) | xsimd::bitofsign(a);
  if (xsimd::all(usual)) return result;
  return patch(result, ~usual, [](T x, T y) { return std::fmod(x, y); }, a, b);
}

}  // namespace weft::detail::simd
