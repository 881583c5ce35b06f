// The memory of one frame.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <memory_resource>
#include <new>
#include <span>
#include <utility>

#include "weft/core/error.hpp"
#include "weft/core/heap.hpp"

namespace weft {

/// A memory resource on the host's buffer. It reuses what was freed, refuses to be reset while
/// something still lives in it, and runs out as any other call of Weft's fails. One thread at a
/// time may allocate from it, and any thread may free.
class TensorArena final : public std::pmr::memory_resource {
 public:
  /// `buffer` must outlive the arena, and the arena all that is allocated from it.
  explicit TensorArena(std::span<std::byte> buffer) : heap_(buffer), size_(buffer.size()) {}

  /// Ends a frame. It is an error, which changes nothing, if a tensor or a graph from the arena is
  /// still alive.
  void reset() {
    take_back_freed();
    if (const std::size_t bytes = heap_.in_use(); bytes != 0) {
      detail::fail("TensorArena::reset", bytes,
                   " bytes are still in use: a tensor or a graph has outlived the frame. Make what "
                   "lasts outside the MemoryScope, and update it with copy_() or +=, not =");
    }
  }

  /// The most of the buffer that any frame has needed.
  std::size_t peak() const { return heap_.peak(); }

 private:
  static constexpr std::size_t granule = detail::Heap::granule;

  /// A block that was freed, perhaps by another thread, and that the heap has not yet taken back.
  struct Freed {
    Freed* next;
  };

  // For a wider alignment than the heap's, a larger block is taken, and its address is kept just
  // before the part that is handed out.
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    take_back_freed();
    const std::size_t extra = alignment > granule ? alignment : 0;
    std::size_t room = bytes + extra;
    void* block = bytes <= size_ ? heap_.allocate(room) : nullptr;
    if (!block)
      detail::fail("allocate", "out of memory: the frame needs more than the arena's ", size_,
                   " bytes");
    if (extra == 0) return block;
    void* aligned = static_cast<std::byte*>(block) + granule;
    std::align(alignment, bytes, aligned, room);
    static_cast<void**>(aligned)[-1] = block;
    return aligned;
  }

  void do_deallocate(void* block, std::size_t /*bytes*/, std::size_t alignment) override {
    if (alignment > granule) block = static_cast<void**>(block)[-1];
    auto* freed = ::new (block) Freed{freed_.load(std::memory_order_relaxed)};
    while (!freed_.compare_exchange_weak(freed->next, freed)) {
    }
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  void take_back_freed() {
    if (!freed_.load(std::memory_order_relaxed)) return;
    for (Freed* freed = freed_.exchange(nullptr); freed;)
      heap_.deallocate(std::exchange(freed, freed->next));
  }

  detail::Heap heap_;
  std::size_t size_;
  std::atomic<Freed*> freed_{nullptr};
};

}  // namespace weft
