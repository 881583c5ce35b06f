// Single instructions of x86 for what takes several elsewhere. xsimd has no `scalef` of real
// exponents, and its versions disagree on which operand `min` and `max` give for NaN.
#pragma once

#include "weft/simd/strict.hpp"

#if XSIMD_WITH_SSE2

#if XSIMD_WITH_AVX512F
#define WEFT_INTRINSIC(name) _mm512_##name
#elif XSIMD_WITH_AVX
#define WEFT_INTRINSIC(name) _mm256_##name
#else
#define WEFT_INTRINSIC(name) _mm_##name
#endif

namespace weft::detail::simd {

#define WEFT_BOUND(name, T, instruction)                           \
  WEFT_INLINE Register<T> name(Register<T> x, Register<T> limit) { \
    return WEFT_INTRINSIC(instruction)(limit, x);                  \
  }
#define WEFT_SCALE(T, instruction)                                                 \
  WEFT_INLINE Register<T> scale(Register<T> x, Register<T> n) {                    \
    return pinned(Register<T>(WEFT_INTRINSIC(instruction)(pinned(x), pinned(n)))); \
  }

// These give their second operand for NaN, unless the compiler may exchange the two.
#if !WEFT_FAST_MATH
WEFT_BOUND(capped, float, min_ps)
WEFT_BOUND(capped, double, min_pd)
WEFT_BOUND(floored, float, max_ps)
WEFT_BOUND(floored, double, max_pd)
#endif

#if XSIMD_WITH_AVX512F
WEFT_SCALE(float, scalef_ps)
WEFT_SCALE(double, scalef_pd)

// The table says "give +0" for the class of zeros, and "keep x" for all others.
WEFT_INLINE Register<float> zero_with(Register<float> x, Register<float> factor) {
  return _mm512_fixupimm_ps(x, factor, _mm512_set1_epi32(0x800), 0);
}
WEFT_INLINE Register<double> zero_with(Register<double> x, Register<double> factor) {
  return _mm512_fixupimm_pd(x, factor, _mm512_set1_epi64(0x800), 0);
}
#endif

}  // namespace weft::detail::simd

#undef WEFT_SCALE
#undef WEFT_BOUND
#undef WEFT_INTRINSIC

#endif
