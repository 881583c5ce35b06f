// How items reach the packs that a kernel reads, and leave those that it writes.
//
// Items are moved one `Strip` at a time: the strips of four items make a square, which is
// transposed. Only the size of an element matters, unless it is added.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include "weft/core/unroll.hpp"
#include "weft/loop/item_port.hpp"
#include "weft/simd/partial.hpp"
#include "weft/simd/strict.hpp"

namespace weft::detail {

/// The strip of some items, and the packs that it is moved to or from.
struct StripOfItems {
  std::byte* const* addresses;  // of the items; the last is repeated to fill its pack
  Int offset;                   // of the strip
  Int count;
  std::byte* packs;  // of the strip's first element
  Int lanes;
  Int pack_step;  // bytes from the packs of one group of items to those of the next
};

/// Calls `move` for each strip of a `block`, for a few packs of its items at a time.
WEFT_NOINLINE inline void for_each_strip(const ItemBlock& block, std::byte* packs, Int lanes,
                                         Int size,
                                         void (*move)(const StripOfItems&, Int width, Int errors)) {
  constexpr Int most = 128;
  std::byte* addresses[most];
  const Int step = block.step;
  for (Int first = 0; first < block.count; first += most) {
    const Int count = std::min(most, block.count - first);
    std::byte* const data = block.data + first * step;
    StripOfItems some{addresses, 0,
                      count,     packs + first * block.elements * size,
                      lanes,     block.elements * lanes * size};
    Int index = -1;
    for (const Strip& strip : block.strips) {
      if (std::exchange(index, strip.index) != strip.index) {
        if (block.indices) {
          const Int index_step = block.index_step;
          const Int row_bytes = block.row_bytes;
          const Int* indices = block.indices + first * index_step + index;
          for (Int i = 0; i < count; ++i)
            addresses[i] = data + i * step + indices[i * index_step] * row_bytes;
        } else {
          for (Int i = 0; i < count; ++i) addresses[i] = data + i * step;
        }
        std::fill(addresses + count, addresses + round_up(count, lanes), addresses[count - 1]);
      }
      some.offset = strip.offset;
      move(some, strip.width, block.errors);
      some.packs += strip.width * lanes * size;
    }
  }
}

/// Moves items of elements of `Size` bytes into packs, or out of them. It adds only real numbers.
template <std::size_t Size, Access How>
class ItemPacker {
 public:
  static void move(const ItemBlock& block, std::byte* packs, Int lanes) {
    if constexpr (has_squares && How != Access::add) {
      if (!block.indices && block.adjacent && block.elements >= 4 && lanes >= 4 &&
          block.count % lanes == 0)
        return move_in_order(block, packs, lanes);
    }
    for_each_strip(
        block, packs, lanes, size, [](const StripOfItems& strip, Int width, Int /*errors*/) {
          using Mover = void (*)(const StripOfItems&);  // which GCC 15 fails to deduce
          constexpr Mover by_width[] = {move_strip<1>, move_strip<2>, move_strip<3>, move_strip<4>};
          by_width[width - 1](strip);
        });
  }

 private:
  using T = std::conditional_t<Size == 4, float, double>;
  static constexpr Int size = Size;
  static constexpr bool has_squares = Size == sizeof(T) && simd::Register<T>::size >= 4;
  static constexpr bool gathers = How == Access::read;

  template <class R>
  WEFT_INLINE static R load(const std::byte* from) {
    return R::load_unaligned(reinterpret_cast<const T*>(from));
  }
  WEFT_INLINE static void store(const auto& lanes, std::byte* to) {
    lanes.store_unaligned(reinterpret_cast<T*>(to));
  }

  /// Moves all of four items before the next four, which suits the prefetcher. The last square of
  /// an item overlaps the one before it.
  static void move_in_order(const ItemBlock& block, std::byte* packs, Int lanes) {
    const Int step = block.step;
    const Int last = block.elements - 4;
    const Int pitch = lanes * size;
    std::byte* item = block.data;
    for (Int left = block.count; left > 0; left -= lanes, packs += (last + 4) * pitch) {
      for (std::byte* lane = packs; lane < packs + pitch; lane += 4 * size, item += 4 * step) {
        std::byte* const items[] = {item, item + step, item + 2 * step, item + 3 * step};
        WEFT_UNROLL(1)
        for (Int e = 0; e < last; e += 4) move_square<4>(items, e * size, lane + e * pitch, pitch);
        move_square<4>(items, last * size, lane + last * pitch, pitch);
      }
    }
  }

  template <Int Width>
  static void move_strip(const StripOfItems& strip) {
    const auto [addresses, offset, own, packs, lanes, pack_step] = StripOfItems(strip);
    const Int count = gathers ? round_up(own, lanes) : own;
    const Int pitch = lanes * size;
    std::byte* lane = packs;
    Int i = 0;
    // The bytes to skip after the items before `next`, if those end a pack.
    const auto gap_before = [mask = lanes - 1, gap = pack_step - pitch](Int next)
                                WEFT_LAMBDA { return (next & mask) == 0 ? gap : 0; };
    if constexpr (has_squares && Width > (How == Access::add ? 3 : 1)) {
      WEFT_UNROLL(1)
      for (const Int end = lanes < 4 ? 0 : count & -4; i < end;
           i += 4, lane += 4 * size + gap_before(i))
        move_square<Width>(addresses + i, offset, lane, pitch);
    }
    WEFT_UNROLL(1)
    for (; i < count; ++i, lane += size + gap_before(i)) {
      std::byte* const first = addresses[i] + offset;
      for (Int e = 0; e < Width; ++e) move_one(first + e * size, lane + e * pitch);
    }
  }

