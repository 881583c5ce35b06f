// Whole numbers, and the rest.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdlib>

#include "weft/ops/pointwise/arithmetic.hpp"
#include "weft/simd/rounding.hpp"

namespace weft::inline WEFT_TARGET {

struct RoundOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger decimals = 0;  ///< places after the point, or before it if negative
};

namespace detail {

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
struct Floor : Rounding<Floor> { static auto of(auto x) { return simd::floor(x); } };
struct Ceil : Rounding<Ceil> { static auto of(auto x) { return simd::ceil(x); } };
struct Trunc : Rounding<Trunc> { static auto of(auto x) { return simd::trunc(x); } };
struct Round : Rounding<Round> { static auto of(auto x) { return simd::round(x); } };
// clang-format on

/// Powers of ten are exact and their reciprocals are not, so one of the two steps divides.
struct RoundDecimals : Composed<> {
  auto on_numbers(auto x) const {
    return coarse ? round(x / power) * power : round(x * power) / power;
  }

  double power;
  bool coarse;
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
WEFT_UNARY(fix, Trunc)

/// The nearest whole number. Ties go to the even one, unlike those of `std::round`.
WEFT_UNARY(round, Round)

template <class X>
  requires detail::Arguments<X>
auto round(X&& x, const RoundOptions& options) {
  const double power = std::pow(10.0, std::abs(static_cast<double>(options.decimals)));
  return detail::apply_rule("round", detail::RoundDecimals{{}, power, options.decimals < 0},
                            WEFT_FORWARD(x));
}

/// x - trunc(x).
WEFT_UNARY(frac, Frac)

}  // namespace weft::inline WEFT_TARGET
