// Operations whose result is one of their arguments.
#pragma once

#include <concepts>
#include <limits>
#include <optional>
#include <type_traits>

#include "weft/expr/apply.hpp"
#include "weft/ops/options.hpp"
#include "weft/simd/arithmetic.hpp"

namespace weft {
namespace detail {

struct Where : ArithmeticRule {
  template <std::size_t I, class X, class Common>
  using Argument = std::conditional_t<I == 0, bool, Numeric<Common>>;

  static constexpr auto value(auto mask, auto a, auto b) { return simd::select(mask, a, b); }
  static constexpr auto slope(Second, auto mask, auto /*a*/, auto /*b*/, auto /*y*/) {
    return mask;
  }
  static constexpr auto slope(Third, auto mask, auto /*a*/, auto /*b*/, auto /*y*/) {
    return !mask;
  }
};

/// At a tie the arguments share the derivative equally, and a NaN passes it to both.
template <class X>
WEFT_INLINE constexpr auto share(X greater, auto lesser) {
  return only_where(!(greater < lesser), where(greater == lesser, Single<ElementOf<X>>{0.5}, 1));
}

struct Maximum : ArithmeticRule {
  static constexpr auto value(auto a, auto b) { return simd::maximum(a, b); }
  static constexpr auto slope(First, auto a, auto b, auto /*y*/) { return share(a, b); }
  static constexpr auto slope(Second, auto a, auto b, auto /*y*/) { return share(b, a); }
};

struct Minimum : ArithmeticRule {
  static constexpr auto value(auto a, auto b) { return simd::minimum(a, b); }
  static constexpr auto slope(First, auto a, auto b, auto /*y*/) { return share(b, a); }
  static constexpr auto slope(Second, auto a, auto b, auto /*y*/) { return share(a, b); }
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

struct Relu : NumberRule {
  template <class R>
  static constexpr R value(R x) {
    return simd::select(x < R(0), R(0), x);
  }
  static constexpr auto slope(auto x, auto /*y*/) { return !(x <= 0); }
};

template <class X>
concept Absent = std::same_as<std::remove_cvref_t<X>, std::nullopt_t>;

/// An optional bound as a `T`. One that is absent, or beyond what `T` holds, is the end of its
/// range.
template <class T>
constexpr T bound_as(std::optional<double> bound, bool upper) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::floating_point<T>) {
    return bound ? static_cast<T>(*bound) : upper ? Limits::infinity() : -Limits::infinity();
  } else {
    if (bound ? *bound >= static_cast<double>(Limits::max()) : upper) return Limits::max();
    return bound > static_cast<double>(Limits::min()) ? convert_scalar<T>(*bound) : Limits::min();
  }
}

}  // namespace detail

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
WEFT_BINARY(maximum, Maximum)
/// The lesser of two, element by element; NaN if either is.
WEFT_BINARY(minimum, Minimum)
/// `a`, raised to `b` where it is less.
WEFT_BINARY(clamp_min, ClampMin)
/// `a`, lowered to `b` where it is greater.
WEFT_BINARY(clamp_max, ClampMax)
/// max(x, 0), with slope 0 at 0.
WEFT_UNARY(relu, Relu)

/// `x` limited to [low, high]; `high` wins if they cross. Either bound may be a tensor or `none`.
template <class X, class Low, class High = const std::nullopt_t&>
  requires detail::Arguments<X> &&
           (!detail::Absent<Low> || !detail::Absent<High>)
           WEFT_INLINE constexpr auto clamp(X&& x, Low&& low, High&& high = none)
             requires(detail::Arguments<X, Low> || detail::Absent<Low>)
{
  if constexpr (detail::Absent<High>) {
    return clamp_min(WEFT_FORWARD(x), WEFT_FORWARD(low));
  } else if constexpr (detail::Absent<Low>) {
    return clamp_max(WEFT_FORWARD(x), WEFT_FORWARD(high));
  } else {
    return clamp_max(clamp_min(WEFT_FORWARD(x), WEFT_FORWARD(low)), WEFT_FORWARD(high));
  }
}

struct ClampOptions {
  detail::NamedOnly named_only = {};
  std::optional<double> min = none;
  std::optional<double> max = none;
};

/// The same with named bounds, which take the element type of `x`: `clamp(x, {.max = 1})`.
template <class X>
  requires detail::Arguments<X>
WEFT_INLINE constexpr auto clamp(X&& x, const ClampOptions& options) {
  using T = detail::ElementOf<X>;
  if (!options.min && !options.max) detail::fail("clamp", "give min, max or both");
  return clamp(WEFT_FORWARD(x), detail::bound_as<T>(options.min, false),
               detail::bound_as<T>(options.max, true));
}

}  // namespace weft
