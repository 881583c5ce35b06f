// Rounding to whole numbers or to decimal places, and the fractional part.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdlib>
#include <limits>

#include "weft/ops/pointwise/arithmetic.hpp"
#include "weft/ops/pointwise/compare.hpp"
#include "weft/ops/pointwise/select.hpp"
#include "weft/simd/rounding.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `round`.
struct RoundOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger decimals = 0;  ///< places after the point, or before it if negative
};

namespace detail {

/// The base of the rounding rules. Their slope is 0, and they leave integers as they are.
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
struct Floor : Rounding<Floor> { static auto of(auto x) { return simd::floor(x); } };
struct Ceil : Rounding<Ceil> { static auto of(auto x) { return simd::ceil(x); } };
struct Trunc : Rounding<Trunc> { static auto of(auto x) { return simd::trunc(x); } };
struct Round : Rounding<Round> { static auto of(auto x) { return simd::round(x); } };
struct Unchanged : Rounding<Unchanged> { static auto of(auto x) { return x; } };
// clang-format on

struct RoundDecimals : Composed<> {
  template <std::floating_point T>
  static RoundDecimals of(Int decimals) {
    using Limits = std::numeric_limits<T>;
    constexpr Int most = Limits::max_exponent10;
    // Beyond these, every finite number becomes 0, or stays as it is.
    const Int places = std::abs(std::clamp(decimals, -most - 1, 2 * most));
    const double power = std::pow(10.0, static_cast<double>(std::min(places, most)));
    const double rest = std::pow(10.0, static_cast<double>(std::max<Int>(places - most, 0)));
    const double whole = 2 / double{Limits::epsilon()};
    const double top = Limits::max();
    if (decimals >= 0) return {{}, power, rest, whole / power / rest, false};
    return {{}, power, rest, power < top / whole ? whole * power : top, true};
  }

  // Powers of ten are exact and their reciprocals are not, so one of the two steps divides.
  auto on_numbers(auto x) const {
    const auto stays = abs(x) > limit;
    const auto y = where(stays, 0, x);
    const auto rounded = coarse      ? round(y / power / rest) * rest * power
                         : rest == 1 ? round(y * power) / power
                                     : round(y * power * rest) / rest / power;
    return where(stays, apply_rule("round", Unchanged{}, x), rounded);
  }

  double power;  // of ten, as far as the type holds it
  double rest;   // the factor that it does not hold
  double limit;  // above which a number has no digits to lose
  bool coarse;   // whether the places lie before the point
};

struct Frac : Composed<> {
  static auto on_numbers(auto x) { return x - trunc(x); }
};

}  // namespace detail

/// The greatest whole number that is not above `x`.
WEFT_UNARY(floor, Floor)

/// The least whole number that is not below `x`.
WEFT_UNARY(ceil, Ceil)

/// The nearest whole number towards zero.
WEFT_UNARY(trunc, Trunc)
/// Another name for `trunc`.
WEFT_UNARY(fix, Trunc)

/// The nearest whole number. Ties go to the even one, unlike those of `std::round`.
WEFT_UNARY(round, Round)

template <class X>
  requires detail::Arguments<X>
auto round(X&& x, const RoundOptions& options) {
  using namespace detail;
  return apply_rule("round", RoundDecimals::of<Working<RealOf<ElementOf<X>>>>(options.decimals),
                    WEFT_FORWARD(x));
}

/// x - trunc(x).
WEFT_UNARY(frac, Frac)

}  // namespace weft::inline WEFT_TARGET
