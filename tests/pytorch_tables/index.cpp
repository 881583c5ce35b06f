#include "pytorch_tables/table.hpp"

using namespace test;

TEST_CASE("subscripts", "[pytorch_tables.index]") {
  const Table table("index");
  ROW("3x4", a[at({{2, -3}, {2, 1}})]);
  ROW("3x4", a[a > 0]);
  ROW("3x4 3", (a * 2)[b > 0]);
  ROW("3x4", a[{Slice(), at({3, 0, 3})}]);
  ROW("2x3x4", a[{at({1, 0}), Slice(1, none), at({{3}, {0}})}]);
  ROW("2x3x4", a[{Slice(), at({2, 0}), at({3, 1})}]);
  ROW("2x3x4", a[{1, Slice(), at({3, 1})}]);
  ROW("2x3x4", a[{at(1), Slice(), at({3, 1})}]);
  ROW("2x3x4 3x4", a[{newaxis, ellipsis, b > 0}]);
  ROW("2x3x4 4", a[{at({1}), newaxis, -1, b > 0}]);
  ROW_AS("3x4", "a[at([[2], [0]]), at([1, -1])]", index(a, {at({{2}, {0}}), at({1, -1})}));
}

TEST_CASE("reading by indices", "[pytorch_tables.index]") {
  const Table table("index");
  ROW("3x4", index_select(a, -1, at({0})));
  ROW("3x4", index_select(a, 0, at({2, 2, 0})));
  ROW("3x4 2x3", gather(a, 1, argsort(b)));
  ROW("3x4 3x2", gather(a, 0, argsort(b, 0)));
  ROW("3x4", take(a, at({{0, -1}, {-1, 0}})));
  ROW("3x4 1x3", take_along_dim(a, argsort(b), 1));
  ROW("3x4 4", masked_select(a, b > 0));
  ROW("2x3x2", nonzero(a > 0));
  ROW_AS("2x3", "round(a).nonzero(as_tuple=True)", nonzero_numpy(round(a)));
  ROW("2x3", one_hot(cast<Int>(a + 2), 5));
  ROW("2x3", one_hot(cast<Int>(a + 2)));
}

TEST_CASE("writing by indices", "[pytorch_tables.index]") {
  const Table table("index");
  ROW("3x4 3x2", index_add(a, 1, at({1, 1}), b));
  ROW("3x4 2x4 !empty", index_add(a, 0, at({2, 0}), b, {.alpha = -2}));
  ROW("3x4 3x2", index_copy(a, 1, at({3, 1}), b));
  ROW("3x4", index_fill(a, -1, at({-1}), 7));
  ROW("3x4", index_fill(a, 0, at({0}), b));
  ROW("3x4 4", index_put(a, {at({2, 0, 2})}, b * 2));
  ROW("3x4 2", index_put(a, {at({1, 1}), at({3})}, b, {.accumulate = true}));
  ROW("3x4 3x2", scatter(a, 1, argsort(b), b));
  ROW("3x4 2x3", scatter(a, 1, at({{1, 1}, {3, 0}}), b));
  ROW("3x4 3x2", scatter(a, 0, argsort(b, 0), 1.5));
  ROW("3x4 3x5", scatter_add(a, 1, cast<Int>(b + 2), b));
  ROW("3x4 3x4", masked_scatter(a, a > 0, b));
}

TEST_CASE("writing in place", "[pytorch_tables.index]") {
  const Table table("index");
  ROW("3x4 3x2", clone(a).index_add_(1, at({1, 1}), b));
  ROW("3x4 3x2", clone(a).index_copy_(1, at({3, 1}), b));
  ROW("3x4", clone(a).index_fill_(1, at({3}), 2));
  ROW("3x4 2", clone(a).index_put_({at({1, 1}), at({3})}, b, {.accumulate = true}));
  ROW("3x4 3x2", clone(a).scatter_(1, argsort(b), b));
  ROW("3x4 3x5", clone(a).scatter_add_(1, cast<Int>(b + 2), b));
  ROW("3x4 3x4", clone(a).masked_scatter_(a > 0, b));
  ROW("3x4 4", clone(a).masked_fill_(b > 0, 2).tril_().cumsum_(1).add_(b, {.alpha = 2}));
}

TEST_CASE("values that are combined, or replace a part", "[pytorch_tables.index]") {
  const Table table("index");
  ROW("3x2 4x3 !0d", scatter_reduce(a, 0, at({{0, 2}, {0, 2}, {0, 1}}), b, "sum"));
  ROW("3x2 4x3 !0d", scatter_reduce(a, 0, at({{0, 2}, {0, 2}, {0, 1}}), b, "prod"));
  ROW("3x2 4x3 !0d", scatter_reduce(a, 0, at({{0, 2}, {0, 2}, {0, 1}}), b, "amin"));
  ROW("3x2 4x3 !0d",
      scatter_reduce(a, 0, at({{0, 2}, {0, 2}, {0, 1}}), b, "mean", {.include_self = false}));
  ROW("2x4 2x3", index_reduce(a, 1, at({3, 0, 3}), b, "amax", {.include_self = false}));
  ROW("4x2 3x2", index_reduce(a, 0, at({3, 0, 3}), b, "mean"));
  ROW("3x6 3x2", slice_scatter(a, b, 1, 1, 5, 2));
  ROW("3x6 3", select_scatter(a, b, 1, -2));
  ROW("2x3", take_along_dim(a, at({{5, 0}, {2, 2}})));
}
