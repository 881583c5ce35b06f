// What the files of samples share.
#pragma once

#include "io/folder.hpp"
#include "support.hpp"

/// The check that extract.cmake makes of a comment that shows what a sample prints.
#define CHECK_PRINTS(text, ...)                                  \
  CHECK(::test::squeezed(std::ostringstream() << __VA_ARGS__) == \
        ::test::squeezed(std::ostringstream(text)))

namespace test {

inline std::string squeezed(const std::ostringstream& out) {
  std::string text = out.str();
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  return text;
}

/// For samples that name files.
struct InTemporaryFolder {
  InTemporaryFolder() { std::filesystem::current_path(folder.path); }
  ~InTemporaryFolder() { std::filesystem::current_path(before); }

  const std::filesystem::path before = std::filesystem::current_path();
  const TemporaryFolder folder{""};
};

}  // namespace test
