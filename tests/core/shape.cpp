#include <array>

#include "support.hpp"

using namespace test;

TEST_CASE("a shape converts from braces of any integers, and from ranges", "[core.shape]") {
  const std::vector<int> sizes{4, 5};
  CHECK(zeros({sizes.size(), 3}).shape() == Shape{2, 3});
  CHECK(zeros(sizes).shape() == Shape{4, 5});
  CHECK(Shape(std::array<std::size_t, 1>{7}) == Shape{7});
  CHECK(zeros({}).dim() == 0);
  CHECK(Shape{2, 3, 4}[-1] == 4);
  CHECK(Shape{2, 3} != Shape{2, 3, 1});
  CHECK_FAILS("out of range", Shape{2, 3}[2]);
}

TEST_CASE("impossible shapes are refused before anything is allocated", "[core.shape]") {
  CHECK_FAILS("zeros: shape [-1, 2] has a negative size", zeros({-1, 2}));
  CHECK_FAILS("too many elements", zeros({Int{1} << 32, Int{1} << 32}));
  CHECK_FAILS("too many elements", zeros({std::size_t{0} - 1}));
  CHECK_FAILS("too many elements", expand(zeros({1, 1}), {Int{1} << 40, Int{1} << 40}));
  CHECK_FAILS("at most 16 dimensions", zeros(std::vector<int>(17, 1)));
  CHECK_FAILS("more than 16 dimensions", unsqueeze(zeros(std::vector<int>(16, 1)), 0));
  CHECK_FAILS("too large", as_strided(zeros(4), {2}, {std::numeric_limits<Int>::min()}));
}

TEST_CASE("rank 16 works", "[core.shape]") {
  const Tensor x = iota<double>(std::vector<int>(16, 2));
  CHECK(sum(transpose(x, 0, 15) + x).item() == 65535.0 * 65536);
}

TEST_CASE("positions beyond 2^31 work", "[core.shape]") {
  // The pages in between are never touched, so they take no memory.
  constexpr Int far_apart = (Int{1} << 31) + 5;
  const Tensor bytes = empty<std::uint8_t>(far_apart + 1);
  const Tensor ends = bytes[Slice(0, none, far_apart)];
  ends.copy_(tensor<int>({3, 4}));
  CHECK(bytes(far_apart) == 4);
  CHECK(sum(ends * 2).item() == 14);
  CHECK(expand(ends, {far_apart, 2}).numel() == 2 * far_apart);
}

TEST_CASE("slices follow Python", "[core.shape]") {
  const Tensor x = iota<int>(6);
  CHECK_THAT(x[Slice(1, -1)], Holds({1, 2, 3, 4}));
  CHECK_THAT(x[Slice(-99, 99, 4)], Holds({0, 4}));
  CHECK_THAT(x[Slice(none, none, -1)], Holds({5, 4, 3, 2, 1, 0}));
  CHECK_THAT(x[Slice(4, 0, -3)], Holds({4, 1}));
  CHECK_THAT(x[Slice(99, -99, -5)], Holds({5, 0}));
  CHECK_THAT(x[Slice(none, none, std::numeric_limits<Int>::min())], Holds({5}));
  CHECK_THAT(x[Slice(2, none, std::numeric_limits<Int>::max())], Holds({2}));
  CHECK(x[Slice(3, 1)].shape() == Shape{0});
  CHECK(x[Slice(1, 3, -1)].shape() == Shape{0});
  CHECK(zeros(0)[Slice(none, none, -1)].shape() == Shape{0});
}

TEST_CASE("indices mix integers, slices, newaxis and ellipsis", "[core.shape]") {
  const Tensor x = iota<int>({2, 3, 4});
  CHECK_THAT((x[{1, Slice(1, none), newaxis, -1}]), Holds({2, 1}, {19, 23}));
  CHECK_THAT((x[{ellipsis, 2}]), Holds({2, 3}, {2, 6, 10, 14, 18, 22}));
  CHECK_THAT((x[{0, ellipsis, 1, 2}]), Holds({}, {6}));
  CHECK(x[{newaxis, ellipsis, newaxis}].shape() == Shape{1, 2, 3, 4, 1});
  CHECK(x[std::size_t{1}][2][3].item() == 23);

  CHECK_FAILS("index 2 is out of range for dimension 0 of shape [2, 3, 4]", x[2]);
  CHECK_FAILS("out of range", x[std::size_t{0} - 1]);
  CHECK_FAILS("4 indices are too many", x[{0, 0, 0, 0}]);
  CHECK_FAILS("only one ellipsis", x[{ellipsis, ellipsis}]);
  CHECK_FAILS("step cannot be 0", x[Slice(none, none, 0)]);
}
