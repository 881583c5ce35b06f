// The method of Levenberg and Marquardt.
//
// A step p minimizes |r + J p|² + λ |D p|², where D holds the greatest lengths that the columns of
// J have had. The *damping* λ falls after a step that did as well as this model predicted, and
// rises after one that did not.
//
// A damped step may be short merely because of its damping. So when there seems to be nothing left
// to gain, the undamped step is asked, and only that can end the search as converged.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>

#include "weft/minimize/loss.hpp"
#include "weft/minimize/system.hpp"

namespace weft::inline WEFT_TARGET {
namespace optim {

/// The options of `least_squares`.
struct LeastSquaresOptions {
  detail::NamedOnly named_only = {};
  /// Which rows of `x` keep their values, or which elements.
  std::optional<Tensor<bool>> pinned = {};
  Loss loss = Loss::squared;
  double scale = 1;              ///< the size from which the loss takes a residual for an outlier
  std::int64_t max_iter = 2000;  ///< of steps that were taken
  /// Converged when no parameter would change by more than this share of itself. By default it is
  /// 1e-9 for `double`, and 1e-5 for `float`.
  std::optional<double> tolerance = {};
  double tolerance_change =
      0;  ///< converged too when the value would fall by no more than this share

  /// Called with the number of each iteration and the value after it.
  std::function<void(std::int64_t, double)> callback = nullptr;
};

}  // namespace optim

namespace detail {

/// Factors Jᵀ J, and gives the function from the number of a column of its inverse to that column.
using InverseColumns = std::function<std::function<Tensor<double>(Int)>()>;

[[noreturn]] inline void fail_undetermined(Int parameter) {
  fail("covariance", "the residuals do not determine parameter ", parameter);
}

/// The linear model of some residuals. Its vectors have an entry for each unknown.
template <class T>
class ResidualModel {
 public:
  /// Half the sum of the squares, or that of the losses.
  virtual double cost(const Tensor<T>& x) = 0;

  /// Builds the model at `x`, and sets the `gradient` and the `lengths`.
  virtual void linearize(const Tensor<T>& x) = 0;

  /// The p that minimizes |r + J p|² + |weights * p|², unless that is too ill-conditioned.
  virtual std::optional<Tensor<double>> step(const Tensor<double>& weights) = 0;

  /// Fails, and names a residual that is not finite, or whose derivatives are not.
  virtual void fail_at_start(const Tensor<T>& x, bool derivatives) = 0;

  /// For the covariance. It may outlive the model.
  virtual InverseColumns inverse() const = 0;

  Int residuals = 0;  // how many there are
  Tensor<double> gradient;
  Tensor<double> lengths;    // of the columns of J
  double least_damping = 0;  // that rounding does not swamp

 protected:
  ~ResidualModel() = default;
};

template <class T>
class Marquardt {
 public:
  Marquardt(ResidualModel<T>& model, const Tensor<T>& start,
            const optim::LeastSquaresOptions& options)
      : x(clone(start)),
        model_(model),
        options_(options),
        tolerance_(options.tolerance.value_or(sizeof(T) == 4 ? 1e-5 : 1e-9)),
        greatest_(zeros<double>(start.numel())),
        scales_(greatest_) {
    require_limits(name, options.max_iter, {tolerance_, options.tolerance_change});
    if (!(options.scale > 0 && simd::is_finite(options.scale)))
      fail(name, "scale ", options.scale, " is not positive");
    require_finite_start(name, start);
    cost = model.cost(x);
    if (!simd::is_finite(cost)) model.fail_at_start(x, false);
    if (!linearize(x)) model.fail_at_start(x, true);
  }

  StopReason minimize() {
    for (bool retried = false;; retried = true) {
      const double before = cost;
      if (!descend()) return StopReason::iterations;
      const std::optional<StopReason> reason = conclude();
      if (reason == StopReason::iterations) return *reason;
      const bool stuck = retried && cost >= before - noise();
      if ((reason || stuck) && has_lost_a_parameter()) return StopReason::singular;
      if (reason) return *reason;
      if (stuck) return is_stationary() ? StopReason::rounding : StopReason::stalled;
      // The damping rises again from the least, past every step that might do.

      damping_ = model_.least_damping;
    }
  }

  Tensor<T> x;
  double cost = 0;
  Int iterations = 0;

 private:
  static constexpr const char* name = "least_squares";
  static constexpr double epsilon = std::numeric_limits<T>::epsilon();

  struct Step {
    Tensor<double> p;
    double gain;  // that the model predicts
  };

