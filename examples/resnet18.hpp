// ResNet-18 for inference, with the names that torchvision and timm give its weights.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>
#include <weft/modules.hpp>

namespace resnet {

using namespace weft;
using Frozen = PackedWeight<float>;

/// A convolution, and the batch normalization after it.
struct Layer {
  Layer(std::int64_t in, std::int64_t out, int size, int stride)
      : conv(in, out, size, {.stride = stride, .padding = size / 2, .bias = false}), norm(out) {}

  /// Makes the convolution do the work of both.
  void fold() {
    const Tensor scale = norm.weight * rsqrt(norm.running_var + norm.options.eps);
    conv.weight = Frozen(conv.weight.unpack() * view(scale, -1, 1, 1, 1), conv.weight.options());
    conv.bias = norm.bias - norm.running_mean * scale;
  }

  void parts(nn::Parts& list) { list("0", conv), list("1", norm); }

  nn::Conv2d<Frozen> conv;
  nn::BatchNorm<Frozen> norm;
};

struct Block {
  Block(std::int64_t in, std::int64_t out)
      : first(in, out, 3, in == out ? 1 : 2), second(out, out, 3, 1) {
    if (in != out) shortcut.emplace(in, out, 1, 2);
  }

  Tensor<float> operator()(const Tensor<float>& x) const {
    return second.conv(first.conv(x, nn::ReLU()), shortcut ? shortcut->conv(x) : x, nn::ReLU());
  }

  void parts(nn::Parts& list) {
    list("conv1", first.conv), list("bn1", first.norm), list("conv2", second.conv),
        list("bn2", second.norm);
    list("downsample", shortcut);
  }

  Layer first;
  Layer second;
  std::optional<Layer> shortcut;
};

struct ResNet18 {
  ResNet18() {
    for (std::int64_t in = 64, out = 64; out <= 512; in = out, out *= 2)
      stages.push_back({Block(in, out), Block(out, out)});
  }

  /// It must be called once, before the network runs.
  void load(const auto& checkpoint) {
    nn::load_state_dict(*this, checkpoint);
    stem.fold();
    for (auto& stage : stages) {
      for (Block& block : stage) {
        block.first.fold(), block.second.fold();
        if (block.shortcut) block.shortcut->fold();
      }
    }
  }

  /// The logits of ImageNet's classes, for normalized images of [batch, 3, height, width].
  Tensor<float> operator()(const Tensor<float>& images) const {
    // Packed convolutions are quickest with the channels innermost, and keep them so.
    Tensor x = movedim(contiguous(movedim(images, 1, 3)), 3, 1);
    x = max_pool2d(stem.conv(x, nn::ReLU()), 3, {.stride = 2, .padding = 1});
    x = movedim(contiguous(movedim(x, 1, 3)), 3, 1);
    for (const auto& stage : stages) x = stage[1](stage[0](x));
    return head(mean(x, {2, 3}));
  }

  void parts(nn::Parts& list) {
    list("conv1", stem.conv), list("bn1", stem.norm);
    list("layer1", stages[0]), list("layer2", stages[1]), list("layer3", stages[2]),
        list("layer4", stages[3]);
    list("fc", head);
  }

  Layer stem{3, 64, 7, 2};
  std::vector<std::vector<Block>> stages;
  nn::Linear<Frozen> head{512, 1000};
};

}  // namespace resnet
