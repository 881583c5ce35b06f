// The linear layer and the embedding, and how any module holds its weights.
//
// A module's template argument `P` is the type of its weight: a `Var` to train it, and a `Tensor`
// or a `PackedWeight` only to run it. So a model that is a template on `P` serves all three.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>

#include "weft/modules/parts.hpp"
#include "weft/ops/nn/embedding.hpp"
#include "weft/ops/nn/linear.hpp"
#include "weft/ops/random/continuous.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The type of the parameters that have no packed form.
template <class P>
struct UnpackedOf : std::type_identity<P> {
  static_assert(Operand<P>,
                "weft: name the type of a module's weight, as in nn::Linear<Var<float>>");
};
template <class W>
struct UnpackedOf<PackedWeight<W>> : std::type_identity<Tensor<float>> {};

template <class P>
using Unpacked = typename UnpackedOf<P>::type;

template <class P>
P constant_parameter(const Shape& shape, double value) {
  return P(full<ElementOf<P>>(shape, value));
}

template <class P>
P uniform_parameter(const Shape& shape, double bound,
                    [[maybe_unused]] const PackOptions& options = {}) {
  using T = ElementOf<Unpacked<P>>;
  const Tensor<T> values = uniform_real<Working<T>>(-bound, bound, shape);
  if constexpr (is_packed_weight<P>) return P(values, options);
  if constexpr (!is_packed_weight<P>) return P(values);
}

/// PyTorch's bound on the first weights and biases of a layer whose outputs have so many inputs.
inline double usual_bound(Int fan_in) {
  return fan_in > 0 ? 1 / std::sqrt(static_cast<double>(fan_in)) : 0;
}

}  // namespace detail

namespace nn {

/// The options of `Linear`.
struct LinearOptions {
  detail::NamedOnly named_only = {};
  bool bias = true;
};

/// `linear`, with its weight and its bias.
template <class P = Var<float>>
struct Linear {
  /// It starts with PyTorch's random values, as all modules do.
  Linear(std::int64_t in_features, std::int64_t out_features, const LinearOptions& options = {})
      : weight(detail::uniform_parameter<P>({out_features, in_features},
                                            detail::usual_bound(in_features))) {
    if (options.bias)
      bias = detail::uniform_parameter<detail::Unpacked<P>>(out_features,
                                                            detail::usual_bound(in_features));
  }

  /// As for `linear`, a residual and an activation may follow `x`.
  auto operator()(Operand auto&& x, auto&&... then) const {
    return bias ? linear(WEFT_FORWARD(x), weight, *bias, WEFT_FORWARD(then)...)
                : linear(WEFT_FORWARD(x), weight, none, WEFT_FORWARD(then)...);
  }

  /// Lists its tensors.
  void parts(Parts& list) { list("weight", weight), list("bias", bias); }

  P weight;
  std::optional<detail::Unpacked<P>> bias;
};

/// `embedding`, with its table.
template <class P = Var<float>>
struct Embedding {
  /// The rows are standard normal, but that of `padding_idx` is 0.
  Embedding(std::int64_t num_embeddings, std::int64_t embedding_dim,
            const EmbeddingOptions& settings = {})
      : weight(randn<detail::ElementOf<detail::Unpacked<P>>>({num_embeddings, embedding_dim})),
        options(settings) {
    if (options.padding_idx) detach(weight)[options.padding_idx->value].zero_();
  }

  /// The rows of these `indices`.
  auto operator()(Operand auto&& indices) const {
    return embedding(WEFT_FORWARD(indices), weight, options);
  }

  /// Lists its table.
  void parts(Parts& list) { list("weight", weight); }

  detail::Unpacked<P> weight;
  EmbeddingOptions options;
};

}  // namespace nn
}  // namespace weft::inline WEFT_TARGET
