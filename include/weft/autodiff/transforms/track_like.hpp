// The type of a loop's state.
#pragma once

#include <concepts>
#include <type_traits>

#include "weft/autodiff/tensors/function.hpp"
#include "weft/autodiff/transforms/jvp.hpp"

namespace weft::inline WEFT_TARGET {

/// A copy of `value` in a type that can carry the same derivatives as `like`. The state of a loop
/// needs this: `auto u = track_like(k, zeros({n})); u = u + k * f(u);`.
template <class Like, class X>
constexpr auto track_like([[maybe_unused]] const Like& like, X&& value) {
  using namespace detail;
  require_fresh("track_like", WEFT_FORWARD(value));
  using T = ElementOf<X>;
  if constexpr (Dynamic<Like> || Dynamic<X> || IsTraced<Like> || IsTraced<X>) {
    using C = ContainerFor<T, Like, std::remove_cvref_t<X>>;
    if constexpr (std::same_as<X, Tensor<T>> && is_reverse<LevelOf<C>>) {
      // A temporary that nobody else can see, such as `zeros(...)`, needs no copy.
      if (Internals::is_private(value) && value.is_contiguous() && value.storage_offset() == 0) {
        return LevelOf<C>::track(value, Ref<ConstantNode<T>>::make(value.shape()));
      }
    }
    return copy_as<C>(value);
  } else {
    const auto values = fixed_of(value);
    using Entry = EntryOf<decltype(cast<T>(values * number(entry(fixed_of(like), 0))))>;
    return number_if<!Operand<X>>(FixedLike<Entry, X>(values));
  }
}

}  // namespace weft::inline WEFT_TARGET
