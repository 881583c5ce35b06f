// The samples of the manual that run models, and its table of operators.
#include <cstdlib>
#include <map>
#include <set>
#include <weft/onnx/core/program.hpp>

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

TEST_CASE("the manual lists the operators; with WEFT_WRITE_MANUAL set, it is made to",
          "[onnx.manual]") {
  std::map<Int, std::string> rows;
  std::set<std::string_view> seen;
  for (const auto* op : detail::runtime::all_operators()) {
    if (op->since == 0 || !seen.insert(op->name).second) continue;
    std::string& row = rows[op->since];
    row.append(row.empty() ? "" : ", ").append(op->name);
  }
  const std::string head = "| From opset | Operators |\n";
  std::string table = head + "| --- | --- |\n";
  for (const auto& [opset, names] : rows)
    table += "| " + std::to_string(opset) + " | " + names + " |\n";

  const auto path = std::filesystem::path(WEFT_TEST_DIR) / ".." / "docs" / "onnx.md";
  std::string page = bytes_of(path);
  const std::size_t start = page.find(head), size = page.find("\n\n", start) + 1 - start;
  if (std::getenv("WEFT_WRITE_MANUAL"))
    std::ofstream(path, std::ios::binary) << page.replace(start, size, table);
  CHECK(page.substr(start, page.find("\n\n", start) + 1 - start) == table);
}

}  // namespace test
