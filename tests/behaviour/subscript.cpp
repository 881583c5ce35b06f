// Writing through masks and indices, and refusing bad ones.
#include "autodiff/differences.hpp"

using namespace test;

TEST_CASE("every kind of write goes through a mask or indices", "[behaviour.subscript]") {
  const Tensor x = iota({3, 2});
  x[x > 3] = -1;
  CHECK_THAT(x, Holds({0, 1, 2, 3, -1, -1}));
  x[at({0, 0, 2})] += 10;
  CHECK_THAT(x, Holds({10, 11, 2, 3, 9, 9}));
  x[{Slice(1, none), at({1})}].mul_(2).neg_();
  CHECK_THAT(x, Holds({10, 11, 2, -6, 9, -18}));
  x[at({0, 1})] = x[at({1, 0})];
  CHECK_THAT(x, Holds({2, -6, 10, 11, 9, -18}));
  t(x)[{at({0, 1}), at({2, 0})}].copy_(x[1]);
  CHECK_THAT(x, Holds({2, 11, 10, 11, 10, -18}));
  x[tensor<std::uint8_t>({1, 1})] = tensor<float>({{1, 2}, {3, 4}});
  x[x < 0].zero_();
  CHECK_THAT(x, Holds({2, 11, 3, 4, 10, 0}));
  x[tensor<bool>(false)] = 5;
  x[at(-1)] = 7;
  CHECK_THAT(x, Holds({2, 11, 3, 4, 7, 7}));
}

TEST_CASE("a view and a Fixed are indexed in the same way", "[behaviour.subscript]") {
  std::vector<int> host{1, 2, 3, 4};
  const View view = borrow(host);
  view[view % 2 == 0] *= 10;
  view.index_add_(0, at({0, 0, 2}), view[Slice(0, 3)]);
  CHECK(host == std::vector{22, 20, 6, 40});
  CHECK_THAT(View<const int>(view)[at({3})], Holds({40}));
  CHECK_FAILS("temporary copy", View<const int>(view)[at({3})] = 0);

  Fixed<float, 3> p{1, -2, 3};
  p[p < 0] = 0;
  p.index_fill_(0, at({-1}), 9);
  CHECK_THAT(p, Holds({1, 0, 9}));
  CHECK_THAT(std::as_const(p)[at({2, 0})], Holds({9, 1}));
}

TEST_CASE("what was selected is a copy", "[behaviour.subscript]") {
  const Tensor x = iota(4);
  const Tensor mask = x > 1;
  auto named = x[mask];
  Tensor plain = x[mask];
  named += 1;
  named = named * 2;
  plain.zero_();
  CHECK_THAT(named, Holds({6, 8}));
  CHECK_FAILS("temporary copy", x[mask][0] = 1);
  CHECK_FAILS("temporary copy", x[mask][at({0})] = 1);
  CHECK_FAILS("temporary copy", (x * 2)[mask] = 1);
  CHECK_THAT(x, Holds({0, 1, 2, 3}));

  const auto stale = x + 1;
  x[mask] = 0;
  CHECK_FAILS("eval()", eval(stale));
}

