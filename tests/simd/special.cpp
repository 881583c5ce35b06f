// The special functions beyond the reach of the sweep in math.cpp.
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <numbers>

#include "simd/reference.hpp"
#include "support.hpp"

using namespace test;
using Catch::Matchers::WithinRel;

namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();

/// The first and second derivative.
Tensor<double> slopes(auto f, double x) {
  using Inner = Dual<double, 1>;
  const auto y = f(Dual<Inner, 1>(Inner(x, 1), Inner(1, 0)));
  return tensor<double>({y.tangent[0].value, y.tangent[0].tangent[0]});
}

}  // namespace

TEST_CASE("polygamma of high order, and digamma at its root", "[simd.special]") {
  for (const auto& [n, x, y] : polygamma_values) {
    CAPTURE(n, x);
    const double ulps = n <= 170 ? 8 + n : 2 * n * std::log(n);
    CHECK_THAT(polygamma(static_cast<Int>(n), tensor<double>({x})).item(),
               WithinRel(y, ulps * epsilon));
  }
}

TEST_CASE("igamma and igammac of tiny and huge arguments", "[simd.special]") {
  const auto close_to = [](double y) { return WithinRel(y, 8 * epsilon * (1 - std::log(y))); };
  for (const auto& [a, x, lower, upper] : gamma_tail_values) {
    CAPTURE(a, x);
    CHECK_THAT(igamma(a, tensor<double>({x})).item(), close_to(lower));
    CHECK_THAT(igammac(a, tensor<double>({x})).item(), close_to(upper));
  }
  // The whole rise lies between neighbouring numbers.
  const Tensor x =
      tensor<double>({1, std::nextafter(1e300, 0), 1e300, std::nextafter(1e300, inf), 1e308});
  CHECK_THAT(igamma(1e300, x), Holds({0, 0, 0.5, 1, 1}));
  CHECK_THAT(igammac(1e300, x), Holds({1, 1, 0.5, 0, 0}));
}

TEST_CASE("igamma and igammac have PyTorch's special values", "[simd.special]") {
  constexpr double no = not_a_number;
  const Tensor x = tensor<double>({0, -1, 1, inf, no});
  const Holds expected = Holds({no, no, 1,
                                1,  no,  //
                                no, no, no,
                                no, no,  //
                                0,  no, 1 - std::exp(-1.0),
                                1,  no,  //
                                0,  no, 0,
                                no, 0,  //
                                0,  no, no,
                                1,  no})
                             .within(4 * epsilon);
  CHECK_THAT(igamma(unsqueeze(x, 1), x), expected);
  CHECK_THAT(1 - igammac(unsqueeze(x, 1), x), expected);
}

TEST_CASE("slopes are sound where their formulas are 0 / 0", "[simd.special]") {
  using std::numbers::pi;
  CHECK_THAT(slopes([](auto x) { return sinc(x); }, 0), Holds({0, -pi * pi / 3}).within(1e-15));
  CHECK_THAT(slopes([](auto x) { return i0(x); }, 0), Holds({0, 0.5}));
  CHECK_THAT(slopes([](auto x) { return i1(x); }, 0), Holds({0.5, 0}));
  CHECK_THAT(slopes([](auto x) { return hypot(x, 0) + atan2(0, x); }, 0), Holds({0, 0}));
  CHECK_THAT(slopes([](auto x) { return igamma(1, x); }, 0), Holds({1, -1}));
  CHECK_THAT(slopes([](auto x) { return igamma(2, x); }, 0), Holds({0, 1}));
  CHECK_THAT(slopes([](auto x) { return igamma(3, x); }, 0), Holds({0, 0}));
}

TEST_CASE("an order or dimension out of range is an error", "[simd.special]") {
  const Tensor x = ones(3);
  CHECK_FAILS("polygamma: n must be from 0 to 16777216, not -1", polygamma(-1, x));
  CHECK_FAILS("mvlgamma: p must be from 1 to 16777216, not 0", mvlgamma(x, 0));
  CHECK_FAILS("not 1099511627776", mvlgamma(x, Int{1} << 40));
  CHECK_THAT(polygamma(Int{1} << 24, tensor<float>({1, 1e30F})), Holds({-inf, 0}));
}

#ifdef __GLIBC__
TEST_CASE("the gamma functions leave signgam alone", "[simd.special]") {
  const Tensor x = tensor<double>({-0.5, 0.5, 300});
  signgam = 7;
  eval(lgamma(x) + tgamma(x) + mvlgamma(x, 2) + polygamma(200, x) + igamma(x, x));
  CHECK(signgam == 7);
}
#endif
