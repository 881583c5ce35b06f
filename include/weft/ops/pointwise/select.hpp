// Operations whose result is one of their arguments.
#pragma once

#include <concepts>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>

#include "weft/expr/apply.hpp"
#include "weft/ops/options.hpp"
#include "weft/ops/pointwise/map.hpp"
#include "weft/simd/arithmetic.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

struct Where : ArithmeticRule {
  template <std::size_t I, class X, class Common>
  using Argument = std::conditional_t<I == 0, bool, Working<Common>>;

  static constexpr auto value(auto mask, auto a, auto b) {
    return simd::guard(simd::select(mask, a, b));
  }
  static constexpr auto slope(Second, auto mask, auto /*a*/, auto /*b*/, auto /*y*/) {
    return mask;
  }
  static constexpr auto slope(Third, auto mask, auto /*a*/, auto /*b*/, auto /*y*/) {
    return !mask;
  }
};

/// At a tie the arguments share the derivative equally, and a NaN passes it to both.
template <class X>
WEFT_INLINE constexpr auto shared_slope(X greater, auto lesser) {
  return only_where(!(greater < lesser), where(greater == lesser, Single<ElementOf<X>>{0.5}, 1));
}

struct Maximum : ArithmeticRule {
  static constexpr auto value(auto a, auto b) { return simd::maximum(a, b); }
  static constexpr auto slope(First, auto a, auto b, auto /*y*/) { return shared_slope(a, b); }
  static constexpr auto slope(Second, auto a, auto b, auto /*y*/) { return shared_slope(b, a); }
};

struct Minimum : ArithmeticRule {
  static constexpr auto value(auto a, auto b) { return simd::minimum(a, b); }
  static constexpr auto slope(First, auto a, auto b, auto /*y*/) { return shared_slope(b, a); }
  static constexpr auto slope(Second, auto a, auto b, auto /*y*/) { return shared_slope(a, b); }
};

// These two prefer a number to a NaN, and `a` at a tie.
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

// At a bound, the whole derivative goes to x.
struct ClampMin : ArithmeticRule {
  static constexpr auto value(auto x, auto low) { return simd::maximum(x, low); }
  static constexpr auto slope(First, auto x, auto low, auto /*y*/) { return x >= low; }
  static constexpr auto slope(Second, auto x, auto low, auto /*y*/) { return x < low; }
};

struct ClampMax : ArithmeticRule {
  static constexpr auto value(auto x, auto high) { return simd::minimum(x, high); }
  static constexpr auto slope(First, auto x, auto high, auto /*y*/) { return x <= high; }
  static constexpr auto slope(Second, auto x, auto high, auto /*y*/) { return x > high; }
};

template <class X>
concept Absent = std::same_as<std::remove_cvref_t<X>, std::nullopt_t>;

template <class X>
concept OptionalOperand = Operand<X> || Absent<X>;

template <class X>
concept Bound = Absent<X> || role_of<X> != Role::foreign;

/// An optional bound as a `T`. One that is absent, or beyond what `T` holds, is the end
/// of its range.
template <class T>
constexpr T bound_as(std::optional<double> bound, bool upper) {
  using Limits = std::numeric_limits<T>;
  if constexpr (kind_of<T> == Kind::real) {
    return static_cast<T>(bound.value_or(upper ? infinity() : -infinity()));
  } else {
    if (bound && *bound > static_cast<double>(Limits::min()) &&
        *bound < static_cast<double>(Limits::max()) &&
        static_cast<double>(static_cast<T>(*bound)) != *bound) {
      fail("clamp", "the named bound ", *bound, " is no integer; give it by position instead");
    }
    if (bound ? *bound >= static_cast<double>(Limits::max()) : upper) return Limits::max();
    return bound > static_cast<double>(Limits::min()) ? convert_scalar<T>(*bound) : Limits::min();
  }
}

/// An argument of `minimum` or the like whose common type is `T`. An integer scalar that `T` cannot
/// hold is clamped to its range, since wrapping would reverse the comparison.
template <class T, class X>
WEFT_INLINE constexpr decltype(auto) unwrapped(X&& x) {
  if constexpr (kind_of<T> == Kind::integer && std::integral<std::remove_cvref_t<X>>) {
    using Limits = std::numeric_limits<T>;
    if (std::cmp_greater(+x, +Limits::max())) return Limits::max();
    return std::cmp_less(+x, +Limits::min()) ? T{Limits::min()} : static_cast<T>(x);
  } else {
    return WEFT_FORWARD(x);
  }
}

}  // namespace detail

#define WEFT_BY_ORDER(name, Rule)                                                           \
  template <class A, class B>                                                               \
    requires detail::Arguments<A, B>                                                        \
  WEFT_INLINE constexpr auto name(A&& a, B&& b) {                                           \
    using T = detail::CommonElement<A, B>;                                                  \
    return detail::apply_rule(#name, detail::Rule{}, detail::unwrapped<T>(WEFT_FORWARD(a)), \
                              detail::unwrapped<T>(WEFT_FORWARD(b)));                       \
  }

