// The input is a safetensors file, or the index of the shards that lie beside it.
#include <weft/safetensors.hpp>

#include "harness.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  std::filesystem::copy(WEFT_TEST_DIR "/io/safetensors", test::input_folder().path);
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::size_t largest_shard = 4096;
  test::from_disk_and_memory(data, size, [&](const auto& source) {
    const weft::Safetensors file(source);
    std::vector<std::string> names = file.names();
    for (const auto& [key, value] : file.metadata()) {
      if (file.contains(key)) names.push_back(key);
    }
    test::load_each_tensor(file, names, std::max(size, largest_shard));
  });
  return 0;
}
