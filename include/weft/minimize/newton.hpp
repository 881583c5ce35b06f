// Newton's method for an Energy, with a line search.
//
// Far from a minimum it uses the projected Hessian, whose steps always lead downhill. Those
// converge only linearly, so after a full step it tries the exact Hessian, and keeps to that for as
// long as it is positive definite. A singular one gets a greater diagonal.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>

#include "weft/minimize/energy.hpp"
#include "weft/minimize/system.hpp"

namespace weft::inline WEFT_TARGET {
namespace optim {

/// The options of `newton`.
struct NewtonOptions {
  detail::NamedOnly named_only = {};
  /// Which points keep their place, as a mask of [points], or which coordinates, as one like `x`.
  std::optional<Tensor<bool>> pinned = {};
  LinearSolver solver = LinearSolver::direct;
  std::int64_t max_iter = 200;
  /// Converged when a step is no more than this share of the extent of the points that move, or of
  /// their way so far.
  /// By default it is 1e-9 for `double`, and 1e-5 for `float`.
  std::optional<double> tolerance = {};
  double tolerance_grad = 0;  ///< converged too when no element of the gradient is larger

  /// Called with the number of each iteration and the value after it.
  std::function<void(std::int64_t, double)> callback = nullptr;
};

/// The result of `newton`. Whatever the reason, `x` is the best point that was found.
template <class T>
struct NewtonResult {
  Tensor<T> x;
  T value;
  std::int64_t iterations;
  bool converged;  ///< whether the reason is the tolerance, or rounding
  StopReason reason;
};

}  // namespace optim

namespace detail {

template <class T>
class Newton {
 public:
  Newton(Assembly<T>& energy, const Tensor<T>& start, const optim::NewtonOptions& options)
      : energy_(energy),
        options_(options),
        tolerance_(options.tolerance.value_or(sizeof(T) == 4 ? 1e-5 : 1e-9)),
        pins_(name, options.pinned, start.shape()),
        start_(start),
        x_(clone(start)) {
    require_limits(name, options.max_iter, {tolerance_, options.tolerance_grad});
    require_finite_start(name, start);
    total_ = energy.value(name, x_, {});
    if (!simd::is_finite(static_cast<T>(total_.value))) energy.fail_at_start(name, 0, x_, {});
    gradient_ = gradient_at(x_);
    first_pull_ = greatest_size(gradient_);
    if (!simd::is_finite(first_pull_)) energy.fail_at_start(name, 1, x_, {});
  }

  optim::NewtonResult<T> minimize() {
    std::optional<StopReason> reason;
    while (!reason) reason = iterate();
    const bool converged = reason == StopReason::tolerance || reason == StopReason::rounding;
    return {x_, static_cast<T>(total_.value), iterations_, converged, *reason};
  }

 private:
  static constexpr const char* name = "newton";
  static constexpr double epsilon = std::numeric_limits<T>::epsilon();

  std::optional<StopReason> iterate() {
    if (greatest_size(gradient_) <= options_.tolerance_grad) return StopReason::tolerance;
    if (iterations_ == options_.max_iter) return StopReason::iterations;
    const std::optional<Tensor<T>> found = direction();
    if (!found) return StopReason::not_finite;
    const Tensor<T>& p = *found;
    const double length = greatest_size(p);
    if (all(abs(p) <= 2 * epsilon * abs(x_)).item()) return StopReason::rounding;

    const double slope = inner_product(gradient_, p);
    const bool is_short = length <= tolerance_ * extent(p);
    // Both the terms and the places at which they are taken are rounded.
    noise_ = 8 * epsilon * (total_.size + sum(abs(cast<double>(gradient_) * x_)).item());
    if (!simd::is_finite(noise_ + slope)) return StopReason::not_finite;
    const double step = search(p, slope);
    if (step == 0) return -slope / 16 <= noise_ ? StopReason::rounding : StopReason::stalled;
    ++iterations_;
    if (options_.callback) options_.callback(iterations_, total_.value);
    full_step_ = step == 1;

    // Next to a barrier the steps are short too, but there the slope only halves.
    if (is_short && full_step_ && inner_product(gradient_, p) >= 0.35 * slope)
      return StopReason::tolerance;
    // Steps that the value cannot see must at least get smaller.
    idle_ = -slope <= noise_ && -slope > least_slope_ / 2 ? idle_ + 1 : 0;
    if (idle_ == 0) least_slope_ = -slope;
    if (idle_ == 4) return StopReason::rounding;
    return std::nullopt;
  }

  /// Moves along `p`, by the first of 1, 1/2, 1/4 ... that is good enough. Returns that, or 0.
  double search(const Tensor<T>& p, double slope) {
    for (double step = 1; step > 0; step /= 2) {
      const Tensor<T> x = x_ + step * p;
      if (std::equal(data_of(x), data_of(x) + x.numel(), data_of(x_))) break;
      const Tally total = energy_.value(name, x, {});
      const double change = total.value - total_.value;
      const bool lower = change < 1e-4 * step * slope;
      if (!simd::is_finite(static_cast<T>(total.value))) continue;
      if (!lower && step == 1) measure_noise();
      if (!lower && (change > noise_ || -slope > 16 * noise_)) continue;
      // Where rounding hides the change, the slope tells whether the step went too far.
      const Tensor<T> gradient = gradient_at(x);
      const double after = inner_product(gradient, p);
      if (!simd::is_finite(after) || (!lower && after > -0.9 * slope)) continue;
      x_ = x, total_ = total, gradient_ = gradient;
      return step;
    }
    return 0;
  }

