// Arguments and results that come in tuples and vectors, nested to any depth.
#pragma once

#include <cstddef>
#include <memory_resource>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/core/memory.hpp"
#include "weft/expr/primitive.hpp"

namespace weft::detail {

template <class X>
inline constexpr bool is_vector = false;
template <class X, class Allocator>
inline constexpr bool is_vector<std::vector<X, Allocator>> = true;

/// An empty list of `Y` of the same kind as `list`. If that has a memory resource, it is the
/// current one.
template <class Y, class X, class A>
auto list_like(const std::vector<X, A>& /*list*/) {
  if constexpr (std::is_same_v<A, std::allocator<X>>) {
    return std::vector<Y>();
  } else {
    return std::pmr::vector<Y>(current_resource());
  }
}

/// A tree like `tree`, of `f` applied to each of its leaves and to those of `others`.
template <class F, class Tree, class... Others>
WEFT_INLINE constexpr auto map_tree(const F& f, Tree& tree, const Others&... others) {
  using Type = std::remove_const_t<Tree>;
  if constexpr (is_tuple<Type>) {
    const auto one = [&]<std::size_t I>(std::integral_constant<std::size_t, I>) WEFT_LAMBDA {
      return map_tree(f, std::get<I>(tree), std::get<I>(others)...);
    };
    return [&]<std::size_t... I>(std::index_sequence<I...>) WEFT_LAMBDA {
      return std::tuple<decltype(one(std::integral_constant<std::size_t, I>{}))...>{
          one(std::integral_constant<std::size_t, I>{})...};
    }(std::make_index_sequence<std::tuple_size_v<Type>>{});
  } else if constexpr (is_vector<Type>) {
    if (((others.size() != tree.size()) || ...))
      fail("transform", "two lists of tensors differ in length");
    auto result = list_like<decltype(map_tree(f, tree[0], others[0]...))>(tree);
    reserve("transform", result, std::ssize(tree));
    for (std::size_t i = 0; i < tree.size(); ++i)
      result.push_back(map_tree(f, tree[i], others[i]...));
    return result;
  } else {
    return f(tree, others...);
  }
}

/// Calls `f` on each leaf of `tree`, with those of `others`.
template <class F, class Tree, class... Others>
void for_each_leaf(const F& f, Tree& tree, const Others&... others) {
  map_tree([&](auto&... leaves) { return f(leaves...), 0; }, tree, others...);
}

/// Whether `Test<Leaf>::value` holds for some leaf of a tree.
template <template <class> class Test, class Tree>
inline constexpr bool any_leaf = Test<Tree>::value;
template <template <class> class Test, class... X>
inline constexpr bool any_leaf<Test, std::tuple<X...>> =
    (any_leaf<Test, std::remove_cvref_t<X>> || ...);
template <template <class> class Test, class X, class Allocator>
inline constexpr bool any_leaf<Test, std::vector<X, Allocator>> = any_leaf<Test, X>;

/// The only entry of a tuple of one, and any other tuple as it is.
template <class... X>
WEFT_INLINE constexpr auto one_or_all(std::tuple<X...> entries) {
  if constexpr (sizeof...(X) == 1) {
    return std::get<0>(std::move(entries));
  } else {
    return entries;
  }
}

template <class X>
constexpr auto as_tuple(X x) {
  if constexpr (is_tuple<X>) {
    return x;
  } else {
    return std::tuple<X>(std::move(x));
  }
}

}  // namespace weft::detail
