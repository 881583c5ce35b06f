// The method of conjugate gradients, on plain tensors of any shape.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include "weft/core/stop_reason.hpp"
#include "weft/kernels/range.hpp"
#include "weft/ops/reduce/extremum.hpp"
#include "weft/ops/reduce/sum.hpp"
#include "weft/sparse/product.hpp"
#include "weft/sparse/root.hpp"

namespace weft::inline WEFT_TARGET {
namespace sparse {

/// The options of `cg`.
template <class T>
struct CgOptions {
  detail::NamedOnly named_only = {};
  /// The length of the residual that is good enough, as a share of that of the right side.
  double tolerance = sizeof(T) == 4 ? 1e-5 : 1e-10;
  /// By default it is ten times the number of unknowns.
  std::optional<std::int64_t> max_iter = {};
  /// A first guess, in place of zeros.
  std::optional<Tensor<T>> start = {};
  /// Roughly solves the system for a residual. By default it divides by the diagonal of a matrix,
  /// and does nothing for a function.
  std::function<Tensor<T>(const Tensor<T>&)> preconditioner = nullptr;
};

/// The result of `cg`.
template <class X>
struct CgResult {
  X x;
  double residual;  ///< the length of `b - a x`, as a share of that of `b`
  std::int64_t iterations;
  bool converged;  ///< whether the tolerance was met
  StopReason reason;
};

}  // namespace sparse

namespace detail {

template <class T>
double inner_product(const Tensor<T>& a, const Tensor<T>& b) {
  return sum(cast<double>(a) * b).item();
}

template <class T>
double greatest_size(const Tensor<T>& x) {
  return x.numel() == 0 ? 0.0 : static_cast<double>(max(abs(x)).item());
}

template <class T>
using LinearMap = std::function<Tensor<T>(const Tensor<T>&)>;

template <class T>
class ConjugateGradients final : public LinearSystem<T> {
 public:
  ConjugateGradients(const char* operation, LinearMap<T> matrix, sparse::CgOptions<T> options)
      : operation_(operation), matrix_(std::move(matrix)), options_(std::move(options)) {
    if (!(options_.tolerance >= 0))
      fail(operation, "tolerance ", options_.tolerance, " is not 0 or more");
    options_.start = {};
  }

  /// The unknowns of `a` are the rows of a right side, or else all its elements.
  ConjugateGradients(const char* operation, const sparse::Matrix<T>& a,
                     sparse::CgOptions<T> options)
      : ConjugateGradients(operation, product_with(a), std::move(options)) {
    if (!options_.preconditioner) options_.preconditioner = product_with(inverse_diagonal(a));
  }

  sparse::CgResult<Tensor<T>> run(const Tensor<T>& right,
                                  const std::optional<Tensor<T>>& start = {}) const {
    if (start && start->shape() != right.shape())
      fail(operation_, "the start has shape ", start->shape(), ", and the right side ",
           right.shape());
    const double size = greatest_size(right);
    if (size == 0) return {zeros_like(right), 0, 0, true, StopReason::tolerance};
    if (!simd::is_finite(size))
      return {full_like(right, size - size), size, 0, false, StopReason::not_finite};

    // The squares of a right side of size 1 stay in range.
    const T unit = unit_for(static_cast<T>(size));
    const Tensor<T> b = right / unit;
    const double length = std::sqrt(inner_product(b, b));
    State s{start ? Tensor<T>(*start / unit) : zeros_like(b), clone(b), 0,
            options_.max_iter.value_or(10 * b.numel()), options_.tolerance * length};
    // The residual that the recurrence updates drifts from the true one, which has the last word.
    std::optional<StopReason> reason;
    double residual = std::numeric_limits<double>::infinity();
    for (bool moved = start.has_value();; moved = true) {
      if (moved) s.r = b - apply(matrix_, s.x);
      const double before = std::exchange(residual, std::sqrt(inner_product(s.r, s.r)));
      if (residual <= s.goal) reason = StopReason::tolerance;
      if (!reason && !simd::is_finite(residual)) reason = StopReason::not_finite;
      if (!reason && residual > before / 2) reason = StopReason::rounding;
      if (reason) break;
      reason = descend(s, std::max(s.goal, residual * std::numeric_limits<T>::epsilon()));
    }
    return {s.x * unit, residual / length, s.iterations, reason == StopReason::tolerance, *reason};
  }

  /// A derivative has no result in which to report a failure.
  Tensor<T> solve(const Tensor<T>& b, bool /*transposed*/) const override {
    const auto found = run(b);
    const bool fine = found.converged || found.reason == StopReason::rounding ||
                      !simd::is_finite(greatest_size(b));
    if (!fine)
      fail(operation_, "the system of the derivative was not solved: ", describe(found.reason));
    return found.x;
  }

 private:
  struct State {
    Tensor<T> x;
    Tensor<T> r;
    Int iterations;
    Int max_iter;
    double goal;
  };

  /// Iterates until the residual seems to be as short as `goal`, or gives the reason why not.
  std::optional<StopReason> descend(State& s, double goal) const {
    Tensor<T> direction = zeros_like(s.r);
    for (double last = 0; std::sqrt(inner_product(s.r, s.r)) > goal; ++s.iterations) {
      if (s.iterations >= s.max_iter) return StopReason::iterations;
      const Tensor<T> z = options_.preconditioner ? apply(options_.preconditioner, s.r) : s.r;
      const double along = inner_product(s.r, z);
      direction.copy_(z + (last == 0 ? 0 : along / last) * direction);
      const Tensor<T> image = apply(matrix_, direction);
      const double curvature = inner_product(direction, image);
      if (!simd::is_finite(curvature + along)) return StopReason::not_finite;
      if (curvature <= 0 || along <= 0) return StopReason::indefinite;
      s.x += along / curvature * direction;
      s.r -= along / curvature * image;
      last = along;
    }
    return std::nullopt;
  }

  Tensor<T> apply(const LinearMap<T>& f, const Tensor<T>& x) const {
    Tensor<T> y = f(x);
    if (y.shape() != x.shape())
      fail(operation_, "a function gave shape ", y.shape(), " for shape ", x.shape());
    return y;
  }

  static LinearMap<T> product_with(const sparse::Matrix<T>& a) {
    return [a](const Tensor<T>& given) {
      const Tensor<T> x = contiguous(given);
      auto y = allocate_tensor<T>("cg", x.shape());
      sparse_times_dense(sparsity_of(a), data_of(a.values()), data_of(x), data_of(y),
                         x.numel() / a.size(0));
      return y;
    };
  }

  static LinearMap<T> product_with(const Tensor<T>& diagonal) {
    return [diagonal](const Tensor<T>& x) -> Tensor<T> {
      return x * view(diagonal, x.numel() == diagonal.numel() ? x.shape() : Shape{-1, 1});
    };
  }

  /// An entry that is 0 is left to the iteration to judge.
  static Tensor<T> inverse_diagonal(const sparse::Matrix<T>& a) {
    return generate<T>("cg", a.size(0), [&, values = data_of(a.values())](Int i) {
      const Int entry = sparsity_of(a).find(i, i);
      return entry < 0 || values[entry] == 0 ? T(1) : 1 / values[entry];
    });
  }

  const char* operation_;
  LinearMap<T> matrix_;
  sparse::CgOptions<T> options_;
};

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
