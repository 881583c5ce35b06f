// What the tests of the runtime share.
#pragma once

#include <cstring>
#include <filesystem>
#include <weft/safetensors.hpp>
#include <weft/threads.hpp>

#include "builder.hpp"
#include "counting.hpp"
#include "io/folder.hpp"
#include "support.hpp"

namespace test {

inline std::filesystem::path onnx_file(const std::string& name) {
  return std::filesystem::path(WEFT_TEST_DIR) / "onnx" / "data" / name;
}

inline bool same_bits(View<const float> a, View<const float> b) {
  return a.shape() == b.shape() &&
         (a.numel() == 0 || std::memcmp(a.data(), b.data(),
                                        static_cast<std::size_t>(a.numel()) * sizeof(float)) == 0);
}

/// Runs in the smallest steps, and returns how many there were.
inline int run_in_steps(onnx::Session& session) {
  int steps = 1;
  while (!session.run_for({})) ++steps;
  return steps;
}

/// The output "y" for the input "x", which must have the same bits in steps as at once.
inline Tensor<float> result_of(const onnx::Model& model, const Tensor<float>& x) {
  onnx::Session session(model);
  session.set("x", x);
  session.run();
  const Tensor<float> y = session.get("y");
  run_in_steps(session);
  CHECK(same_bits(session.get("y"), y));
  return y;
}

inline bool agree(const Tensor<float>& a, const Tensor<float>& b, double tolerance = 1e-5) {
  return a.shape() == b.shape() &&
         allclose(a, b, {.rtol = tolerance, .atol = tolerance, .equal_nan = true});
}

}  // namespace test
