#include "pytorch_tables/table.hpp"

using namespace test;

TEST_CASE("matmul in all its forms", "[pytorch_tables.linalg]") {
  const Table table("linalg");
  ROW("5 5", matmul(a, b));
  ROW("5 5x4", matmul(a, b));
  ROW("5 2x5x4", matmul(a, b));
  ROW("3x5 5", matmul(a, b));
  ROW("3x5 5x4", matmul(a, b));
  ROW("3x5 2x5x4", matmul(a, b));
  ROW("2x3x5 5", matmul(a, b));
  ROW("2x3x5 5x4", matmul(a, b));
  ROW("2x3x5 2x5x4", matmul(a, b));
  ROW("2x1x3x5 4x5x2", matmul(a, b));
  ROW("3x1 1x4", linalg::matmul(a, b));
  ROW("3x5", cov(a, {.correction = 0}));
  ROW("3x5", corrcoef(a));
}

TEST_CASE("the products that are made of it", "[pytorch_tables.linalg]") {
  const Table table("linalg");
  ROW("3x5 5x4", a.mm(b));
  ROW("2x3x5 2x5x4", a.bmm(b));
  ROW("3x5 5", a.mv(b));
  ROW("5 5", dot(a, b));
  ROW("5 5", vdot(a, b));
  ROW("2x5 3x4x5", inner(a, b));
  ROW("3 4", outer(a, b));
  ROW("3x4 4x4", addmm(a, a, b, {.beta = 0.5, .alpha = 2}));
  ROW("3x3 3", addmv(b, a, b, {.beta = 0}));
  ROW("2x3x3 3", baddbmm(b, a, a, {.alpha = -1}));
  ROW("2x3x3 2x3x1", cross(a, b));
  ROW("2x3x3 1x3x3", a.cross(b, {.dim = 2}));
  ROW("3x3 1x3", linalg::cross(a, b));
  ROW("3x4", trace(a));
  ROW("2x3 2x1x2", kron(a, b));
  ROW("2x3x3", matrix_power(a, 5));
  ROW("3x3", matrix_power(a, 0));
  ROW("3x3", linalg::matrix_power(a, -2));
  ROW("2x3x4 3x4x2", tensordot(a, b));
  ROW("2x3 1x2", tensordot(a, b, 1));
  ROW_AS("3x4x2 4x3", "tensordot(a, b, ((1, 0), (0, -1)))", tensordot(a, b, {1, 0}, {0, -1}));
}

TEST_CASE("einsum", "[pytorch_tables.linalg]") {
  const Table table("linalg");
  ROW("2x3x4 2x4x3", einsum(" b i j , b j k -> k b i ", a, b));
  ROW("2x3 3x4", einsum("aj,jB", a, b));
  ROW("2x1x3x4 5x4", einsum("...ij,...j", a, b));
  ROW("2x3x4 3x1", einsum("i...,...->i", a, b));
  ROW("3x2x3", einsum("iji->ji", a));
  ROW("3x3", einsum("ii", a));
  ROW("2x1 3x4", einsum("ij,jk->ik", a, b));
  ROW("2x3 4", einsum("ij,k->ki", a, b));
  ROW("2x3 3x3", einsum("bi,ij,bj,kk->b", a, b, a, b));
  ROW("2x3", einsum("ij,->ji", {a, b}));
}

TEST_CASE("determinants and square systems", "[pytorch_tables.linalg]") {
  const Table table("linalg");
  ROW("2x4x4", linalg::det(a));
  ROW("5x5", a.det());
  ROW("3x4x4", linalg::slogdet(a));
  ROW("3x3", logdet(matmul(a, t(a))));
  ROW("2x4x4", linalg::inv(a));
  ROW("3x3", a.inverse());
  ROW("4x4 4", linalg::solve(a, b));
  ROW("2x3x3 2x3", linalg::solve(a, b));
  ROW("2x1x3x3 4x3x2", linalg::solve(a, b));
  ROW("3x3 2x4x3", linalg::solve(a, b, {.left = false}));
  ROW("2x3x3 3x4", linalg::solve_triangular(a, b, {.upper = true}));
  ROW("3x3 2x3",
      linalg::solve_triangular(a, b, {.upper = false, .left = false, .unitriangular = true}));
  ROW("3x2 2x3x3", cholesky_solve(a, b));
  ROW("3x2 3x3", cholesky_solve(a, b, {.upper = true}));
}

TEST_CASE("decompositions", "[pytorch_tables.linalg]") {
  const Table table("linalg");
  ROW("2x3x5", linalg::cholesky(matmul(a, transpose(a, -1, -2))));
  ROW("3x5", linalg::cholesky(matmul(a, t(a)), {.upper = true}));
  ROW("2x5x3", linalg::qr(a));
  ROW("3x5", linalg::qr(a, {.mode = "complete"}));
  ROW("5x4", linalg::qr(a, {.mode = "complete"}));
  ROW("4x3", linalg::qr(a, {.mode = "r"}));
  ROW("2x4x4", linalg::eigvalsh(a + transpose(a, -1, -2)));
  ROW("2x3x5", linalg::svdvals(a));
  ROW("3x3", linalg::svdvals(a));

  // The sign of a vector is free, and so is the basis that completes several.
  ROW("2x4x4", square(linalg::eigh(a + transpose(a, -1, -2), {.UPLO = "U"}).eigenvectors));
  ROW("2x4x3", square(linalg::svd(a).U));
  ROW("3x5", square(linalg::svd(a, {.full_matrices = false}).Vh));
  ROW("3x3", square(svd(a).V));
  ROW("3x4", square(svd(a, {.some = false}).V));
  ROW("4x3", svd(a, {.compute_uv = false}).U);
}

