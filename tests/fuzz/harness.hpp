// A reader may refuse its input with a weft::Error. Anything else that goes wrong is a finding.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>
#include <vector>
#include <weft/tensor.hpp>

#include "../io/folder.hpp"

namespace test {

inline const TemporaryFolder& input_folder() {
  static const TemporaryFolder folder("input");
  return folder;
}

inline void unless_refused(const auto& action) {
  try {
    action();
  } catch (const weft::Error&) {
  }
}

/// Calls `read` with the path of a file that holds the input, and then with the input itself.
void from_disk_and_memory(const std::uint8_t* data, std::size_t size, const auto& read) {
  unless_refused([&] { read(input_folder().holding(std::string(data, data + size))); });
  unless_refused([&] { read(std::as_bytes(std::span(data, size))); });
}

/// Calls `load(T())` for a type of each kind. `most_elements` is what the file can hold at best.
void load_each_kind(std::size_t most_elements, const auto& load) {
  const auto attempt = [&](auto element) {
    unless_refused([&] {
      if (load(element).numel() > static_cast<std::int64_t>(most_elements)) std::abort();
    });
  };
  attempt(bool());
  attempt(std::int16_t());
  attempt(weft::half());
  attempt(float());
  attempt(std::complex<double>());
}

void load_each_tensor(const auto& file, const std::vector<std::string>& names,
                      std::size_t most_elements) {
  for (const std::string& name : names) {
    if (!file.contains(name)) std::abort();
    load_each_kind(most_elements, [&]<class T>(T) {
      auto x = file.template load<T>(name);
      if (x.shape() != file.shape(name)) std::abort();
      return x;
    });
  }
  file.dtype("a name that is likely missing");
}

}  // namespace test
