// Sums, products, quotients and roots.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "weft/expr/apply.hpp"
#include "weft/ops/options.hpp"
#include "weft/simd/arithmetic.hpp"
#include "weft/simd/x86.hpp"

namespace weft::inline WEFT_TARGET {

/// The factor `alpha` of `add`, `sub`, `rsub`, `index_add`, `elu` and `celu`.
struct AlphaOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal alpha = 1;  ///< must be whole when adding or subtracting integers
};

/// The options of `addcmul` and `addcdiv`.
struct ValueOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal value = 1;  ///< the factor of the product or the quotient
};

namespace detail {

struct Add : ArithmeticRule {
  static constexpr auto value(auto a, auto b) { return simd::add(a, b); }
  static constexpr auto slope(auto /*either*/, auto /*a*/, auto /*b*/, auto /*y*/) { return 1; }
};

struct Sub : NumberRule {
  static constexpr auto value(auto a, auto b) { return simd::subtract(a, b); }
  static constexpr auto slope(First, auto /*a*/, auto /*b*/, auto /*y*/) { return 1; }
  static constexpr auto slope(Second, auto /*a*/, auto /*b*/, auto /*y*/) { return -1; }
};

struct Mul : ArithmeticRule {
  static constexpr auto value(auto a, auto b) { return simd::multiply(a, b); }
  static constexpr auto slope(First, auto /*a*/, auto b, auto /*y*/) { return b; }
  static constexpr auto slope(Second, auto a, auto /*b*/, auto /*y*/) { return a; }
};

/// The product of the chain rule, in which a factor of 0 wins over an infinite or NaN one. This is
/// how a branch that was not taken stays out of a derivative, in either mode.
struct Chain : Mul {
  template <class R>
  static constexpr R value(R a, R b) {
    return simd::zero_with(simd::zero_with(a * b, a), b);
  }
};

template <class D, class Factor>
WEFT_INLINE constexpr auto chain(const D& d, const Factor& factor) {
  return apply_rule("", std::conditional_t<Scalar<Factor>, Mul, Chain>{}, d, factor);
}

/// a + scale * b.
struct AddScaled : ArithmeticRule {
  static constexpr auto value(auto a, auto b, auto scale) {
    return simd::add(a, simd::multiply(scale, b));
  }
  static constexpr auto slope(First, auto /*a*/, auto /*b*/, auto /*scale*/, auto /*y*/) {
    return 1;
  }
  static constexpr auto slope(Second, auto /*a*/, auto /*b*/, auto scale, auto /*y*/) {
    return scale;
  }
};

template <class A, class B>
WEFT_INLINE constexpr auto add_scaled(const char* operation, A&& a, B&& b, double scale) {
  using T = CommonElement<A, B>;
  if constexpr (std::integral<T>) {
    const auto whole = convert_scalar<Int>(scale);
    if (static_cast<double>(whole) != scale) {
      fail(operation, "integers cannot be scaled by ", scale);
    }
    return apply_rule(operation, AddScaled{}, WEFT_FORWARD(a), WEFT_FORWARD(b),
                      convert_scalar<T>(whole));
  } else {
    return apply_rule(operation, AddScaled{}, WEFT_FORWARD(a), WEFT_FORWARD(b), scale);
  }
}

/// x + scale * term(a, b). The term has the promoted type, or `float` where 16 bits could overflow.
template <class X, class A, class B>
WEFT_INLINE constexpr auto add_term(const char* operation, const auto& term, X&& x, A&& a, B&& b,
                                    double scale) {
  using T = CommonElement<X, A, B>;
  using Wide = std::conditional_t<Narrow<T>, float, T>;
  const auto second = [&]() WEFT_LAMBDA {
    if constexpr (Scalar<A> && Scalar<B>) {
      return unwrap(apply_rule(operation, term, number(as_type<Wide>(a)), as_type<Wide>(b)));
    } else {
      return apply_rule(operation, term, as_type<Wide>(WEFT_FORWARD(a)),
                        as_type<Wide>(WEFT_FORWARD(b)));
    }
  };
  auto total = add_scaled(operation, WEFT_FORWARD(x), second(), scale);
  if constexpr (Narrow<T>) {
    return as_type<T>(std::move(total));
  } else {
    return total;
  }
}

/// The result is measured from the nearer end, so that both ends are exact. Where `end - start`
/// overflows, half of it is used with twice the weight.
struct Lerp : Composed<> {
  template <class X>
  static constexpr auto on_numbers(X start, auto end, auto weight) {
    const auto early = abs(weight) < 0.5;
    const auto part = where(early, weight, weight - 1);
    const auto halves = abs(end - start) > std::numeric_limits<PartOf<ElementOf<X>>>::max();
    return where(early, start, end) +
           where(halves, 2 * part, part) * where(halves, 0.5 * end - 0.5 * start, end - start);
  }
};

struct Div : RealRule {
  static constexpr auto value(auto a, auto b) { return simd::divide(a, b); }
  static constexpr auto times_slope(First, auto d, auto /*a*/, auto b, auto /*y*/) { return d / b; }

