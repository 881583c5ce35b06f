// Named tensors to and from NumPy's .npz files, which are zip archives of .npy files.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/named_tensors.hpp"
#include "weft/io/npy.hpp"
#include "weft/io/npz_contents.hpp"
#include "weft/io/zip_writer.hpp"

namespace weft::inline WEFT_TARGET {

/// A `.npz` file, open for reading. Its directory is read at once, and each tensor is read and
/// checked when it is asked for. Copies share the open file, and several threads may load from it.
class Npz {
 public:
  explicit Npz(const std::filesystem::path& path)
      : contents_(std::make_shared<detail::NpzContents>(path)) {}

  /// Opens a file in memory, of `std::byte` or `unsigned char`. A container is copied or moved in.
  /// A `std::span` is borrowed, and its bytes must outlive this object and its copies.
  template <detail::FileBytes B = std::span<const std::byte>>
  explicit Npz(B&& bytes)  // NOLINT(bugprone-forwarding-reference-overload)
      : contents_(
            std::make_shared<detail::NpzContents>(detail::keep_bytes(std::forward<B>(bytes)))) {}

  // Moving copies too, so that no object is ever left without a file.
  Npz(const Npz&) = default;
  Npz& operator=(const Npz&) = default;

  /// The names of the tensors, sorted.
  std::vector<std::string> names() const { return detail::names_in(contents_->arrays()); }

  /// Whether a tensor has this name.
  bool contains(std::string_view name) const { return contents_->find(name) != nullptr; }

  /// The shape of a tensor.
  Shape shape(std::string_view name) const {
    return contents_->read(name, detail::read_npy_header).shape;
  }

  /// The element type of a tensor as the file spells it, such as "<f4" or "|b1".
  std::string dtype(std::string_view name) const {
    return contents_->read(name, detail::read_npy_header).descr;
  }

  /// Reads one tensor. Elements convert to `T` as in an assignment: within a kind, or from `bool`
  /// to integers to reals to complex numbers. An integer that `T` cannot hold is an error.
  template <Element T = float>
  Tensor<T> load(std::string_view name) const {
    return contents_->read(name, [](detail::ZipMember& member) {
      Tensor<T> x = detail::read_npy<T>(member, [&](detail::Int bytes) {
        // Surplus bytes are refused, since verifying the checksum would mean inflating them all.
        if (member.remaining() > bytes)
          member.fail("it has ", member.remaining() - bytes, " bytes more than its shape needs");
        member.require_credible_size();
      });
      member.finish();
      return x;
    });
  }

 private:
  std::shared_ptr<detail::NpzContents> contents_;
};

/// The options of `save_npz`.
struct NpzOptions {
  bool compress = false;  ///< as `savez_compressed` does
};

namespace detail {

struct NpzFormat {
  static constexpr const char* saving = "save_npz";
  static constexpr auto spelling = &StoredType::npy;

  template <class T>
  static constexpr void require_storable() {
    require_npy_storable<T>();
  }
};

inline void require_member_name(const NamedFile& file, std::string_view name) {
  require_utf8(file, "the name ", name);
  if (name.starts_with('/') || name.find('\0') != name.npos ||
      name.size() + npy_extension.size() > 0xFFFF) {
    file.fail("the name ", cited(name),
              " starts with a slash, holds a null character or is too long for a zip archive");
  }
}

}  // namespace detail

/// Writes named tensors of any element types. The list is braces, as in `{{"w", w}, {"b", b}}`, or
/// a range of pairs. If that fails, a file already there stays as it was.
inline void save_npz(const std::filesystem::path& path,
                     const detail::NamedTensors<detail::NpzFormat>& tensors,
                     const NpzOptions& options = {}) {
  using namespace detail;
  const NamedFile target{NpzFormat::saving, label_of(path)};
  std::set<std::string_view> names;
  double total_size = 0;
  for (const auto& x : tensors) {
    require_member_name(target, x.name);
    if (!names.insert(x.name).second) target.fail("the name ", cited(x.name), " appears twice");
    total_size +=
        static_cast<double>(Layout::dense(target.operation, x.shape).numel() * x.type->size);
  }

  ZipWriter archive(target.operation, path, total_size);
  for (const auto& x : tensors) {
    const std::string header = npy_header_bytes(npy_descr(*x.type), x.shape);
    x.with_bytes([&](std::string_view elements) {
      archive.add(text_from(x.name, npy_extension), header, elements, options.compress);
    });
  }
  archive.commit();
}

}  // namespace weft::inline WEFT_TARGET
