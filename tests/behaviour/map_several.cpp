#include "autodiff/differences.hpp"

using namespace test;

namespace {

constexpr auto sum_and_product = [](auto a, auto b) { return std::tuple{a + b, a * b}; };

Numbers each_of(const Numbers& a, const Numbers& b, const auto& f) {
  Numbers y(a.size());
  std::transform(a.begin(), a.end(), b.begin(), y.begin(), f);
  return y;
}

}  // namespace

TEST_CASE("several results agree with loops, in any layouts", "[behaviour.map_several]") {
  Dice dice(1);
  for (int round = 0; round < 300; ++round) {
    const Shape shape = dice.shape(3000);
    const Tensor a = dice.scattered<float>(shape), b = dice.scattered<float>(dice.part_of(shape));
    const Numbers as = numbers_of(a, shape), bs = numbers_of(b, shape);
    const Holds sums(shape, each_of(as, bs, std::plus()));
    const Holds products(shape, each_of(as, bs, std::multiplies()));
    CAPTURE(round, shape);

    const auto [s, p] = map(sum_and_product, a, b);
    REQUIRE_THAT(s, sums);
    REQUIRE_THAT(p, products);

    const Tensor other = dice.scattered<float>(shape);
    map_into(std::tie(a, other), sum_and_product, a, b);
    REQUIRE_THAT(a, sums);
    REQUIRE_THAT(other, products);
  }
}

TEST_CASE("each result has a type of its own", "[behaviour.map_several]") {
  const auto f = [](auto a, auto k) {
    return std::tuple{a > k, cast<int>(a), cast<double>(a) / 4};
  };
  const auto [above, truncated, quarter] = map(f, iota(3) + 0.5, 1);
  static_assert(holds_type<decltype(above), bool> && holds_type<decltype(truncated), int> &&
                holds_type<decltype(quarter), double>);
  CHECK_THAT(above, Holds({0, 1, 1}));
  CHECK_THAT(truncated, Holds({0, 1, 2}));
  CHECK_THAT(quarter, Holds({0.125, 0.375, 0.625}));

  const auto [s, p] = map(sum_and_product, Fixed{1.0, 2.0}, 3);
  CHECK_THAT(p - s, Holds({-1, 1}));
  CHECK_FAILS("map: shapes [2] and [3] do not broadcast", map(sum_and_product, ones(2), ones(3)));
}

TEST_CASE("map_into reads all its arguments first", "[behaviour.map_several]") {
  for (const Int n : {3, 16, 37, 1000}) {
    const Tensor x = iota({2, n + 1});
    const Numbers first = numbers_of(x[{0, Slice(none, -1)}]),
                  second = numbers_of(x[{1, Slice(1, none)}]);
    map_into(std::tuple{x[{1, Slice(none, -1)}], x[{0, Slice(1, none)}]}, sum_and_product,
             x[{0, Slice(none, -1)}], x[{1, Slice(1, none)}]);
    CHECK_THAT((x[{1, Slice(none, -1)}]), Holds(each_of(first, second, std::plus())));
    CHECK_THAT((x[{0, Slice(1, none)}]), Holds(each_of(first, second, std::multiplies())));
  }

  const Tensor row = zeros(2), matrix = zeros({2, 2});
  map_into(std::tie(row, matrix), sum_and_product, iota(2), 3);
  CHECK_THAT(row, Holds({3, 4}));
  CHECK_THAT(matrix, Holds({0, 3, 0, 3}));

  Fixed<float, 2> alone;
  map_into(alone, [](auto a) { return -a; }, row);
  CHECK_THAT(alone, Holds({-3, -4}));
}

TEST_CASE("map_into writes nothing if it fails", "[behaviour.map_several]") {
  const Tensor x = zeros(40), y = zeros(40), one = ones(40);
  CHECK_FAILS("destinations 0 and 1 share", map_into(std::tie(x, x), sum_and_product, one, one));
  CHECK_FAILS(
      "destinations 0 and 1 share",
      map_into(std::tuple{x[Slice(1, none)], x[Slice(none, -1)]}, sum_and_product, 1.F, one[0]));
  CHECK_FAILS("cannot write shape [40] into shape [39]",
              map_into(std::tuple{x, y[Slice(1, none)]}, sum_and_product, one, one));
  CHECK_FAILS("through a broadcast",
              map_into(std::tuple{x, expand(y[0], 40)}, sum_and_product, one, one));
  CHECK_FAILS("temporary copy", map_into(std::tuple{x, clone(y)}, sum_and_product, one, one));
  CHECK_THAT(x + y, Holds(Numbers(40)));

  // These interleave without a period that is a stride of either, yet share nothing.
  map_into(std::tuple{x[Slice(0, 9, 4)], x[Slice(1, 14, 6)]}, sum_and_product, one[0], 2);
  CHECK_THAT(x[Slice(0, 9)], Holds({3, 2, 0, 0, 3, 0, 0, 2, 3}));

  const auto named = x + 1;
  map_into(x, [](auto a) { return a; }, one);
  CHECK_FAILS("was written after this expression", eval(named));
}

TEST_CASE("map_into allocates nothing", "[behaviour.map_several]") {
  const Tensor p = ones({50, 3}), v = ones({50, 3}), g = ones(3);
  const MemoryScope scope(std::pmr::null_memory_resource());
  map_into(std::tie(p, v), sum_and_product, p, v * 2);
  map_into(std::tie(p, v), sum_and_product, p, g);
  CHECK((p(49, 2) == 4 && v(49, 2) == 3));
}

TEST_CASE("several results are differentiable", "[behaviour.map_several]") {
  Dice dice(2);
  const auto f = [](auto x, auto y) {
    const auto [s, p] = map(sum_and_product, sin(x), y);
    return eval(s * p);
  };
  check_derivatives(f, dice.reals({5, 7}), dice.reals(7));
}

TEMPLATE_TEST_CASE("short rows are summed and searched", "[behaviour.map_several]", float, double) {
  Dice dice(3);
  for (int round = 0; round < 200; ++round) {
    const Int rows = dice.between(1, 700), width = dice.between(1, dice.one_in(2) ? 5 : 70);
    const Tensor x = clone(dice.scattered<TestType>({rows, width}));
    if (dice.one_in(2)) x(rows / 2, width / 2) = x(rows / 2, width - 1) = TestType(not_a_number);
    const Numbers all = numbers_of(x);
    Numbers sums, least, greatest;
    for (auto row = all.begin(); row != all.end(); row += width) {
      const auto nan = std::find_if(row, row + width, [](double a) { return std::isnan(a); });
      const auto position = [&](auto best) {
        return double((nan < row + width ? nan : best) - row);
      };
      sums.push_back(std::accumulate(row, row + width, 0.0));
      least.push_back(position(std::min_element(row, row + width)));
      greatest.push_back(position(std::max_element(row, row + width)));
    }
    REQUIRE_THAT(sum(x, 1), Holds(sums));
    REQUIRE_THAT(argmin(x, 1), Holds(least));
    REQUIRE_THAT(argmax(x, 1), Holds(greatest));
  }
}
