// Conversion, and the user's own pointwise functions.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/expr/several.hpp"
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

template <class F, class... X>
concept Mappable =
    std::is_invocable_v<const F&,
                        const Pack<MapArgument<X, CommonElement<X...>>, simd::register_bytes>&...>;

/// What `F` returns under `map`.
template <class F, class... X>
using MapResult = std::remove_cvref_t<std::invoke_result_t<
    const F&, const Pack<MapArgument<X, CommonElement<X...>>, simd::register_bytes>&...>>;

/// The element type of a result `Y` of such a function.
template <class Y>
using MappedElement = std::conditional_t<Scalar<Y>, DefaultElement<Y>, ElementOf<Y>>;

/// The function that gives result number `J` of `F`.
template <class F, std::size_t J>
struct OneResult {
  WEFT_INLINE constexpr auto operator()(const auto&... x) const {
    return std::get<J>(tie_results(function(x...)));
  }

  F function;
};

/// The formula of `f(x...)`, for `store_several`.
template <class F, class... X>
WEFT_INLINE auto formula_of_call(const F& f, const X&... x) {
  using Common = CommonElement<X...>;
  using Formula = Call<Map<F, Common>, Common, decltype(formula_of<MapArgument<X, Common>>(x))...>;
  static_assert(Formula::inputs <= max_inputs,
                "weft: a statement reads at most 64 tensors; name a part of it with eval()");
  return Formula{{{}, f}, {{formula_of<MapArgument<X, Common>>(x)}...}};
}

/// The results of `f(x...)` as new tensors with elements of the types `T`.
template <class... T, class F, class... X>
std::tuple<Tensor<T>...> map_to_tensors(const char* operation, const F& f, const X&... x) {
  Shape shape;
  const auto meet = [&]<class Y>([[maybe_unused]] const Y& y) {
    if constexpr (Operand<Y>) {
      if (!broadcast_into(shape, y.shape()))
        fail(operation, "shapes ", shape, " and ", y.shape(), " do not broadcast");
    }
  };
  (meet(x), ...);
  std::tuple<Tensor<T>...> results{allocate_tensor<T>(operation, shape)...};
  with_indices<sizeof...(T)>([&](auto... j) {
    store_several(operation, formula_of_call(f, x...), std::tuple_cat(tie_leaves(x)...),
                  std::get<j>(results)...);
  });
  return results;
}

/// `map` of a function that returns the group of results `Y`. Values that are tracked, or that are
/// computed at once, take one `map` for each result.
template <class Y, class F, class... X>
auto map_several(const F& f, const X&... x) {
  return with_indices<ResultTree<Y>::count>([&]<class... J>(J... /*results*/) {
    if constexpr ((Dynamic<X> || ...) && !(Tracked<X> || ...)) {
      return ResultTree<Y>::nest(
          map_to_tensors<MappedElement<ResultAt<J::value, Y>>...>("map", f, x...));
    } else {
      return ResultTree<Y>::nest(std::tuple{eval_unchecked(apply_rule(
          "map", Map<OneResult<F, J::value>, MappedElement<ResultAt<J::value, Y>>>{{}, {f}},
          X(x)...))...});
    }
  });
}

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
/// It receives a `Pack` for each argument, and may use any pointwise function on them. If it
/// returns a `std::tuple`, one loop runs at once, and gives a tuple of tensors.
template <class F, class... X>
  requires detail::Arguments<X...>
auto map(F f, X&&... x) {
  using namespace detail;
  static_assert(Mappable<F, X...>,
                "weft: map() needs a generic lambda, with one `auto` parameter for each tensor");
  if constexpr (Mappable<F, X...>) {
    using Y = MapResult<F, X...>;
    if constexpr (role_of<Y> == Role::foreign) {
      static_assert(Grouped<Y>, "weft: this function must return a number, or a tuple of numbers");
      (require_fresh("map", WEFT_FORWARD(x)), ...);
      return map_several<Y>(f, x...);
    } else {
      return apply_rule("map", Map<F, MappedElement<Y>>{{}, std::move(f)}, WEFT_FORWARD(x)...);
    }
  }
}

/// Writes the results of `map(f, x...)` into the elements of one destination or of a tuple of them,
/// as if all the arguments were read first: `map_into(std::tie(p, v), step, p, v)`. The
/// destinations may not overlap each other. Nothing is allocated unless they differ in shape, or an
/// argument partly overlaps one.
template <detail::Destinations D, class F, class... X>
  requires(sizeof...(X) > 0 && ((Operand<X> || detail::Scalar<X>) && ...))
WEFT_INLINE void map_into(D&& destinations, const F& f, X&&... x) {
  using namespace detail;
  static_assert(
      Mappable<F, X...>,
      "weft: map_into() needs a generic lambda, with an `auto` parameter for each tensor");
  static_assert(!(Tracked<X> || ...),
                "weft: map_into() would drop a derivative; assign the results of map()");
  if constexpr (Mappable<F, X...> && !(Tracked<X> || ...)) {
    (require_fresh("map_into", WEFT_FORWARD(x)), ...);
    const auto write = [&]<class... C>(const C&... targets) WEFT_LAMBDA {
      if constexpr (fit_into<MapResult<F, X...>, C...>()) {
        if (!store_several("map_into", formula_of_call(f, x...), std::tuple_cat(tie_leaves(x)...),
                           targets...))
          copy_each("map_into", map_to_tensors<ElementOf<C>...>("map_into", f, x...), targets...);
      }
    };
    write_destinations("map_into", WEFT_FORWARD(destinations), write);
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
