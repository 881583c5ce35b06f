// Whole models that PyTorch has exported, against its own results. make_data.py describes them.
#include <catch2/generators/catch_generators.hpp>
#include <thread>

#include "heap.hpp"
#include "onnx/running.hpp"

namespace test {

TEST_CASE("exported models give PyTorch's results, at once and in steps, as their sizes change",
          "[onnx.models]") {
  const std::string name =
      GENERATE("policy", "encoder", "images", "recurrent", "looping", "quantized");
  CAPTURE(name);
  const onnx::Model model(onnx_file(name + ".onnx"));
  const Safetensors expected(onnx_file(name + ".safetensors"));
  const std::string_view input = model.inputs()[0].name, output = model.outputs()[0].name;
  onnx::Session whole(model), stepped(model);
  for (const std::string size : {"0", "0", "1", "2", "0"}) {
    whole.set(input, expected.load(size + ".x")), stepped.set(input, expected.load(size + ".x"));
    whole.run(), run_in_steps(stepped);
    // A level of the quantized model may round the other way.
    CHECK(agree(whole.get(output), expected.load(size + ".y"), name == "quantized" ? 1e-2 : 2e-5));
    CHECK(same_bits(whole.get(output), stepped.get(output)));
  }
}

TEST_CASE("once shapes repeat, a session allocates nothing", "[onnx.models]") {
  const std::string name =
      GENERATE("policy", "encoder", "images", "recurrent", "looping", "quantized");
  const bool in_steps = GENERATE(false, true);
  CAPTURE(name, in_steps);
  const Safetensors file(onnx_file(name + ".safetensors"));
  const Tensor<float> inputs[] = {file.load("0.x"), file.load("2.x")};
  CountingResource memory;
  {
    const MemoryScope scope(&memory);
    const onnx::Model model(onnx_file(name + ".onnx"));
    onnx::Session session(model);
    const auto allocations_for = [&](std::initializer_list<int> sizes) {
      const Int before = memory.allocations + system_allocations();
      for (const int size : sizes) {
        session.set(model.inputs()[0].name, inputs[size]);
        in_steps ? void(run_in_steps(session)) : session.run();
        session.get(model.outputs()[0].name);
      }
      return memory.allocations + system_allocations() - before;
    };
    CHECK(allocations_for({0}) > 0);
    CHECK(allocations_for({0, 0}) == 0);
    allocations_for({1, 0, 1});
    CHECK(allocations_for({0, 1, 1, 0}) == 0);
  }
  CHECK(memory.bytes == 0);
}

TEST_CASE("bits depend neither on the threads nor on the steps, even beside an infinity",
          "[onnx.models]") {
  const std::string name = GENERATE("encoder", "images", "quantized");
  CAPTURE(name);
  const onnx::Model model(onnx_file(name + ".onnx"));
  manual_seed(1);
  Tensor<float> x = name == "images" ? randn({2, 3, 150, 131}) : randn({3, 410, 24});
  for (int round = 0; round < 2; ++round) {
    const Tensor<float> alone = result_of(model, x);
    set_num_threads(3);
    CHECK(agree(result_of(model, x), alone, 0));
    set_num_threads(1);
    x.data()[100] = static_cast<float>(inf);
  }
}

TEST_CASE("threads share one model", "[onnx.models]") {
  const onnx::Model model(onnx_file("encoder.onnx"));
  const Safetensors expected(onnx_file("encoder.safetensors"));
  bool right[3] = {};
  std::vector<std::thread> threads;
  threads.reserve(3);
  for (int i = 0; i < 3; ++i) {
    threads.emplace_back([&, i] {
      onnx::Session session(model);
      session.set("x", expected.load(std::to_string(i) + ".x"));
      for (int round = 0; round < 200; ++round) session.run();
      right[i] = agree(session.get("y"), expected.load(std::to_string(i) + ".y"), 2e-5);
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK((right[0] && right[1] && right[2]));
}

}  // namespace test