  /// Takes damped steps until they gain nothing. Returns false if the iterations ran out.
  bool descend() {
    for (double growth = 2; cost > 0 && damping_ < 1 / (epsilon * epsilon);) {
      const std::optional<Step> step = damped(damping_);
      if (step && (step->gain <= std::max(noise(), options_.tolerance_change * cost) ||
                   is_short(*step, tolerance_)))
        break;
      if (iterations == options_.max_iter) return false;
      const double before = cost;
      if (step && take(*step, cost - 1e-3 * step->gain)) {
        const double quality = 2 * (before - cost) / step->gain - 1;
        damping_ = std::max(damping_ * std::max(1 - quality * quality * quality, 1.0 / 3),
                            model_.least_damping);
        growth = 2;
      } else {
        damping_ *= std::exchange(growth, 2 * growth);
      }
    }
    return true;
  }

  /// Asks the undamped step. It is followed for as long as it shrinks, even where the cost is too
  /// coarse to show a gain. Nothing is returned if it promises more than that.
  std::optional<StopReason> conclude() {
    for (double last = std::numeric_limits<double>::infinity(); cost > 0;) {
      scales_ = model_.lengths;  // since lengths from far away could still damp the step
      const std::optional<Step> step = undamped();
      if (!step) return std::nullopt;
      if (is_short(*step, tolerance_) || step->gain <= options_.tolerance_change * cost) break;
      if (step->gain > 4 * noise()) return std::nullopt;
      if (step->gain > 0.9 * std::exchange(last, step->gain)) return StopReason::rounding;
      if (iterations == options_.max_iter) return StopReason::iterations;
      if (!take(*step, cost + noise())) return StopReason::rounding;
    }
    return StopReason::tolerance;
  }

  std::optional<Step> damped(double damping) const {
    const Tensor<double> weights = std::sqrt(damping) * where(scales_ > 0, scales_, 1);
    const std::optional<Tensor<double>> p = model_.step(weights);
    if (!p) return std::nullopt;
    const double gain = sum(square(weights * *p) - model_.gradient * *p).item() / 2;
    return simd::is_finite(gain) ? std::optional(Step{*p, gain}) : std::nullopt;
  }

  /// As little damping as the model can solve with.
  std::optional<Step> undamped() const {
    std::optional<Step> step;
    for (double damping = model_.least_damping; !step && damping < 1; damping *= 100)
      step = damped(damping);
    return step;
  }

  /// Moves, if the cost is then below `limit` and all is finite.
  bool take(const Step& step, double limit) {
    const Tensor<T> next = x + view(step.p, x.shape());
    const double found = model_.cost(next);
    if (!(found < limit)) return false;
    if (!linearize(next)) return linearize(x), false;
    x = next, cost = found, ++iterations;
    if (options_.callback) options_.callback(iterations, cost);
    return true;
  }

  bool linearize(const Tensor<T>& at) {
    model_.linearize(at);
    if (!simd::is_finite(greatest_size(model_.lengths) + greatest_size(model_.gradient)))
      return false;
    greatest_ = maximum(greatest_, model_.lengths), scales_ = maximum(scales_, model_.lengths);
    reach_ = norm(model_.lengths * flatten(at)).item();
    return true;
  }

  /// The rounding error of the cost. That of the residuals comes from the size of what they
  /// subtract.
  double noise() const { return 4 * epsilon * (cost + std::sqrt(cost) * reach_); }

  /// A parameter that tends to 0 is measured by the others.
  bool is_short(const Step& step, double share) const {
    return all(abs(step.p) * model_.lengths <=
               share * (abs(flatten(x)) * model_.lengths + share * reach_))
        .item();
  }

  /// Whether a point that no step improves is a minimum: either the model hardly moves it, or the
  /// model is poor but no parameter alone promises a gain.
  bool is_stationary() const {
    const std::optional<Step> step = undamped();
    return (step && is_short(*step, std::max(1e-6, 100 * epsilon))) ||
           all(abs(model_.gradient) <= 4 * std::sqrt(noise()) * greatest_).item();
  }

  /// Whether the residuals no longer depend on some parameter, as when it has run off to where an
  /// exponential vanishes.
  bool has_lost_a_parameter() const {
    return std::sqrt(cost) > 16 * epsilon * reach_ &&
           any(model_.lengths * maximum(abs(flatten(x)), 1) < epsilon * std::sqrt(cost) &&
               model_.lengths < epsilon * greatest_)
               .item();
  }

  ResidualModel<T>& model_;
  const optim::LeastSquaresOptions& options_;
  double tolerance_;
  double damping_ = 1e-2;
  Tensor<double> greatest_;  // of the lengths of each column
  Tensor<double> scales_;    // D: the same, since the search last seemed to be over
  double reach_ = 0;         // how much the residuals would change if each parameter doubled
};

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
