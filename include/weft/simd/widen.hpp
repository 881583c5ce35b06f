// Loads that widen weights of 8 or 16 bits to a register of `float`. xsimd has none.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>

#include "weft/simd/pack.hpp"

namespace weft::detail::simd {

template <class W>
concept SmallWeight = Narrow<W> || std::same_as<W, std::int8_t>;

template <SmallWeight W>
WEFT_INLINE Register<float> widen(const W* from) {
  [[maybe_unused]] constexpr bool is_half = std::same_as<W, half>;
  [[maybe_unused]] constexpr bool is_byte = std::same_as<W, std::int8_t>;
  [[maybe_unused]] const auto bits = [from]<class Bits>(Bits all) WEFT_LAMBDA {
    return std::memcpy(&all, from, sizeof(W) * Register<float>::size), all;
  };
#if XSIMD_WITH_AVX512F
  if constexpr (is_half) return _mm512_cvtph_ps(bits(__m256i{}));
  if constexpr (is_byte) return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(bits(__m128i{})));
  if constexpr (!is_half && !is_byte)
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_cvtepu16_epi32(bits(__m256i{})), 16));
#elif XSIMD_WITH_AVX2
#if defined(__F16C__) || (defined(_MSC_VER) && !defined(__clang__))
  if constexpr (is_half) return _mm256_cvtph_ps(bits(__m128i{}));
#endif
  if constexpr (is_byte)
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_set1_epi64x(bits(std::int64_t{}))));
  if constexpr (!is_half && !is_byte)
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(bits(__m128i{})), 16));
#elif XSIMD_WITH_NEON64 && !XSIMD_WITH_SVE
  if constexpr (is_half) return vcvt_f32_f16(vreinterpret_f16_u16(bits(uint16x4_t{})));
  if constexpr (is_byte) return vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(bits(int8x8_t{})))));
  if constexpr (!is_half && !is_byte)
    return vreinterpretq_f32_u32(vshll_n_u16(bits(uint16x4_t{}), 16));
#endif
  // Elsewhere, compilers vectorize this loop.
  float lanes[Register<float>::size];
  for (std::size_t i = 0; i < Register<float>::size; ++i) lanes[i] = static_cast<float>(from[i]);
  return Register<float>::load_unaligned(lanes);
}

/// One register of `T`, from as many elements that are `T` already, or are small weights.
template <class T, class W>
WEFT_INLINE Pack<T, Register<T>::size> load_as(const W* from) {
  if constexpr (std::same_as<T, W>) {
    return load<T, Register<T>::size>(from);
  } else {
    Pack<float, Register<float>::size> pack;
    pack.registers[0] = widen(from);
    return pack;
  }
}

}  // namespace weft::detail::simd
