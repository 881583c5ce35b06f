// Writing the messages of which ONNX files are made.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace test {

inline std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 128; number >>= 7) bytes += static_cast<char>((number & 127) | 128);
  return bytes + static_cast<char>(number);
}

inline std::string field(unsigned number, std::string_view contents) {
  return varint(number * 8 + 2) + varint(contents.size()).append(contents);
}

inline std::string field(unsigned number, std::int64_t integer) {
  return varint(number * 8) + varint(static_cast<std::uint64_t>(integer));
}

inline std::span<const std::byte> as_bytes(const std::string& file) {
  return std::as_bytes(std::span(file));
}

}  // namespace test
