// Functions whose captures change, or are gone, by the time of the backward pass.
#include "support.hpp"

using namespace test;

namespace {

float global_factor = 1;

/// The gradient of the sum of `u` after `u = step(u, i)` for i = 1, 2, 3.
Tensor<float> after_three_steps(const Tensor<float>& start, const auto& step) {
  return grad([&](auto x) {
    auto u = clone(x);
    for (int i = 1; i <= 3; ++i) u = step(u, i);
    return sum(u);
  })(start);
}

bool is_all(const Tensor<float>& x, double value) {
  return numbers_of(x) == Numbers(static_cast<std::size_t>(x.numel()), value);
}

}  // namespace

TEST_CASE("map and vmap differentiate their captures as they were", "[autodiff.captures]") {
  for (const Int count : {1, 700}) {
    for (const Tensor<float>& start : {ones({count, 2}), zeros({count, 2})}) {
      CHECK(is_all(
          after_three_steps(
              start, [](auto u, const int& i) { return map([&](auto v) { return v * i; }, u); }),
          6));
      CHECK(is_all(after_three_steps(start,
                                     [](auto u, const int& i) {
                                       return vmap<Fixed<float, 2>>(
                                           [&](auto v) { return stack(v[1] * i, v[0] * i); })(u);
                                     }),
                   6));
    }
  }
}

TEST_CASE("slopes that are taken at once serve broadcasts, sums and Hessians",
          "[autodiff.captures]") {
  double scale = 2;
  const auto product = [&](auto a, auto b) { return scale * a * a * b; };
  const Var column(tensor<double>({{1}, {2}})), row(tensor<double>({3, 4, 5}));
  const Var total = sum(map(product, column, row));
  const Var rows = sum(map(product, column, row), 1);
  scale = 100;
  total.backward();
  CHECK_THAT(column.grad(), Holds({48, 96}));
  rows.backward(tensor<double>({1, 10}));
  CHECK_THAT(column.grad(), Holds({96, 1056}));
  CHECK_THAT(row.grad(), Holds({92, 92, 92}));

  const auto cubes = [](auto x) {
    double factor = 2;
    const auto y = eval(map([&](auto v) { return factor * v * v * v; }, x));
    factor = 0;
    return sum(y);
  };
  CHECK_THAT(hvp(cubes, tensor<double>({1, 2}), ones<double>(2)), Holds({12, 24}));
}

TEST_CASE("a global variable that changes is an error", "[autodiff.captures]") {
  const auto by_map = [](auto u, int i) {
    global_factor = static_cast<float>(i);
    return eval(map([](auto v) { return v * global_factor; }, u));
  };
  const auto by_vmap = [](auto u, int i) {
    global_factor = static_cast<float>(i);
    return vmap<Fixed<float>>([](auto v) { return v * global_factor; })(u);
  };
  for (const Int count : {5, 5000}) {
    CHECK_FAILS("map: the function gave another result", after_three_steps(zeros(count), by_map));
    CHECK_FAILS("vmap: the function gave another result", after_three_steps(zeros(count), by_vmap));
  }
}

TEST_CASE("a replay whose slopes have changed is an error, even at rest", "[autodiff.captures]") {
  int latest = 0;
  CHECK_FAILS("checkpoint: the function gave another result",
              after_three_steps(zeros(2), [&](auto u, int i) {
                latest = i;
                return checkpoint([&](auto v) { return v * latest; }, u);
              }));
  CHECK_FAILS("rollout: the function gave another result",
              after_three_steps(zeros(2), [&](auto u, int i) {
                latest = i;
                return rollout([&](Int /*step*/, auto v) { return v * latest; }, u, 30);
              }));
  CHECK_FAILS("grad: the function gave another result",
              after_three_steps(zeros(2), [&](auto u, int i) {
                latest = i;
                return grad([&](auto v) { return sum(v * v * latest); })(u);
              }));

  const auto scaled = vjp([&](auto v) { return v * latest; }, 0.0);
  CHECK(scaled.pullback(2.0) == 6);
  latest = 4;
  CHECK_FAILS("vjp: the function gave another result", scaled.pullback(2.0));
}

TEST_CASE("a pullback keeps the arguments that it was given", "[autodiff.captures]") {
  const Tensor x = tensor<double>({1, 2});
  const auto scaled = vjp([](auto v, auto k) { return v * v * k; }, x, 3.0);
  x.fill_(50);
  CHECK_THAT(std::get<0>(scaled.pullback(ones<double>(2))), Holds({6, 12}));
}

TEST_CASE("a rule of the user's runs once, also within a checkpoint", "[autodiff.captures]") {
  int calls = 0;
  const auto twice = custom_vjp([](auto v) { return v * 2; },
                                [&](auto g, auto /*y*/, auto /*x*/) { return ++calls, g * 2; });
  const auto f = [&](auto x) { return sum(checkpoint([&](auto v) { return twice(v); }, x)); };
  CHECK_THAT(grad(f)(ones(2)), Holds({2, 2}));
  CHECK(calls == 1);
}
