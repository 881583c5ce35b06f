#include "pytorch_tables/table.hpp"

using namespace test;

TEST_CASE("losses of numbers", "[pytorch_tables.losses]") {
  const Table table("losses");
  ROW("3x4 3x4", mse_loss(a, b));
  ROW("3x4 3x4", l1_loss(a, b));
  ROW("3x4 3x4", huber_loss(a, b));
  ROW("3x4 3x4", smooth_l1_loss(a, b));
  ROW("3x4 3x4", huber_loss(a, b, {.reduction = "none", .delta = 0.5}));
  ROW("3x4 3x4", smooth_l1_loss(a, b, {.reduction = "sum", .beta = 2}));
  ROW("3x4 3x4", binary_cross_entropy(sigmoid(a), sigmoid(b), abs(a)));
  ROW("3x4 3x4", binary_cross_entropy_with_logits(a * 30, sigmoid(b)));
  ROW_AS("3x4 3x4", "binary_cross_entropy_with_logits(a, sigmoid(b), abs(a), pos_weight=abs(b))",
         binary_cross_entropy_with_logits(a, sigmoid(b), abs(a), abs(b)));
  ROW("3x4 3x4", kl_div(a, abs(b), {.reduction = "batchmean"}));
  ROW("3x4 3x4", kl_div(a, b, {.log_target = true}));
}

TEST_CASE("losses of classes", "[pytorch_tables.losses]") {
  const Table table("losses");
  ROW("3x4 3", nll_loss(a, cast<Int>(b + 2)));
  ROW("3x4x2 4",
      cross_entropy(a, argmax(a * a, 1), abs(b), {.ignore_index = 1, .label_smoothing = 0.2}));
  ROW("4", cross_entropy(a, at(2), {.reduction = "none"}));
  ROW("3x4 3x4", cross_entropy(a, softmax(b, 1), {.reduction = "sum", .label_smoothing = 0.2}));
  ROW("5x2x4", ctc_loss(a, at({{1, 1, 3}, {2, 0, 0}}), at({5, 3}), at({3, 1})));
  ROW("5x3x4", ctc_loss(a, at({1, 1, 2}), at({2, 4, 5}), at({2, 0, 1}),
                        {.blank = 3, .reduction = "none", .zero_infinity = true}));
}

TEST_CASE("likelihoods and similarities", "[pytorch_tables.losses]") {
  const Table table("losses");
  ROW("4x3 4x3", poisson_nll_loss(a, abs(b) * 2, {.full = true}));
  ROW("4x3 4x3", poisson_nll_loss(abs(a), b, {.log_input = false, .reduction = "none"}));
  ROW("4x3 4", gaussian_nll_loss(a, a * a, exp(b), {.full = true}));
  ROW("4x3 4x3", triplet_margin_loss(a, b, a * b, {.margin = 0.5, .p = 3, .swap = true}));
  ROW("3x4 3x4", cosine_embedding_loss(a, b, at({1, -1, -1}), {.margin = -0.3}));
}
