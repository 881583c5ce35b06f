// Reading the members of a zip archive with miniz, without trusting the sizes that it states.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

#include "weft/io/input.hpp"
#include "weft/io/miniz.hpp"
#include "weft/io/names.hpp"

namespace weft::detail {

/// An open archive, whose directory has been read. One thread at a time may use it.
class ZipReader {
 public:
  ZipReader(const char* operation, auto source) : file_(operation, std::move(source)) {
    zip_->m_pIO_opaque = zip_->m_pAlloc_opaque = &file_;
    zip_->m_pRead = read;
    zip_->m_pRealloc = reallocate;
    zip_->m_pAlloc = [](void* file, std::size_t count, std::size_t size) {
      return reallocate(file, nullptr, count, size);
    };
    zip_->m_pFree = [](void* /*file*/, void* block) { std::free(block); };
    if (!mz_zip_reader_init(zip_.get(), static_cast<mz_uint64>(file_.size()),
                            MZ_ZIP_FLAG_DO_NOT_SORT_CENTRAL_DIRECTORY)) {
      refuse();
    }
  }

  const NamedFile& file() const { return file_; }
  mz_uint count() const { return mz_zip_reader_get_num_files(zip_.get()); }

  std::string name(mz_uint member) const {
    const mz_uint size = mz_zip_reader_get_filename(zip_.get(), member, nullptr, 0);
    std::string text(size, '\0');
    mz_zip_reader_get_filename(zip_.get(), member, text.data(), size);
    return text.c_str();
  }

 private:
  friend class ZipMember;

  static std::size_t read(void* file, mz_uint64 start, void* to, std::size_t bytes) {
    auto& input = *static_cast<InputFile*>(file);
    return input.read_at(static_cast<Int>(start), to, static_cast<Int>(bytes)) ? bytes : 0;
  }

  /// miniz allocates only its buffers and the directory, so a request for much more than the size
  /// of the file means that the archive is damaged, and is refused.
  static void* reallocate(void* file, void* block, std::size_t count, std::size_t size) {
    const auto limit = static_cast<mz_uint64>(static_cast<InputFile*>(file)->size()) + (1 << 20);
    if (size > 0 && count > limit / size) return nullptr;
    return std::realloc(block, std::max<std::size_t>(count * size, 1));
  }

  [[noreturn]] void refuse() {
    const std::string start = file_.read_text(std::min<Int>(file_.size(), 8), "the signature");
    if (start.empty()) file_.fail("the file is empty");
    if (start.starts_with("\x93NUMPY")) file_.fail("this is a .npy file; read it with load_npy");
    if (start == "version ") file_.fail("this is a Git LFS pointer, and not the file itself");
    if (!start.starts_with("PK")) file_.fail("this is not a zip archive");
    file_.fail("the archive is truncated or damaged: ", zip_error(zip_));
  }

  InputFile file_;
  ZipHandle zip_{new mz_zip_archive()};
};

/// One file of an archive, which is inflated as it is read, and never beyond its stated size.
class ZipMember final : public ByteSource {
 public:
  ZipMember(ZipReader& archive, mz_uint member)
      : ByteSource(
            {archive.file_.operation, archive.file_.label + ": " + cited(archive.name(member))}),
        archive_(archive),
        member_(member) {
    mz_zip_archive_file_stat stated;
    if (!mz_zip_reader_file_stat(archive.zip_.get(), member, &stated)) damaged();
    if (stated.m_is_encrypted) fail("it is encrypted");
    if (!stated.m_is_supported)
      fail("it is compressed by method ", stated.m_method, "; only deflate can be read");
    const mz_uint64 ratio = stated.m_method == 0 ? 1 : greatest_deflate_ratio;
    if (stated.m_comp_size > static_cast<mz_uint64>(archive.file_.size()) ||
        stated.m_uncomp_size > stated.m_comp_size * ratio) {
      fail("the archive is damaged: it cannot hold the stated ",
           std::to_string(stated.m_uncomp_size), " bytes");
    }
    set_size(static_cast<Int>(stated.m_uncomp_size));
    packed_size_ = static_cast<Int>(stated.m_comp_size);
    stream_.reset(mz_zip_reader_extract_iter_new(archive.zip_.get(), member, 0));
    if (!stream_) damaged();
  }

  /// If the stated size is far above the compressed one, verifies it by inflating the member once
  /// without keeping the bytes. So a small, damaged archive never causes a large allocation.
  void require_credible_size() const {
    if (size() <= std::max<Int>(8 * packed_size_, 1 << 20)) return;
    ZipMember trial(archive_, member_);
    std::byte chunk[16 * 1024];
    while (trial.remaining() > 0) trial.read(chunk, std::min(trial.remaining(), Int{sizeof chunk}));
    trial.finish();
  }

  /// After the last byte, checks that there is no other, and that the checksum is right.
  void finish() {
    char extra = 0;
    mz_zip_reader_extract_iter_read(stream_.get(), &extra, 1);
    if (stream_->out_buf_ofs > static_cast<mz_uint64>(size()))
      fail("the archive is damaged: it inflates past the stated ", size(), " bytes");
    if (!mz_zip_reader_extract_iter_free(stream_.release()))
      fail("the archive is damaged: the checksum is wrong");
  }

 private:
  /// Deflate's best is 258 bytes for 2 bits.
  static constexpr mz_uint64 greatest_deflate_ratio = 1032;

  struct EndStream {
    void operator()(mz_zip_reader_extract_iter_state* stream) const {
      mz_zip_reader_extract_iter_free(stream);
    }
  };

  void fetch(void* to, Int bytes) override {
    const auto count = static_cast<std::size_t>(bytes);
    if (mz_zip_reader_extract_iter_read(stream_.get(), to, count) != count)
      fail("the archive is truncated or damaged: it does not yield the stated ", size(), " bytes");
  }

  [[noreturn]] void damaged() const { fail("the archive is damaged: ", zip_error(archive_.zip_)); }

  ZipReader& archive_;
  mz_uint member_;
  Int packed_size_ = 0;
  std::unique_ptr<mz_zip_reader_extract_iter_state, EndStream> stream_;
};

}  // namespace weft::detail