/// `a` where `mask` is true and `b` elsewhere. The branch not taken adds exactly 0 to a derivative.
template <class Mask, class A, class B>
  requires detail::Arguments<Mask, A, B>
WEFT_INLINE constexpr auto where(Mask&& mask, A&& a, B&& b) {
  static_assert(std::same_as<detail::ElementOf<Mask>, bool>,
                "weft: the condition of where() is a mask, such as x != 0");
  return detail::apply_rule("where", detail::Where{}, WEFT_FORWARD(mask), WEFT_FORWARD(a),
                            WEFT_FORWARD(b));
}

/// The greater of two, element by element; NaN if either is.
WEFT_BY_ORDER(maximum, Maximum)
/// The lesser of two, element by element; NaN if either is.
WEFT_BY_ORDER(minimum, Minimum)
/// The greater of two, element by element; NaN only if both are.
WEFT_BY_ORDER(fmax, Fmax)

/// The lesser of two, element by element; NaN only if both are.
WEFT_BY_ORDER(fmin, Fmin)

/// With two tensors, `max` is `maximum`.
WEFT_INLINE constexpr auto max(Operand auto&& a, Operand auto&& b) {
  return maximum(WEFT_FORWARD(a), WEFT_FORWARD(b));
}

/// With two tensors, `min` is `minimum`.
WEFT_INLINE constexpr auto min(Operand auto&& a, Operand auto&& b) {
  return minimum(WEFT_FORWARD(a), WEFT_FORWARD(b));
}

// Without these, `std::max` would be the better match for two constants of one type.
// clang-format off
template <Operand X> WEFT_INLINE constexpr auto max(const X& a, const X& b) { return maximum(a, b); }
template <Operand X> WEFT_INLINE constexpr auto min(const X& a, const X& b) { return minimum(a, b); }
// clang-format on

/// `a`, raised to `b` where it is less.
WEFT_BY_ORDER(clamp_min, ClampMin)
/// `a`, lowered to `b` where it is greater.
WEFT_BY_ORDER(clamp_max, ClampMax)

#undef WEFT_BY_ORDER

/// `x` limited to [low, high]; `high` wins if they cross. Either bound may be a tensor or `none`.
template <class X, detail::Bound Low, detail::Bound High = const std::nullopt_t&>
  requires(detail::Arguments<X> && !(detail::Absent<Low> && detail::Absent<High>))
WEFT_INLINE constexpr auto clamp(X&& x, Low&& low, High&& high = none) {
  if constexpr (detail::Absent<High>) {
    return clamp_min(WEFT_FORWARD(x), WEFT_FORWARD(low));
  } else if constexpr (detail::Absent<Low>) {
    return clamp_max(WEFT_FORWARD(x), WEFT_FORWARD(high));
  } else {
    return clamp_max(clamp_min(WEFT_FORWARD(x), WEFT_FORWARD(low)), WEFT_FORWARD(high));
  }
}

/// The options of `clamp`.
struct ClampOptions {
  detail::NamedOnly named_only = {};
  std::optional<double> min = none;
  std::optional<double> max = none;
};

/// `clamp` with named bounds, which take the element type of `x`: `clamp(x, {.max = 1})`.
template <class X>
  requires detail::Arguments<X>
WEFT_INLINE constexpr auto clamp(X&& x, const ClampOptions& options) {
  using T = detail::ElementOf<X>;
  if (!options.min && !options.max) detail::fail("clamp", "give min, max or both");
  return clamp(WEFT_FORWARD(x), detail::bound_as<T>(options.min, false),
               detail::bound_as<T>(options.max, true));
}

/// Another name of `clamp`.
template <class X, class Low = ClampOptions, class... High>
  requires detail::Arguments<X>
WEFT_INLINE constexpr auto clip(X&& x, Low&& low, High&&... high) {
  return clamp(WEFT_FORWARD(x), WEFT_FORWARD(low), WEFT_FORWARD(high)...);
}

/// `x`, with `value` where `mask` is true. The value takes the element type of `x`.
template <class X, class Mask, class V>
  requires detail::Arguments<X, Mask, V>
WEFT_INLINE constexpr auto masked_fill(X&& x, Mask&& mask, V&& value) {
  return where(WEFT_FORWARD(mask), detail::as_type<detail::ElementOf<X>>(WEFT_FORWARD(value)),
               WEFT_FORWARD(x));
}

namespace detail {

struct Heaviside : Composed<ArithmeticRule> {
  template <class X>
  static constexpr auto on_numbers(X x, auto at_zero) {
    return where(x == 0, at_zero, as_type<ElementOf<X>>(x > 0));
  }
};

/// `x` limited to [-limit, limit], and flat from there on. A NaN stays, and keeps its derivative.
WEFT_INLINE constexpr auto saturated(const auto& x, int limit) {
  return where(x >= limit, limit, where(x <= -limit, -limit, x));
}

}  // namespace detail

/// 1 where `a` is positive, `b` where it is 0, and otherwise 0.
WEFT_BINARY(heaviside, Heaviside)

}  // namespace weft::inline WEFT_TARGET
