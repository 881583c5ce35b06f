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

TEST_CASE("membership, histograms and samples", "[pytorch_tables.order]") {
  const Table table("order");
  ROW("3x4", nanmedian(where(a > 1, not_a_number, a), 1));
  ROW("3x4", nanmedian(where(a > 1, not_a_number, a)));
  ROW("3x4 3", isin(round(a), round(b), {.invert = true}));
  ROW_AS("2x4 2x3", "searchsorted(a, b, side='right', sorter=argsort(a))",
         searchsorted(a, b, argsort(a), {.side = "right"}));
  ROW("40", histc(a, 7, -1, 1.5));
  ROW("5x8", histc(a, {.bins = 3}));
  ROW_AS("40 40", "histogram(a, 4, range=(-1, 1), weight=b)",
         histogram(a, 4, b, {.range = {-1, 1}}));
  ROW_AS("5x8", "histogram(a, at([-2, 0, 1]).double(), density=True)",
         histogram(a, at({-2, 0, 1}), {.density = true}));
  ROW_AS("3x4 3x2", "diff(a, 2, prepend=b, append=a)", diff(a, b, a, {.n = 2}));
  ROW("3x5", trapezoid(a, {.dx = 0.5}));
  ROW("4x3 4", trapezoid(a, b, {.dim = 0}));
  ROW("2x5 1x5", cumulative_trapezoid(a, b));
  ROW("3x4 !0d", gradient(a, {.spacing = {0.5, 2}}));
  ROW_AS("2x5 5", "gradient(a, spacing=(b,), dim=1, edge_order=2)",
         gradient(a, {b}, {.dim = 1, .edge_order = 2}));
}
