#include <iterator>
#include <ranges>

#include "support.hpp"

using namespace test;

static_assert(sizeof(Tensor<float>) == sizeof(void*));
static_assert(std::is_nothrow_move_constructible_v<Tensor<float>>);
static_assert(std::is_trivially_destructible_v<View<float>>);
static_assert(std::ranges::random_access_range<Tensor<float>>);

// Assignment converts within a kind and upwards, and never drops a derivative.
static_assert(std::is_convertible_v<Tensor<double>, Tensor<float>>);
static_assert(std::is_convertible_v<Tensor<int>, Tensor<float>>);
static_assert(!std::is_constructible_v<Tensor<int>, Tensor<float>>);
static_assert(!std::is_constructible_v<Tensor<bool>, Tensor<int>>);
static_assert(!std::is_assignable_v<Tensor<int>, double>);
static_assert(!std::is_constructible_v<Tensor<float>, Var<float>>);
static_assert(!std::is_assignable_v<Tensor<float>&, Var<float>>);
static_assert(!std::is_assignable_v<Tensor<float>, Var<float>>);
static_assert(!std::is_assignable_v<View<float>&, Var<float>>);

// A named View takes no View; a temporary one does. Nothing writes through const elements.
static_assert(!std::is_assignable_v<View<float>&, View<float>>);
static_assert(!std::is_assignable_v<View<float>&, const View<const float>&>);
static_assert(std::is_assignable_v<View<float>, const View<float>&>);
static_assert(!std::is_assignable_v<View<const float>, float>);
static_assert(!std::is_assignable_v<View<const float>&, Tensor<float>>);
static_assert(!std::is_convertible_v<View<const float>, View<float>>);

// An expression has no elements to write, and a tensor is no condition.
using Doubled = decltype(Tensor<float>() * 2);
static_assert(!std::is_assignable_v<Doubled&, Doubled>);
static_assert(!std::is_assignable_v<decltype(std::declval<Doubled>()[0]), int>);
static_assert(!std::is_constructible_v<bool, Tensor<bool>>);

TEST_CASE("copying a tensor shares its elements, and assigning rebinds it", "[expr.containers]") {
  Tensor x = iota(3);
  const Tensor same = x;
  x += 1;
  CHECK_THAT(same, Holds({1, 2, 3}));
  x = x * 2;
  CHECK_THAT(same, Holds({1, 2, 3}));
  CHECK_THAT(x, Holds({2, 4, 6}));
  x = ones({2, 1}) * x;
  CHECK(x.shape() == Shape{2, 3});
}

TEST_CASE("assignment reuses elements that nobody else can see", "[expr.containers]") {
  Tensor x = iota(4);
  const float* elements = x.data();
  x = x * x + 1;
  CHECK(x.data() == elements);

  const auto pending = x + 1;
  x = x * 0;
  CHECK(x.data() != elements);
  CHECK_THAT(pending, Holds({2, 3, 6, 11}));

  const Tensor part = x[Slice(1, 3)];
  x = x + 5;
  CHECK_THAT(part, Holds({0, 0}));

  const View reversed = View(x)[Slice(none, none, -1)];
  x.copy_(iota(4));
  x = reversed;
  CHECK_THAT(x, Holds({3, 2, 1, 0}));
}

TEST_CASE("assigning to any temporary view writes its elements", "[expr.containers]") {
  Tensor x = zeros<int>({2, 3});
  x[0] = tensor<std::int8_t>({1, 2, 3});
  x[1] = x[0];
  x.select(1, 0) = 7;
  x.t()[2] *= 10;
  x.view({-1})[1] -= 2;
  CHECK_THAT(x, Holds({7, 0, 30, 7, 2, 30}));
  x[1] = ones<int>({1, 1, 3});
  x[0].zero_().add_(4).neg_();
  CHECK_THAT(x, Holds({-4, -4, -4, 1, 1, 1}));
}

TEST_CASE("a write never lands silently in a copy", "[expr.containers]") {
  const Tensor x = iota({2, 3});
  CHECK_FAILS("temporary copy", t(x).reshape({-1})[0] = 1);
  CHECK_FAILS("temporary copy", t(x).contiguous() += 1);
  CHECK_FAILS("temporary copy", View(x).flatten() = 1);
  CHECK_FAILS("temporary copy", (x * 2).flatten()[0] = 1);
  CHECK_THAT(clone(x).fill_(2), Holds(Numbers(6, 2)));
  x.reshape({-1})[0] = 9;
  CHECK(x(0, 0) == 9);
}

