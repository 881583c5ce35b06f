// Layers that bring activations to a mean of 0 and a variance of 1, and then scale and shift them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "weft/ops/index/gather.hpp"
#include "weft/ops/nn/arguments.hpp"
#include "weft/ops/nn/resample.hpp"
#include "weft/ops/nn/scaling.hpp"
#include "weft/ops/nn/standardize.hpp"
#include "weft/ops/reduce/norm.hpp"
#include "weft/ops/shape/pad.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `batch_norm`.
struct BatchNormOptions {
  detail::NamedOnly named_only = {};
  bool training = false;  ///< whether the batch's statistics are used, and the running ones updated
  detail::AnyReal momentum = 0.1;  ///< the batch's share in that update
  detail::AnyReal eps = 1e-5;
};

/// The options of `instance_norm`.
struct InstanceNormOptions {
  detail::NamedOnly named_only = {};
  bool use_input_stats = true;
  detail::AnyReal momentum = 0.1;
  detail::AnyReal eps = 1e-5;
};

/// The options of `layer_norm`, `rms_norm` and `group_norm`.
struct EpsOptions {
  detail::NamedOnly named_only = {};
  std::optional<double> eps =
      none;  ///< added to the variance; by default 1e-5, or for `rms_norm` the type's epsilon
};

/// The options of `local_response_norm`.
struct LocalResponseOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal alpha = 1e-4;
  detail::AnyReal beta = 0.75;
  detail::AnyReal k = 1;
};

namespace detail {

inline Dims trailing_dims(const char* operation, const Shape& shape, const Shape& trailing) {
  const Int first = rank_of(shape) - rank_of(trailing);
  if (trailing.empty() || first < 0 || splice(shape, {0, first}, {}) != trailing) {
    fail(operation, "shape ", shape, " does not end in ", trailing);
  }
  return dims_between(first, rank_of(shape));
}

/// Writes `next` into a running statistic.
template <class R>
void write_running([[maybe_unused]] const char* operation, [[maybe_unused]] R& running,
                   [[maybe_unused]] const auto& next) {
  if constexpr (Tracked<R>) {
    auto values = detached(running);
    write_running(operation, values, next);
  } else if constexpr (requires { running.data()[0] = 0; }) {
    running.copy_(next);
  } else {
    fail(operation, "the running statistics cannot be written");
  }
}

/// `batch_norm`, or with `per_image`, `instance_norm`. In training it uses the statistics of `x`
/// and updates the running ones, and otherwise it uses the running ones.
template <class X, class M, class V>
auto channel_norm(const char* operation, X&& x, M& running_mean, V& running_var, auto&& weight,
                  auto&& bias, bool per_image, const BatchNormOptions& options) {
  static_assert(Absent<M> == Absent<V>, "weft: give both running statistics, or neither");
  if (x.dim() < (per_image ? 3 : 2))
    fail(operation, "shape ", x.shape(), " is not [batch, channel, ...]");
  const auto whole = as_container(operation, WEFT_FORWARD(x));
  const Int channels = whole.size(1);
  const Shape column = channel_column(channels, whole.dim() - 2);
  const auto scale = parameter(operation, "weight", WEFT_FORWARD(weight), channels, column, 1);
  const auto shift = parameter(operation, "bias", WEFT_FORWARD(bias), channels, column, 0);
  const auto old_mean =
      detached(parameter(operation, "running mean", running_mean, channels, column, 0));
  const auto old_var =
      detached(parameter(operation, "running variance", running_var, channels, column, 1));
  const auto normalized = [&](const auto& distance, const auto& factor) {
    return rounded_like<X>(distance * eval(scale * factor) + shift);
  };
  if constexpr (Absent<M>) {
    if (!options.training)
      fail(operation, "without running statistics, those of the input must be used");
  } else {
    // A copy, since the running mean may be updated before a backward pass reads it.
    if (!options.training)
      return normalized(working(whole) - clone(old_mean), rsqrt(old_var + options.eps.value));
  }

  const Dims dims = splice(dims_between(2, whole.dim()), {}, per_image ? Dims() : Dims{0});
  const auto count = static_cast<double>(Reduced(operation, whole.shape(), dims, true).terms);
  if (count == 1)
    fail(operation, "shape ", whole.shape(), " has only one value for each statistic");
  const auto finish = [&](const auto& distance, const auto& factor,
                          [[maybe_unused]] const auto& moments) {
    auto result = normalized(distance, factor);
    if constexpr (!Absent<M>) {
      if (whole.numel() == 0) return result;
      const auto towards = [&](const auto& old, const auto& fresh) {
        return eval(lerp(flatten(old), flatten(mean(fresh, 0)), options.momentum.value));
      };
      const auto [variance, centre] = moments();
      const auto next_mean = towards(old_mean, centre);
      const auto next_var = towards(old_var, variance * (count / (count - 1)));
      // The update must be all or nothing. Everything is allocated by now, and this first write,
      // which changes nothing, fails if `running_var` cannot be written.
      write_running(operation, running_var, clone(flatten(old_var)));
      write_running(operation, running_mean, next_mean);
      write_running(operation, running_var, next_var);
    }
    return result;
  };
  return standardized<Centre::mean>(operation, whole, dims, options.eps, finish);
}

/// `local_response_norm` for extreme values: each window of channels is scaled to a peak near 1.
template <class X>
auto local_response_by_windows(const char* operation, const X& x, Int size,
                               const LocalResponseOptions& options) {
  using T = PartOf<ElementOf<X>>;
  const Int before = std::min(size / 2, x.size(1));
  const Int after = std::min((size - 1) / 2, x.size(1));
  const auto last = movedim(as_container(operation, x), 1, -1);
  const auto windows = unfold(constant_pad_nd(last, {before, after}), -1, before + after + 1, 1);
  const Tensor<T> peak = amax(abs(detached(windows)), -1);
  const Tensor<T> scale = inverse_power_of_two(clamp_min(peak, std::sqrt(std::abs(options.k))));
  const auto base =
      options.k.value * scale * scale +
      options.alpha / static_cast<double>(size) * sum(square(windows * unsqueeze(scale, -1)), -1);
  const Tensor<T> undo = pow(scale, options.beta - 0.5);
  return contiguous(
      movedim(eval(last * scale / pow(base, options.beta.value) * undo * undo), -1, 1));
}

}  // namespace detail

