// Every rule against finite differences, and PyTorch's conventions at the kinks.
#include "autodiff/differences.hpp"

using namespace test;

TEST_CASE("pointwise rules", "[autodiff.gradients]") {
  Dice dice(1);
  const Tensor x = dice.reals({3, 11});
  const Tensor positive = dice.reals(11, 0.5, 2);
  check_derivatives(
      [](auto a, auto b) { return (a - b) * -a / (b + 1) + abs(a) * sign(b) + square(a); }, x,
      positive);
  check_derivatives(
      [](auto a, auto b) { return reciprocal(b) * sqrt(b) + rsqrt(b) * log(b) * exp(a); }, x,
      positive);
  check_derivatives([](auto a, auto b) { return sin(a) * cos(b) + tanh(a) * sigmoid(b); }, x,
                    positive);
  check_derivatives([](auto a, auto b) { return pow(b, a) + pow(a, 3); }, x, positive);
  check_derivatives(
      [](auto a, auto b) {
        return maximum(a, b) * minimum(a, b) + relu(a) + clamp(a, -b, b) + where(a > b, a, b * b);
      },
      x, positive);
}

TEST_CASE("a quotient's gradient is finite where the divisor's reciprocal is not",
          "[autodiff.gradients]") {
  const auto f = [](auto a) { return sum(a / 0x1p-1060 * 0x1p-100); };
  CHECK_THAT(grad(f)(zeros<double>(1)), Holds({0x1p960}));
}

TEST_CASE("reductions, and results that are used again", "[autodiff.gradients]") {
  Dice dice(2);
  check_derivatives(
      [](auto a, auto b) {
        const auto h = eval(a * b);
        return (h - mean(h, 1, {.keepdim = true})) * amax(h, 0) / sum(h * h) + min(a);
      },
      dice.reals({5, 19}), dice.reals({5, 1}));
}

TEST_CASE("views of arguments, of results and of expressions", "[autodiff.gradients]") {
  Dice dice(3);
  check_derivatives(
      [](auto a, auto b) {
        const auto windows = unfold(flatten(t(a)), 0, 6, 4)[Slice(none, 4)];
        const auto reversed = (a * b)[{Slice(none, none, -1), ellipsis}];
        return windows * reversed + repeat(b[Slice(1, 4)], {2}) * a(1, 2) +
               as_strided(a, {4, 1}, {5, 1}, 2);
      },
      dice.reals({4, 6}), dice.reals(6));
}

TEST_CASE("the branch that where did not take contributes exactly zero", "[autodiff.gradients]") {
  const auto f = [](auto x) { return sum(where(x > 0, sqrt(x), x)); };
  const Tensor x = tensor({-1, -4});
  CHECK_THAT(grad(f)(x), Holds({1, 1}));
  CHECK(jvp(f, x, tensor({2, 3})).tangent.item() == 5);
}

TEST_CASE("kinks and ties follow PyTorch", "[autodiff.gradients]") {
  const Tensor x = tensor({-1, 0, 1});
  CHECK_THAT(grad([](auto v) { return sum(relu(v) + 10 * abs(v)); })(x), Holds({-10, 0, 11}));
  CHECK_THAT(grad([](auto v) { return sum(maximum(v, 0) + 10 * clamp(v, 0, 1)); })(x),
             Holds({0, 10.5, 11}));
  CHECK_THAT(grad([](auto v) { return sum(sqrt(relu(v))); })(x), Holds({0, 0, 0.5}));
  CHECK_THAT(grad([](auto v) { return max(v * v); })(x), Holds({-1, 0, 1}));
  CHECK_THAT(grad([](auto v) { return sum(4.25 * pow(v, 2.0) + pow(v, 0)); })(x),
             Holds({-8.5, 0, 8.5}));
  CHECK_THAT(grad([](auto p) { return sum(pow(0, p)); })(tensor({0, 2})), Holds({0, 0}));
}

TEST_CASE("gradients have their argument's type, and constants have none", "[autodiff.gradients]") {
  const Tensor counts = tensor<int>({1, 2});
  const auto f = [&](auto a, auto b, auto /*unused*/) {
    return sum(a * b * counts + detach(a) * cast<int>(b));
  };
  const auto [ga, gb, unused] = grad(f)(tensor<float>({3, 4}), tensor<double>(5), ones(2));
  static_assert(holds_type<decltype(ga), float> && holds_type<decltype(gb), double>);
  CHECK_THAT(ga, Holds({5, 10}));
  CHECK_THAT(gb, Holds({}, {11}));
  CHECK_THAT(unused, Holds({0, 0}));

  const auto constant = [&](auto /*x*/) { return sum(counts * 1.5); };
  CHECK_THAT(grad(constant)(ones(2)), Holds({0, 0}));
  CHECK(jvp(constant, ones(2), ones(2)).tangent.item() == 0);
}

TEST_CASE("transforms take views and expressions, and check shapes", "[autodiff.gradients]") {
  const float memory[] = {1, 2, 3};
  const auto squares = [](auto x) { return x * x; };
  const auto total = [&](auto x) { return sum(squares(x)); };
  CHECK_THAT(grad(total)(borrow(memory)), Holds({2, 4, 6}));
  CHECK_THAT(grad(total)(borrow(memory) + 1), Holds({4, 6, 8}));
  CHECK(grad(total)(zeros({0, 3})).shape() == Shape{0, 3});
  CHECK_THAT(jvp(squares, borrow(memory), tensor({1, 0, -1})).tangent, Holds({2, 0, -6}));
  CHECK_FAILS("one number, not shape [3]", grad(squares)(borrow(memory)));
  CHECK_FAILS("the tangent has shape [2]", jvp(squares, ones(3), ones(2)));
}