TEST_CASE("nor does one by a function, where PyTorch would have written borrowed elements",
          "[expr.containers]") {
  const Tensor x = iota({2, 3});
  const View v(x);
  Fixed<float, 2, 2> m{1, 2, 3, 4};
  CHECK_FAILS("temporary copy", v.flatten().zero_());
  CHECK_FAILS("temporary copy", v.reshape({3, 2}).copy_(ones(2)));
  CHECK_FAILS("temporary copy", v.contiguous().mul_(2));
  CHECK_FAILS("temporary copy", v.flatten()[Slice(1, 3)].exp_());
  CHECK_FAILS("temporary copy", v.flatten().index_fill_(0, at({0}), 7));
  CHECK_FAILS("temporary copy", uniform_(v.flatten()));
  CHECK_FAILS("temporary copy", m.reshape({4}).fill_(1));

  Tensor named = v.flatten();
  named[0].fill_(9);
  CHECK_THAT(std::move(named).add_(1), Holds({10, 2, 3, 4, 5, 6}));
  CHECK_THAT(t(v).contiguous().mul_(2), Holds({0, 6, 2, 8, 4, 10}));
  CHECK_THAT(View<const decltype(x)::value_type>(v).flatten().neg_(),
             Holds({0, -1, -2, -3, -4, -5}));
  CHECK_THAT(x, Holds({0, 1, 2, 3, 4, 5}));
}

TEST_CASE("a write that does not fit changes nothing", "[expr.containers]") {
  Tensor x = iota(4);
  CHECK_FAILS("copy_: cannot write shape [5] into shape [4]", x.copy_(zeros(5)));
  CHECK_FAILS("add_: cannot write shape [3, 4] into shape [4]", x += ones({3, 4}));
  CHECK_FAILS("cannot write shape [1, 4]", x += ones({1, 4}));
  CHECK_FAILS("cannot write through a broadcast", expand(x, {2, 4}) = 1);
  CHECK_THAT(x, Holds({0, 1, 2, 3}));
}

TEST_CASE("an overlapping write reads its right side first", "[expr.containers]") {
  Tensor x = tensor<int>({1, 2, 4, 8});
  x[Slice(1, none)] -= x[Slice(none, -1)];
  CHECK_THAT(x, Holds({1, 1, 2, 4}));

  Tensor a = iota<int>({2, 2}) + 1;
  a += t(a);
  CHECK_THAT(a, Holds({2, 5, 5, 8}));
  a -= a[{Slice(), Slice(0, 1)}];
  CHECK_THAT(a, Holds({0, 3, 0, 3}));

  const Tensor b = iota<int>(7);
  b[Slice(2, none, 2)] = b[Slice(none, -2, 2)];
  CHECK_THAT(b, Holds({0, 1, 0, 3, 2, 5, 4}));

  const Tensor c = zeros<int>(40);
  unfold(c, 0, 20, 10) += 1;
  CHECK_THAT(c, Holds(Numbers(40, 1)));
}

TEST_CASE("a View is written by assignment, and moved by rebind and swap", "[expr.containers]") {
  float one = 1;
  float two = 2;
  View a = borrow(&one, {});
  View b = borrow(&two, {});
  swap(a, b);
  CHECK((a.item() == 2 && b.item() == 1 && one == 1 && two == 2));
  a = b + 5;
  CHECK(two == 6);
  a.rebind(b);
  a = 3;
  CHECK((one == 3 && two == 6));
  a = tensor(4);
  const View<const float> read_only = a;
  CHECK(read_only.item() == 4);
}

TEST_CASE("elements are reached by coordinates, accessors and iterators", "[expr.containers]") {
  const Tensor x = t(iota<int>({2, 3}));
  CHECK((x.dim() == 2 && x.size(-1) == 2 && x.numel() == 6 && x.stride(1) == 3));
  CHECK(x.strides() == Strides{1, 3});
  CHECK(x(-1, 1) == 5);
  CHECK_FAILS("index 3 is out of range", x(3, 0));
  CHECK_FAILS("takes 2 indices, not 1", x(0));
  CHECK_FAILS("6 elements, not 1", x.item());
  CHECK_FAILS("size: dimension 2 is out of range", x.size(2));

  const auto fast = x.accessor<2>();
  fast(0, 0) = 9;
  CHECK((fast[2][1] == 5 && fast.size(0) == 3));
  CHECK_FAILS("does not have 3 dimensions", x.accessor<3>());

  CHECK(std::vector(x.begin(), x.end()) == std::vector{9, 3, 1, 4, 2, 5});
  std::sort(x.begin(), x.end());
  CHECK_THAT(x, Holds({1, 2, 3, 4, 5, 9}));
}

TEST_CASE("a default tensor is empty and usable", "[expr.containers]") {
  Tensor<float> x;
  CHECK(x.shape() == Shape{0});
  CHECK(x.begin() == x.end());
  x += 1;
  CHECK(sum(x[newaxis] * 2).item() == 0);
  CHECK(View<int>().numel() == 0);
}

TEST_CASE("a temporary gives its shape and strides by value", "[expr.containers]") {
  const Tensor x = zeros({2, 3});
  static_assert(std::same_as<decltype(t(x).shape()), Shape> &&
                std::same_as<decltype(t(View(x)).strides()), Strides> &&
                std::same_as<decltype(x.shape()), const Shape&>);
  Numbers sizes;
  for (const Int size : t(x).shape()) sizes.push_back(static_cast<double>(size));
  CHECK(sizes == Numbers{3, 2});
}
