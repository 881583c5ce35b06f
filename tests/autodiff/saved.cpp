// Tensors that are refilled, rewritten or rebound while a graph needs them.
#include "autodiff/differences.hpp"

using namespace test;

namespace {

/// The gradient in w of the sum of w x, where `fill(i)` first makes x hold 1 and then 2.
double gradient_after_refills(const Tensor<float>& x, const auto& fill) {
  const Var w(ones(x.shape()));
  Var loss = sum(w * 0);
  for (const float i : {1.F, 2.F}) {
    fill(i);
    loss = loss + sum(w * x);
  }
  fill(50);
  loss.backward();
  return w.grad()(0);
}

Int growth_during(const auto& action) {
  const Int before = current_memory_allocated();
  reset_peak_memory_stats();
  action();
  return peak_memory_allocated() - before;
}

}  // namespace

TEST_CASE("a tensor may be refilled by any means that Weft cannot see", "[autodiff.saved]") {
  for (const Int size : {1, 5000}) {
    const auto check = [&](const auto& make_filler) {
      const Tensor x = zeros(size);
      CHECK(gradient_after_refills(x, make_filler(x)) == 3);
    };
    check([](auto x) { return [x](float i) { x(0) = i; }; });
    check([](auto x) { return [x](float i) { *x.begin() = i; }; });
    check([](auto x) { return [x](float i) { View(x).fill_(i); }; });
    check([](auto x) { return [element = &x(0)](float i) { *element = i; }; });
    check([](auto x) { return [view = View(x)](float i) { view.fill_(i); }; });
    check([](auto x) { return [fast = x.template accessor<1>()](float i) { fast(0) = i; }; });

    std::vector<float> buffer(static_cast<std::size_t>(size));
    CHECK(gradient_after_refills(from_blob(buffer.data(), {size}),
                                 [&](float i) { buffer[0] = i; }) == 3);
  }
}

TEST_CASE("copies keep any layout, and those of primitives too", "[autodiff.saved]") {
  for (int seed = 0; seed < 60; ++seed) {
    Dice dice(seed);
    const Shape shape = dice.shape(300);
    const Tensor part = dice.scattered<float>(dice.part_of(shape));
    const Tensor x = expand(part, shape);
    const Numbers expected = numbers_of(x);
    const Var w(ones(shape));
    const Var loss = sum(w * x);
    View(part).fill_(9);
    loss.backward();
    REQUIRE_THAT(w.grad(), Holds(expected));
  }

  const Tensor m = iota({2, 2}) + 0;
  const Var v(ones(2));
  const Var y = softmax(matmul(m, v) * 0, 0);
  const Var loss = sum(matmul(m, v)) + y(0);
  m(0, 0) = y.value()(0) = 100;
  loss.backward();
  CHECK_THAT(v.grad(), Holds({2, 4}));
}

