// L-BFGS, with a line search for the strong Wolfe conditions.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <utility>

#include "weft/autodiff/grad.hpp"

namespace weft::inline WEFT_TARGET {
namespace optim {

struct LBFGSOptions {
  detail::NamedOnly named_only = {};
  std::int64_t max_iter = 1000;
  double tolerance_grad = 1e-7;  ///< converged when no element of the gradient is larger
  std::int64_t history_size = 10;

  /// Called with the number of each iteration and the value after it.
  std::function<void(std::int64_t, double)> callback = nullptr;
};

template <class T>
struct Minimum {
  Tensor<T> x;
  T value;
  std::int64_t iterations;
  std::int64_t evaluations;

  /// Whether the gradient met its tolerance. If not, the iterations ran out, or rounding left no
  /// step that lowers the value; `x` is the best point all the same.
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
    if (!detail::simd::is_finite(here.value) ||
        !detail::simd::is_finite(inner(here.gradient, here.gradient))) {
      fail("lbfgs", "the value or the gradient at the start is not finite");
    }
    Int iterations = 0;
    while (!converged(here) && iterations < options_.max_iter) {
      Point next = search(here, direction(here.gradient));
      if (next.step == 0) {
        // A stale history can point the wrong way, so the gradient alone gets the last word.
        if (history_.empty()) break;
        history_.clear();
        continue;
      }
      remember(here, next);
      here = std::move(next);
      ++iterations;
      if (options_.callback) options_.callback(iterations, here.value);
    }
    return {here.x, static_cast<T>(here.value), iterations, evaluations_, converged(here)};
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

  static double inner(const Tensor<T>& a, const Tensor<T>& b) { return sum(a * b).item(); }

  bool converged(const Point& p) const {
    return p.x.numel() == 0 || max(abs(p.gradient)).item() <= options_.tolerance_grad;
  }

  Point evaluate(Tensor<T> x) {
    ++evaluations_;
    auto [value, gradient] = objective_(x);
    return {std::move(x), std::move(gradient), static_cast<double>(value.item())};
  }

  /// The two-loop recursion. Without a history, the step has length 1 at most.
  Tensor<T> direction(const Tensor<T>& gradient) {
    Tensor<T> d = -gradient;
    if (history_.empty()) return d / std::max(1.0, std::sqrt(inner(d, d)));
    for (auto s = history_.rbegin(); s != history_.rend(); ++s) {
      s->weight = inner(s->step, d) / s->curvature;
      d -= s->weight * s->change;
    }
    d *= history_.back().curvature / inner(history_.back().change, history_.back().change);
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
