#include <weft/npy.hpp>

#include "harness.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto& path = test::file_holding(data, size);
  test::load_each_kind(size, [&]<class T>(T) { return weft::load_npy<T>(path); });
  return 0;
}
