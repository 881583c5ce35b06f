// The derivatives of a function of items, which are themselves functions of items.
//
// For `f(a, b)` with both arguments active,
//
//     Pushed    takes (a, b, ta, tb), and gives the results of f and then their tangents;
//     Pulled    takes (a, b, g), with a cotangent g for each real result, and gives both gradients.
//
// So the derivative of a `vmap` is another `vmap`, and `f` runs once in it for all its arguments.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

#include "weft/autodiff/transforms/grad.hpp"
#include "weft/autodiff/transforms/taped.hpp"
#include "weft/expr/results.hpp"

namespace weft::detail {

template <InputSet Set, class Ranks = std::make_index_sequence<std::popcount(Set)>>
struct MembersOf;
template <InputSet Set, std::size_t... K>
struct MembersOf<Set, std::index_sequence<K...>> {
  using type = std::index_sequence<member_of(Set, K)...>;
};

/// The numbers of the members of `Set`, as a `std::index_sequence`.
template <InputSet Set>
using IndicesIn = typename MembersOf<Set>::type;

/// The results in a `Y` that have derivatives.
template <class Y>
inline constexpr InputSet real_results = with_indices<ResultTree<Y>::count>([]<class... J>(J...) {
  return ((InputSet{kind_of<ElementOf<ResultAt<J::value, Y>>> >= Kind::real} << J::value) | ... |
          0);
});

/// `f` of the first `Arity` entries of the tuple `all`, with others in place of the `Active` ones.
template <std::size_t Arity, InputSet Active>
WEFT_INLINE auto call_replacing(const auto& f, const auto& all, const auto&... active) {
  const Tuple<decltype(active)...> others{{active}...};
  const auto argument = [&]<class I>(I /*number*/) WEFT_LAMBDA -> const auto& {
    if constexpr (subset(Active, I::value, 1) != 0) {
      return at<rank_in(Active, I::value)>(others);
    } else {
      return at<I::value>(all);
    }
  };
  return with_indices<Arity>([&](auto... i) WEFT_LAMBDA { return f(argument(i)...); });
}

template <class F, std::size_t Arity, InputSet Active>
struct Pushed {
  template <class... X>
  WEFT_INLINE auto operator()(const X&... x) const {
    const Tuple<const X&...> all{{x}...};
    const auto y = with_indices(IndicesIn<Active>{}, [&]<class... I>(I... /*active*/) WEFT_LAMBDA {
      return call_replacing<Arity, Active>(
          f, all,
          perturbed<Pushed>(at<I::value>(all), at<Arity + rank_in(Active, I::value)>(all))...);
    });
    return std::apply(
        [](const auto&... result) WEFT_LAMBDA {
          return std::tuple{component<Pushed>(as_fixed(result), -1)...,
                            component<Pushed>(as_fixed(result), 0)...};
        },
        tie_results(y));
  }

  F f;
};

template <class F>
inline constexpr bool is_pushed = false;
template <class F, std::size_t Arity, InputSet Active>
inline constexpr bool is_pushed<Pushed<F, Arity, Active>> = true;

/// The inner product of the results of `f` and their cotangents, as a function of the active
/// arguments. Without cotangents it is the only result.
template <class F, std::size_t Arity, InputSet Active, class... X>
struct InnerProduct {
  WEFT_INLINE auto operator()(const auto&... active) const {
    const auto y = call_replacing<Arity, Active>(f, all, active...);
    const auto results = tie_results(y);
    if constexpr (sizeof...(X) == Arity) {
      return sum(as_fixed(std::get<0>(results)));
    } else {
      constexpr InputSet real = real_results<std::remove_const_t<decltype(y)>>;
      return with_indices(IndicesIn<real>{}, [&]<class... J>(J... /*results*/) WEFT_LAMBDA {
        return (
            sum(as_fixed(std::get<J::value>(results)) * at<Arity + rank_in(real, J::value)>(all)) +
            ...);
      });
    }
  }

  const F& f;
  Tuple<const X&...> all;
};

/// Without cotangents, it gives the value of `f` too, before the gradients.
template <class F, std::size_t Arity, InputSet Active>
struct Pulled {
  template <class... X>
  WEFT_INLINE auto operator()(const X&... x) const {
    const InnerProduct<F, Arity, Active, X...> product{f, {{x}...}};
    const auto both =
        with_indices(IndicesIn<Active>{}, [&]<class... I>(I... /*active*/) WEFT_LAMBDA {
          // A graph that is a type cannot follow a tangent, but a tape can.
          if constexpr (is_pushed<F>) {
            return value_and_grad(taped(product))(at<I::value>(product.all)...);
          } else {
            return value_and_grad(product)(at<I::value>(product.all)...);
          }
        });
    if constexpr (sizeof...(X) == Arity) {
      return both;
    } else {
      return both.gradient;
    }
  }

  F f;
};

/// Takes a number and a slope for each active argument, and gives their products.
struct TimesSlopes {
  WEFT_INLINE auto operator()(const auto& g, const auto&... slopes) const {
    return std::tuple{chain(g, slopes)...};
  }
};

}  // namespace weft::detail
