// The samples that need weft/modules.hpp. See samples.cpp.
#include <weft/modules.hpp>
#include <weft/safetensors.hpp>

#include "manual/samples.hpp"

namespace samples {

using namespace weft;

TEST_CASE_METHOD(test::InTemporaryFolder, "models.md", "[manual]") {
  const Tensor observations = ones({2, 64}), actions = ones({2, 16});
#include "models/modules"
#include "models/checkpoints"
  CHECK((adam.steps() == 1 && file.contains("model.head.bias") &&
         file.contains("adam.state.3.exp_avg")));

  const Tensor x = ones({1, 64}), weight = ones({256, 64}), bias = ones(256);
#include "models/packed_weights"
#include "models/fused_layers"
  CHECK_THAT(z, test::Holds(test::Numbers(256, 130)));
}

}  // namespace samples
