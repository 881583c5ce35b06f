// Conversions between packs, which xsimd has only for types of equal width.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>

#include "weft/simd/real.hpp"

namespace weft::detail::simd {

/// `static_cast` on each lane. Compilers turn this loop of known length into the widening and
/// narrowing instructions. If `N` lanes do not fill a register, they are repeated to fill it.
template <class To, class From, std::size_t N>
WEFT_INLINE Pack<To, N> cast_lanes(const Pack<From, N>& x) {
  constexpr std::size_t filled = std::max(N, Register<To>::size);
  alignas(register_bytes) LaneOf<From> from[std::max(N, Register<From>::size)];
  alignas(register_bytes) LaneOf<To> to[filled];
  store(from, x);
  for (std::size_t i = 0; i < N; ++i) {
    if constexpr (Narrow<From>) {
      to[i] = From::from_bits(from[i]);
    } else {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 lanes are numbers
      to[i] = lane_of(static_cast<To>(from[i]));
    }
  }
  for (std::size_t i = N; i < filled; ++i) to[i] = to[i % N];
  Pack<To, N> result;
  for (std::size_t k = 0; k < result.count; ++k) {
    result.registers[k] = pinned(Register<To>::load_aligned(to + k * Register<To>::size));
  }
  return result;
}

template <class T, std::size_t N>
WEFT_INLINE Pack<bool, N, LaneOf<T>> nonzero(const Pack<T, N>& x) {
  Pack<bool, N, LaneOf<T>> mask;
  for (std::size_t k = 0; k < x.count; ++k) mask.registers[k] = x.registers[k] != Register<T>(0);
  return mask;
}

template <class T, std::size_t N>
WEFT_INLINE Pack<T, N> ones_where(const Pack<bool, N, LaneOf<T>>& mask) {
  Pack<T, N> x;
  for (std::size_t k = 0; k < x.count; ++k) {
    x.registers[k] = xsimd::select(mask.registers[k], Register<T>(1), Register<T>(0));
  }
  return x;
}

/// Converts a mask to the register type that selects among elements of type `Lane`.
template <class Lane, std::size_t N, class From>
WEFT_INLINE Pack<bool, N, Lane> mask_for(const Pack<bool, N, From>& mask) {
  if constexpr (std::same_as<Lane, From>) {
    return mask;
  } else if constexpr (sizeof(Lane) == sizeof(From)) {
    Pack<bool, N, Lane> result;
    for (std::size_t k = 0; k < mask.count; ++k) {
      result.registers[k] = xsimd::batch_bool_cast<Lane>(mask.registers[k]);
    }
    return result;
  } else {
    using Source = Unsigned<sizeof(From)>;
    const auto bits = ones_where<Source>(mask_for<Source>(mask));
    return mask_for<Lane>(nonzero(cast_lanes<Unsigned<sizeof(Lane)>>(bits)));
  }
}

/// Real numbers to integers, as `convert_scalar` defines it.
template <class To, class From, std::size_t N>
WEFT_INLINE Pack<To, N> truncate(Pack<From, N> x) {
  using R = Register<From>;
  constexpr auto limit = static_cast<From>(0x1p63);
  // Wrapping is done on the real numbers, where it is exact, because few instruction sets convert
  // to 64-bit integers.
  using Whole = Signed<(sizeof(To) > 4 ? 8 : 4)>;
  constexpr auto period = static_cast<From>(sizeof(To) > 4 ? 0x1p64 : 0x1p32);
  for (R& r : x.registers) {
    r = truncated(xsimd::select((r > R(-limit)) & (r < R(2 * limit)), r, R(-limit)));
    r = simd::fnma(nearest(r * R(1 / period)), R(period), r);
    r = xsimd::select(r < R(period / 2), r, R(-period / 2));
  }
  return cast_lanes<To>(cast_lanes<Whole>(x));
}

template <class To, class From, std::size_t N, class Lane>
WEFT_INLINE auto convert(const Pack<From, N, Lane>& x) {
  if constexpr (std::same_as<To, From>) {
    return x;
  } else if constexpr (Complex<From> && Complex<To>) {
    return Pack<To, N>(convert<PartOf<To>>(x.re), convert<PartOf<To>>(x.im));
  } else if constexpr (Complex<From> && std::same_as<To, bool>) {
    auto mask = nonzero(x.re);
    const auto other = nonzero(x.im);
    for (std::size_t k = 0; k < x.count; ++k)
      mask.registers[k] = mask.registers[k] | other.registers[k];
    return mask;
  } else if constexpr (Complex<From>) {
    return convert<To>(x.re);
  } else if constexpr (Complex<To>) {
    return Pack<To, N>(convert<PartOf<To>>(x), 0);
  } else if constexpr (Narrow<From>) {
    return convert<To>(cast_lanes<float>(x));
  } else if constexpr (Narrow<To>) {
    return cast_lanes<To>(convert<float>(x));
  } else if constexpr (std::same_as<To, bool>) {
    return nonzero(x);
  } else if constexpr (std::same_as<From, bool>) {
    return ones_where<To>(mask_for<LaneOf<To>>(x));
  } else if constexpr (std::floating_point<From> && std::integral<To>) {
    return truncate<To>(x);
  } else {
    return cast_lanes<To>(x);
  }
}

}  // namespace weft::detail::simd
