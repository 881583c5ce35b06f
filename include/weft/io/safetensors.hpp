// Named tensors to and from safetensors files.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/safetensors_header.hpp"

namespace weft::inline WEFT_TARGET {

/// A safetensors file, open for reading. Its header is read and checked at once, and each tensor
/// when it is asked for. Copies share the open file, and several threads may load from it.
class Safetensors {
 public:
  explicit Safetensors(const std::filesystem::path& path) : state_(std::make_shared<State>(path)) {}

  // There is no move, so that no object is ever without a file.
  Safetensors(const Safetensors&) = default;
  Safetensors& operator=(const Safetensors&) = default;

  /// The names of the tensors, sorted.
  std::vector<std::string> names() const {
    std::vector<std::string> all;
    all.reserve(state_->header.tensors.size());
    for (const auto& [name, entry] : state_->header.tensors) all.push_back(name);
    return all;
  }

  /// Whether a tensor has this name.
  bool contains(std::string_view name) const { return state_->header.tensors.contains(name); }

  /// The shape of a tensor.
  Shape shape(std::string_view name) const { return find(name).shape; }

  /// The element type of a tensor as the file spells it, such as "F32", "BF16" or "I64".
  std::string dtype(std::string_view name) const { return find(name).dtype; }

  /// The file's notes, which are empty if it has none.
  const std::map<std::string, std::string>& metadata() const& { return state_->header.metadata; }
  std::map<std::string, std::string> metadata() const&& { return state_->header.metadata; }

  /// Reads one tensor. Elements convert to `T` as in an assignment: within a kind, or from `bool`
  /// to integers to reals to complex numbers.
  template <Element T = float>
  Tensor<T> load(std::string_view name) const {
    using namespace detail;
    InputFile& file = state_->file;
    const SafetensorsEntry& entry = find(name);
    const std::string subject = "tensor " + cited(name);
    const StoredType* type = find_stored_type(&StoredType::safetensors, entry.dtype);
    if (!type)
      file.fail(subject, " holds ", cited(entry.dtype), ", an element type that Weft lacks");
    require_loadable<T>(file, subject, *type);
    const std::lock_guard lock(state_->reading);
    file.seek(state_->start + entry.bytes.begin);
    return read_elements<T>(file, *type, std::endian::native != std::endian::little, entry.shape);
  }

 private:
  struct State {
    explicit State(const std::filesystem::path& path)
        : file("Safetensors", path),
          header(detail::read_safetensors_header(file)),
          start(file.position()) {}

    detail::InputFile file;
    detail::SafetensorsHeader header;
    detail::Int start;
    std::mutex reading;
  };

  const detail::SafetensorsEntry& find(std::string_view name) const {
    const auto& tensors = state_->header.tensors;
    auto next = tensors.lower_bound(name);
    if (next != tensors.end() && next->first == name) return next->second;

    // Of many names, those that sort beside the missing one are the likeliest to have been meant.
    const std::size_t count = std::min<std::size_t>(tensors.size(), 8);
    auto first = next;
    for (std::size_t shown = 0; shown < count; ++shown) {
      const bool back = next == tensors.end() || (shown % 2 == 0 && first != tensors.begin());
      back ? --first : ++next;
    }
    std::string list = count == 0 ? "no tensors" : "";
    for (auto at = first; at != next; ++at)
      list.append(at == first ? "" : ", ").append(detail::cited(at->first));
    if (count < tensors.size()) list += detail::text_from(" and ", tensors.size() - count, " more");
    state_->file.fail("there is no tensor ", detail::cited(name), "; the file holds ", list);
  }

  std::shared_ptr<State> state_;
};

namespace detail {

/// An expression is computed, and a strided tensor copied, only while it is being written.
struct NamedTensor {
  template <Operand X>
  NamedTensor(std::string_view label, X&& x)
      : name(label),
        type(&stored_type_of<ElementOf<X>>()),
        shape(x.shape()),
        write([values = detached(x)](OutputFile& file) { write_elements(file, values); }) {
    static_assert(!std::same_as<ElementOf<X>, std::complex<double>>,
                  "weft: safetensors has no complex128; cast<std::complex<float>>() first");
    static_assert(sizeof(ElementOf<X>) == 1 || std::endian::native == std::endian::little,
                  "weft: only a little-endian machine can write safetensors");
    require_fresh("save_safetensors", WEFT_FORWARD(x));
  }

  std::string name;
  const StoredType* type;
  Shape shape;
  std::function<void(OutputFile&)> write;
};

/// Braces around pairs, or a range of them. Unlike a map, it keeps a key that comes twice.
template <class Pair>
struct PairList : std::vector<Pair> {
  PairList() = default;
  PairList(std::initializer_list<Pair> pairs) : std::vector<Pair>(pairs) {}

  template <class R>
    requires requires(R& range) { std::get<1>(*std::begin(range)); }
  PairList(R&& range) {  // NOLINT(bugprone-forwarding-reference-overload)
    for (const auto& [key, value] : range) this->emplace_back(key, value);
  }
};

}  // namespace detail

/// Writes named tensors of any element types, and notes on them. Each list is braces, as in
/// `{{"w", w}, {"b", b}}`, or a range of pairs. If that fails, a file already there stays as it
/// was.
inline void save_safetensors(
    const std::filesystem::path& path, const detail::PairList<detail::NamedTensor>& tensors,
    const detail::PairList<std::pair<std::string, std::string>>& metadata = {}) {
  using namespace detail;
  const NamedFile target{"save_safetensors", path};
  SafetensorsHeader header;
  for (const auto& [key, value] : metadata) {
    if (!header.metadata.emplace(key, value).second)
      target.fail("the metadata key ", cited(key), " appears twice");
  }

  // The format allows no padding. With the widest elements first, every tensor is aligned.
  std::multimap<Int, const NamedTensor&, std::greater<>> by_width;
  for (const NamedTensor& x : tensors) by_width.emplace(x.type->size, x);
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
  file.write(start.data(), std::ssize(start));
  for (const auto& [width, x] : by_width) x.write(file);
  file.commit();
}

}  // namespace weft::inline WEFT_TARGET
