// What can take part in an operation, and what Weft needs to know about it.
//
// `Traits` gives three facts about each type. For `Var<float>`, the `role_of` it is
// `Role::container`, the `ElementOf` it is `float`, and the `LevelOf` it is the reverse mode that
// tracks it.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "weft/core/element.hpp"
#include "weft/core/layout.hpp"
#include "weft/core/refuse.hpp"
#include "weft/core/type_name.hpp"
#include "weft/fwd.hpp"
#include "weft/simd/pack.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The level of values that no derivative follows. Each transform has a level of its own, a type
/// that says how to evaluate a statement or a primitive on the values that it tracks.
struct Plain {};

template <class Tag>
struct Forward;

/// What kind of thing an argument is. From `number` to `traced`, operations are computed at once,
/// and each kind is made of those before it: a traced value holds a `Fixed`, whose entries may be
/// dual numbers, whose parts may be packs.
enum class Role : std::uint8_t {
  foreign,  // none of Weft's business
  scalar,   // a C++ number
  number,   // a `Pack`, or a `Single` element
  dual,
  fixed,
  traced,      // a `Fixed` under reverse mode
  container,   // a `Tensor`, a `View`, or a tracked tensor
  expression,  // a pointwise computation on containers that has not run yet
};

template <Role R, class T = void, class L = Plain>
struct TraitsOf {
  static constexpr Role role = R;
  using Element = T;
  using Level = L;
};

template <class X>
struct Traits : TraitsOf<Role::foreign> {};
template <Scalar S>
struct Traits<S> : TraitsOf<Role::scalar, S> {};
template <class T, std::size_t N, class Lane>
struct Traits<Pack<T, N, Lane>> : TraitsOf<Role::number, T> {};
template <class T>
struct Traits<Tensor<T>> : TraitsOf<Role::container, T> {};
template <class T>
struct Traits<View<T>> : TraitsOf<Role::container, std::remove_const_t<T>> {};

template <class X>
inline constexpr Role role_of = Traits<std::remove_cvref_t<X>>::role;
template <class X>
using ElementOf = typename Traits<std::remove_cvref_t<X>>::Element;
template <class X>
using LevelOf = typename Traits<std::remove_cvref_t<X>>::Level;

template <class X>
concept Lazy = role_of<X> == Role::expression;

template <class X>
inline constexpr bool is_view = false;
template <class T>
inline constexpr bool is_view<View<T>> = true;

template <class X>
inline constexpr bool is_fixed = false;
template <class T, std::int64_t... Dims>
inline constexpr bool is_fixed<Fixed<T, Dims...>> = true;

template <class X>
concept Borrowed = is_view<std::remove_cvref_t<X>>;

/// A container `C`, or what indexing one by a tensor gave.
template <class X, class C>
concept IsA = std::is_base_of_v<C, std::remove_cvref_t<X>>;

template <class X>
struct UnderlyingOf : std::type_identity<X> {};

/// That `C`. Any other type is its own.
template <class X>
using Underlying = typename UnderlyingOf<std::remove_cvref_t<X>>::type;

template <class X>
concept Tracked = !std::same_as<LevelOf<X>, Plain>;

/// Whether level `A` lies outside `B`. Forward mode lies outside reverse mode. Perturbations
/// commute, so among themselves forward levels need only some order that all operations agree on.
template <class A, class B>
inline constexpr bool outranks = std::same_as<B, Plain> && !std::same_as<A, Plain>;
template <class A, class B>
inline constexpr bool outranks<Forward<A>, Reverse<B>> = true;
template <class A, class B>
inline constexpr bool outranks<Forward<A>, Forward<B>> = signature_of<A>() > signature_of<B>();

template <class... L>
struct CommonLevel {
  using type = Plain;
};
template <class L, class... Rest>
struct CommonLevel<L, Rest...> {
  using Others = typename CommonLevel<Rest...>::type;
  using type = std::conditional_t<outranks<L, Others>, L, Others>;
  static_assert(std::same_as<L, Others> || outranks<L, Others> || outranks<Others, L>,
                "weft: this function captures a tensor that something else tracks; pass it as an "
                "argument, or detach() it");
};

template <class T, class Level, class... X>
struct ContainerAt : std::type_identity<Tensor<T>> {};

/// The container of `T` that has room for the derivatives of all of `X...`.
template <class T, class... X>
using ContainerFor = typename ContainerAt<T, typename CommonLevel<LevelOf<X>...>::type,
                                          std::remove_cvref_t<X>...>::type;

