// L-BFGS, with a line search for the strong Wolfe conditions.
//
//     auto found = optim::lbfgs([&](auto p) { return sum(square(p - target)); }, start);
//
// Each iteration turns the gradient into a direction, using the last few steps and the changes of
// the gradient over them as an estimate of the inverse Hessian. It then searches along that line
// for a point where the value has dropped enough and the slope has flattened. If there is none, it
// tries steepest descent, and then a descent scaled by the size of each variable. If those fail
// too, it stops, and reports whether rounding was the cause.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <utility>

#include "weft/autodiff/transforms/grad.hpp"

namespace weft::inline WEFT_TARGET {
namespace optim {

/// The options of `lbfgs`.
struct LBFGSOptions {
  detail::NamedOnly named_only = {};
  std::int64_t max_iter = 1000;
  double tolerance_grad = 1e-7;  ///< converged when no element of the gradient is larger
  std::int64_t history_size = 10;

  /// Called with the number of each iteration and the value after it.
  std::function<void(std::int64_t, double)> callback = nullptr;
};

/// The result of `lbfgs`: the best point, the value there, and the work that it took.
template <class T>
struct Minimum {
  Tensor<T> x;
  T value;
  std::int64_t iterations;
  std::int64_t evaluations;

  /// Whether the gradient met its tolerance, or `x` is a smooth minimum as far as rounding can
  /// tell. If not, the iterations ran out, or no step lowers the value although the gradient says
  /// that one should; `x` is the best point all the same.
  bool converged;
};

}  // namespace optim

namespace detail {

template <class T, class Objective>
class Lbfgs {
 public:
  Lbfgs(const Objective& objective, const optim::LBFGSOptions& options)
      : objective_(objective), options_(options) {}

  optim::Minimum<T> minimize(Tensor<T> start) {
    Point here = evaluate(std::move(start));
    if (!simd::is_finite(here.value) || !all(isfinite(here.gradient)).item())
      fail("lbfgs", "the value or the gradient at the start is not finite");
    Int iterations = 0;
    bool stuck = false;
    while (!meets_tolerance(here) && iterations < options_.max_iter) {
      Point next = search(here, direction(here.gradient));
      // If the search fails, first drop the history, which may be stale. Then try a direction that
      // allows for variables of very different scales.
      if (next.step == 0 && !history_.empty()) {
        history_.clear();
        continue;
      }
      if (next.step == 0) next = search(here, relative_direction(here));
      stuck = next.step == 0;
      if (stuck) break;
      remember(here, next);
      here = std::move(next);
      ++iterations;
      if (options_.callback) options_.callback(iterations, here.value);
    }
    const bool converged = stuck ? limited_by_rounding(here) : meets_tolerance(here);
    return {here.x, static_cast<T>(here.value), iterations, evaluations_, converged};
  }

 private:
  struct Point {
    Tensor<T> x;
    Tensor<T> gradient;
    double value;
    double step = 0;   // along the line that is being searched
    double slope = 0;  // and the derivative along it
  };

  struct Secant {
    Tensor<T> step;
    Tensor<T> change;  // of the gradient
    double curvature;  // their inner product
    double weight = 0;
  };

  static double inner(const Tensor<T>& a, const Tensor<T>& b) {
    return sum(cast<double>(a) * b).item();
  }

  static double peak(const Tensor<T>& x) { return x.numel() == 0 ? 0.0 : max(abs(x)).item(); }

  /// The 2-norm, computed so that it is right even where its square leaves the range.
  static double length(const Tensor<T>& x) {
    const double squared = inner(x, x);
    if (squared > 0x1p-900 && squared < 0x1p900) return std::sqrt(squared);
    const double top = peak(x);
    return top * std::sqrt(sum(square(cast<double>(x) / top)).item());
  }

  bool meets_tolerance(const Point& p) const { return peak(p.gradient) <= options_.tolerance_grad; }

  /// The direction of steepest descent when each variable is measured relative to its own size, or
  /// to 1 if it is 0. A step of 1 changes some variable by its whole size.
  static Tensor<T> relative_direction(const Point& p) {
    using Real = Deferred<double, T>;
    const Tensor<Real> size = where(p.x == 0, 1, abs(cast<Real>(p.x)));
    const Tensor<Real> pull = cast<Real>(p.gradient) / peak(p.gradient) * size;
    return -pull / max(abs(pull)).item() * size;
  }

