// Stopping a kernel when its time is up, and going on with it later.
//
//     pace.step([&] { prepare(); });
//     pace.pieces(rows, [&](Range some) { compute(some); });
//
// Without a deadline, that prepares and then computes all rows at once. With one, the rows go a few
// at a time, until the pace has `stopped`. The kernel is then simply called again, and the pace
// skips what is done. So it must ask for the same pieces each time, write only within them, and
// keep what they share outside its own frame. No result may depend on how pieces are grouped.
#pragma once

#include <algorithm>
#include <utility>

#include "weft/core/layout.hpp"

namespace weft::detail {

class Pace {
 public:
  /// The time, in any unit.
  using Clock = Int (*)();

  /// Whether there is no deadline.
  bool is_free() const { return clock_ == nullptr; }

  /// Whether the kernel has returned with work left.
  bool stopped() const { return stopped_; }

  /// Starts a turn, which does at least one piece.
  void allow(Clock clock, Int deadline) {
    clock_ = clock, deadline_ = deadline;
    seen_ = 0, stopped_ = worked_ = false;
  }

  /// Forgets the pieces so far, once the caller has noted for itself that they are done.
  void restart() { seen_ = done_ = 0; }

  /// For work that is not counted in pieces: whether the turn has time for more of it.
  bool goes_on() { return is_free() || !std::exchange(worked_, true) || clock_() < deadline_; }

  /// Calls `f` on ranges that make up [0, count).
  void pieces(Int count, const auto& f) {
    if (is_free()) return count > 0 ? f(Range{0, count}) : void();
    run_until_deadline(count, &f, [](const void* erased, Range some) {
      (*static_cast<decltype(&f)>(erased))(some);
    });
  }

  void step(const auto& f) {
    pieces(1, [&](Range /*only*/) { f(); });
  }

  /// Calls `f(outer, inner)` on rectangles that make up a grid of pieces, row by row.
  void grid(Int rows, Int columns, const auto& f) {
    pieces(rows * columns, [&](Range some) {
      for (Int at = some.begin; at < some.end;) {
        const Int row = at / columns, column = at % columns;
        const Int whole = column == 0 ? (some.end - at) / columns : 0;
        const Range outer{row, row + std::max<Int>(whole, 1)};
        const Range inner{column, std::min(columns, column + some.end - at)};
        f(outer, inner);
        at += outer.size() * inner.size();
      }
    });
  }

 private:
  /// The first piece goes alone. By the time of the group before it, each later one should take two
  /// thirds of what is left, and it is at most four times as large.
  WEFT_NOINLINE void run_until_deadline(Int count, const void* f,
                                        void (*call)(const void*, Range)) {
    const Int first = std::exchange(seen_, seen_ + count);
    if (stopped_ || done_ >= seen_) return;
    for (Int size = 0, each = 0, now = clock_(); done_ < seen_; worked_ = true) {
      stopped_ = worked_ && deadline_ - now <= each / 2;
      if (stopped_) return;
      size = size == 0 ? 1 : std::clamp<Int>((deadline_ - now) / 3 * 2 / each, 1, 4 * size);
      size = std::min(size, seen_ - done_);
      call(f, {done_ - first, done_ - first + size});
      done_ += size;
      const Int before = std::exchange(now, clock_());
      each = (now - before) / size + 1;
    }
  }

  Clock clock_ = nullptr;
  Int deadline_ = 0;
  Int seen_ = 0;  // the pieces that this call of the kernel has asked for
  Int done_ = 0;  // and those that all its calls have run
  bool stopped_ = false;
  bool worked_ = false;  // in this turn
};

}  // namespace weft::detail
