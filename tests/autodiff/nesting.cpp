// Transforms of transforms, and those that are made from them.
#include "support.hpp"

using namespace test;

namespace {

constexpr auto quartic = [](auto x) { return sum(square(square(x))); };
constexpr auto coupled = [](auto x) {
  return sum(x[Slice(1, none)] * square(x[Slice(none, -1)])) + max(x * x);
};

}  // namespace

TEST_CASE("nested transforms of numbers do not confuse their perturbations", "[autodiff.nesting]") {
  const auto by_grad = [](auto x) { return x * grad([&](auto y) { return x + y; })(1.0); };
  const auto by_jvp = [](auto x) { return x * jvp([&](auto y) { return x + y; }, x, 1.0).tangent; };
  CHECK((grad(by_grad)(3.0) == 1 && jvp(by_grad, 3.0, 1.0).tangent == 1));
  CHECK((grad(by_jvp)(3.0) == 1 && jvp(by_jvp, 3.0, 1.0).tangent == 1));

  const auto product = [](auto x) { return x * grad([&](auto y) { return x * y * y; })(x); };
  CHECK((grad(product)(2.0) == 24 && jacobian(product)(2.0) == 24));
  CHECK(grad(grad(grad([](auto x) { return x * x * x * x; })))(2.0) == 48);
}

TEST_CASE("nested transforms of tensors do not either", "[autodiff.nesting]") {
  const Tensor one = tensor<double>(1);
  const Tensor three = tensor<double>(3);
  const auto by_grad = [&](auto x) { return x * grad([&](auto y) { return x * y + y; })(one); };
  const auto by_jvp = [&](auto x) {
    return x * jvp([&](auto y) { return x + y; }, x, one).tangent;
  };
  CHECK(jvp(by_grad, three, one).tangent.item() == 7);
  CHECK(grad(by_jvp)(three).item() == 1);
  CHECK(jvp(by_jvp, three, one).tangent.item() == 1);
}

TEST_CASE("all four orders of the modes give one second derivative", "[autodiff.nesting]") {
  const Tensor x = tensor<double>({1, 2, 3});
  const Tensor v = tensor<double>({1, -1, 2});
  const Numbers expected{2, 4, 0};
  const auto along = [&](auto p) { return jvp(coupled, p, v).tangent; };
  CHECK_THAT(hvp(coupled, x, v), Holds(expected));
  CHECK_THAT(grad(along)(x), Holds(expected));
  CHECK_THAT(grad([&](auto p) { return sum(grad(coupled)(p) * v); })(x), Holds(expected));
  CHECK(jvp(along, x, v).tangent.item() == -2);
}

TEST_CASE("a gradient of a Var can be trained on", "[autodiff.nesting]") {
  const Var w(tensor<double>({1, 2}));
  const auto [value, gradient] = value_and_grad(quartic)(w);
  sum(value + gradient).backward();
  CHECK_THAT(w.grad(), Holds({2 * 4 + 12, 2 * 32 + 48}));
}

TEST_CASE("vjp, jacobian and hessian of tensors", "[autodiff.nesting]") {
  const Tensor x = tensor<double>({1, 2, 3});
  const auto products = [](auto p) { return p[Slice(1, none)] * p[0]; };
  const auto [value, pullback] = vjp(products, x);
  CHECK_THAT(value, Holds({2, 3}));
  CHECK_THAT(pullback(tensor({1, 10})), Holds({32, 1, 10}));
  CHECK_THAT(pullback(tensor({1, 0})), Holds({2, 1, 0}));
  CHECK_FAILS("the cotangent has shape [3]", pullback(x));

  CHECK_THAT(jacobian(products)(x), Holds({2, 3}, {2, 1, 0, 3, 0, 1}));
  CHECK_THAT(hessian(coupled)(x), Holds({3, 3}, {4, 2, 0, 2, 6, 4, 0, 4, 2}));
  CHECK_THAT(jacobian(grad(quartic))(x[Slice(none, 2)]), Holds({2, 2}, {12, 0, 0, 48}));
  CHECK_THAT(jacobian([&](auto k) { return k * k * x; })(2.0), Holds({4, 8, 12}));
}

TEST_CASE("grad takes vectors and tuples of parameters", "[autodiff.nesting]") {
  const auto f = [](const auto& layers, const auto& extra) {
    auto h = track_like(layers[0], ones(2));
    for (const auto& w : layers) h = h * w;
    return sum(h * std::get<0>(extra)) * std::get<1>(extra);
  };
  const auto [layers, extra] =
      grad(f)(std::vector{tensor({2, 3}), tensor(5)}, std::tuple{ones(2), 2.0});
  CHECK_THAT(layers[0], Holds({10, 10}));
  CHECK_THAT(layers[1], Holds({}, {10}));
  CHECK_THAT(std::get<0>(extra), Holds({20, 30}));
  CHECK(std::get<1>(extra) == 25);
}
