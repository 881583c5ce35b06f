// The check that extract.cmake makes of a comment that shows what a sample prints.
#pragma once

#include "support.hpp"

#define CHECK_PRINTS(text, ...)                                  \
  CHECK(::test::squeezed(std::ostringstream() << __VA_ARGS__) == \
        ::test::squeezed(std::ostringstream(text)))

namespace test {

inline std::string squeezed(const std::ostringstream& out) {
  std::string text = out.str();
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  return text;
}

}  // namespace test
