// How many times over a value is being differentiated.
//
// An operation that finds its result by iterating does so on plain values. It then adds as many
// terms of the result's Taylor series as the derivatives of its argument need, which is that
// argument's `derivative_order`: 0 for a `Tensor`, 1 under `grad`, and 2 under `hessian`.
#pragma once

#include <type_traits>
#include <utility>

#include "weft/expr/fixed.hpp"

namespace weft::detail {

template <class Level>
inline constexpr int order_of_level = 1;

/// For a number, a `Fixed` or a container.
template <class X>
constexpr int derivative_order() {
  if constexpr (!Tracked<X>) {
    return 0;
  } else if constexpr (role_of<X> == Role::dual) {
    return order_of_level<LevelOf<X>> + derivative_order<typename X::value_type>();
  } else if constexpr (role_of<X> == Role::fixed) {
    return derivative_order<EntryOf<X>>();
  } else {
    return 1 + derivative_order<
                   std::remove_cvref_t<decltype(Internals::state(std::declval<X&>()).value)>>();
  }
}

}  // namespace weft::detail
