// Says what a photograph shows, with a pretrained ResNet-18.
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#include <stb_image.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>
#include <weft/npy.hpp>
#include <weft/safetensors.hpp>

#include "resnet18.hpp"

namespace {

using namespace weft;

/// [height, width, 3].
Tensor<std::uint8_t> read_picture(const std::string& path) {
  int width = 0;
  int height = 0;
  std::uint8_t* pixels = stbi_load(path.c_str(), &width, &height, nullptr, 3);
  if (!pixels)
    throw std::runtime_error(path + ": cannot be read as JPEG or PNG: " + stbi_failure_reason());
  return from_blob(pixels, {height, width, 3}, stbi_image_free);
}

/// The central 95% of the greatest square, at the size and in the range that the network was
/// trained on.
Tensor<float> prepare(const Tensor<std::uint8_t>& picture) {
  const std::int64_t side =
      std::max<std::int64_t>(std::min(picture.size(0), picture.size(1)) * 95 / 100, 1);
  const auto central = [&](int d) {
    return Slice((picture.size(d) - side) / 2, (picture.size(d) - side) / 2 + side);
  };
  const auto planes = permute(picture[{newaxis, central(0), central(1)}], 0, 3, 1, 2) / 255;
  const Tensor resized = interpolate(planes, {.size = 224, .mode = "bicubic", .antialias = true});
  return (resized - tensor({{{0.485}}, {{0.456}}, {{0.406}}})) /
         tensor({{{0.229}}, {{0.224}}, {{0.225}}});
}

std::vector<std::string> read_labels(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> labels;
  for (std::string line; std::getline(file, line);)
    labels.push_back(line.substr(0, line.find('\r')));
  if (labels.size() < 1000)
    throw std::runtime_error(path + ": cannot read a line for each of 1000 classes");
  if (labels[0].starts_with("\xEF\xBB\xBF")) labels[0].erase(0, 3);
  return labels;
}

void run(const std::string& model, const std::string& picture,
         std::map<std::string, std::string> flags) {
  const auto labels =
      flags.contains("--labels") ? read_labels(flags["--labels"]) : std::vector<std::string>(1000);
  resnet::ResNet18 network;
  network.load(Safetensors(model));
  const Tensor logits = network(prepare(read_picture(picture)))[0];
  if (flags.contains("--logits")) save_npy(flags["--logits"], logits);

  const auto [chances, classes] = topk(softmax(logits, 0), 5);
  for (int i = 0; i < 5; ++i) {
    std::printf("%5.1f%%  class %3d  %s\n", 100.0 * chances(i), static_cast<int>(classes(i)),
                labels.data()[classes(i)].c_str());
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  std::map<std::string, std::string> flags;
  for (std::size_t i = 2;
       i + 1 < words.size() && (words[i] == "--labels" || words[i] == "--logits"); i += 2)
    flags[words[i]] = words[i + 1];
  const bool wants_help =
      words == std::vector<std::string>{"--help"} || words == std::vector<std::string>{"-h"};
  if (words.size() != 2 + 2 * flags.size()) {
    std::fputs(
        "usage: classify weights.safetensors picture [--labels classes.txt] [--logits out.npy]\n"
        "Prints the five likeliest ImageNet classes of a JPEG or PNG picture. The weights are a\n"
        "ResNet-18's, such as model.safetensors of timm/resnet18.a1_in1k on Hugging Face.\n"
        "classes.txt names the classes, one on each line.\n",
        wants_help ? stdout : stderr);
    return wants_help ? 0 : 2;
  }
  try {
    run(words[0], words[1], flags);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "classify: %s\n", error.what());
    return 1;
  }
}
