// Repeating the random numbers of a function that a transform runs more than once.
//
//     Draws draws;
//     auto y = draws.record(f);  // takes its numbers from the default generator, as usual
//     auto z = draws.repeat(f);  // gets the same ones, and leaves that generator alone
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "weft/core/generator.hpp"
#include "weft/core/memory.hpp"
#include "weft/core/override.hpp"

namespace weft::detail {

class Draws {
 public:
  auto record(const auto& f) {
    Recorder recorder(*this);
    return f();
  }

  auto repeat(const auto& f) const {
    Repeater repeater(*this);
    return f();
  }

 private:
  /// A draw that did not begin where the one before it ended, since another thread came between.
  struct Jump {
    Int draw;
    std::uint64_t offset;
  };

  /// Observes this thread's draws while it lives. The observers of enclosing transforms see each
  /// draw before this one does.
  class Observer : public DrawObserver {
   public:
    Observer(const Observer&) = delete;
    Observer& operator=(const Observer&) = delete;

   protected:
    Observer() : outer_(std::exchange(draw_observer, this)) {}
    ~Observer() { draw_observer = outer_; }

    std::uint64_t ask_outer(Generator& generator, std::uint64_t first, std::uint64_t blocks) const {
      return outer_ ? outer_->drawn(generator, first, blocks) : first;
    }

   private:
    DrawObserver* outer_;
  };

  class Recorder final : Observer {
   public:
    explicit Recorder(Draws& draws) : draws_(draws), expected_(draws.start_.offset()) {}

   private:
    std::uint64_t drawn(Generator& generator, std::uint64_t first, std::uint64_t blocks) override {
      first = ask_outer(generator, first, blocks);
      if (&generator != watched_) return first;
      if (first != expected_) draws_.jumps_.push_back({count_, first});
      expected_ = first + blocks;
      ++count_;
      return first;
    }

    Draws& draws_;
    std::uint64_t expected_;
    const Generator* watched_ = &default_generator();
    Int count_ = 0;
  };

  /// Stands in for the default generator of this thread.
  class Repeater final : Observer {
   public:
    explicit Repeater(const Draws& draws)
        : own_(draws.start_), jumps_(draws.jumps_), scope_(scoped_generator, &own_) {}

   private:
    std::uint64_t drawn(Generator& generator, std::uint64_t first, std::uint64_t blocks) override {
      if (&generator != &own_) return ask_outer(generator, first, blocks);
      if (next_jump_ < jumps_.size() && jumps_[next_jump_].draw == count_) {
        first = jumps_[next_jump_++].offset;
        own_.set_offset(first + blocks);
      }
      ++count_;
      return first;
    }

    Generator own_;
    const Vector<Jump>& jumps_;
    Override<Generator*> scope_;
    std::size_t next_jump_ = 0;
    Int count_ = 0;
  };

  Generator start_ = default_generator();
  Vector<Jump> jumps_;
};

/// The function `f`, which makes the same `draws` at each call.
template <class F>
auto repeating(Draws draws, F f) {
  return [draws = std::move(draws), f = std::move(f)](auto&&... x) {
    return draws.repeat([&] { return f(WEFT_FORWARD(x)...); });
  };
}

}  // namespace weft::detail
