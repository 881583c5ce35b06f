#include <atomic>
#include <cfenv>
#include <cstring>
#include <thread>

#include "engine/joining_thread.hpp"
#include "support.hpp"

using namespace test;

namespace {

struct OneThreadAfterwards {
  ~OneThreadAfterwards() { set_num_threads(1); }
};

const OneThreadAfterwards at_exit;  // which is made before Weft's own state, and goes after it

/// A job system that gives each task a thread of its own, the last one first.
void thread_for_each(ParallelLoop loop) {
  std::vector<JoiningThread> threads;
  for (Int task = loop.size(); task-- > 0;) threads.emplace_back(loop, task);
}

bool same_bits(const Tensor<float>& a, const Tensor<float>& b) {
  const auto bytes = static_cast<std::size_t>(a.numel()) * sizeof(float);
  return a.shape() == b.shape() &&
         std::memcmp(contiguous(a).data(), contiguous(b).data(), bytes) == 0;
}

/// Checks that threads change no bit of `f()`, and returns whether there were tasks for them.
bool shares(const std::function<Tensor<float>()>& f) {
  const OneThreadAfterwards reset;
  const Tensor alone = f();
  for (const int threads : {2, 5}) {
    set_num_threads(threads);
    CHECK(same_bits(f(), alone));
  }
  int jobs = 0;
  set_executor(3, [&](ParallelLoop loop) { ++jobs, thread_for_each(loop); });
  CHECK(same_bits(f(), alone));
  return jobs > 0;
}

#define CHECK_SHARES(...) CHECK(shares([&]() -> Tensor<float> { return __VA_ARGS__; }))

Tensor<float> noise(const Shape& shape, int seed) { return Dice(seed).reals<float>(shape); }

/// Any arrangement of inexact numbers.
Tensor<float> scattered_noise(Dice& dice, const Shape& shape) {
  const auto [strides, offset, extent] = dice.arrangement(shape);
  return as_strided(dice.reals<float>(extent), shape, strides, offset);
}

/// The gradient for `x` of the sum of `a * b`, where those are views of it.
Tensor<float> product_gradient(const Tensor<float>& x, Var<float> (*a)(const Var<float>&),
                               Var<float> (*b)(const Var<float>&)) {
  const Var<float> leaf(x);
  sum(a(leaf) * b(leaf)).backward();
  return leaf.grad();
}

}  // namespace

TEST_CASE("statements, sums and adjoints have the same bits on any threads", "[engine.threads]") {
  const Shape shapes[] = {{100003},   {7, 15013},    {15013, 7},
                          {301, 337}, {3, 3, 11000}, {41, 47, 53}};
  Dice dice(1);
  for (int trial = 0; trial < 12; ++trial) {
    const Shape& shape = shapes[trial % 6];
    const Tensor a = trial < 6 ? dice.reals<float>(shape) : scattered_noise(dice, shape);
    const Tensor b = scattered_noise(dice, dice.part_of(shape));
    const Int d = dice.between(0, a.dim() - 1);
    CAPTURE(shape, a.strides(), b.shape(), b.strides(), d);
    CHECK_SHARES(a * b + 1);
    CHECK_SHARES(sum(a * b));
    CHECK_SHARES(sum(a * b, d));
    const auto gradients = [&] {
      const Var<float> x(a), y(b);
      sum(x * y).backward();
      return std::pair{x.grad(), y.grad()};
    };
    shares([&] {
      const auto [x, y] = gradients();
      return cat({flatten(x), flatten(y)});
    });

    // One thread cuts an adjoint loop too, so it needs a reference of its own.
    const auto [for_a, for_b] = gradients();
    const Numbers terms = numbers_of(a);
    Numbers totals(static_cast<std::size_t>(b.numel()));
    for (Int i = 0; i < a.numel(); ++i)
      totals.data()[locate(b.shape(), for_b.strides(), shape, i)] += terms.data()[i];
    CHECK(same_bits(for_a, expand(b, shape)));
    CHECK_THAT(for_b, Holds(totals).within(1e-4));
  }
}

