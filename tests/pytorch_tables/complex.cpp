#include "pytorch_tables/table.hpp"

using namespace test;

TEST_CASE("parts of complex numbers", "[pytorch_tables.complex]") {
  const Table table("complex");
  ROW("2x3 3", complex(abs(a), b));
  ROW("2x3 3", polar(abs(a), b));
  ROW("3 3", real(complex(a, b)));
  ROW("3 3", imag(complex(a, b)));
  ROW("3 3", abs(complex(a, b)));
  ROW("3 3", angle(complex(a, b)));
  ROW("3 3", conj(complex(a, b)));
  ROW("3 3", sgn(complex(a, b)));
  ROW("3 3", neg(complex(a, b)));
  ROW("3 3", square(complex(a, b)));
  ROW("3 3", reciprocal(complex(a, b)));
  ROW("3 3", isfinite(complex(a, b)));
}

TEST_CASE("complex arithmetic", "[pytorch_tables.complex]") {
  const Table table("complex");
  ROW("2x3 3", add(complex(a, b), complex(b, a * 0.5)));
  ROW("2x3 3", sub(complex(a, b), complex(b, a * 0.5)));
  ROW("2x3 3", mul(complex(a, b), complex(b, a * 0.5)));
  ROW("2x3 3", div(complex(a, b), complex(b, a * 0.5)));
  ROW("2x3 3", pow(complex(a, b), complex(b, a * 0.5)));
  ROW("2x3 3", ne(complex(a, b), complex(b, a * 0.5)));
  ROW("3 3", sub(complex(a, b), complex(b, a), {.alpha = 2}));
  ROW("3 3", where(a > 0, complex(a, b), b) * a);
}

TEST_CASE("complex functions", "[pytorch_tables.complex]") {
  const Table table("complex");
  ROW("3 3", sqrt(complex(a, b)));
  ROW("3 3", rsqrt(complex(a, b)));
  ROW("3 3", exp(complex(a, b)));
  ROW("3 3", exp2(complex(a, b)));
  ROW("3 3", expm1(complex(a, b)));
  ROW("3 3", log(complex(a, b)));
  ROW("3 3", log2(complex(a, b)));
  ROW("3 3", log10(complex(a, b)));
  ROW("3 3", log1p(complex(a, b)));
  ROW("3 3", sigmoid(complex(a, b)));
  ROW("3 3", sin(complex(a, b)));
  ROW("3 3", cos(complex(a, b)));
  ROW("3 3", tan(complex(a, b)));
  ROW("3 3", sinh(complex(a, b)));
  ROW("3 3", cosh(complex(a, b)));
  ROW("3 3", tanh(complex(a, b)));
  ROW("3 3", asin(complex(a, b)));
  ROW("3 3", acos(complex(a, b)));
  ROW("3 3", atan(complex(a, b)));
  ROW("3 3", asinh(complex(a, b)));
  ROW("3 3", acosh(complex(a, b)));
  ROW("3 3", atanh(complex(a, b)));
}

TEST_CASE("complex reductions", "[pytorch_tables.complex]") {
  const Table table("complex");
  ROW("2x3 3", sum(complex(a, b), 1));
  ROW("2x3 3", mean(complex(a, b), 1));
  ROW("2x3 3", prod(complex(a, b), 1));
  ROW("2x3 3", var(complex(a, b), 1));
  ROW("2x3 3", cumsum(complex(a, b), 1));
  ROW("2x3 3", cumprod(complex(a, b), 1));
  ROW("2x3 3", norm(complex(a, b)));
  ROW("2x3 3", index_select(complex(a, b), 1, at({2, 2, 0})));
}
