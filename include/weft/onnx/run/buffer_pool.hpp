// Buffers that take each other's places as their lifetimes end.
//
// A large request gets the first hole that fits, in the earliest chunk that has one, and chunks are
// kept. So where a buffer goes depends only on which others are alive. A run that repeats an
// earlier one repeats its plan, and needs no new chunk, which `Heap` could not promise. Small
// blocks would clutter those holes, and so wait in a list for each size.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "weft/loop/kernel.hpp"
#include "weft/loop/parallel_for.hpp"
#include "weft/onnx/core/memory.hpp"

namespace weft::detail::runtime {

class BufferPool final : public std::pmr::memory_resource {
 public:
  explicit BufferPool(Region& region) : region_(region) {}
  BufferPool(const BufferPool&) = delete;
  ~BufferPool() override { reset(); }

  /// Gives all its memory back, with whatever a failure has abandoned in it.
  void reset() {
    fetch_add(bytes_in_use, -std::exchange(lent_, 0));
    for (Chunk** list : {&chunks_, &slabs_}) {
      while (*list) region_.deallocate(std::exchange(*list, (*list)->next), 0, granule);
    }
    std::fill(std::begin(small_), std::end(small_), nullptr);
    total_ = 0, recent_ = nullptr;
  }

 private:
  static constexpr Int granule = buffer_alignment;
  static constexpr Int most_small = 1024;

  struct Hole {
    std::byte* end() { return reinterpret_cast<std::byte*>(this) + bytes; }

    Hole* next;  // within a chunk, in the order of their addresses
    Int bytes;
  };

  struct alignas(buffer_alignment) Chunk {
    std::byte* start() { return reinterpret_cast<std::byte*>(this + 1); }
    bool holds(const void* block) {
      return reinterpret_cast<std::uintptr_t>(block) - reinterpret_cast<std::uintptr_t>(start()) <
             static_cast<std::uintptr_t>(bytes);
    }

    Chunk* next;
    Hole* holes;
    Int bytes;
  };

  static Int rounded(std::size_t bytes) {
    return round_up(static_cast<Int>(std::clamp<std::size_t>(bytes, 1, ~std::size_t{0} / 4)),
                    granule);
  }

  void* do_allocate(std::size_t wanted, std::size_t /*alignment*/) override {
    const Int bytes = rounded(wanted);
    void* const block = bytes <= most_small ? take_small(bytes) : take_large(bytes);
    lent_ += static_cast<Int>(wanted);
    return block;
  }

  void do_deallocate(void* block, std::size_t wanted, std::size_t /*alignment*/) override {
    lent_ -= static_cast<Int>(wanted);
    rounded(wanted) <= most_small ? give_small(block, rounded(wanted))
                                  : give_large(block, rounded(wanted));
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  void* take_small(Int bytes) {
    Hole*& first = small_[bytes / granule];
    if (!first) {
      slabs_ = new_chunk(bytes * 16 * copies(), slabs_);
      for (Int at = slabs_->bytes; at > 0;) give_small(slabs_->start() + (at -= bytes), bytes);
    }
    return std::exchange(first, first->next);
  }

  void give_small(void* block, Int bytes) {
    small_[bytes / granule] = ::new (block) Hole{small_[bytes / granule], bytes};
  }

  /// Chunks grow with the total, so that there are few.
  void* take_large(Int bytes) {
    recent_ = nullptr;
    for (Chunk** chunk = &chunks_;; chunk = &(*chunk)->next) {
      if (!*chunk) {
        const Int generous =
            std::max({Int{16} * 1024, total_ / 2, std::min(bytes, max_elements >> 12) * copies()});
        *chunk = new_chunk(
            std::max(bytes, std::min(generous, (region_.limit - region_.held()) / 2) & -granule),
            nullptr);
        total_ += (*chunk)->bytes;
      }
      for (Hole** link = &(*chunk)->holes; Hole* hole = *link; link = &hole->next) {
        if (hole->bytes < bytes) continue;
        *link = hole->bytes == bytes ? hole->next
                                     : ::new (reinterpret_cast<std::byte*>(hole) + bytes)
                                           Hole{hole->next, hole->bytes - bytes};
        return hole;
      }
    }
  }

  void give_large(void* block, Int bytes) {
    Chunk* chunk = chunks_;
    while (!chunk->holds(block)) chunk = chunk->next;
    Hole* before = chunk->holds(recent_) && recent_ < block ? recent_ : nullptr;
    Hole** link = before ? &before->next : &chunk->holes;
    for (; *link && *link < block; link = &before->next) before = *link;
    recent_ = *link = ::new (block) Hole{*link, bytes};
    for (Hole* first : {recent_, before}) {
      if (!first || first->end() != reinterpret_cast<std::byte*>(first->next)) continue;
      *first = {first->next->next, first->bytes + first->next->bytes};
      recent_ = first;
    }
  }

  /// What a task needs is taken for all the threads, since their tasks may overlap more in a later
  /// run.
  static Int copies() { return inside_task ? 2 * thread_count : 1; }

  Chunk* new_chunk(Int bytes, Chunk* next) {
    auto* const chunk = ::new (region_.allocate(static_cast<std::size_t>(granule + bytes), granule))
        Chunk{next, nullptr, bytes};
    chunk->holes = ::new (chunk->start()) Hole{nullptr, bytes};
    return chunk;
  }

  Region& region_;
  Chunk* chunks_ = nullptr;
  Chunk* slabs_ = nullptr;  // which are cut into small blocks
  Hole* small_[most_small / granule + 1] = {};
  Hole* recent_ =
      nullptr;  // the last hole to be made, after which the next of a sequence is likely to lie
  Int total_ = 0;
  Int lent_ = 0;
};

}  // namespace weft::detail::runtime