/// Normalizes each channel of [batch, channel, ...] over the batch. Any tensor but `x`
/// may be `none`.
auto batch_norm(Operand auto&& x, detail::OptionalOperand auto&& running_mean,
                detail::OptionalOperand auto&& running_var, detail::OptionalOperand auto&& weight,
                detail::OptionalOperand auto&& bias, const BatchNormOptions& options = {}) {
  return detail::channel_norm("batch_norm", WEFT_FORWARD(x), running_mean, running_var,
                              WEFT_FORWARD(weight), WEFT_FORWARD(bias), false, options);
}
WEFT_WITHOUT(batch_norm, BatchNormOptions, 4)
WEFT_WITHOUT(batch_norm, BatchNormOptions, 3)

/// Normalizes each channel of each image.
auto instance_norm(Operand auto&& x, detail::OptionalOperand auto&& running_mean,
                   detail::OptionalOperand auto&& running_var,
                   detail::OptionalOperand auto&& weight, detail::OptionalOperand auto&& bias,
                   const InstanceNormOptions& options = {}) {
  return detail::channel_norm(
      "instance_norm", WEFT_FORWARD(x), running_mean, running_var, WEFT_FORWARD(weight),
      WEFT_FORWARD(bias), true,
      {.training = options.use_input_stats, .momentum = options.momentum, .eps = options.eps});
}
WEFT_WITHOUT(instance_norm, InstanceNormOptions, 4)
WEFT_WITHOUT(instance_norm, InstanceNormOptions, 3)

auto instance_norm(Operand auto&& x, const InstanceNormOptions& options = {}) {
  return instance_norm(WEFT_FORWARD(x), none, none, options);
}

/// Normalizes over the last dimensions, which have `normalized_shape`, as the weight and bias do.
template <Operand X>
auto layer_norm(X&& x, const Shape& normalized_shape, detail::OptionalOperand auto&& weight,
                detail::OptionalOperand auto&& bias, const EpsOptions& options = {}) {
  using namespace detail;
  const char* name = "layer_norm";
  const auto whole = as_container(name, WEFT_FORWARD(x));
  const Dims dims = trailing_dims(name, whole.shape(), normalized_shape);
  const auto scale =
      parameter(name, "weight", WEFT_FORWARD(weight), normalized_shape, normalized_shape, 1);
  const auto shift =
      parameter(name, "bias", WEFT_FORWARD(bias), normalized_shape, normalized_shape, 0);
  return standardized<Centre::mean>(
      name, whole, dims, options.eps.value_or(1e-5),
      [&](const auto& distance, const auto& factor, const auto& /*moments*/) {
        return rounded_like<X>(distance * factor * scale + shift);
      });
}

/// Divides by the root of the mean square over the last dimensions, and does not centre.
template <Operand X>
auto rms_norm(X&& x, const Shape& normalized_shape, detail::OptionalOperand auto&& weight,
              const EpsOptions& options = {}) {
  using namespace detail;
  const char* name = "rms_norm";
  const auto whole = as_container(name, WEFT_FORWARD(x));
  const Dims dims = trailing_dims(name, whole.shape(), normalized_shape);
  const auto scale =
      parameter(name, "weight", WEFT_FORWARD(weight), normalized_shape, normalized_shape, 1);
  const double eps =
      options.eps.value_or(std::numeric_limits<PartOf<Working<RealOf<ElementOf<X>>>>>::epsilon());
  return standardized<Centre::zero>(
      name, whole, dims, eps, [&](const auto& values, const auto& factor, const auto& /*moments*/) {
        return rounded_like<X>(values * factor * scale);
      });
}

