// Takes a dispatched gradient and a Newton step, and runs a model.
#include <cmath>
#include <cstdio>
#include <weft/minimize.hpp>
#include <weft/onnx.hpp>

#include "slopes.hpp"

using namespace weft;

namespace {

bool is_right(const char* what, double found, double expected) {
  std::printf("%s: %g, and %g is right\n", what, found, expected);
  return std::abs(found - expected) < 1e-6;
}

/// A bowl's lowest point is one step away.
double after_newton_step() {
  optim::Energy<double> bowl;
  bowl.add<Fixed<double, 1>>([](auto p) { return sum(square(p - 3)); }, arange(2));
  return optim::newton(bowl, zeros<double>({2, 1}), {.max_iter = 1}).x(1, 0);
}

/// The model's two actions are shares of 1.
double total_of_actions(const char* path) {
  onnx::Session session{onnx::Model(path)};
  session.set("observation", ones({1, 64}));
  session.run();
  const View action = session.get<float>("action");
  return action(0, 0) + action(0, 1);
}

}  // namespace

int main(int /*count*/, char** words) {
  const bool all_right = is_right("gradient", slopes(ones<double>(9))(8), 2 * std::exp(1)) &&
                         is_right("Newton step", after_newton_step(), 3) &&
                         is_right("model", total_of_actions(words[1]), 1);
  return all_right ? 0 : 1;
}
