// First values for a weight, which keep the size of signals from layer to layer.
#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>

#include "weft/ops/random/continuous.hpp"

namespace weft::inline WEFT_TARGET {
namespace nn::init {

/// The options of `xavier_uniform_` and `xavier_normal_`.
struct XavierOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal gain = 1;
  detail::AnyGenerator generator = {};
};

/// The options of `kaiming_uniform_` and `kaiming_normal_`.
struct KaimingOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal a = 0;             ///< the negative slope of "leaky_relu"
  std::string_view mode = "fan_in";  ///< or "fan_out"
  /// Or "relu", "tanh", "selu", "sigmoid" or "linear".
  std::string_view nonlinearity = "leaky_relu";
  detail::AnyGenerator generator = {};
};

}  // namespace nn::init

namespace detail {

template <class X>
concept Refillable = role_of<X> == Role::container;

/// How many outputs (`dim` 0) or inputs (`dim` 1) a weight joins to each unit of the other side.
inline double fan(const char* operation, const Shape& weight, Int dim) {
  if (weight.size() < 2)
    fail(operation, "a weight of shape ", weight, " has no inputs and outputs");
  auto count = static_cast<double>(weight[dim]);
  for (Int d = 2; d < std::ssize(weight); ++d) count *= static_cast<double>(weight[d]);
  return std::max(count, 1.0);
}

inline double deviation_for(const char* operation, const Shape& weight,
                            const nn::init::XavierOptions& options) {
  return options.gain * std::sqrt(2 / (fan(operation, weight, 0) + fan(operation, weight, 1)));
}

inline double deviation_for(const char* operation, const Shape& weight,
                            const nn::init::KaimingOptions& options) {
  if (options.mode != "fan_in" && options.mode != "fan_out")
    fail(operation, "the mode \"", options.mode, "\" is neither \"fan_in\" nor \"fan_out\"");
  const double unit = 1 / std::sqrt(fan(operation, weight, options.mode == "fan_in" ? 1 : 0));
  const std::string_view after = options.nonlinearity;
  if (after == "leaky_relu") return unit * std::sqrt(2 / (1 + options.a * options.a));
  if (after == "relu") return unit * std::sqrt(2);
  if (after == "tanh") return unit * 5 / 3;
  if (after == "selu") return unit * 3 / 4;
  if (after == "sigmoid" || after == "linear") return unit;
  fail(operation, "no gain is known for the nonlinearity \"", after, "\"");
}

void draw_uniform_weight(const char* operation, const auto& weight, const auto& options) {
  const double bound = std::sqrt(3) * deviation_for(operation, weight.shape(), options);
  uniform_(detach(weight), -bound, bound, {.generator = options.generator});
}

void draw_normal_weight(const char* operation, const auto& weight, const auto& options) {
  normal_(detach(weight), 0, deviation_for(operation, weight.shape(), options),
          {.generator = options.generator});
}

}  // namespace detail

namespace nn::init {

/// Fills a weight, which may be a `Var`, with uniform numbers of Glorot and Bengio's variance.
void xavier_uniform_(const detail::Refillable auto& weight, const XavierOptions& options = {}) {
  detail::draw_uniform_weight("xavier_uniform_", weight, options);
}

/// The same with normal numbers.
void xavier_normal_(const detail::Refillable auto& weight, const XavierOptions& options = {}) {
  detail::draw_normal_weight("xavier_normal_", weight, options);
}

/// Fills a weight, which may be a `Var`, with uniform numbers of the variance of He and others.
void kaiming_uniform_(const detail::Refillable auto& weight, const KaimingOptions& options = {}) {
  detail::draw_uniform_weight("kaiming_uniform_", weight, options);
}

/// The same with normal numbers.
void kaiming_normal_(const detail::Refillable auto& weight, const KaimingOptions& options = {}) {
  detail::draw_normal_weight("kaiming_normal_", weight, options);
}

}  // namespace nn::init
}  // namespace weft::inline WEFT_TARGET