TEST_CASE("a bad index or mask is an error, and nothing is written", "[behaviour.subscript]") {
  const Tensor x = iota({3, 2});
  const Tensor values = ones({2, 2});
  CHECK_FAILS("index 3 is out of range for dimension 0 of shape [3, 2]", x[at({0, 3})] = 9);
  CHECK_FAILS("index -3 is out of range for dimension 1", x[{at({0}), at({-3})}] = 9);
  CHECK_FAILS("out of range", x[tensor<std::uint64_t>({~std::uint64_t{0}})] = 9);
  CHECK_FAILS("a mask of shape [2] does not fit shape [3, 2]", x[ones<bool>(2)] = 9);
  CHECK_FAILS("too many", x[{at({0}), at({0}), at({0})}]);
  CHECK_FAILS("[2] and [3] do not broadcast", x[{at({0, 1}), at({0, 1, 0})}]);
  CHECK_FAILS("cannot write shape [3] into shape [2, 2]", x[at({0, 1})] = ones(3));
  CHECK_FAILS("index_add: index -1", x.index_add_(0, at({0, -1}), values));
  CHECK_FAILS("index_copy: values of shape [2, 2] do not fit", x.index_copy_(0, at({0}), values));
  CHECK_FAILS("index_fill: index 2", x.index_fill_(1, at({0, 2}), 9));
  CHECK_FAILS("index_put: index 7", x.index_put_({at({0, 7})}, 9));
  CHECK_FAILS("scatter: index 2", x.scatter_(1, at({{0}, {2}}), 9));
  CHECK_FAILS("do not cover", x.scatter_add_(0, at({{0}, {1}, {2}}), values));
  CHECK_FAILS("4 values are too few for 6 places", x.masked_scatter_(x >= 0, values));
  CHECK_FAILS("through a broadcast", expand(x[0], {3, 2}).index_fill_(0, at({0}), 9));
  CHECK_THAT(x, Holds({0, 1, 2, 3, 4, 5}));

  CHECK_FAILS("gather: indices of shape [4, 1] do not fit", gather(x, 1, zeros<int>({4, 1})));
  CHECK_FAILS("take: index 6 is out of range for shape [3, 2]", take(x, at({6})));
  CHECK_FAILS("no vector", index_select(x, 0, at({{0}})));
  CHECK_FAILS("one_hot: index -1", one_hot(at({-1})));
}

TEST_CASE("sizes that no memory holds are refused at once", "[behaviour.subscript]") {
  constexpr Int huge = std::numeric_limits<Int>::max();
  const Tensor x = iota({3, 2});
  CHECK_FAILS("too many elements", one_hot(at({huge})));
  CHECK_FAILS("no bin", bincount(at({huge})));
  CHECK_FAILS("cannot repeat", repeat_interleave(x, huge));
  CHECK_FAILS("too many elements", repeat_interleave(x, Int{1} << 55));
  CHECK_FAILS("do not fit", pad(x, {huge, huge}));
  CHECK_FAILS("do not fit", pad(x, {-huge, 0}));
  CHECK_FAILS("too many elements", diag(x[0], -huge - 1));
  CHECK_FAILS("do not divide", pixel_shuffle(x[newaxis], huge));
  CHECK_FAILS("cannot take", topk(x, huge));
  CHECK_FAILS("no element", kthvalue(x, -huge - 1));
  CHECK_THAT(roll(x, -huge - 1, 0), Holds({4, 5, 0, 1, 2, 3}));
  CHECK_THAT(tril(x, huge), Holds({0, 1, 2, 3, 4, 5}));
  CHECK(triu(empty({Int{1} << 40, 0})).numel() == 0);
}

TEST_CASE("lists are braces, tuples or ranges of any length", "[behaviour.subscript]") {
  std::vector<Tensor<float>> parts(100);
  std::generate(parts.begin(), parts.end(), [i = 0]() mutable { return full<float>({1}, i++); });
  CHECK_THAT(cat(parts), Holds(numbers_of(iota(100))));
  CHECK_THAT(stack(std::span(parts).first(2), 1), Holds({1, 2}, {0, 1}));
  CHECK_THAT(cat(std::tuple{Tensor<float>(), Fixed<int, 1, 1>{7}, iota<double>({1, 2}) * 2}, -1),
             Holds({1, 3}, {7, 0, 2}));
  CHECK_FAILS("cat: the list is empty", cat(std::vector<Tensor<float>>()));
  CHECK_FAILS("stack: tensor 1, of shape [2], does not fit", stack({parts[0], iota(2)}));

  const Tensor x = iota({3, 2});
  CHECK_THAT(index(x, nonzero_numpy(x > 3)), Holds({4, 5}));
  CHECK_THAT(index(x, std::tuple{tensor<bool>({1, 0, 1}), tensor<int>({1, 0})}), Holds({1, 4}));
}

TEST_CASE("writes through indices have derivatives", "[behaviour.subscript]") {
  const auto f = [](auto x, auto y) {
    auto u = clone(x);
    const auto before = eval(u[at({2, 2})]);
    u[at({0, 2, 0})] += y * y;
    u[u < 0] = 0;
    u[{Slice(), at({1})}] *= 3;
    return u * sum(before);
  };
  Dice dice(1);
  check_derivatives(f, dice.reals({3, 2}), dice.reals({3, 2}));
}
