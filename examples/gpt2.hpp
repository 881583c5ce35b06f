// GPT-2 for inference, with a cache of keys and values. Its matrices are packed as `W`.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>
#include <weft/nn.hpp>

namespace gpt2 {

using namespace weft;

/// Gives a tensor by the name that Hugging Face's checkpoints have for it, such as "wte.weight".
using Weights = std::function<Tensor<float>(const std::string& name)>;

inline constexpr std::int64_t head_size = 64;

template <class W>
struct Dense {
  /// The checkpoints hold their matrices as [inputs, outputs].
  Dense(const Weights& weights, const std::string& name)
      : weight(t(weights(name + ".weight"))), bias(weights(name + ".bias")) {}

  Tensor<float> operator()(const Tensor<float>& x, const auto&... then) const {
    return linear(x, weight, bias, then...);
  }

  PackedWeight<W> weight;
  Tensor<float> bias;
};

struct Norm {
  Norm(const Weights& weights, const std::string& name)
      : weight(weights(name + ".weight")), bias(weights(name + ".bias")) {}

  Tensor<float> operator()(const Tensor<float>& x) const {
    return layer_norm(x, weight.shape(), weight, bias);
  }

  Tensor<float> weight;
  Tensor<float> bias;
};

template <class W>
struct Block {
  Block(const Weights& weights, const std::string& name)
      : norm1(weights, name + ".ln_1"),
        norm2(weights, name + ".ln_2"),
        project(weights, name + ".attn.c_attn"),
        merge(weights, name + ".attn.c_proj"),
        widen(weights, name + ".mlp.c_fc"),
        shrink(weights, name + ".mlp.c_proj") {}

  /// `x` is [new tokens, size]. `cache` is [2, heads, all tokens, head size], and ends with theirs.
  Tensor<float> operator()(const Tensor<float>& x, const Tensor<float>& cache) const {
    const std::int64_t count = x.size(0);
    const Tensor qkv = permute(view(project(norm1(x)), {count, 3, -1, head_size}), 1, 2, 0, 3);
    narrow(cache, 2, cache.size(2) - count, count) = qkv[Slice(1, 3)];
    const Tensor heads = scaled_dot_product_attention(qkv[0], cache[0], cache[1],
                                                      {.is_causal = true, .lower_right = true});
    const Tensor y = merge(reshape(transpose(heads, 0, 1), x.shape()), x);
    return shrink(widen(norm2(y), nn::GELU("tanh")), y);
  }

  Norm norm1, norm2;
  Dense<W> project, merge, widen, shrink;
};

template <class W>
class Model {
 public:
  Model(const Weights& weights, int layers)
      : words_(weights("wte.weight")),
        places_(weights("wpe.weight")),
        norm_(weights, "ln_f"),
        head_(words_),
        cache_(zeros({layers, 2, words_.size(1) / head_size, places_.size(0), head_size})) {
    for (int i = 0; i < layers; ++i) blocks_.emplace_back(weights, "h." + std::to_string(i));
  }

  /// The most tokens that a text may have.
  std::int64_t context() const { return places_.size(0); }

  /// The logits of the token after `tokens`, which follow the `seen` ones of earlier calls.
  Tensor<float> next(const Tensor<std::int64_t>& tokens, std::int64_t seen) {
    Tensor x = embedding(tokens, words_) + narrow(places_, 0, seen, tokens.numel());
    for (std::int64_t i = 0; const Block<W>& block : blocks_)
      x = block(x, narrow(cache_[i++], 2, 0, seen + tokens.numel()));
    return linear(norm_(x[-1]), head_);
  }

 private:
  Tensor<float> words_;
  Tensor<float> places_;
  std::vector<Block<W>> blocks_;
  Norm norm_;
  PackedWeight<W> head_;
  Tensor<float> cache_;
};

}  // namespace gpt2