  WEFT_INLINE static void move_one(std::byte* element, std::byte* lane) {
    if constexpr (How == Access::add) {
      *reinterpret_cast<T*>(element) += *reinterpret_cast<const T*>(lane);
    } else {
      std::memcpy(gathers ? lane : element, gathers ? element : lane, Size);
    }
  }

  /// Moves the strips of four items. It touches no memory beside them.
  template <Int Width>
  WEFT_INLINE static void move_square(std::byte* const* items, Int offset, std::byte* lane,
                                      Int pitch) {
    using R = xsimd::make_sized_batch_t<T, 4>;
    R lines[4] = {R(0), R(0), R(0), R(0)};
    if constexpr (gathers) {
      unroll<4>([&](Int i)
                    WEFT_LAMBDA { lines[i] = simd::load_up_to_four<Width, R>(items[i] + offset); });
      xsimd::transpose(lines, lines + 4);
      unroll<Width>([&](Int e) WEFT_LAMBDA { store(lines[e], lane + e * pitch); });
    } else {
      unroll<Width>([&](Int e) WEFT_LAMBDA { lines[e] = load<R>(lane + e * pitch); });
      xsimd::transpose(lines, lines + 4);
      unroll<4>([&](Int i) WEFT_LAMBDA {
        std::byte* const strip = items[i] + offset;
        T line[4];
        (How == Access::add ? load<R>(strip) + lines[i] : lines[i]).store_unaligned(line);
        std::memcpy(strip, line, Width * Size);
      });
    }
  }
};

template <std::size_t Size>
void gather_items(const ItemBlock& from, std::byte* packs, Int lanes) {
  ItemPacker<Size, Access::read>::move(from, packs, lanes);
}

template <std::size_t Size>
void scatter_items(const ItemBlock& to, const std::byte* packs, Int lanes) {
  ItemPacker<Size, Access::write>::move(to, const_cast<std::byte*>(packs), lanes);
}

/// Adds `term` to `total`, and what that addition rounds away to `error`.
template <std::floating_point T>
WEFT_INLINE void add_keeping_error(T& total, T& error, T term) {
  const T sum = simd::pinned(total + term);
  const T part = simd::pinned(sum - total);
  error += simd::pinned(total - simd::pinned(sum - part)) + simd::pinned(term - part);
  total = sum;
}

/// The real numbers that a `T` is made of, or an integer in a type that wraps.
template <class T>
using Summand = std::conditional_t<std::integral<T>, Unsigned<sizeof(T)>, PartOf<T>>;

/// Adds a strip one number at a time. If all the items are `Shared`, their lanes are summed first.
template <class T, bool Shared>
void add_strip(const StripOfItems& strip, Int width, Int errors) {
  using S = Summand<T>;
  constexpr Int parts = Complex<T> ? 2 : 1;
  const auto [addresses, offset, count, packs, lanes, pack_step] = StripOfItems(strip);
  for (Int k = 0; k < width * parts; ++k) {
    const auto add = [&](std::byte* item, S term) WEFT_LAMBDA {
      S& total = reinterpret_cast<S*>(item)[k];
      if constexpr (std::floating_point<S>) {
        if (errors != 0)
          return add_keeping_error(total, reinterpret_cast<S*>(item + errors)[k], term);
      }
      total += term;
    };
    const std::byte* pack = packs;
    S sum = 0;
    for (Int first = 0; first < count; first += lanes, pack += pack_step) {
      const S* terms = reinterpret_cast<const S*>(pack) + k / parts * lanes * parts + k % parts;
      WEFT_UNROLL(1)
      for (Int i = 0, own = std::min(lanes, count - first); i < own; ++i)
        Shared ? void(sum += terms[i * parts])
               : add(addresses[first + i] + offset, terms[i * parts]);
    }
    if (Shared) add(addresses[0] + offset, sum);
  }
}

template <class T>
void add_items(const ItemBlock& to, const std::byte* terms, Int lanes) {
  auto* packs = const_cast<std::byte*>(terms);
  if constexpr (std::floating_point<T>) {
    if (!to.shared() && to.errors == 0)
      return ItemPacker<sizeof(T), Access::add>::move(to, packs, lanes);
  }
  for_each_strip(to, packs, lanes, sizeof(T),
                 to.shared() ? add_strip<T, true> : add_strip<T, false>);
}

template <class T>
void settle_sums(std::byte* totals, const std::byte* sums, Int errors, Int count) {
  using S = Summand<T>;
  S* total = reinterpret_cast<S*>(totals);
  const S* sum = reinterpret_cast<const S*>(sums);
  count *= Complex<T> ? 2 : 1;
  if constexpr (std::floating_point<S>) {
    // The error of an infinite sum is NaN.
    const S* error = reinterpret_cast<const S*>(sums + errors);
    for (Int i = 0; errors != 0 && i < count; ++i)
      total[i] += sum[i] + (simd::is_finite(error[i]) ? error[i] : 0);
    if (errors != 0) return;
  }
  for (Int i = 0; i < count; ++i) total[i] += sum[i];
}

}  // namespace weft::detail
