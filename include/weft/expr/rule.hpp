// What a pointwise operation is.
//
// A rule derives from one of the bases below, which says how types promote, and gives
//
//   value(x...)            on SIMD registers, or single numbers, of the promoted type;
//   slope(x, y)            the derivative in terms of the argument and the result, or
//   slope(First, x..., y)  and so on, where there are several arguments.
//
// `value` calls the functions of simd/, which simd/scalar.hpp lists, and not Weft's own. Plain
// operators serve for real numbers. Write `simd::divide` where -ffast-math must not estimate a
// quotient, and `R(1)` where a function wants both arguments of one type `R`.
//
// Slopes are constexpr, and written with Weft's own functions over whatever numbers they are given.
// They serve forward and reverse mode, and tell the compiler which values a backward pass must
// keep. A slope may be a constant, a number, a mask, or `only_where(mask, number)`. Where a mask is
// false, all that lies behind that argument contributes exactly zero, even if it is NaN.
//
// A slope such as 1 / x may overflow although its product with a derivative `d` does not. Such a
// rule gives instead that product, formed in a safe order:
//
//   times_slope(First, d, x..., y)
//
// A rule that is `Composed` gives instead one formula in Weft's own functions,
//
//   on_numbers(x...)
//
// which is differentiated by running it on dual numbers. Such a rule may hold options.
//
// An overload `on_complex(Rule, x...)` beside the rule gives its value on complex numbers, as a
// formula in their real and imaginary parts.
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

/// The type in which arithmetic on `T` is done. Each result is rounded back to `T`.
template <class T>
using Working = std::conditional_t<Narrow<T>, float, Numeric<T>>;

/// Arguments and result have the promoted type, which is `Common` below.
struct ArithmeticRule {
  static constexpr bool converts = false;       // whether this is `Cast`
  static constexpr bool takes_numbers = false;  // whether it has `on_numbers`

  template <class Common>
  static constexpr bool accepts = true;

  /// The type to which argument `I`, an `X`, is converted.
  template <std::size_t I, class X, class Common>
  using Argument = Working<Common>;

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
  using Argument = Working<RealOf<Common>>;
  template <class Common>
  using Result = RealOf<Common>;
};

/// A scalar is rounded to the tensor's type first, so that `half(0.1)` equals 0.1.
struct ComparisonRule : ArithmeticRule {
  template <std::size_t I, class X, class Common>
  using Argument = Numeric<Common>;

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

/// Arguments are real, and the result is a mask.
struct ClassificationRule : RealRule {
  template <class Common>
  using Result = bool;
};

template <class Base = RealRule>
struct Composed : Base {
  static constexpr bool takes_numbers = true;
};

/// Conversion to `T`, which is the one rule that the engine itself uses.
template <class T>
struct Cast : ArithmeticRule {
  static constexpr bool converts = true;
  template <std::size_t I, class X, class Common>
  using Argument = Common;
  template <class Common>
  using Result = T;

  WEFT_INLINE static constexpr auto value(const auto& x) { return x; }
  static constexpr auto slope(auto /*x*/, auto /*y*/) { return 1; }
};

}  // namespace weft::detail
