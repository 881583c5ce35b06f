// Loads a model and runs it for a while. ONNX's own cases make a good corpus.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <weft/onnx/implementation.hpp>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace weft;
  const auto [model, error] =
      onnx::Model::try_load(std::span(data, size), {.memory_limit = 8 << 20});
  if (error) return 0;
  onnx::Session session(*model, {.memory_limit = 4 << 20});
  for (const onnx::Declaration& input : model->inputs()) {
    Shape shape = input.shape.value_or(Shape{2, 3});
    double count = 1;
    for (std::int64_t& each : shape)
      each = each < 0 ? 2 : each, count *= static_cast<double>(std::max<std::int64_t>(each, 1));
    if (count > 1e4) return 0;
    onnx::with_element_type(input.type, [&]<class T>(T) {
      static_cast<void>(session.try_set(input.name, ones<T>(shape)));
    });
  }
  for (int steps = 0; steps < 2000; ++steps) {
    const auto [finished, failure] = session.try_run_for({});
    if (finished || failure) break;
  }
  return 0;
}
