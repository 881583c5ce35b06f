// The memory of one frame.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory_resource>
#include <span>

#include "weft/core/error.hpp"

namespace weft {

/// A `std::pmr::monotonic_buffer_resource` on the host's buffer, which refuses to be reset while
/// something still lives in it, and runs out as any other call of Weft's fails. One thread at a
/// time may allocate from it.
class TensorArena final : public std::pmr::memory_resource {
 public:
  /// `buffer` must outlive the arena, and the arena all that is allocated from it.
  explicit TensorArena(std::span<std::byte> buffer)
      : end_(buffer.size()), start_(buffer.data()), blocks_(buffer.data(), buffer.size(), &end_) {}

  /// Makes the whole buffer available again. It is an error, which changes nothing, if a tensor or
  /// a graph from it is still alive.
  void reset() {
    if (const std::size_t bytes = held_; bytes != 0) {
      detail::fail("TensorArena::reset", bytes,
                   " bytes are still in use: a tensor or a graph has outlived the frame. Make what "
                   "lasts outside the MemoryScope, and update it with copy_() or +=, not =");
    }
    blocks_.release();
  }

  /// The most of the buffer that any frame has needed.
  std::size_t peak() const { return peak_; }

 private:
  struct End final : std::pmr::memory_resource {
    explicit End(std::size_t bytes) : size(bytes) {}

    void* do_allocate(std::size_t /*bytes*/, std::size_t /*alignment*/) override {
      detail::fail("allocate", "out of memory: the frame needs more than the arena's ", size,
                   " bytes");
    }
    void do_deallocate(void* /*block*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    }
    bool do_is_equal(const memory_resource& other) const noexcept override {
      return this == &other;
    }

    std::size_t size;
  };

  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    auto* block = static_cast<std::byte*>(blocks_.allocate(bytes, alignment));
    held_ += bytes;
    peak_ = std::max(peak_, static_cast<std::size_t>(block - start_) + bytes);
    return block;
  }
  void do_deallocate(void* /*block*/, std::size_t bytes, std::size_t /*alignment*/) override {
    held_ -= bytes;
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  End end_;
  const std::byte* start_;
  std::pmr::monotonic_buffer_resource blocks_;
  std::atomic<std::size_t> held_{0};
  std::size_t peak_ = 0;
};

}  // namespace weft
