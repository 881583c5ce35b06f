// The linear model of residuals that each depend on a few points.
//
// Jᵀ J is assembled as the Hessian of an energy is, and has Cholesky's factors. Their order of
// elimination takes the points of a bundle adjustment first, as its Schur complement would.
#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "weft/minimize/assembly.hpp"
#include "weft/minimize/marquardt.hpp"

namespace weft::detail {

template <class T>
class SparseModel final : public ResidualModel<T> {
 public:
  SparseModel(Assembly<T>& terms, Pins pins, RobustLoss loss)
      : terms_(terms), pins_(std::move(pins)), settings_{false, loss} {
    this->least_damping = 16 * std::numeric_limits<T>::epsilon();
    for (Int k = 0; k < terms.size(); ++k)
      this->residuals += terms.term(k).elements() * terms.term(k).residuals_each;
  }

  double cost(const Tensor<T>& x) override { return terms_.value(name, x, settings_).value; }

  void linearize(const Tensor<T>& x) override {
    this->gradient = flatten(pins_.cleared(terms_.gradient(name, x, settings_)));
    normal_ = pins_.isolated(terms_.hessian(name, x, settings_));
    diagonal_.emplace(normal_);
    this->lengths = generate<double>(
        name, x.numel(), [&](Int j) { return pins_.holds(j) ? 0 : std::sqrt((*diagonal_)[j]); });
  }

  std::optional<Tensor<double>> step(const Tensor<double>& weights) override {
    diagonal_->raise([w = data_of(weights)](Int j) { return w[j] * w[j]; });
    const bool failed = factors_.factor(normal_).has_value();
    diagonal_->raise([](Int /*j*/) { return 0; });
    if (failed) return std::nullopt;
    return Tensor<double>(factors_.solve(-this->gradient, false));
  }

  void fail_at_start(const Tensor<T>& x, bool derivatives) override {
    terms_.fail_at_start(name, derivatives ? 1 : 0, x, settings_);
  }

  InverseColumns inverse() const override {
    return [normal = normal_] {
      const auto factors = Ref<SparseCholesky<T>>::make();
      if (const std::optional<Int> row =
              factors->factor(normal, 16 * pivot_noise<T>(normal.size(0))))
        fail_undetermined(*row);
      return [factors, n = normal.size(0)](Int j) {
        return Tensor<double>(
            factors->solve(generate<T>("covariance", n, [j](Int i) { return i == j; }), false));
      };
    };
  }

 private:
  static constexpr const char* name = "least_squares";

  Assembly<T>& terms_;
  Pins pins_;
  TermSettings settings_;
  sparse::Matrix<T> normal_;  // Jᵀ J
  std::optional<HessianDiagonal<T>> diagonal_;
  SparseCholesky<T> factors_;
};

}  // namespace weft::detail
