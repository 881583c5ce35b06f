// Writing a zip archive with miniz.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "weft/io/miniz.hpp"
#include "weft/io/output.hpp"

namespace weft::detail {

/// Replaces its file on `commit`, and not before. It writes no dates, so that the same members
/// always give the same bytes.
class ZipWriter {
 public:
  /// miniz does not turn to zip64 by itself when a member crosses the 4 GiB mark, so it is told in
  /// advance, from the sum of the sizes.
  ZipWriter(const char* operation, const std::filesystem::path& path, double total_size)
      : file_(operation, path) {
    zip_->m_pIO_opaque = this;
    zip_->m_pWrite = write;
    require(mz_zip_writer_init_v2(zip_.get(), 0, total_size > 2e9 ? MZ_ZIP_FLAG_WRITE_ZIP64 : 0));
  }

  /// Adds a member that holds `head` and then `body`.
  void add(const std::string& name, std::string_view head, std::string_view body, bool compress) {
    Parts parts{head, body};
    const mz_uint64 size = head.size() + body.size();
    // Where one size needs 64 bits and the other does not, miniz can write a faulty directory.
    mz_uint flags = compress && size < 4'000'000'000 ? MZ_DEFAULT_LEVEL : MZ_NO_COMPRESSION;
    // Simple readers want the sizes before the bytes, which a pipe does not allow.
    if (file_.can_seek()) flags |= MZ_ZIP_FLAG_WRITE_HEADER_SET_SIZE;
    require(mz_zip_writer_add_read_buf_callback(zip_.get(), name.c_str(), read, &parts, size,
                                                nullptr, nullptr, 0, flags, nullptr, 0, nullptr,
                                                0));
  }

  void commit() {
    require(mz_zip_writer_finalize_archive(zip_.get()));
    file_.commit();
  }

 private:
  struct Parts {
    std::string_view head;
    std::string_view body;
  };

  static std::size_t read(void* opaque, mz_uint64 position, void* to, std::size_t bytes) {
    const auto& [head, body] = *static_cast<const Parts*>(opaque);
    const auto start = static_cast<std::size_t>(position);
    return start < head.size() ? head.copy(static_cast<char*>(to), bytes, start)
                               : body.copy(static_cast<char*>(to), bytes, start - head.size());
  }

  static std::size_t write(void* opaque, mz_uint64 position, const void* from, std::size_t bytes) {
    ZipWriter& self = *static_cast<ZipWriter*>(opaque);
    self.error_ =
        self.file_.write_at(static_cast<Int>(position), {static_cast<const char*>(from), bytes});
    return self.error_ ? 0 : bytes;
  }

  void require(mz_bool success) {
    if (!success) file_.abandon(error_ ? error_.message() : zip_error(zip_));
  }

  OutputFile file_;
  std::error_code error_;
  ZipHandle zip_{new mz_zip_archive()};
};

}  // namespace weft::detail
