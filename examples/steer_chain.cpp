// Finds how to move the top of a hanging chain of masses and springs so that, 300 time steps later,
// its tip passes through a target. The gradient goes back through the whole simulation.
#include <cstdint>
#include <cstdio>
#include <exception>
#include <tuple>
#include <weft/optim.hpp>

using namespace weft;

namespace {

constexpr int masses = 12;
constexpr int steps = 300;
constexpr double dt = 0.005;
constexpr double rest_length = 0.1;
constexpr double stiffness = 4000;
constexpr double drag = 0.3;
constexpr Fixed gravity{0.0, -9.8};
constexpr Fixed target{1.0, -0.4};

const Slice head(none, -1);
const Slice tail(1, none);

/// One step of semi-implicit Euler. Row `i` of `hand` is the velocity of the top mass in step `i`.
constexpr auto advance = [](std::int64_t i, const auto& state, const auto& hand) {
  const auto& [x, v] = state;
  const auto spring = eval(x[tail] - x[head]);
  const auto length = sqrt(sum(square(spring), 1, {.keepdim = true}));
  const auto pull = eval(stiffness * (1 - rest_length / length) * spring);

  auto next = eval(v + dt * (gravity - drag * v));
  next[head] += dt * pull;
  next[tail] -= dt * pull;
  next[0] = hand[i];
  return std::tuple{x + dt * next, next};
};

/// Where the tip ends up, from a chain that hangs straight down.
constexpr auto tip_after = [](const auto& hand) {
  const Tensor start = unsqueeze(arange<double>(masses), 1) * Fixed{0.0, -rest_length};
  return std::get<0>(rollout(advance, std::tuple{start, zeros_like(start)}, steps, hand))[-1];
};

int run() {
  const auto cost = [](auto hand) {
    return sum(square(tip_after(hand) - target)) + 1e-3 * mean(square(hand));
  };
  const auto report = [](std::int64_t iteration, double value) {
    if (iteration % 10 == 1)
      std::printf("iteration %2d: cost %.6f\n", static_cast<int>(iteration), value);
  };
  const optim::Minimum best =
      optim::lbfgs(cost, zeros<double>({steps, 2}),
                   {.max_iter = 100, .tolerance_grad = 1e-6, .callback = report});

  const Fixed<double, 2> tip(tip_after(best.x));
  const double miss = norm(tip - target);
  std::printf("after %d iterations the tip ends at (%.3f, %.3f), %.1f mm from the target\n",
              static_cast<int>(best.iterations), tip(0), tip(1), 1000 * miss);
  return miss < 0.005 ? 0 : 1;
}

}  // namespace

int main() {
  try {
    return run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "steer_chain: %s\n", error.what());
    return 1;
  }
}