TEST_CASE("writes that overlap are shared too", "[engine.threads]") {
  const Tensor x = noise({300, 300}, 1);
  CHECK(shares([&] {
    Tensor y = clone(x);
    y += t(y);
    y[Slice(1, none)] += y[Slice(none, -1)];
    y[{Slice(), Slice(0, none, 2)}] += y[{Slice(), Slice(1, none, 2)}];
    return y += y;
  }));
}

TEST_CASE("an adjoint that adds to shifted windows is shared", "[engine.threads]") {
  using V = const Var<float>&;
  const Tensor x = noise({301, 500}, 1);
  const auto low = [](V v) { return v[{Slice(none, -2), Slice(none, -1)}]; };
  const auto high = [](V v) { return v[{Slice(2, none), Slice(1, none)}]; };
  shares([&] { return product_gradient(x, low, high); });
  Numbers expected(301 * 500);
  for (Int i = 0; i < 299 * 500; ++i) {
    if (i % 500 == 499) continue;
    expected.data()[i] += x.data()[i + 1001];
    expected.data()[i + 1001] += x.data()[i];
  }
  CHECK_THAT(product_gradient(x, low, high), Holds(expected).within(1e-6));

  const Var<float> leaf(x);
  const Var<float> energy = sum(low(leaf) * high(leaf));
  CHECK(shares([&] { return leaf.zero_grad(), energy.backward(), leaf.grad(); }));

  // These meet themselves everywhere, and so must stay on one thread.
  const Tensor square = noise({384, 384}, 2);
  shares([&] { return product_gradient(square, [](V v) { return v; }, [](V v) { return t(v); }); });
  const auto windows = [](V v) { return as_strided(v, {384, 384}, {1, 1}); };
  shares([&] { return product_gradient(square, windows, [](V v) { return v[0]; }); });
}

TEST_CASE("products and convolutions have the same bits on any threads", "[engine.threads]") {
  const Tensor a = noise({131, 70}, 1), b = noise({70, 259}, 2), stack = noise({22, 31, 70}, 3);
  CHECK_SHARES(matmul(a, b));
  CHECK_SHARES(matmul(t(b), t(a)));
  CHECK_SHARES(matmul(stack, transpose(stack, 1, 2)));

  struct Case {
    Shape x, w;
    Int groups;
  };
  for (const Case& c :
       {Case{{1, 8, 30, 31}, {16, 8, 3, 3}, 1}, Case{{6, 4, 16, 17}, {16, 4, 3, 3}, 1},
        Case{{1, 30, 40, 41}, {30, 1, 3, 3}, 30}}) {
    CAPTURE(c.x, c.w);
    CHECK(shares([&] {
      const Var<float> x(noise(c.x, 1)), w(noise(c.w, 2));
      const Var<float> y = conv2d(x, w, {.padding = 1, .groups = c.groups});
      y.backward(y.value());
      return cat({flatten(y.value()), flatten(x.grad()), flatten(w.grad())});
    }));
  }
}

TEST_CASE("sorting, scans and indexing have the same bits on any threads", "[engine.threads]") {
  const Tensor x = noise({71, 2100}, 1);
  const Tensor rows = cast<Int>(abs(noise(200, 2)) * 35);
  CHECK_SHARES(cast<float>(argsort(x)));
  CHECK_SHARES(cast<float>(argsort(flatten(x) > 0)));
  CHECK_SHARES(cast<float>(searchsorted(linspace(-2, 2, 50), x)));
  for (const Int d : {0, 1}) {
    CHECK_SHARES(cumsum(x, d));
    CHECK_SHARES(cast<float>(cummax(x, d).indices));
    CHECK_SHARES(index_select(transpose(x, 0, d), d, rows));
    const Tensor terms = contiguous(transpose(noise({200, 2100}, 3), 0, d));
    const Tensor start = contiguous(transpose(x, 0, d));
    CHECK_SHARES(index_add(start, d, rows, terms));
    CHECK_SHARES(index_copy(start, d, rows, terms));
  }
}

TEST_CASE("images and spectra have the same bits on any threads", "[engine.threads]") {
  for (const Tensor<float>& x : {noise({1, 7, 131, 151}, 1), noise({1, 1, 65, 2301}, 2)}) {
    CHECK_SHARES(max_pool2d(x, 3, {.stride = 2}));
    CHECK_SHARES(interpolate(x, {.scale_factor = 1.3, .mode = "bilinear"}));
    CHECK_SHARES(real(fft::rfft(x)));
  }
  for (const Int n : {360, 4608}) CHECK_SHARES(real(fft::rfft(noise({37, n}, 3))));
}

