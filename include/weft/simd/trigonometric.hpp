// sin, cos, tan and sinc, in which no lane depends on another.
//
// For sin(5), `QuarterTurns` finds 5 = 3 pi/2 + r with r = 0.288. The number of quarter turns picks
// a series and a sign, here -cos(r). Lanes in which that reduction would be inaccurate are marked
// `rare`, and go to the C library one by one.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>

#include "weft/simd/fits.hpp"
#include "weft/simd/real.hpp"

namespace weft::detail::simd {

/// x >= 0 as n pi/2 + r with |r| <= pi/4, except in the `rare` lanes.
template <class R>
struct QuarterTurns {
  using F = Real<R>;
  using T = typename F::T;
  using Bits = typename F::Bits;

  WEFT_INLINE explicit QuarterTurns(R x) {
    // pi/2 in three parts. The first two are short enough for exact products while x is moderate.
    const auto moderate = x < R(F::pick(0x1p12, 0x1p23));
    r = xsimd::select(moderate, x, R(0));
    n = nearest(r * R(2 * std::numbers::inv_pi_v<T>));
    r = simd::fnma(n, R(F::pick(0x1.922p0, 0x1.921fb548p0)), r);
    r = simd::fnma(n, R(F::pick(-0x1.2aep-18, -0x1.de973dc8p-31)), r);
    const R last(F::pick(-0x1.de973dcb3b39ap-31, -0x1.9d9cceba3f91fp-62));
    const R before = r;
    r = simd::fnma(n, last, r);
    lost = simd::fnma(n, last, before - r);
    // Large arguments, and those so near a multiple of pi/2 that too few digits are left.
    rare = ~moderate | (xsimd::abs(r) < n * R(std::numeric_limits<T>::epsilon() / 16));
  }

  /// The integer n + `more`, in the low bits of each lane.
  WEFT_INLINE Bits quadrant(T more) const { return F::bits(n + R(F::shifter + more)); }

  WEFT_INLINE auto even(T more) const {
    return xsimd::batch_bool_cast<T>((quadrant(more) & Bits(1)) == Bits(0));
  }

  R n;
  R r;
  R lost;  // by the last rounding of r
  typename R::batch_bool_type rare;
};

constexpr double sin_coefficient(int k) { return (k % 2 ? -1 : 1) * inverse_factorial(2 * k + 1); }
constexpr double cos_coefficient(int k) { return (k % 2 ? -1 : 1) * inverse_factorial(2 * k); }

/// sin(x + Quarters * pi/2) for x >= 0.
template <unsigned Quarters, class R>
WEFT_INLINE R shifted_sin(R x) {
  using F = Real<R>;
  using T = typename F::T;
  const QuarterTurns<R> turns(x);
  const R r = turns.r;
  const R z = r * r;
  const R sine = simd::fma(r * z, series<sin_coefficient, (F::single ? 5 : 9), 1>(z), r);
  const R cosine = series<cos_coefficient, (F::single ? 6 : 9)>(z);
  const R y = xsimd::select(turns.even(Quarters), sine, cosine) ^
              F::from_bits(turns.quadrant(Quarters) >> 1 << (8 * sizeof(T) - 1));
  if (xsimd::none(turns.rare)) return y;
  return patch(
      y, turns.rare, [](T lane) { return Quarters == 0 ? std::sin(lane) : std::cos(lane); }, x);
}

template <class R>
WEFT_INLINE R sin(R x) {
  return shifted_sin<0>(xsimd::abs(x)) ^ xsimd::bitofsign(x);
}

template <class R>
WEFT_INLINE R cos(R x) {
  return shifted_sin<1>(xsimd::abs(x));
}

template <class R>
WEFT_INLINE R tan(R x) {
  const QuarterTurns<R> turns(xsimd::abs(x));
  const R z = turns.r * turns.r;
  const R t = simd::fma(turns.r * z, fitted<TanFit>(z), turns.lost) + turns.r;
  // The even lanes must not divide by 0, and Clang would drop a selection that kept them from it.
  const R least(std::numeric_limits<typename R::value_type>::min());
  const R divisor = xsimd::max(xsimd::abs(t), least) | xsimd::bitofsign(t);
  const R y = xsimd::select(turns.even(0), t, divide(R(-1), divisor)) ^ xsimd::bitofsign(x);
  if (xsimd::none(turns.rare)) return y;
  return patch(y, turns.rare, [](auto lane) { return std::tan(lane); }, x);
}

/// With |x| = n + r, sinc x = (-1)^n sinc(r) r / |x|. That reduction is exact for any x.
template <class R>
WEFT_INLINE R sinc(R x) {
  const R size = xsimd::abs(x);
  const R n = nearest(size);
  const R r = pinned(size - n);
  const R half = n * R(0.5F);
  const R signed_r = xsimd::select(nearest(half) == half, r, n - size);
  const R ratio = xsimd::select(n == R(0), R(1), divide(signed_r, at_least(size, 0.5F)));
  return simd::fma(r * r * fitted<SincFit>(r * r), ratio, ratio);
}

template <Scalar T>
T sinc(T x) {
  return simd::sinc(splat(x)).get(0);
}

}  // namespace weft::detail::simd