  /// A term near its minimum may be the difference of great numbers, whose rounding errors its
  /// value does not betray. They show when x changes in its last digits.
  void measure_noise() {
    for (const double units : {3, -7, 17}) {
      const Tensor<T> x = x_ + units * epsilon * pins_.cleared(x_);
      const double surprise =
          energy_.value(name, x, {}).value - total_.value - inner_product<T>(gradient_, x - x_);
      if (simd::is_finite(surprise)) noise_ = std::max(noise_, 4 * std::abs(surprise));
    }
  }

  /// Nothing, if the Hessian is not finite.
  std::optional<Tensor<T>> direction() {
    if (full_step_ && iterations_ >= next_exact_) {
      if (auto p = solve(hessian(false))) return p;
      next_exact_ = iterations_ + 1 + std::min(failures_++, Int{4});
    }
    const sparse::Matrix<T> h = hessian(true);
    const double size = greatest_size(h.values());
    if (!simd::is_finite(size) && iterations_ == 0) energy_.fail_at_start(name, 2, x_, {});
    if (!simd::is_finite(size)) return std::nullopt;
    if (auto p = solve(h)) return p;

    // Along an unknown without curvature, the step is about as long as x is wide.
    const HessianDiagonal<T> diagonal(h);
    const double width = extent(gradient_);
    const double flat = greatest_size(gradient_) / (width > 0 ? width : 1);
    for (double shift = 1024 * epsilon; shift < 1e6; shift *= 100) {
      diagonal.raise(
          [&](Int i) { return diagonal[i] > 0 ? shift * diagonal[i] : flat + shift * size; });
      if (auto p = solve(h)) return p;
    }
    return std::nullopt;
  }

  /// The step, unless `h` turns out not to be positive definite.
  std::optional<Tensor<T>> solve(const sparse::Matrix<T>& h) {
    const Tensor<T> downhill = -gradient_;
    Tensor<T> p;
    if (options_.solver == optim::LinearSolver::direct) {
      if (factors_.factor(h)) return std::nullopt;
      p = factors_.solve(downhill, false);
    } else {
      // The nearer the minimum, the more accuracy is worth.
      const double share =
          std::clamp(std::sqrt(greatest_size(gradient_) / first_pull_), 1e-4, 1e-2);
      const auto found = ConjugateGradients<T>(name, h, {.tolerance = share}).run(downhill);
      if (found.reason == StopReason::indefinite || !(found.residual < 1)) return std::nullopt;
      p = found.x;
    }
    const double slope = inner_product(gradient_, p);
    return slope <= 0 && simd::is_finite(slope) ? std::optional(p) : std::nullopt;
  }

  Tensor<T> gradient_at(const Tensor<T>& x) const {
    return pins_.cleared(energy_.gradient(name, x, {}));
  }
  sparse::Matrix<T> hessian(bool project) const {
    return pins_.isolated(energy_.hessian(name, x_, {project}));
  }

  /// How far the points that a `step` moves are from the first of them, or from their start. So
  /// neither the origin nor a distant anchor matters.
  double extent(const Tensor<T>& step) const {
    const Int d = x_.numel() / x_.size(0);
    const T* const x = data_of(x_);
    T most = 0;
    for (Int i = 0, first = -1; i < x_.numel(); ++i) {
      if (data_of(step)[i] == 0) continue;
      if (first < 0) first = i - i % d;
      most =
          std::max({most, std::abs(x[i] - x[first + i % d]), std::abs(x[i] - data_of(start_)[i])});
    }
    return most;
  }

  Assembly<T>& energy_;
  const optim::NewtonOptions& options_;
  double tolerance_;
  Pins pins_;
  Tensor<T> start_;
  SparseCholesky<T> factors_;

  Tensor<T> x_;
  Tally total_;
  Tensor<T> gradient_;
  double noise_ = 0;       // the rounding error of the value
  double first_pull_ = 0;  // the size of the gradient at the start
  Int iterations_ = 0;

  bool full_step_ = false;
  Int next_exact_ = 0;  // the first iteration that may try the exact Hessian
  Int failures_ = 0;    // of those tries
  Int idle_ = 0;        // steps in a row that gained nothing
  double least_slope_ = std::numeric_limits<double>::infinity();
};

}  // namespace detail

namespace optim {

/// Minimizes `energy` from `start`, which is left as it is. The search backs away from points where
/// the energy is infinite or NaN, as a barrier needs. At the start that is an error.
template <class T, class Result, Operand X>
NewtonResult<T> newton(const Energy<T, Result>& energy, X&& start,
                       const NewtonOptions& options = {}) {
  using namespace detail;
  return Newton<T>(assembly_of(energy), plain_point<T>("newton", WEFT_FORWARD(start)), options)
      .minimize();
}

}  // namespace optim
}  // namespace weft::inline WEFT_TARGET
