// Whole numbers near a real one, and remainders.
#pragma once

#include <cmath>
#include <concepts>
#include <limits>

#include "weft/simd/arithmetic.hpp"
#include "weft/simd/real.hpp"

namespace weft::detail::simd {

// Without an instruction for them, xsimd goes through integers, and loses the sign of a zero.
// clang-format off
template <RealRegister R> WEFT_INLINE R floor(R x) { return xsimd::floor(x) | xsimd::bitofsign(x); }
template <RealRegister R> WEFT_INLINE R ceil(R x) { return xsimd::ceil(x) | xsimd::bitofsign(x); }
template <RealRegister R> WEFT_INLINE R trunc(R x) { return xsimd::trunc(x) | xsimd::bitofsign(x); }
template <RealRegister R> WEFT_INLINE R round(R x) { return xsimd::nearbyint(x) | xsimd::bitofsign(x); }
template <std::floating_point T> WEFT_INLINE T floor(T x) { return std::floor(x); }
template <std::floating_point T> WEFT_INLINE T ceil(T x) { return std::ceil(x); }
template <std::floating_point T> WEFT_INLINE T trunc(T x) { return std::trunc(x); }
template <std::floating_point T> WEFT_INLINE T round(T x) { return std::nearbyint(x); }
template <std::floating_point T> WEFT_INLINE T fmod(T a, T b) { return std::fmod(a, b); }
// clang-format on

/// Exact. The quotient and each half of the divisor have so few digits that their products are.
template <RealRegister R>
WEFT_INLINE R fmod(R a, R b) {
  using F = Real<R>;
  using T = typename F::T;
  constexpr int dropped = (F::fraction_bits + 2) / 2;
  constexpr T most = static_cast<T>(typename F::Word{1} << (F::fraction_bits + 1 - dropped));
  const auto usual = (xsimd::abs(a) < R(std::numeric_limits<T>::max() / 2)) &
                     (xsimd::abs(b) < R(F::infinity)) &
                     (xsimd::abs(a) * R(1 / most) < xsimd::abs(b));
  const R size = xsimd::select(usual, xsimd::abs(a), R(0));
  const R unit = xsimd::select(usual, xsimd::abs(b), R(1));
  const R high = F::from_bits(F::bits(unit) >> dropped << dropped);
  const R quotient = xsimd::trunc(size / unit);  // one too many, if the division rounded up
  const R rest = xsimd::fnma(quotient, unit - high, xsimd::fnma(quotient, high, size));
  const R result = xsimd::abs(rest + xsimd::select(rest < R(0), unit, R(0))) | xsimd::bitofsign(a);
  if (xsimd::all(usual)) return result;
  return patch(result, ~usual, [](T x, T y) { return std::fmod(x, y); }, a, b);
}

}  // namespace weft::detail::simd
