// One function has one derivative, however it is run: on tensors, Fixed values and duals, under map
// and vmap, and in both modes. The referee is the slope by hand, in a wider type.
#include "support.hpp"

using namespace test;

namespace {

using Vec = Fixed<float, 2>;

/// The derivative of `f` at `x`, times `d`, by each route. In reverse mode `d` is the cotangent.
std::vector<float> by_every_route(const auto& f, float x, float d) {
  const Vec point{x, x}, direction{d, d};
  const Tensor<float> points = point, directions = direction;
  const auto mapped = [f](auto v) { return map(f, v); };
  const auto batched = vmap<Fixed<float>>(f);
  return {vjp(f, points).pullback(directions)(1),
          jvp(f, points, directions).tangent(1),
          vjp(f, point).pullback(direction)(1),
          jvp(f, point, direction).tangent(1),
          f(Dual<float, 5>(x, {0, 0, 0, d, 0})).tangent[3],
          vjp(batched, points).pullback(directions)(1),
          jvp(batched, points, directions).tangent(1),
          vjp(mapped, points).pullback(directions)(1),
          jvp(mapped, points, directions).tangent(1)};
}

bool is_ordinary(double x) { return std::abs(x) > 1e-36 && std::abs(x) < 1e37; }

/// Tries arguments and derivatives of ordinary size, and of any size, whose result is in range.
void check_routes(const auto& f, const auto& slope) {
  Dice dice(1);
  int checked = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const double range = trial % 2 == 0 ? 1 : 36;
    const auto x = static_cast<float>(std::pow(10, dice.real(-range, range)));
    const auto d = static_cast<float>(std::pow(10, dice.real(-range, range)));
    const double expected = slope(double{x}) * d;
    if (!is_ordinary(expected) || !is_ordinary(f(Fixed<double>(x)))) continue;
    ++checked;
    const std::vector<float> found = by_every_route(f, x, d);
    CAPTURE(x, d, expected, found);
    for (const float each : found) REQUIRE(std::abs(each / expected - 1) < 1e-5);
  }
  CHECK(checked > 150);
}

}  // namespace

TEST_CASE("all routes agree at ordinary and extreme arguments", "[autodiff.agreement]") {
  check_routes([](auto x) { return 3 / x; }, [](double x) { return -3 / (x * x); });
  check_routes([](auto x) { return rsqrt(x); }, [](double x) { return -0.5 / (x * std::sqrt(x)); });
  check_routes([](auto x) { return where(x > 1, log(x) + 1, reciprocal(x)); },
               [](double x) { return x > 1 ? 1 / x : -1 / (x * x); });
}

TEST_CASE("all routes give 0 behind a branch that was not taken", "[autodiff.agreement]") {
  const auto f = [](auto x) {
    return log(1 / clamp_min(x, 1e-25)) + sqrt(relu(x - 1)) + where(x > 0, sqrt(x), 2 * x) +
           sqrt(x * 0);
  };
  for (const float x : {0.F, -3.F}) CHECK(by_every_route(f, x, 1.5F) == std::vector<float>(9, 3));
}

TEST_CASE("a tiny divisor does not overflow a gradient", "[autodiff.agreement]") {
  const auto f = [](auto v) { return v / 1e-39F * 1e-10F; };
  const auto total = [f](auto v) { return sum(f(v)); };
  const double expected = double{1e-10F} / double{1e-39F};
  const Tensor x = full(2, 1e-5F);
  CHECK_THAT(grad(total)(Vec(x)), Holds({expected, expected}).within(1e-6));
  CHECK_THAT(grad(total)(x), Holds({expected, expected}).within(1e-6));
  CHECK_THAT(grad([f](auto v) { return sum(map(f, v)); })(x),
             Holds({expected, expected}).within(1e-6));
}
