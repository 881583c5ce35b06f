// Trigonometric and hyperbolic functions.
#pragma once

#include <numbers>

#include "weft/expr/apply.hpp"
#include "weft/ops/pointwise/arithmetic.hpp"
#include "weft/ops/pointwise/compare.hpp"
#include "weft/ops/pointwise/exponential.hpp"
#include "weft/ops/pointwise/floating.hpp"
#include "weft/ops/pointwise/rounding.hpp"
#include "weft/ops/pointwise/select.hpp"
#include "weft/simd/angle.hpp"
#include "weft/simd/hyperbolic.hpp"
#include "weft/simd/power.hpp"
#include "weft/simd/trigonometric.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

struct Sin : RealRule {
  static auto value(auto x) { return simd::sin(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return cos(x); }
};

struct Cos : RealRule {
  static auto value(auto x) { return simd::cos(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return -sin(x); }
};

struct Tan : RealRule {
  static auto value(auto x) { return simd::tan(x); }
  static constexpr auto slope(auto /*x*/, auto y) { return 1 + y * y; }
};

/// 1 - x^2, in the form that is accurate for each x. The plain form cancels near 1, and the
/// derivative of (1 - x) (1 + x) cancels near 0.
WEFT_INLINE constexpr auto one_minus_square(const auto& x) {
  return where(abs(x) < 0.5, 1 - x * x, (1 - x) * (1 + x));
}

struct Asin : RealRule {
  static auto value(auto x) { return simd::asin(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return rsqrt(one_minus_square(x)); }
};

struct Acos : RealRule {
  static auto value(auto x) { return simd::acos(x); }
  static constexpr auto slope(auto x, auto y) { return -Asin::slope(x, y); }
};

/// Whether 1 + x^2 rounds to x^2. Callers then avoid the square, which may overflow.
WEFT_INLINE constexpr auto dwarfs_one(const auto& x) { return abs(x) > 0x1p27; }

struct Atan : RealRule {
  static auto value(auto x) { return simd::atan(x); }
  static constexpr auto times_slope(First, auto d, auto x, auto /*y*/) {
    const auto large = dwarfs_one(x);
    return d / where(large, x, 1) / where(large, x, 1 + square(where(large, 0, x)));
  }
};

/// a / hypot(a, b), also where that length is subnormal or infinite. It is 0 at the origin.
struct DirectionCosine : RealRule {
  template <class R>
  static R value(R a, R b) {
    const R along = simd::abs(a);
    const R across = simd::abs(b);
    const auto tie = along == across;
    const R ratio = simd::divide(simd::select(tie, R(1), simd::minimum(along, across)),
                                 simd::select(tie, R(1), simd::maximum(along, across)));
    const R leg = simd::select(a == R(0), R(0), simd::select(along > across, R(1), ratio));
    return simd::copysign(simd::divide(leg, simd::sqrt(R(1) + ratio * ratio)), a);
  }
  static constexpr auto slope(First, auto a, auto b, auto /*y*/) {
    return over_radius(square(apply_rule("", DirectionCosine{}, b, a)), a, b);
  }
  static constexpr auto slope(Second, auto a, auto b, auto y) {
    return over_radius(-y * apply_rule("", DirectionCosine{}, b, a), a, b);
  }

  /// The slope `x / hypot(a, b)`, which is 0 at the origin.
  static constexpr auto over_radius(auto x, auto a, auto b) {
    const auto radius = hypot(a, b);
    return only_where(radius != 0, x / where(radius != 0, radius, 1));
  }
};

// This and Atan2 are given slope 0 at the origin.
struct Hypot : RealRule {
  static auto value(auto a, auto b) { return simd::hypot(a, b); }
  static constexpr auto slope(First, auto a, auto b, auto /*y*/) {
    return only_where(a != 0 || b != 0, apply_rule("hypot", DirectionCosine{}, a, b));
  }
  static constexpr auto slope(Second, auto a, auto b, auto y) { return slope(First{}, b, a, y); }
};

struct Atan2 : RealRule {
  static auto value(auto a, auto b) { return simd::atan2(a, b); }
  // b / (a^2 + b^2), without the squares, which leave the range long before the slope does.
  static constexpr auto slope(First, auto a, auto b, auto /*y*/) {
    return DirectionCosine::over_radius(apply_rule("atan2", DirectionCosine{}, b, a), a, b);
  }
  static constexpr auto slope(Second, auto a, auto b, auto y) { return slope(First{}, b, -a, y); }
};

struct Sinh : RealRule {
  static auto value(auto x) { return simd::sinh(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return cosh(x); }
};

struct Cosh : RealRule {
  static auto value(auto x) { return simd::cosh(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return sinh(x); }
};

struct Tanh : RealRule {
  static auto value(auto x) { return simd::tanh(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return apply_rule("tanh", SquaredSech{}, x); }
};

struct Asinh : RealRule {
  static auto value(auto x) { return simd::asinh(x); }
  static constexpr auto slope(auto x, auto /*y*/) {
    const auto large = dwarfs_one(x);
    // The root of x^2 is whichever of x and -x has a positive real part.
    return 1 / where(large, where(signbit(real(x)), -x, x), sqrt(1 + square(where(large, 0, x))));
  }
};

struct Acosh : RealRule {
  static auto value(auto x) { return simd::acosh(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return rsqrt(x - 1) * rsqrt(x + 1); }
};

struct Atanh : RealRule {
  static auto value(auto x) { return simd::atanh(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return 1 / one_minus_square(x); }
};

struct Sinc : RealRule {
  static auto value(auto x) { return simd::sinc(x); }

