// The runtime in one file, for a host without exceptions: it survives damaged files and bad inputs,
// and gives all their memory back. The exit status is the number of checks that fail.
#include <cstdio>
#include <random>
#include <weft/onnx/implementation.hpp>
#include <weft/threads.hpp>

#include "../io/folder.hpp"
#include "builder.hpp"
#include "counting.hpp"

using namespace weft;

namespace {

int failures = 0;

void expect(bool holds, const char* what) {
  if (!holds) std::printf("failed: %s\n", what), ++failures;
}

bool says(const std::optional<Error>& error, std::string_view text) {
  return error && std::string_view(error->what()).find(text) != std::string_view::npos;
}

void survive_bad_inputs() {
  using test::node;
  const std::string file = test::model(
      test::graph({node("Exp", {"x"}, {"a"}), node("MatMul", {"a", "x"}, {"y"})}, {"x"}, {"y"}));
  onnx::Session session(test::loaded(file), {.memory_limit = 8 << 20});
  expect(says(session.try_set("z", ones(1)), "no input \"z\""), "an unknown input is named");
  for (int round = 0; round < 100; ++round) {
    session.set("x", ones({200, 300}));
    expect(says(session.try_run(), "cannot be multiplied"), "a wrong shape is reported");
  }
  session.set("x", ones({1000, 1000}));
  expect(says(session.try_run(), "more memory than its limit"), "the limit holds");
  session.set("x", zeros({300, 300}) + eye(300));
  expect(!session.try_run() && session.get("y")(5, 6) == 1, "the session runs again");
}

void survive_damage(const char* name, const Shape& shape) {
  const std::string clean =
      test::bytes_of(std::filesystem::path(WEFT_TEST_DIR) / "onnx" / "data" / name);
  std::mt19937 dice(1);
  int refused = 0, ran = 0;
  for (int trial = 0; trial < 100; ++trial) {
    std::string file = clean;
    file[dice() % std::min<std::size_t>(file.size(), 6000)] = static_cast<char>(dice() % 8);
    const auto [model, error] = onnx::Model::try_load(test::as_bytes(file));
    if (error) ++refused;
    if (error) continue;
    onnx::Session session(*model, {.memory_limit = 16 << 20});
    if (!session.try_set("x", ones(shape)) && session.try_run_for(std::chrono::seconds(2)).finished)
      ++ran;
  }
  expect(refused > 0 && ran > 0, "some damage is refused, and some does no harm");
}

}  // namespace

int main() {
  test::CountingResource memory;
  for (const int threads : {1, 2}) {
    set_num_threads(threads);
    const MemoryScope scope(&memory);
    expect(says(onnx::Model::try_load("missing.onnx").error, "cannot open"),
           "a missing file is reported");
    survive_bad_inputs();
    survive_damage(threads == 1 ? "encoder.onnx" : "looping.onnx",
                   threads == 1 ? Shape{1, 3, 24} : Shape{4, 3});
  }
  expect(memory.bytes == 0 && current_memory_allocated() == 0, "all memory is given back");
  std::printf("%d failures\n", failures);
  return failures;
}
