// Trains a small convolutional network to read noisy seven-segment digits, saves it, and loads it
// again.
#include <cmath>
#include <cstdio>
#include <exception>
#include <map>
#include <string>
#include <vector>
#include <weft/nn.hpp>
#include <weft/optim.hpp>
#include <weft/safetensors.hpp>

namespace {

using namespace weft;

constexpr int side = 16;

struct Batch {
  Tensor<float> images;
  Tensor<std::int64_t> digits;
};

/// Digits of 11 by 6 pixels, anywhere in the picture, of varying brightness, in noise.
Batch draw_batch(std::int64_t count) {
  const Slice across(0, 6), upper(0, 6), lower(5, 11), left(0, 1), right(5, 6);
  const Slice rows[] = {Slice(0, 1), upper, lower, Slice(10, 11), lower, upper, Slice(5, 6)};
  const Slice columns[] = {across, right, right, across, left, left, across};
  constexpr int lit[] = {0x3F, 0x06, 0x5B, 0x4F, 0x66, 0x6D, 0x7D, 0x07, 0x7F, 0x6F};

  Batch batch{zeros({count, 1, side, side}), randint(10, {count})};
  const Tensor tops = randint(side - 10, {count});
  const Tensor lefts = randint(side - 5, {count});
  for (std::int64_t i = 0; i < count; ++i) {
    const View digit = View(batch.images)[{i, 0, Slice(tops(i), none), Slice(lefts(i), none)}];
    for (int segment = 0; segment < 7; ++segment) {
      if ((lit[batch.digits(i)] >> segment & 1) != 0) digit[{rows[segment], columns[segment]}] = 1;
    }
  }
  batch.images =
      batch.images * uniform_real(0.7, 1.3, {count, 1, 1, 1}) + 0.25 * randn_like(batch.images);
  return batch;
}

/// `weights` holds Vars while the network is trained, and plain tensors afterwards.
auto logits_of(const auto& weights, const Tensor<float>& images) {
  const auto layer = [&](const auto& x, const std::string& name) {
    return relu(
        conv2d(x, weights.at(name + ".weight"), weights.at(name + ".bias"), {.padding = "same"}));
  };
  const auto features = amax(layer(max_pool2d(layer(images, "conv1"), 2), "conv2"), {2, 3});
  return linear(features, weights.at("head.weight"), weights.at("head.bias"));
}

float accuracy(const auto& logits, const Batch& batch) {
  return mean(cast<float>(argmax(logits, 1) == batch.digits)).item();
}

bool run(const std::string& path) {
  manual_seed(1);
  std::map<std::string, Var<float>> weights;
  std::vector<Var<float>> parameters;
  const auto add_layer = [&](const std::string& name, const Shape& shape) {
    const Tensor noise = randn(shape);
    parameters.push_back(weights[name + ".weight"] =
                             Var(noise * std::sqrt(2 / static_cast<double>(noise[0].numel()))));
    parameters.push_back(weights[name + ".bias"] = Var(zeros(shape[0])));
  };
  add_layer("conv1", {12, 1, 3, 3});
  add_layer("conv2", {36, 12, 5, 5});
  add_layer("head", {10, 36});

  optim::Adam adam(parameters, {.lr = 0.005});
  for (int step = 1; step <= 400; ++step) {
    const Batch batch = draw_batch(32);
    const Var logits = logits_of(weights, batch.images);
    const Var loss = cross_entropy(logits, batch.digits);
    adam.zero_grad();
    loss.backward();
    adam.step();
    if (step % 40 == 0)
      std::printf("step %3d  loss %.3f  right %3.0f%%\n", step, loss.item(),
                  100 * accuracy(logits, batch));
  }
  save_safetensors(path, weights, {{"task", "seven-segment digits"}});

  const Safetensors file(path);
  std::map<std::string, Tensor<float>> loaded;
  for (const std::string& name : file.names()) loaded[name] = file.load(name);
  const Batch unseen = draw_batch(1000);
  const Tensor logits = logits_of(loaded, unseen.images);
  const bool same = allclose(logits, logits_of(weights, unseen.images), {.atol = 1e-5});
  std::printf("wrote %s\nloaded again, it gives %s logits, and reads %.1f%% of 1000 new digits\n",
              path.c_str(), same ? "the same" : "other", 100 * accuracy(logits, unseen));
  return same && accuracy(logits, unseen) > 0.9F;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
    std::fputs("usage: train_digits [output.safetensors]\n", stderr);
    return 2;
  }
  try {
    return run(argc == 2 ? argv[1] : "digits.safetensors") ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "train_digits: %s\n", error.what());
    return 1;
  }
}
