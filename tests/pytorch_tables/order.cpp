#include "pytorch_tables/table.hpp"

using namespace test;

TEST_CASE("sorting", "[pytorch_tables.order]") {
  const Table table("order");
  ROW("3x4", sort(a));
  ROW("3x4", sort(a, {.dim = 0, .descending = true}));
  ROW("2x9", argsort(round(a), {.dim = 1, .descending = true, .stable = true}));
  ROW("3x5", topk(a, 1));
  ROW("5x3", topk(a, 2, {.dim = 0, .largest = false}));
  ROW("3x5", kthvalue(a, 2));
  ROW("3x4", median(a, 1));
  ROW("3x5", median(a, {.dim = 0, .keepdim = true}));
  ROW("3x4", median(a));
  ROW("3x5", quantile(a, 0.3, {.dim = 1, .keepdim = true}));
  ROW("4x5", cummax(a, {.dim = 0}));
  ROW("3x5", diff(a, {.n = 2}));
}

TEST_CASE("searching and counting", "[pytorch_tables.order]") {
  const Table table("order");
  ROW_AS("3x4", "torch.unique(round(a), True, True, True)", unique(round(a)));
  ROW_AS("6x2", "torch.unique(a > 0, True, True, True, 0)", unique(a > 0, {.dim = 0}));
  ROW_AS("9", "torch.unique_consecutive(a > 0, True, True)", unique_consecutive(a > 0));
  ROW("3x4 3x2", searchsorted(sort(a).values, b));
  ROW("5 2x3", searchsorted(sort(round(a)).values, round(b), {.right = true}));
  ROW("2x3", bucketize(round(a), at({-1, 0, 0, 2})));
  ROW("9", bincount(cast<Int>(abs(a) * 2), {.minlength = 2}));
  ROW("9 9 !empty", bincount(cast<Int>(abs(a) * 2), b));
}
