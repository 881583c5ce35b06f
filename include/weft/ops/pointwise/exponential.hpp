// Exponentials, logarithms and powers.
#pragma once

#include <numbers>

#include "weft/expr/apply.hpp"
#include "weft/simd/arithmetic.hpp"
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
  static constexpr auto slope(auto x, auto /*y*/) { return exp(x); }
};

struct Log : RealRule {
  static auto value(auto x) { return simd::log(x); }
  static constexpr auto times_slope(First, auto d, auto x, auto /*y*/) { return d / x; }
};

struct Log2 : RealRule {
  static auto value(auto x) { return simd::log2(x); }
  static constexpr auto times_slope(First, auto d, auto x, auto /*y*/) {
    return d / x * std::numbers::log2e;
  }
};

struct Log10 : RealRule {
  static auto value(auto x) { return simd::log10(x); }
  static constexpr auto times_slope(First, auto d, auto x, auto /*y*/) {
    return std::numbers::log10e * d / x;
  }
};

struct Log1p : RealRule {
  static auto value(auto x) { return simd::log1p(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return 1 / (1 + x); }
};

// x^0 is constant in x, and 0^p is constant in p >= 0, although the formulas give NaN there.
struct Pow : NumberRule {
  /// A scalar exponent is looked at once, and not for every pack.
  template <class P>
  WEFT_INLINE static constexpr Pow with_exponent([[maybe_unused]] const P& p) {
    if constexpr (std::is_arithmetic_v<P>) {
      const auto exponent = static_cast<double>(p);
      if (!simd::is_finite(exponent) || exponent < -4 || exponent > 4) return {};
      const int twice = static_cast<int>(2 * exponent);
      if (twice == 2 * exponent && (twice < 0 || twice % 2 != 0 || twice == 8)) return {{}, twice};
    }
    return {};
  }

  template <class R>
  constexpr R value(R x, R p) const {
    if constexpr (simd::RealRegister<R>) {
      return simd::pow_by_halves(x, p, halves);
    } else {
      return simd::pow(x, p);
    }
  }
  static constexpr auto slope(First, auto x, auto p, auto /*y*/) {
    return only_where(p != 0, p * pow(x, p - (p != 0)));
  }
  static constexpr auto slope(Second, auto x, auto p, auto y) {
    const auto flat = x == 0 && real(p) >= 0;
    return only_where(!flat, y * log(where(flat, 1, x)));
  }

  int halves = 0;  // twice the exponent, if that makes it quicker
};

struct Cbrt : RealRule {
  static auto value(auto x) { return simd::cbrt(x); }
  static constexpr auto slope(auto /*x*/, auto y) { return 1 / (3 * y * y); }
};

/// 1 / cosh(x)^2, the slope of `tanh`. As 1 - tanh(x)^2 it would be 0 from 9 on, in `float`.
struct SquaredSech : RealRule {
  template <class R>
  static R value(R x) {
    const R e = simd::exp(R(-2) * simd::capped(simd::abs(x), R(1000)));
    return simd::divide(R(4) * e, (R(1) + e) * (R(1) + e));
  }
  static constexpr auto slope(auto x, auto y) { return -2 * y * tanh(x); }
};

struct Sigmoid : RealRule {
  static auto value(auto x) { return simd::sigmoid(x); }
  static constexpr auto slope(auto x, auto /*y*/) {
    return 0.25 * apply_rule("sigmoid", SquaredSech{}, 0.5 * x);
  }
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
template <class A, class B>
  requires detail::Arguments<A, B>
WEFT_INLINE constexpr auto pow(A&& a, B&& b) {
  return detail::apply_rule("pow", detail::Pow::with_exponent(b), WEFT_FORWARD(a), WEFT_FORWARD(b));
}
/// The cube root, which has the sign of x.
WEFT_UNARY(cbrt, Cbrt)
/// 1 / (1 + exp(-x)).
WEFT_UNARY(sigmoid, Sigmoid)

}  // namespace weft::inline WEFT_TARGET