TEST_CASE("decompositions have the same bits on any threads", "[engine.threads]") {
  for (const Tensor<float>& a : {noise({501, 9, 9}, 1), noise({300, 300}, 2)}) {
    CHECK_SHARES(inv(a));
    CHECK_SHARES(linalg::qr(a).Q);
    CHECK_SHARES(linalg::svd(a).U);
  }
}

TEST_CASE("random numbers and vmap have the same bits on any threads", "[engine.threads]") {
  CHECK_SHARES(manual_seed(3), randn(70001));
  const Tensor points = noise({20011, 3}, 1);
  CHECK_SHARES(vmap<Fixed<float, 3>>([](auto p) { return p * sum(p); })(points));
}

TEST_CASE("small loops stay with their caller", "[engine.threads]") {
  const Tensor x = noise({64, 64}, 1);
  CHECK_FALSE(shares([&] { return sum(matmul(x, eval(x + t(x))), 0); }));
}

TEST_CASE("an error in a task reaches the caller, and the threads go on", "[engine.threads]") {
  const OneThreadAfterwards reset;
  const Tensor divisors = ones<int>(300000);
  divisors(-1) = 0;
  const auto quotient = [](auto d) { return 7 % d; };
  set_num_threads(3);
  CHECK_FAILS("division by zero", eval(map(quotient, divisors)));
  CHECK(sum(divisors).item() == 299999);
  set_executor(3, thread_for_each);
  CHECK_FAILS("division by zero", eval(map(quotient, divisors)));

  CHECK_FAILS("from within", eval(map([](auto d) { return set_num_threads(2), d; }, divisors)));
  set_executor(3, [](ParallelLoop loop) { loop(0); });
  CHECK_FAILS("made 1 calls for 3 tasks", sum(divisors));
  CHECK_FAILS("not from 1 to 1024", set_num_threads(0));
  CHECK_FAILS("is empty", set_executor(2, nullptr));
  CHECK(get_num_threads() == 3);
}

TEST_CASE("a task runs its own loops, and so do the host's threads", "[engine.threads]") {
  const OneThreadAfterwards reset;
  const Tensor x = ones(100000);
  std::atomic<int> jobs = 0;
  std::atomic<int> wrong = 0;
  set_executor(2, [&](ParallelLoop loop) { ++jobs, thread_for_each(loop); });
  const auto nested = [&](auto pack) {
    static thread_local bool first = true;
    if (std::exchange(first, false)) wrong += sum(x).item() != 100000;
    return pack;
  };
  eval(map(nested, x));
  CHECK(jobs == 1);

  set_num_threads(3);
  {
    const auto work = [&] {
      for (int i = 0; i < 20; ++i) wrong += sum(x).item() != 100000;
    };
    const JoiningThread first(work), second(work);
    for (int threads = 1; threads < 5; ++threads) set_num_threads(threads);
  }
  CHECK(wrong == 0);
}

TEST_CASE("a task may keep what it allocates", "[engine.threads]") {
  const OneThreadAfterwards reset;
  set_num_threads(2);
  const auto scaled = [](auto x) {
    static const Tensor factor = full(1, 3.0F);
    return x * factor(0);
  };
  CHECK(sum(map(scaled, ones(100000))).item() == 300000);
}

TEST_CASE("tasks round as their caller does, and report its exceptions", "[engine.threads]") {
  const OneThreadAfterwards reset;
  const Tensor x = full(100000, 3.0F);
  set_num_threads(2);
  std::fesetround(FE_DOWNWARD);
  const Tensor third = reciprocal(x);
  std::fesetround(FE_TONEAREST);
  CHECK(std::count(third.begin(), third.end(), 0x1.555554p-2F) == 100000);

  x(-1) = 0;
  set_executor(2, thread_for_each);
  std::feclearexcept(FE_ALL_EXCEPT);
  eval(reciprocal(x));
  CHECK(std::fetestexcept(FE_DIVBYZERO) != 0);
}
