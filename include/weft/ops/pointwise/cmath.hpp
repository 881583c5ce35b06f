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

/// Steps are flat, and leave integers as they are.
template <class Step>
struct Rounding : NumberRule {
  template <class R>
  static R value(R x) {
    if constexpr (std::floating_point<R> || simd::RealRegister<R>) return Step::of(x);
    return x;
  }
  static constexpr auto slope(auto /*x*/, auto /*y*/) { return false; }
};

// clang-format off
struct Floor : Rounding<Floor> { static auto of(auto x) { return WEFT_FROM_LIBM(floor, x); } };
struct Ceil : Rounding<Ceil> { static auto of(auto x) { return WEFT_FROM_LIBM(ceil, x); } };
struct Trunc : Rounding<Trunc> { static auto of(auto x) { return WEFT_FROM_LIBM(trunc, x); } };
// clang-format on

#undef WEFT_FROM_LIBM

/// These two prefer a number to a NaN, and `a` at a tie.
struct Fmax : ArithmeticRule {
  static constexpr auto value(auto a, auto b) { return simd::select((a >= b) | !(b == b), a, b); }
  static constexpr auto slope(First, auto a, auto b, auto /*y*/) { return a >= b || b != b; }
  static constexpr auto slope(Second, auto a, auto b, auto y) { return !slope(First{}, a, b, y); }
};

struct Fmin : ArithmeticRule {
  static constexpr auto value(auto a, auto b) { return simd::select((a <= b) | !(b == b), a, b); }
  static constexpr auto slope(First, auto a, auto b, auto /*y*/) { return a <= b || b != b; }
  static constexpr auto slope(Second, auto a, auto b, auto y) { return !slope(First{}, a, b, y); }
};

struct ClassificationRule : RealRule {
  template <class Common>
  using Result = bool;
};

struct Isnan : ClassificationRule {
  static constexpr auto value(auto x) { return !(x == x); }
};

struct Isinf : ClassificationRule {
  static constexpr auto value(auto x) {
    return simd::abs(x) == decltype(x)(std::numeric_limits<float>::infinity());
  }
};

struct Isfinite : ClassificationRule {
  static constexpr auto value(auto x) {
    return simd::abs(x) < decltype(x)(std::numeric_limits<float>::infinity());
  }
};

}  // namespace detail

/// Each of these means what it does in <cmath>.
WEFT_UNARY(floor, Floor)
WEFT_UNARY(ceil, Ceil)
WEFT_UNARY(trunc, Trunc)
WEFT_UNARY(fabs, Abs)
WEFT_BINARY(fmax, Fmax)
WEFT_BINARY(fmin, Fmin)
WEFT_UNARY(isnan, Isnan)
WEFT_UNARY(isinf, Isinf)
WEFT_UNARY(isfinite, Isfinite)

}  // namespace weft
