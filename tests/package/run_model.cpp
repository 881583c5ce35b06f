// Runs a model whose two actions are shares of 1.
#include <cmath>
#include <weft/onnx.hpp>

int main(int /*count*/, char** words) {
  weft::onnx::Session session{weft::onnx::Model(words[1])};
  session.set("observation", weft::ones({1, 64}));
  session.run();
  const weft::View action = session.get<float>("action");
  return std::abs(action(0, 0) + action(0, 1) - 1) < 1e-6 ? 0 : 1;
}
