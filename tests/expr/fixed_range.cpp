// Fixed's solvers on ill-conditioned matrices, and its reductions at the ends of the range.
#include "relative.hpp"

using namespace test;

namespace {

using Vec3 = Fixed<float, 3>;
using Mat3 = Fixed<float, 3, 3>;

/// The determinant by elimination in `long double`.
long double wide_determinant(const Tensor<float>& m) {
  const Int n = m.size(0);
  const Numbers numbers = numbers_of(m);
  std::vector<long double> entries(numbers.begin(), numbers.end());
  const auto a = [&](Int i, Int j) -> long double& { return entries.data()[i * n + j]; };
  long double product = 1;
  for (Int k = 0; k < n; ++k) {
    for (Int i = k + 1; i < n; ++i) {
      if (std::abs(a(i, k)) <= std::abs(a(k, k))) continue;
      std::swap_ranges(&a(i, 0), &a(i, 0) + n, &a(k, 0));
      product = -product;
    }
    for (Int i = k + 1; i < n; ++i) {
      for (Int j = n; j-- > k;) a(i, j) -= a(i, k) / a(k, k) * a(k, j);
    }
    product *= a(k, k);
  }
  return product;
}

/// The greatest residual of a row of `a x = b`, relative to the sizes of that row and of `x`.
double backward_error(const Tensor<float>& a, const Tensor<float>& x, const Tensor<float>& b) {
  const Numbers xs = numbers_of(x);
  double size_of_x = 0, worst = 0;
  for (const double each : xs) size_of_x = std::max(size_of_x, std::abs(each));
  for (Int i = 0; i < a.size(0); ++i) {
    double residual = b(i), size_of_row = 0;
    for (Int j = 0; j < a.size(1); ++j) {
      residual -= a(i, j) * xs.data()[j];
      size_of_row += std::abs(a(i, j));
    }
    const double error = std::abs(residual) / (size_of_row * size_of_x);
    worst = std::isnan(error) ? inf : std::max(worst, error);
  }
  return worst;
}

/// Matrices of conditions up to 1e4, of which every other has rows of very different sizes.
template <Int N>
void check_solvers() {
  using Matrix = Fixed<float, N, N>;
  using Vector = Fixed<float, N>;
  constexpr Int count = 200;
  Dice dice(N);
  const Tensor a = empty({count, N, N}), b = empty({count, N});
  for (Int k = 0; k < count; ++k) {
    const Tensor u = dice.reals(N), v = dice.reals(N), x = dice.reals(N);
    const double stiffness = std::pow(10, dice.real(-1, 3));
    for (Int i = 0; i < N; ++i) {
      const double unit = k % 2 == 0 ? 1 : std::pow(10, dice.real(-25, 25));
      double total = 0;
      for (Int j = 0; j < N; ++j) {
        a(k, i, j) = static_cast<float>(unit * (dice.real(-1, 1) + stiffness * u(i) * v(j)));
        total += a(k, i, j) * x(j);
      }
      b(k, i) = static_cast<float>(total);
    }
  }

  const Tensor solutions = vmap<Matrix, Vector>([](auto m, auto v) { return solve(m, v); })(a, b);
  const Tensor inverses = vmap<Matrix>([](auto m) { return inv(m); })(a);
  const Tensor determinants = vmap<Matrix>([](auto m) { return det(m); })(a);
  for (Int k = 0; k < count; ++k) {
    const Matrix m(a[k]);
    CAPTURE(N, k, m);
    REQUIRE(backward_error(a[k], solve(m, Vector(b[k])), b[k]) < 2e-6);
    REQUIRE(backward_error(a[k], solutions[k], b[k]) < 2e-6);
    const Tensor<float> inverse = inv(m);
    for (Int j = 0; j < N; ++j) {
      REQUIRE(backward_error(a[k], t(inverse)[j], eye(N)[j]) < 2e-6);
      REQUIRE(backward_error(a[k], t(inverses[k])[j], eye(N)[j]) < 2e-6);
    }
    const long double exact = wide_determinant(a[k]);
    if (std::abs(exact) < 1e-36 || std::abs(exact) > 1e37) continue;
    double condition = 0;
    for (Int i = 0; i < N * N; ++i) condition += std::abs(m(i / N, i % N) * inverse(i % N, i / N));
    REQUIRE(std::abs(det(m).item() / exact - 1) < 2e-6 * condition);
    REQUIRE(std::abs(determinants(k) / exact - 1) < 2e-6 * condition);
  }
}

constexpr Mat3 integers{{1, 2, 3}, {4, 5, 6}, {7, 8, 10}};
static_assert(det(integers) == -3 && det(Mat3{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}) == 0);

}  // namespace

