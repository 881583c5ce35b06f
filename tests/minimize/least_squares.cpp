// least_squares. The regression problems and their certified values are from NIST's Statistical
// Reference Datasets, which are in the public domain. MGH09 is due to Kowalik and Osborne (1978),
// BoxBOD to Box, Hunter and Hunter (1978), and Rat42 to Ratkowsky (1983).
#include "minimize/meshes.hpp"
#include "relative.hpp"

namespace test::fits {
namespace {

TEST_CASE("MGH09 gets its certified values from both starts", "[minimize.least_squares]") {
  const Tensor x = tensor<double>({4, 2, 1, 0.5, 0.25, 0.167, 0.125, 0.1, 0.0833, 0.0714, 0.0625});
  const Tensor y = tensor<double>(
      {0.1957, 0.1947, 0.1735, 0.16, 0.0844, 0.0627, 0.0456, 0.0342, 0.0323, 0.0235, 0.0246});
  const auto misfit = [&](auto b) {
    return b[0] * (x * x + x * b[1]) / (x * x + x * b[2] + b[3]) - y;
  };
  for (const double scale : {1.0, 0.01}) {
    const auto fit = optim::least_squares(misfit, scale * tensor<double>({25, 39, 41.5, 39}));
    CHECK(fit.converged);
    CHECK_THAT(fit.x, Near({1.9280693458E-01, 1.9128232873E-01, 1.2305650693E-01, 1.3606233068E-01},
                           1e-7));
    CHECK_THAT(
        sqrt(diagonal(fit.covariance())),
        Near({1.1435312227E-02, 1.9633220911E-01, 8.0842031232E-02, 9.0025542308E-02}, 1e-7));
    CHECK(close(2e4 * fit.value, 3.0750560385, 1e-10));
  }
  const auto cut_short =
      optim::least_squares(misfit, tensor<double>({25, 39, 41.5, 39}), {.max_iter = 5});
  CHECK((!cut_short.converged && cut_short.iterations == 5 &&
         cut_short.reason == StopReason::iterations));
}

TEST_CASE("Rat42 is fitted in float, from a Fixed", "[minimize.least_squares]") {
  const Tensor x = tensor<float>({9, 14, 21, 28, 42, 57, 63, 70, 79});
  const Tensor y = tensor<float>({8.93, 10.8, 18.59, 22.33, 39.35, 56.11, 61.73, 64.62, 67.08});
  const auto fit = optim::least_squares(
      [&](auto b) { return b[0] / (1 + exp(b[1] - b[2] * x)) - y; }, Fixed<float, 3>{100, 1, 0.1F});
  STATIC_CHECK(std::same_as<decltype(fit.x), Fixed<float, 3>>);
  CHECK(fit.converged);
  CHECK_THAT(fit.x, Near({7.2462237576E+01, 2.6180768402E+00, 6.7359200066E-02}, 5e-5));
}

TEST_CASE("BoxBOD converges only where it is right", "[minimize.least_squares]") {
  const Tensor x = tensor<double>({1, 2, 3, 5, 7, 10});
  const Tensor y = tensor<double>({109, 149, 149, 191, 213, 224});
  const auto misfit = [&](auto b) { return b[0] * (1 - exp(-b[1] * x)) - y; };
  for (const Tensor<double>& start : {tensor<double>({1, 1}), tensor<double>({100, 0.75})}) {
    const auto fit = optim::least_squares(misfit, start);
    CHECK(fit.converged == Near({2.1380940889E+02, 5.4723748542E-01}, 1e-7).match(fit.x));
    CHECK((fit.converged || start(0) == 1));
  }
  CHECK_FAILS("residual 4 is -inf", optim::least_squares(misfit, tensor<double>({1, -110})));
  CHECK_FAILS("row 1 of the start", optim::least_squares(misfit, tensor<double>({1, inf})));
}

TEST_CASE("a start that is far off does not make later steps seem short",
          "[minimize.least_squares]") {
  const Tensor times = iota<double>(21);
  const Tensor y = 2 * exp(-0.3 * times);
  for (const double rate : {1.0, 2.0, 3.0, 6.0}) {
    const auto fit = optim::least_squares([&](auto b) { return b[0] * exp(b[1] * times) - y; },
                                          tensor<double>({1, rate}));
    CAPTURE(rate, fit.x, fit.value, fit.reason);
    CHECK(fit.converged == (fit.value < 1e-15));
  }
}

TEST_CASE("a line has the covariance of the textbooks", "[minimize.least_squares]") {
  const Tensor x = tensor<double>({-1, 0, 1, 2});
  const Tensor y = tensor<double>({0, 2, 2, 4});
  double offset = 0;
  // The last two parameters cannot be told apart.
  const auto misfit = [&](auto b) { return (offset + b[0] * x + b[1] + b[2]) - (offset + y); };
  const Tensor<bool> last = arange(3) == 2;
  const auto fit = optim::least_squares(misfit, zeros<double>(3), {.pinned = last});
  CHECK_THAT(fit.x, Holds({1.2, 1.4, 0}).within(1e-9));
  CHECK_THAT(fit.covariance(), Holds({0.08, -0.04, 0, -0.04, 0.12, 0, 0, 0, 0}).within(1e-9));
  CHECK_THAT(fit.covariance(at({1})), Holds({1, 1}, {0.12}).within(1e-9));
  // The inverse of {{6, 2}, {2, 4}}.
  CHECK_THAT(fit.covariance.unscaled(at({0, 1})), Holds({0.2, -0.1, -0.1, 0.3}).within(1e-9));
  CHECK(fit.covariance.unscaled().shape() == Shape{3, 3});
  const auto loose = optim::least_squares(misfit, zeros<double>(3));
  CHECK((loose.converged && close(loose.value, 0.4, 1e-12) && max(abs(loose.x)).item() < 10));
  CHECK_FAILS("do not determine parameter 2", loose.covariance());
  offset = 1e7;
  const auto coarse = optim::least_squares(misfit, zeros<double>(3), {.pinned = last});
  CHECK(coarse.converged);
  CHECK_THAT(coarse.x, Holds({1.2, 1.4, 0}).within(1e-6));
}

TEST_CASE("dense and sparse fits minimize each loss", "[minimize.least_squares]") {
  const Tensor y = tensor<double>({0.9, 1, 1.2, 1.1, 30});
  optim::Residuals<double> terms;
  terms.add<Number, Number>([](const auto& b, const auto& seen) { return b - seen; }, zeros<Int>(5),
                            y);
  using Formula = double (*)(double);
  const std::pair<optim::Loss, Formula> losses[] = {
      {optim::Loss::squared, [](double r) { return r * r / 2; }},
      {optim::Loss::huber,
       [](double r) { return std::abs(r) < 0.5 ? r * r / 2 : 0.5 * std::abs(r) - 0.125; }},
      {optim::Loss::soft_l1, [](double r) { return 0.25 * (std::sqrt(1 + 4 * r * r) - 1); }},
      {optim::Loss::cauchy, [](double r) { return 0.125 * std::log(1 + 4 * r * r); }}};
  for (const auto& [loss, formula] : losses) {
    const auto cost = [&, f = formula](double b) {
      return std::accumulate(y.begin(), y.end(), 0.0,
                             [&](double total, double seen) { return total + f(b - seen); });
    };
    const optim::LeastSquaresOptions options{.loss = loss, .scale = 0.5};
    for (const auto& fit :
         {optim::least_squares([&](auto b) { return b - y; }, zeros<double>(1), options),
          optim::least_squares(terms, zeros<double>(1), options)}) {
      const double b = fit.x.item();
      CHECK((fit.converged && close(fit.value, cost(b), 1e-13)));
      CHECK(std::abs(cost(b + 1e-5) - cost(b - 1e-5)) < 1e-11);
    }
  }
}

TEST_CASE("a bundle adjustment finds its cameras and points", "[minimize.least_squares]") {
  constexpr Int cameras = 4;
  constexpr Int count = 34;
  const auto projected = [](const auto& both) {
    const auto d = both[1] - both[0];
    return d[slice_c<0, 2>] / d[2];
  };
  Tensor<double> truth = Dice(1).reals({count, 3}, -1, 1);
  narrow(select(truth, 1, 2), 0, 0, cameras) -= 5;
  const Tensor<Int> numbers = arange(cameras * (count - cameras));
  const Tensor<Int> sights =
      stack(std::tuple{numbers % cameras, floor_divide(numbers, cameras) + cameras}, 1);
  const Tensor<double> seen = vmap<Segment>(projected)(indexed(truth, sights)) +
                              Dice(2).reals({sights.size(0), 2}, -1e-5, 1e-5);
  const auto misfit = [&](const auto& both, const auto& pixel) { return projected(both) - pixel; };
  optim::Residuals<double> terms;
  terms.add<Segment, Fixed<double, 2>>(misfit, sights, seen);

  const Tensor<bool> known = arange(count) < 2;
  const Tensor<double> start =
      where(unsqueeze(known, 1), truth, truth + Dice(3).reals({count, 3}, -0.3, 0.3));
  const auto fit = optim::least_squares(terms, start, {.pinned = known});
  CHECK((fit.converged && fit.iterations < 30));
  CHECK_THAT(fit.x, Holds(numbers_of(truth)).within(2e-3));
  const auto dense = optim::least_squares(
      [&](auto x) { return vmap<Segment, Fixed<double, 2>>(misfit)(indexed(x, sights), seen); },
      fit.x, {.pinned = known});
  CHECK_THAT(dense.x, Holds(numbers_of(fit.x)).within(1e-8));
  CHECK_THAT(fit.covariance(at({7, 50})), Near(numbers_of(dense.covariance(at({7, 50}))), 1e-6));

  // Without pins, the whole scene may move and grow.
  const auto floating = optim::least_squares(terms, start);
  CHECK((floating.converged && floating.value <= fit.value));
  CHECK_FAILS("do not determine", floating.covariance());
}

}  // namespace
}  // namespace test::fits
