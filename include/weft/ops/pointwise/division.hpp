// Whole quotients and remainders.
#pragma once

#include <concepts>
#include <string_view>

#include "weft/ops/pointwise/compare.hpp"
#include "weft/ops/pointwise/rounding.hpp"
#include "weft/ops/pointwise/select.hpp"
#include "weft/ops/reduce/logical.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `div` and `divide`.
struct DivOptions {
  detail::NamedOnly named_only = {};
  std::string_view rounding_mode;  ///< "trunc" or "floor"
};

namespace detail {

struct IntegerQuotient : NumberRule {
  static constexpr auto value(auto a, auto b) { return simd::quotient(a, b); }
};

struct Fmod : NumberRule {
  template <class R>
  static constexpr R value(R a, R b) {
    if constexpr (std::floating_point<R> || simd::RealRegister<R>) {
      return simd::fmod(a, b);
    } else {
      return simd::subtract(a, simd::multiply(simd::quotient(a, b), b));
    }
  }
  static constexpr auto slope(First, auto /*a*/, auto /*b*/, auto /*y*/) { return 1; }
  static constexpr auto slope(Second, auto a, auto b, auto y) { return round((y - a) / b); }
};

/// Where the quotient is negative and not whole, so that its floor is one below its truncation.
WEFT_INLINE constexpr auto rounds_down(const auto& rest, const auto& b) {
  return rest != 0 && (rest < 0) != (b < 0);
}

struct Remainder : Composed<NumberRule> {
  static constexpr auto on_numbers(auto a, auto b) {
    const auto rest = apply_rule("", Fmod{}, a, b);
    return where(rounds_down(rest, b), rest + b, rest);
  }
};

/// A real quotient comes from the exact remainder, as in Python: 1 // 0.1 is 9, not 10.
struct WholeQuotient : Composed<NumberRule> {
  template <class A>
  constexpr auto on_numbers(A a, auto b) const {
    if constexpr (std::integral<ElementOf<A>>) {
      const auto quotient = apply_rule("", IntegerQuotient{}, a, b);
      return floors ? where(rounds_down(a - quotient * b, b), quotient - 1, quotient) : quotient;
    } else {
      const auto truncated = trunc(a / b);
      if (!floors) return truncated;
      const auto rest = apply_rule("", Fmod{}, a, b);
      const auto whole = round((a - rest) / b);
      const auto floored = where(rounds_down(rest, b), whole - 1, whole);
      return where(b == 0 || floored == 0, truncated * where(b == 0, Single<ElementOf<A>>(1), 0),
                   floored);
    }
  }

  bool floors;
};

struct IntegerRule : ArithmeticRule {
  template <class Common>
  static constexpr bool accepts = Integer<Common>;
};

struct Gcd : IntegerRule {
  static constexpr auto value(auto a, auto b) {
    return simd::on_lanes([](auto x, auto y) { return simd::common_divisor(x, y); }, a, b);
  }
};

struct Lcm : IntegerRule {
  static constexpr auto value(auto a, auto b) {
    return simd::on_lanes([](auto x, auto y) { return simd::common_multiple(x, y); }, a, b);
  }
};

/// Checks integer divisors for 0 before anything is written. The kernel checks too, but only after
/// it may have written some results.
template <class Rule, class A, class B>
WEFT_INLINE constexpr auto divide_by(const char* operation, const Rule& rule, A&& a, B&& b) {
  using T = CommonElement<A, B>;
  if constexpr (std::integral<T> && Dynamic<B>) {
    if (!all(std::remove_cvref_t<B>(b)).item()) simd::division_by_zero(operation);
  } else if constexpr (std::integral<T> && Scalar<B>) {
    if (convert_scalar<T>(b) == 0) simd::division_by_zero(operation);
  } else if constexpr (std::integral<T> && Dynamic<A>) {
    if (!all(Tensor(b)).item()) simd::division_by_zero(operation);
  }
  return apply_rule(operation, rule, WEFT_FORWARD(a), WEFT_FORWARD(b));
}

}  // namespace detail

#define WEFT_DIVISION(name, label, ...)                                                     \
  template <class A, class B>                                                               \
    requires detail::Arguments<A, B>                                                        \
  WEFT_INLINE constexpr auto name(A&& a, B&& b) {                                           \
    return detail::divide_by(label, detail::__VA_ARGS__, WEFT_FORWARD(a), WEFT_FORWARD(b)); \
  }

/// The remainder that has the sign of `a`, as in C. Integer division by zero is an error.
WEFT_DIVISION(fmod, "fmod", Fmod{})

/// The remainder that has the sign of `b`, as in Python.
WEFT_DIVISION(remainder, "remainder", Remainder{})
/// `remainder(a, b)`. Unlike C++'s operator on integers, its result has the sign of `b`.
WEFT_DIVISION(operator%, "remainder", Remainder{})

/// The floor of a / b, in the type of the arguments.
WEFT_DIVISION(floor_divide, "floor_divide", WholeQuotient{{}, true})

#undef WEFT_DIVISION

// These two take their arguments by value. Only so are they preferred to their namesakes in `std`,
// which accept anything, and which the types within an expression bring into view.

/// The greatest common divisor of integers. That of 0 and 0 is 0.
template <class A, class B>
  requires detail::Arguments<A, B>
WEFT_INLINE constexpr auto gcd(A a, B b) {
  return detail::apply_rule("gcd", detail::Gcd{}, a, b);
}

/// The least common multiple of integers.
template <class A, class B>
  requires detail::Arguments<A, B>
WEFT_INLINE constexpr auto lcm(A a, B b) {
  return detail::apply_rule("lcm", detail::Lcm{}, a, b);
}

/// a / b as a whole number, in the type of the arguments.
template <class A, class B>
  requires detail::Arguments<A, B>
auto div(A&& a, B&& b, const DivOptions& options) {
  using namespace detail;
  const int mode = choice_of("div", "rounding_mode", options.rounding_mode, {"trunc", "floor"});
  return divide_by("div", WholeQuotient{{}, mode == 1}, WEFT_FORWARD(a), WEFT_FORWARD(b));
}

template <class A, class B>
  requires detail::Arguments<A, B>
auto divide(A&& a, B&& b, const DivOptions& options) {
  return div(WEFT_FORWARD(a), WEFT_FORWARD(b), options);
}

}  // namespace weft::inline WEFT_TARGET
