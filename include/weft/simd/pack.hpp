// A fixed number of lanes of any element type, over xsimd's registers.
#pragma once

#include <complex>
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <xsimd/xsimd.hpp>

#include "weft/core/config.hpp"
#include "weft/core/element.hpp"
#include "weft/core/refuse.hpp"

#if defined(XSIMD_NO_SUPPORTED_ARCHITECTURE)
#error "weft: no SIMD is enabled; use -msse2 on x86, or -msimd128 for WebAssembly"
#elif XSIMD_WITH_NEON && !XSIMD_WITH_NEON64
#error "weft: the NEON of 32-bit ARM has no registers of double; build for AArch64"
#endif

namespace weft::inline WEFT_TARGET {
namespace detail::simd {

/// The type that a register holds for elements of type `T`: bytes for `bool`, the bits of 16-bit
/// reals, one part of a complex number, and one spelling for integers that have two, such as `long`
/// and `long long`.
template <class T>
using LaneOf = std::conditional_t<
    std::floating_point<PartOf<T>>, PartOf<T>,
    std::conditional_t<std::is_signed_v<T>, Signed<sizeof(T)>, Unsigned<sizeof(T)>>>;

template <class T>
WEFT_INLINE constexpr auto lane_of(T x) {
  if constexpr (Narrow<T>) {
    return x.bits();
  } else {
    return x;
  }
}

template <class T>
using Register = xsimd::batch<LaneOf<T>>;

inline constexpr std::size_t register_bytes = Register<std::uint8_t>::size;

}  // namespace detail::simd

/// `N` numbers that are computed together: what a lambda given to `map` receives. Every pointwise
/// function takes packs, and mixes them with scalars as it would tensors.
///
/// All packs of a statement have the same `N`, so wider types take several registers. A pack of
/// `bool` is a mask, kept in the form in which a comparison of `Lane`s left it.
template <class T, std::size_t N, class Lane = detail::simd::LaneOf<T>>
struct Pack {
  /// The type of each number.
  using value_type = T;
  /// What a register holds for it.
  using lane_type = Lane;
  /// The type of a register, which is xsimd's.
  using register_type =
      std::conditional_t<std::same_as<T, bool>, xsimd::batch_bool<Lane>, xsimd::batch<Lane>>;
  /// How many numbers there are.
  static constexpr std::size_t lanes = N;
  /// How many registers hold them.
  static constexpr std::size_t count = (N + register_type::size - 1) / register_type::size;

  Pack() = default;

  /// The same value in every lane.
  template <detail::Scalar S>
  WEFT_INLINE Pack(S value) {
    using Stored = typename register_type::value_type;
    const register_type all(
        static_cast<Stored>(detail::simd::lane_of(detail::convert_scalar<T>(value))));
    for (std::size_t k = 0; k < count; ++k) registers[k] = all;
  }

  WEFT_REFUSE("a Pack holds several items' numbers; choose with where(), and keep values in auto",
              (detail::Scalar S), explicit operator S() const /* choose with where() */)

  register_type registers[count];
};

/// Complex numbers keep their parts in separate registers.
template <class T, std::size_t N>
struct Pack<std::complex<T>, N, T> {
  using value_type = std::complex<T>;
  using lane_type = T;

  static constexpr std::size_t lanes = N;
  static constexpr std::size_t count = Pack<T, N>::count;

  Pack() = default;
  WEFT_INLINE Pack(const Pack<T, N>& x, const Pack<T, N>& y) : re(x), im(y) {}

  template <detail::Scalar S>
  WEFT_INLINE Pack(S value) : re(value), im(detail::convert_scalar<value_type>(value).imag()) {}

  Pack<T, N> re;
  Pack<T, N> im;
};

namespace detail::simd {

template <class T, std::size_t N>
WEFT_INLINE Pack<T, N> load(const void* from) {
  static_assert(N % Register<T>::size == 0);
  Pack<T, N> pack;
  for (std::size_t k = 0; k < pack.count; ++k) {
    using Stored = std::conditional_t<Complex<T>, T, LaneOf<T>>;
    const auto* lanes = static_cast<const Stored*>(from) + k * Register<T>::size;
    if constexpr (Complex<T>) {
      const auto both = xsimd::batch<T>::load_unaligned(lanes);
      pack.re.registers[k] = both.real();
      pack.im.registers[k] = both.imag();
    } else if constexpr (std::same_as<T, bool>) {
      pack.registers[k] = Register<T>::load_unaligned(lanes) != Register<T>(0);
    } else {
      pack.registers[k] = Register<T>::load_unaligned(lanes);
    }
  }
  return pack;
}

/// 0, 1, 2, ...
template <class T>
WEFT_INLINE Register<T> lane_numbers() {
  return []<std::size_t... I>(std::index_sequence<I...>) {
    return Register<T>(static_cast<T>(I)...);
  }(std::make_index_sequence<Register<T>::size>{});
}

/// Writes whole registers, so `to` needs room for a full one even if `N` is less.
template <class T, std::size_t N>
WEFT_INLINE void store(void* to, const Pack<T, N>& pack) {
  static_assert(!std::same_as<T, bool>, "a mask is stored as bytes: convert it first");
  for (std::size_t k = 0; k < pack.count; ++k) {
    if constexpr (Complex<T>) {
      xsimd::batch<T>(pack.re.registers[k], pack.im.registers[k])
          .store_unaligned(static_cast<T*>(to) + k * Register<T>::size);
    } else {
      pack.registers[k].store_unaligned(static_cast<LaneOf<T>*>(to) + k * Register<T>::size);
    }
  }
}

}  // namespace detail::simd
}  // namespace weft::inline WEFT_TARGET
