#include "pytorch_tables/table.hpp"

using namespace test;

TEST_CASE("activations", "[pytorch_tables.activation]") {
  const Table table("activation");
  ROW("7", relu(a * 4));
  ROW("7", relu6(a * 4));
  ROW("7", leaky_relu(a * 4));
  ROW("7", elu(a * 4));
  ROW("7", celu(a * 4));
  ROW("7", selu(a * 4));
  ROW("7", silu(a * 4));
  ROW("7", mish(a * 4));
  ROW("7", gelu(a * 4));
  ROW("7", softplus(a * 4));
  ROW("7", softsign(a * 4));
  ROW("7", logsigmoid(a * 4));
  ROW("7", tanhshrink(a * 4));
  ROW("7", hardtanh(a * 4));
  ROW("7", hardswish(a * 4));
  ROW("7", hardshrink(a * 4));
  ROW("7", softshrink(a * 4));
  ROW_AS("7", "clamp(a * 4 / 6 + 0.5, 0, 1)", hardsigmoid(a * 4));
  ROW_AS("7", "clamp(a * 0.4 + 0.3, 0, 1)", hardsigmoid(a, {.alpha = 0.4, .beta = 0.3}));
  ROW_AS("7", "logsigmoid(a * 400)", log_sigmoid(a * 400));
  ROW("7", leaky_relu(a, 0.2));
  ROW("7", elu(a * 4, {.alpha = 0.5}));
  ROW("7", celu(a * 4, {.alpha = 0.5}));
  ROW("7", gelu(a * 4, {.approximate = "tanh"}));
  ROW("7", softplus(a * 4, {.beta = 2, .threshold = 5}));
  ROW("7", hardtanh(a * 4, {.min_val = -3, .max_val = 0.5}));
  ROW("7", hardshrink(a * 4, 3));
  ROW("7", softshrink(a * 4, 3));
  ROW("7", threshold(a, 0.1, 20));
  ROW("2x3x4 3", prelu(a, b));
  ROW("3x4", glu(a));
  ROW("7", rrelu(a, {.lower = 0.1, .upper = 0.3}));
  ROW("7", dropout(a, {.p = 0.3, .training = false}));
}
