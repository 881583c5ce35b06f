// The inverse trigonometric functions.
#pragma once

#include <numbers>

#include "weft/simd/fits.hpp"
#include "weft/simd/floating.hpp"
#include "weft/simd/real.hpp"

namespace weft::detail::simd {

/// quarters * pi/2 - angle. pi/2 is held as the sum of two numbers, for the digits that one lacks.
template <class R>
WEFT_INLINE R turned_back(typename R::value_type quarters, R angle) {
  constexpr auto high = std::numbers::pi_v<typename R::value_type> / 2;
  constexpr auto low = Real<R>::pick(-4.371139000186243e-08, 6.123233995736766e-17);
  return pinned(pinned(R(quarters * high) - pinned(angle)) + R(quarters * low));
}

/// asin |x| in the `central` lanes, and in the others acos |x| = 2 asin sqrt((1 - |x|) / 2).
template <class R>
WEFT_INLINE R lesser_arc(R x, typename R::batch_bool_type central) {
  const R size = at_most(xsimd::abs(x), 2);
  const R z = xsimd::select(central, size * size, (R(1) - size) * R(0.5F));
  const R chord = xsimd::select(central, size, R(2) * simd::sqrt(z));
  return simd::fma(chord * z, fitted<AsinFit>(z), chord);
}

template <class R>
WEFT_INLINE R asin(R x) {
  const auto central = xsimd::abs(x) <= R(0.5F);
  const R arc = lesser_arc(x, central);
  return xsimd::select(central, arc, turned_back(1, arc)) | xsimd::bitofsign(x);
}

template <class R>
WEFT_INLINE R acos(R x) {
  const auto central = xsimd::abs(x) <= R(0.5F);
  const R arc = lesser_arc(x, central);
  return xsimd::select(central, turned_back(1, arc | xsimd::bitofsign(x)),
                       xsimd::select(x < R(0), turned_back(2, arc), arc));
}

/// atan(rise / run), where neither is negative and the quotient is defined.
template <class R>
WEFT_INLINE R acute_angle(R rise, R run) {
  const auto steep = rise > run;
  const R t = divide(xsimd::select(steep, run, rise), xsimd::select(steep, rise, run));
  const R z = t * t;
  const R angle = simd::fma(t * z, fitted<AtanFit>(z), t);
  return xsimd::select(steep, turned_back(1, angle), angle);
}

template <class R>
WEFT_INLINE R atan(R x) {
  return acute_angle(xsimd::abs(x), R(1)) | xsimd::bitofsign(x);
}

template <class R>
WEFT_INLINE R atan2(R y, R x) {
  const R rise = xsimd::abs(y);
  // Two zeros count as 0 / 1, and two infinities as 1 / 1.
  const auto tie = rise == xsimd::abs(x);
  const R angle = acute_angle(xsimd::select(tie & (rise != R(0)), R(1), rise),
                              xsimd::select(tie, R(1), xsimd::abs(x)));
  return xsimd::select(simd::signbit(x), turned_back(2, angle), angle) | xsimd::bitofsign(y);
}

}  // namespace weft::detail::simd
