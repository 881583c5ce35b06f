// The factors of any square matrix, by Eigen, in `double`.
//
// Rounding seldom leaves a singular matrix with a pivot of exactly 0, and a tiny pivot may come
// from mere scaling. So it only makes its row a suspect. The error comes if a solution then fails
// to satisfy the equations.
#pragma once

#include <Eigen/SparseLU>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>

#include "weft/sparse/cholesky.hpp"

namespace weft::detail {

template <class T>
class SparseLu final : public LinearSystem<T> {
 public:
  explicit SparseLu(const char* operation) : operation_(operation) {}

  /// The order of elimination is kept for as long as the sparsity stays.
  void factor(const sparse::Matrix<T>& a) {
    const Sparsity& sparsity = sparsity_of(a);
    for (Int i = 0; i < sparsity.rows; ++i) {
      if (sparsity.row(i).size() == 0) fail_at(i);
    }
    with_eigen_memory([&] {
      transpose_ =
          eigen_map<T, Eigen::ColMajor>(sparsity, data_of(a.values())).template cast<double>();
      // Eigen would keep the message of one failure for the next.
      if (sparsity != analyzed_) factors_.emplace(), factors_->analyzePattern(transpose_);
      analyzed_ = {};
      factors_->factorize(transpose_);
    });
    const auto rows = factors_->colsPermutation().inverse().eval().indices();
    // Eigen names the column without a pivot only at the end of its message, counting from 1.
    if (const std::string message = factors_->lastErrorMessage(); !message.empty()) {
      const Int step = std::strtoll(message.c_str() + message.rfind(' '), nullptr, 10);
      if (step < 1 || step > sparsity.rows) fail(operation_, "out of memory for the factors");
      fail_at(rows[step - 1]);
    }
    suspect_ = find_suspect(rows);
    analyzed_ = sparsity;
  }

  Tensor<T> solve(const Tensor<T>& b, bool transposed) const override {
    return solve_columns(b, analyzed_.rows, [&](const Eigen::VectorXd& y) {
      Eigen::VectorXd x;
      if (transposed) x = factors_->solve(y);
      if (!transposed) x = factors_->transpose().solve(y);
      if (suspect_) {
        x = x.cast<T>().eval().template cast<double>();
        Eigen::VectorXd miss = y;
        if (transposed) miss -= transpose_ * x;
        if (!transposed) miss -= transpose_.transpose() * x;
        if (miss.lpNorm<Eigen::Infinity>() >
            (sizeof(T) == 4 ? 0.1 : 1e-4) * y.lpNorm<Eigen::Infinity>())
          fail_at(*suspect_);
      }
      return x;
    });
  }

 private:
  using Wide = Eigen::SparseMatrix<Deferred<double, T>>;

  [[noreturn]] void fail_at(Int row) const {
    fail(operation_, "the matrix is singular, at row ", row);
  }

  /// The pivots lie on the diagonal of Eigen's L. `rows` is the order of elimination.
  std::optional<Int> find_suspect(const auto& rows) const {
    const auto& lower = factors_->matrixL().m_mapL;
    for (Int k = 0; k < transpose_.cols(); ++k) {
      double size = 0;
      for (typename Wide::InnerIterator entry(transpose_, rows[k]); entry; ++entry)
        size += std::abs(entry.value());
      for (typename std::remove_cvref_t<decltype(lower)>::InnerIterator entry(lower, k); entry;
           ++entry) {
        if (entry.row() == k &&
            std::abs(entry.value()) < 16 * pivot_noise<T>(transpose_.cols()) * size)
          return rows[k];
      }
    }
    return std::nullopt;
  }

  const char* operation_;
  Sparsity analyzed_;
  Wide transpose_;  // which is what the rows of the matrix are to Eigen
  mutable std::optional<Eigen::SparseLU<Wide>> factors_;  // whose `transpose` is not const
  std::optional<Int> suspect_;
};

}  // namespace weft::detail