/// The element type of an operation's result, by PyTorch's promotion: the tensors decide, unless a
/// scalar is of a higher kind.
template <class... X>
using CommonElement =
    WithScalar<Promoted<std::conditional_t<Scalar<X>, bool, ElementOf<X>>...>,
               Promoted<std::conditional_t<Scalar<X>, DefaultElement<ElementOf<X>>, bool>...>>;

/// The door to the private parts of the containers.
struct Internals {
  WEFT_INLINE static const Layout& layout(const auto& x) { return x.layout(); }
  WEFT_INLINE static constexpr auto& state(auto& x) { return x.state_; }

  /// A row of a `Fixed`, unchecked. It must not go through `state`, or GCC cannot join the steps to
  /// an entry into one address. GCC 12 miscounts the offset of an address that is left in several
  /// steps, and then drops stores that a called function needs.
  WEFT_INLINE static constexpr auto& row(auto& x, Int i) { return x.state_.rows[i]; }

  /// How often the elements have been written, as far as Weft knows.
  WEFT_INLINE static std::uint64_t version(const auto& x) { return x.version(); }

  WEFT_INLINE static constexpr void write(auto&& target, const char* operation, auto&& x) {
    WEFT_FORWARD(target).write(operation, WEFT_FORWARD(x));
  }

  template <class T>
  WEFT_INLINE static T* unexposed_data(const Tensor<T>& x) {
    return x.unexposed_data();
  }

  /// To be called after writing through `data_of`.
  static void note_write(const auto& x) { x.note_write(); }

  /// Whether `x` alone can see its elements.
  static bool is_private(const auto& x) { return x.is_private(); }

  /// A container of the same kind and the same elements, in another layout.
  static auto restride(auto&& x, const auto& layout_map) {
    return WEFT_FORWARD(x).restride(layout_map);
  }

  /// Whether `test` holds for every layout that `restride` would rearrange.
  static bool all_layouts(const auto& x, const auto& test) { return x.all_layouts(test); }

  template <class C>
  WEFT_INLINE static constexpr C make(auto&&... state) {
    return C(typename C::State{WEFT_FORWARD(state)...});
  }
};

/// `x.data()` for Weft's own loops, which must not expose a Tensor as the host's call does.
template <class X>
WEFT_INLINE constexpr auto* data_of(X&& x) {
  if constexpr (IsA<X, Tensor<ElementOf<X>>>) {
    return Internals::unexposed_data<ElementOf<X>>(x);
  } else if constexpr (requires { x.data()->registers; }) {
    static_assert(!is_fixed<std::remove_cvref_t<X>>, WEFT_ONLY_FIXED_IN_LANES);
    return static_cast<ElementOf<X>*>(nullptr);
  } else {
    return x.data();
  }
}

}  // namespace detail

/// A container or an expression: whatever may stand where PyTorch takes a tensor.
template <class X>
concept Operand = detail::role_of<X> >= detail::Role::fixed;

namespace detail {

/// An operand whose shape is part of its type.
template <class X>
concept FixedShape = Operand<X> && role_of<X> < Role::container;

/// An operand whose shape is not.
template <class X>
concept Dynamic = role_of<X> >= Role::container;

/// A tracked number or `Fixed` as a tracked tensor, to meet other tensors. All else passes through.
template <class X>
WEFT_INLINE decltype(auto) attach_to_graph(X&& x) {
  if constexpr (Tracked<X> && !Dynamic<X>) {
    return LevelOf<X>::join(x);
  } else {
    return WEFT_FORWARD(x);
  }
}

/// The arguments of a pointwise function. Scalars alone are left to the host's own functions.
template <class... X>
concept Arguments = ((role_of<X> != Role::foreign) && ...) && ((role_of<X> > Role::scalar) || ...);

/// What may be written into elements of type `T` without `cast` or `detach`.
template <class X, class T>
concept Storable = (Operand<X> || Scalar<X>) && !Tracked<X> && kind_of<ElementOf<X>> <= kind_of<T>;

/// The same for a container `C`, which takes tracked values if it is tracked itself.
template <class X, class C>
concept WritableTo = role_of<X> != Role::foreign && (Tracked<C> || !Tracked<X>) &&
                     kind_of<ElementOf<X>> <= kind_of<ElementOf<C>>;

/// What `C` has no room for.
template <class X, class C>
concept Exceeds = role_of<X> != Role::foreign && !WritableTo<X, C>;

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
