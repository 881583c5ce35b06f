// Keeping large blocks from one iteration of a loop to the next.
//
//     for (...) y = softmax(x, 1);  // frees 40 MB, and asks for 40 MB again
//
// `malloc` gives such a block back to the system, which then has to map and clear each of its pages
// anew. That takes several times as long as the operation does. So a size that is freed a second
// time is taken to belong to a loop, and its block is kept for the next request of that size.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory_resource>
#include <mutex>
#include <new>
#include <utility>

#include "weft/core/config.hpp"

namespace weft::detail_abi {

class BlockCache {
 public:
  /// A host's own resource decides for itself what to keep.
  static bool serves(const std::pmr::memory_resource* resource, std::size_t bytes) {
    return bytes >= least_bytes && bytes <= most_bytes &&
           resource == std::pmr::new_delete_resource();
  }

  /// A block of exactly this size and alignment, or null.
  WEFT_NOINLINE void* take(std::size_t bytes, std::size_t alignment) {
    const std::lock_guard lock(mutex());
    for (Entry& entry : entries_) {
      if (entry.block && entry.bytes == bytes && entry.alignment == alignment)
        return std::exchange(entry.block, nullptr);
    }
    return nullptr;
  }

  /// Keeps `block`, or frees it and remembers its size.
  WEFT_NOINLINE void give(void* block, std::size_t bytes, std::size_t alignment) {
    const std::lock_guard lock(mutex());
    Entry* replaced = entries_;
    while (replaced != entries_ + capacity - 1 && (replaced->block || replaced->bytes != bytes))
      ++replaced;
    Entry newest{block, bytes, alignment};
    if (replaced->bytes != bytes) newest.free();
    replaced->free();
    std::copy_backward(entries_, replaced, replaced + 1);
    entries_[0] = newest;

    std::size_t kept = 0;
    for (Entry& entry : entries_) {
      if (!entry.block) continue;
      if (kept + entry.bytes > most_bytes) {
        entry.free();
      } else {
        kept += entry.bytes;
      }
    }
  }

  /// Frees all blocks, and returns whether there were any.
  WEFT_NOINLINE bool clear() {
    const std::lock_guard lock(mutex());
    bool any = false;
    for (Entry& entry : entries_) {
      any = any || entry.block != nullptr;
      entry.free();
      entry = {};
    }
    return any;
  }

 private:
  /// From this size on, glibc may give a block back to the system.
  static constexpr std::size_t least_bytes = std::size_t{1} << 17;
  static constexpr std::size_t most_bytes = std::size_t{1} << 30;  // in all
  static constexpr std::size_t capacity = 32;

  /// A size that was freed lately, with its block if that was kept.
  struct Entry {
    void free() {
      if (block)
        std::pmr::new_delete_resource()->deallocate(std::exchange(block, nullptr), bytes,
                                                    alignment);
    }

    void* block;
    std::size_t bytes;
    std::size_t alignment;
  };

  /// It is made on first use and never destroyed. MinGW's has a destructor, and is no constant.
  WEFT_PER_PROGRAM static std::mutex& mutex() {
    alignas(std::mutex) static std::byte room[sizeof(std::mutex)];
    static std::mutex* const made = ::new (room) std::mutex;
    return *made;
  }

  Entry entries_[capacity] = {};  // the latest first
};

/// It is not emptied at exit, since the destructors of other statics may still use it.
WEFT_PER_PROGRAM inline constinit BlockCache block_cache;

}  // namespace weft::detail_abi
