// Reading a rule's slopes, in whichever form it gives them.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include "weft/ops/pointwise/arithmetic.hpp"
#include "weft/ops/pointwise/compare.hpp"
#include "weft/ops/pointwise/complex.hpp"
#include "weft/ops/pointwise/map.hpp"
#include "weft/ops/pointwise/select.hpp"

namespace weft::detail {

/// The mask that is true everywhere.
struct Everywhere {};

template <class Mask, class Factor>
constexpr std::uint64_t bits_read(const Gated<Mask, Factor>& slope) {
  return bits_read(slope.mask) | bits_read(slope.factor);
}

template <class A, class B>
WEFT_INLINE constexpr auto both(const A& a, const B& b) {
  if constexpr (std::same_as<A, Everywhere>) {
    return b;
  } else if constexpr (std::same_as<B, Everywhere>) {
    return a;
  } else {
    return a && b;
  }
}

template <class Mask, class X>
WEFT_INLINE constexpr auto zero_unless([[maybe_unused]] const Mask& mask, const X& x) {
  if constexpr (std::same_as<Mask, Everywhere>) {
    return x;
  } else {
    return where(mask, x, 0);
  }
}

/// The slope with respect to argument `I` as the rule spells it, given the arguments and the
/// result.
template <class Rule, std::size_t I, class... Values>
WEFT_INLINE constexpr auto written_slope(const Values&... values) {
  if constexpr (requires { Rule::slope(Wrt<I>{}, values...); }) {
    return Rule::slope(Wrt<I>{}, values...);
  } else {
    static_assert(
        requires { Rule::slope(values...); },
        "weft: this operation has no derivative; detach() its argument if none is wanted");
    return Rule::slope(values...);
  }
}

/// Any slope as a mask and a factor.
template <class Slope>
WEFT_INLINE constexpr auto gated(const Slope& slope) {
  if constexpr (role_of<Slope> == Role::foreign) {
    return slope;
  } else if constexpr (std::same_as<ElementOf<Slope>, bool>) {
    return only_where(number(slope), 1);
  } else {
    return only_where(Everywhere{}, slope);
  }
}

/// A derivative `d` times a slope, in which a `d` of 0 wins over an infinite or NaN slope. This is
/// how a branch that was not taken stays out of a derivative where no mask can be passed along.
struct Chain : ArithmeticRule {
  template <class R>
  static constexpr R value(R d, R slope) {
    return simd::select(d == R(0), R(0), d * slope);
  }
};

WEFT_INLINE constexpr auto on_complex(Chain, const auto& d, const auto& slope) {
  return where(d == 0, 0, d * slope);
}

template <class D, class Slope>
WEFT_INLINE constexpr auto chain(const D& d, const Slope& slope) {
  if constexpr (Scalar<Slope>) {
    return d * slope;
  } else {
    return apply_rule("", Chain{}, d, slope);
  }
}

}  // namespace weft::detail
