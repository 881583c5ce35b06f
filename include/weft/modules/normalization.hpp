// Normalizations that hold their scales, their shifts and their running statistics.
#pragma once

#include <cstdint>
#include <optional>

#include "weft/modules/linear.hpp"
#include "weft/ops/nn/normalization.hpp"

namespace weft::inline WEFT_TARGET {
namespace nn {

/// The options of `LayerNorm`.
struct LayerNormOptions {
  detail::NamedOnly named_only = {};
  double eps = 1e-5;
  bool elementwise_affine = true;
  bool bias = true;
};

/// The options of `RMSNorm`.
struct RMSNormOptions {
  detail::NamedOnly named_only = {};
  std::optional<double> eps = none;
  bool elementwise_affine = true;
};

/// The options of `GroupNorm`.
struct GroupNormOptions {
  detail::NamedOnly named_only = {};
  double eps = 1e-5;
  bool affine = true;
};

/// The options of `BatchNorm`.
struct BatchNormOptions {
  detail::NamedOnly named_only = {};
  double eps = 1e-5;
  double momentum = 0.1;
  bool affine = true;
  bool track_running_stats = true;
};

/// The options of `InstanceNorm`.
struct InstanceNormOptions {
  detail::NamedOnly named_only = {};
  double eps = 1e-5;
  bool affine = false;
};

}  // namespace nn

namespace detail {

/// The scale and the shift of a normalization. Those that are not learnt stay 1 and 0, unlisted.
template <class P>
class Affine {
 public:
  /// Lists its tensors.
  void parts(nn::Parts& list) {
    if (scales_) list("weight", weight);
    if (shifts_) list("bias", bias);
  }

  Unpacked<P> weight;
  Unpacked<P> bias;

 protected:
  Affine(const Shape& shape, bool scales, bool shifts)
      : weight(constant_parameter<Unpacked<P>>(shape, 1)),
        bias(constant_parameter<Unpacked<P>>(shape, 0)),
        scales_(scales),
        shifts_(shifts) {}

 private:
  bool scales_;
  bool shifts_;
};

}  // namespace detail

namespace nn {

/// `layer_norm` over the last dimensions, which have this shape.
template <class P = Var<float>>
struct LayerNorm : detail::Affine<P> {
  /// The scale starts as 1 and the shift as 0, in all normalizations.
  explicit LayerNorm(const Shape& normalized_shape, const LayerNormOptions& options = {})
      : LayerNorm::Affine(normalized_shape, options.elementwise_affine,
                          options.elementwise_affine && options.bias),
        eps(options.eps) {}

  /// The normalized `x`.
  auto operator()(Operand auto&& x) const {
    return layer_norm(WEFT_FORWARD(x), this->weight.shape(), this->weight, this->bias,
                      {.eps = eps});
  }

  double eps;
};

/// `rms_norm` over the last dimensions.
template <class P = Var<float>>
struct RMSNorm : detail::Affine<P> {
  /// Those dimensions have this shape.
  explicit RMSNorm(const Shape& normalized_shape, const RMSNormOptions& options = {})
      : RMSNorm::Affine(normalized_shape, options.elementwise_affine, false), eps(options.eps) {}

  /// The normalized `x`.
  auto operator()(Operand auto&& x) const {
    return rms_norm(WEFT_FORWARD(x), this->weight.shape(), this->weight, {.eps = eps});
  }

  std::optional<double> eps;
};

/// `group_norm`.
template <class P = Var<float>>
struct GroupNorm : detail::Affine<P> {
  /// The groups divide the channels.
  GroupNorm(std::int64_t groups, std::int64_t num_channels, const GroupNormOptions& options = {})
      : GroupNorm::Affine(num_channels, options.affine, options.affine),
        num_groups(groups),
        eps(options.eps) {}

  /// The normalized `x`.
  auto operator()(Operand auto&& x) const {
    return group_norm(WEFT_FORWARD(x), num_groups, this->weight, this->bias, {.eps = eps});
  }

  std::int64_t num_groups;
  double eps;
};

/// `instance_norm` of [batch, channel, ...], in any number of dimensions.
template <class P = Var<float>>
struct InstanceNorm : detail::Affine<P> {
  /// It has no running statistics.
  explicit InstanceNorm(std::int64_t num_features, const InstanceNormOptions& options = {})
      : InstanceNorm::Affine(num_features, options.affine, options.affine), eps(options.eps) {}

  /// The normalized `x`.
  auto operator()(Operand auto&& x) const {
    return instance_norm(WEFT_FORWARD(x), none, none, this->weight, this->bias, {.eps = eps});
  }

  double eps;
};

/// `batch_norm` of [batch, channel, ...], in any number of dimensions.
template <class P = Var<float>>
struct BatchNorm : detail::Affine<P> {
  /// The running mean starts as 0, and the variance as 1.
  explicit BatchNorm(std::int64_t num_features, const BatchNormOptions& settings = {})
      : BatchNorm::Affine(num_features, settings.affine, settings.affine),
        running_mean(clone(detach(this->bias))),
        running_var(clone(detach(this->weight))),
        options(settings) {}

  /// The normalized `x`. In training, this writes the running statistics.
  auto operator()(Operand auto&& x) const {
    if (!options.track_running_stats)
      return batch_norm(WEFT_FORWARD(x), none, none, this->weight, this->bias,
                        {.training = true, .eps = options.eps});
    auto y = batch_norm(WEFT_FORWARD(x), running_mean, running_var, this->weight, this->bias,
                        {.training = training, .momentum = options.momentum, .eps = options.eps});
    if (training) ++num_batches_tracked();
    return y;
  }

  /// Lists its tensors and its mode.
  void parts(Parts& list) {
    BatchNorm::Affine::parts(list), list.mode(training);
    if (!options.track_running_stats) return;
    list("running_mean", running_mean), list("running_var", running_var),
        list("num_batches_tracked", num_batches_tracked);
  }

  Tensor<detail::ElementOf<detail::Unpacked<P>>> running_mean;
  Tensor<detail::ElementOf<detail::Unpacked<P>>> running_var;
  Tensor<std::int64_t> num_batches_tracked = zeros<detail::Deferred<std::int64_t, P>>({});
  BatchNormOptions options;
  bool training = true;
};

}  // namespace nn
}  // namespace weft::inline WEFT_TARGET
