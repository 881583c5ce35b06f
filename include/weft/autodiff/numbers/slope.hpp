// Applying a rule's slope to a derivative. Every mode does it here, on every kind of value.
//
//     const auto slope = slope_of<1>(Mul{}, y, a, b);  // of y = a * b, with respect to b
//     slope(d);                                        // d * a, for a tangent or a cotangent d
//
// The result is exactly 0 wherever `d` or the slope is, whatever the other holds.
#pragma once

#include <cstddef>

#include "weft/expr/fixed_part.hpp"
#include "weft/ops/pointwise/arithmetic.hpp"
#include "weft/ops/pointwise/compare.hpp"
#include "weft/ops/pointwise/complex.hpp"
#include "weft/ops/pointwise/map.hpp"
#include "weft/ops/pointwise/select.hpp"

namespace weft::detail {

WEFT_INLINE constexpr auto on_complex(Chain, const auto& a, const auto& b) {
  return where(a == 0 || b == 0, 0, a * b);
}

/// The mask that is true everywhere.
struct Everywhere {};

/// A slope that is a factor, and counts only where a mask is true.
template <class Mask, class Factor>
struct FactorSlope {
  WEFT_INLINE constexpr auto operator()(const auto& d) const {
    if constexpr (std::same_as<Mask, Everywhere>) {
      return chain(d, factor.value);
    } else {
      return where(mask.value, chain(d, factor.value), 0);
    }
  }

  Captured<Mask> mask;
  Captured<Factor> factor;
};

/// Whether the slope of a single number is 0 because of its mask.
WEFT_INLINE constexpr bool is_masked_out([[maybe_unused]] const auto& slope) {
  if constexpr (requires { requires role_of<decltype(slope.mask.value)> != Role::foreign; }) {
    return !unwrap(slope.mask.value);
  } else {
    return false;
  }
}

/// A slope in any of the forms in which a rule may give it.
template <class Written>
WEFT_INLINE constexpr auto factor_slope(const Written& slope) {
  if constexpr (role_of<Written> == Role::foreign) {
    return FactorSlope<decltype(slope.mask), decltype(slope.factor)>{slope.mask, slope.factor};
  } else if constexpr (std::same_as<ElementOf<Written>, bool>) {
    return factor_slope(only_where(number(slope), 1));
  } else {
    return FactorSlope<Everywhere, Written>{Everywhere{}, slope};
  }
}

/// `product`, but 0 where its factor `d` is. Its own derivatives are those of the product.
struct ZeroWithFactor : ArithmeticRule {
  template <class R>
  static constexpr R value(R product, R d) {
    return simd::zero_with(product, d);
  }
  static constexpr auto slope(First, auto /*product*/, auto /*d*/, auto /*y*/) { return 1; }
};

WEFT_INLINE constexpr auto on_complex(ZeroWithFactor, const auto& product, const auto& d) {
  return where(d == 0, 0, product);
}

/// A slope that the rule multiplies by itself, in its `times_slope`.
template <class Rule, std::size_t K, class... Values>
struct ProductSlope {
  WEFT_INLINE constexpr auto operator()(const auto& d) const {
    return unpack(values, [&](const auto&... held) WEFT_LAMBDA {
      return apply_rule("", ZeroWithFactor{}, Rule::times_slope(Wrt<K>{}, d, held.value...),
                        detached(d));
    });
  }

  Tuple<Captured<Values>...> values;
};

/// `d` times the slope of a rule that is a formula in numbers. It is defined in dual.hpp.
template <std::size_t K, class Rule, class D, class... X>
constexpr auto times_slope_by_duals(const Rule& rule, const D& d, const X&... x);

/// Whether a rule runs a function of the user's.
template <class Rule>
concept IsMap = requires(Rule rule) { rule.function; };

/// The slope of `y = rule(x...)` with respect to argument `K`, as a function of a derivative.
template <std::size_t K, class Rule, class Y, class... X>
WEFT_INLINE constexpr auto slope_of([[maybe_unused]] const Rule& rule, [[maybe_unused]] const Y& y,
                                    const X&... x) {
  if constexpr (IsMap<Rule> && (lanes_of<X> + ...) > 0) {
    // Within a loop over tensors the derivative is at hand, so no slope need be in range by itself.
    return [&rule, x...](const auto& d)
               WEFT_LAMBDA { return times_slope_by_duals<K>(rule, d, x...); };
  } else if constexpr (Rule::takes_numbers) {
    return factor_slope(times_slope_by_duals<K>(rule, 1.0, x...));
  } else if constexpr (requires { Rule::times_slope(Wrt<K>{}, y, x..., y); }) {
    return ProductSlope<Rule, K, X..., Y>{{{x}..., {y}}};
  } else if constexpr (requires { Rule::slope(Wrt<K>{}, x..., y); }) {
    return factor_slope(Rule::slope(Wrt<K>{}, x..., y));
  } else {
    static_assert(
        requires { Rule::slope(x..., y); },
        "weft: this operation has no derivative; detach() its argument if none is wanted");
    return factor_slope(Rule::slope(x..., y));
  }
}

}  // namespace weft::detail
