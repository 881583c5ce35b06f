// Exponentials, logarithms and powers.
#pragma once

#include <numbers>

#include "weft/expr/apply.hpp"
#include "weft/simd/exponential.hpp"
#include "weft/simd/logarithm.hpp"
#include "weft/simd/power.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

struct Exp : RealRule {
  static auto value(auto x) { return simd::exp(x); }
  static constexpr auto slope(auto /*x*/, auto y) { return y; }
};

struct Exp2 : RealRule {
  static auto value(auto x) { return simd::exp2(x); }
  static constexpr auto slope(auto /*x*/, auto y) { return std::numbers::ln2 * y; }
};

struct Expm1 : RealRule {
  static auto value(auto x) { return simd::expm1(x); }
  static constexpr auto slope(auto /*x*/, auto y) { return y + 1; }
};

struct Log : RealRule {
  static auto value(auto x) { return simd::log(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return 1 / x; }
};

struct Log2 : RealRule {
  static auto value(auto x) { return simd::log2(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return std::numbers::log2e / x; }
};

struct Log10 : RealRule {
  static auto value(auto x) { return simd::log10(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return std::numbers::log10e / x; }
};

struct Log1p : RealRule {
  static auto value(auto x) { return simd::log1p(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return 1 / (1 + x); }
};

// x^0 is constant in x, and 0^p is constant in p >= 0, although the formulas give NaN there.
struct Pow : NumberRule {
  static constexpr auto value(auto x, auto p) { return simd::pow(x, p); }
  static constexpr auto slope(First, auto x, auto p, auto /*y*/) {
    return only_where(p != 0, p * pow(x, p - (p != 0)));
  }
  static constexpr auto slope(Second, auto x, auto p, auto y) {
    const auto flat = x == 0 && real(p) >= 0;
    return only_where(!flat, y * log(where(flat, 1, x)));
  }
};

struct Cbrt : RealRule {
  static auto value(auto x) { return simd::cbrt(x); }
  static constexpr auto slope(auto /*x*/, auto y) { return 1 / (3 * y * y); }
};

struct Sigmoid : RealRule {
  static auto value(auto x) { return simd::sigmoid(x); }
  static constexpr auto slope(auto /*x*/, auto y) { return y * (1 - y); }
};

}  // namespace detail

/// e to the power x.
WEFT_UNARY(exp, Exp)
/// 2 to the power x, exact for whole x.
WEFT_UNARY(exp2, Exp2)
/// exp(x) - 1, accurate near 0.
WEFT_UNARY(expm1, Expm1)
/// The natural logarithm.
WEFT_UNARY(log, Log)
/// The logarithm to base 2, exact for powers of 2.
WEFT_UNARY(log2, Log2)
/// The logarithm to base 10, exact for powers of 10.
WEFT_UNARY(log10, Log10)
/// log(1 + x), accurate near 0.
WEFT_UNARY(log1p, Log1p)
/// a to the power b, with C's special values. For integers, a negative power is truncated.
WEFT_BINARY(pow, Pow)
/// The cube root, which has the sign of x.
WEFT_UNARY(cbrt, Cbrt)
/// 1 / (1 + exp(-x)).
WEFT_UNARY(sigmoid, Sigmoid)

}  // namespace weft::inline WEFT_TARGET
