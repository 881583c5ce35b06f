// Lists of tensors: braces or a range where they have one type, and a `std::tuple`
// where they differ.
#pragma once

#include <array>
#include <cstddef>
#include <iterator>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/core/refuse.hpp"
#include "weft/expr/operand.hpp"

namespace weft::detail {

template <class... X>
void for_each_of(const std::tuple<X...>& list, const auto& visit) {
  std::apply([&](const auto&... x) { (visit(x), ...); }, list);
}

void for_each_of(const auto& list, const auto& visit) {
  for (const auto& x : list) visit(x);
}

template <class List>
struct ListTraits {};

template <Operand... X>
struct ListTraits<std::tuple<X...>> {
  using Container = ContainerFor<Promoted<ElementOf<X>...>, X...>;
};

template <class R>
  requires(!Operand<R> && Operand<decltype(*std::begin(std::declval<const R&>()))>)
struct ListTraits<R>
    : ListTraits<std::tuple<std::remove_cvref_t<decltype(*std::begin(std::declval<const R&>()))>>> {
};

/// The container type that can hold any tensor of the list.
template <class List>
using CommonContainer = typename ListTraits<List>::Container;

template <class List>
concept OperandList = requires { typename CommonContainer<List>; };

/// Braces around operands of different types, from which no `std::initializer_list` is deduced.
struct MixedBraces {
  template <Operand First, Operand... Rest>
    requires(!(std::is_same_v<First, Rest> && ...))
  MixedBraces(const First& /*first*/, const Rest&... /*rest*/);
};

// Tells the caller of such a list what to write. No argument is an exact match for these overloads,
// so a host's function of the same name keeps its calls.
#define WEFT_REFUSE_MIXED_BRACES(name, ...)                                                   \
  WEFT_REFUSE("the tensors in braces must have one type; write std::tuple{a, b * 2} instead", \
              (class = void), void name(detail::MixedBraces, __VA_ARGS__))

}  // namespace weft::detail

namespace weft::inline WEFT_TARGET {

/// The entries of a shape or a list, which must be `N`, for a structured binding:
/// `auto [rows, columns] = unpack<2>(x.shape())`.
template <std::size_t N>
auto unpack(const auto& list) {
  if (list.size() != N) detail::fail("unpack", "there are ", list.size(), " entries, not ", N);
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::array<std::remove_cvref_t<decltype(list[0])>, N>{list[I]...};
  }(std::make_index_sequence<N>{});
}

}  // namespace weft::inline WEFT_TARGET
