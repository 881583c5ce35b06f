// Conversion, and the user's own pointwise functions.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/expr/apply.hpp"
#include "weft/ops/pointwise/arithmetic.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The element type in which `map` passes an argument. A tensor keeps its own, and a scalar takes
/// the common type of all the arguments.
template <class X, class Common>
using MapArgument = std::conditional_t<Scalar<X>, Common, ElementOf<X>>;

template <class F, class T>
struct Map : Composed<ArithmeticRule> {
  template <std::size_t I, class X, class Common>
  using Argument = MapArgument<X, Common>;
  template <class Common>
  using Result = T;

  WEFT_INLINE constexpr auto on_numbers(const auto&... x) const { return function(x...); }

  F function;
};

}  // namespace detail

/// The elements of `x` as `T`. Real numbers are truncated towards zero, integers wrap, and complex
/// numbers give their real parts.
template <Element T, class X>
  requires detail::Arguments<X>
WEFT_INLINE constexpr auto cast(X&& x) {
  return detail::apply_rule("cast", detail::Cast<T>{}, WEFT_FORWARD(x));
}

/// `x`, converted to the element type of `other`.
template <Operand Other>
constexpr auto type_as(Operand auto&& x, const Other& /*other*/) {
  return cast<detail::ElementOf<Other>>(WEFT_FORWARD(x));
}

/// Fuses the generic lambda `f` into the expression: `map([](auto a, auto b) { ... }, x, y)`.
/// It receives a `Pack` for each argument, and may use any pointwise function on them.
template <class F, class... X>
  requires detail::Arguments<X...>
auto map(F f, X&&... x) {
  using namespace detail;
  using Common = CommonElement<X...>;
  constexpr bool callable =
      std::is_invocable_v<const F&, const Pack<MapArgument<X, Common>, simd::register_bytes>&...>;
  static_assert(callable,
                "weft: map() needs a generic lambda, with one `auto` parameter for each tensor");
  if constexpr (callable) {
    using Y = std::invoke_result_t<const F&,
                                   const Pack<MapArgument<X, Common>, simd::register_bytes>&...>;
    using T = std::conditional_t<Scalar<Y>, DefaultElement<Y>, ElementOf<Y>>;
    return apply_rule("map", Map<F, T>{{}, std::move(f)}, WEFT_FORWARD(x)...);
  }
}

// Defines a compound assignment for `Pack`s and `Dual`s.
#define WEFT_NUMBER_ASSIGNMENT(symbol)                              \
  template <detail::Number A, class B>                              \
  WEFT_INLINE constexpr A& operator symbol##=(A & a, const B & b) { \
    return a = a symbol b;                                          \
  }
/// Compound assignment for numbers such as `Pack`s and `Dual`s: `a += b` is `a = a + b`.
WEFT_NUMBER_ASSIGNMENT(+)
WEFT_NUMBER_ASSIGNMENT(-)
WEFT_NUMBER_ASSIGNMENT(*)
WEFT_NUMBER_ASSIGNMENT(/)
WEFT_NUMBER_ASSIGNMENT(%)
#undef WEFT_NUMBER_ASSIGNMENT

}  // namespace weft::inline WEFT_TARGET
