#include "support.hpp"

using namespace test;

static_assert(std::same_as<decltype(t(View<const int>())[0]), View<const int>>);
static_assert(std::same_as<decltype(view(View<int>(), {0})), View<int>>);
static_assert(std::same_as<decltype(reshape(View<const int>(), {0})), Tensor<int>>);
static_assert(std::same_as<decltype(contiguous(View<int>())), Tensor<int>>);

TEST_CASE("reordering dimensions", "[behaviour.views]") {
  const Tensor x = iota({2, 3, 4});
  CHECK(transpose(x, 0, -1).strides() == Strides{1, 4, 12});
  CHECK(x.swapaxes(0, 1).strides() == x.swapdims(1, 0).strides());
  CHECK(permute(x, {2, 0, -2}).shape() == Shape{4, 2, 3});
  CHECK(x.permute(1, 2, 0).strides() == Strides{4, 1, 12});
  CHECK(movedim(x, 0, -1).shape() == Shape{3, 4, 2});
  CHECK(x.movedim({2, 0}, {0, 1}).shape() == Shape{4, 2, 3});
  CHECK_THAT(t(iota({2, 2})), Holds({0, 2, 1, 3}));
  CHECK(t(tensor(1)).dim() == 0);

  CHECK_FAILS("more than 2 dimensions", t(x));
  CHECK_FAILS("appears twice", permute(x, {0, 1, 1}));
  CHECK_FAILS("does not name each dimension", permute(x, {0, 1}));
  CHECK_FAILS("transpose: dimension 3 is out of range", transpose(x, 0, 3));
}

TEST_CASE("adding and dropping dimensions", "[behaviour.views]") {
  const Tensor x = iota({1, 3, 1});
  CHECK(squeeze(x).shape() == Shape{3});
  CHECK(squeeze(x, {1, 2}).shape() == Shape{1, 3});
  CHECK(unsqueeze(x, -1).shape() == Shape{1, 3, 1, 1});
  CHECK_THAT(expand(x, {1, 1, -1, 2}), Holds({1, 1, 3, 2}, {0, 0, 1, 1, 2, 2}));
  CHECK(broadcast_to(x, {0, 3, 4}).numel() == 0);
  CHECK(x.expand_as(zeros({2, 3, 4})).strides() == Strides{0, 1, 0});

  CHECK_FAILS("does not broadcast to [2, 4, 1]", expand(x, {2, 4, 1}));
  CHECK_FAILS("does not broadcast", expand(x, {3, 1}));
  CHECK_FAILS("negative", expand(x, {-1, 1, 3, 1}));
}

TEST_CASE("parts", "[behaviour.views]") {
  const Tensor x = iota({3, 4});
  CHECK_THAT(select(x, 1, -1), Holds({3, 7, 11}));
  CHECK_THAT(narrow(x, 1, -3, 1), Holds({3, 1}, {1, 5, 9}));
  CHECK_THAT(slice(x[0], 0, 1, 100, 2), Holds({1, 3}));
  CHECK_THAT(diagonal(x), Holds({0, 5, 10}));
  CHECK_THAT(x.diagonal({.offset = 2}), Holds({2, 7}));
  CHECK_THAT(diagonal(x, {.offset = 1, .dim1 = 1, .dim2 = 0}), Holds({4, 9}));
  CHECK(diagonal(x, {.offset = -9}).numel() == 0);
  CHECK_THAT(unfold(iota(6), 0, 3, 2), Holds({2, 3}, {0, 1, 2, 2, 3, 4}));
  CHECK_THAT(as_strided(x[1], {2, 2}, {1, 2}), Holds({4, 6, 5, 7}));
  CHECK_THAT(as_strided(x[1], {2}, {-1}, 1), Holds({1, 0}));

  CHECK_FAILS("narrow: 3 slices from 2 do not fit", narrow(x, 1, 2, 3));
  CHECK_FAILS("select: index 4 is out of range", select(x, 1, 4));
  CHECK_FAILS("do not fit", unfold(x, 0, 4, 1));
  CHECK_FAILS("both dimensions", diagonal(x, {.dim1 = 1}));
  CHECK_FAILS("reach beyond", as_strided(x, {3, 4}, {4, 1}, 1));
  CHECK_FAILS("reach beyond", as_strided(x, {2}, {-1}));
}

