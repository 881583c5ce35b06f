// The argument with which a file is given as bytes in memory.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <type_traits>

#include "weft/core/config.hpp"

namespace weft::detail {

/// The bytes of a file in memory. A string does not count, since it is taken for a path.
template <class B>
concept FileBytes =
    !std::is_convertible_v<B, std::filesystem::path> &&
    (std::is_convertible_v<const std::remove_cvref_t<B>&, std::span<const std::byte>> ||
     std::is_convertible_v<const std::remove_cvref_t<B>&, std::span<const unsigned char>>);

template <FileBytes B>
std::span<const std::byte> span_of_bytes(const B& bytes) {
  if constexpr (std::is_convertible_v<const B&, std::span<const std::byte>>) {
    return bytes;
  } else {
    return std::as_bytes(std::span<const unsigned char>(bytes));
  }
}

}  // namespace weft::detail
