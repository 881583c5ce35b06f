// The linear model of residuals that each depend on all the parameters.
//
// The Jacobian comes from forward mode, a column at a time. It is factored as Q R, in `double`, and
// never squared, so a fit loses only as many digits as its condition demands.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>

#include "weft/kernels/linalg/on_eigen.hpp"
#include "weft/kernels/linalg/reflections.hpp"
#include "weft/minimize/marquardt.hpp"
#include "weft/minimize/tally.hpp"

namespace weft::detail {

template <class T>
class DenseModel final : public ResidualModel<T> {
 public:
  // Both give contiguous tensors: the residuals, and their derivative along a direction.
  using Function = std::function<Tensor<T>(const Tensor<T>& x)>;
  using Derivative = std::function<Tensor<T>(const Tensor<T>& x, const Tensor<T>& direction)>;

  DenseModel(Function function, Derivative derivative, Pins pins, RobustLoss loss)
      : function_(std::move(function)),
        derivative_(std::move(derivative)),
        pins_(std::move(pins)),
        loss_(loss),
        n_(pins_.mask().numel()) {
    this->least_damping = 1e-28;
  }

  double cost(const Tensor<T>& x) override {
    r_ = function_(x), at_ = x;
    this->residuals = r_.numel();
    if (loss_.kind == optim::Loss::squared) return inner_product(r_, r_) / 2;
    Tally total;
    for (Int i = 0; i < r_.numel(); ++i) total.add(loss_.cost(square_of(i)).item());
    return total.settled().value;
  }

  void linearize(const Tensor<T>& x) override {
    if (data_of(x) != data_of(at_)) cost(x);
    const Tensor<double> memory = columns(std::max(r_.numel(), n_ + 1));
    Matrix both = matrix_in(memory);  // J, and then r
    for (Int j = 0; j <= n_; ++j) {
      if (j < n_ && pins_.holds(j)) continue;
      std::copy_n(data_of(j < n_ ? column(x, j) : r_), r_.numel(), &both(0, j));
    }
    for (Int i = 0; loss_.kind != optim::Loss::squared && i < r_.numel(); ++i)
      both.row(i) *= std::sqrt(loss_.weight(square_of(i)).item());
    triangle_ = triangle_of(both);

    const Matrix r = matrix_in(triangle_);
    this->gradient = generate<double>(name, n_, [&](Int j) { return r.col(j).dot(r.col(n_)); });
    this->lengths = generate<double>(name, n_, [&](Int j) { return r.col(j).stableNorm(); });
  }

  std::optional<Tensor<double>> step(const Tensor<double>& weights) override {
    const Tensor<double> memory = with_weights(triangle_, weights);
    const Matrix r = matrix_in(memory);
    Tensor<double> p = generate<double>(name, n_, [&](Int i) { return -r(i, n_); });
    substitute(r, data_of(p));
    return p;
  }

  void fail_at_start(const Tensor<T>& x, bool derivatives) override {
    for (Int j = 0; j < (derivatives ? n_ : 1); ++j) {
      if (derivatives && pins_.holds(j)) continue;
      const Tensor<T> y = derivatives ? column(x, j) : r_;
      for (Int i = 0; i < y.numel(); ++i) {
        if (simd::is_finite(data_of(y)[i])) continue;
        if (!derivatives) fail(name, "at the start, residual ", i, " is ", data_of(y)[i]);
        fail(name, "at the start, the derivative of residual ", i, " in parameter ", j, " is ",
             data_of(y)[i]);
      }
    }
    fail(name, "at the start, the sum of the squares overflows");
  }

  InverseColumns inverse() const override {
    const Tensor<double> held = generate<double>(name, n_, [&](Int j) { return pins_.holds(j); });
    return [triangle = with_weights(triangle_, held), lengths = this->lengths, n = n_] {
      const Matrix r = matrix_in(triangle);
      for (Int j = 0; j < n; ++j) {
        if (!(std::abs(r(j, j)) > 64 * std::numeric_limits<T>::epsilon() * data_of(lengths)[j]))
          fail_undetermined(j);
      }
      return [triangle, r, n](Int j) {
        Tensor<double> y = zeros<double>(n);
        for (Int i = j; i < n; ++i)
          data_of(y)[i] =
              ((i == j ? 1 : 0) - std::inner_product(data_of(y), data_of(y) + i, &r(0, i), 0.0)) /
              r(i, i);
        substitute(r, data_of(y));
        return y;
      };
    };
  }

 private:
  using Matrix = Mapped<Deferred<double, T>>;
  static constexpr const char* name = "least_squares";

  Fixed<double> square_of(Int i) const { return square(Fixed<double>(data_of(r_)[i])); }

  Tensor<T> column(const Tensor<T>& x, Int j) const {
    const Tensor<T> unit = zeros<T>(x.shape());
    data_of(unit)[j] = 1;
    Tensor<T> y = derivative_(x, unit);
    if (y.shape() != r_.shape())
      fail(name, "the residuals had shape ", r_.shape(), ", and then ", y.shape());
    return y;
  }

  /// Zeros for a column for each parameter, and one more.
  Tensor<double> columns(Int rows) const { return filled<double>(name, {n_ + 1, rows}, 0); }
  static Matrix matrix_in(const Tensor<double>& memory) {
    return {data_of(memory), memory.size(1), memory.size(0)};
  }

  /// The R of `a`, which is destroyed.
  Tensor<double> triangle_of(Matrix a) const {
    const auto all = Submatrix<double>::by_columns(a.data(), a.rows(), a.cols());
    factor_qr<Deferred<double, T>>(all, all.some_columns({}), 0);
    Tensor<double> r = columns(n_ + 1);
    for (Int j = 0; j <= n_; ++j) std::copy_n(&a(0, j), j + 1, data_of(r) + j * (n_ + 1));
    return r;
  }

  /// The R of a `triangle` that has a diagonal of `weights` below it.
  Tensor<double> with_weights(const Tensor<double>& triangle, const Tensor<double>& weights) const {
    const Tensor<double> memory = columns(2 * n_ + 1);
    Matrix a = matrix_in(memory);
    a.topRows(n_ + 1) = matrix_in(triangle);
    for (Int j = 0; j < n_; ++j) a(n_ + 1 + j, j) = data_of(weights)[j];
    return triangle_of(a);
  }

  /// Divides `y` by the part of `r` that belongs to J.
  static void substitute(const Matrix& r, double* y) {
    for (Int j = r.cols() - 1; j-- > 0;) {
      y[j] /= r(j, j);
      for (Int i = 0; i < j; ++i) y[i] -= r(i, j) * y[j];
    }
  }

  Function function_;
  Derivative derivative_;
  Pins pins_;
  RobustLoss loss_;
  Int n_;
  Tensor<T> at_;  // where the residuals were taken last
  Tensor<T> r_;
  Tensor<double> triangle_;  // the R of [J r]
};

}  // namespace weft::detail