TEST_CASE("lists of parts", "[behaviour.views]") {
  const Tensor x = iota(5);
  CHECK(split(x, 2).size() == 3);
  CHECK_THAT(split(x, 2).back(), Holds({4}));
  CHECK_THAT(x.split({1, 0, 4})[2], Holds({1, 2, 3, 4}));
  CHECK(split_with_sizes(iota(20), std::vector(20, 1)).size() == 20);
  CHECK(chunk(x, 4).size() == 3);
  CHECK(chunk(zeros(0), 3).size() == 3);
  unbind(View(x))[3].fill_(9);
  CHECK(x(3) == 9);

  CHECK_FAILS("the sizes [1, 2] do not add up to 5", split(x, {1, 2}));
  CHECK_FAILS("do not add up", split(x, {6, -1}));
  CHECK_FAILS("cannot have size 0", split(x, 0));
  CHECK_FAILS("cannot make 0 chunks", chunk(x, 0));
}

TEST_CASE("reshaping", "[behaviour.views]") {
  const Tensor x = iota({2, 3, 4});
  CHECK(view(x, {-1, 4}).data() == x.data());
  CHECK(x.reshape(4, -1).shape() == Shape{4, 6});
  CHECK(flatten(x, 1).shape() == Shape{2, 12});
  CHECK(flatten(tensor(1)).shape() == Shape{1});
  CHECK(x.unflatten(2, {-1, 2}).shape() == Shape{2, 3, 2, 2});
  CHECK(x.view_as(zeros({6, 4})).shape() == x.reshape_as(zeros({6, 4})).shape());
  CHECK(view(x[{ellipsis, Slice(0, none, 2)}], {12}).strides() == Strides{2});
  CHECK((contiguous(x).data() == x.data() && alias(x).data() == x.data() &&
         clone(x).data() != x.data()));
  CHECK_THAT(repeat(iota({2, 1}), {2, 1, 2}), Holds({2, 2, 2}, {0, 0, 1, 1, 0, 0, 1, 1}));
  CHECK_THAT(iota(2).repeat(2), Holds({0, 1, 0, 1}));
  CHECK(repeat(x, {1, 0, 2}).shape() == Shape{2, 0, 8});

  CHECK_FAILS("use reshape", view(transpose(x, 0, 1), {24}));
  CHECK_FAILS("shape [5, -1] does not fit the 24 elements", reshape(x, {5, -1}));
  CHECK_FAILS("only one size", reshape(x, {-1, -1}));
  CHECK_FAILS("does not fit", reshape(zeros({0, 3}), {0, -1}));
  CHECK_FAILS("comes after", flatten(x, 2, 1));
  CHECK_FAILS("cannot repeat", repeat(x, {2, 2}));
}

TEST_CASE("reshape keeps the order of any layout, and copies only if no strides would do",
          "[behaviour.views]") {
  for (int seed = 0; seed < 500; ++seed) {
    Dice dice(seed);
    const Shape shape{dice.between(1, 4), dice.between(1, 6), dice.between(1, 4)};
    const auto [strides, offset, extent] = dice.arrangement(shape);
    const Tensor x = as_strided(iota(extent), shape, strides, offset);
    Shape sizes;
    for (Int left = x.numel(); left > 1 || sizes.empty();) {
      Int size = std::ssize(sizes) < 4 ? dice.between(1, left) : left;
      while (left % size != 0) --size;
      sizes.push_back(size);
      left /= size;
    }

    // Elements hold their own positions, so a view exists if they are linear in the coordinates.
    const Numbers positions = numbers_of(x);
    Strides guess = sizes;
    for (Int d = std::ssize(sizes) - 1, step = 1; d >= 0; step *= sizes[d--]) {
      guess[d] = sizes[d] == 1 ? 0 : static_cast<Int>(positions.data()[step] - positions[0]);
    }
    bool linear = true;
    for (Int i = 0; i < x.numel(); ++i) {
      linear = linear &&
               static_cast<Int>(positions.data()[i]) == offset + locate(sizes, guess, sizes, i);
    }
    const Tensor y = reshape(x, sizes);
    CAPTURE(seed, shape, strides, sizes);
    REQUIRE_THAT(y, Holds(sizes, positions));
    REQUIRE((y.data() == x.data()) == linear);
  }
}

TEST_CASE("an in-place view changes one handle, and no expression made from it",
          "[behaviour.views]") {
  Tensor x = iota({1, 2, 3});
  const auto before = x + 0;
  x.squeeze_().t_().unsqueeze_(0);
  CHECK_THAT(x, Holds({1, 3, 2}, {0, 3, 1, 4, 2, 5}));
  CHECK(before.shape() == Shape{1, 2, 3});

  View v = x;
  v.as_strided_({2}, {4}, 1);
  CHECK_THAT(v, Holds({1, 5}));
}