  /// -d y / b, in an order that stays in range: a `b` above 1 divides the larger of `d` and `y`,
  /// and a `b` below 1 divides the smaller.
  static constexpr auto times_slope(Second, auto d, auto /*a*/, auto b, auto y) {
    const auto divides_d = (abs(d) > abs(y)) == (abs(b) > 1);
    return -chain(where(divides_d, d, y) / b, where(divides_d, y, d));
  }
};

struct Neg : NumberRule {
  static constexpr auto value(auto x) { return simd::negate(x); }
  static constexpr auto slope(auto /*x*/, auto /*y*/) { return -1; }
};

struct Abs : NumberRule {
  template <class Common>
  using Result = PartOf<Common>;

  static constexpr auto value(auto x) { return simd::abs(x); }

  template <class X>
  static constexpr auto slope(X x, auto /*y*/) {
    if constexpr (Complex<ElementOf<X>>) {
      return conj(sgn(x));
    } else {
      return sign(x);
    }
  }
};

struct Sign : ArithmeticRule {
  template <class R>
  static constexpr R value(R x) {
    return simd::select(x > R(0), R(1), simd::select(x < R(0), simd::negate(R(1)), R(0)));
  }
  static constexpr auto slope(auto /*x*/, auto /*y*/) { return false; }
};

struct Square : ArithmeticRule {
  template <class Common>
  using Result = WithScalar<Common, int>;
  static constexpr auto value(auto x) { return simd::multiply(x, x); }
  static constexpr auto slope(auto x, auto /*y*/) { return 2 * x; }
};

struct Reciprocal : RealRule {
  static constexpr auto value(auto x) { return simd::divide(decltype(x)(1), x); }
  static constexpr auto times_slope(First, auto d, auto /*x*/, auto y) { return -chain(d, y) * y; }
};

struct Sqrt : RealRule {
  static constexpr auto value(auto x) { return simd::sqrt(x); }
  static constexpr auto slope(auto /*x*/, auto y) { return 0.5 / y; }
};

/// The root of a sum of squares, which is given slope 0 at 0.
struct Length : Sqrt {
  static constexpr auto slope(auto x, auto y) {
    return only_where(x != 0, 0.5 / where(x != 0, y, 1));
  }
};

struct Rsqrt : RealRule {
  static constexpr auto value(auto x) { return Reciprocal::value(simd::sqrt(x)); }
  static constexpr auto times_slope(First, auto d, auto /*x*/, auto y) {
    return chain(-0.5 * d, y) * y * y;
  }
};

}  // namespace detail

/// a + b. Integers wrap.
WEFT_BINARY_OPERATOR(add, +, Add)
/// a - b. Integers wrap.
WEFT_BINARY_OPERATOR(sub, -, Sub)
/// a * b, element by element. Integers wrap.
WEFT_BINARY_OPERATOR(mul, *, Mul)
/// a / b. This is true division: integers give `float`.
WEFT_BINARY_OPERATOR(div, /, Div)
/// -x.
WEFT_UNARY_OPERATOR(neg, -, Neg)
/// +x, which is `x`.
template <class X>
  requires detail::Arguments<X>
