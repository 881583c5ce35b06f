// The sign, the exponent and the last digit of a real number.
#pragma once

#include "weft/simd/exponential.hpp"

namespace weft::detail::simd {

template <class R>
WEFT_INLINE R copysign(R size, R sign) {
  return xsimd::abs(size) | xsimd::bitofsign(sign);
}

template <class R>
WEFT_INLINE typename R::batch_bool_type signbit(R x) {
  return (R(1) | xsimd::bitofsign(x)) < R(0);
}

template <class R>
WEFT_INLINE R nextafter(R from, R to) {
  using F = Real<R>;
  const typename F::Bits one(1);
  // With AVX-512, xsimd 13 computes | for the ^ of two masks.
  const auto outwards = ((from < to) & (from > R(0))) | ((from > to) & (from < R(0)));
  const R step =
      xsimd::select(outwards, F::from_bits(F::bits(from) + one), F::from_bits(F::bits(from) - one));
  const R next = xsimd::select(from == R(0), F::from_bits(one) | xsimd::bitofsign(to), step);
  return xsimd::select((from < to) | (from > to), next, xsimd::select(from == from, to, from));
}

/// x * 2^power. The exponents are added first, so 2^power itself need not be in range.
template <class R>
WEFT_INLINE R ldexp(R x, R power) {
  using F = Real<R>;
  const auto ordinary = (x != R(0)) & (xsimd::abs(x) < F::infinite());
  const auto [f, exponent] = Octave<R>(xsimd::select(ordinary, xsimd::abs(x), R(1)));
  const R bounded = within(xsimd::select(ordinary, power, R(0)), 4 * F::bias);
  const R n = nearest(bounded);
  const R size =
      scale(pinned(f + R(1)) * exp2_near_zero(bounded - n), within(exponent + n, 2 * F::bias - 4));
  const R factor = xsimd::select(xsimd::abs(power) < F::infinite(), R(1), at_least(power, 0));
  return xsimd::select(ordinary, size | xsimd::bitofsign(x), x * factor);
}

template <Scalar T>
T ldexp(T x, T power) {
  return simd::ldexp(splat(x), splat(power)).get(0);
}

}  // namespace weft::detail::simd
