// Attention with several heads, and its projections.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "weft/modules/linear.hpp"
#include "weft/ops/nn/attention.hpp"

namespace weft::inline WEFT_TARGET {
namespace nn {

/// The options of `MultiheadAttention`.
struct MultiheadOptions {
  detail::NamedOnly named_only = {};
  double dropout = 0;
  bool bias = true;
  bool batch_first = false;
};

/// What a call of `MultiheadAttention` hides from its queries.
struct AttentionMasks {
  detail::NamedOnly named_only = {};
  /// Of [batch, keys], or [keys]. As in PyTorch's module, `true` hides a key.
  std::optional<Tensor<bool>> key_padding_mask = {};
  /// Of [queries, keys], or [batch * heads, queries, keys]. Here too `true` hides a key.
  std::optional<Tensor<bool>> attn_mask = {};
  bool is_causal = false;
};

/// PyTorch's `MultiheadAttention`, for queries, keys and values of one size. A call gives only the
/// output, and not the weights.
template <class P = Var<float>>
struct MultiheadAttention {
  /// The heads divide `embed_dim`.
  MultiheadAttention(std::int64_t embed_dim, std::int64_t heads,
                     const MultiheadOptions& settings = {})
      : in_proj_weight(detail::uniform_parameter<detail::Unpacked<P>>(
            {3 * embed_dim, embed_dim}, std::sqrt(1.5) * detail::usual_bound(embed_dim))),
        in_proj_bias(detail::constant_parameter<detail::Unpacked<P>>(3 * embed_dim, 0)),
        out_proj(embed_dim, embed_dim, {.bias = settings.bias}),
        num_heads(heads),
        options(settings) {
    if (heads < 1 || embed_dim % heads != 0)
      detail::fail(name, heads, " heads do not divide ", embed_dim);
    if (out_proj.bias) detach(*out_proj.bias).zero_();
  }

  /// The arguments are [time, batch, size], or with `batch_first` [batch, time, size], or
  /// [time, size].
  auto operator()(Operand auto&& query, Operand auto&& key, Operand auto&& value,
                  const AttentionMasks& masks = {}) const {
    const std::int64_t rank = query.dim();
    if ((rank != 2 && rank != 3) || key.dim() != rank || value.dim() != rank)
      detail::fail(name, "shapes ", query.shape(), ", ", key.shape(), " and ", value.shape(),
                   " are not those of sequences");
    const std::int64_t time = rank == 3 && options.batch_first ? 1 : 0;
    const std::int64_t size = in_proj_weight.size(1);
    const auto heads_of = [&](auto&& x, std::int64_t which) {
      const auto y = linear(WEFT_FORWARD(x), narrow(in_proj_weight, 0, which * size, size),
                            narrow(in_proj_bias, 0, which * size, size));
      return movedim(unflatten(y, -1, {num_heads, size / num_heads}), time, -2);
    };
    const auto q = heads_of(WEFT_FORWARD(query), 0);
    const auto y = scaled_dot_product_attention(
        q, heads_of(WEFT_FORWARD(key), 1), heads_of(WEFT_FORWARD(value), 2), visible(masks),
        {.dropout_p = training ? options.dropout : 0, .is_causal = masks.is_causal});
    return out_proj(flatten(movedim(y, -2, time), -2));
  }

  /// Lists its tensors and its mode.
  void parts(Parts& list) {
    list("in_proj_weight", in_proj_weight);
    if (options.bias) list("in_proj_bias", in_proj_bias);
    list("out_proj", out_proj), list.mode(training);
  }

  detail::Unpacked<P> in_proj_weight;
  detail::Unpacked<P> in_proj_bias;
  Linear<P> out_proj;
  std::int64_t num_heads;
  MultiheadOptions options;
  bool training = true;

 private:
  using Mask = Tensor<detail::Deferred<bool, P>>;
  static constexpr const char* name = "MultiheadAttention";

  Mask visible(const AttentionMasks& masks) const {
    Mask seen = full<typename Mask::value_type>({}, true);
    if (const std::optional<Mask>& hidden = masks.attn_mask)
      seen = !(hidden->dim() == 3 && hidden->size(0) != num_heads
                   ? unflatten(*hidden, 0, {-1, num_heads})
                   : *hidden);
    if (const std::optional<Mask>& hidden = masks.key_padding_mask)
      seen = seen && !unsqueeze(unsqueeze(*hidden, -2), -2);
    return seen;
  }
};

}  // namespace nn
}  // namespace weft::inline WEFT_TARGET
