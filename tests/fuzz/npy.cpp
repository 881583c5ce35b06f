#include <weft/npy.hpp>

#include "harness.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  test::from_disk_and_memory(data, size, [&](const auto& source) {
    test::load_each_kind(size, [&]<class T>(T) { return weft::load_npy<T>(source); });
  });
  return 0;
}