  /// Whether rounding is the reason that no step lowers the value at `p`. If so, the slope turns
  /// upwards within a step that is negligible for `x` or for the value, and goes on rising. It does
  /// not turn next to a region of NaN or with a wrong gradient, and does not go on rising
  /// at a kink.
  bool limited_by_rounding(const Point& p) {
    const double negligible = std::sqrt(static_cast<double>(std::numeric_limits<T>::epsilon()));
    const Tensor<T> d = relative_direction(p);
    const double start = inner(p.gradient, d);
    const auto slope_at = [&](double step) { return inner(evaluate(p.x + step * d).gradient, d); };
    double step = negligible;
    double slope = slope_at(step);
    for (int trial = 0; trial < 40 && slope < 0; ++trial) {
      step *= 4;
      if (-start * step > negligible * std::abs(p.value)) return false;
      slope = slope_at(step);
    }
    return slope >= 0 && slope_at(4 * step) - start > 2 * (slope - start);
  }

  Point evaluate(Tensor<T> x) {
    ++evaluations_;
    auto [value, gradient] = objective_(x);
    return {std::move(x), std::move(gradient), static_cast<double>(value.item())};
  }

  /// The two-loop recursion. Without a history, the step has length 1 at most.
  Tensor<T> direction(const Tensor<T>& gradient) {
    Tensor<T> d = -gradient;
    if (history_.empty()) return cast<double>(d) / std::max(1.0, length(d));
    for (auto s = history_.rbegin(); s != history_.rend(); ++s) {
      s->weight = inner(s->step, d) / s->curvature;
      d -= s->weight * s->change;
    }
    const double change = length(history_.back().change);
    d *= history_.back().curvature / change / change;
    for (const Secant& s : history_) d -= (inner(s.change, d) / s.curvature - s.weight) * s.step;
    return d;
  }

  void remember(const Point& from, const Point& to) {
    Secant secant{to.x - from.x, to.gradient - from.gradient, 0};
    secant.curvature = inner(secant.step, secant.change);
    if (!(secant.curvature > 0)) return;
    if (std::ssize(history_) == options_.history_size) history_.erase(history_.begin());
    history_.push_back(std::move(secant));
  }

  /// The minimum of the cubic through two points, kept well inside the interval between them.
  static double interpolate(const Point& a, const Point& b) {
    const double width = b.step - a.step;
    const double bend = a.slope + b.slope - 3 * (b.value - a.value) / width;
    const double root = std::copysign(std::sqrt(bend * bend - a.slope * b.slope), width);
    const double back = (b.slope + root - bend) / (b.slope - a.slope + 2 * root);
    return b.step - width * (detail::simd::is_finite(back) ? std::clamp(back, 0.1, 0.9) : 0.5);
  }

  /// Steps outwards until a minimum is bracketed, and then narrows the bracket. `best` is always
  /// the lowest point that decreased enough. If there is none, the result has step 0.
  Point search(Point origin, const Tensor<T>& d) {
    constexpr double decrease = 1e-4;
    constexpr double flatness = 0.9;
    origin.step = 0;
    origin.slope = inner(origin.gradient, d);
    Point best = origin;
    Point beyond = origin;
    bool bracketed = false;
    for (int trial = 0; trial < 40 && origin.slope < 0; ++trial) {
      const double step = bracketed ? interpolate(best, beyond) : std::max(1.0, 4 * best.step);
      Point p = evaluate(origin.x + step * d);
      p.step = step;
      p.slope = inner(p.gradient, d);
      if (!(p.value <= origin.value + decrease * step * origin.slope && p.value < best.value &&
            detail::simd::is_finite(p.slope))) {
        beyond = std::move(p);
        bracketed = true;
        continue;
      }
      if (std::abs(p.slope) <= -flatness * origin.slope) return p;
      if (p.slope * (bracketed ? beyond.step - best.step : 1) >= 0) {
        beyond = best;
        bracketed = true;
      }
      best = std::move(p);
    }
    return best;
  }

  const Objective& objective_;
  const optim::LBFGSOptions& options_;
  Vector<Secant> history_;
  Int evaluations_ = 0;
};

}  // namespace detail

namespace optim {

/// Minimizes the scalar `f`, a generic lambda of one tensor, from `start`, which is left as it is.
/// The search backs away from points where `f` is infinite or NaN.
template <class F, Operand X>
Minimum<detail::ElementOf<X>> lbfgs(F f, X&& start, const LBFGSOptions& options = {}) {
  if (options.history_size < 1) detail::fail("lbfgs", "history_size must be at least 1");
  const auto objective = value_and_grad(std::move(f));
  return detail::Lbfgs<detail::ElementOf<X>, decltype(objective)>(objective, options)
      .minimize(detail::copy_of(WEFT_FORWARD(start)));
}

}  // namespace optim
}  // namespace weft::inline WEFT_TARGET
