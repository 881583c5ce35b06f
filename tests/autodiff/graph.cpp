#include <thread>

#include "support.hpp"

using namespace test;

TEST_CASE("Var works in PyTorch's style", "[autodiff.graph]") {
  Tensor weights = tensor({1, 2});
  const Var w(weights);
  CHECK_THAT(w.grad(), Holds({0, 0}));
  const Var loss = sum(w * w) + 1;
  CHECK(loss.item() == 6);
  loss.backward();
  const Tensor first = w.grad();
  loss.backward();
  CHECK_THAT(first, Holds({2, 4}));
  CHECK_THAT(w.grad(), Holds({4, 8}));

  weights -= 0.25 * w.grad();
  w.zero_grad();
  sum(w * 3).backward();
  CHECK_THAT(w.value(), Holds({0, 0}));
  CHECK_THAT(w.grad(), Holds({3, 3}));

  CHECK_FAILS("one number, not of shape [2]", w.backward());
  CHECK_FAILS("the cotangent has shape [3]", w.backward(ones(3)));
  CHECK_FAILS("keeps a gradient", loss.grad());
  CHECK_FAILS("keeps a gradient", w[0].grad());
}

TEST_CASE("a strided leaf shares its tensor and has a gradient of its own shape",
          "[autodiff.graph]") {
  const Tensor base = iota({2, 3});
  const Var w(t(base));
  sum(w[1] * 2 + flatten(t(w))[Slice(none, 2)]).backward();
  CHECK(w.data() == base.data());
  CHECK_THAT(w.grad(), Holds({3, 2}, {1, 0, 3, 2, 0, 0}));
  CHECK_FAILS("must be contiguous", as_strided(w, {2}, {1}));
  CHECK_FAILS("reach beyond", as_strided(Var(base[0]), {4}, {1}));
}

TEST_CASE("reuse costs linear time, and depth no stack", "[autodiff.graph]") {
  const Int before = current_memory_allocated();
  {
    const Var start(tensor(1));
    Var x = start;
    for (int i = 0; i < 60; ++i) x = (x + x) * 0.5;
    for (int i = 0; i < 1'000'000; ++i) x = x + 1;
    x.backward();
    CHECK(x.item() == 1'000'001);
    CHECK(start.grad().item() == 1);
  }
  CHECK(current_memory_allocated() == before);
}

TEST_CASE("a graph keeps only the values that its slopes read", "[autodiff.graph]") {
  const Var start(ones(100000));
  const Int before = current_memory_allocated();
  Var x = start;
  for (int i = 0; i < 50; ++i) x = 0.5 * x + start;
  CHECK(current_memory_allocated() - before < 500000);
}

TEST_CASE("a slice costs the slice", "[autodiff.graph]") {
  // Were each step to touch the whole tensor, this would move 160 gigabytes.
  const Var x(ones(4'000'000));
  Var total = x(0);
  for (int i = 1; i < 10000; ++i) total = total + square(x(i));
  const Int before = current_memory_allocated();
  reset_peak_memory_stats();
  total.backward();
  CHECK(peak_memory_allocated() - before < 17'000'000);
  CHECK(sum(x.grad()).item() == 19999);
}

TEST_CASE("changing what backward needs is an error that changes no gradient", "[autodiff.graph]") {
  Tensor factor = tensor({2, 3});
  Tensor offset = tensor({1, 1});
  const Var w(ones(2));
  const Var loss = sum(w) + sum(w * factor + offset);
  offset += 1;
  loss.backward();
  factor[0] = 5;
  CHECK_FAILS("was written after it was used", loss.backward());
  CHECK_THAT(w.grad(), Holds({3, 4}));
  sum(w).backward();
  CHECK_THAT(w.grad(), Holds({4, 5}));

  const Var peak = max(w);
  detach(w) *= 2;
  CHECK_FAILS("was written after it was used", peak.backward());
}

TEST_CASE("a View that backward needs is copied", "[autodiff.graph]") {
  const Var w(ones(2));
  Var<float> loss;
  {
    const std::vector<float> factors{2, 3};
    loss = sum(w * borrow(factors));
  }
  loss.backward();
  CHECK_THAT(w.grad(), Holds({2, 3}));
}

TEST_CASE("two threads differentiate at once", "[autodiff.graph]") {
  const Tensor shared = iota<double>(30);
  const auto slope = grad([&](auto k) { return sum(square(k * shared)); });
  double totals[2] = {};
  const auto work = [&](int i) {
    for (int n = 0; n < 300; ++n) totals[i] += slope(tensor<double>(i + 1)).item();
  };
  std::thread helper(work, 1);
  work(0);
  helper.join();
  CHECK((totals[0] == 300 * 2 * 8555 && totals[1] == 2 * totals[0]));
}

TEST_CASE("a gradient finds its way through any window of its base's size", "[autodiff.graph]") {
  const Tensor m = iota<double>({2, 3});
  const Tensor v = tensor<double>({{1, 10}, {100, 1000}});
  const auto slopes = [&](auto f) { return grad(f)(m); };
  CHECK_THAT(slopes([&](auto x) { return sum(t(x) * view(m, {3, 2})); }),
             Holds({0, 2, 4, 1, 3, 5}));
  CHECK_THAT(slopes([&](auto x) { return sum(x[Slice(none, none, -1)] * m); }),
             Holds({3, 4, 5, 0, 1, 2}));
  CHECK_THAT(slopes([&](auto x) { return sum(expand(x[1], {2, 3}) * m); }),
             Holds({0, 0, 0, 3, 5, 7}));
  CHECK_THAT(slopes([&](auto x) { return sum(matmul(m, t(x)) * v); }),
             Holds({300, 401, 502, 3000, 4010, 5020}));
  CHECK_THAT(slopes([&](auto x) { return sum(matmul(t(x), v)); }),
             Holds({11, 11, 11, 1100, 1100, 1100}));
  CHECK_THAT(slopes([&](auto x) { return sum(matmul(v, expand(x[0], {2, 3}))); }),
             Holds({1111, 1111, 1111, 0, 0, 0}));
}
