// Negative log-likelihoods of counts and of measurements.
#pragma once

#include <numbers>
#include <string_view>

#include "weft/ops/nn/loss.hpp"
#include "weft/ops/revalued.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `poisson_nll_loss`.
struct PoissonNllOptions {
  detail::NamedOnly named_only = {};
  bool log_input = true;       ///< whether the input is the logarithm of the rate
  bool full = false;           ///< whether Stirling's approximation of log(target!) is added
  detail::AnyReal eps = 1e-8;  ///< added to a rate before its logarithm is taken
  std::string_view reduction = "mean";
};

/// The options of `gaussian_nll_loss`.
struct GaussianNllOptions {
  detail::NamedOnly named_only = {};
  bool full = false;           ///< whether the constant log(2 pi) / 2 is added
  detail::AnyReal eps = 1e-6;  ///< the least variance
  std::string_view reduction = "mean";
};

namespace detail {

struct PoissonLoss : Composed<> {
  auto on_numbers(auto x, auto count) const {
    auto loss = log_input ? exp(x) - weighted("", count, x) : x - count * log(x + eps);
    if (full) {
      const auto n = where(count > 1, count, 1);
      loss = loss + where(count > 1, n * log(n) - n + 0.5 * log(2 * std::numbers::pi * n), 0);
    }
    return loss;
  }

  bool log_input;
  bool full;
  double eps;
};

}  // namespace detail

/// rate - target * log(rate), for counts `target`.
auto poisson_nll_loss(Operand auto&& input, Operand auto&& target,
                      const PoissonNllOptions& options = {}) {
  using namespace detail;
  const char* name = "poisson_nll_loss";
  const PoissonLoss rule{{}, options.log_input, options.full, options.eps};
  return pointwise_loss(name, WEFT_FORWARD(input), WEFT_FORWARD(target), options.reduction,
                        [&](const auto& x, const auto& y, double share) {
                          return apply_rule(name, rule, x, y) * share;
                        });
}

/// (log(var) + (input - target)^2 / var) / 2. `var` is a number, broadcasts to the input, or has
/// its shape without the last dimension. Where it is raised to `eps`, it keeps its derivative.
template <Operand X, Operand Y, class V>
  requires(Operand<V> || detail::Scalar<V>)
auto gaussian_nll_loss(X&& input, Y&& target, V&& var, const GaussianNllOptions& options = {}) {
  using namespace detail;
  using T = Working<RealOf<CommonElement<X, Y, V>>>;
  const char* name = "gaussian_nll_loss";
  const Shape shape = input.shape();
  auto given = convert_to<ContainerFor<T, V>>(WEFT_FORWARD(var));
  if (given.dim() > 0 && given.dim() == rank_of(shape) - 1) given = unsqueeze(given, -1);
  if (Shape both = shape; (given.dim() != 0 && given.dim() != rank_of(shape)) ||
                          !broadcast_into(both, given.shape()) || both != shape)
    fail(name, "variances of shape ", given.shape(), " do not fit an input of shape ", shape);
  if (any(given < 0).item()) fail(name, "a variance is negative");
  const auto variance = with_derivatives_of(
      eval(clamp_min(detached(given), options.eps.value)), [](const auto& same) { return same; },
      given);
  const auto x = working(as_container(name, WEFT_FORWARD(input)));
  const auto y = working(as_container(name, WEFT_FORWARD(target)));
  const double constant = options.full ? std::log(2 * std::numbers::pi) : 0;
  const auto terms_times = [&](double share) {
    return (log(variance) + constant) * (share / 2) + (x - y) * (share / 2) * ((x - y) / variance);
  };
  return reduced_loss<CommonElement<X, Y, V>>(name, terms_times, options.reduction,
                                              terms_times(1).numel());
}

}  // namespace weft::inline WEFT_TARGET
