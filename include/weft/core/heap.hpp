// An allocator within one buffer, which merges free neighbours.
//
//     | used | free      | used | used | untouched ...
//                                      ^ top
//
// Each block starts with its own size and that of the block before it, so both of its neighbours
// are found at once. Free blocks wait in lists, one for each power of two. A request takes the
// smallest kind of block that fits and leaves the rest of it free. Only if there is none does the
// top move up, and it moves down again when the last block is freed.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>

#include "weft/core/config.hpp"
#include "weft/core/intrusive_list.hpp"

namespace weft::detail {

class Heap {
 public:
  /// The alignment of every block, and the size of its header.
  static constexpr std::size_t granule = 16;

  explicit Heap(std::span<std::byte> buffer) : start_(buffer.data()), end_(start_ + buffer.size()) {
    void* first = start_;
    std::size_t room = buffer.size();
    top_ = std::align(granule, 0, first, room) ? static_cast<std::byte*>(first) : end_;
  }

  /// Null if the buffer has no room.
  WEFT_NOINLINE void* allocate(std::size_t wanted) {
    const std::size_t bytes =
        granule + (std::max(wanted, granule) + granule - 1) / granule * granule;
    Block* block = find_free(bytes);
    if (block) {
      unlist(block);
      if (const std::size_t rest = block->bytes - bytes; rest >= 2 * granule) {
        block->bytes = bytes;
        list(::new (block->end()) Block{bytes, rest, nullptr, nullptr});
      }
    } else {
      if (bytes > static_cast<std::size_t>(end_ - top_)) return nullptr;
      block = ::new (top_) Block{last_bytes_, bytes, nullptr, nullptr};
      top_ += bytes;
      last_bytes_ = bytes;
      peak_ = std::max(peak_, static_cast<std::size_t>(top_ - start_));
    }
    in_use_ += block->bytes;
    return block->begin() + granule;
  }

  WEFT_NOINLINE void deallocate(void* payload) {
    Block* block = block_at(static_cast<std::byte*>(payload) - granule);
    in_use_ -= block->bytes;
    if (Block* before = block_at(block->begin() - block->bytes_before); before->is_free()) {
      unlist(before);
      before->bytes += block->bytes;
      block = before;
    }
    if (block->end() == top_) {
      top_ = block->begin();
      last_bytes_ = block->bytes_before;
      return;
    }
    if (Block* after = block_at(block->end()); after->is_free()) {
      unlist(after);
      block->bytes += after->bytes;
    }
    list(block);
  }

  /// The bytes of the blocks that are not free, with their headers.
  std::size_t in_use() const { return in_use_; }

  /// How far into the buffer the top has ever been.
  std::size_t peak() const { return peak_; }

 private:
  struct Block {
    bool is_free() const { return bytes % 2 != 0; }
    std::byte* begin() { return reinterpret_cast<std::byte*>(this); }
    std::byte* end() { return begin() + bytes; }

    alignas(8) std::size_t bytes_before;  // 0 for the first block, which is thus its own neighbour
    alignas(8) std::size_t bytes;         // plus 1 while it is in a list
    alignas(8) Block* previous;           // the links lie where a block in use has its contents
    Block* next;
  };

  static Block* block_at(std::byte* address) { return reinterpret_cast<Block*>(address); }
  static int list_for(std::size_t bytes) { return static_cast<int>(std::bit_width(bytes)) - 1; }

  /// Blocks of the request's own power of two may be too small, so only a few of them are tried.
  Block* find_free(std::size_t bytes) const {
    const int own = list_for(bytes);
    Block* block = lists_[own].first();
    for (int tried = 0; block && tried < 8; ++tried, block = block->next) {
      if (block->bytes > bytes) return block;
    }
    const std::uint64_t larger = filled_lists_ >> own >> 1;
    return larger == 0 ? nullptr : lists_[own + 1 + std::countr_zero(larger)].first();
  }

  /// A free block is never the last one, so it always has a neighbour to tell of its size.
  void list(Block* block) {
    block_at(block->end())->bytes_before = block->bytes;
    lists_[list_for(block->bytes)].push(block);
    filled_lists_ |= std::uint64_t{1} << list_for(block->bytes++);
  }

  void unlist(Block* block) {
    const int own = list_for(--block->bytes);
    lists_[own].erase(block);
    if (lists_[own].empty()) filled_lists_ &= ~(std::uint64_t{1} << own);
  }

  std::byte* start_;
  std::byte* end_;
  std::byte* top_;
  std::size_t last_bytes_ = 0;  // of the block below the top
  std::size_t in_use_ = 0;
  std::size_t peak_ = 0;
  std::uint64_t filled_lists_ = 0;  // a bit for each list that is not empty
  IntrusiveList<Block> lists_[64];
};

}  // namespace weft::detail
