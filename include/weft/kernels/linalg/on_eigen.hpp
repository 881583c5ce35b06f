// One matrix of a batch as Eigen sees it, and the factorizations of a complex one.
//
// Whatever reaches Eigen's product of two matrices takes over 20 s to compile for each element
// type, and PartialPivLU, LLT, HouseholderQR, BDCSVD and SelfAdjointEigenSolver::compute all do.
// So these are put together from the parts of Eigen that work a column at a time.
#pragma once

#include <Eigen/Eigenvalues>
#include <Eigen/SVD>
#include <algorithm>
#include <complex>

#include "weft/kernels/eigen_memory.hpp"
#include "weft/kernels/linalg/submatrix.hpp"
#include "weft/kernels/range.hpp"

namespace weft::detail {

template <class T>
using EigenMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
template <class T>
using Mapped = Eigen::Map<EigenMatrix<T>>;

/// The `i`th of a batch of matrices, each of which lies column by column.
template <class T>
Mapped<T> matrix_at(const Tensor<T>& x, Int i) {
  return {data_of(x) + i * x.size(-2) * x.size(-1), x.size(-2), x.size(-1)};
}

template <class T>
Submatrix<T> submatrix_at(const Tensor<T>& x, Int i) {
  return Submatrix<T>::by_columns(matrix_at(x, i).data(), x.size(-2), x.size(-1));
}

/// A submatrix that lies by columns without gaps, as Eigen sees it.
template <class T>
Mapped<T> mapped(Submatrix<T> a) {
  return {a.data, a.rows, a.columns};
}

/// Applies to the columns of `x` from `first` on the reflection whose vector is 1 in row `row`,
/// and below that the end of column `k` of `packed`. Eigen's own function would put a whole column
/// on the stack.
template <class T>
void reflect(Mapped<T> x, Int first, Mapped<T> packed, Int row, Int k, const T& tau) {
  if (tau == T(0)) return;
  const Int below = x.rows() - row - 1;
  const auto vector = packed.col(k).tail(below);
  for (Int j = first; j < x.cols(); ++j) {
    const T share = tau * (x(row, j) + vector.dot(x.col(j).tail(below)));
    x(row, j) -= share;
    x.col(j).tail(below) -= share * vector;
  }
}

/// a = Q R for a matrix that is not wide. The upper triangle of `a` becomes R, and `q`, which holds
/// some columns of the identity from column `first` on, becomes those of Q.
template <Complex T>
WEFT_NOINLINE void factor_qr(Submatrix<T> given, Submatrix<T> basis, Int first) {
  Mapped<T> a = mapped(given);
  const Mapped<T> q = mapped(basis);
  const Int m = a.rows();
  const Int n = a.cols();
  Scratch<1024> scratch;
  T* taus = scratch.take<T>(n);

  auto* scales = scratch.take<PartOf<T>>(n);
  for (Int k = 0; k < n; ++k) scales[k] = rescale(&a(0, k), m);
  for (Int k = 0; k < n; ++k) {
    PartOf<T> length = 0;
    const PartOf<T> unit = rescale(&a(k, k), m - k);  // what is left of a column may be far smaller
    a.col(k).tail(m - k).makeHouseholderInPlace(taus[k], length);
    a(k, k) = length * unit;
    reflect(a, k + 1, a, k, k, taus[k]);
    for (Int i = 0; i <= k; ++i) a(i, k) *= scales[k];
  }
  for (Int k = n; k-- > 0;)
    reflect<T>(q, std::max<Int>(k - first, 0), a, k, k, Eigen::numext::conj(taus[k]));
}

/// The ascending eigenvalues of the Hermitian matrix in the lower triangle of `a`, which with
/// `vectors` becomes the eigenvectors. Returns whether the iteration converged.
template <Complex T>
WEFT_NOINLINE bool diagonalize(Submatrix<T> given, PartOf<T>* values, bool vectors) {
  Mapped<T> a = mapped(given);
  using Real = PartOf<T>;
  const Int n = a.rows();
  const Real scale = rescale(a.data(), a.size());
  const Eigen::Tridiagonalization<EigenMatrix<T>> reduced(a);
  Eigen::SelfAdjointEigenSolver<EigenMatrix<Real>> solver;
  solver.computeFromTridiagonal(reduced.diagonal(), reduced.subDiagonal(),
                                vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  if (solver.info() != Eigen::Success) return false;
  for (Int k = 0; k < n; ++k) values[k] = solver.eigenvalues()[k] * scale;
  if (!vectors) return true;
  std::copy_n(solver.eigenvectors().data(), a.size(), a.data());
  const Mapped<T> packed(const_cast<T*>(reduced.packedMatrix().data()), n, n);
  const auto taus = reduced.householderCoefficients();

  for (Int k = n - 1; k-- > 0;) reflect<T>(a, 0, packed, k + 1, k, Eigen::numext::conj(taus[k]));
  return true;
}

/// a = U diag(values) V^H for a square and finite `a`, which becomes U.
template <class T>
WEFT_NOINLINE void rotate_to_diagonal(Mapped<T> a, PartOf<T>* values, Mapped<T> v) {
  constexpr int both = Eigen::ComputeFullU | Eigen::ComputeFullV;
#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
  const Eigen::JacobiSVD<EigenMatrix<T>, int{Eigen::NoQRPreconditioner} | both> svd(a);
#else
  const Eigen::JacobiSVD<EigenMatrix<T>, Eigen::NoQRPreconditioner> svd(a, both);
#endif
  std::copy_n(svd.matrixU().data(), a.size(), a.data());
  std::copy_n(svd.singularValues().data(), a.rows(), values);
  std::copy_n(svd.matrixV().data(), v.size(), v.data());
}

}  // namespace weft::detail
