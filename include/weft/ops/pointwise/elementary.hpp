// Exponentials, logarithms, powers and trigonometry.
#pragma once

#include "weft/expr/apply.hpp"
#include "weft/simd/exponential.hpp"
#include "weft/simd/power.hpp"
#include "weft/simd/trigonometric.hpp"

namespace weft {
namespace detail {

struct Exp : RealRule {
  static auto value(auto x) { return simd::exp(x); }
  static constexpr auto slope(auto /*x*/, auto y) { return y; }
};

struct Log : RealRule {
  static auto value(auto x) { return simd::log(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return 1 / x; }
};

// x^0 is constant in x, and 0^p is constant in p >= 0, although the formulas give NaN there.
struct Pow : NumberRule {
  static constexpr auto value(auto x, auto p) { return simd::pow(x, p); }
  static constexpr auto slope(First, auto x, auto p, auto /*y*/) {
    return only_where(p != 0, p * pow(x, p - (p != 0)));
  }
  static constexpr auto slope(Second, auto x, auto p, auto y) {
    const auto flat = x == 0 && p >= 0;
    return only_where(!flat, y * log(where(flat, 1, x)));
  }
};

struct Sin : RealRule {
  static auto value(auto x) { return simd::sin(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return cos(x); }
};

struct Cos : RealRule {
  static auto value(auto x) { return simd::cos(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return -sin(x); }
};

struct Tanh : RealRule {
  static auto value(auto x) { return simd::tanh(x); }
  static constexpr auto slope(auto /*x*/, auto y) { return 1 - y * y; }
};

struct Sigmoid : RealRule {
  static auto value(auto x) { return simd::sigmoid(x); }
  static constexpr auto slope(auto /*x*/, auto y) { return y * (1 - y); }
};

}  // namespace detail

/// e to the power x.
WEFT_UNARY(exp, Exp)
/// The natural logarithm.
WEFT_UNARY(log, Log)
/// a to the power b, with C's special values. For integers, a negative power is truncated.
WEFT_BINARY(pow, Pow)
/// The sine of an angle in radians.
WEFT_UNARY(sin, Sin)
/// The cosine of an angle in radians.
WEFT_UNARY(cos, Cos)
/// The hyperbolic tangent.
WEFT_UNARY(tanh, Tanh)
/// 1 / (1 + exp(-x)).
WEFT_UNARY(sigmoid, Sigmoid)

}  // namespace weft
