// The results of a user's function, of which there may be several, in nested groups.
//
// For a `y` of `std::tuple<A, ValueAndGradient<B, C>>`, `tie_results(y)` refers to its A, B and C.
// From three tensors, `ResultTree<Y>::nest` makes a
// `std::tuple<Tensor, ValueAndGradient<Tensor, Tensor>>`.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/core/unroll.hpp"

namespace weft::detail {

/// Whether `Y` is a template over the types of its two or three members, which are all results.
template <class Y>
inline constexpr bool is_struct_of_results = false;
template <class A, class B>
inline constexpr bool is_struct_of_results<std::pair<A, B>> = true;

template <class Y>
struct ResultTree {
  static constexpr std::size_t count = 1;

  WEFT_INLINE static constexpr std::tuple<const Y&> tie(const Y& y) { return {y}; }

  /// The entries of the tuple `flat` from number `First` on, grouped as in a `Y`.
  template <std::size_t First = 0>
  static constexpr auto nest(auto&& flat) {
    return std::move(std::get<First>(flat));
  }
};

template <class Y>
WEFT_INLINE constexpr auto tie_results(const Y& y) {
  return ResultTree<Y>::tie(y);
}

template <template <class...> class Group, class Indices, class... Y>
struct GroupOfResults;

template <template <class...> class Group, std::size_t... I, class... Y>
struct GroupOfResults<Group, std::index_sequence<I...>, Y...> {
  static constexpr std::size_t count = (ResultTree<Y>::count + ... + 0);

  template <std::size_t K>
  static constexpr std::size_t first = ((I < K ? ResultTree<Y>::count : 0) + ... + 0);

  template <class G>
  WEFT_INLINE static constexpr auto tie(const G& y) {
    if constexpr (!is_struct_of_results<G>) {
      return std::tuple_cat(tie_results(std::get<I>(y))...);
    } else if constexpr (sizeof...(Y) == 2) {
      const auto& [a, b] = y;
      return std::tuple_cat(tie_results(a), tie_results(b));
    } else {
      const auto& [a, b, c] = y;
      return std::tuple_cat(tie_results(a), tie_results(b), tie_results(c));
    }
  }

  template <std::size_t First = 0>
  static constexpr auto nest(auto&& flat) {
    return Group<decltype(ResultTree<Y>::template nest<First + first<I>>(flat))...>{
        ResultTree<Y>::template nest<First + first<I>>(flat)...};
  }
};

template <class... Y>
struct ResultTree<std::tuple<Y...>>
    : GroupOfResults<std::tuple, std::index_sequence_for<Y...>, std::remove_cvref_t<Y>...> {};

template <template <class...> class Struct, class... Y>
  requires is_struct_of_results<Struct<Y...>>
struct ResultTree<Struct<Y...>> : GroupOfResults<Struct, std::index_sequence_for<Y...>, Y...> {};

template <class Y>
concept Grouped = !std::is_same_v<decltype(tie_results(std::declval<Y>())), std::tuple<const Y&>>;

/// The type of result number `J`.
template <std::size_t J, class Y>
using ResultAt =
    std::remove_cvref_t<std::tuple_element_t<J, decltype(tie_results(std::declval<Y>()))>>;

}  // namespace weft::detail
