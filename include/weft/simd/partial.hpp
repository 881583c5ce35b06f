// Loads and stores of fewer lanes than a register has, which touch no memory beyond them.
#pragma once

#include <cstddef>
#include <cstring>

#include "weft/simd/pack.hpp"

namespace weft::detail::simd {

/// The first `count` lanes from memory, and the others from `rest`.
template <class R>
WEFT_INLINE R load_first(const void* from, Int count, R rest) {
  using T = typename R::value_type;
#if XSIMD_WITH_AVX512F
  if constexpr (sizeof(T) >= 4) {
    const auto mask = static_cast<__mmask16>((1U << (count * Int{sizeof(T) / 4})) - 1);
    const Register<float> all = _mm512_mask_loadu_ps(xsimd::bitwise_cast<float>(rest), mask, from);
    return xsimd::bitwise_cast<T>(all);
  }
#elif XSIMD_WITH_AVX2
  if constexpr (sizeof(T) >= 4) {
    const __m256i words = _mm256_set1_epi32(static_cast<int>(count * Int{sizeof(T) / 4}));
    const __m256i mask = _mm256_cmpgt_epi32(words, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    const __m256 loaded = _mm256_maskload_ps(static_cast<const float*>(from), mask);
    const Register<float> all =
        _mm256_blendv_ps(xsimd::bitwise_cast<float>(rest), loaded, _mm256_castsi256_ps(mask));
    return xsimd::bitwise_cast<T>(all);
  }
#endif
  T lanes[R::size];
  rest.store_unaligned(lanes);
  for (Int i = 0; i < Int{R::size}; ++i) {
    if (i < count) std::memcpy(lanes + i, static_cast<const T*>(from) + i, sizeof(T));
  }
  return R::load_unaligned(lanes);
}

/// The first `Count` lanes of a register of four real numbers. The others are 0.
template <Int Count, class R>
WEFT_INLINE R load_up_to_four(const std::byte* from) {
  using T = typename R::value_type;
  if constexpr (Count == 4) {
    return R::load_unaligned(reinterpret_cast<const T*>(from));
  } else {
#if defined(__AVX512VL__)
    if constexpr (sizeof(T) == 4) return _mm_maskz_loadu_ps((1 << Count) - 1, from);
    if constexpr (sizeof(T) == 8) return _mm256_maskz_loadu_pd((1 << Count) - 1, from);
#else
    const auto lane = [from](Int i) WEFT_LAMBDA {
      T x = 0;
      if (i < Count) std::memcpy(&x, from + i * Int{sizeof(T)}, sizeof(T));
      return x;
    };
    return R(lane(0), lane(1), lane(2), T{0});
#endif
  }
}

/// Copies from 1 to `2 * Piece` bytes as two pieces that may overlap, without a call or a loop.
template <std::size_t Piece = register_bytes / 2>
WEFT_INLINE void copy_few(std::byte* to, const std::byte* from, std::size_t bytes) {
  if constexpr (Piece > 1) {
    if (bytes < Piece) return copy_few<Piece / 2>(to, from, bytes);
  }
  std::memcpy(to, from, Piece);
  std::memcpy(to + bytes - Piece, from + bytes - Piece, Piece);
}

/// Stores the first `count` lanes, of which there is at least one.
template <class R>
WEFT_INLINE void store_first(void* to, Int count, R x) {
  using T = typename R::value_type;
#if XSIMD_WITH_AVX512F
  if constexpr (sizeof(T) >= 4) {
    const auto mask = static_cast<__mmask16>((1U << (count * Int{sizeof(T) / 4})) - 1);
    return _mm512_mask_storeu_ps(to, mask, xsimd::bitwise_cast<float>(x));
  }
#endif
  T lanes[R::size];
  x.store_unaligned(lanes);
  copy_few(static_cast<std::byte*>(to), reinterpret_cast<const std::byte*>(lanes),
           static_cast<std::size_t>(count) * sizeof(T));
}

}  // namespace weft::detail::simd
