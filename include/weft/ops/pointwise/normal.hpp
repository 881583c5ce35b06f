// The standard normal distribution function, its logarithm and its inverse, and `erfcx`.
#pragma once

#include <numbers>

#include "weft/ops/pointwise/exponential.hpp"
#include "weft/ops/pointwise/select.hpp"
#include "weft/simd/normal.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The density of the standard normal distribution at 0.
inline constexpr double normal_peak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;

struct Erfcx : RealRule {
  static auto value(auto x) { return simd::erfcx(x); }
  /// The two terms of the plain formula cancel for a large x, where the asymptotic series serves.
  template <class X>
  static constexpr auto slope(X x, auto y) {
    const auto far = x > (sizeof(ElementOf<X>) == 4 ? 6 : 24);
    const auto t = -0.5 / square(where(far, x, 1));
    const auto series = t * (1 + 3 * t * (1 + 5 * t * (1 + 7 * t * (1 + 9 * t * (1 + 11 * t)))));
    return 2 * where(far, series * std::numbers::inv_sqrtpi,
                     where(far, 0, x) * y - std::numbers::inv_sqrtpi);
  }
};

struct Ndtr : RealRule {
  static auto value(auto x) { return simd::ndtr(x); }
  static constexpr auto slope(auto x, auto /*y*/) {
    return normal_peak * exp(-0.5 * square(saturated(x, 40)));
  }
};

struct LogNdtr : RealRule {
  static auto value(auto x) { return simd::log_ndtr(x); }
  static constexpr auto slope(auto x, auto y) {
    const auto left = x < 0;
    const auto scaled = apply_rule("erfcx", Erfcx{}, where(left, x, 0) / -std::numbers::sqrt2);
    return where(left, 2 * normal_peak / scaled, Ndtr::slope(x, y) * exp(-where(left, 0, y)));
  }
};

struct Ndtri : RealRule {
  static auto value(auto p) { return simd::ndtri(p); }
  static constexpr auto slope(auto /*p*/, auto y) { return exp(0.5 * y * y) / normal_peak; }
};

}  // namespace detail

/// exp(x^2) erfc(x), which does not underflow for large x.
WEFT_UNARY(erfcx, Erfcx)
/// The probability that a standard normal number is below `x`.
WEFT_UNARY(ndtr, Ndtr)
/// log(ndtr(x)), accurate in both tails.
WEFT_UNARY(log_ndtr, LogNdtr)
/// The inverse of `ndtr`, for 0 <= x <= 1.
WEFT_UNARY(ndtri, Ndtri)

}  // namespace weft::inline WEFT_TARGET
