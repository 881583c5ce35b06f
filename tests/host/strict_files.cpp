// Without exceptions, nlohmann/json aborts where it would throw. Weft's handler must come first.
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <weft/safetensors.hpp>

int main(int /*argc*/, char** argv) {
  const std::string mode = argv[1];
  const std::string path = mode + ".safetensors";
  weft::save_safetensors(path, {{"x", weft::full({}, 3.0)}});
  std::printf("loaded %g\n", weft::Safetensors(path).load<double>("x").item());

  weft::set_error_handler([](const char* message) {
    std::printf("handled %s\n", message);
    std::fflush(stdout);
    std::_Exit(0);
  });
  if (mode == "save") weft::save_safetensors(path, {}, {{"key", "\xFF"}});
  std::ofstream(path, std::ios::binary) << std::string("\1\0\0\0\0\0\0\0{", 9);
  std::printf("went on with %zu\n", weft::Safetensors(path).names().size());
}
