#include <list>

#include "support.hpp"

using namespace test;

static_assert(holds_type<decltype(zeros(1)), float>);
static_assert(holds_type<decltype(full(1, 2.5)), float>);
static_assert(holds_type<decltype(full(1, 2)), Int>);
static_assert(holds_type<decltype(full(1, true)), bool>);
static_assert(holds_type<decltype(arange(2)), Int>);
static_assert(holds_type<decltype(arange(0, 2, 0.5)), float>);
static_assert(holds_type<decltype(ones_like(zeros<int>(1) + 1)), int>);
static_assert(holds_type<decltype(empty_like<double>(zeros(1))), double>);
static_assert(holds_type<decltype(tensor(std::vector<double>())), double>);

TEST_CASE("tensor reads nested braces and ranges", "[behaviour.create]") {
  CHECK_THAT(tensor<float>({{1, 2.5}, {3, 4}}), Holds({2, 2}, {1, 2.5, 3, 4}));
  CHECK_THAT(tensor<int>({{1}, {2}}), Holds({2, 1}, {1, 2}));
  CHECK_THAT(tensor<int>({{{1, 2}}}), Holds({1, 1, 2}, {1, 2}));
  CHECK_THAT(tensor<int>({5}), Holds({1}, {5}));
  CHECK_THAT(tensor<int>(5), Holds({}, {5}));
  CHECK(tensor<int>({}).shape() == Shape{0});
  CHECK_THAT(tensor<bool>({true, false}), Holds({1, 0}));
  CHECK_THAT(tensor(std::list<int>{1, 2}), Holds({1, 2}));
  CHECK_THAT(tensor(std::vector<bool>{false, true}), Holds({0, 1}));
  CHECK_THAT(tensor<Int>(Shape{4, 5}), Holds({4, 5}));
  CHECK_THAT(tensor<float>(std::vector<std::vector<int>>{{1, 2}, {3, 4}}),
             Holds({2, 2}, {1, 2, 3, 4}));

  CHECK_FAILS("differ in length", tensor<int>({{1, 2}, {3}}));
  CHECK_FAILS("differ in length", tensor<int>({{1, 2}, 3}));
  CHECK_FAILS("differ in length", tensor<int>({1, {2, 3}}));
}

TEST_CASE("filled tensors", "[behaviour.create]") {
  CHECK_THAT(zeros({1, 2}), Holds({1, 2}, {0, 0}));
  CHECK_THAT(ones<bool>(2), Holds({1, 1}));
  CHECK_THAT(full<std::int16_t>({}, 7), Holds({}, {7}));
  CHECK_THAT(full_like(t(zeros({1, 2})), 0.5), Holds({2, 1}, {0.5, 0.5}));
  CHECK_THAT(eye<int>(2, 3), Holds({1, 0, 0, 0, 1, 0}));
  CHECK_THAT(eye(2), Holds({1, 0, 0, 1}));
}

TEST_CASE("arange and linspace", "[behaviour.create]") {
  CHECK_THAT(arange(3), Holds({0, 1, 2}));
  CHECK_THAT(arange(10, 0, -3), Holds({10, 7, 4, 1}));
  CHECK_THAT(arange<double>(0.5, 1.3, 0.25), Holds({0.5, 0.75, 1, 1.25}));
  CHECK(arange(4, 4).numel() == 0);
  constexpr Int most = std::numeric_limits<Int>::max();
  CHECK(arange(most - 2, most)(1) == most - 1);
  CHECK(arange(-most, most, most).numel() == 2);
  CHECK_FAILS("step cannot be 0", arange(0, 1, 0));
  CHECK_FAILS("leads away", arange(0, 5, -1));
  CHECK_FAILS("not finite", arange(inf));
  CHECK_FAILS("not finite", arange(not_a_number));

  CHECK_THAT(linspace(-1, 1, 5), Holds({-1, -0.5, 0, 0.5, 1}));
  CHECK(linspace<double>(0.1, 0.7, 7)(-1) == 0.7);
  CHECK_THAT(linspace(3, 9, 1), Holds({3}));
  CHECK_FAILS("negative", linspace(0, 1, -1));
}
