// The forms that report a failure, general eigenvalues, and the exponential.
#include "relative.hpp"

using namespace test;

TEST_CASE("a bad matrix is reported, and the others of its batch are solved", "[linalg.general]") {
  const Tensor a = tensor({{{4, 2}, {2, 5}}, {{1, 2}, {2, 4}}, {{0, 0}, {0, 1}}});
  const auto [inverse, info] = linalg::inv_ex(a);
  CHECK_THAT(info, Holds({0, 2, 1}));
  CHECK_THAT(inverse[0] * 16, Near({5, -2, -2, 4}));
  const auto [x, same] = linalg::solve_ex(a, tensor({6, 7}));
  CHECK_THAT(same, Holds({0, 2, 1}));
  CHECK_THAT(x[0], Near({1, 1}));
  const auto [l, minors] = linalg::cholesky_ex(a);
  CHECK_THAT(minors, Holds({0, 2, 1}));
  CHECK_THAT(l[0], Holds({2, 0, 1, 2}));
  CHECK_THAT(linalg::lu_factor_ex(a).info, Holds({0, 2, 1}));
  CHECK_THAT(linalg::cond(a, inf), Near({49.0 / 16, inf, inf}));

  // As in PyTorch, 3 + 3i is a greater pivot than 5.
  CHECK_THAT(
      linalg::lu_factor(complex(tensor<double>({{3, 1}, {5, 1}}), tensor<double>({{3, 0}, {0, 0}})))
          .pivots,
      Holds({1, 2}));

  CHECK_FAILS("inv_ex: batch element [1]", linalg::inv_ex(a, {.check_errors = true}));
  CHECK_FAILS("lu_factor: batch element [1]", linalg::lu_factor(a));
  CHECK_FAILS("pivot 3 is not from 1 to 2", linalg::lu_solve(a[0], at({3, 2}), a[0]));
}

TEST_CASE("eigenvectors are mapped to their multiples, in any units", "[linalg.general]") {
  const Tensor a = Dice(3).reals({7, 7});
  const auto [w, v] = linalg::eig(a);
  CHECK(amax(abs(matmul(a, v) - v * w)).item() < 1e-13);
  CHECK_THAT(sum(square(abs(v)), 0), Near(Numbers(7, 1), 1e-14));
  const Tensor units = logspace<double>(-60, 60, 7);
  const auto sizes = [](const Tensor<double>& m) { return sort(abs(linalg::eigvals(m))).values; };
  CHECK_THAT(sizes(a * units / unsqueeze(units, 1)), Near(numbers_of(sizes(a)), 1e-12));

  CHECK_THAT(sort(imag(linalg::eigvals(tensor<double>({{0, -2}, {2, 0}})))).values, Near({-2, 2}));
  CHECK_THAT(pulled_back(OF_X(sum(real(linalg::eigvals(x)))), eye<double>(2)), Holds({1, 0, 0, 1}));
  CHECK_THAT(sizes(tensor<double>({{0, 1e200}, {1e-200, 0}})), Near({1, 1}, 1e-14));
  CHECK_FAILS("holds NaN", linalg::eigvals(a / 0));
}

TEST_CASE("the exponential of a matrix has the closed forms", "[linalg.general]") {
  const double c = std::cos(100.0), s = std::sin(100.0), e = std::numbers::e;
  const Tensor a = tensor<double>(
      {{{0, -100}, {100, 0}}, {{1, 1e9}, {0, -1}}, {{-50, 0}, {0, 1e-9}}, {{inf, 0}, {0, 0}}});
  const Tensor y = matrix_exp(a);
  CHECK_THAT(y[0], Near({c, -s, s, c}, 1e-13));
  CHECK_THAT(y[1], Near({e, 1e9 * std::sinh(1.0), 0, 1 / e}, 1e-12));
  CHECK_THAT(y[2], Near({std::exp(-50.0), 0, 0, std::exp(1e-9)}, 1e-13));
  CHECK_FALSE(all(isfinite(y[3])).item());
}

TEST_CASE("a chain is multiplied in its cheapest order", "[linalg.general]") {
  // From the left, the first product would take 4 TB.
  const Tensor column = ones({1000000, 1});
  CHECK(linalg::multi_dot({column, t(column), column})(7, 0) == 1e6);
  CHECK_FAILS("tensor 1, of shape [1000000, 1]", linalg::multi_dot({column, column}));
}
