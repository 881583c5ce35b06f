// The factors of a symmetric positive definite matrix, by Eigen, in `double`.
#pragma once

#include <Eigen/SparseCholesky>
#include <cmath>
#include <limits>
#include <optional>

#include "weft/kernels/eigen_memory.hpp"
#include "weft/sparse/matrix.hpp"
#include "weft/sparse/root.hpp"

namespace weft::detail {

/// `solve(column)` for each right side in `b`, of a system of `n` equations.
template <class T>
Tensor<T> solve_columns(const Tensor<T>& b, Int n, const auto& solve) {
  using Column = Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, 1>, 0, Eigen::InnerStride<>>;
  const auto x = allocate_tensor<T>("solve", b.shape());
  const Int width = n == 0 ? 0 : b.numel() / n;
  const Eigen::InnerStride<> stride(width);
  with_eigen_memory([&] {
    for (Int k = 0; k < width; ++k) {
      const Eigen::VectorXd found =
          solve(Column(data_of(b) + k, n, stride).template cast<double>());
      Column(data_of(x) + k, n, stride) = found.cast<T>();
    }
  });
  return x;
}

/// The share of its row below which a pivot may be a 0 that rounding has hidden, in a matrix of `T`
/// with `n` rows.
template <class T>
double pivot_noise(Int n) {
  const auto count = static_cast<double>(n);
  return 64 * (count * std::numeric_limits<double>::epsilon() +
               std::sqrt(count) * std::numeric_limits<T>::epsilon() / 4);
}

template <class T>
class SparseCholesky final : public LinearSystem<T> {
 public:
  /// Factors the symmetric `a`, or returns a row whose pivot is not above the share `noise` of its
  /// diagonal entry. The order of elimination is kept for as long as the sparsity stays.
  std::optional<Int> factor(const sparse::Matrix<T>& a,
                            double noise = 64 * std::numeric_limits<double>::epsilon()) {
    const Sparsity& sparsity = sparsity_of(a);
    const Tensor<T> values = a.values();
    return with_eigen_memory([&]() -> std::optional<Int> {
      const Eigen::SparseMatrix<double> wide =
          eigen_map<T, Eigen::ColMajor>(sparsity, data_of(values)).template cast<double>();
      if (sparsity != analyzed_)
        analyzed_ = {}, factors_.analyzePattern(wide), analyzed_ = sparsity;
      factors_.factorize(wide);
      // Eigen stops at a pivot of 0, so the pivots are read in the order of elimination.
      const Eigen::VectorXd pivots = factors_.vectorD();
      for (Int k = 0; k < sparsity.rows; ++k) {
        const Int row = factors_.permutationPinv().indices()[k];
        if (!(pivots[k] > noise * std::abs(wide.coeff(row, row)))) return row;
      }
      return std::nullopt;
    });
  }

  Tensor<T> solve(const Tensor<T>& b, bool /*transposed*/) const override {
    return solve_columns(b, analyzed_.rows, [&](const Eigen::VectorXd& y) -> Eigen::VectorXd {
      return factors_.solve(y);
    });
  }

 private:
  Sparsity analyzed_;
  Eigen::SimplicialLDLT<Eigen::SparseMatrix<Deferred<double, T>>> factors_;
};

}  // namespace weft::detail
