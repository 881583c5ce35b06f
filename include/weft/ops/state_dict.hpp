// Named tensors in memory, as a model or an optimizer hands over its state.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "weft/ops/containers.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

using StoredTensor =
    std::variant<Tensor<float>, Tensor<double>, Tensor<half>, Tensor<bfloat16>,
                 Tensor<std::int64_t>, Tensor<std::complex<float>>, Tensor<std::complex<double>>>;

}  // namespace detail

/// Copies of tensors, by name. `save_safetensors` and `save_npz` take it, and it is read as a
/// `Safetensors` is. Integers and masks are kept as `std::int64_t`.
class StateDict {
 public:
  /// Adds a copy of `x`. It is an error if the name is taken.
  template <Operand X>
  void add(std::string name, X&& x) {
    using namespace detail;
    using T = std::conditional_t<std::integral<ElementOf<X>>, std::int64_t, ElementOf<X>>;
    require_fresh("StateDict", WEFT_FORWARD(x));
    require_new(name);
    entries_.emplace(std::move(name), copy_as<Tensor<T>>(detached(x)));
  }

  /// Adds all of `other`, with a `prefix` such as "model." before each name.
  void add(const std::string& prefix, StateDict other) {
    for (const auto& [name, x] : other.entries_) require_new(prefix + name);
    for (auto& [name, x] : other.entries_) entries_.emplace(prefix + name, std::move(x));
  }

  /// The names, sorted.
  std::vector<std::string> names() const {
    std::vector<std::string> all;
    all.reserve(entries_.size());
    for (const auto& [name, x] : entries_) all.push_back(name);
    return all;
  }

  /// Whether a tensor has this name.
  bool contains(std::string_view name) const { return entries_.contains(name); }

  /// The shape of a tensor.
  Shape shape(std::string_view name) const {
    return std::visit([](const auto& x) { return Shape(x.shape()); }, at(name));
  }

  /// A copy of one tensor. Its elements convert to `T` as in an assignment.
  template <Element T = float>
  Tensor<T> load(std::string_view name) const {
    using namespace detail;
    const auto converted = [&]<class U>(const Tensor<U>& x) {
      const auto is_flag = [](const U& value) { return value == U(0) || value == U(1); };
      const bool is_mask =
          std::integral<U> && std::all_of(data_of(x), data_of(x) + x.numel(), is_flag);
      if (kind_of<U> > kind_of<T> && !is_mask)
        fail("StateDict", "tensor \"", name, "\" holds elements of a higher kind");
      return view(generate<T>("StateDict", x.numel(),
                              [from = data_of(x)](Int i) { return convert_scalar<T>(from[i]); }),
                  x.shape());
    };
    return std::visit(converted, at(name));
  }

  /// The pairs of a name and a `std::variant` of tensors.
  auto begin() const { return entries_.begin(); }
  /// The end of those.
  auto end() const { return entries_.end(); }

 private:
  const detail::StoredTensor& at(std::string_view name) const {
    const auto found = entries_.find(name);
    if (found == entries_.end()) detail::fail("StateDict", "there is no tensor \"", name, "\"");
    return found->second;
  }

  void require_new(const std::string& name) const {
    if (contains(name)) detail::fail("StateDict", "the name \"", name, "\" appears twice");
  }

  std::map<std::string, detail::StoredTensor, std::less<>> entries_;
};

/// The options of `load_state_dict`.
struct LoadOptions {
  detail::NamedOnly named_only = {};
  /// Whether missing and extra entries are errors. If not, they are skipped, and a model's result
  /// lists them. An optimizer needs all of its own.
  bool strict = true;
  std::string prefix = {};  ///< Only names that start with this are looked at.
};

/// What `load_state_dict` has skipped.
struct SkippedKeys {
  std::vector<std::string> missing_keys;
  std::vector<std::string> unexpected_keys;
};

namespace detail {

/// A `Safetensors`, an `Npz` or a `StateDict`.
template <class S>
concept StateSource = requires(const S& source, std::string_view name) {
  { source.names() } -> std::same_as<std::vector<std::string>>;
  source.contains(name);
  source.shape(name);
};

using ExpectedShapes = std::map<std::string, Shape>;

/// Fails, and names all the entries of `source` that are not as `expected`.
SkippedKeys compare_entries(const StateSource auto& source, const ExpectedShapes& expected,
                            const LoadOptions& options) {
  SkippedKeys skipped;
  std::vector<std::string> misshapen;
  for (const auto& [own, shape] : expected) {
    const std::string name = options.prefix + own;
    if (!source.contains(name)) {
      skipped.missing_keys.push_back(name);
    } else if (const Shape found = source.shape(name); found != shape) {
      misshapen.push_back(text_from(name, " is ", found, " and not ", shape));
    }
  }
  for (const std::string& name : source.names()) {
    if (name.starts_with(options.prefix) && !expected.contains(name.substr(options.prefix.size())))
      skipped.unexpected_keys.push_back(name);
  }

  std::string problems;
  const auto list = [&](const char* kind, const std::vector<std::string>& names) {
    constexpr std::size_t most = 12;
    for (std::size_t i = 0; i < std::min(names.size(), most); ++i)
      problems += (i == 0 ? kind : ", ") + names[i].substr(0, 100);
    if (names.size() > most) problems += text_from(" and ", names.size() - most, " more");
  };
  if (options.strict)
    list("; missing: ", skipped.missing_keys), list("; unexpected: ", skipped.unexpected_keys);
  list("; of the wrong shape: ", misshapen);
  if (!problems.empty()) fail("load_state_dict", "nothing was loaded", problems);
  return skipped;
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
