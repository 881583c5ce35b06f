// How a model lists what it is made of.
//
//     struct Policy {
//       nn::Linear<> hidden{64, 256};
//       Var<float> log_spread{zeros(16)};
//
//       void parts(nn::Parts& list) { list("hidden", hidden), list("log_spread", log_spread); }
//     };
//
// gives the names "hidden.weight", "hidden.bias" and "log_spread". The list forgets the types of
// its entries, so whatever reads it is compiled once, whatever the model.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "weft/autodiff/tensors/var.hpp"
#include "weft/ops/nn/packed_weight.hpp"
#include "weft/ops/state_dict.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The type in which elements of `T` travel from a checkpoint, without loss.
template <class T>
using LoadedAs = std::conditional_t<std::integral<T>, std::int64_t, Working<T>>;

/// One tensor of a model.
struct ModelEntry {
  /// Does whatever can fail with some new values, and gives the function that then writes them.
  template <class T>
  using Loader = std::function<std::function<void()>(const Tensor<T>&)>;

  std::string name;
  Shape shape;
  std::function<void(const std::string& name, StateDict&)> save;
  std::variant<Loader<float>, Loader<double>, Loader<std::int64_t>> load;
  std::variant<std::monostate, Var<float>, Var<double>, Var<half>, Var<bfloat16>> parameter = {};
  bool may_be_missing = false;
};

template <class X>
inline constexpr bool is_optional = false;
template <class X>
inline constexpr bool is_optional<std::optional<X>> = true;

}  // namespace detail

namespace nn {

/// What a model's member function `parts` is given, and calls with the name of each of its parts.
class Parts {
 public:
  /// Lists a `Var` as a parameter, or a `Tensor` or a `PackedWeight` as a constant that is saved.
  /// It also takes anything that has `parts` of its own, a `std::optional`, or a range, whose
  /// elements are named by their numbers. An empty name adds nothing to the names within.
  template <class Part>
  void operator()(std::string_view name, Part&& part) {
    using namespace detail;
    using X = std::remove_cvref_t<Part>;
    const std::size_t length = state_.path.size();
    state_.path.append(length > 0 && !name.empty() ? "." : "").append(name);
    if constexpr (is_optional<X>) {
      if (part) (*this)("", *part);
    } else if constexpr (requires { part.parts(*this); }) {
      part.parts(*this);
    } else if constexpr (is_packed_weight<X>) {
      add_packed(part);
    } else if constexpr (FixedShape<X>) {
      static_assert(std::is_lvalue_reference_v<Part>,
                    "weft: a Fixed part must be a member, not a copy");
      add_tensor(borrow(part.data(), part.shape()));
    } else if constexpr (role_of<X> == Role::container) {
      add_tensor(part);
    } else {
      static_assert(std::ranges::range<X>,
                    "weft: a part is a Var, a Tensor, a range, or has a member parts(nn::Parts&)");
      for (Int number = 0; auto&& each : part) (*this)(text_from(number++), each);
    }
    state_.path.resize(length);
  }

  /// Lists a flag that `nn::train` and `nn::eval` set.
  void mode(bool& training) { state_.modes.push_back(&training); }

 private:
  friend detail::Internals;

  struct State {
    std::string path;
    std::vector<detail::ModelEntry> entries;
    std::vector<bool*> modes;
  };

  template <class X>
  void add_tensor(const X& x) {
    using namespace detail;
    using Loaded = LoadedAs<ElementOf<X>>;
    static_assert(!Complex<Loaded>, "weft: the parts of a model hold real numbers or integers");
    const ModelEntry::Loader<Loaded> load = [x](const Tensor<Loaded>& values) {
      require_no_broadcast("load_state_dict", Internals::layout(x));
      return [x, values] { detach(x).copy_(cast<ElementOf<X>>(values)); };
    };
    const auto save = [x](const std::string& name, StateDict& all) { all.add(name, x); };
    ModelEntry& entry = state_.entries.emplace_back(ModelEntry{state_.path, x.shape(), save, load});
    if constexpr (Tracked<X>) entry.parameter = x;
    // PyTorch too loads the many checkpoints that are older than this counter.
    entry.may_be_missing = state_.path.ends_with("num_batches_tracked");
  }

  template <class W>
  void add_packed(const PackedWeight<W>& x) {
    const detail::ModelEntry::Loader<float> load = [x](const Tensor<float>& values) {
      detail::Internals::state(x).readable_panels();  // or the new layout would not fit the old
      return [x, packed = PackedWeight<W>(values, x.options())] {
        detail::Internals::state(x).overwrite(detail::Internals::state(packed));
      };
    };
    const auto save = [x](const std::string& name, StateDict& all) { all.add(name, x.unpack()); };
    state_.entries.push_back({state_.path, x.shape(), save, load});
  }

  State state_;
};

}  // namespace nn
}  // namespace weft::inline WEFT_TARGET