TEST_CASE("small solvers are backward stable, on packs too", "[expr.fixed_range]") {
  check_solvers<2>();
  check_solvers<3>();
  check_solvers<4>();
}

TEST_CASE("the unknowns of a small system may have any units", "[expr.fixed_range]") {
  const Fixed<float, 2, 2> m{{1e-30F, 1e30F}, {2e-30F, 1e30F}};
  CHECK_THAT(det(m), Near({-1}));
  CHECK_THAT(det(t(m)), Near({-1}));
  CHECK_THAT(solve(m, Fixed<float, 2>{2, 3}), Near({1e30, 1e-30}));
  CHECK_THAT(inv(m), Near({-1e30, 1e30, 2e-30, -1e-30}));
}

TEST_CASE("a stiff system is solved, and differentiated", "[expr.fixed_range]") {
  const Vec3 n{1, 2, 3}, x{1, -1, 2};
  const Mat3 stiff = Mat3(eye(3)) + 1000 * outer(n, n);
  const Vec3 b = matmul(stiff, x);
  CHECK_THAT(solve(stiff, b), Holds({1, -1, 2}).within(3e-3));
  CHECK_THAT(det(stiff), Holds({14001}).within(3e-3));

  // The first row of the inverse, by the formula of Sherman and Morrison.
  const Numbers row{1 - 1000 / 14001.0, -2000 / 14001.0, -3000 / 14001.0};
  const auto first = [&](auto v) { return solve(stiff, v)[0]; };
  CHECK_THAT(grad(first)(b), Holds(row).within(3e-3));
  CHECK_THAT(jacobian(first)(b), Holds(row).within(3e-3));

  const Mat3 singular{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
  CHECK_FAILS("solve: the matrix is singular", solve(singular, b));
  CHECK_FAILS("inv: the matrix is singular", inv(singular));
  CHECK_THAT(jacobian([](auto m) { return det(m); })(singular),
             Holds({-3, 6, -3, 6, -12, 6, -3, 6, -3}));
  CHECK(std::isnan(solve(Fixed<float, 2, 2>{{0, 1}, {NAN, 1}}, Fixed<float, 2>{1, 1})(0)));
}

TEST_CASE("no intermediate of a Fixed reduction leaves the range", "[expr.fixed_range]") {
  using Vec2 = Fixed<float, 2>;
  const auto length = [](auto v) { return norm(v); };
  for (const float unit : {1e20F, 1e-25F, 1.F}) {
    const Vec2 v = Vec2{3, 4} * unit;
    CHECK_THAT(norm(v) / unit, Holds({5}).within(1e-6));
    CHECK_THAT(vmap<Vec2>(length)(v) / unit, Holds({5}).within(1e-6));
    CHECK_THAT(grad(length)(v), Holds({0.6, 0.8}).within(1e-6));
    CHECK_THAT(jacobian(length)(v), Holds({0.6, 0.8}).within(1e-6));
    CHECK_THAT(weft::std(v) / unit, Holds({std::sqrt(0.5)}).within(1e-6));
  }
  const Vec2 huge{2.4e38F, 3.2e38F};
  CHECK_THAT(normalize(huge), Holds({0.6, 0.8}).within(1e-6));
  CHECK_THAT(value_and_grad([](auto v) { return normalize(v)[0]; })(huge).value,
             Holds({0.6}).within(1e-6));
  CHECK_THAT(mean(huge), Holds({2.8e38}).within(1e-6));
  const auto [average, slope] = value_and_grad([](auto v) { return mean(v); })(huge);
  CHECK_THAT(average, Holds({2.8e38}).within(1e-6));
  CHECK_THAT(slope, Holds({0.5, 0.5}));
  CHECK_THAT(var(Vec3{1.5e19F, 0, -1.5e19F}), Holds({2.25e38}).within(1e-6));
  CHECK_THAT(prod(Vec3{1e30F, 1e30F, 1e-30F}), Holds({1e30}).within(1e-6));
  CHECK_THAT(lerp(Vec2(-3e38F, 0), 3e38F, 0.25), Holds({-1.5e38, 0.75e38}).within(1e-6));

  const Mat3 uneven{{1e-30F, 0, 0}, {0, 1e30F, 0}, {0, 0, 1e30F}};
  CHECK_THAT(det(uneven), Holds({1e30}).within(1e-6));
  CHECK_THAT(matmul(inv(uneven), uneven), Holds(numbers_of(eye(3))).within(1e-6));
}
