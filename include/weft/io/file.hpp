// Reading a file, and replacing one all at once or not at all.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <string_view>
#include <system_error>

#include "weft/core/element.hpp"
#include "weft/core/error.hpp"

namespace weft::detail {

/// The number in up to 8 bytes, of which the first counts least.
inline std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (std::size_t i = bytes.size(); i-- > 0;)
    number = number << 8 | static_cast<std::uint8_t>(bytes[i]);
  return number;
}

inline std::string little_endian_bytes(std::uint64_t number, std::size_t count) {
  std::string bytes;
  for (; bytes.size() < count; number >>= 8) bytes += static_cast<char>(number & 0xFF);
  return bytes;
}

/// A file that an operation works on, for its error messages.
struct NamedFile {
  const char* operation;
  std::filesystem::path path;

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    const std::u8string name = path.u8string();
    detail::fail(operation, std::string(name.begin(), name.end()), ": ", parts...);
  }

  [[noreturn]] void fail_with_errno(const char* attempt) const {
    fail(attempt, std::generic_category().message(errno));
  }
};

class InputFile : public NamedFile {
 public:
  InputFile(const char* name, const std::filesystem::path& source) : NamedFile{name, source} {
    std::error_code error;
    size_ = static_cast<Int>(std::filesystem::file_size(path, error));
    if (error) fail("cannot open: ", error.message());
    stream_.open(path, std::ios::binary);
    if (!stream_) fail_with_errno("cannot open: ");
  }

  Int position() const { return position_; }
  Int remaining() const { return size_ - position_; }

  void seek(Int position) {
    stream_.clear();
    if (!stream_.seekg(position)) fail_with_errno("cannot read: ");
    position_ = position;
  }

  /// Checks that `bytes` more are there, before anything is allocated for them.
  void expect(Int bytes, const char* what) const {
    if (bytes > remaining()) {
      fail("the file is truncated: ", what, " needs ", bytes, " bytes, and ", remaining(),
           " are left");
    }
  }

  void read(void* to, Int bytes) {
    stream_.read(static_cast<char*>(to), static_cast<std::streamsize>(bytes));
    if (stream_.eof()) fail("the file was truncated after it was opened");
    if (!stream_) fail_with_errno("cannot read: ");
    position_ += bytes;
  }

  std::string read_text(Int bytes, const char* what) {
    expect(bytes, what);
    std::string text(static_cast<std::size_t>(bytes), '\0');
    read(text.data(), bytes);
    return text;
  }

 private:
  std::ifstream stream_;
  Int size_;
  Int position_ = 0;
};

/// Writes beside the target, and takes its place only on `commit`. A symbolic link is followed, and
/// the old file's permissions carry over. Devices and pipes cannot be replaced, so they are
/// written.
class OutputFile : public NamedFile {
 public:
  OutputFile(const char* name, const std::filesystem::path& destination)
      : NamedFile{name, destination}, target_(destination) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    const fs::file_status status = fs::status(path, ignored);
    if (fs::is_directory(status)) fail("cannot write: it is a directory");
    if (fs::is_regular_file(status) && !std::ofstream(path, std::ios::app))
      fail_with_errno("cannot write: ");
    if (!fs::exists(status) || fs::is_regular_file(status)) {
      for (int hops = 0; hops < 40 && fs::is_symlink(target_, ignored); ++hops) {
        target_ = target_.parent_path() / fs::read_symlink(target_, ignored);
      }
      std::random_device random;
      draft_ = target_.parent_path() / text_from(".weft-", random(), "-", random());
    }
    stream_.open(draft_.empty() ? target_ : draft_, std::ios::binary);
    if (!stream_) fail_with_errno("cannot write: ");
    // Some file systems have no permissions to set, which is no reason to lose the data.
    if (fs::is_regular_file(status)) fs::permissions(draft_, status.permissions(), ignored);
  }
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() { discard(); }

  void write(const void* from, Int bytes) {
    if (!stream_.write(static_cast<const char*>(from), static_cast<std::streamsize>(bytes)))
      abandon({errno, std::generic_category()});
  }

  void commit() {
    stream_.close();
    if (!stream_) abandon({errno, std::generic_category()});
    if (draft_.empty()) return;
    std::error_code error;
    std::filesystem::rename(draft_, target_, error);
    if (error) abandon(error);
    draft_.clear();
  }

 private:
  void discard() {
    stream_.close();
    std::error_code ignored;
    if (!draft_.empty()) std::filesystem::remove(draft_, ignored);
  }

  /// Cleans up first, since a build without exceptions does not unwind.
  [[noreturn]] void abandon(std::error_code error) {
    discard();
    fail("cannot write: ", error.message());
  }

  std::filesystem::path target_;
  std::filesystem::path draft_;
  std::ofstream stream_;
};

}  // namespace weft::detail
