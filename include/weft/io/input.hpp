// Reading from a file, or from its bytes in memory.
#pragma once

#include <cstddef>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <span>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/io/file.hpp"
#include "weft/io/file_bytes.hpp"

namespace weft::detail {

struct KeptBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

/// Stores the argument by value, so a container's bytes stay alive, and a span's are only borrowed.
template <FileBytes B>
KeptBytes keep_bytes(B&& bytes) {
  using Value = std::remove_cvref_t<B>;
  if constexpr (std::is_class_v<Value> && std::is_constructible_v<Value, B>) {
    const auto owner = std::make_shared<const Value>(std::forward<B>(bytes));
    return {span_of_bytes(*owner), owner};
  } else {
    const std::span<const std::byte> all = span_of_bytes(bytes);
    const auto owner = std::make_shared<const std::vector<std::byte>>(all.begin(), all.end());
    return {*owner, owner};
  }
}

/// A known number of bytes, which are read in order.
class ByteSource : public NamedFile {
 public:
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;

  Int size() const { return size_; }
  Int position() const { return position_; }
  Int remaining() const { return size_ - position_; }

  /// Checks that `bytes` more are there, before anything is allocated for them.
  void expect(Int bytes, const char* what) const {
    if (bytes > remaining()) {
      fail("the file is truncated: ", what, " needs ", bytes, " bytes, and ", remaining(),
           " are left");
    }
  }

  void read(void* to, Int bytes) {
    if (bytes > 0) fetch(to, bytes);
    position_ += bytes;
  }

  std::string read_text(Int bytes, const char* what) {
    expect(bytes, what);
    std::string text(static_cast<std::size_t>(bytes), '\0');
    read(text.data(), bytes);
    return text;
  }

 protected:
  explicit ByteSource(NamedFile file) : NamedFile(std::move(file)) {}
  ~ByteSource() = default;

  void set_size(Int size) { size_ = size; }
  void seek(Int position) { position_ = position; }

 private:
  /// Copies the bytes that start at `position()`, or fails.
  virtual void fetch(void* to, Int bytes) = 0;

  Int size_ = 0;
  Int position_ = 0;
};

/// A file on disk or in memory, which can be read at any position.
class InputFile final : public ByteSource {
 public:
  InputFile(const char* name, const std::filesystem::path& path)
      : ByteSource({name, label_of(path)}) {
    std::error_code error;
    set_size(static_cast<Int>(std::filesystem::file_size(path, error)));
    if (error) fail("cannot open: ", error.message());
    stream_.open(path, std::ios::binary);
    if (!stream_) fail_with_errno("cannot open: ");
  }

  InputFile(const char* name, KeptBytes memory)
      : ByteSource({name, "bytes in memory"}), memory_(std::move(memory)) {
    set_size(std::ssize(memory_.bytes));
  }

  using ByteSource::seek;

  /// Reads `bytes` from `start`, and returns whether that worked. It never throws, so that a C
  /// library may call it.
  bool read_at(Int start, void* to, Int bytes) {
    if (start < 0 || bytes < 0 || bytes > size() - start) return false;
    if (bytes == 0) return true;
    if (!stream_.is_open()) {
      std::memcpy(to, memory_.bytes.data() + start, static_cast<std::size_t>(bytes));
      return true;
    }
    stream_.clear();
    return stream_.seekg(start) &&
           stream_.read(static_cast<char*>(to), static_cast<std::streamsize>(bytes));
  }

 private:
  void fetch(void* to, Int bytes) override {
    if (read_at(position(), to, bytes)) return;
    if (stream_.eof()) fail("the file was truncated after it was opened");
    fail_with_errno("cannot read: ");
  }

  std::ifstream stream_;
  KeptBytes memory_;
};

}  // namespace weft::detail
