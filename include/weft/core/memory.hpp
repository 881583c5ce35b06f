// Where memory comes from, and how much of it is in use.
#pragma once

#include <atomic>
#include <cstddef>
#include <limits>
#include <memory_resource>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/core/block_cache.hpp"
#include "weft/core/counter.hpp"
#include "weft/core/element.hpp"
#include "weft/core/error.hpp"

namespace weft::detail_abi {
WEFT_PER_PROGRAM inline constinit thread_local std::pmr::memory_resource* scoped_resource = nullptr;
WEFT_PER_PROGRAM inline constinit std::atomic<std::int64_t> bytes_in_use{0};
WEFT_PER_PROGRAM inline constinit std::atomic<std::int64_t> most_bytes_in_use{0};
WEFT_PER_PROGRAM inline constinit thread_local bool inside_task = false;
WEFT_PER_PROGRAM inline constinit std::atomic<void (*)(bool)> lock_for_task{nullptr};
}  // namespace weft::detail_abi

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The alignment of every tensor and buffer: a cache line, and the widest SIMD register.
inline constexpr std::size_t buffer_alignment = 64;

inline std::pmr::memory_resource* current_resource() {
  return scoped_resource ? scoped_resource : std::pmr::get_default_resource();
}

/// Held during each call of a resource from a task. The tasks of a loop share their caller's
/// resource, which need not be thread-safe.
struct ResourceLock {
  ResourceLock() { lock(true); }
  ResourceLock(const ResourceLock&) = delete;
  ~ResourceLock() { lock(false); }

  static void lock(bool locks) {
    if (inside_task) lock_for_task.load(std::memory_order_relaxed)(locks);
  }
};

// NOLINTNEXTLINE(misc-no-recursion): once, after the cache was emptied
inline void* allocate_uncached(std::pmr::memory_resource* resource, std::size_t bytes,
                               std::size_t alignment) {
#if WEFT_EXCEPTIONS
  try {
    return resource->allocate(bytes, alignment);
  } catch (const std::bad_alloc&) {
    if (block_cache.clear()) return allocate_uncached(resource, bytes, alignment);
    fail("allocate", "out of memory for ", bytes, " bytes");
  }
#else
  return resource->allocate(bytes, alignment);
#endif
}

WEFT_NOINLINE inline void* allocate(std::pmr::memory_resource* resource, std::size_t bytes,
                                    std::size_t alignment = alignof(std::max_align_t)) {
  const ResourceLock lock;
  void* block = BlockCache::serves(resource, bytes) ? block_cache.take(bytes, alignment) : nullptr;
  if (!block) block = allocate_uncached(resource, bytes, alignment);
  const auto size = static_cast<Int>(bytes);
  const Int now = fetch_add(bytes_in_use, size) + size;
  Int most = most_bytes_in_use.load(std::memory_order_relaxed);
  while (most < now && !most_bytes_in_use.compare_exchange_weak(most, now)) {
  }
  return block;
}

WEFT_NOINLINE inline void deallocate(std::pmr::memory_resource* resource, void* block,
                                     std::size_t bytes,
                                     std::size_t alignment = alignof(std::max_align_t)) {
  fetch_add(bytes_in_use, -static_cast<Int>(bytes));
  if (BlockCache::serves(resource, bytes)) return block_cache.give(block, bytes, alignment);
  const ResourceLock lock;
  resource->deallocate(block, bytes, alignment);
}

/// Takes from the resource that was current when its container was made or copied. (A copy of a
/// `std::pmr::vector` would take from the default one.)
template <class T>
struct Allocator {
  using value_type = T;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;

  Allocator() = default;
  Allocator(std::pmr::memory_resource* given) : resource(given) {}
  template <class U>
  Allocator(const Allocator<U>& other) : resource(other.resource) {}

  T* allocate(std::size_t count) const {
    return static_cast<T*>(detail::allocate(resource, count * sizeof(T), alignof(T)));
  }
  void deallocate(T* block, std::size_t count) const {
    detail::deallocate(resource, block, count * sizeof(T), alignof(T));
  }
  Allocator select_on_container_copy_construction() const { return {}; }
  bool operator==(const Allocator&) const = default;

  std::pmr::memory_resource* resource = current_resource();
};

template <class T>
using Vector = std::vector<T, Allocator<T>>;

/// `list.reserve(count)` for a list that users get, whose allocator is not Weft's.
void reserve(const char* operation, auto& list, Int count) {
  const auto wanted = static_cast<std::size_t>(count);
  if (wanted > list.max_size()) fail(operation, "out of memory for a list of ", count);
#if WEFT_EXCEPTIONS
  try {
    list.reserve(wanted);
  } catch (const std::bad_alloc&) {
    fail(operation, "out of memory for a list of ", count);
  }
#else
  list.reserve(wanted);
#endif
}

/// Working memory for one call: `Bytes` on the stack, and the current resource beyond them.
/// (A local `std::pmr::monotonic_buffer_resource` would do, but GCC 12 fails to link one at -O3.)
template <std::size_t Bytes>
class Scratch final : public std::pmr::memory_resource {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() override {
    while (overflow_) {
      const Overflow block = *overflow_;
      detail::deallocate(block.resource, std::exchange(overflow_, block.previous), block.bytes,
                         buffer_alignment);
    }
  }

  /// How many more bytes fit on the stack.
  Int room() const { return static_cast<Int>(Bytes - used_); }

  /// Room for `count` objects, aligned and uninitialized.
  template <class T = std::byte>
  T* take(Int count) {
    static_assert(std::is_trivially_destructible_v<T>);
    if (count > std::numeric_limits<std::ptrdiff_t>::max() / Int{sizeof(T)}) {
      fail("allocate", count, " objects of ", sizeof(T), " bytes do not fit in memory");
    }
    return static_cast<T*>(
        do_allocate(static_cast<std::size_t>(count) * sizeof(T), buffer_alignment));
  }

 private:
  struct alignas(buffer_alignment) Overflow {
    Overflow* previous;
    std::pmr::memory_resource* resource;
    std::size_t bytes;
  };

  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    bytes = (bytes + buffer_alignment - 1) / buffer_alignment * buffer_alignment;
    if (bytes <= Bytes - used_) return stack_ + std::exchange(used_, used_ + bytes);
    const Overflow block{overflow_, current_resource(), sizeof(Overflow) + bytes};
    overflow_ =
        ::new (detail::allocate(block.resource, block.bytes, buffer_alignment)) Overflow(block);
    return overflow_ + 1;
  }
  void do_deallocate(void* /*block*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {}
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::size_t used_ = 0;
  Overflow* overflow_ = nullptr;
  alignas(buffer_alignment) std::byte stack_[Bytes];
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

/// Frees the large blocks that Weft keeps for reuse. They do not count as allocated.
inline void empty_cache() { detail::block_cache.clear(); }

/// Restarts the peak from what is held now.
inline void reset_peak_memory_stats() { detail::most_bytes_in_use = current_memory_allocated(); }

}  // namespace weft::inline WEFT_TARGET
