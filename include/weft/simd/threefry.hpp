// Threefry-2x32 with 20 rounds, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as
// easy as 1, 2, 3" (2011). It only adds, rotates and xors words, which every instruction set does
// in all lanes at once.
#pragma once

#include <cstdint>
#include <utility>

#include "weft/core/config.hpp"

namespace weft::detail::simd {

/// Replaces a counter, given as its two words or as registers of them, by 64 random bits.
template <class W>
WEFT_INLINE constexpr void threefry(std::uint64_t key, W& low, W& high) {
  const auto first = static_cast<std::uint32_t>(key);
  const auto second = static_cast<std::uint32_t>(key >> 32);
  const std::uint32_t keys[] = {first, second, first ^ second ^ 0x1bd11bdaU};
  const auto round = [&]<unsigned N>(std::integral_constant<unsigned, N>) WEFT_LAMBDA {
    if constexpr (N % 4 == 0) {
      low += W(keys[N / 4 % 3]);
      high += W(keys[(N / 4 + 1) % 3] + N / 4);
    }
    if constexpr (N < 20) {
      constexpr int turns[] = {13, 15, 26, 6, 17, 29, 16, 24};
      constexpr int turn = turns[N % 8];
      low += high;
      high = (high << turn | high >> (32 - turn)) ^ low;
    }
  };
  [&]<unsigned... N>(std::integer_sequence<unsigned, N...>) WEFT_LAMBDA {
    (round(std::integral_constant<unsigned, N>{}), ...);
  }(std::make_integer_sequence<unsigned, 21>{});
}

}  // namespace weft::detail::simd
