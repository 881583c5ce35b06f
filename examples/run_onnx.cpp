// Runs any ONNX model on the tensors of a safetensors file, and saves its outputs in another.
// The tensors of a sequence `s` are named `s.0`, `s.1` and so on.
#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <map>
#include <set>
#include <string>
#include <variant>
#include <vector>
#include <weft/onnx.hpp>
#include <weft/safetensors.hpp>
#include <weft/threads.hpp>

using namespace weft;

namespace {

constexpr const char* usage =
    "usage: run_onnx MODEL [INPUTS.safetensors OUTPUTS.safetensors] [--threads N] [--repeat N]";

struct Arguments {
  Arguments(int count, char** words) {
    for (int i = 1; i < count; ++i) {
      const std::string word = words[i];
      if (word == "--threads" || word == "--repeat") {
        const std::string text = ++i < count ? words[i] : "";
        int& number = word == "--threads" ? threads : repeats;
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
        if (error != std::errc() || *end != '\0' || number < 1)
          throw Error(word + " needs a positive number, not \"" + text + '"');
      } else if (word.starts_with("--")) {
        throw Error(word == "--help" ? usage : "the option " + word + " is unknown\n" + usage);
      } else {
        files.push_back(word);
      }
    }
    if (files.size() != 1 && files.size() != 3) throw Error(usage);
  }

  std::vector<std::string> files;
  int threads = 1;
  int repeats = 0;
};

void list(const char* side, std::span<const onnx::Declaration> all) {
  for (const onnx::Declaration& each : all) {
    std::string name(each.name);
    std::replace_if(
        name.begin(), name.end(), [](unsigned char c) { return c < ' ' || c == 127; }, '?');
    std::printf("%s %s: %s\n", side, name.c_str(), std::string(each.description).c_str());
  }
}

onnx::Type type_in(const Safetensors& file, const std::string& name) {
  // They are in the order of ONNX's numbers.
  const std::vector<std::string> spellings{"",    "F32", "U8", "I8",   "U16", "I16",
                                           "I32", "I64", "",   "BOOL", "F16", "F64",
                                           "U32", "U64", "",   "",     "BF16"};
  const auto found = std::find(spellings.begin(), spellings.end(), file.dtype(name));
  if (found == spellings.end())
    throw Error("the input " + name + " holds " + file.dtype(name) + ", which cannot be loaded");
  return static_cast<onnx::Type>(found - spellings.begin());
}

void set_inputs(onnx::Session& session, const onnx::Model& model, const Safetensors& file) {
  const std::vector<std::string> names = file.names();
  std::set<std::string> unused(names.begin(), names.end());
  for (const onnx::Declaration& input : model.inputs()) {
    const std::string name(input.name);
    if (!input.is_sequence || (input.is_optional && !file.contains(name + ".0"))) continue;
    onnx::with_element_type(
        file.contains(name + ".0") ? type_in(file, name + ".0") : input.type, [&]<class T>(T) {
          std::vector<Tensor<T>> items;
          for (std::string next;
               unused.erase(next = name + '.' + std::to_string(items.size())) > 0;)
            items.push_back(file.load<T>(next));
          session.set(name, items);
        });
  }
  for (const std::string& name : unused)
    onnx::with_element_type(type_in(file, name),
                            [&]<class T>(T) { session.set(name, file.load<T>(name)); });
}

template <class... T>
using OneOf = std::variant<Tensor<T>...>;
using AnyTensor = OneOf<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                        std::uint16_t, std::uint32_t, std::uint64_t, half, bfloat16, float, double>;

std::map<std::string, AnyTensor> outputs_of(const onnx::Session& session,
                                            const onnx::Model& model) {
  std::map<std::string, AnyTensor> all;
  for (const onnx::Declaration& output : model.outputs()) {
    const std::string name(output.name);
    onnx::with_element_type(session.type(name), [&]<class T>(T) {
      for (std::int64_t i = 0; i < session.count(name); ++i) {
        const std::string label = output.is_sequence ? name + '.' + std::to_string(i) : name;
        all.emplace(label,
                    AnyTensor(std::in_place_type<Tensor<T>>,
                              output.is_sequence ? session.get<T>(name, i) : session.get<T>(name)));
      }
    });
  }
  return all;
}

}  // namespace

int main(int count, char** words) try {
  const Arguments arguments(count, words);
  set_num_threads(arguments.threads);
  const onnx::Model model(arguments.files[0]);
  if (arguments.files.size() == 1)
    return list("input", model.inputs()), list("output", model.outputs()), 0;

  onnx::Session session(model);
  set_inputs(session, model, Safetensors(arguments.files[1]));
  session.run();
  save_safetensors(arguments.files[2], outputs_of(session, model));

  auto best = std::chrono::duration<double, std::milli>::max();
  for (int i = 0; i < arguments.repeats; ++i) {
    const auto start = std::chrono::steady_clock::now();
    session.run();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  if (arguments.repeats > 0)
    std::printf("best: %.*f ms\n", best.count() < 0.1 ? 6 : 3, best.count());
} catch (const std::exception& error) {
  std::fprintf(stderr, "run_onnx: %s\n", error.what());
  return 1;
}