TEST_CASE("ranks, least squares and norms", "[pytorch_tables.linalg]") {
  const Table table("linalg");
  ROW("2x5x3", linalg::pinv(a));
  ROW("3x5", linalg::pinv(a));
  ROW("4x2 2x3", linalg::pinv(matmul(a, b), {.rtol = 1e-5}));
  ROW("3x3", linalg::pinv(a, {.hermitian = true}));
  ROW("2x4x2 2x3", linalg::matrix_rank(matmul(a, b)));
  ROW("4x4", linalg::matrix_rank(a, {.atol = 2}));
  ROW("2x5x3 2x5x4", linalg::lstsq(a, b).solution);
  ROW("3x5 3", linalg::lstsq(a, b).solution);
  ROW("5x3 5x2", linalg::lstsq(a, b, {.driver = "gelsd"}).residuals);
  ROW("5x3 5", linalg::lstsq(a, b, {.driver = "gelsd"}).singular_values);
  ROW("5x3 5", linalg::lstsq(a, b).rank);
  ROW("2x3x4", linalg::matrix_norm(a));
  ROW("2x3x4", linalg::matrix_norm(a, {.ord = "nuc", .dim = {2, 0}, .keepdim = true}));
  ROW("3x4", linalg::matrix_norm(a, 1));
  ROW("3x4", linalg::matrix_norm(a, {.ord = -2}));
  ROW("2x3x4", linalg::matrix_norm(a, {.ord = -inf, .dim = {1, 0}}));
  ROW("2x3x4", linalg::norm(a));
  ROW("3x4", linalg::norm(a, 2));
  ROW("3x4", linalg::norm(a, {.ord = "fro", .keepdim = true}));
  ROW("3x4", linalg::norm(a, {.ord = 3, .dim = 0}));
}

TEST_CASE("complex matrices", "[pytorch_tables.linalg]") {
  const Table table("linalg");
  ROW("3x3 3x3", det(complex(a, b)));
  ROW("3x3 3x3", slogdet(complex(a, b)));
  ROW("3x3 3x3", logdet(complex(a, b)));
  ROW("3x3 3x3", linalg::solve(complex(a, b), complex(b, a), {.left = false}));
  ROW("3x4 3x4", linalg::cholesky(matmul(complex(a, b), t(complex(a, -b))), {.upper = true}));
  ROW("3x3 3x3", cholesky_solve(complex(b, a), complex(a, b), {.upper = true}));
  ROW("4x3 4x3", linalg::qr(complex(a, b)));
  ROW("3x4 3x4", linalg::qr(complex(a, b)));
  ROW("3x3 3x3", linalg::eigvalsh(complex(a + t(a), b - t(b))));
  ROW("3x3 3x3", abs(linalg::eigh(complex(a + t(a), b - t(b)), {.UPLO = "U"}).eigenvectors));
  ROW("3x4 3x4", linalg::svdvals(complex(a, b)));
  ROW("4x3 4x3", matmul(svd(complex(a, b)).U, t(conj(svd(complex(a, b)).V))));
  ROW("3x4 3x4", linalg::pinv(complex(a, b)));
}

TEST_CASE("LU, general eigenvalues, exponentials and chains", "[pytorch_tables.linalg]") {
  const Table table("linalg");
  ROW("2x4x4", linalg::lu_factor(a));
  ROW("5x3", linalg::lu(a));
  ROW("3x5", linalg::lu(a));
  ROW("3x3 3x3", linalg::lu_factor(complex(a, b)));
  ROW("2x3x3 3x2", linalg::lu_solve(a, linalg::lu_factor(a).pivots, b));
  ROW("3x3 2x2x3", linalg::lu_solve(a, linalg::lu_factor(a).pivots, b, {.left = false}));
  ROW("3x3 3x3", linalg::lu_solve(complex(a, b), linalg::lu_factor(a).pivots, complex(b, a),
                                  {.adjoint = true}));
  ROW("2x3x3", linalg::inv_ex(a));
  ROW("2x3x3 2x3", linalg::solve_ex(a, b));
  ROW("2x3x3", linalg::cholesky_ex(a).info);
  ROW("2x3x3", cholesky_inverse(a, {.upper = true}));
  ROW("2x5x5", sort(real(linalg::eigvals(a))).values);
  ROW("4x4", sum(abs(linalg::eig(a).eigenvectors), 1));
  ROW("2x4x4", linalg::matrix_exp(a));
  ROW("3x3 3x3", matrix_exp(complex(a, b)));
  ROW("2x4x3", linalg::cond(a));
  ROW("3x3", linalg::cond(a, 1));
  ROW("3 3x4", linalg::multi_dot({a, b, t(b), b}));
  ROW("2x3 3", linalg::vecdot(a, b));
  ROW("2x3", linalg::vander(a, {.N = 4}));
  ROW_AS("2x4 4", "cov(a, fweights=at([1, 0, 3, 2]), aweights=exp(b))",
         cov(clone(a), at({1, 0, 3, 2}), exp(b)));
}
