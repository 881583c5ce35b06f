// Cutting the rows of a computation into blocks that stay in the cache.
//
// How much a function allocates is only known by running it. So the first block has one row, and
// the second a few. The difference between the two is the cost of a row, which sizes the others.
// For 10000 rows of 3000 bytes each, the blocks have 1, 15, 256, 256, ... rows.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>

#include "weft/autodiff/tensors/fingerprint.hpp"
#include "weft/core/generator.hpp"
#include "weft/core/override.hpp"
#include "weft/core/storage.hpp"
#include "weft/loop/parallel_for.hpp"

namespace weft::detail {

class Blocks {
 public:
  explicit Blocks(Int rows) : rows_(rows) {}

  Int rows() const { return rows_; }

  /// How many there are. Even no rows make one block, which tells the shapes of the results.
  Int count() const { return rows_ <= 1 ? 1 : 2 + (rows_ - measured_ + size_ - 1) / size_; }

  Range operator[](Int block) const {
    if (block < 2) return block == 0 ? Range{0, std::min<Int>(rows_, 1)} : Range{1, measured_};
    const Int first = measured_ + (block - 2) * size_;
    return {first, std::min(first + size_, rows_)};
  }

  /// The cost of `count` blocks, for `parallel_for`. Each is worth a thread.
  static Int cost_of(Int count) { return count * grain; }

  /// Gives `f()`, which computes a block. For the first two, that sizes the blocks after them. They
  /// run on this thread alone, so that they allocate the same for any number of threads.
  auto measure(Int block, const auto& f) {
    if (block > 1) return f();
    const Override alone(inside_task, inside_task || thread_count > 1);
    const std::uint64_t before = bytes_of_tensors;
    auto results = f();
    const auto bytes = static_cast<Int>(bytes_of_tensors - before);
    if (block == 0) {
      first_bytes_ = bytes;
      measured_ = std::min(1 + std::clamp<Int>(budget / std::max<Int>(bytes, 1), 2, 15), rows_);
    } else {
      const Int each = std::max<Int>((bytes - first_bytes_) / std::max<Int>(measured_ - 2, 1), 1);
      // What does not depend on the rows is repeated in each block, and so must not outweigh them.
      const Int fitting = std::max(budget, first_bytes_ - each) / each;
      size_ =
          static_cast<Int>(std::bit_floor(static_cast<std::uint64_t>(fitting + fitting / 2) | 1));
    }
    return results;
  }

  /// Calls `run(block)` for the blocks after the first two, on several threads if it `may_share`.
  /// Each has a stream of random numbers of its own, so their order does not matter.
  void run_others(bool may_share, bool has_drawn, const auto& run) const {
    Generator& generator = default_generator();
    // A function that draws nothing leaves the generator as it was.
    const Fingerprint key = extended(extended(1, generator.initial_seed()),
                                     has_drawn ? generator.advance(1) : generator.offset());
    std::atomic<bool> draws{false};
    parallel_for(count() - 2, may_share ? cost_of(count() - 2) : 0, [&](Range some) {
      for (Int block = 2 + some.begin; block < 2 + some.end; ++block) {
        Generator own(extended(key, static_cast<std::uint64_t>(block)));
        const Override stream(scoped_generator, &own);
        const Override unobserved(draw_observer, nullptr);
        run(block);
        if (own.offset() != 0) draws = true;
      }
    });
    if (draws && !has_drawn) generator.advance(1);
  }

 private:
  static constexpr Int budget = Int{1} << 20;

  Int rows_;
  Int measured_ = 1;  // the rows of the first two blocks
  Int size_ = 1;      // those of each other one
  Int first_bytes_ = 0;
};

}  // namespace weft::detail
