// Comparisons, logic and bits.
#pragma once

#include "weft/expr/apply.hpp"

namespace weft {
namespace detail {

// clang-format off
struct Eq : ComparisonRule { static auto value(auto a, auto b) { return a == b; } };
struct Ne : ComparisonRule { static auto value(auto a, auto b) { return ~(a == b); } };
struct Lt : ComparisonRule { static auto value(auto a, auto b) { return a < b; } };
struct Le : ComparisonRule { static auto value(auto a, auto b) { return a <= b; } };
struct Gt : ComparisonRule { static auto value(auto a, auto b) { return a > b; } };
struct Ge : ComparisonRule { static auto value(auto a, auto b) { return a >= b; } };

template <class Base> struct And : Base { static auto value(auto a, auto b) { return a & b; } };
template <class Base> struct Ior : Base { static auto value(auto a, auto b) { return a | b; } };
template <class Base> struct Xor : Base { static auto value(auto a, auto b) { return a ^ b; } };
template <class Base> struct Not : Base { static auto value(auto x) { return ~x; } };
// clang-format on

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
WEFT_BINARY_OPERATOR(logical_or, ||, Ior<detail::LogicalRule>)
/// Where exactly one is zero.
WEFT_BINARY(logical_xor, Xor<detail::LogicalRule>)
/// Where `x` is zero.
WEFT_UNARY_OPERATOR(logical_not, !, Not<detail::LogicalRule>)

/// a & b, for masks and integers.
WEFT_BINARY_OPERATOR(bitwise_and, &, And<detail::BitwiseRule>)
/// a | b, for masks and integers.
WEFT_BINARY_OPERATOR(bitwise_or, |, Ior<detail::BitwiseRule>)
/// a ^ b, for masks and integers.
WEFT_BINARY_OPERATOR(bitwise_xor, ^, Xor<detail::BitwiseRule>)
/// ~x, for masks and integers.
WEFT_UNARY_OPERATOR(bitwise_not, ~, Not<detail::BitwiseRule>)

}  // namespace weft
