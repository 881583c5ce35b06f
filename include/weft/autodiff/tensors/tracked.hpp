// What the tracked containers of both modes have in common.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/autodiff/tensors/derivative.hpp"
#include "weft/expr/tensor.hpp"
#include "weft/ops/containers.hpp"

namespace weft::detail {

/// A tensor with its tangent. Both are `Values`: a Tensor, or a container tracked at a lower level.
template <class Values, class Tag>
class DualTensor;

template <class Values, class Tag>
struct Traits<DualTensor<Values, Tag>>
    : TraitsOf<Role::container, ElementOf<Values>, Forward<Tag>> {};

template <class T, class Level>
struct Traits<Var<T, Level>> : TraitsOf<Role::container, T, Level> {};

/// `x` without its tracking at `Level`, which must be its outermost if it has it at all.
template <class Level, class X>
auto without_level(const X& x) {
  if constexpr (!std::same_as<LevelOf<X>, Level>) {
    return x;
  } else if constexpr (Lazy<X>) {
    return transform_leaves(x, [](const auto& leaf) { return without_level<Level>(leaf); });
  } else if constexpr (Dynamic<X>) {
    return Internals::state(x).value;
  } else {
    return without_level<Level>(attach_to_graph(x));
  }
}

template <class T, class Tag, class... X>
struct ContainerAt<T, Reverse<Tag>, X...> : std::type_identity<Var<T, Reverse<Tag>>> {};
template <class T, class Tag, class... X>
struct ContainerAt<T, Forward<Tag>, X...>
    : std::type_identity<DualTensor<
          ContainerFor<T, decltype(without_level<Forward<Tag>>(std::declval<X>()))...>, Tag>> {};

/// What a container `C` has room for.
template <class X, class C>
concept FitsIn = WritableTo<X, C> && (!Tracked<X> || std::same_as<LevelOf<X>, LevelOf<C>> ||
                                      outranks<LevelOf<C>, LevelOf<X>>);

/// `Self` has a state whose member `value` is a container of `T`.
template <class Self, class T>
class Tracking : public Writes<Self, Container<Self>> {
  static_assert(kind_of<T> >= Kind::real,
                "weft: only real and complex numbers have derivatives; cast<float>() first");

 public:
  /// The type of an element.
  using value_type = T;

  /// The values, without their tracking; the same as `detach(x)`.
  Tensor<T> value() const { return detached(this->self()); }
  /// The first element, for reading.
  const T* data() const { return data_of(inner()); }

  /// One element, checked, as a tracked 0-d tensor.
  Self operator()(Integer auto... i) const {
    return restride("index", this->self(),
                    [&](const Layout& layout) { return element_at(layout, {i...}); });
  }

 private:
  friend Internals;

  const auto& inner() const { return Internals::state(this->self()).value; }
  const Layout& layout() const { return Internals::layout(inner()); }
  std::uint64_t version() const { return Internals::version(inner()); }
  bool is_private() const { return Internals::is_private(inner()); }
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

/// The constructors and assignments of a tracked container, which are those of a Tensor.
#define WEFT_TRACKED_CONTAINER(Self)                               \
  Self(const Self&) = default;                                     \
  Self(Self&&) noexcept = default;                                 \
  ~Self() = default;                                               \
  template <detail::FitsIn<Self> X>                                \
    requires(detail::Tracked<X> && !detail::IsA<X, Self>)          \
  Self(X&& x) : Self(detail::convert_to<Self>(WEFT_FORWARD(x))) {} \
  Self& operator=(const Self&)& = default;                         \
  Self& operator=(Self&&)& noexcept = default;                     \
  template <detail::FitsIn<Self> X>                                \
    requires(Operand<X> && !detail::IsA<X, Self>)                  \
  Self& operator=(X&& x)& {                                        \
    return *this = detail::convert_to<Self>(WEFT_FORWARD(x));      \
  }                                                                \
  template <detail::FitsIn<Self> X>                                \
  Self operator=(X&& x)&& {                                        \
    detail::require_visible(*this, "assign");                      \
    write("assign", WEFT_FORWARD(x));                              \
    return std::move(*this);                                       \
  }
