// The memory of one frame.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <span>

#include "weft/core/memory.hpp"

namespace weft {

/// Hands out the host's buffer from front to back. Unlike `std::pmr::monotonic_buffer_resource`, it
/// refuses to be reset while something still lives in it, runs out through Weft's error handler,
/// and takes back the latest block at once, as scratch memory nearly always is. Threads may share
/// it.
class Arena final : public std::pmr::memory_resource {
 public:
  /// `buffer` must outlive the arena, and the arena all that is allocated from it.
  explicit Arena(std::span<std::byte> buffer) {
    void* start = buffer.data();
    std::size_t room = buffer.size();
    if (std::align(unit, 0, start, room)) buffer_ = buffer.last(room);
  }

  /// Makes the whole buffer available again. It is an error, which changes nothing, if a tensor or
  /// a graph from it is still alive.
  void reset() {
    if (const std::size_t bytes = held_; bytes != 0) {
      detail::fail("Arena::reset", bytes,
                   " bytes are still in use: a tensor or a graph has outlived the frame. Make what "
                   "lasts outside the MemoryScope, and update it with copy_() or +=, not =");
    }
    top_ = 0;
  }

  /// The most of the buffer that has been needed, over all frames.
  std::size_t peak() const { return peak_; }

 private:
  static constexpr std::size_t unit = detail::buffer_alignment;

  static std::size_t rounded(std::size_t bytes) { return (bytes + unit - 1) / unit * unit; }

  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (alignment > unit) detail::fail("Arena", "cannot align to ", alignment, " bytes");
    std::size_t start = top_;
    do {
      if (bytes > (buffer_.size() - start) / unit * unit) {
        detail::fail("allocate", "out of memory for ", bytes, " bytes: ", start, " of the arena's ",
                     buffer_.size(), " are taken");
      }
    } while (!top_.compare_exchange_weak(start, start + rounded(bytes)));
    held_ += bytes;
    detail::raise_to(peak_, start + rounded(bytes));
    return buffer_.data() + start;
  }

  void do_deallocate(void* block, std::size_t bytes, std::size_t /*alignment*/) override {
    const auto start = static_cast<std::size_t>(static_cast<std::byte*>(block) - buffer_.data());
    std::size_t end = start + rounded(bytes);
    top_.compare_exchange_strong(end, start);
    held_ -= bytes;
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::span<std::byte> buffer_;
  std::atomic<std::size_t> top_{0};
  std::atomic<std::size_t> held_{0};
  std::atomic<std::size_t> peak_{0};
};

}  // namespace weft
