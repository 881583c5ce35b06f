// Replacing a file all at once, or not at all.
#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <random>
#include <string_view>
#include <system_error>

#include "weft/io/file.hpp"

namespace weft::detail {

/// Writes to a temporary file beside the target, and renames it to the target on `commit`. A
/// symbolic link is followed, and the old file's permissions carry over. Devices and pipes cannot
/// be replaced, so they are written directly.
class OutputFile : public NamedFile {
 public:
  OutputFile(const char* name, const std::filesystem::path& path)
      : NamedFile{name, label_of(path)}, target_(path) {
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

  bool can_seek() const { return !draft_.empty(); }

  /// Returns the error instead of failing, so that a C library may call it.
  std::error_code write_at(Int position, std::string_view bytes) {
    if (position != position_) stream_.seekp(position);
    stream_.write(bytes.data(), std::ssize(bytes));
    position_ = position + std::ssize(bytes);
    return stream_ ? std::error_code() : last_error();
  }

  void write(std::string_view bytes) {
    if (const std::error_code error = write_at(position_, bytes)) abandon(error.message());
  }

  void commit() {
    stream_.close();
    if (!stream_) abandon(last_error().message());
    if (draft_.empty()) return;
    std::error_code error;
    std::filesystem::rename(draft_, target_, error);
    if (error) abandon(error.message());
    draft_.clear();
  }

  /// Cleans up before it fails, since a build without exceptions does not unwind.
  [[noreturn]] void abandon(std::string_view reason) {
    discard();
    fail("cannot write: ", reason);
  }

 private:
  static std::error_code last_error() {
    return {errno != 0 ? errno : EIO, std::generic_category()};
  }

  void discard() {
    stream_.close();
    std::error_code ignored;
    if (!draft_.empty()) std::filesystem::remove(draft_, ignored);
  }

  std::filesystem::path target_;
  std::filesystem::path draft_;
  std::ofstream stream_;
  Int position_ = 0;
};

}  // namespace weft::detail
