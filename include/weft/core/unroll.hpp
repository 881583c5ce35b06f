// Loops whose indices are constants to the optimizer, so that small arrays stay in registers.
#pragma once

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

}  // namespace weft::detail
