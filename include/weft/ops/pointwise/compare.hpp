// Comparisons, logic and bits.
#pragma once

#include "weft/expr/apply.hpp"
#include "weft/simd/integer.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

// clang-format off
struct Eq : ComparisonRule { static constexpr auto value(auto a, auto b) { return a == b; } };
struct Ne : ComparisonRule { static constexpr auto value(auto a, auto b) { return !(a == b); } };
struct Lt : ComparisonRule { static constexpr auto value(auto a, auto b) { return a < b; } };
struct Le : ComparisonRule { static constexpr auto value(auto a, auto b) { return a <= b; } };
struct Gt : ComparisonRule { static constexpr auto value(auto a, auto b) { return a > b; } };
struct Ge : ComparisonRule { static constexpr auto value(auto a, auto b) { return a >= b; } };

template <class Base> struct And : Base { static constexpr auto value(auto a, auto b) { return a & b; } };
template <class Base> struct Or : Base { static constexpr auto value(auto a, auto b) { return a | b; } };
// With AVX-512, xsimd 13.2 takes the ^ of two masks for |.
template <class Base> struct Xor : Base { static constexpr auto value(auto a, auto b) { return (a | b) & ~(a & b); } };
template <class Base> struct Not : Base { static constexpr auto value(auto x) { return simd::invert(x); } };
// clang-format on

struct ShiftRule : NumberRule {
  template <class Common>
  static constexpr bool accepts = Integer<Common>;
};

struct ShiftLeft : ShiftRule {
  static constexpr auto value(auto x, auto distance) {
    return simd::on_lanes([](auto a, auto b) WEFT_LAMBDA { return simd::shift_left(a, b); }, x,
                          distance);
  }
};

struct ShiftRight : ShiftRule {
  static constexpr auto value(auto x, auto distance) {
    return simd::on_lanes([](auto a, auto b) WEFT_LAMBDA { return simd::shift_right(a, b); }, x,
                          distance);
  }
};

}  // namespace detail

/// a == b, element by element.
WEFT_BINARY_OPERATOR(eq, ==, Eq)
/// a != b, element by element. NaN differs from everything.
WEFT_BINARY_OPERATOR(ne, !=, Ne)
/// a < b, element by element.
WEFT_BINARY_OPERATOR(lt, <, Lt)
/// a <= b, element by element.
WEFT_BINARY_OPERATOR(le, <=, Le)
/// a > b, element by element.
WEFT_BINARY_OPERATOR(gt, >, Gt)
/// a >= b, element by element.
WEFT_BINARY_OPERATOR(ge, >=, Ge)

/// Where neither is zero. Both sides are computed.
WEFT_BINARY_OPERATOR(logical_and, &&, And<detail::LogicalRule>)
/// Where either is not zero. Both sides are computed.
WEFT_BINARY_OPERATOR(logical_or, ||, Or<detail::LogicalRule>)
/// Where exactly one is zero.
WEFT_BINARY(logical_xor, Xor<detail::LogicalRule>)
/// Where `x` is zero.
WEFT_UNARY_OPERATOR(logical_not, !, Not<detail::LogicalRule>)

/// a & b, for masks and integers.
WEFT_BINARY_OPERATOR(bitwise_and, &, And<detail::BitwiseRule>)
/// a | b, for masks and integers.
WEFT_BINARY_OPERATOR(bitwise_or, |, Or<detail::BitwiseRule>)
/// a ^ b, for masks and integers.
WEFT_BINARY_OPERATOR(bitwise_xor, ^, Xor<detail::BitwiseRule>)
/// ~x, for masks and integers.
WEFT_UNARY_OPERATOR(bitwise_not, ~, Not<detail::BitwiseRule>)

/// a << b. A distance that is negative, or the width of the type or more, gives 0.
WEFT_BINARY_OPERATOR(bitwise_left_shift, <<, ShiftLeft)

/// a >> b, which keeps the sign. A distance that is negative, or the width of the type or more,
/// gives 0 or -1.
WEFT_BINARY_OPERATOR(bitwise_right_shift, >>, ShiftRight)

}  // namespace weft::inline WEFT_TARGET
