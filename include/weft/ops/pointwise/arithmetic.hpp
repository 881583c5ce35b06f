// Sums, products, quotients and roots.
#pragma once

#include <concepts>

#include "weft/expr/apply.hpp"
#include "weft/simd/arithmetic.hpp"

namespace weft {
namespace detail {

struct Add : ArithmeticRule {
  static constexpr auto value(auto a, auto b) { return simd::add(a, b); }
  static constexpr auto slope(auto /*either*/, auto /*a*/, auto /*b*/, auto /*y*/) { return 1; }
};

struct Sub : NumberRule {
  static constexpr auto value(auto a, auto b) { return simd::subtract(a, b); }
  static constexpr auto slope(First, auto /*a*/, auto /*b*/, auto /*y*/) { return 1; }
  static constexpr auto slope(Second, auto /*a*/, auto /*b*/, auto /*y*/) { return -1; }
};

struct Mul : ArithmeticRule {
  static constexpr auto value(auto a, auto b) { return simd::multiply(a, b); }
  static constexpr auto slope(First, auto /*a*/, auto b, auto /*y*/) { return b; }
  static constexpr auto slope(Second, auto a, auto /*b*/, auto /*y*/) { return a; }
};

struct Div : RealRule {
  static constexpr auto value(auto a, auto b) { return a / b; }
  static constexpr auto slope(First, auto /*a*/, auto b, auto /*y*/) { return 1 / b; }
  static constexpr auto slope(Second, auto /*a*/, auto b, auto y) { return -y / b; }
};

struct Neg : NumberRule {
  static constexpr auto value(auto x) { return simd::negate(x); }
  static constexpr auto slope(auto /*x*/, auto /*y*/) { return -1; }
};

struct Abs : NumberRule {
  static constexpr auto value(auto x) { return simd::abs(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return sign(x); }
};

struct Sign : ArithmeticRule {
  template <class R>
  static constexpr R value(R x) {
    return simd::select(x > R(0), R(1), simd::select(x < R(0), simd::negate(R(1)), R(0)));
  }
  static constexpr auto slope(auto /*x*/, auto /*y*/) { return false; }
};

struct Square : ArithmeticRule {
  template <class Common>
  using Result = WithScalar<Common, int>;
  static constexpr auto value(auto x) { return simd::multiply(x, x); }
  static constexpr auto slope(auto x, auto /*y*/) { return 2 * x; }
};

struct Reciprocal : RealRule {
  static constexpr auto value(auto x) { return 1 / x; }
  static constexpr auto slope(auto /*x*/, auto y) { return -y * y; }
};

struct Sqrt : RealRule {
  static constexpr auto value(auto x) { return xsimd::sqrt(x); }
  static constexpr auto slope(auto /*x*/, auto y) { return 0.5 / y; }
};

/// The root of a sum of squares, which is given slope 0 at 0.
struct Length : Sqrt {
  static constexpr auto slope(auto x, auto y) {
    return only_where(x != 0, 0.5 / where(x != 0, y, 1));
  }
};

struct Rsqrt : RealRule {
  static constexpr auto value(auto x) { return 1 / xsimd::sqrt(x); }
  static constexpr auto slope(auto /*x*/, auto y) { return -0.5 * y * y * y; }
};

}  // namespace detail

/// a + b. Integers wrap.
WEFT_BINARY_OPERATOR(add, +, Add)
/// a - b. Integers wrap.
WEFT_BINARY_OPERATOR(sub, -, Sub)
/// a * b, element by element. Integers wrap.
WEFT_BINARY_OPERATOR(mul, *, Mul)
/// a / b. This is true division: integers give `float`.
WEFT_BINARY_OPERATOR(div, /, Div)
/// -x.
WEFT_UNARY_OPERATOR(neg, -, Neg)
/// |x|, with slope 0 at 0.
WEFT_UNARY(abs, Abs)
/// -1, 0 or 1. NaN gives 0.
WEFT_UNARY(sign, Sign)
/// x * x, with `x` computed once.
WEFT_UNARY(square, Square)
/// 1 / x.
WEFT_UNARY(reciprocal, Reciprocal)
/// The square root, correctly rounded.
WEFT_UNARY(sqrt, Sqrt)
/// 1 / sqrt(x).
WEFT_UNARY(rsqrt, Rsqrt)

}  // namespace weft
