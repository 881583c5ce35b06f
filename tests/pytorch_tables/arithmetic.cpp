#include "pytorch_tables/table.hpp"

using namespace test;

TEST_CASE("arithmetic", "[pytorch_tables.arithmetic]") {
  const Table table("arithmetic");
  ROW("2x3 3", add(a, b));
  ROW("2x3 3", sub(a, b));
  ROW("2x3 3", subtract(a, b));
  ROW("2x3 3", rsub(a, b));
  ROW("2x3 3", mul(a, b));
  ROW("2x3 3", multiply(a, b));
  ROW("2x3 3", div(a, b));
  ROW("2x3 3", divide(a, b));
  ROW("2x3 3", true_divide(a, b));
  ROW("2x3 3", fmod(a, b));
  ROW("2x3 3", remainder(a, b));
  ROW("2x3 3", floor_divide(a, b));
  ROW("5", neg(a));
  ROW("5", negative(a));
  ROW("5", abs(a));
  ROW("5", absolute(a));
  ROW("5", positive(a));
  ROW("5", sign(a));
  ROW("5", sgn(a));
  ROW("5", square(a));
  ROW("5", reciprocal(a));
  ROW_AS("5", "-a", negate(a));
  ROW_AS("5", "abs(a)", fabs(a));
  ROW("5", sqrt(abs(a)));
  ROW("5", rsqrt(abs(a)));
  ROW("2x3 3", add(a, b, {.alpha = 2}));
  ROW("2x3 3", sub(a, b, {.alpha = 3}));
  ROW("2x3 3", subtract(a, b, {.alpha = 3}));
  ROW("2x3 3", rsub(a, b, {.alpha = 3}));
  ROW("2x3 3", addcmul(a, b, a + 3, {.value = 0.5}));
  ROW("2x3 3", addcdiv(a, b, a + 3, {.value = 0.5}));
  ROW("2x3 3", lerp(a, b, a * 0.6));
  ROW("5", lerp(a, b, 0.75));
  ROW("2x3 3", div(a * 3, b, {.rounding_mode = "trunc"}));
  ROW("2x3 3", divide(a * 3, b, {.rounding_mode = "floor"}));
  ROW("5", a % 0.3);
}

TEST_CASE("rounding", "[pytorch_tables.arithmetic]") {
  const Table table("arithmetic");
  ROW("5", floor(a * 3));
  ROW("5", ceil(a * 3));
  ROW("5", trunc(a * 3));
  ROW("5", fix(a * 3));
  ROW("5", round(a * 3));
  ROW("5", frac(a * 3));
  ROW("5", round(a, {.decimals = 2}));
  ROW("5", round(a * 99, {.decimals = -1}));
}

TEST_CASE("choice", "[pytorch_tables.arithmetic]") {
  const Table table("arithmetic");
  ROW("2x3 3", maximum(a, b));
  ROW("2x3 3", minimum(a, b));
  ROW("2x3 3", fmax(a, b));
  ROW("2x3 3", fmin(a, b));
  ROW("2x3 3", max(a, b));
  ROW("2x3 3", min(a, b));
  ROW("2x3 3", clamp_min(a, b));
  ROW("2x3 3", clamp_max(a, b));
  ROW("2x3 3", copysign(a, b));
  ROW("2x3 3", where(a > b, a, b * 2));
  ROW("2x3 3", clamp(a, -abs(b), abs(b)));
  ROW("5", clip(a, -1, 0.5));
  ROW("5", clip(a, {.max = 0.5}));
  ROW("2x3 3", masked_fill(a, b > 0, -7));
  ROW("5", nan_to_num(log(trunc(detach(a))) + a, {.nan = 3, .neginf = -9}));
  ROW("5", nan_to_num(a));
}

TEST_CASE("comparison and logic", "[pytorch_tables.arithmetic]") {
  const Table table("arithmetic");
  ROW("2x3 3", eq(round(a), round(b)));
  ROW("2x3 3", ne(round(a), round(b)));
  ROW("2x3 3", lt(round(a), round(b)));
  ROW("2x3 3", le(round(a), round(b)));
  ROW("2x3 3", gt(round(a), round(b)));
  ROW("2x3 3", ge(round(a), round(b)));
  ROW("2x3 3", logical_and(round(a), round(b)));
  ROW("2x3 3", logical_or(round(a), round(b)));
  ROW("2x3 3", logical_xor(round(a), round(b)));
  ROW("5", logical_not(round(a)));
  ROW("7", isnan(trunc(a * 1.9) / trunc(a)));
  ROW("7", isinf(trunc(a * 1.9) / trunc(a)));
  ROW("7", isposinf(trunc(a * 1.9) / trunc(a)));
  ROW("7", isneginf(trunc(a * 1.9) / trunc(a)));
  ROW("7", isfinite(trunc(a * 1.9) / trunc(a)));
  ROW("7", signbit(trunc(a * 1.9) / trunc(a)));
  ROW("2x3 3", isclose(a, b, {.rtol = 0.5, .atol = 0.3}));
  ROW("5", allclose(a, a + 1e-9));
  ROW("5", allclose(a, a + 1e-3));
  ROW("2x3 3", equal(a, b));
  ROW("5", equal(a, a * 1));
}

TEST_CASE("integers", "[pytorch_tables.arithmetic]") {
  const Table table("arithmetic");
  ROW("2x3 3", bitwise_and(cast<Int>(a * 50), cast<Int>(b * 9) | 1));
  ROW("2x3 3", bitwise_or(cast<Int>(a * 50), cast<Int>(b * 9) | 1));
  ROW("2x3 3", bitwise_xor(cast<Int>(a * 50), cast<Int>(b * 9) | 1));
  ROW("2x3 3", fmod(cast<Int>(a * 50), cast<Int>(b * 9) | 1));
  ROW("2x3 3", remainder(cast<Int>(a * 50), cast<Int>(b * 9) | 1));
  ROW("2x3 3", floor_divide(cast<Int>(a * 50), cast<Int>(b * 9) | 1));
  ROW("2x3 3", bitwise_left_shift(cast<Int>(a * 50), cast<Int>(abs(b) * 9)));
  ROW("2x3 3", bitwise_right_shift(cast<Int>(a * 50), cast<Int>(abs(b) * 9)));
  ROW("5", bitwise_not(cast<Int>(a * 50)));
  ROW("5", div(cast<Int>(a * 50), 7, {.rounding_mode = "trunc"}));
  ROW("5", add(cast<Int>(a * 50), cast<Int>(a * 9), {.alpha = -2}));
  ROW("5", float_power(cast<Int>(a * 50), 3));
  ROW("5", type_as(a * 9, at({1})));
}
