// The short way for statements whose operands are dense and of one shape. It depends only on the
// sizes of their elements, so most statements share a few copies of it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "weft/core/tuple.hpp"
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

/// Whether `count` elements of two operands have no byte in common.
template <Int A, Int B>
WEFT_INLINE bool are_apart(DenseOperand<A> a, DenseOperand<B> b, Int count) {
  // One unsigned comparison tests both ends of the range in which they would meet.
  return static_cast<std::uint64_t>(byte_distance(a.data, b.data) + count * B - 1) >=
         static_cast<std::uint64_t>(count * (A + B) - 1);
}

/// Runs `kernel` on `count` elements. Returns false, having done nothing, if an input partly
/// overlaps a target, the targets overlap, or the loop is worth sharing among threads.
template <Int Lanes, std::size_t... J, Int... Out, Int... In>
WEFT_NOINLINE bool run_dense(const Kernel& kernel, Int count,
                             Slots<std::index_sequence<J...>, DenseOperand<Out>...> targets,
                             DenseOperand<In>... inputs) {
  const auto run_packs = [&](Int first, Int packs) WEFT_LAMBDA {
    const Stream streams[] = {{inputs.data + first * In, Lanes * In, 0, false}...,
                              {at<J>(targets).data + first * Out, Lanes * Out, 0, false}...};
    kernel(streams, 1, packs);
  };
  if constexpr (sizeof...(J) > 1) {
    const auto is_distinct = [&](auto target, std::size_t j) WEFT_LAMBDA {
      return ((J >= j || are_apart(target, at<J>(targets), count)) && ...);
    };
    if (!(is_distinct(at<J>(targets), J) && ...)) return false;
  }
  const Int ragged = count & (Lanes - 1);
  const Int body = count - ragged;
  if (body > 0) {
    if (threads_for(count) > 1) return false;
    bool in_place = false;
    const auto is_safe = [&]<Int Size>([[maybe_unused]] DenseOperand<Size> target) WEFT_LAMBDA {
      return ((are_apart(target, inputs, count) ||
               (in_place = inputs.data == target.data && In == Size)) &&
              ...);
    };
    if (!(is_safe(at<J>(targets)) && ...)) return false;
    if (ragged == 0 || !in_place) {
      run_packs(0, body / Lanes);
      // A ragged end is one more whole pack, which computes some elements again.
      if (ragged != 0) run_packs(count - Lanes, 1);
      return true;
    }
  }
  // No register has lanes of 16 bytes.
  if constexpr (std::max({Out..., In...}) > 8) {
    return false;
  } else {
    if (ragged == 0) return true;
    if (body > 0) run_packs(0, body / Lanes);
    Tuple<LastPack<Out, Lanes>...> results;
    run_one_pack(kernel, LastPack<In, Lanes>(inputs.data + body * In, ragged)...,
                 at<J>(results)...);
    (at<J>(results).copy_to(at<J>(targets).data + body * Out, ragged), ...);
    return true;
  }
}

}  // namespace weft::detail
