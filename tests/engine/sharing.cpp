// The host's own threads, working on one tensor, one graph or one generator.
#include <thread>

#include "engine/joining_thread.hpp"
#include "support.hpp"

using namespace test;

namespace {

/// Runs `work(0)` and `work(1)` at once, and counts those that failed.
int failures_of_two(const auto& work) {
  std::string failures[2];
  {
    const JoiningThread other([&] { failures[1] = failure_of([&] { work(1); }); });
    failures[0] = failure_of([&] { work(0); });
  }
  UNSCOPED_INFO(failures[0] << ", " << failures[1]);
  return int{failures[0] != "(no error)"} + int{failures[1] != "(no error)"};
}

}  // namespace

TEST_CASE("threads may run backward into one leaf, and read its gradient", "[engine.sharing]") {
  const Var w(ones(40));
  CHECK(failures_of_two([&](int /*i*/) { static_cast<void>(w.grad()); }) == 0);

  const Var shared = w * 2;
  CHECK(failures_of_two([&](int i) {
          for (int step = 0; step < 2000; ++step) {
            sum(shared * w * (i + 1)).backward();
            static_cast<void>(w.grad()(0));
          }
        }) == 0);
  CHECK_THAT(w.grad(), Holds(Numbers(40, 2000 * 4 * 3)));
}

TEST_CASE("a checkpoint repeats its draws while another thread draws too", "[engine.sharing]") {
  std::atomic<int> mismatches = 0;
  CHECK(failures_of_two([&](int /*i*/) {
          for (int step = 0; step < 200; ++step) {
            const Var w(ones(16));
            const Var y = checkpoint(
                [](auto x) {
                  const auto first = dropout(x);
                  std::this_thread::yield();
                  return dropout(first);
                },
                w);
            sum(y).backward();
            mismatches += numbers_of(w.grad()) == numbers_of(y) ? 0 : 1;
          }
        }) == 0);
  CHECK(mismatches == 0);
}

TEST_CASE("a write to another slice leaves expressions and graphs alone", "[engine.sharing]") {
  const Tensor x = ones({2, 3});
  const auto half_of_first = x[0] * 0.5;
  const auto half_of_second = x[1] * 0.5;
  const Var w(ones(3));
  const Var loss = sum(w * x[0]);
  std::thread([&] { x[1] = 4; }).join();
  loss.backward();
  x[0] = half_of_first;
  CHECK_FAILS("was written after it was used", loss.backward());
  CHECK_THAT(x, Holds({0.5, 0.5, 0.5, 4, 4, 4}));
  CHECK_THAT(w.grad(), Holds({1, 1, 1}));
  CHECK_FAILS("eval", eval(half_of_second));

  const Tensor grid = zeros({600, 8});
  CHECK(failures_of_two([&](int i) {
          for (Int step = i; step < 6000; step += 2) {
            const auto next = grid[step % 600] + 1;
            grid[step % 600] = next;
          }
        }) == 0);
  CHECK_THAT(grid, Holds(Numbers(4800, 10)));
}
