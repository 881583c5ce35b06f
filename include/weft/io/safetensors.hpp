// Named tensors to and from safetensors files.
#pragma once

#include <bit>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/named_tensors.hpp"
#include "weft/io/output.hpp"
#include "weft/io/safetensors_contents.hpp"

namespace weft::inline WEFT_TARGET {

/// A safetensors file or a sharded checkpoint, open for reading. Headers are read and checked at
/// once, and each tensor when it is asked for. Copies share the open files, and several threads may
/// load from them.
class Safetensors {
 public:
  /// Opens a safetensors file, or a `model.safetensors.index.json` and all its shards.
  explicit Safetensors(const std::filesystem::path& path)
      : contents_(std::make_shared<detail::SafetensorsContents>(path)) {}

  /// Opens a file in memory, of `std::byte` or `unsigned char`. A container is copied or moved in.
  /// A `std::span` is borrowed, and its bytes must outlive this object and its copies.
  template <detail::FileBytes B = std::span<const std::byte>>
  explicit Safetensors(B&& bytes)  // NOLINT(bugprone-forwarding-reference-overload)
      : contents_(std::make_shared<detail::SafetensorsContents>(
            detail::keep_bytes(std::forward<B>(bytes)))) {}

  // Moving copies too, so that no object is ever left without a file.
  Safetensors(const Safetensors&) = default;
  Safetensors& operator=(const Safetensors&) = default;

  /// The names of the stored tensors, sorted. A tied weight is stored, and listed, once.
  std::vector<std::string> names() const { return detail::names_in(contents_->tensors()); }

  /// Whether a tensor has this name, which may be the second name of a tied weight.
  bool contains(std::string_view name) const { return contents_->find(name) != nullptr; }

  /// The shape of a tensor.
  Shape shape(std::string_view name) const { return contents_->at(name).entry.shape; }

  /// The element type of a tensor as the file spells it, such as "F32", "BF16" or "I64".
  std::string dtype(std::string_view name) const { return contents_->at(name).entry.dtype; }

  /// The file's metadata, which is empty if it has none.
  const std::map<std::string, std::string>& metadata() const& { return contents_->metadata(); }
  std::map<std::string, std::string> metadata() const&& { return contents_->metadata(); }

  /// Reads one tensor. Elements convert to `T` as in an assignment: within a kind, or from `bool`
  /// to integers to reals to complex numbers. An integer that `T` cannot hold is an error.
  template <Element T = float>
  Tensor<T> load(std::string_view name) const {
    using namespace detail;
    const auto& [shard, entry] = contents_->at(name);
    InputFile& file = shard.file;
    const std::string subject = "tensor " + cited(name);
    const StoredType* type = find_stored_type(&StoredType::safetensors, entry.dtype);
    if (!type)
      file.fail(subject, " holds ", cited(entry.dtype), ", an element type that Weft lacks");
    require_loadable<T>(file, subject, *type);
    const std::lock_guard lock(shard.reading);
    file.seek(shard.start + entry.bytes.begin);
    const bool swapped = std::endian::native != std::endian::little;
    return read_elements<T>(file, subject, *type, swapped, entry.shape);
  }

 private:
  std::shared_ptr<detail::SafetensorsContents> contents_;
};

namespace detail {

struct SafetensorsFormat {
  static constexpr const char* saving = "save_safetensors";
  static constexpr auto spelling = &StoredType::safetensors;

  template <class T>
  static constexpr void require_storable() {
    static_assert(!std::same_as<T, std::complex<double>>,
                  "weft: safetensors has no complex128; cast<std::complex<float>>() first");
    static_assert(sizeof(T) == 1 || std::endian::native == std::endian::little,
                  "weft: only a little-endian machine can write safetensors");
  }
};

}  // namespace detail

/// Writes named tensors of any element types, and optional metadata. Each list is braces, as in
/// `{{"w", w}, {"b", b}}`, or a range of pairs. If writing fails, an existing file is left
/// as it was.
inline void save_safetensors(
    const std::filesystem::path& path,
    const detail::NamedTensors<detail::SafetensorsFormat>& tensors,
    const detail::PairList<std::pair<std::string, std::string>>& metadata = {}) {
  using namespace detail;
  const NamedFile target{SafetensorsFormat::saving, label_of(path)};
  SafetensorsHeader header;
  for (const auto& [key, value] : metadata) {
    if (!header.metadata.emplace(key, value).second)
      target.fail("the metadata key ", cited(key), " appears twice");
  }

  // The format allows no padding. With the widest elements first, every tensor is aligned.
  std::multimap<Int, const NamedTensor<SafetensorsFormat>&, std::greater<>> by_width;
  for (const auto& x : tensors) by_width.emplace(x.type->size, x);
  Int end = 0;
  for (const auto& [width, x] : by_width) {
    const Int bytes = Layout::dense(target.operation, x.shape).numel() * width;
    if (bytes > std::numeric_limits<Int>::max() - end) target.fail("the tensors are too large");
    const SafetensorsEntry entry{std::string(x.type->safetensors), x.shape, {end, end + bytes}};
    if (!header.tensors.emplace(x.name, entry).second)
      target.fail("the name ", cited(x.name), " appears twice");
    end += bytes;
  }
  const std::string start = safetensors_header_bytes(target, header);

  OutputFile file(target.operation, path);
  file.write(start);
  for (const auto& [width, x] : by_width)
    x.with_bytes([&](std::string_view bytes) { file.write(bytes); });
  file.commit();
}

}  // namespace weft::inline WEFT_TARGET
