// The part of an operator that `run_for` can interrupt.
//
//     const Value y(x.type(), x.shape());
//     jobs.add([=](Pace& pace) { pace.pieces(rows, [&](Range some) { ... }); });
//     return y;
//
// An operator checks its arguments and allocates its results at once, but leaves the arithmetic to
// *jobs*. Under `run` each is done as it is added. Under `run_for` they wait in a queue, and are
// done in order after the operator has returned. So a job holds copies of the values that it uses,
// and only a later job may read what it writes.
#pragma once

#include <memory>
#include <utility>

#include "weft/loop/pace.hpp"
#include "weft/loop/parallel_for.hpp"
#include "weft/onnx/core/memory.hpp"

namespace weft::detail::runtime {

struct Job {
  std::shared_ptr<void> function;
  void (*resume)(void* function, Pace& pace);
};

/// The work, in elements of a cheap pointwise loop, that is worth one piece: some ten microseconds.
inline constexpr Int piece_cost = Int{32} * 1024;

class Jobs {
 public:
  /// Does each job at once.
  Jobs() = default;
  explicit Jobs(List<Job>* queue) : queue_(queue) {}

  bool wait() const { return queue_ != nullptr; }

  template <class F>
  void add(F f) const {
    if (!queue_) {
      Pace unlimited;
      return f(unlimited);
    }
    queue_->push_back({make<F>(std::move(f)),
                       [](void* erased, Pace& pace) { (*static_cast<F*>(erased))(pace); }});
  }

  /// Calls `f` on ranges that make up `count` items, each of which has this `cost`. The ranges
  /// depend on those two numbers alone, so `f` may round differently on different ones.
  template <class F>
  void add_blocks(Int count, Int cost, F f) const {
    if (count == 0) return;
    const Int size = even_block(count, std::max<Int>(piece_cost / std::max<Int>(cost, 1), 1));
    add([=, work = std::move(f)](Pace& pace) {
      pace.pieces((count - 1) / size + 1, [&](Range blocks) {
        parallel_for_items(blocks.size(), blocks.size() * size * cost, [&](Range some) {
          for (Int i = blocks.begin + some.begin; i < blocks.begin + some.end; ++i)
            work(Range{i * size, std::min(i * size + size, count)});
        });
      });
    });
  }

  /// Keeps something alive for the jobs that only point to it.
  void keep(std::shared_ptr<const void> owner) const {
    add([kept = std::move(owner)](Pace& /*pace*/) {});
  }

 private:
  static Int even_block(Int count, Int most) { return (count - 1) / ((count - 1) / most + 1) + 1; }

  List<Job>* queue_ = nullptr;
};

}  // namespace weft::detail::runtime