/// Splits the channels of each image into `num_groups` consecutive groups, and normalizes each.
template <Operand X>
auto group_norm(X&& x, std::int64_t num_groups, detail::OptionalOperand auto&& weight,
                detail::OptionalOperand auto&& bias, const EpsOptions& options = {}) {
  using namespace detail;
  const char* name = "group_norm";
  const Shape shape = x.shape();
  if (shape.size() < 2 || num_groups < 1 || shape[1] % num_groups != 0) {
    fail(name, "the channels of shape ", shape, " do not fall into ", num_groups, " groups");
  }
  const Shape groups{num_groups, shape[1] / num_groups};
  const Shape column = splice(channel_column(0, rank_of(shape) - 2), {0, 1}, groups);
  const auto whole = unflatten(as_container(name, WEFT_FORWARD(x)), 1, groups);
  const auto scale = parameter(name, "weight", WEFT_FORWARD(weight), shape[1], column, 1);
  const auto shift = parameter(name, "bias", WEFT_FORWARD(bias), shape[1], column, 0);
  return standardized<Centre::mean>(
      name, whole, dims_between(2, whole.dim()), options.eps.value_or(1e-5),
      [&](const auto& distance, const auto& factor, const auto& /*moments*/) {
        return view(rounded_like<X>(distance * eval(factor * scale) + shift), shape);
      });
}

// The overloads of `layer_norm`, `group_norm` and `rms_norm` that omit the bias or the weight.
#define WEFT_WITHOUT_BIAS(name, Size)                                           \
  auto name(Operand auto&& x, Size size, detail::OptionalOperand auto&& weight, \
            const EpsOptions& options = {}) {                                   \
    return name(WEFT_FORWARD(x), size, WEFT_FORWARD(weight), none, options);    \
  }
#define WEFT_WITHOUT_WEIGHT(name, Size)                                    \
  auto name(Operand auto&& x, Size size, const EpsOptions& options = {}) { \
    return name(WEFT_FORWARD(x), size, none, options);                     \
  }

WEFT_WITHOUT_BIAS(layer_norm, const Shape&)
WEFT_WITHOUT_BIAS(group_norm, std::int64_t)
WEFT_WITHOUT_WEIGHT(layer_norm, const Shape&)
WEFT_WITHOUT_WEIGHT(group_norm, std::int64_t)
WEFT_WITHOUT_WEIGHT(rms_norm, const Shape&)

#undef WEFT_WITHOUT_WEIGHT
#undef WEFT_WITHOUT_BIAS

/// x / (k + alpha * m)^beta, where m is the mean square of `size` neighbouring channels.
template <Operand X>
auto local_response_norm(X&& x, std::int64_t size, const LocalResponseOptions& options = {}) {
  using namespace detail;
  const char* name = "local_response_norm";
  if (x.dim() < 3 || size < 1)
    fail(name, "cannot take ", size, " neighbouring channels of shape ", x.shape());
  const auto whole = working(as_container(name, WEFT_FORWARD(x)));
  const Int channels = whole.size(1);
  if (powers_leave_range(whole, 2, options.k == 0))
    return rounded_like<X>(local_response_by_windows(name, whole, size, options));
  Resample<ElementOf<decltype(whole)>> neighbours(name, whole.shape(), 1, channels);
  for (Int c = 0; c < channels; ++c) {
    for (Int other = std::max<Int>(c - size / 2, 0);
         other < channels && other - c <= (size - 1) / 2; ++other) {
      neighbours.add(c, other, options.alpha / static_cast<double>(size));
    }
  }
  return rounded_like<X>(whole / pow(apply_primitive(neighbours, square(whole)) + options.k.value,
                                     options.beta.value));
}

/// `direction`, with each slice along `dim` scaled to the length that `magnitude` gives.
template <Operand V>
auto weight_norm(V&& direction, Operand auto&& magnitude, std::int64_t dim = 0) {
  using namespace detail;
  // A dimension of size 1 is added, so that even a vector has a dimension to reduce.
  const auto whole = unsqueeze(working(as_container("weight_norm", WEFT_FORWARD(direction))), -1);
  const Int d = wrap_dim("weight_norm", dim, whole.dim() - 1);
  const Dims others = splice(dims_between(0, whole.dim()), {d, d + 1}, {});
  const auto length = squeeze(frobenius_norm(whole, others, {.keepdim = true}), -1);
  return rounded_like<V>(squeeze(whole, -1) / length * WEFT_FORWARD(magnitude));
}

}  // namespace weft::inline WEFT_TARGET
