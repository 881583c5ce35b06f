#include "support.hpp"

using namespace test;

namespace {

constexpr auto bowl = [](auto w) { return sum(w * w + sin(w)); };

constexpr auto rosenbrock = [](auto x) {
  const auto head = x[Slice(none, -1)];
  return sum(100 * square(x[Slice(1, none)] - square(head)) + square(1 - head));
};

template <template <class> class Optimizer>
Tensor<double> five_steps(const typename Optimizer<double>::Options& options) {
  const Var w(tensor<double>({1, -2}));
  Optimizer<double> optimizer({w}, options);
  for (int i = 0; i < 5; ++i) {
    optimizer.zero_grad();
    bowl(w).backward();
    optimizer.step();
  }
  return w.value();
}

}  // namespace

// The expected values are PyTorch's: see make_data.py.
TEST_CASE("SGD, Adam and AdamW take PyTorch's steps", "[optim.optim]") {
  CHECK_THAT(five_steps<optim::SGD>({.lr = 0.05}),
             Holds({0.4408130657373657, -1.1788788126739496}).within(1e-13));
  CHECK_THAT(
      five_steps<optim::SGD>({.lr = 0.05, .momentum = 0.9, .dampening = 0.1, .weight_decay = 0.1}),
      Holds({-0.36875202067619395, -0.0037972988198687533}).within(1e-13));
  CHECK_THAT(five_steps<optim::SGD>({.lr = 0.05, .momentum = 0.8, .nesterov = true}),
             Holds({-0.3569405434797292, -0.24717293616494823}).within(1e-13));
  CHECK_THAT(five_steps<optim::Adam>({.lr = 0.1, .betas = {0.8, 0.99}, .weight_decay = 0.1}),
             Holds({0.505524662217744, -1.507541122521994}).within(1e-13));
  CHECK_THAT(five_steps<optim::AdamW>({.lr = 0.1}),
             Holds({0.4989675509896604, -1.4955232239365903}).within(1e-13));
}

TEST_CASE("plain tensors are stepped along given gradients, all or none", "[optim.optim]") {
  const std::vector parameters{ones(2), ones(1)};
  optim::SGD sgd(parameters, {.lr = 0.5});
  sgd.step(grad([](const auto& p) { return sum(p[0] * p[1]); })(parameters));
  sgd.options.lr = 0.25;
  sgd.step({ones(2), zeros(1)});
  CHECK_FAILS("a gradient has shape [2], and its parameter [1]", sgd.step({ones(2), ones(2)}));
  CHECK_FAILS("1 gradients were given for 2 parameters", sgd.step({ones(2)}));
  CHECK_FAILS("needs their gradients", sgd.step());
  CHECK_THAT(parameters[0], Holds({0.25, 0.25}));
  CHECK_THAT(parameters[1], Holds({0}));

  CHECK_FAILS("lr must be at least 0", optim::Adam({ones(1)}, {.lr = -1}));
  CHECK_FAILS("betas", optim::AdamW({ones(1)}, {.betas = {0.9, 1}}));
  CHECK_FAILS("must be a leaf", optim::Adam({eval(Var(ones(1)) * 2)}));
}

TEST_CASE("L-BFGS solves the Rosenbrock function in 100 dimensions", "[optim.optim]") {
  const Tensor start = repeat(tensor<double>({-1.2, 1}), {50});
  double previous = inf;
  const auto falls = [&](Int /*iteration*/, double value) {
    REQUIRE(value < std::exchange(previous, value));
  };
  const optim::Minimum found = optim::lbfgs(rosenbrock, start, {.callback = falls});
  CHECK((found.converged && found.value < 1e-10 && found.evaluations < 2 * found.iterations));
  CHECK_THAT(found.x, Holds(Numbers(100, 1)).within(1e-6));
  CHECK(start(0) == -1.2);
}

