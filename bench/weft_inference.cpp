// Weft's entries for running trained networks. with_onnxruntime.py has the same weights and inputs.
#include <cmath>
#include <string>
#include <vector>

#include "../examples/gpt2.hpp"
#include "weft.hpp"

namespace bench {
namespace {

using Packed = PackedWeight<float>;

/// Weights that keep the size of what they multiply.
Tensor<float> weights(const Shape& shape, int seed, std::int64_t terms) {
  return input(shape, seed, 1 / std::sqrt(static_cast<double>(terms)));
}

template <class P>
struct Dense {
  Dense(std::int64_t in, std::int64_t out, int seed)
      : weight(weights({out, in}, seed, in)), bias(input(out, seed, 0.1)) {}
  Tensor<float> operator()(const Tensor<float>& x, const auto&... then) const {
    return linear(x, weight, bias, then...);
  }

  P weight;
  Tensor<float> bias;
};

template <class P, int Batch>
void policy(Heat& heat) {
  const Dense<P> first(64, 256, 2), second(256, 256, 3), third(256, 16, 4);
  const Tensor x = input({Batch, 64}, 1, 1);
  assign(heat, [&] { return third(second(first(x, nn::ReLU()), nn::ReLU())); });
}

void gru_step(Heat& heat) {
  const Dense<Tensor<float>> of_input(64, 192, 2), of_state(64, 192, 3);
  const Tensor x = input({1, 64}, 1, 1), h = input({1, 64}, 4, 1);
  assign(heat, [&] {
    return gru_cell(x, h, of_input.weight, of_state.weight, of_input.bias, of_state.bias);
  });
}

struct Encoder {
  explicit Encoder(int seed)
      : project(384, 1152, seed),
        merge(384, 384, seed + 1),
        widen(384, 1536, seed + 2),
        shrink(1536, 384, seed + 3) {}

  Tensor<float> operator()(const Tensor<float>& x) const {
    const Tensor qkv = permute(view(project(x), {-1, 3, 12, 32}), 1, 2, 0, 3);
    const Tensor heads = scaled_dot_product_attention(qkv[0], qkv[1], qkv[2]);
    const Tensor y =
        layer_norm(merge(reshape(transpose(heads, 0, 1), x.shape()), x), 384, scale, merge.bias);
    return layer_norm(shrink(widen(y, nn::GELU()), y), 384, scale, shrink.bias);
  }

  Dense<Packed> project, merge, widen, shrink;
  Tensor<float> scale = 1 + input(384, 1, 0.1);
};

template <int Tokens>
void minilm(Heat& heat) {
  static const std::vector<Encoder> layers{Encoder(2),  Encoder(6),  Encoder(10),
                                           Encoder(14), Encoder(18), Encoder(22)};
  const Tensor embedded = input({Tokens, 384}, 1, 1);
  assign(heat, [&] {
    Tensor x = embedded;
    for (const Encoder& layer : layers) x = layer(x);
    return x;
  });
}

/// The shapes are distilgpt2's. The answers differ with the type, so none is reported.
template <class W>
void next_token(Heat& heat) {
  static gpt2::Model<W> model(
      [](const std::string& name) {
        const std::int64_t out = name.find("c_attn") != name.npos ? 2304
                                 : name.find("c_fc") != name.npos ? 3072
                                                                  : 768;
        if (name.starts_with("w")) return input({name == "wte.weight" ? 50257 : 1024, 768}, 1, 0.1);
        if (name.ends_with("bias") || name.find("ln_") != name.npos) return input(out, 2, 1);
        return input({name.find("mlp.c_proj") != name.npos ? 3072 : 768, out}, 3, 0.03);
      },
      6);
  const Tensor token = indices(1, 1);
  heat.time([&] { model.next(token, 32); });
  heat.report(token.data(), 1);
}

/// Adds up as many numbers as the model's matrices have.
void read_weights(Heat& heat) {
  static const Tensor all = input(768 * (50257 + 6 * 12 * 768), 1);
  heat.time([&] { sum(all); });
  heat.report(indices(1, 1).data(), 1);
}

template <int Channels, int Side>
void convolution(Heat& heat) {
  const Packed filters(weights({Channels, Channels, 3, 3}, 2, 9 * Channels));
  const Tensor x = input({1, Channels, Side, Side}, 1, 1);
  assign(heat, [&] { return conv2d(x, filters, {.padding = 1}); });
}

/// The HiFi-GAN of Piper's medium voices.
class Vocoder {
 public:
  Vocoder() {
    add(192, 256, 7, false);
    for (const int channels : {128, 64, 32}) {
      add(2 * channels, channels, channels == 32 ? 8 : 16, true);
      for (const int size : {3, 3, 5, 5, 7, 7}) add(channels, channels, size, false);
    }
    add(32, 1, 7, false);
  }

