// A quick hash of memory, which tells whether values have changed without keeping a copy of them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "weft/core/config.hpp"
#include "weft/simd/pack.hpp"

namespace weft::detail {

using Fingerprint = std::uint64_t;

/// The fingerprint of what `earlier` stands for, followed by `next`.
constexpr Fingerprint extended(Fingerprint earlier, std::uint64_t next) {
  const std::uint64_t product = (earlier ^ next) * 0x9e3779b97f4a7c15U;
  return product ^ product >> 32;
}

/// Each step can be undone, so a change to any one word changes the result.
WEFT_NOINLINE inline Fingerprint fingerprint_bytes(const void* data, Int bytes) {
  using Hashes = simd::Register<std::uint32_t>;
  constexpr Int chains = 8;  // enough to hide the latency of a product
  constexpr Int block = chains * Int{Hashes::size};
  constexpr Int word = sizeof(std::uint32_t);

  const auto* next = static_cast<const std::byte*>(data);
  Fingerprint total = 1;
  if (bytes >= block * word) {
    Hashes states[chains];
    std::fill_n(states, chains, Hashes(1));
    for (; bytes >= block * word; bytes -= block * word) {
      WEFT_UNROLL(8)
      for (Hashes& state : states) {
        const auto* words = reinterpret_cast<const std::uint8_t*>(next);
        state ^=
            xsimd::bitwise_cast<std::uint32_t>(simd::Register<std::uint8_t>::load_unaligned(words));
        state *= Hashes(0x9e3779b1U);
        state ^= state >> 15;
        next += simd::register_bytes;
      }
    }
    for (const Hashes& state : states) {
      std::uint32_t lanes[Hashes::size];
      state.store_unaligned(lanes);
      for (const std::uint32_t lane : lanes) total = extended(total, lane);
    }
  }
  for (; bytes > 0; bytes -= 8) {
    std::uint64_t rest = 0;
    const auto count = static_cast<std::size_t>(std::min<Int>(bytes, 8));
    std::memcpy(&rest, std::exchange(next, next + count), count);
    total = extended(total, rest);
  }
  return total;
}

}  // namespace weft::detail
