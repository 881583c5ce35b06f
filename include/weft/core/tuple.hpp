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

template <class Left, class Right>
struct Concatenation;

template <std::size_t... I, class... A, std::size_t... J, class... B>
struct Concatenation<Slots<std::index_sequence<I...>, A...>,
                     Slots<std::index_sequence<J...>, B...>> {
  using Result = Tuple<std::remove_cvref_t<A>..., std::remove_cvref_t<B>...>;

  WEFT_INLINE static Result of([[maybe_unused]] auto&& a, [[maybe_unused]] auto&& b) {
    return {{at<I>(WEFT_FORWARD(a))}..., {at<J>(WEFT_FORWARD(b))}...};
  }
};

/// The entries of all the tuples, by value: copied from lvalues and moved from rvalues.
template <class A, class B = Tuple<>, class... Rest>
WEFT_INLINE auto concatenate(A&& a, B&& b = {}, Rest&&... rest) {
  using Both = Concatenation<std::remove_cvref_t<A>, std::remove_cvref_t<B>>;
  if constexpr (sizeof...(Rest) == 0) {
    return Both::of(WEFT_FORWARD(a), WEFT_FORWARD(b));
  } else {
    return concatenate(Both::of(WEFT_FORWARD(a), WEFT_FORWARD(b)), WEFT_FORWARD(rest)...);
  }
}

}  // namespace weft::detail
