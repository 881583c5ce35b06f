// The memory of a model and of a session, and the containers that live in it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <unordered_map>

#include "weft/core/intrusive_list.hpp"
#include "weft/loop/kernel.hpp"
#include "weft/loop/parallel_for.hpp"
#include "weft/onnx/core/failure.hpp"

namespace weft::detail::runtime {

/// A vector that is counted and indexed as tensors are.
template <class T>
struct List : Vector<T> {
  using Vector<T>::Vector;
  static List of(Int count, const T& each = {}) {
    return List(static_cast<std::size_t>(count), each);
  }

  Int count() const { return this->end() - this->begin(); }
  T& operator[](Int i) { return this->data()[i]; }
  const T& operator[](Int i) const { return this->data()[i]; }
  bool contains(const T& x) const {
    return std::find(this->begin(), this->end(), x) != this->end();
  }
  void append(const auto& more) { this->insert(this->end(), std::begin(more), std::end(more)); }
};

using String = std::basic_string<char, std::char_traits<char>, Allocator<char>>;

template <class Key, class T>
using Table =
    std::unordered_map<Key, T, std::hash<Key>, std::equal_to<>, Allocator<std::pair<const Key, T>>>;

template <class T>
std::shared_ptr<T> make(auto&&... arguments) {
  return std::allocate_shared<T>(Allocator<T>(), WEFT_FORWARD(arguments)...);
}

/// Blocks of the host's resource, up to a limit. When it goes, it gives back any that a failure has
/// abandoned.
class Region final : public std::pmr::memory_resource {
 public:
  Region() = default;
  Region(const Region&) = delete;
  ~Region() override {
    while (Block* block = blocks_.first()) {
      fetch_add(bytes_in_use, -block->bytes);
      release(block);
    }
  }

  Int held() const { return held_; }

  Int limit = 0;
  bool was_exhausted = false;

 private:
  struct Block {
    Block* previous;
    Block* next;
    Int bytes;
    Int front;  // the room for this header, which keeps what follows it aligned
  };

  void* do_allocate(std::size_t wanted, std::size_t alignment) override {
    // Without exceptions a task cannot fail, so its scratch may pass the limit.
    if (wanted > static_cast<std::size_t>(std::max<Int>(limit - held_, 0)) &&
        (WEFT_EXCEPTIONS || !inside_task)) {
      was_exhausted = true;
      refuse("it needs more memory than its limit of ", limit, " bytes");
    }
    const std::size_t front = std::max(alignment, sizeof(Block));
    void* const start = upstream_->allocate(front + wanted, alignment_for(front));
    blocks_.push(::new (start)
                     Block{nullptr, nullptr, static_cast<Int>(wanted), static_cast<Int>(front)});
    held_ += static_cast<Int>(front + wanted);
    return static_cast<std::byte*>(start) + front;
  }

  void do_deallocate(void* payload, std::size_t /*bytes*/, std::size_t alignment) override {
    release(reinterpret_cast<Block*>(static_cast<std::byte*>(payload) -
                                     std::max(alignment, sizeof(Block))));
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  static std::size_t alignment_for(std::size_t front) {
    return front > sizeof(Block) ? front : alignof(std::max_align_t);
  }

  void release(Block* block) {
    blocks_.erase(block);
    held_ -= block->front + block->bytes;
    upstream_->deallocate(block, static_cast<std::size_t>(block->front + block->bytes),
                          alignment_for(static_cast<std::size_t>(block->front)));
  }

  std::pmr::memory_resource* upstream_ = current_resource();
  IntrusiveList<Block> blocks_;
  Int held_ = 0;
};

/// Buffers that take each other's places as their lifetimes end.
///
/// A request gets the first hole that fits, in the earliest chunk that has one, and chunks are
/// never given back. So where a buffer goes depends only on which others are alive. A run that
/// repeats an earlier one repeats its plan, and needs no new chunk. `Heap` could not promise that.
class BufferPool final : public std::pmr::memory_resource {
 public:
  explicit BufferPool(Region& region) : region_(region) {}
  BufferPool(const BufferPool&) = delete;
  ~BufferPool() override {
    reset();
    while (Chunk* chunk = first_) {
      first_ = chunk->next;
      region_.deallocate(chunk, 0, granule);
    }
  }

  /// Takes back whatever a failure has abandoned.
  void reset() {
    fetch_add(bytes_in_use, -std::exchange(lent_, 0));
    for (Chunk* chunk = first_; chunk; chunk = chunk->next) chunk->clear();
  }

 private:
  static constexpr Int granule = buffer_alignment;

  struct Hole {
    std::byte* end() { return reinterpret_cast<std::byte*>(this) + bytes; }

    Hole* next;  // in the order of their addresses
    Int bytes;
  };

  struct alignas(buffer_alignment) Chunk {
    void clear() { holes = ::new (this + 1) Hole{nullptr, bytes}; }
    bool holds(const void* block) const {
      return reinterpret_cast<std::uintptr_t>(block) - reinterpret_cast<std::uintptr_t>(this + 1) <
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
    for (Chunk** chunk = &first_;; chunk = &(*chunk)->next) {
      if (!*chunk) *chunk = new_chunk(bytes);
      for (Hole** link = &(*chunk)->holes; Hole* hole = *link; link = &hole->next) {
        if (hole->bytes < bytes) continue;
        *link = hole->bytes == bytes ? hole->next
                                     : ::new (reinterpret_cast<std::byte*>(hole) + bytes)
                                           Hole{hole->next, hole->bytes - bytes};
        lent_ += static_cast<Int>(wanted);
        return hole;
      }
    }
  }

  void do_deallocate(void* block, std::size_t wanted, std::size_t /*alignment*/) override {
    lent_ -= static_cast<Int>(wanted);
    Chunk* chunk = first_;
    while (!chunk->holds(block)) chunk = chunk->next;
    Hole* before = nullptr;
    Hole** link = &chunk->holes;
    for (; *link && *link < block; link = &before->next) before = *link;
    Hole* const hole = *link = ::new (block) Hole{*link, rounded(wanted)};
    for (Hole* first : {hole, before}) {
      if (first && first->end() == reinterpret_cast<std::byte*>(first->next))
        *first = {first->next->next, first->bytes + first->next->bytes};
    }
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  /// Chunks grow with the total, so that there are few. One for a task has room for the other
  /// threads too, since those may overlap more in a later run.
  Chunk* new_chunk(Int needed) {
    const Int generous =
        std::max({Int{16} * 1024, total_ / 2, inside_task ? needed * 2 * thread_count : 0});
    const Int bytes =
        std::max(needed, std::min(generous, (region_.limit - region_.held()) / 2) & -granule);
    void* const start = region_.allocate(static_cast<std::size_t>(granule + bytes), granule);
    auto* const chunk = ::new (start) Chunk{nullptr, nullptr, bytes};
    chunk->clear();
    total_ += bytes;
    return chunk;
  }

  Region& region_;
  Chunk* first_ = nullptr;
  Int total_ = 0;
  Int lent_ = 0;
};

}  // namespace weft::detail::runtime