  /// The Taylor series of the slope in u = (pi x)^2, from term `K` on, divided by that term.
  template <int K = 1>
  static constexpr auto slope_series(auto u) {
    if constexpr (K == 8) {
      return 1;
    } else {
      return 1 - u * (1.0 / (2 * K * (2 * K + 3))) * slope_series<K + 1>(u);
    }
  }

  // The closed form cancels near 0, and its own derivatives more so.
  static constexpr auto slope(auto x, auto y) {
    using std::numbers::pi;
    const auto central = abs(x) < 0.25;
    const auto angle = pi * where(central, x, 0);
    const auto within_period = x - 2 * round(0.5 * x);  // exact, unlike pi * x
    return where(central, -pi / 3 * angle * slope_series(angle * angle),
                 (cos(pi * within_period) - y) / where(central, 1, x));
  }
};

}  // namespace detail

/// The sine of an angle in radians.
WEFT_UNARY(sin, Sin)
/// The cosine of an angle in radians.
WEFT_UNARY(cos, Cos)
/// The tangent of an angle in radians.
WEFT_UNARY(tan, Tan)
/// The angle in [-pi/2, pi/2] whose sine is x.
WEFT_UNARY(asin, Asin)
/// The angle in [0, pi] whose cosine is x.
WEFT_UNARY(acos, Acos)
/// The angle in [-pi/2, pi/2] whose tangent is x.
WEFT_UNARY(atan, Atan)
/// The angle in [-pi, pi] of the point (b, a), with slope 0 at the origin.
WEFT_BINARY(atan2, Atan2)
/// sqrt(a^2 + b^2) without overflow on the way, and with slope 0 at the origin.
WEFT_BINARY(hypot, Hypot)
/// The hyperbolic sine.
WEFT_UNARY(sinh, Sinh)
/// The hyperbolic cosine.
WEFT_UNARY(cosh, Cosh)
/// The hyperbolic tangent.
WEFT_UNARY(tanh, Tanh)
/// The inverse of sinh.
WEFT_UNARY(asinh, Asinh)
/// The inverse of cosh, for x >= 1.
WEFT_UNARY(acosh, Acosh)
/// The inverse of tanh, for |x| <= 1.
WEFT_UNARY(atanh, Atanh)
/// sin(pi x) / (pi x), and 1 at 0.
WEFT_UNARY(sinc, Sinc)

/// Another name for asin.
WEFT_UNARY(arcsin, Asin)
/// Another name for acos.
WEFT_UNARY(arccos, Acos)
/// Another name for atan.
WEFT_UNARY(arctan, Atan)
/// Another name for atan2.
WEFT_BINARY(arctan2, Atan2)
/// Another name for asinh.
WEFT_UNARY(arcsinh, Asinh)
/// Another name for acosh.
WEFT_UNARY(arccosh, Acosh)
/// Another name for atanh.
WEFT_UNARY(arctanh, Atanh)

/// Degrees as radians.
template <class X>
  requires detail::Arguments<X>
WEFT_INLINE constexpr auto deg2rad(X&& x) {
  return detail::apply_rule("deg2rad", detail::Mul{}, WEFT_FORWARD(x), std::numbers::pi / 180);
}

/// Radians as degrees.
template <class X>
  requires detail::Arguments<X>
WEFT_INLINE constexpr auto rad2deg(X&& x) {
  return detail::apply_rule("rad2deg", detail::Mul{}, WEFT_FORWARD(x), 180 / std::numbers::pi);
}

}  // namespace weft::inline WEFT_TARGET
