// Constructs the global objects of one copy of the dispatched files, when that copy is chosen.
//
// Their constructors hold the copy's instructions, so they must not run when the program starts.
// Sealing takes them off the system's lists, and puts them between the markers below.
#pragma once

#include <cstdlib>

#include "weft/core/config.hpp"

#if defined(WEFT_COPY)
#pragma GCC visibility push(hidden)

extern "C" {
extern void (*const weft_first_initializer[])(), (*const weft_last_initializer[])();
extern void (*const weft_first_finalizer[])(), (*const weft_last_finalizer[])();
}

namespace weft::detail_abi::WEFT_COPY {

/// Calls the functions from `first` up to `last`, in their order or in the reverse one.
inline void call_each(void (*const* first)(), void (*const* last)(), bool backwards) noexcept {
  __asm__("" : "+r"(first), "+r"(last));  // or the compiler would take them for different arrays
  while (first != last) (backwards ? *--last : *first++)();
}

/// Returns false to a constructor that calls a dispatched function, since the work is not yet done.
inline bool initialize() {
#if defined(_WIN32)
  constexpr bool listed_backwards = true;
#else
  constexpr bool listed_backwards = false;
#endif
  static constinit thread_local bool under_way = false;
  if (under_way) return false;
  under_way = true;
  static const bool done = [] {
    std::atexit([] { call_each(weft_first_finalizer, weft_last_finalizer, !listed_backwards); });
    call_each(weft_first_initializer, weft_last_initializer, listed_backwards);
    return true;
  }();
  under_way = false;
  return done;
}

}  // namespace weft::detail_abi::WEFT_COPY

#pragma GCC visibility pop
#endif
