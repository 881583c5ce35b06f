#include "support.hpp"

using namespace test;
using Catch::Matchers::ContainsSubstring;

namespace {

int occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

}  // namespace

TEST_CASE("make_dot shows each loop, its operations and the shapes", "[autodiff.dot]") {
  const Var w(ones({2, 3}));
  const Var h = tanh(w * ones(3));
  const std::string text = make_dot(sum(clamp_min(h, 0) * h[0], 1), {{"weights", w}});
  CHECK(occurrences(text, "subgraph cluster") == 2);
  CHECK(occurrences(text, "->") == 4 + 5);
  for (const char* label :
       {R"("sum\n[2]")", R"("weights\n[2, 3]")", R"("tanh")", R"("clamp_min")", "view [3]"}) {
    CHECK_THAT(text, ContainsSubstring(label));
  }
  CHECK(occurrences(make_dot(exp(ones(2)) + 1), "subgraph cluster") == 1);
  CHECK(occurrences(make_dot(h + w), "subgraph cluster") == 2);
}

TEST_CASE("a name stays text", "[autodiff.dot]") {
  const Var w(ones(1));
  CHECK_THAT(make_dot(w, {{"a\"]; b\\N &lt;", w}}),
             ContainsSubstring(R"("a\"]; b\\N &amp;lt;\n[1]")"));
}