  /// Between the layers, `x` is [time, channel], so that the channels stay innermost.
  Tensor<float> operator()(const Tensor<float>& frames) const {
    const Layer* layer = layers_.data();
    const auto conv = [&](const Tensor<float>& x, int dilation, const auto&... then) {
      const auto& [weight, bias] = *layer++;
      return t(conv1d(t(x), weight, bias, {.padding = "same", .dilation = dilation}, then...));
    };
    Tensor x = conv(contiguous(t(frames)), 1);
    for (const int stride : {8, 8, 4}) {
      const auto& [weight, bias] = *layer++;
      x = t(conv_transpose1d(t(eval(leaky_relu(x, 0.1))), weight, bias,
                             {.stride = stride, .padding = stride / 2}));
      const Tensor active = leaky_relu(x, 0.1);
      const auto block = [&](int first, int second) {
        const Tensor y = conv(active, first, t(x));
        return conv(leaky_relu(y, 0.1), second, t(y));
      };
      const Tensor a = block(1, 2), b = block(2, 6), c = block(3, 12);
      x = (a + b + c) * (1.0 / 3);
    }
    return conv(leaky_relu(x, 0.1), 1, nn::Tanh());
  }

 private:
  using Layer = std::pair<Packed, Tensor<float>>;

  void add(int in, int out, int size, bool transposed) {
    const int seed = static_cast<int>(layers_.size()) + 2;
    const Shape shape = transposed ? Shape{in, out, size} : Shape{out, in, size};
    layers_.emplace_back(Packed(weights(shape, seed, in * size), {.transposed = transposed}),
                         input(out, seed, 0.1));
  }

  std::vector<Layer> layers_;
};

void vocoder(Heat& heat) {
  static const Vocoder network;
  const Tensor frames = input({192, 100}, 1, 1);
  assign(heat, [&] { return network(frames); });
}

}  // namespace

std::vector<Entry> weft_inference_entries() {
  using Plain = Tensor<float>;
  return {{"policy_1", policy<Plain, 1>},
          {"policy_packed_1", policy<Packed, 1>},
          {"policy_2", policy<Plain, 2>},
          {"policy_packed_2", policy<Packed, 2>},
          {"policy_3", policy<Plain, 3>},
          {"policy_packed_3", policy<Packed, 3>},
          {"policy_8", policy<Plain, 8>},
          {"policy_packed_8", policy<Packed, 8>},
          {"gru_step", gru_step},
          {"minilm_16", minilm<16>},
          {"minilm_128", minilm<128>},
          {"gpt2", next_token<float>},
          {"gpt2_half", next_token<half>},
          {"gpt2_int8", next_token<std::int8_t>},
          {"packed_64", convolution<64, 56>},
          {"packed_128", convolution<128, 28>},
          {"vocoder", vocoder}};
}

std::vector<Entry> reading_entries() { return {{"gpt2", read_weights}}; }
std::vector<Entry> float_entries() {
  return {{"gpt2_half", next_token<float>}, {"gpt2_int8", next_token<float>}};
}

}  // namespace bench
