// Loops whose indices are constants to the optimizer, so that small arrays stay in registers.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/core/config.hpp"
#include "weft/core/element.hpp"

namespace weft::detail {

template <class F, Int... I>
WEFT_INLINE constexpr void call_with_each(const F& f,
                                          std::integer_sequence<Int, I...> /*indices*/) {
  (f(I), ...);
}

/// Calls `f(0)` to `f(Count - 1)`, without a loop unless they are many.
template <Int Count, class F>
WEFT_INLINE constexpr void unroll(const F& f) {
  if constexpr (Count <= 64) {
    call_with_each(f, std::make_integer_sequence<Int, Count>{});
  } else {
    for (Int i = 0; i < Count; ++i) f(i);
  }
}

/// Calls `f` once, with an object for each of the numbers `I` whose `value` is that number.
template <std::size_t... I, class F>
WEFT_INLINE constexpr decltype(auto) with_indices(std::index_sequence<I...> /*numbers*/,
                                                  const F& f) {
  return f(std::integral_constant<std::size_t, I>{}...);
}

/// The same for the numbers below `Count`.
template <std::size_t Count, class F>
WEFT_INLINE constexpr decltype(auto) with_indices(const F& f) {
  return with_indices(std::make_index_sequence<Count>{}, f);
}

}  // namespace weft::detail
