// Counters that threads share. An atomic update takes as long as a whole small statement, so a
// program that has never started a thread goes without, where the C library can tell.
#pragma once

#include <atomic>

#include "weft/core/config.hpp"

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define WEFT_ONLY_THREAD (__libc_single_threaded != 0)
#else
#define WEFT_ONLY_THREAD false
#endif

namespace weft::detail {

/// Adds `amount` to `counter`, and returns what it was before.
template <class T>
WEFT_INLINE T fetch_add(std::atomic<T>& counter, typename std::atomic<T>::value_type amount,
                        std::memory_order order = std::memory_order_relaxed) {
  if (!WEFT_ONLY_THREAD) return counter.fetch_add(amount, order);
  const T before = counter.load(std::memory_order_relaxed);
  counter.store(before + amount, std::memory_order_relaxed);
  return before;
}

}  // namespace weft::detail

#undef WEFT_ONLY_THREAD
