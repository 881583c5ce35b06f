// What a pointwise operation is.
//
// A rule derives from one of the bases below, which says how types promote, and gives
//
//   value(x...)            on SIMD registers, or single numbers, of the promoted type;
//   slope(x, y)            the derivative in terms of the argument and the result, or
//   slope(First, x..., y)  and so on, where there are several arguments.
//
// Slopes are constexpr, and written with Weft's own functions over whatever numbers they are given.
// They serve forward and reverse mode, and tell the compiler which values a backward pass must
// keep. A slope may be a constant, a number, a mask, or `only_where(mask, number)`. Where a mask is
// false, all that lies behind that argument contributes exactly zero, even if it is NaN.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "weft/expr/operand.hpp"
#include "weft/simd/convert.hpp"

namespace weft::detail {

/// Names the argument that a derivative is taken with respect to.
template <std::size_t I>
struct Wrt {};
using First = Wrt<0>;
using Second = Wrt<1>;
using Third = Wrt<2>;

template <class Mask, class Factor>
struct Gated {
  Mask mask;
  Factor factor;
};

template <class Mask, class Factor>
WEFT_INLINE constexpr Gated<Mask, Factor> only_where(Mask mask, Factor factor) {
  return {mask, factor};
}

/// `bool` does arithmetic as bytes.
template <class T>
using Numeric = std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>;

/// Arguments and result have the promoted type, which is `Common` below.
struct ArithmeticRule {
  /// Whether `value` takes whole packs instead of registers.
  static constexpr bool takes_packs = false;

  /// Whether the rule has `on_numbers`, which takes any numbers. It then needs no slopes, because
  /// it can be run on dual numbers.
  static constexpr bool takes_numbers = false;

  template <class Common>
  static constexpr bool accepts = true;

  /// The type to which argument `I`, an `X`, is converted.
  template <std::size_t I, class X, class Common>
  using Argument = Numeric<Common>;

  template <class Common>
  using Result = Common;
};

/// The same, for operations that mean nothing on `bool`.
struct NumberRule : ArithmeticRule {
  template <class Common>
  static constexpr bool accepts = !std::same_as<Common, bool>;
};

/// Integers and `bool` become `float`.
struct RealRule : ArithmeticRule {
  template <std::size_t I, class X, class Common>
  using Argument = RealOf<Common>;
  template <class Common>
  using Result = RealOf<Common>;
};

struct ComparisonRule : ArithmeticRule {
  template <class Common>
  using Result = bool;
};

/// Arguments count as true where they are not zero.
struct LogicalRule : ComparisonRule {
  template <std::size_t I, class X, class Common>
  using Argument = bool;
};

struct BitwiseRule : ArithmeticRule {
  template <class Common>
  static constexpr bool accepts = std::integral<Common>;
  template <std::size_t I, class X, class Common>
  using Argument = Common;
};

/// Conversion to `T`, which is the one rule that the engine itself uses.
template <class T>
struct Cast : ArithmeticRule {
  static constexpr bool takes_packs = true;
  template <std::size_t I, class X, class Common>
  using Argument = Common;
  template <class Common>
  using Result = T;

  WEFT_INLINE static constexpr auto value(const auto& x) { return x; }
  static constexpr auto slope(auto /*x*/, auto /*y*/) { return 1; }
};

template <class Lane, class T, std::size_t N, class Own>
WEFT_INLINE auto with_lanes(const Pack<T, N, Own>& x) {
  if constexpr (std::same_as<T, bool>) {
    return simd::mask_for<Lane>(x);
  } else {
    return x;
  }
}

template <class Result, class Rule, class... P>
WEFT_INLINE Result each_register(const Rule& rule, const P&... x) {
  Result y;
  for (std::size_t k = 0; k < Result::count; ++k) y.registers[k] = rule.value(x.registers[k]...);
  return y;
}

/// The value of `rule`, as a pack of `T`, on packs that already have its arguments' types.
template <class T, class Rule, class... P>
WEFT_INLINE auto compute(const Rule& rule, const P&... x) {
  if constexpr (Rule::takes_packs) {
    return simd::convert<T>(rule.value(x...));
  } else {
    using Last = typename decltype((std::type_identity<P>(), ...))::type;
    using Lane = typename Last::lane_type;
    using Value = decltype(rule.value(with_lanes<Lane>(x).registers[0]...));
    using Own = std::conditional_t<std::same_as<Value, xsimd::batch_bool<Lane>>, bool,
                                   typename Last::value_type>;
    return simd::convert<T>(
        each_register<Pack<Own, Last::lanes, Lane>>(rule, with_lanes<Lane>(x)...));
  }
}

}  // namespace weft::detail
