// Continues a text with GPT-2, by always taking the likeliest token.
#include <charconv>
#include <chrono>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>
#include <weft/safetensors.hpp>

#include "gpt2.hpp"

using namespace weft;

namespace {

std::int64_t number_in(const std::string& word) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc() || end != word.data() + word.size() || number < 0)
    throw std::runtime_error(word + " is not a whole number");
  return number;
}

template <class W>
void generate(const Safetensors& file, std::int64_t count,
              const std::vector<std::int64_t>& prompt) {
  const std::string prefix = file.contains("wte.weight") ? "" : "transformer.";
  int layers = 0;
  while (file.contains(prefix + "h." + std::to_string(layers) + ".ln_1.weight")) ++layers;
  gpt2::Model<W> model([&](const std::string& name) { return file.load(prefix + name); }, layers);
  if (count > model.context() - std::ssize(prompt))
    throw std::runtime_error("the model has room for " + std::to_string(model.context()) +
                             " tokens in all");

  const auto start = std::chrono::steady_clock::now();
  Tensor<std::int64_t> tokens = borrow(prompt);
  for (std::int64_t seen = 0, made = 0; made < count; ++made) {
    const Tensor logits = model.next(tokens, seen);
    seen += tokens.numel(), tokens = view(argmax(logits), 1);
    std::printf("%lld%c", static_cast<long long>(tokens.item()), made + 1 < count ? ' ' : '\n');
    std::fflush(stdout);
  }
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  if (count > 0)
    std::fprintf(stderr, "%.1f ms for each token\n", time.count() / static_cast<double>(count));
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 4 || (words[1] != "float" && words[1] != "half" && words[1] != "int8")) {
    std::fputs(
        "usage: generate model.safetensors float|half|int8 COUNT TOKEN...\n"
        "Prints the numbers of the COUNT tokens that follow those given. The weights are a "
        "GPT-2's,\n"
        "such as those of distilbert/distilgpt2 on Hugging Face, and are kept in the type named.\n",
        stderr);
    return 2;
  }
  try {
    std::vector<std::int64_t> prompt;
    for (std::size_t i = 3; i < words.size(); ++i) prompt.push_back(number_in(words[i]));
    const auto run = words[1] == "float"  ? generate<float>
                     : words[1] == "half" ? generate<half>
                                          : generate<std::int8_t>;
    run(Safetensors(words[0]), number_in(words[2]), prompt);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "generate: %s\n", error.what());
    return 1;
  }
}
