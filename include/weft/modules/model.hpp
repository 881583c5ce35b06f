// What can be done with any model that lists its parts.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "weft/modules/parts.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class M>
concept Model = requires(M& model, nn::Parts& list) { model.parts(list); };

/// Listing changes nothing, so one `parts` serves constant models too.
template <Model M>
auto parts_in(const M& model) {
  nn::Parts list;
  const_cast<M&>(model).parts(list);
  return std::move(Internals::state(list));
}

}  // namespace detail

namespace nn {

/// The names and the `Var`s of a model, in the order of its parts. One that is shared comes once.
/// It is an error if one has other elements than `T`.
template <class T = float>
std::vector<std::pair<std::string, Var<T>>> named_parameters(const detail::Model auto& model) {
  std::vector<std::pair<std::string, Var<T>>> all;
  for (const detail::ModelEntry& entry : detail::parts_in(model).entries) {
    if (entry.parameter.index() == 0) continue;
    const auto* const found = std::get_if<Var<T>>(&entry.parameter);
    if (!found)
      detail::fail("parameters", entry.name,
                   " has another element type; name that, as in parameters<double>(model)");
    const auto identity = [](const Var<T>& x) {
      return std::pair(detail::Internals::state(x).history.operator->(), detail::data_of(x));
    };
    const auto is_same = [&](const auto& other) {
      return identity(other.second) == identity(*found);
    };
    if (std::none_of(all.begin(), all.end(), is_same)) all.emplace_back(entry.name, *found);
  }
  return all;
}

/// Those `Var`s alone, for an optimizer. It is an error if there are none.
template <class T = float>
std::vector<Var<T>> parameters(const detail::Model auto& model) {
  std::vector<Var<T>> all;
  for (const auto& [name, parameter] : named_parameters<T>(model)) all.push_back(parameter);
  if (all.empty()) detail::fail("parameters", "the model lists no Var");
  return all;
}

/// A copy of all the tensors of a model, under PyTorch's names.
StateDict state_dict(const detail::Model auto& model) {
  StateDict all;
  for (const detail::ModelEntry& entry : detail::parts_in(model).entries)
    entry.save(entry.name, all);
  return all;
}

/// Writes the tensors of a `Safetensors`, an `Npz` or a `StateDict` into those of a model. Missing,
/// extra and misshapen entries are an error that names them, and changes nothing.
template <detail::Model M>
SkippedKeys load_state_dict(M& model, const detail::StateSource auto& source,
                            const LoadOptions& options = {}) {
  using namespace detail;
  const std::vector<ModelEntry> entries = parts_in(model).entries;
  ExpectedShapes expected;
  for (const ModelEntry& entry : entries) {
    if (entry.may_be_missing && !source.contains(options.prefix + entry.name)) continue;
    if (!expected.emplace(entry.name, entry.shape).second)
      fail("load_state_dict", "the model lists ", entry.name, " twice");
  }
  SkippedKeys skipped = compare_entries(source, expected, options);
  std::vector<std::function<void()>> writes;
  for (const ModelEntry& entry : entries) {
    const std::string name = options.prefix + entry.name;
    const auto prepare = [&]<class T>(const ModelEntry::Loader<T>& load) {
      return load(source.template load<T>(name));
    };
    if (source.contains(name)) writes.push_back(std::visit(prepare, entry.load));
  }
  for (const auto& write : writes) write();
  return skipped;
}

/// Turns on dropout, and the statistics of each batch. Modules start out so.
template <detail::Model M>
void train(M& model, bool training = true) {
  for (bool* mode : detail::parts_in(model).modes) *mode = training;
}

/// Turns them off.
template <detail::Model M>
void eval(M& model) {
  train(model, false);
}

}  // namespace nn
}  // namespace weft::inline WEFT_TARGET
