// What reading and writing share: a file's name for error messages, and numbers as bytes.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "weft/core/element.hpp"
#include "weft/core/error.hpp"

namespace weft::detail {

/// The little-endian number in up to 8 bytes.
inline std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (std::size_t i = bytes.size(); i-- > 0;)
    number = number << 8 | static_cast<std::uint8_t>(bytes[i]);
  return number;
}

inline std::string little_endian_bytes(std::uint64_t number, std::size_t count) {
  std::string bytes;
  for (; bytes.size() < count; number >>= 8) bytes += static_cast<char>(number & 0xFF);
  return bytes;
}

inline std::string label_of(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

/// A file that an operation works on, for its error messages.
struct NamedFile {
  const char* operation;
  std::string label;

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    detail::fail(operation, label, ": ", parts...);
  }

  [[noreturn]] void fail_with_errno(const char* attempt) const {
    fail(attempt, std::generic_category().message(errno));
  }
};

}  // namespace weft::detail
