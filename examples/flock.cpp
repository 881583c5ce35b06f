// One program for every player's processor. Built with no -march flag, it still moves its birds
// with the widest instructions that it finds. Set WEFT_CPU_LEVEL=baseline to see what those are
// worth.
#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <exception>
#include <weft/random.hpp>

#include "flock_step.hpp"

using namespace weft;

int main(int count, char** words) try {
  int birds = 1000;
  if (count > 1) {
    const auto [end, error] = std::from_chars(words[1], words[1] + std::strlen(words[1]), birds);
    if (count > 2 || error != std::errc() || *end != '\0' || birds < 1)
      throw Error("usage: flock [BIRDS]");
  }
  const Tensor x = randn({birds, 3}), v = randn({birds, 3});

  auto best = std::chrono::duration<double, std::milli>::max();
  for (int step = 0; step <= 60; ++step) {
    const auto start = std::chrono::steady_clock::now();
    const float agreement = fly(x, v, 0.05F);
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
    if (step % 15 == 0) std::printf("step %2d: headings agree to %.3f\n", step, agreement);
  }
  std::printf("level %s, best step %.3f ms\n", cpu_level_name(fly.level()), best.count());
} catch (const std::exception& error) {
  std::fprintf(stderr, "flock: %s\n", error.what());
  return 1;
}
