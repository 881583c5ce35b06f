// The threads that `set_num_threads` starts.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

#include "weft/loop/parallel_loop.hpp"

namespace weft::detail {

/// The caller works too, and takes over any task that no worker has woken up for.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    offer(closed);
    for (std::thread& worker : workers_) worker.join();
  }

  void add_worker() {
    workers_.emplace_back([this] {
      while (await(unclaimed_, [](int tasks) { return tasks != 0; }) != closed) work();
    });
  }

  /// While the workers are busy with another thread's loop, this one does its own.
  void run(const ParallelLoop& loop) {
    const std::unique_lock turn(busy_, std::try_to_lock);
    if (!turn) return loop(0, loop.size());
    loop_ = &loop;
    unfinished_ = static_cast<int>(loop.size());
    offer(unfinished_ - 1);
    perform(0);
    work();
    await(unfinished_, [](int tasks) { return tasks == 0; });
  }

 private:
  static constexpr int closed = -1;

  /// Loops come in bursts, and waking a thread takes as long as a small one does.
  static constexpr std::chrono::microseconds patience{100};

  static int await(const std::atomic<int>& count, bool (*ready)(int)) {
    const auto bedtime = std::chrono::steady_clock::now() + patience;
    for (;;) {
      const int seen = count;
      if (ready(seen)) return seen;
      std::chrono::steady_clock::now() < bedtime ? std::this_thread::yield() : count.wait(seen);
    }
  }

  void offer(int tasks) {
    unclaimed_ = tasks;
    unclaimed_.notify_all();
  }

  void work() {
    for (int task = unclaimed_; task > 0; task = unclaimed_) {
      if (unclaimed_.compare_exchange_weak(task, task - 1)) perform(task);
    }
  }

  void perform(int task) {
    (*loop_)(task);
    if (--unfinished_ == 0) unfinished_.notify_one();
  }

  std::mutex busy_;
  const ParallelLoop* loop_ = nullptr;
  std::atomic<int> unclaimed_{0};
  std::atomic<int> unfinished_{0};
  std::vector<std::thread> workers_;
};

}  // namespace weft::detail
