#include "pytorch_tables/table.hpp"

using namespace test;

TEST_CASE("sums, products and extrema", "[pytorch_tables.reduce]") {
  const Table table("reduce");
  ROW("2x3x4", sum(a, 0));
  ROW("2x3x4", mean(a, 0));
  ROW("2x3x4", prod(a, 0));
  ROW("2x3x4", amax(a, 0));
  ROW("2x3x4", amin(a, 0));
  ROW("2x3x4", argmax(a, 0));
  ROW("2x3x4", argmin(a, 0));
  ROW("2x3x4", max(a, 0));
  ROW("2x3x4", min(a, 0));
  ROW("2x3x4", logsumexp(a, 0));
  ROW("2x3x4", sum(a, {0, 2}, {.keepdim = true}));
  ROW("2x3x4", mean(a, {0, 2}, {.keepdim = true}));
  ROW("2x3x4", amax(a, {0, 2}, {.keepdim = true}));
  ROW("2x3x4", logsumexp(a, {0, 2}, {.keepdim = true}));
  ROW("2x3", sum(a));
  ROW("2x3", prod(a));
  ROW("2x3", max(a));
  ROW("2x3", min(a));
  ROW("2x3", argmax(a));
  ROW("2x3", argmin(a));
  ROW("2x3", aminmax(a));
  ROW("2x3", sum(a, {.dim = -1, .keepdim = true}));
  ROW("2x3", max(a, {.dim = -1, .keepdim = true}));
  ROW("2x3", argmin(a, {.dim = -1, .keepdim = true}));
  ROW("2x3", aminmax(a, {.dim = -1, .keepdim = true}));
  ROW("2x3x4", prod(a * (a > -1), 2));
  ROW("2x3", all(round(a), 0));
  ROW("2x3", any(round(a), 0));
  ROW("2x3", count_nonzero(round(a), 0));
  ROW("2x3", all(a > 1));
  ROW("2x3", any(a > 1));
  ROW("2x3", count_nonzero(a > 1));
}

TEST_CASE("variances", "[pytorch_tables.reduce]") {
  const Table table("reduce");
  ROW("3x4", var(a, 0));
  ROW("3x4", weft::std(a, 0));
  ROW("3x4", var_mean(a, 0));
  ROW("3x4", std_mean(a, 0));
  ROW("3x4", var(a, {.correction = 0}));
  ROW("2x3x4", weft::std(a, {0, 2}, {.correction = 2, .keepdim = true}));
}

TEST_CASE("scans and softmax", "[pytorch_tables.reduce]") {
  const Table table("reduce");
  ROW("3x4", cumsum(a, 0));
  ROW("3x4", cumprod(a, 0));
  ROW("3x4", softmax(a, 0));
  ROW("3x4", log_softmax(a, 0));
  ROW("3x4", cumsum(a * (a > -1), -1));
  ROW("3x4", cumprod(a * (a > -1), -1));
  ROW("3x4", softmax(a * (a > -1), -1));
  ROW("3x4", log_softmax(a * (a > -1), -1));
  ROW("3x4", cumsum(a > 0, 1));
  ROW_AS("3x4", "(a == amax(a, 1, keepdim=True)).double()", hardmax(a, 1));
}

TEST_CASE("norms and distances", "[pytorch_tables.reduce]") {
  const Table table("reduce");
  ROW("3x4", norm(a));
  ROW("3x4", norm(a, 1, 0));
  ROW("3x4", norm(a, {.p = 3, .dim = 1, .keepdim = true}));
  ROW("3x4", linalg::vector_norm(a));
  ROW("3x4", linalg::vector_norm(a, {.ord = 0, .dim = 0}));
  ROW("3x4", linalg::vector_norm(a, {.ord = -0.5, .dim = 0}));
  ROW("3x4", linalg::vector_norm(a, {.ord = inf, .dim = 0}));
  ROW("3x4", linalg::vector_norm(a, {.ord = -inf, .dim = 1}));
  ROW("2x3x4", frobenius_norm(a, {0, 2}));
  ROW("3x4", normalize(a));
  ROW("3x4", normalize(a, {.p = 1, .dim = 0, .eps = 3}));
  ROW("3x4 4", cosine_similarity(a, b));
  ROW("3x4 4", pairwise_distance(a, b));
  ROW("3x4 4", dist(a, b));
  ROW("3x2 4x2", cdist(a, b));
  ROW("2x3x4 1x4", cdist(a, b, {.p = 1}));
}

TEST_CASE("without NaN, and of exponentials", "[pytorch_tables.reduce]") {
  const Table table("reduce");
  ROW("3x4", nansum(where(a > 1, not_a_number, a), 1));
  ROW("3x4", nanmean(where(a > 1, not_a_number, a), 0, {.keepdim = true}));
  ROW("2x11", logcumsumexp(a, 1));
  ROW("5x3", pdist(a));
  ROW("4x3", pdist(a, {.p = inf}));
  ROW("2x3x4", norm(a, {.p = "fro", .dim = {0, 2}}));
  ROW("3x4", norm(a, "nuc"));
}
