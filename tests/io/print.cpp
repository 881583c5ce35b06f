#include <iomanip>

#include "support.hpp"

using namespace test;

namespace {

std::string text_of(const auto& x, int precision = 6) {
  std::ostringstream text;
  text << std::setprecision(precision) << x;
  return text.str();
}

}  // namespace

TEST_CASE("numbers are aligned, in one notation", "[io.print]") {
  CHECK(text_of(tensor({{1, -2}, {30, 4}})) == "[[ 1., -2.],\n [30.,  4.]]");
  CHECK(text_of(tensor({0.1, 2.25, not_a_number, -inf})) == "[0.10, 2.25,  nan, -inf]");
  CHECK(text_of(tensor({1e-6, 250})) == "[1.0e-06, 2.5e+02]");
  CHECK(text_of(tensor<double>(1) / 3, 3) == "0.333");
  CHECK(text_of(tensor<std::int8_t>({65, -1})) == "[65, -1]");
  CHECK(text_of(iota(2) > 0) == "[false,  true]");
  CHECK(text_of(iota<int>({2, 1, 2})) == "[[[0, 1]],\n\n [[2, 3]]]");
  CHECK(text_of(Var(ones(1))) == "[1.]");
}

TEST_CASE("empty tensors and shapes", "[io.print]") {
  CHECK(text_of(zeros(0)) == "[]");
  CHECK(text_of(zeros({0, 3})) == "[] of shape [0, 3]");
  CHECK(text_of(Shape{2, 3}) == "[2, 3]");
}

TEST_CASE("large tensors are abbreviated, and long rows wrap", "[io.print]") {
  CHECK(text_of(iota<int>(1001)) == "[   0,    1,    2, ...,  998,  999, 1000]");
  CHECK(text_of(expand(tensor<int>(7), {Int{1} << 40, 1})) ==
        "[[7],\n [7],\n [7],\n ...,\n [7],\n [7],\n [7]]");
  std::istringstream lines(text_of(iota<int>(1000)));
  for (std::string line; std::getline(lines, line);) CHECK(line.size() <= 80);
}
