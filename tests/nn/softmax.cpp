// Softmax has a kernel for rows, which the small shapes of the tables do not reach.
#include "autodiff/differences.hpp"

using namespace test;

TEMPLATE_TEST_CASE("softmax of rows of any width is that of a naive loop", "[nn.softmax]", float,
                   double) {
  const double tolerance = 16 * std::numeric_limits<TestType>::epsilon();
  Dice dice(1);
  for (const Int width : {1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 33, 100, 1024, 1031, 32768, 40001}) {
    const Tensor x = dice.reals<TestType>({3, width}, 995, 1000);
    x(1, width / 2) -= 500;
    const Numbers given = numbers_of(x);
    Numbers logs;
    Numbers scaled;
    for (auto row = given.begin(); row != given.end(); row += width) {
      const long double total =
          std::accumulate(row, row + width, 0.0L,
                          [&](long double sum, long double v) { return sum + std::exp(v - *row); });
      for (Int c = 0; c < width; ++c) {
        logs.push_back(static_cast<double>(row[c] - *row - std::log(total)));
        scaled.push_back(
            static_cast<double>(width * std::exp(static_cast<long double>(row[c] - *row)) / total));
      }
    }
    CAPTURE(width);
    CHECK_THAT(log_softmax(x, 1), Holds(logs).within(tolerance));
    CHECK_THAT(softmax(x, -1) * width, Holds(scaled).within(tolerance));
  }
}

TEMPLATE_TEST_CASE("weights far below the peak keep their precision, down through the subnormals",
                   "[nn.softmax]", float, double) {
  using Limits = std::numeric_limits<TestType>;
  const Int width = 200;
  const Int step = sizeof(TestType) == 4 ? 1 : 4;
  const Tensor weights = softmax(-step * cast<TestType>(arange(width)), 0);
  const long double total = -1 / std::expm1(static_cast<long double>(-step));
  for (Int i = 0; i < width; ++i) {
    CAPTURE(i);
    const long double exact = std::exp(static_cast<long double>(-step * i)) / total;
    CHECK(std::abs(weights(i) - exact) <= 4 * Limits::epsilon() * exact + Limits::denorm_min());
  }
}

TEST_CASE("a NaN anywhere spoils its row alone, and -inf has no weight", "[nn.softmax]") {
  for (Int place = 0; place < 37; ++place) {
    const Tensor x = zeros<double>({2, 37});
    x(0, place) = not_a_number;
    x(1, place) = -inf;
    Numbers expected(37, not_a_number);
    expected.resize(74, 1.0 / 36);
    expected.data()[37 + place] = 0;
    CHECK_THAT(softmax(x, 1), Holds(expected).within(1e-15));
  }
}

TEST_CASE("sums of exponentials have second derivatives", "[nn.softmax]") {
  Dice dice(2);
  const Tensor x = dice.reals({2, 19}), direction = dice.reals({2, 19}),
               weights = dice.reals({2, 19});
  const auto f = [&](auto v) {
    return sum(weights * (softmax(v, 1) + log_softmax(v, 1))) + sum(logsumexp(v, 1));
  };
  const Tensor expected =
      (grad(f)(moved(x, direction, 1e-6)) - grad(f)(moved(x, direction, -1e-6))) / 2e-6;
  CHECK_THAT(hvp(f, x, direction), Holds(numbers_of(expected)).within(1e-7));
}
