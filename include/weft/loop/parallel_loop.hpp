// Tasks on their way to other threads, with what those must know about the one that sent them.
#pragma once

#include <atomic>
#include <cfenv>
#include <cstdint>
#include <exception>
#include <memory_resource>

#include "weft/core/memory.hpp"
#include "weft/core/override.hpp"
#include "weft/loop/parallel_for.hpp"

namespace weft {
namespace detail {

/// Runs tasks as their sender would have: with its memory, its rounding, its handling of subnormal
/// numbers and its traps. Their errors and floating-point exceptions come back to it.
class TaskGroup {
 public:
  explicit TaskGroup(const Tasks& tasks) : tasks_(tasks), unfinished_(tasks.count) {
    std::fegetenv(&environment_);
  }

  void run(Int task) noexcept {
    if (task < 0 || task >= tasks_.count) return;
    const MemoryScope scope(memory_);
    const Override inside(inside_task, true);
    std::fenv_t own;
    std::fegetenv(&own);
    std::fesetenv(&environment_);
#if WEFT_EXCEPTIONS
    try {
      tasks_.run(tasks_.context, task);
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
#else
    tasks_.run(tasks_.context, task);
#endif
    raised_ |= std::fetestexcept(FE_ALL_EXCEPT);
    std::fesetenv(&own);
    --unfinished_;
  }

  /// For the sender, once the executor has returned.
  void finish() const {
    if (const Int left = unfinished_; left != 0) {
      fail("set_executor", "the executor must run each task once before it returns, but made ",
           tasks_.count - left, " calls for ", tasks_.count, " tasks");
    }
    if (const int news = raised_ & ~std::fetestexcept(FE_ALL_EXCEPT)) std::feraiseexcept(news);
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  Tasks tasks_;
  std::pmr::memory_resource* memory_ = current_resource();
  std::fenv_t environment_;
  std::atomic<int> raised_{0};
  std::atomic<Int> unfinished_;
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
};

}  // namespace detail

/// The tasks of one loop, numbered from 0. They may run in any order, on any threads, and never
/// wait for each other. A ParallelLoop is cheap to copy, and is valid until the executor that got
/// it returns.
class ParallelLoop {
 public:
  explicit ParallelLoop(const detail::Tasks& tasks) : tasks_(tasks) {}

  /// How many tasks there are.
  std::int64_t size() const { return tasks_.count; }

  /// Runs one task. If it fails, the error reaches the thread that called Weft.
  void operator()(std::int64_t task) const noexcept { tasks_.run(tasks_.context, task); }

  /// Runs the tasks from `begin` to below `end`.
  void operator()(std::int64_t begin, std::int64_t end) const noexcept {
    for (std::int64_t task = begin; task < end; ++task) (*this)(task);
  }

 private:
  detail::Tasks tasks_;
};

}  // namespace weft
