// The argument with which several tensors are saved, as in `{{"w", w}, {"mask", w > 0}}`.
#pragma once

#include <functional>
#include <initializer_list>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "weft/io/elements.hpp"
#include "weft/io/names.hpp"

namespace weft::detail {

/// A tensor to be saved, and its name. An expression is computed, and a strided tensor copied, only
/// while it is being written. `Format` names the operation, and refuses at compile time the element
/// types that it cannot store.
template <class Format>
struct NamedTensor {
  using Use = std::function<void(std::string_view bytes)>;

  template <Operand X>
  NamedTensor(std::string_view label, X&& x)
      : name(label),
        type(&stored_type_of<ElementOf<X>>()),
        shape(x.shape()),
        with_bytes([values = detached(x)](const Use& use) { with_bytes_of(values, use); }) {
    Format::template require_storable<ElementOf<X>>();
    require_fresh(Format::saving, WEFT_FORWARD(x));
  }

  /// An entry of a `StateDict`, whose type is known only at run time.
  template <class... T>
  NamedTensor(std::string_view label, const std::variant<Tensor<T>...>& any) : name(label) {
    const auto take = [&]<class U>(const Tensor<U>& x) {
      type = &stored_type_of<U>(), shape = x.shape();
      with_bytes = [x](const Use& use) {
        use({reinterpret_cast<const char*>(data_of(x)),
             static_cast<std::size_t>(x.numel()) * sizeof(U)});
      };
    };
    std::visit(take, any);
    if ((type->*Format::spelling).empty())
      fail(Format::saving, "the format has no ", type->name, ", which ", cited(name), " holds");
  }

  std::string name;
  const StoredType* type;
  Shape shape;
  std::function<void(const Use&)> with_bytes;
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

template <class Format>
using NamedTensors = PairList<NamedTensor<Format>>;

}  // namespace weft::detail
