#include "pytorch_tables/table.hpp"

using namespace test;

TEST_CASE("exponentials and logarithms", "[pytorch_tables.elementary]") {
  const Table table("elementary");
  ROW("5", exp(a));
  ROW("5", exp2(a));
  ROW("5", expm1(a));
  ROW("5", sigmoid(a));
  ROW("5", log(abs(a)));
  ROW("5", log2(abs(a)));
  ROW("5", log10(abs(a)));
  ROW("5", log1p(abs(a)));
  ROW_AS("5", "sign(a) * abs(a) ** (1 / 3)", cbrt(a));
  ROW("2x3 3", pow(abs(a) + 0.1, b));
  ROW("2x3 3", float_power(abs(a) + 0.1, b));
  ROW("2x3 3", logaddexp(a, b));
  ROW("2x3 3", logaddexp2(a, b));
  ROW("2x3 3", ldexp(a, b));
  ROW("2x3 3", xlogy(a, abs(b)));
  ROW("7", logit(abs(a) / 2));
  ROW("7", logit(a, {.eps = 0.1}));
  ROW("2x3 3", nextafter(detach(a), detach(b)) > a);
}

TEST_CASE("trigonometry", "[pytorch_tables.elementary]") {
  const Table table("elementary");
  ROW("5", sin(a));
  ROW("5", cos(a));
  ROW("5", tan(a));
  ROW("5", atan(a));
  ROW("5", arctan(a));
  ROW("5", sinh(a));
  ROW("5", cosh(a));
  ROW("5", tanh(a));
  ROW("5", asinh(a));
  ROW("5", arcsinh(a));
  ROW("5", sinc(a));
  ROW("5", deg2rad(a));
  ROW("5", rad2deg(a));
  ROW("5", angle(a));
  ROW("5", asin(a / 2));
  ROW("5", arcsin(a / 2));
  ROW("5", acos(a / 2));
  ROW("5", arccos(a / 2));
  ROW("5", atanh(a / 2));
  ROW("5", arctanh(a / 2));
  ROW("5", acosh(abs(a) + 1));
  ROW("5", arccosh(abs(a) + 1));
  ROW("2x3 3", atan2(a, b));
  ROW("2x3 3", arctan2(a, b));
  ROW("2x3 3", hypot(a, b));
}

TEST_CASE("special functions", "[pytorch_tables.elementary]") {
  const Table table("elementary");
  ROW("5", erf(a));
  ROW("5", erfc(a));
  ROW("5", lgamma(a));
  ROW("5", digamma(a));
  ROW("5", i0(a));
  ROW("5", i1(a));
  ROW("5", erfinv(a / 2));
  ROW_AS("5", "exp(lgamma(abs(a)))", tgamma(abs(a)));
  ROW("5", polygamma(2, abs(a) + 0.1));
  ROW("5", mvlgamma(abs(a) + 1, 3));
  ROW("5", igamma(full<double>({}, 2.5), abs(a)));
  ROW("5", igammac(full<double>({}, 2.5), abs(a)));
}

TEST_CASE("the normal distribution, steps and divisors", "[pytorch_tables.elementary]") {
  const Table table("elementary");
  ROW("9", erfcx(a));
  ROW("9", erfcx(a * 8 + 20));
  ROW("9", ndtr(a));
  ROW("9", log_ndtr(a * 4));
  ROW("9", ndtri(a / 4 + 0.5));
  ROW("9 9", heaviside(round(a), round(b)));
  ROW("9 9", gcd(cast<Int>(a * 20), cast<Int>(b * 20)));
  ROW("9 9", lcm(cast<Int>(a * 20), cast<Int>(b * 20)));
  ROW_AS("3", "a + 0.5 * 2 * 3", addcmul(a, 2, 3, {.value = 0.5}));
  ROW_AS("3", "a + 2 / 4", addcdiv(a, 2, 4));
}
