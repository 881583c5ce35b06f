#include <weft/safetensors.hpp>

#include "harness.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  test::unless_refused([&] {
    const weft::Safetensors file(test::file_holding(data, size));
    for (const std::string& name : file.names()) {
      test::load_each_kind(size, [&]<class T>(T) {
        auto x = file.load<T>(name);
        if (x.shape() != file.shape(name)) std::abort();
        return x;
      });
    }
    file.dtype("a name that is likely missing");
  });
  return 0;
}
