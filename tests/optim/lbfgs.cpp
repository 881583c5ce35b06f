// When L-BFGS says that it has converged, and objectives of any scale.
#include "relative.hpp"

using namespace test;

namespace {

/// A bowl with defects. All are of one type, so that the optimizer is compiled once.
struct Objective {
  template <class X>
  X operator()(const X& x) const {
    const auto offset = x - centre;
    return floor + height * sum(square(offset / width)) + kink * abs(x[0] - x[1]) +
           lie * sum(x - detach(x)) + sum(where(x > wall, not_a_number, 0 * x));
  }

  double centre = 1;
  double width = 1;
  double height = 1;
  double floor = 0;
  double kink = 0;
  double lie = 0;  // an error in the gradient
  double wall = inf;
};

}  // namespace

TEST_CASE("L-BFGS has converged when rounding hides the rest", "[optim.lbfgs]") {
  // Misra1a, of NIST's Statistical Reference Datasets, with its starts and certified values.
  const Tensor volume = tensor<double>({10.07, 14.73, 17.94, 23.93, 29.61, 35.18, 40.02, 44.82,
                                        50.76, 55.05, 61.01, 66.40, 75.47, 81.78});
  const Tensor pressure = tensor<double>({77.6, 114.9, 141.1, 190.8, 239.9, 289.0, 332.8, 378.4,
                                          434.8, 477.3, 536.8, 593.1, 689.1, 760.0});
  const auto misfit = [&](auto b) {
    return sum(square(b[0] * (1 - exp(-b[1] * pressure)) - volume));
  };
  Dice dice(1);
  std::vector starts{tensor<double>({500, 1e-4}), tensor<double>({250, 5e-4})};
  starts.reserve(12);
  for (int i = 0; i < 10; ++i)
    starts.push_back(tensor<double>({dice.real(100, 600), dice.real(1e-4, 1e-3)}));
  for (const auto& start : starts) {
    CAPTURE(start);
    const optim::Minimum found = optim::lbfgs(misfit, start);
    CHECK(found.converged);
    CHECK_THAT(found.x, Near({2.3894212918e2, 5.5015643181e-4}, 1e-7));
  }
  CHECK(optim::lbfgs(Objective{.centre = 0.3, .floor = 1000}, tensor<float>({5, -2}),
                     {.tolerance_grad = 0})
            .converged);
}

TEST_CASE("L-BFGS has not converged at a wall, a kink or a wrong gradient", "[optim.lbfgs]") {
  const Tensor start = tensor<float>({-3, -2});
  CHECK_FALSE(optim::lbfgs(Objective{.wall = 0.5}, start).converged);
  CHECK_FALSE(optim::lbfgs(Objective{.lie = 20}, start).converged);
  const optim::Minimum creased = optim::lbfgs(Objective{.kink = 1000}, start);
  CHECK((!creased.converged || creased.value < 1e-4));
}

TEST_CASE("L-BFGS takes huge gradients and distant starts", "[optim.lbfgs]") {
  const Tensor start = tensor<float>({-3, -2});
  CHECK_THAT(optim::lbfgs(Objective{.height = 1e30}, start).x, Near({1, 1}));
  CHECK_THAT(optim::lbfgs(Objective{.height = 1e-30}, start, {.tolerance_grad = 0}).x,
             Near({1, 1}));
  CHECK_THAT(optim::lbfgs(Objective{.centre = 1e12, .width = 1e6}, eval(start * 1e12)).x,
             Near({1e12, 1e12}));
}
