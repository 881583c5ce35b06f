// What the tracked containers of both modes have in common.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "weft/autodiff/derivative.hpp"
#include "weft/expr/tensor.hpp"
#include "weft/ops/pointwise/map.hpp"

namespace weft::detail {

/// A tracked operand that converts to a container of `T` at `Level` without `cast`.
template <class X, class T, class Level>
concept TrackedAt =
    Operand<X> && std::same_as<LevelOf<X>, Level> && kind_of<ElementOf<X>> <= kind_of<T>;

/// `eval(x)`, with elements of type `T`.
template <class T, class X>
auto computed_as(X&& x) {
  if constexpr (std::same_as<ElementOf<X>, T>) {
    return eval(WEFT_FORWARD(x));
  } else {
    return eval(cast<T>(WEFT_FORWARD(x)));
  }
}

/// `Self` has a state whose member `value` is a `Tensor<T>`.
template <class Self, class T>
class Tracking : public Container<Self> {
  static_assert(kind_of<T> >= Kind::real,
                "weft: only real numbers have derivatives; cast<float>() first");

 public:
  using value_type = T;

  /// The values, without their tracking; the same as `detach(x)`.
  Tensor<T> value() const { return plain(); }
  const T* data() const { return plain().data(); }

  /// One element, checked, as a tracked 0-d tensor.
  Self operator()(Integer auto... i) const {
    return restride("index", this->self(),
                    [&](const Layout& layout) { return element_at(layout, {i...}); });
  }

 private:
  friend Internals;

  const Tensor<T>& plain() const { return Internals::state(this->self()).value; }
  const Layout& layout() const { return Internals::layout(plain()); }
  std::uint64_t version() const { return Internals::version(plain()); }
};

/// The number of the `n`th member of `set`.
constexpr std::size_t member_of(InputSet set, std::size_t n) {
  for (; n > 0; --n) set &= set - 1;
  return static_cast<std::size_t>(std::countr_zero(set));
}

/// Calls `f` with the entries of `tuple` that `Set` names.
template <InputSet Set>
auto with_members(const auto& tuple, const auto& f) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    return f(at<member_of(Set, K)>(tuple)...);
  }(std::make_index_sequence<std::popcount(Set)>{});
}

}  // namespace weft::detail
