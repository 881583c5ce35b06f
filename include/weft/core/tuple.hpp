// A tuple that is an aggregate. Every node of every expression makes a few, and std::tuple's
// constructors alone would double the time that a statement takes to compile.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/core/config.hpp"

namespace weft::detail {

template <std::size_t I, class T>
struct Slot {
  T value;
};

template <class Indices, class... T>
struct Slots;

template <std::size_t... I, class... T>
struct Slots<std::index_sequence<I...>, T...> : Slot<I, T>... {};

template <class... T>
using Tuple = Slots<std::index_sequence_for<T...>, T...>;

template <std::size_t I, class T>
WEFT_INLINE constexpr const T& at(const Slot<I, T>& slot) {
  return slot.value;
}

template <std::size_t I, class T>
WEFT_INLINE constexpr T& at(Slot<I, T>& slot) {
  return slot.value;
}

template <std::size_t I, class T>
WEFT_INLINE constexpr T&& at(Slot<I, T>&& slot) {
  return static_cast<T&&>(slot.value);
}

/// Calls `f` with the entries of `tuple`.
template <std::size_t... I, class... T, class F>
WEFT_INLINE constexpr decltype(auto) unpack(const Slots<std::index_sequence<I...>, T...>& tuple,
                                            const F& f) {
  return f(static_cast<const Slot<I, T>&>(tuple).value...);
}

/// The base `Slot<I, T>` of a tuple, as the same kind of reference.
template <class Reference, std::size_t I, class T>
using SlotOf =
    std::conditional_t<std::is_lvalue_reference_v<Reference>, const Slot<I, T>&, Slot<I, T>&&>;

/// The same for an entry of type `T`.
template <class Reference, class T>
using EntryAs = std::conditional_t<std::is_lvalue_reference_v<Reference>,
                                   const std::remove_reference_t<T>&, T&&>;

/// `of(tuples...)` gives the entries of all, by value: copied from lvalues and moved from rvalues.
template <class A, class B = Tuple<>, class... Rest>
struct Concatenation {
  using First = Concatenation<A, B>;
  using Others = Concatenation<typename First::Result, Rest...>;
  using Result = typename Others::Result;

  WEFT_INLINE static Result of(auto&& a, auto&& b, auto&&... rest) {
    return Others::of(First::of(WEFT_FORWARD(a), WEFT_FORWARD(b)), WEFT_FORWARD(rest)...);
  }
};

template <std::size_t... I, class... A, std::size_t... J, class... B>
struct Concatenation<Slots<std::index_sequence<I...>, A...>,
                     Slots<std::index_sequence<J...>, B...>> {
  using Result = Tuple<std::remove_cvref_t<A>..., std::remove_cvref_t<B>...>;

  template <class Left, class Right = Tuple<>>
  WEFT_INLINE static Result of([[maybe_unused]] Left&& a, [[maybe_unused]] Right&& b = {}) {
    return {{static_cast<EntryAs<Left, A>>(static_cast<SlotOf<Left, I, A>>(a).value)}...,
            {static_cast<EntryAs<Right, B>>(static_cast<SlotOf<Right, J, B>>(b).value)}...};
  }
};

}  // namespace weft::detail
