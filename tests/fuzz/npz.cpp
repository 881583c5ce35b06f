#include <weft/npz.hpp>

#include "harness.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::size_t greatest_deflate_ratio = 1032;
  test::from_disk_and_memory(data, size, [&](const auto& source) {
    const weft::Npz file(source);
    test::load_each_tensor(file, file.names(), size * greatest_deflate_ratio);
  });
  return 0;
}