WEFT_INLINE constexpr auto positive(X&& x) {
  return detail::apply_rule("positive", detail::Cast<detail::ElementOf<X>>{}, WEFT_FORWARD(x));
}

/// |x|, with slope 0 at 0.
WEFT_UNARY(abs, Abs)
/// -1, 0 or 1. NaN gives 0.
WEFT_UNARY(sign, Sign)
/// x * x, with `x` computed once.
WEFT_UNARY(square, Square)
/// 1 / x.
WEFT_UNARY(reciprocal, Reciprocal)
/// The square root, correctly rounded.
WEFT_UNARY(sqrt, Sqrt)
/// 1 / sqrt(x).
WEFT_UNARY(rsqrt, Rsqrt)

/// Another name for `sub`.
WEFT_BINARY(subtract, Sub)
/// Another name for `mul`.
WEFT_BINARY(multiply, Mul)
/// Another name for `div`.
WEFT_BINARY(divide, Div)
/// Another name for `div`, without a rounding mode.
WEFT_BINARY(true_divide, Div)
/// Another name for `neg`.
WEFT_UNARY(negative, Neg)
/// Another name for `neg`.
WEFT_UNARY(negate, Neg)
/// Another name for `abs`.
WEFT_UNARY(absolute, Abs)
/// Another name for `abs`.
WEFT_UNARY(fabs, Abs)

#define WEFT_WITH_ALPHA(name, first, second, sign)                              \
  template <class A, class B>                                                   \
    requires detail::Arguments<A, B>                                            \
  WEFT_INLINE constexpr auto name(A&& a, B&& b, const AlphaOptions& options) {  \
    return detail::add_scaled(#name, WEFT_FORWARD(first), WEFT_FORWARD(second), \
                              (sign) * options.alpha);                          \
  }

/// a + alpha * b.
WEFT_WITH_ALPHA(add, a, b, 1)

/// a - alpha * b.
WEFT_WITH_ALPHA(sub, a, b, -1)
WEFT_WITH_ALPHA(subtract, a, b, -1)

/// b - alpha * a.
WEFT_WITH_ALPHA(rsub, b, a, -1)

#undef WEFT_WITH_ALPHA

/// b - a.
template <class A, class B>
  requires detail::Arguments<A, B>
WEFT_INLINE constexpr auto rsub(A&& a, B&& b) {
  return sub(WEFT_FORWARD(b), WEFT_FORWARD(a));
}

/// x + value * a * b.
template <class X, class A, class B>
  requires detail::Arguments<X, A, B>
WEFT_INLINE constexpr auto addcmul(X&& x, A&& a, B&& b, const ValueOptions& options = {}) {
  return detail::add_term("addcmul", detail::Mul{}, WEFT_FORWARD(x), WEFT_FORWARD(a),
                          WEFT_FORWARD(b), options.value);
}

/// x + value * a / b.
template <class X, class A, class B>
  requires detail::Arguments<X, A, B>
WEFT_INLINE constexpr auto addcdiv(X&& x, A&& a, B&& b, const ValueOptions& options = {}) {
  return detail::add_term("addcdiv", detail::Div{}, WEFT_FORWARD(x), WEFT_FORWARD(a),
                          WEFT_FORWARD(b), options.value);
}

/// start + weight * (end - start).
template <class A, class B, class W>
  requires detail::Arguments<A, B, W>
WEFT_INLINE constexpr auto lerp(A&& start, B&& end, W&& weight) {
  return detail::apply_rule("lerp", detail::Lerp{}, WEFT_FORWARD(start), WEFT_FORWARD(end),
                            WEFT_FORWARD(weight));
}

}  // namespace weft::inline WEFT_TARGET
