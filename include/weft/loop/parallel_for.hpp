// Sharing a loop among threads. Those are set up by weft/threads.hpp, and without it there is one.
//
//     parallel_for(rows, rows * columns, [&](Range some) { ... });
//
// gives each thread one range of the rows. The second argument is the cost of the whole, which
// decides how many threads are worth waking.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "weft/core/layout.hpp"
#include "weft/core/memory.hpp"

namespace weft::detail_abi {

/// Calls that may run in any order, or at once.
struct Tasks {
  void (*run)(const void* context, std::int64_t index);
  const void* context;
  std::int64_t count;
};

WEFT_PER_PROGRAM inline constinit std::atomic<int> thread_count{1};
WEFT_PER_PROGRAM inline constinit std::atomic<void (*)(const Tasks&)> run_tasks{nullptr};

}  // namespace weft::detail_abi

namespace weft::detail {

/// The least work that repays a thread, in elements of a cheap pointwise loop.
inline constexpr Int grain = Int{32} * 1024;

/// How many threads should share work of this `cost`. A task keeps its own loops to itself.
WEFT_INLINE Int threads_for(Int cost) {
  if (cost < 2 * grain) return 1;
  const Int threads = thread_count.load(std::memory_order_acquire);
  return threads == 1 || inside_task ? 1 : std::min(threads, cost / grain);
}

/// The `i`th of `parts` nearly equal ranges that make up [0, count).
constexpr Range portion(Int count, Int parts, Int i) {
  const auto start = [&](Int k) { return count / parts * k + std::min(k, count % parts); };
  return {start(i), start(i + 1)};
}

/// Calls `f` on ranges that make up [0, count), one for each thread that the whole `cost` repays.
template <class F>
void parallel_for(Int count, Int cost, const F& f) {
  struct Loop {
    const F& f;
    Int count;
    Int parts;
  };
  const Loop loop{f, count, std::min(count, threads_for(cost))};
  constexpr auto run = [](const void* context, Int i) {
    const Loop& given = *static_cast<const Loop*>(context);
    given.f(portion(given.count, given.parts, i));
  };
  if (loop.parts > 1) {
    run_tasks.load(std::memory_order_relaxed)({run, &loop, loop.parts});
  } else if (loop.parts == 1) {
    run(&loop, 0);
  }
}

/// The same for items that can share their own work, as they do if they are too few to go round.
void parallel_for_items(Int count, Int cost, const auto& f) {
  const Int threads = threads_for(cost);
  parallel_for(count, count % threads == 0 || count > 4 * threads ? cost : 0, f);
}

}  // namespace weft::detail
