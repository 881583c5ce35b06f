// A reader may refuse its input with a weft::Error. Anything else that goes wrong is a finding.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <weft/tensor.hpp>

#include "../io/folder.hpp"

namespace test {

inline const std::filesystem::path& file_holding(const std::uint8_t* data, std::size_t size) {
  static const TemporaryFolder folder("input");
  return folder.holding(std::string(data, data + size));
}

inline void unless_refused(const auto& action) {
  try {
    action();
  } catch (const weft::Error&) {
  }
}

/// Calls `load(T())` for a type of each kind. No tensor has more elements than its file has bytes.
void load_each_kind(std::size_t file_size, const auto& load) {
  const auto attempt = [&](auto element) {
    unless_refused([&] {
      if (load(element).numel() > static_cast<std::int64_t>(file_size)) std::abort();
    });
  };
  attempt(bool());
  attempt(std::int16_t());
  attempt(weft::half());
  attempt(float());
  attempt(std::complex<double>());
}

}  // namespace test
