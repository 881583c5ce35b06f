// Who runs the tasks of large loops.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "weft/loop/pool.hpp"

namespace weft {

namespace detail_abi {

using Executor = std::function<void(ParallelLoop)>;

/// A loop that is under way keeps the executor that it started with.
struct ExecutorSlot {
  std::mutex mutex;
  std::mutex memory;  // that tasks hold while they call a memory resource
  std::shared_ptr<const Executor> executor;
};

/// At exit it is emptied but not destroyed, since the destructors of other statics may still use
/// it.
WEFT_PER_PROGRAM inline ExecutorSlot& executor_slot() {
  static union Keeper {
    Keeper() : slot() {}
    ~Keeper() {
      thread_count = 1;
      slot.executor = nullptr;
    }
    ExecutorSlot slot;
  } keeper;
  return keeper.slot;
}

}  // namespace detail_abi

namespace detail {

inline void hand_to_executor(const Tasks& tasks) {
  ExecutorSlot& slot = executor_slot();
  const auto executor = (static_cast<void>(std::lock_guard(slot.mutex)), slot.executor);
  TaskGroup group(tasks);
  constexpr auto run = [](const void* context, Int task) {
    (*static_cast<TaskGroup* const*>(context))->run(task);
  };
  TaskGroup* const context = &group;
  const ParallelLoop loop({run, &context, tasks.count});
  executor ? (*executor)(loop) : loop(0, loop.size());
  group.finish();
}

inline void require_threads(const char* operation, int threads) {
  constexpr int most = 1024;
  if (threads < 1 || threads > most) fail(operation, threads, " threads are not from 1 to ", most);
  if (inside_task) fail(operation, "the threads cannot be changed from within one of their tasks");
}

}  // namespace detail
}  // namespace weft

namespace weft::inline WEFT_TARGET {

/// Hands large loops to the host's job system, each cut into at most `threads` tasks:
///
///     set_executor(jobs.size(), [&](ParallelLoop loop) { jobs.parallel_for(loop.size(), loop); });
///
/// It runs every task once, and returns when all have finished. Any thread that uses Weft may call
/// it. It replaces the pool of `set_num_threads`.
inline void set_executor(int threads, std::function<void(ParallelLoop)> executor) {
  using namespace detail;
  require_threads("set_executor", threads);
  if (!executor && threads > 1) fail("set_executor", "the executor is empty");
  auto next = threads > 1 ? std::make_shared<const Executor>(std::move(executor)) : nullptr;
  ExecutorSlot& slot = executor_slot();
  const std::lock_guard lock(slot.mutex);
  slot.executor.swap(next);
  run_tasks = hand_to_executor;
  lock_for_task = [](bool locks) {
    locks ? executor_slot().memory.lock() : executor_slot().memory.unlock();
  };
  thread_count = threads;
}

/// Shares large loops between their caller and `threads - 1` threads of Weft's own, which start
/// now. With 1, as at first, there are none, and no executor.
inline void set_num_threads(int threads) {
  detail::require_threads("set_num_threads", threads);
  const auto pool = std::make_shared<detail::Pool>();
  for (int i = 1; i < threads; ++i) pool->add_worker();
  set_executor(threads, [pool](ParallelLoop loop) { pool->run(loop); });
}

/// The number last given to `set_num_threads` or `set_executor`.
inline int get_num_threads() { return detail::thread_count; }

}  // namespace weft::inline WEFT_TARGET
