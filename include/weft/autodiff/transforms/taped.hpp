// Asking reverse mode for a tape.
//
// `grad` first works out the type that its function gives for traced arguments. `taped(f)` answers
// with a graph of the type `NeedsTape`, which whatever is computed from it inherits. `grad` then
// runs its function on the numbers of a tape instead, and those `taped(f)` passes straight to `f`.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/autodiff/transforms/jacobian.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The tag of the first traced leaf of a tree.
template <class Tree>
struct TracedTag : std::type_identity<typename Tree::tag_type> {};
template <class X, class Allocator>
struct TracedTag<std::vector<X, Allocator>> : TracedTag<X> {};
template <class X, class... Rest>
struct TracedTag<std::tuple<X, Rest...>>
    : TracedTag<std::conditional_t<any_leaf<IsTracedLeaf, std::remove_cvref_t<X>>,
                                   std::remove_cvref_t<X>, std::tuple<Rest...>>> {};

/// Stands in for a tape while the type of a result is worked out. Whatever compiles on the numbers
/// of a tape does so on these duals, but not on plain ones.
template <class Tag>
struct AsDuals {
  template <class X>
  WEFT_INLINE constexpr auto operator()(const X& x) const {
    if constexpr (IsTraced<X>) {
      return fixed_of(x) + Dual<ElementOf<X>, 1, Tag>(-0.0);
    } else {
      return x;
    }
  }
};

template <class F>
struct Taped {
  template <class... X>
  WEFT_INLINE constexpr auto operator()(X&&... x) const {
    using Arguments = std::tuple<const std::remove_cvref_t<X>&...>;
    if constexpr (any_leaf<IsTracedLeaf, Arguments> && !any_leaf<IsTensor, Arguments>) {
      using Tag = typename TracedTag<Arguments>::type;
      const auto y = f(map_tree(AsDuals<Taped>{}, x)...);
      using Y = std::remove_const_t<decltype(y)>;
      const auto mark = []<class R>(const R& result) WEFT_LAMBDA {
        static_assert(!Dynamic<R>,
                      "weft: a taped() function of Fixed values cannot use tensors; pass its "
                      "arguments as tensors");
        using Graph = std::conditional_t<IsTraced<R>, Opaque, NeedsTape>;
        if constexpr (kind_of<ElementOf<R>> < Kind::real) {
          return result;
        } else {
          return trace_of<Tag>(component<Taped>(fixed_of(result), -1), Graph{});
        }
      };
      const auto results = tie_results(y);
      return ResultTree<Y>::nest(map_tree(mark, results));
    } else {
      return f(WEFT_FORWARD(x)...);
    }
  }

  F f;
};

}  // namespace detail

/// `f`, but reverse mode records its operations on numbers and `Fixed` values at run time, on a
/// tape from the memory resource. So in `grad(taped(f))`, `f` may loop, reassign and reuse values,
/// and the time is linear in the work. Anywhere else it is simply `f`.
template <detail::GenericFunction F>
constexpr auto taped(F f) {
  return detail::Taped<F>{std::move(f)};
}

}  // namespace weft::inline WEFT_TARGET
