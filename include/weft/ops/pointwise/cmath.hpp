// The remaining names of <cmath>, which generic scalar code expects of a number. Those that xsimd
// does not get right call the C library for each element.
#pragma once

#include <cmath>
#include <numbers>

#include "weft/expr/apply.hpp"
#include "weft/ops/pointwise/arithmetic.hpp"
#include "weft/ops/pointwise/compare.hpp"
#include "weft/ops/pointwise/select.hpp"

namespace weft {
namespace detail {

#define WEFT_FROM_LIBM(name, ...) \
  simd::each_lane([](auto... lane) { return std::name(lane...); }, __VA_ARGS__)

struct Tan : RealRule {
  static auto value(auto x) { return WEFT_FROM_LIBM(tan, x); }
  static constexpr auto slope(auto /*x*/, auto y) { return 1 + y * y; }
};

struct Asin : RealRule {
  static auto value(auto x) { return xsimd::asin(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return rsqrt((1 - x) * (1 + x)); }
};

struct Acos : RealRule {
  static auto value(auto x) { return xsimd::acos(x); }
  static constexpr auto slope(auto x, auto y) { return -Asin::slope(x, y); }
};

struct Atan : RealRule {
  static auto value(auto x) { return xsimd::atan(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return 1 / (1 + x * x); }
};

struct Atan2 : RealRule {
  static auto value(auto a, auto b) { return WEFT_FROM_LIBM(atan2, a, b); }
  static constexpr auto slope(First, auto a, auto b, auto /*y*/) { return b / (a * a + b * b); }
  static constexpr auto slope(Second, auto a, auto b, auto /*y*/) { return -a / (a * a + b * b); }
};

struct Hypot : RealRule {
  static auto value(auto a, auto b) { return WEFT_FROM_LIBM(hypot, a, b); }
  static constexpr auto slope(First, auto a, auto /*b*/, auto y) { return a / y; }
  static constexpr auto slope(Second, auto /*a*/, auto b, auto y) { return b / y; }
};

struct Sinh : RealRule {
  static auto value(auto x) { return xsimd::sinh(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return cosh(x); }
};

struct Cosh : RealRule {
  static auto value(auto x) { return xsimd::cosh(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return sinh(x); }
};

struct Asinh : RealRule {
  static auto value(auto x) { return xsimd::asinh(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return rsqrt(x * x + 1); }
};

struct Acosh : RealRule {
  static auto value(auto x) { return WEFT_FROM_LIBM(acosh, x); }
  static constexpr auto slope(auto x, auto /*y*/) { return rsqrt((x - 1) * (x + 1)); }
};

struct Atanh : RealRule {
  static auto value(auto x) { return xsimd::atanh(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return 1 / ((1 - x) * (1 + x)); }
};

struct Exp2 : RealRule {
  static auto value(auto x) { return WEFT_FROM_LIBM(exp2, x); }
  static constexpr auto slope(auto /*x*/, auto y) { return std::numbers::ln2 * y; }
};

struct Expm1 : RealRule {
  static auto value(auto x) { return WEFT_FROM_LIBM(expm1, x); }
  static constexpr auto slope(auto /*x*/, auto y) { return y + 1; }
};

struct Log1p : RealRule {
  static auto value(auto x) { return WEFT_FROM_LIBM(log1p, x); }
  static constexpr auto slope(auto x, auto /*y*/) { return 1 / (1 + x); }
};

struct Log2 : RealRule {
  static auto value(auto x) { return WEFT_FROM_LIBM(log2, x); }
  static constexpr auto slope(auto x, auto /*y*/) { return std::numbers::log2e / x; }
};

struct Log10 : RealRule {
  static auto value(auto x) { return WEFT_FROM_LIBM(log10, x); }
  static constexpr auto slope(auto x, auto /*y*/) { return std::numbers::log10e / x; }
};

struct Cbrt : RealRule {
  static auto value(auto x) { return WEFT_FROM_LIBM(cbrt, x); }
  static constexpr auto slope(auto /*x*/, auto y) { return 1 / (3 * y * y); }
};

struct Erf : RealRule {
  static auto value(auto x) { return WEFT_FROM_LIBM(erf, x); }
  static constexpr auto slope(auto x, auto /*y*/) {
    return 2 * std::numbers::inv_sqrtpi * exp(-x * x);
  }
};

struct Erfc : RealRule {
  static auto value(auto x) { return WEFT_FROM_LIBM(erfc, x); }
  static constexpr auto slope(auto x, auto y) { return -Erf::slope(x, y); }
};

#undef WEFT_FROM_LIBM

}  // namespace detail

/// Each of these means what it does in <cmath>.
WEFT_UNARY(tan, Tan)
WEFT_UNARY(asin, Asin)
WEFT_UNARY(acos, Acos)
WEFT_UNARY(atan, Atan)
WEFT_BINARY(atan2, Atan2)
WEFT_BINARY(hypot, Hypot)
WEFT_UNARY(sinh, Sinh)
WEFT_UNARY(cosh, Cosh)
WEFT_UNARY(asinh, Asinh)
WEFT_UNARY(acosh, Acosh)
WEFT_UNARY(atanh, Atanh)
WEFT_UNARY(exp2, Exp2)
WEFT_UNARY(expm1, Expm1)
WEFT_UNARY(log1p, Log1p)
WEFT_UNARY(log2, Log2)
WEFT_UNARY(log10, Log10)
WEFT_UNARY(cbrt, Cbrt)
WEFT_UNARY(erf, Erf)
WEFT_UNARY(erfc, Erfc)
}  // namespace weft
