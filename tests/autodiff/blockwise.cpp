#include "autodiff/differences.hpp"

using namespace test;

namespace {

/// Allocates some 16 KB for each row, so that a few hundred rows make several blocks.
constexpr auto layer = [](auto x, auto w) { return sum(tanh(eval(unsqueeze(x, 2) * w)), 2); };

}  // namespace

TEST_CASE("blockwise agrees with one call, in both modes", "[autodiff.blockwise]") {
  Dice dice(1);
  const auto in_blocks = [](auto x, auto w) { return blockwise(layer)(x, whole(w)); };
  const Tensor w = dice.reals({2, 1000}, -0.1, 0.1);
  for (const Int rows : {0, 1, 2, 16, 17, 211}) {
    CAPTURE(rows);
    const Tensor x = t(dice.reals({2, rows}));
    REQUIRE_THAT(in_blocks(x, w), Holds({rows, 2}, numbers_of(layer(x, w))).within(1e-13));
    check_derivatives(in_blocks, x, w);
  }

  const auto cubes = [](auto x) {
    return sum(blockwise([](auto a, auto k) { return k * a * a * a; })(x, 2));
  };
  CHECK_THAT(hvp(cubes, iota<double>(4), ones<double>(4)), Holds({0, 12, 24, 36}));
}

TEST_CASE("blockwise gives several results", "[autodiff.blockwise]") {
  const auto f =
      blockwise([](auto a, auto b) { return std::tuple{argmax(a, 1), a[{Slice(), 0}] * b}; });
  const Var<double> b(iota<double>(3));
  const auto [columns, products] = f(tensor<double>({{1, 2}, {4, 3}, {5, 6}}), b);
  CHECK_THAT(columns, Holds({1, 0, 1}));
  sum(products).backward();
  CHECK_THAT(b.grad(), Holds({1, 4, 5}));
}

TEST_CASE("blockwise needs the memory of a block", "[autodiff.blockwise]") {
  const Tensor x = ones<double>({1500, 2}), w = ones<double>({2, 1000});
  const Int before = current_memory_allocated();
  reset_peak_memory_stats();
  grad([](auto a, auto b) { return sum(blockwise(layer)(a, whole(b))); })(x, w);
  CHECK(peak_memory_allocated() - before < 6'000'000);  // one call keeps 24 MB, twice
}

TEST_CASE("blocks draw the same for any threads, and again", "[autodiff.blockwise]") {
  const Tensor x = Dice(2).reals({400, 2}), w = Dice(3).reals({2, 1000});
  const auto noisy =
      blockwise([](auto a, auto b) { return eval(a * rand_like(a) + 0 * layer(a, b)); });
  const auto run = [&](int threads) {
    set_num_threads(threads);
    manual_seed(5);
    const Var<double> a(x), b(w);
    const Var y = noisy(a, whole(b));
    (sum(y) + sum(blockwise(layer)(detach(a), whole(b)))).backward();
    set_num_threads(1);
    CHECK_THAT(a.grad() * x, Holds(numbers_of(y.value())).within(1e-14));
    return std::pair{numbers_of(a.grad()), numbers_of(b.grad())};
  };
  auto alone = run(1);
  CHECK(run(3) == alone);
  std::sort(alone.first.begin(), alone.first.end());
  CHECK(std::adjacent_find(alone.first.begin(), alone.first.end()) == alone.first.end());

  manual_seed(5);
  blockwise(layer)(x, whole(w));
  CHECK(default_generator().offset() == 0);
}

TEST_CASE("blockwise refuses what it cannot cut", "[autodiff.blockwise]") {
  const Tensor x = ones({5, 2});
  CHECK_FAILS("must keep the number of rows",
              blockwise([](auto a) { return sum(a, 0, {.keepdim = true}); })(x));
  CHECK_FAILS("not a 0-d tensor", blockwise([](auto a) { return sum(a); })(x));
  const auto add = blockwise([](auto a, auto b) { return a + b; });
  CHECK_FAILS("5 and 2 rows; pass one that is not to be cut as whole(x)", add(x, ones(2)));
  CHECK_FAILS("a 0-d argument has no rows", add(x, sum(x)));

  float k = 2;
  const Var loss = sum(blockwise([&](auto a) { return a * k; })(Var<float>(x)));
  k = 3;
  CHECK_FAILS("gave another result", loss.backward());
}
