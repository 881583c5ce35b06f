// Weft's entries for matrix products and neural networks. pytorch.py has the same inputs.
#include <cmath>
#include <string>
#include <weft/autodiff.hpp>
#include <weft/nn.hpp>

#include "../examples/resnet18.hpp"
#include "weft.hpp"

namespace bench {
namespace {

void product(Heat& heat, std::int64_t n) {
  const Tensor a = input({n, n}, 1, 1), b = input({n, n}, 2, 1);
  assign(heat, [&] { return matmul(a, b); });
}

void convolution(Heat& heat, std::int64_t channels, std::int64_t groups) {
  const Tensor x = input({1, channels, 56, 56}, 1, 1),
               w = input({channels, channels / groups, 3, 3}, 2, 0.1);
  assign(heat, [&] { return conv2d(x, w, {.padding = 1, .groups = groups}); });
}

void resnet18(Heat& heat) {
  static const resnet::ResNet18 network = [] {
    resnet::ResNet18 made;
    const StateDict first = nn::state_dict(made);
    StateDict weights;
    for (const std::string& name : first.names()) {
      const Tensor x = input(first.shape(name), 2, 1);
      if (x.dim() > 1) weights.add(name, x / std::sqrt(static_cast<double>(x[0].numel())));
      if (x.dim() == 1)
        weights.add(name, full_like(x, name.ends_with("var") || name.ends_with("weight")));
    }
    return made.load(weights), made;
  }();
  const Tensor image = input({1, 3, 224, 224}, 1, 1);
  assign(heat, [&] { return network(image); });
}

void perceptron(Heat& heat) {
  const Tensor x = input({64, 784}, 1, 1);
  const Tensor labels = indices(64, 10);
  std::vector weights{input({128, 784}, 2, 0.05), zeros(128), input({10, 128}, 3, 0.1), zeros(10)};
  const auto gradient = grad([&](const auto& w) {
    return cross_entropy(linear(relu(linear(x, w[0], w[1])), w[2], w[3]), labels);
  });
  assign(heat, [&] {
    const auto slopes = gradient(weights);
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] -= 0.01 * slopes[i];
    return slopes[0];
  });
}

/// Each component has a weight, a mean, and a triangular root of its inverse covariance.
void mixture(Heat& heat) {
  const Tensor points = input({10, 10000}, 1, 1);
  const Tensor shares = input(25, 2, 1), means = input({25, 10, 1}, 3, 1),
               roots = input({25, 10, 10}, 4, 0.2);
  const auto gradient = grad([&](auto share, auto centre, auto root) {
    const auto logs = diagonal(root, 0, 1, 2);
    const auto z = matmul(tril(root, -1) + diag_embed(exp(logs)), points - centre);
    const auto each = unsqueeze(log_softmax(share, 0) + sum(logs, 1), 1) - 0.5 * sum(square(z), 1);
    return mean(logsumexp(each, 0));
  });
  assign(heat, [&] { return std::get<2>(gradient(shares, means, roots)); });
}

void mixture_in_blocks(Heat& heat) {
  const Tensor points = input({10, 10000}, 1, 1);
  const Tensor shares = input(25, 2, 1), means = input({25, 10, 1}, 3, 1),
               roots = input({25, 10, 10}, 4, 0.2);
  const auto likelihoods = blockwise([](auto x, auto centre, auto factor, auto prior) {
    return logsumexp(prior - 0.5 * sum(square(matmul(factor, t(x) - centre)), 1), 0);
  });
  const auto gradient = grad([&](auto share, auto centre, auto root) {
    const auto logs = diagonal(root, 0, 1, 2);
    return mean(likelihoods(t(points), whole(centre), whole(tril(root, -1) + diag_embed(exp(logs))),
                            whole(unsqueeze(log_softmax(share, 0) + sum(logs, 1), 1))));
  });
  assign(heat, [&] { return std::get<2>(gradient(shares, means, roots)); });
}

}  // namespace

std::vector<Entry> weft_network_entries() {
  return {{"matmul_60", [](Heat& heat) { product(heat, 60); }},
          {"matmul_500", [](Heat& heat) { product(heat, 500); }},
          {"conv_3x3", [](Heat& heat) { convolution(heat, 64, 1); }},
          {"conv_depthwise", [](Heat& heat) { convolution(heat, 128, 128); }},
          {"resnet18", resnet18},
          {"perceptron", perceptron},
          {"mixture", mixture},
          {"mixture_blocks", mixture_in_blocks}};
}

}  // namespace bench
