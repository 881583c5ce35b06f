// ResNet-18 for inference, with the names that torchvision and timm give its weights.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>
#include <weft/nn.hpp>

namespace resnet {

using namespace weft;

/// Gives the weights of this name, which have this shape.
using Weights = std::function<Tensor<float>(const std::string& name, const Shape& shape)>;

/// A convolution, with the batch normalization after it folded into its filters and a bias.
class Layer {
 public:
  Layer(const Weights& weights, const std::string& conv, const std::string& norm,
        const Shape& shape, int stride)
      : options_{.stride = stride, .padding = shape[2] / 2} {
    const auto each = [&](const char* part) { return weights(norm + part, shape[0]); };
    const Tensor scale = each(".weight") * rsqrt(each(".running_var") + 1e-5);
    filters_ = weights(conv + ".weight", shape) * view(scale, -1, 1, 1, 1);
    bias_ = view(each(".bias") - each(".running_mean") * scale, -1, 1, 1);
  }

  /// The bias is left in an expression, so that it fuses with what follows.
  auto operator()(const Tensor<float>& x) const { return conv2d(x, filters_, options_) + bias_; }

 private:
  ConvOptions options_;
  Tensor<float> filters_;
  Tensor<float> bias_;
};

class Block {
 public:
  Block(const Weights& weights, const std::string& name, std::int64_t in, std::int64_t out)
      : first_(weights, name + ".conv1", name + ".bn1", {out, in, 3, 3}, in == out ? 1 : 2),
        second_(weights, name + ".conv2", name + ".bn2", {out, out, 3, 3}, 1) {
    if (in != out)
      shortcut_.emplace(weights, name + ".downsample.0", name + ".downsample.1",
                        Shape{out, in, 1, 1}, 2);
  }

  Tensor<float> operator()(const Tensor<float>& x) const {
    const auto y = second_(relu(first_(x)));
    if (shortcut_) return relu(y + (*shortcut_)(x));
    return relu(y + x);
  }

 private:
  Layer first_;
  Layer second_;
  std::optional<Layer> shortcut_;
};

class ResNet18 {
 public:
  explicit ResNet18(const Weights& weights)
      : stem_(weights, "conv1", "bn1", {64, 3, 7, 7}, 2),
        head_(weights("fc.weight", {1000, 512})),
        bias_(weights("fc.bias", 1000)) {
    std::int64_t channels = 64;
    for (int i = 0; i < 8; ++i) {
      const std::int64_t next = 64 << i / 2;
      const std::string name =
          std::string("layer") + std::to_string(i / 2 + 1) + (i % 2 == 0 ? ".0" : ".1");
      blocks_.emplace_back(weights, name, std::exchange(channels, next), next);
    }
  }

  /// The logits of ImageNet's classes, for normalized images of [batch, 3, height, width].
  Tensor<float> operator()(const Tensor<float>& images) const {
    Tensor x = max_pool2d(relu(stem_(images)), 3, {.stride = 2, .padding = 1});
    for (const Block& block : blocks_) x = block(x);
    return linear(mean(x, {2, 3}), head_, bias_);
  }

 private:
  Layer stem_;
  std::vector<Block> blocks_;
  Tensor<float> head_;
  Tensor<float> bias_;
};

}  // namespace resnet
