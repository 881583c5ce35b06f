// The samples of the manual that run models.
#include "manual/samples.hpp"
#include "onnx/running.hpp"

namespace test {

TEST_CASE_METHOD(InTemporaryFolder, "onnx.md", "[onnx.manual]") {
  using namespace std::chrono_literals;
  std::filesystem::copy(onnx_file("policy.onnx"), "policy.onnx");
  const float sensors[64] = {1, 2, 3};
  const auto next_frame = [] {};
  {
#include "readme/models"
    CHECK(action.shape() == Shape{1, 2});
  }
#include "onnx/top"
  CHECK(action.shape() == Shape{1, 2});
#include "onnx/within_a_frame"
  CHECK(session.count("action") == 1);
  const char* logged = nullptr;
  const auto log = [&](const char* text) { logged = text; };
  {
#include "onnx/errors"
    CHECK_THAT(logged, Catch::Matchers::ContainsSubstring("cannot open"));
  }
}

}  // namespace test
