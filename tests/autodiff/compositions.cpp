// Random programs, on which forward mode, reverse mode and finite differences must agree.
#include "autodiff/differences.hpp"

using namespace test;

namespace {

/// Applies operations that `seed` draws to a growing pool of [4, 4] values.
template <class X>
X random_program(int seed, const X& x, const X& y) {
  Dice dice(seed);
  std::vector<X> pool{x, y};
  for (Int steps = dice.between(1, 10); steps > 0; --steps) {
    const X a = pool.data()[dice.between(0, std::ssize(pool) - 1)];
    const X b = pool.back();
    const Int i = dice.between(0, 3);
    X next = clone(b);
    switch (dice.between(0, 9)) {
      case 0: next = a * tanh(b) - 0.5 * a; break;
      case 1: next = sin(a + b[i]); break;
      case 2: next = where(a > 0.1, sqrt(a), b) / (1 + b * b); break;
      case 3: next = maximum(t(a), b + 0.01); break;
      case 4: next = b - mean(a * sigmoid(b), i % 2, {.keepdim = true}); break;
      case 5: next = amax(a, i % 2) * cos(b); break;
      case 6: next = reshape(a[Slice(none, none, -1)], {2, 8}).t().reshape({4, 4}); break;
      case 7: next[i] = diagonal(a) * next[3 - i]; break;
      case 8: next[Slice(1, none)] += next[Slice(none, -1)]; break;
      default: next = checkpoint([](auto p, auto q) { return log(1 + exp(p - q)); }, a, b); break;
    }
    pool.push_back(next);
  }
  return pool.back() + pool[pool.size() / 2];
}

}  // namespace

TEST_CASE("both modes agree with finite differences on random programs",
          "[autodiff.compositions]") {
  for (int seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const Tensor x = dice.reals({4, 4});
    CAPTURE(seed);
    check_derivatives([&](auto a, auto b) { return random_program(seed, a, b); }, x,
                      dice.reals({4, 4}));
  }
}
