// Measuring how much stack a call needs.
#pragma once

#if !defined(_WIN32)
#include <pthread.h>
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace test {

/// The limits are for optimized code. Sanitizers make frames larger, or keep them elsewhere. On
/// Windows, a thread cannot be given its stack.
#if !defined(__OPTIMIZE__) || defined(_WIN32) || defined(WEFT_TEST_SANITIZED) || \
    defined(__SANITIZE_THREAD__)
inline constexpr bool stack_is_measurable = false;
#else
inline constexpr bool stack_is_measurable = true;
#endif

inline constexpr std::int64_t stack_for_statement = std::int64_t{24} * 1024;
inline constexpr std::int64_t stack_for_call = std::int64_t{48} * 1024;

#if defined(_WIN32)
inline std::int64_t depth_reached(const std::function<void()>& /*f*/) { return 0; }
#else
/// How far down a painted stack a thread that runs `f` has written.
inline std::int64_t depth_reached(std::function<void()> f) {
  constexpr auto paint = std::byte{0xa5};
  std::vector<std::byte> stack(std::size_t{256} * 1024, paint);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack.data(), stack.size());
  pthread_t thread{};
  const auto run = [](void* given) -> void* {
    (*static_cast<std::function<void()>*>(given))();
    return nullptr;
  };
  const bool started = pthread_create(&thread, &attributes, run, &f) == 0;
  pthread_attr_destroy(&attributes);
  if (!started) return INT64_MAX;
  pthread_join(thread, nullptr);
  return stack.end() -
         std::find_if(stack.begin(), stack.end(), [](std::byte b) { return b != paint; });
}
#endif

/// The bytes of stack that `f` needs, or 0 where that cannot be told. A first run lets the dynamic
/// linker do its work.
inline std::int64_t stack_needed(const std::function<void()>& f) {
  f();
  if (!stack_is_measurable) return 0;
  static const std::int64_t of_thread = depth_reached([] {});
  return depth_reached(f) - of_thread;
}

}  // namespace test
