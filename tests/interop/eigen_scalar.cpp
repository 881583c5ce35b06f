// Each matrix here is a + t b at t = 0, and the expected derivatives are those of matrix calculus.
#include <Eigen/LU>
#include <weft/interop/eigen.hpp>

#include "support.hpp"

using namespace test;

namespace {

using D = Dual<double>;
using Eigen::MatrixXd;
using MatrixXD = Eigen::Matrix<D, Eigen::Dynamic, Eigen::Dynamic>;
using VectorXD = Eigen::Matrix<D, Eigen::Dynamic, 1>;

MatrixXD duals(Int rows, Int columns, const Numbers& values, const Numbers& tangents) {
  MatrixXD m(rows, columns);
  for (std::size_t i = 0; i < values.size(); ++i)
    m(static_cast<Int>(i) / columns, static_cast<Int>(i) % columns) = D(values[i], tangents[i]);
  return m;
}

bool is(const D& x, double value, double tangent) {
  return close(x.value, value, 1e-14) && close(x.tangent[0], tangent, 1e-14);
}

bool is(const MatrixXD& m, const Numbers& values, const Numbers& tangents) {
  const MatrixXD expected = duals(m.rows(), m.cols(), values, tangents);
  return std::equal(m.data(), m.data() + m.size(), expected.data(),
                    [](const D& x, const D& y) { return is(x, y.value, y.tangent[0]); });
}

}  // namespace

TEST_CASE("Duals mix with plain scalars and matrices", "[interop.eigen_scalar]") {
  const MatrixXD a = duals(2, 2, {1, 2, 3, 4}, {2, -1, 0, 3});
  MatrixXd c(2, 2);
  c << 0, 1, 2, 5;
  CHECK(is(2 * a / 4.0 - c, {0.5, 0, -0.5, -3}, {1, -0.5, 0, 1.5}));
  CHECK(is(c * D(2, 3), {0, 2, 4, 10}, {0, 3, 6, 15}));
  CHECK(is(a * c, {4, 11, 8, 23}, {-2, -3, 6, 15}));
  CHECK(is(c * a.col(1), {4, 24}, {3, 13}));
  const D inner = c.row(1) * a.col(1);
  CHECK(is(inner, 24, 13));
}

TEST_CASE("products, norms and inverses carry tangents", "[interop.eigen_scalar]") {
  const Eigen::Matrix<D, 2, 2> a = duals(2, 2, {1, 2, 3, 4}, {2, -1, 0, 3});
  CHECK(is(a * a, {7, 10, 15, 22}, {1, 5, 15, 21}));
  CHECK(is(a.row(1).norm(), 5, 2.4));
  CHECK(is(a.lpNorm<Eigen::Infinity>(), 4, 3));
  CHECK(is(a.determinant(), -2, 14));
  CHECK(is(a.inverse(), {-2, 1, 1.5, -0.5}, {-15.5, 6.5, 10.5, -4.5}));
  CHECK(a.isApprox(a * (1 + 1e-14)));
  CHECK_FALSE(a.isApprox(a * (1 + 1e-10)));
}

TEST_CASE("a solver keeps the tangents of entries whose value is 0", "[interop.eigen_scalar]") {
  const MatrixXD a = duals(2, 2, {1, 2, 3, 4}, {2, -1, 0, 3});
  const Eigen::FullPivLU<MatrixXD> lu(a);
  const auto solve = [&](const VectorXD& b) -> VectorXD { return lu.solve(b); };
  CHECK(is(solve(duals(2, 1, {5, 11}, {0, 0})), {1, 2}, {-6, 3}));
  CHECK(is(solve(duals(2, 1, {0, 0}, {2, 6})), {0, 0}, {2, 0}));

  const VectorXD b = duals(2, 1, {0, 0}, {2, 6});
  CHECK(is(VectorXD(a.transpose().triangularView<Eigen::Lower>().solve(b)), {0, 0}, {2, 0.5}));
}

TEST_CASE("nested Duals give second derivatives in Eigen", "[interop.eigen_scalar]") {
  Fixed<Dual<D>, 2> v{Dual<D>(D(3, 1), D(1, 0)), 4};
  // 2 sqrt(x^2 + 16) at x = 3
  CHECK(is((2.0 * as_eigen(v)).norm().tangent[0], 2 * 3.0 / 5, 2 * 16.0 / 125));
}
