// Pointwise functions and their slopes, at arguments where the plain formulas fail.
#include <complex>
#include <numbers>

#include "relative.hpp"

using namespace test;

namespace {

/// The value of `f` at `x`, and its slope on tensors and on duals.
void check_at(const auto& f, double x, double value, double slope) {
  CAPTURE(x);
  const Var<float> argument(full({1}, x));
  const Var<float> y = f(argument);
  sum(y).backward();
  CHECK_THAT(y.value(), Near({value}));
  CHECK_THAT(argument.grad(), Near({slope}));
  const auto dual = f(Dual<float>(static_cast<float>(x), 0.75F));
  CHECK_THAT(tensor<float>({dual.value, dual.tangent[0]}), Near({value, 0.75 * slope}));
}

void check_curvature(const auto& f, double x, double curvature) {
  using D = Dual<double>;
  const double found = f(Dual<D>(D(x, 1), {D(1, 0)})).tangent[0].tangent[0];
  CHECK_THAT(tensor<double>({found}), Near({curvature}, 1e-12));
}

#define FORMULA(...) [](auto x) { return __VA_ARGS__; }

}  // namespace

TEST_CASE("the slope of a function that has levelled off keeps its digits",
          "[behaviour.saturation]") {
  using std::exp;
  using std::numbers::pi;
  check_at(FORMULA(tanh(x)), 20, 1, 4 * exp(-40.0));
  check_at(FORMULA(sigmoid(x)), 30, 1, exp(-30.0));
  check_at(FORMULA(expm1(x)), -30, -1, exp(-30.0));
  check_at(FORMULA(elu(x)), -30, -1, exp(-30.0));
  check_at(FORMULA(softsign(x)), 1e10, 1, 1e-20);
  check_curvature(FORMULA(tanh(x)), 30, -8 * exp(-60.0));
  check_curvature(FORMULA(sigmoid(x)), 50, -exp(-50.0));

  check_at(FORMULA(asinh(x)), -1e30, -std::log(2e30), 1e-30);
  check_at(FORMULA(1e20 * atan(x)), 2e19, pi / 2 * 1e20, 2.5e-19);
  check_at(FORMULA(sinc(x)), 3e38, 0, 1 / 3e38);
  check_at(FORMULA(sinc(x)), 1000001, 0, -1 / 1000001.0);
  check_at(FORMULA(atan2(2, x)), inf, 0, 0);
  check_curvature(FORMULA(erf(x)), 1e308, 0);
  check_curvature(FORMULA(hypot(x, 2)), 1e20, 4e-60);
}

TEST_CASE("activations have their limits at both ends of the range", "[behaviour.saturation]") {
  const auto check_ends = [](const auto& f) {
    check_at(f, -inf, 0, 0);
    check_at(f, -3e38, 0, 0);
    check_at(f, 3e38, 3e38, 1);
    check_at(f, inf, inf, 1);
    CHECK(std::isnan(f(Dual<float>(static_cast<float>(not_a_number), 1)).tangent[0]));
  };
  check_ends(FORMULA(gelu(x)));
  check_ends(FORMULA(gelu(x, {.approximate = "tanh"})));
  check_ends(FORMULA(silu(x)));
  check_ends(FORMULA(mish(x)));
  check_ends(FORMULA(hardswish(x)));
  check_at(FORMULA(softsign(x)), -inf, -1, 0);
  CHECK_THAT(glu(tensor<half>({60000, -20})), Near({60000 * std::exp(-20.0)}, 1e-3));
}

TEST_CASE("nothing cancels or overflows near 0", "[behaviour.saturation]") {
  check_at(FORMULA(tanhshrink(x)), 1e-4, 1e-12 / 3, 1e-8);
  CHECK_THAT(tanhshrink(tensor<double>({0.999})), Near({0.999 - std::tanh(0.999)}, 2e-15));
  check_curvature(FORMULA(asin(x)), 1e-20, 1e-20);
  check_curvature(FORMULA(atanh(x)), 1e-20, 2e-20);

  const double tiny = 0x1p-133;
  check_at(FORMULA(xlogy(x, x)), tiny, tiny * std::log(tiny), std::log(tiny) + 1);
  const auto slope_of = [&](const auto& f) {
    return grad([&](auto x) { return sum(f(x) * 1e-10); })(full({1}, tiny));
  };
  CHECK_THAT(slope_of(FORMULA(log(x) + log2(x) + log10(x))),
             Near({(1 + std::numbers::log2e + std::numbers::log10e) * 1e-10 / tiny}));
  CHECK_THAT(slope_of(FORMULA(ldexp(x, 140))), Near({0x1p140 * 1e-10}));
  check_at(FORMULA(hypot(x, 0x1p-149)), 0x1p-149, 0x1p-149, std::sqrt(0.5));
}

TEST_CASE("complex results whose modulus overflows have their parts", "[behaviour.saturation]") {
  const auto parts_of = [](const auto& z) { return cat({eval(real(z)), eval(imag(z))}); };
  const Tensor huge = full({1}, 3e38);
  CHECK_THAT(parts_of(sgn(complex(huge, -huge))), Near({std::sqrt(0.5), -std::sqrt(0.5)}));
  const Tensor z = complex(full({1}, 89), 0.75);
  const std::complex power = std::exp(std::complex(89.0, 0.75));
  CHECK_THAT(parts_of(exp(z)), Near({power.real(), power.imag()}));
  CHECK_THAT(parts_of(expm1(z)), Near({power.real(), power.imag()}));
  const std::complex mean = std::cosh(std::complex(-89.5, 0.75));
  CHECK_THAT(parts_of(cosh(-conj(z) - 0.5)), Near({mean.real(), mean.imag()}));
}

TEST_CASE("rounding to any number of decimals stays in range", "[behaviour.saturation]") {
  CHECK_THAT(round(tensor<double>({1e305, -inf, 0.1234567}), {.decimals = 6}),
             Holds({1e305, -inf, 0.123457}));
  CHECK_THAT(round(tensor<double>({1.5, 0, 1.26e-310}), {.decimals = 311}),
             Near({1.5, 0, 1.3e-310}, 1e-12));
  const Tensor sample = tensor<float>({3e38F, 1.5F, 0, 0x1p-149F});
  for (const Int decimals : {Int{50}, Int{400}, std::numeric_limits<Int>::max()})
    CHECK_THAT(round(sample, {.decimals = decimals}), Holds(numbers_of(sample)));
  for (const Int decimals : {Int{-39}, Int{-400}, std::numeric_limits<Int>::min()})
    CHECK_THAT(round(sample, {.decimals = decimals}), Holds({0, 0, 0, 0}));
  check_at(FORMULA(round(x, {.decimals = 3})), 3e38, 3e38, 0);
}

#undef FORMULA
