// Real numbers of 16 bits. They only store values: arithmetic on them is done in `float`.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "weft/core/config.hpp"

namespace weft {
namespace detail_abi {

/// The conversions have no branches, so that a loop of them vectorizes, and no subnormal `float`
/// takes part in their arithmetic, so that they hold where the processor flushes those to zero.
template <int FractionBits>
class Float16 {
 public:
  Float16() = default;

  /// Rounds to `float`, and then to the nearest value, with ties to even.
  template <class S>
    requires std::is_arithmetic_v<S>
  WEFT_INLINE constexpr Float16(S x) : bits_(narrow(static_cast<float>(x))) {}

  template <int Other>
  WEFT_INLINE constexpr Float16(Float16<Other> x) : bits_(narrow(x)) {}

  /// The value as a `float`, which is exact.
  WEFT_INLINE constexpr operator float() const {
    const Word size = (bits_ & 0x7fffU) << dropped;
    Word word = size + rebias;
    if constexpr (rebias != 0) {
      const Word subnormal = word_of(float_of(word + unit) - float_of(rebias + unit));
      word = choose(size < unit, subnormal, word + choose(size >= top << dropped, rebias, 0));
    }
    return float_of(word | (bits_ & 0x8000U) << 16);
  }

  /// The bit pattern.
  WEFT_INLINE constexpr std::uint16_t bits() const { return bits_; }
  /// The number that has this bit pattern.
  WEFT_INLINE static constexpr Float16 from_bits(std::uint16_t bits) {
    return std::bit_cast<Float16>(bits);
  }

  /// Compound assignment, which computes in `float` and rounds the result.
  constexpr Float16& operator+=(float x) { return *this = float{*this} + x; }
  constexpr Float16& operator-=(float x) { return *this = float{*this} - x; }
  constexpr Float16& operator*=(float x) { return *this = float{*this} * x; }
  constexpr Float16& operator/=(float x) { return *this = float{*this} / x; }

 private:
  using Word = std::uint32_t;
  static constexpr int dropped = 23 - FractionBits;
  static constexpr Word unit = 1U << 23;  // of a float's exponent
  static constexpr Word rebias = (128 - (1U << (14 - FractionBits))) * unit;
  static constexpr Word top = 0x7fffU >> FractionBits << FractionBits;  // infinity

  WEFT_INLINE static constexpr Word word_of(float x) { return std::bit_cast<Word>(x); }
  WEFT_INLINE static constexpr float float_of(Word word) { return std::bit_cast<float>(word); }
  WEFT_INLINE static constexpr Word choose(bool first, Word a, Word b) {
    return b ^ ((a ^ b) & (0U - first));
  }

  WEFT_INLINE static constexpr std::uint16_t narrow(float x) {
    const Word size = word_of(x) & 0x7fffffffU;
    Word word = (size - rebias + (1U << (dropped - 1)) - 1 + (size >> dropped & 1)) >> dropped;
    word = choose(word < top, word, top);
    if constexpr (rebias != 0) {
      // Adding a number whose last place is the least subnormal does the rounding.
      constexpr Word shifter = rebias + (dropped + 1) * unit;
      const bool subnormal = size < rebias + unit;
      const float sum = float_of(choose(subnormal, size, 0)) + float_of(shifter);
      word = choose(subnormal, word_of(sum) - shifter, word);
    }
    word = choose(size > 255 * unit, top | 1U << (FractionBits - 1), word);
    return static_cast<std::uint16_t>(word | (word_of(x) >> 16 & 0x8000U));
  }

  std::uint16_t bits_;
};

}  // namespace detail_abi

/// IEEE 754's binary16: 11 significant bits, up to 65504. It converts to and from `float`.
using half = detail_abi::Float16<10>;

/// The upper half of a `float`: its range, with 8 significant bits.
using bfloat16 = detail_abi::Float16<7>;

}  // namespace weft

template <int FractionBits>
struct std::numeric_limits<weft::detail_abi::Float16<FractionBits>> : std::numeric_limits<float> {
  static constexpr bool is_iec559 = FractionBits == 10;
  static constexpr int digits = FractionBits + 1;
  static constexpr int digits10 = FractionBits * 301 / 1000;
  static constexpr int max_digits10 = digits * 301 / 1000 + 2;
  static constexpr int max_exponent = 1 << (14 - FractionBits);
  static constexpr int min_exponent = 3 - max_exponent;
  static constexpr int max_exponent10 = max_exponent * 301 / 1000;
  static constexpr int min_exponent10 = (min_exponent - 1) * 301 / 1000;

#define WEFT_LIMIT(name, exponent, fraction)                                    \
  static constexpr auto name() noexcept {                                       \
    return weft::detail_abi::Float16<FractionBits>::from_bits(                  \
        static_cast<std::uint16_t>(((exponent) << FractionBits) + (fraction))); \
  }
  WEFT_LIMIT(denorm_min, 0, 1)
  WEFT_LIMIT(min, 1, 0)
  WEFT_LIMIT(epsilon, max_exponent - digits, 0)
  WEFT_LIMIT(round_error, max_exponent - 2, 0)
  WEFT_LIMIT(max, 2 * max_exponent - 1, -1)
  WEFT_LIMIT(lowest, 4 * max_exponent - 1, -1)
  WEFT_LIMIT(infinity, 2 * max_exponent - 1, 0)
  WEFT_LIMIT(signaling_NaN, 2 * max_exponent - 1, 1)  // NOLINT(readability-identifier-naming)
  // NOLINTNEXTLINE(readability-identifier-naming)
  WEFT_LIMIT(quiet_NaN, 2 * max_exponent - 1, 1 << (FractionBits - 1))
#undef WEFT_LIMIT
};
