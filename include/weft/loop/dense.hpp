// The short way for statements whose operands are dense and of one shape. It depends only on the
// sizes of their elements, so most statements share a few copies of it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "weft/loop/overlap.hpp"
#include "weft/loop/parallel_for.hpp"
#include "weft/simd/partial.hpp"

namespace weft::detail {

/// Adjacent elements of `Size` bytes.
template <Int Size>
struct DenseOperand {
  std::byte* data;
};

/// A pack in memory, for the last elements of an operand.
template <Int Size, Int Lanes>
class LastPack {
 public:
  LastPack() = default;

  /// Lanes beyond `count` repeat the last element, so that they raise nothing of their own.
  WEFT_INLINE LastPack(const std::byte* from, Int count) {
    Unsigned<Size> word;
    std::memcpy(&word, from + (count - 1) * Size, Size);
    for (Int i = 0; i < Lanes; i += each) {
      const Int own = std::clamp<Int>(count - i, 0, each);
      simd::load_first(from + std::min(i, count) * Size, own, Words(word))
          .store_aligned(words_ + i);
    }
  }

  WEFT_INLINE void copy_to(std::byte* to, Int count) const {
    for (Int i = 0; i < Lanes && i < count; i += each)
      simd::store_first(to + i * Size, std::min(count - i, each), Words::load_aligned(words_ + i));
  }

  WEFT_INLINE Stream stream() { return {reinterpret_cast<std::byte*>(words_), 0, 0, false}; }

 private:
  using Words = simd::Register<Unsigned<Size>>;
  static constexpr Int each = Words::size;

  alignas(Words) Unsigned<Size> words_[static_cast<std::size_t>(std::max(Lanes, each))];
};

template <class... Packs>
WEFT_INLINE void run_one_pack(const Kernel& kernel, Packs&&... packs) {
  const Stream streams[] = {packs.stream()...};
  kernel(streams, 1, 1);
}

/// Runs `kernel` on `count` elements. Returns false, having done nothing, if an input partly
/// overlaps the target, or the loop is worth sharing among threads.
template <Int Lanes, Int Size, Int... Sizes>
WEFT_NOINLINE bool run_dense(const Kernel& kernel, Int count, DenseOperand<Size> target,
                             DenseOperand<Sizes>... inputs) {
  [[maybe_unused]] const auto is_apart = [&](const std::byte* input, Int size) WEFT_LAMBDA {
    const Int distance = byte_distance(target.data, input);
    return distance >= count * Size || -distance >= count * size;
  };
  const auto run_packs = [&](Int first, Int packs) WEFT_LAMBDA {
    const Stream streams[] = {{inputs.data + first * Sizes, Lanes * Sizes, 0, false}...,
                              {target.data + first * Size, Lanes * Size, 0, false}};
    kernel(streams, 1, packs);
  };
  const Int ragged = count & (Lanes - 1);
  const Int whole = count - ragged;
  if (whole > 0) {
    if (threads_for(count) > 1) return false;
    const bool apart = (is_apart(inputs.data, Sizes) && ...);
    if (!apart &&
        !((is_apart(inputs.data, Sizes) || (inputs.data == target.data && Sizes == Size)) && ...))
      return false;
    if (ragged == 0 || apart) {
      run_packs(0, whole / Lanes);
      // A ragged end is one more whole pack, which computes some elements again.
      if (ragged != 0) run_packs(count - Lanes, 1);
      return true;
    }
  }
  // No register has lanes of 16 bytes.
  if constexpr (std::max({Size, Sizes...}) > 8) {
    return false;
  } else {
    if (ragged == 0) return true;
    if (whole > 0) run_packs(0, whole / Lanes);
    LastPack<Size, Lanes> results;
    run_one_pack(kernel, LastPack<Sizes, Lanes>(inputs.data + whole * Sizes, ragged)..., results);
    results.copy_to(target.data + whole * Size, ragged);
    return true;
  }
}

}  // namespace weft::detail
