// Trains a small convolutional network to read noisy seven-segment digits, saves it, and loads it
// again.
#include <cstdio>
#include <exception>
#include <string>
#include <weft/modules.hpp>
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

/// `P` is `Var<float>` while the network is trained, and a packed weight afterwards.
template <class P>
struct Reader {
  auto operator()(const Tensor<float>& images) const {
    const auto coarse = max_pool2d(conv1(images, nn::ReLU()), 2);
    return head(amax(conv2(coarse, nn::ReLU()), {2, 3}));
  }

  void parts(nn::Parts& list) { list("conv1", conv1), list("conv2", conv2), list("head", head); }

  nn::Conv2d<P> conv1{1, 12, 3, {.padding = "same"}};
  nn::Conv2d<P> conv2{12, 36, 5, {.padding = "same"}};
  nn::Linear<P> head{36, 10};
};

float accuracy(const auto& logits, const Batch& batch) {
  return mean(cast<float>(argmax(logits, 1) == batch.digits)).item();
}

bool run(const std::string& path) {
  constexpr int steps = 400;
  manual_seed(1);
  const Reader<Var<float>> learner;
  optim::Adam adam(nn::parameters(learner), {.lr = 0.01});
  adam.schedule = optim::warmup_schedule(20, optim::cosine_schedule(steps - 20));
  for (int step = 1; step <= steps; ++step) {
    const Batch batch = draw_batch(32);
    const Var logits = learner(batch.images);
    const Var loss = cross_entropy(logits, batch.digits);
    adam.zero_grad();
    loss.backward();
    adam.step();
    if (step % 40 == 0)
      std::printf("step %3d  loss %.3f  right %3.0f%%\n", step, loss.item(),
                  100 * accuracy(logits, batch));
  }
  save_safetensors(path, nn::state_dict(learner), {{"task", "seven-segment digits"}});

  Reader<PackedWeight<float>> reader;
  nn::load_state_dict(reader, Safetensors(path));
  const Batch unseen = draw_batch(1000);
  const Tensor logits = reader(unseen.images);
  const bool same = allclose(logits, learner(unseen.images), {.atol = 1e-4});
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
