// The state of random numbers.
#pragma once

#include <atomic>
#include <cstdint>

#include "weft/core/shape.hpp"

namespace weft {

class Generator;

namespace detail_abi {

/// Sees each draw of its thread, and may move it elsewhere in the stream.
class DrawObserver {
 public:
  /// Gives the offset that a draw of `blocks` is to use instead of `first`.
  virtual std::uint64_t drawn(Generator& generator, std::uint64_t first, std::uint64_t blocks) = 0;

 protected:
  ~DrawObserver() = default;
};

WEFT_PER_PROGRAM inline constinit thread_local DrawObserver* draw_observer = nullptr;

}  // namespace detail_abi

/// A seed, and how far its stream has been used. Each number is a function of those two alone, so
/// a copy repeats the draws of its original. Threads may draw from one generator at once.
class WEFT_PER_PROGRAM Generator {
 public:
  constexpr Generator() = default;
  constexpr explicit Generator(detail::Integer auto seed)
      : seed_(static_cast<std::uint64_t>(seed)) {}
  Generator(const Generator& other) : seed_(other.initial_seed()), offset_(other.offset()) {}

  /// Takes the seed and the offset of `other`.
  Generator& operator=(const Generator& other) {
    const std::uint64_t used = other.offset();
    manual_seed(other.initial_seed()).set_offset(used);
    return *this;
  }

  /// Goes to the start of the stream of `seed`.
  Generator& manual_seed(detail::Integer auto seed) {
    seed_ = static_cast<std::uint64_t>(seed);
    offset_ = 0;
    return *this;
  }

  /// The seed.
  std::uint64_t initial_seed() const { return seed_; }

  /// How many blocks of 64 bits have been drawn. This and the seed are the generator's whole state.
  std::uint64_t offset() const { return offset_; }
  /// Moves to the position in the stream at which `blocks` have been drawn.
  void set_offset(std::uint64_t blocks) { offset_ = blocks; }

  /// Skips `blocks`, and returns the offset of the first of them.
  std::uint64_t advance(std::uint64_t blocks) {
    const std::uint64_t first = offset_.fetch_add(blocks);
    return detail::draw_observer ? detail::draw_observer->drawn(*this, first, blocks) : first;
  }

 private:
  std::atomic<std::uint64_t> seed_{0};
  std::atomic<std::uint64_t> offset_{0};
};

namespace detail_abi {
WEFT_PER_PROGRAM inline constinit Generator global_generator;
WEFT_PER_PROGRAM inline constinit thread_local Generator* scoped_generator = nullptr;
}  // namespace detail_abi

/// The generator of calls that name none. All threads share it, and its seed is 0 until it is set.
inline Generator& default_generator() {
  return detail::scoped_generator ? *detail::scoped_generator : detail::global_generator;
}

/// Seeds the default generator, and returns it.
Generator& manual_seed(detail::Integer auto seed) { return default_generator().manual_seed(seed); }

}  // namespace weft
