// Where memory comes from, and how much of it is in use.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <memory_resource>
#include <new>
#include <type_traits>
#include <utility>

#include "weft/core/element.hpp"
#include "weft/core/error.hpp"

namespace weft {
namespace detail {

/// The alignment of every tensor and buffer: a cache line, and the widest SIMD register.
inline constexpr std::size_t buffer_alignment = 64;

inline constinit thread_local std::pmr::memory_resource* scoped_resource = nullptr;
inline constinit std::atomic<Int> bytes_in_use{0};
inline constinit std::atomic<Int> most_bytes_in_use{0};

inline std::pmr::memory_resource* current_resource() {
  return scoped_resource ? scoped_resource : std::pmr::get_default_resource();
}

WEFT_NOINLINE inline void* allocate(std::pmr::memory_resource* resource, std::size_t bytes,
                                    std::size_t alignment = alignof(std::max_align_t)) {
  void* block = nullptr;
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
  try {
    block = resource->allocate(bytes, alignment);
  } catch (const std::bad_alloc&) {
    fail("allocate", "out of memory for ", bytes, " bytes");
  }
#else
  block = resource->allocate(bytes, alignment);
#endif
  const auto size = static_cast<Int>(bytes);
  const Int now = bytes_in_use.fetch_add(size, std::memory_order_relaxed) + size;
  Int most = most_bytes_in_use.load(std::memory_order_relaxed);
  while (most < now && !most_bytes_in_use.compare_exchange_weak(most, now)) {}
  return block;
}

inline void deallocate(std::pmr::memory_resource* resource, void* block, std::size_t bytes,
                       std::size_t alignment = alignof(std::max_align_t)) {
  bytes_in_use.fetch_sub(static_cast<Int>(bytes), std::memory_order_relaxed);
  resource->deallocate(block, bytes, alignment);
}

/// The current resource, counted, for the standard containers.
class CountingResource final : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    return detail::allocate(upstream_, bytes, alignment);
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
    detail::deallocate(upstream_, block, bytes, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::pmr::memory_resource* upstream_ = current_resource();
};

/// Working memory for one call: `Bytes` on the stack, and the current resource beyond them.
template <std::size_t Bytes>
class Scratch {
 public:
  // NOLINTNEXTLINE(modernize-use-equals-default): a defaulted one would let `Scratch{}` clear stack_
  Scratch() {}

  std::pmr::memory_resource* resource() { return &arena_; }

  /// Room for `count` objects, uninitialized.
  template <class T = std::byte>
  T* take(Int count) {
    static_assert(std::is_trivially_destructible_v<T>);
    const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(T);
    return static_cast<T*>(arena_.allocate(bytes, buffer_alignment));
  }

 private:
  alignas(buffer_alignment) std::byte stack_[Bytes];
  CountingResource upstream_;
  std::pmr::monotonic_buffer_resource arena_{stack_, Bytes, &upstream_};
};

}  // namespace detail

/// While it lives, this thread's allocations come from `resource`, which must outlive them.
/// Each block goes back to the resource it came from, whenever and wherever it is freed.
class MemoryScope {
 public:
  [[nodiscard]] explicit MemoryScope(std::pmr::memory_resource* resource)
      : previous_(std::exchange(detail::scoped_resource, resource)) {}
  MemoryScope(const MemoryScope&) = delete;
  MemoryScope& operator=(const MemoryScope&) = delete;
  ~MemoryScope() { detail::scoped_resource = previous_; }

 private:
  std::pmr::memory_resource* previous_;
};

/// The bytes that Weft holds now, on all threads: elements, handles and graph nodes.
inline std::int64_t current_memory_allocated() { return detail::bytes_in_use.load(); }

/// The most bytes held at once since the program began, or since `reset_peak_memory_stats`.
inline std::int64_t peak_memory_allocated() { return detail::most_bytes_in_use.load(); }

/// Restarts the peak from what is held now.
inline void reset_peak_memory_stats() { detail::most_bytes_in_use = current_memory_allocated(); }

}  // namespace weft
