// The short ways of small statements, products and powers, against naive loops.
#include "relative.hpp"

using namespace test;

namespace {

/// `y = a * 2 + b` on `count` elements in the middle of a buffer, with `y` apart from `a` or on it.
template <class T, class U>
void check_length(Int count, bool in_place) {
  const auto size = static_cast<std::size_t>(count);
  std::vector<T> a(size), y(size + 2, T{7});
  std::vector<U> b(size);
  Numbers expected{7};
  for (std::size_t i = 0; i < size; ++i) {
    a[i] = y[i + 1] = static_cast<T>(i % 11);
    b[i] = static_cast<U>(i % 5);
    expected.push_back(static_cast<double>(i % 11 * 2 + i % 5));
  }
  expected.push_back(7);
  borrow(y.data() + 1, count) = borrow(in_place ? y.data() + 1 : a.data(), count) * 2 + borrow(b);
  CAPTURE(count, in_place, sizeof(T), sizeof(U));
  REQUIRE(Numbers(y.begin(), y.end()) == expected);
}

}  // namespace

TEST_CASE("a dense statement of any length writes just its elements", "[behaviour.small]") {
  for (Int count = 0; count <= 140; ++count) {
    for (const bool in_place : {false, true}) {
      check_length<float, float>(count, in_place);
      check_length<double, std::uint8_t>(count, in_place);
      check_length<std::int16_t, std::int16_t>(count, in_place);
    }
  }
}

TEST_CASE("a small product in any layout is the sum of its terms", "[behaviour.small]") {
  Dice dice(2);
  for (int trial = 0; trial < 400; ++trial) {
    const Int m = dice.between(1, 6), n = dice.between(1, 20), k = dice.between(1, 20);
    const auto matrix = [&](Int rows, Int columns) -> Tensor<double> {
      if (dice.one_in(3)) return dice.scattered<double>({rows, columns});
      return dice.one_in(2) ? dice.reals({rows, columns}) : t(dice.reals({columns, rows}));
    };
    const Tensor a = matrix(m, k), b = matrix(k, n);
    const Numbers left = numbers_of(a), right = numbers_of(b);
    Numbers c(static_cast<std::size_t>(m * n));
    for (Int i = 0; i < m * n * k; ++i)
      c.data()[i / k] += left.data()[i / k / n * k + i % k] * right.data()[i % k * n + i / k % n];
    CAPTURE(trial, m, n, k);
    REQUIRE_THAT(matmul(a, b), Holds({m, n}, c).within(1e-12));
    REQUIRE_THAT(matmul(a[0], b), Holds(Numbers(c.begin(), c.begin() + n)).within(1e-12));
    REQUIRE_THAT(matmul(a[0], t(b)[0]), Holds({c[0]}).within(1e-12));
    REQUIRE_THAT(matmul(a[newaxis], b[newaxis]), Holds({1, m, n}, c).within(1e-12));
  }
}

TEST_CASE("whole and half powers are accurate, whatever their neighbours", "[behaviour.small]") {
  Numbers bases{0, -0.0, -2, -1e-20, 1e-40, 3e38, std::numeric_limits<double>::infinity()};
  Dice dice(3);
  for (int i = 0; i < 300; ++i)
    bases.push_back(
        std::ldexp(1 + static_cast<double>(dice.between(0, 1 << 20)) / 0x1p20,
                   static_cast<int>(i < 200 ? dice.between(-8, 8) : dice.between(-100, 100))));
  const Tensor<float> x = borrow(bases);
  for (int halves = -9; halves <= 9; ++halves) {
    const double p = halves / 2.0;
    const Numbers found = numbers_of(pow(x, p)), lanewise = numbers_of(pow(x, full(x.shape(), p)));
    for (std::size_t i = 0; i < found.size(); ++i) {
      const auto exact = static_cast<float>(std::pow(double{x(i)}, p));
      CAPTURE(p, x(i), found[i], exact);
      REQUIRE((close(found[i], exact, 0) ||
               std::abs(found[i] - exact) <= 3.5 * 0x1p-24 * std::abs(exact) + 0x1p-149));
      REQUIRE(close(found[i], lanewise[i], 0));
    }
  }
}

TEST_CASE("a log-probability near 0 keeps its digits, in a Fixed too", "[behaviour.small]") {
  const Fixed<float, 2> x{0, -20};
  CHECK_THAT(log_softmax(x, dim_c<0>), Near({-2.0611536e-9, -20}));
  CHECK_THAT(logsumexp(x), Near({2.0611536e-9}));
  CHECK_THAT(grad([](auto v) { return logsumexp(v); })(Fixed<float, 2>{3, 3}), Near({0.5, 0.5}));
}