TEST_CASE("L-BFGS backs away from NaN, and stops when it cannot go on", "[optim.optim]") {
  const auto barrier = [](auto x) { return sum(100 * x - log(x)); };
  CHECK_THAT(optim::lbfgs(barrier, tensor<double>({0.5})).x, Holds({0.01}).within(1e-8));
  CHECK_FAILS("not finite", optim::lbfgs(barrier, tensor<double>({-1})));

  const optim::Minimum rough = optim::lbfgs(bowl, ones(3), {.tolerance_grad = 0});
  CHECK((rough.iterations < 50 && close(rough.x(0), -0.450184, 1e-3)));
  CHECK_FALSE(optim::lbfgs(rosenbrock, zeros<double>(10), {.max_iter = 2}).converged);
}

TEST_CASE("huge numbers do not turn a parameter into NaN", "[optim.optim]") {
  const Tensor masked = tensor<double>({-inf, 1});
  optim::SGD({masked}, {.lr = 0.5}).step({tensor<double>({0, 1})});
  CHECK_THAT(masked, Holds({-inf, 0.5}));

  const Tensor p = ones<double>(1);
  optim::Adam adam({p});
  for (int step = 0; step < 2; ++step) adam.step({full<double>(1, 1e200)});
  CHECK_THAT(p, Holds({0.998}).within(1e-15));  // a constant gradient gives steps of lr
}

TEST_CASE("16-bit parameters have their state in float", "[optim.optim]") {
  const Tensor p = ones<half>(2);
  optim::Adam({p}, {.lr = 0.125}).step({tensor<half>({300, 0})});
  CHECK_THAT(p, Holds({0.875, 1}));

  // Each step is far below half of the distance between two neighbours.
  const Tensor q = ones<bfloat16>(1);
  optim::SGD sgd({q}, {.lr = 0x1p-12});
  const auto take_steps = [&] {
    for (int step = 0; step < 1024; ++step) sgd.step({ones<bfloat16>(1)});
  };
  take_steps();
  CHECK_THAT(q, Holds({0.75}));
  q.fill_(2);
  take_steps();
  CHECK_THAT(q, Holds({1.75}));
}

TEST_CASE("the first step with momentum is not dampened", "[optim.optim]") {
  const Tensor p = zeros<double>(1);
  optim::SGD sgd({p}, {.lr = 1, .dampening = 0.5});
  sgd.step({ones<double>(1)});
  sgd.options.momentum = 0.9;
  sgd.step({ones<double>(1)});
  CHECK_THAT(p, Holds({-2}));
}

TEST_CASE("a parameter that was rebound is an error, not a model that never learns",
          "[optim.optim]") {
  const auto train = [](optim::SGD<double>& sgd, const Var<double>& a, const Var<double>& b) {
    sgd.zero_grad();
    sum(a * b).backward();
    sgd.step();
  };
  Var<double> w(ones<double>(1)), b(ones<double>(1));
  const std::vector parameters{b, w};
  optim::SGD sgd(parameters, {.lr = 0.5});
  Var<double> copy = w;
  copy = ones<double>(1);
  train(sgd, b, copy);
  w = full<double>(1, 5.0);
  CHECK_FAILS("parameter 1, of shape [1], was rebound", train(sgd, b, w));
  CHECK_THAT(b.value(), Holds({0.5}));

  Var<double> member = std::vector{Var(ones<double>(1))}[0];
  optim::SGD<double> other({member});
  member = Var(ones<double>(1));
  CHECK_FAILS("was rebound", train(other, b, member));

  Tensor plain = ones<double>(1);
  optim::SGD last({plain});
  plain = plain * 2;
  CHECK_FAILS("was rebound", last.step({ones<double>(1)}));
}

TEST_CASE("a parameter that no backward pass reached is left alone", "[optim.optim]") {
  const Var<double> used(ones<double>(1)), idle(ones<double>(1));
  optim::SGD sgd({used, idle}, {.lr = 0.25, .momentum = 0.5});
  sum(used + idle).backward();
  sgd.step();
  sgd.zero_grad();
  sum(used).backward();
  sgd.step();
  CHECK((used.item() == 0.375 && idle.item() == 0.75));
}