TEST_CASE("training does not copy its weights, even if the host has a pointer to them",
          "[autodiff.saved]") {
  const Tensor weights = ones({500, 500});
  const Var w(weights);
  const Var x(ones(500));
  const auto forward = [&] { return Var(sum(matmul(w, x))); };
  CHECK(growth_during(forward) < 50'000);

  float* pointer = weights.data();
  CHECK(growth_during([&] {
          const Var loss = forward();
          CHECK(weights(0, 0) == 1);
        }) < 50'000);

  const Var loss = forward();
  pointer[123'456] = -1;
  CHECK_FAILS("was written after it was used", loss.backward());
  CHECK_FAILS("was written after it was used", grad([&](auto m) {
                auto y = sum(m * m);
                pointer[7] = 3;
                return y;
              })(weights));
}

TEST_CASE("a loop keeps one copy of an exposed matrix", "[autodiff.saved]") {
  const Tensor m = iota({300, 300});
  const Var x(zeros(300));
  const auto loop = [&] {
    Var u = x;
    for (int i = 0; i < 20; ++i) u = matmul(t(m), u);
  };
  CHECK(growth_during(loop) < 2 * 300 * 300 * 4);
}

TEST_CASE("a leapfrog may overwrite and swap its two states", "[autodiff.saved]") {
  const auto leapfrog = [](auto start, auto c) {
    const Slice mid(1, -1), right(2, none);
    auto u = clone(start);
    auto old = clone(start);
    for (int step = 0; step < 5; ++step) {
      old[mid] = c * u[right] - old[mid];
      swap(old, u);
    }
    return u;
  };
  Dice dice(1);
  check_derivatives(leapfrog, dice.reals(7), dice.reals(5));
}

TEST_CASE("writes by index are differentiable, and cost only their places", "[autodiff.saved]") {
  Dice dice(2);
  check_derivatives(
      [](auto a, auto b) {
        auto u = clone(a);
        const auto before = eval(sin(u));
        index_add_(t(u), 1, at({2, 0, 2}), t(b));
        u[at({1, 3, 1})] = b * u[0];
        index_fill_(u[Slice(1, none)], 1, at({1}), 0.5);
        return u * before;
      },
      dice.reals({4, 2}), dice.reals({3, 2}));

  // Were each step to touch the whole tensor, this would move 100 gigabytes.
  const auto f = [](auto k) {
    auto u = track_like(k, zeros({1'000'000, 4}));
    for (Int i = 1; i <= 3000; ++i) index_add_(u, 0, at({i}), index_select(u, 0, at({i - 1})) + k);
    return sum(u[3000]);
  };
  CHECK_THAT(grad(f)(ones(4)), Holds({3000, 3000, 3000, 3000}));
}

TEST_CASE("a rollout's step costs what it reads of the parameters", "[autodiff.saved]") {
  struct Counter : std::pmr::memory_resource {
    std::size_t total = 0;
    void* do_allocate(std::size_t bytes, std::size_t alignment) override {
      total += bytes;
      return std::pmr::new_delete_resource()->allocate(bytes, alignment);
    }
    void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
      std::pmr::new_delete_resource()->deallocate(block, bytes, alignment);
    }
    bool do_is_equal(const memory_resource& other) const noexcept override {
      return this == &other;
    }
  };
  const auto bytes_for = [](Int steps) {
    Counter counter;
    const MemoryScope scope(&counter);
    const auto steer = [](Int i, auto u, auto controls) { return u + controls[i]; };
    const auto f = [&](auto controls) { return sum(rollout(steer, zeros(500), steps, controls)); };
    CHECK(sum(grad(f)(zeros({steps, 500}))).item() == static_cast<float>(500 * steps));
    return counter.total;
  };
  CHECK(bytes_for(1000) < 11 * bytes_for(100));
}

TEST_CASE("a Var that was moved from is empty", "[autodiff.saved]") {
  Var<float> w(ones(2));
  const Var kept = std::move(w);
  // NOLINTBEGIN(bugprone-use-after-move)
  CHECK((w.shape() == Shape{0} && w.is_leaf() && w.grad().numel() == 0 && w[Slice()].numel() == 0));
  w.zero_grad();
  (sum(w * 2) + sum(kept)).backward();
  CHECK(flatten(w).numel() == 0);
  // NOLINTEND(bugprone-use-after-move)
  CHECK_THAT(kept.grad(), Holds({1, 1}));
}

TEST_CASE("16-bit gradients and indexed sums add up in float", "[autodiff.saved]") {
  const Tensor rows = zeros<Int>(1000);
  const Var table(ones<bfloat16>({2, 1}));
  const auto check = [&] {
    CHECK_THAT(table.grad(), Holds({1000, 0}));
    table.zero_grad();
  };
  sum(embedding(rows, table)).backward();
  check();
  sum(table[0] + zeros<bfloat16>({1000, 1})).backward();
  check();
  const Var row = table[0] * 1;
  for (int i = 0; i < 1000; ++i) sum(row).backward();
  check();
  Var total = row;
  for (int i = 1; i < 1000; ++i) total = total + row;
  sum(total).backward();
  check();

  const Tensor counts = zeros<bfloat16>({2, 2});
  index_add_(counts, 1, cat({rows, at({1})}), ones<bfloat16>({2, 1001}));
  CHECK_THAT(counts, Holds({1000, 1, 1000, 1}));
}
