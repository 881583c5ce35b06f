#include "support.hpp"

using namespace test;

TEST_CASE("every spelling of dimensions and options", "[behaviour.reduce]") {
  const Tensor x = iota({2, 3, 2});
  CHECK_THAT(sum(x), Holds({}, {66}));
  CHECK_THAT(sum(x, {.keepdim = true}), Holds({1, 1, 1}, {66}));
  CHECK_THAT(sum(x, -2), Holds({2, 2}, {6, 9, 24, 27}));
  CHECK_THAT(sum(x, {1}), Holds({2, 2}, {6, 9, 24, 27}));
  CHECK_THAT(sum(x, {0, 2}), Holds({3}, {14, 22, 30}));
  CHECK_THAT(sum(x, std::vector{2, 0}, {.keepdim = true}), Holds({1, 3, 1}, {14, 22, 30}));
  CHECK_THAT(x.mean({0, 2}), Holds({3.5, 5.5, 7.5}));
  CHECK_THAT(x.amax({.keepdim = true}), Holds({1, 1, 1}, {11}));
  CHECK_THAT(x.amin(1, {.keepdim = true}), Holds({2, 1, 2}, {0, 1, 6, 7}));
  CHECK((x.max().item() == 11 && x.min().item() == 0));

  CHECK_FAILS("sum: dimension 3 is out of range", sum(x, 3));
  CHECK_FAILS("mean: dimension 2 appears twice", mean(x, {2, -1}));
}

TEST_CASE("empty and 0-d arguments", "[behaviour.reduce]") {
  CHECK_THAT(sum(zeros({0, 2}), 0), Holds({0, 0}));
  CHECK(sum(zeros({0, 2}), 1).shape() == Shape{0});
  CHECK_THAT(mean(zeros(0)), Holds({not_a_number}));
  CHECK(amax(zeros({0, 2}), 1).shape() == Shape{0});
  CHECK_FAILS("amax: there is no element to choose", amax(zeros({0, 2}), 0));
  CHECK_FAILS("min: there is no element to choose", min(zeros(0)));
  CHECK_THAT(sum(tensor(3), 0), Holds({}, {3}));
  CHECK_THAT(max(tensor({-inf, -inf})), Holds({-inf}));
}

TEST_CASE("a product of a column and a reversed column", "[behaviour.reduce]") {
  const Tensor a = tensor<int>({{2, 3}, {5, 7}, {11, 13}});
  CHECK(sum(a[{Slice(), 0}] * a[{Slice(none, none, -1), 1}]).item() == 94);
}

TEST_CASE("many distances are computed in blocks", "[behaviour.reduce]") {
  Dice dice(1);
  const Tensor a = dice.reals({2, 301, 2}), b = dice.reals({500, 2});
  const Numbers as = numbers_of(a), bs = numbers_of(b);
  Numbers expected;
  for (std::size_t i = 0; i < as.size(); i += 2) {
    for (std::size_t j = 0; j < bs.size(); j += 2)
      expected.push_back(std::hypot(as[i] - bs[j], as[i + 1] - bs[j + 1]));
  }
  CHECK_THAT(cdist(a, b), Holds({2, 301, 500}, expected).within(1e-14));
}
