// Files for a test to write.
#pragma once

#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <string>

namespace test {

inline std::string bytes_of(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

class TemporaryFolder {
 public:
  explicit TemporaryFolder(const char* file_name) : file(path / file_name) {
    std::filesystem::create_directory(path);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path); }

  const std::filesystem::path& holding(const std::string& bytes) const {
    std::filesystem::remove(file);
    std::ofstream(file, std::ios::binary) << bytes;
    return file;
  }

  const std::filesystem::path path = std::filesystem::temp_directory_path() /
                                     ("weft-test-" + std::to_string(std::random_device()()));
  const std::filesystem::path file;
};

}  // namespace test
