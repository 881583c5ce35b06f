// What an operation that is not pointwise is. This one has two arguments and two results:
//
//     struct SumAndDifference {
//       static auto value(const auto& a, const auto& b) {
//         return std::tuple{eval(a + b), eval(a - b)};
//       }
//       template <std::size_t I>
//       static auto pullback(Wrt<I>, const auto& g, const auto& /*y*/, const auto&... /*x*/) {
//         return eval(std::get<0>(g) + (I == 0 ? 1 : -1) * std::get<1>(g));
//       }
//       template <std::size_t I>
//       static auto pushforward(Wrt<I>, const auto& t, const auto& /*y*/, const auto&... /*x*/) {
//         return std::tuple{t, eval((I == 0 ? 1 : -1) * t)};
//       }
//     };
//
//     auto [s, d] = apply_primitive(SumAndDifference{}, a, b);
//
// A primitive is an object that holds its settings, and gives three functions:
//
//     value(x...)
//         the result y, which is a new container or a `std::tuple` of them
//     pullback(Wrt<I>, g, y, x...)
//         what the cotangent g of y contributes to that of argument I
//     pushforward(Wrt<I>, t, y, x...)
//         what the tangent t of argument I contributes to that of y
//
// `value` gets any untracked operands, which may be strided or unevaluated. `dense_values` makes a
// contiguous Tensor of one. `pullback` gets Tensors, of which only `g` is sure to be contiguous.
// `pushforward` may get tracked values, for second derivatives, so it must be written in
// differentiable operations. Both may return expressions. Their formulas run as they are written,
// so one that divides by something that may be 0 must guard that with `where`.
//
// A `Fixed` argument acts as a tensor, and the result is a tensor. A primitive that says
// `static constexpr bool on_fixed = true` takes and gives only `Fixed` values instead. It needs no
// `pushforward`, since forward mode runs its `value` on entries that are dual numbers. An operation
// that wants both kinds of results has one primitive of each kind, behind two overloads.
//
// docs/architecture.md shows a primitive with a loop of its own, and the public function around it.
#pragma once

#include <algorithm>
#include <concepts>
#include <tuple>

#include "weft/expr/fixed.hpp"

namespace weft::detail {

template <class X>
inline constexpr bool is_tuple = false;
template <class... X>
inline constexpr bool is_tuple<std::tuple<X...>> = true;

template <class Level>
inline constexpr bool is_reverse = false;
template <class Tag>
inline constexpr bool is_reverse<Reverse<Tag>> = true;

/// The base of a primitive with one result that is linear in all its arguments together. It gives
/// `pullback(Wrt<I>, g)` alone, since it is its own pushforward, and a graph keeps none of its
/// values. One that reads only some elements of a tensor gives instead
/// `add_pullback(g, total, layout)`, which adds to the gradient of those alone.
struct LinearPrimitive {};

template <class Primitive>
concept Linear = std::derived_from<Primitive, LinearPrimitive>;

/// The base of a primitive with one result that is linear in each of its two arguments. It gives
/// `pullback(Wrt<I>, g, other)` alone, and a graph keeps an argument only for the sake of the other
/// one.
struct BilinearPrimitive {};

template <class Primitive>
concept Bilinear = std::derived_from<Primitive, BilinearPrimitive>;

template <class Primitive>
concept OnFixed = Primitive::on_fixed;

/// Runs `primitive`, and hands it to the transform that tracks its arguments, if any does. Plain
/// expressions reach `value` unevaluated, so that it may fuse them.
template <class Primitive, class... X>
auto apply_primitive(const Primitive& primitive, const X&... x) {
  if constexpr ((Tracked<X> || ...)) {
    return CommonLevel<LevelOf<X>...>::type::primitive(primitive,
                                                       eval_unchecked(attach_to_graph(x))...);
  } else {
    return primitive.value(x...);
  }
}

template <OnFixed Primitive, class... X>
WEFT_INLINE constexpr auto apply_primitive(const Primitive& primitive, const X&... x) {
  constexpr Role role = std::max({role_of<X>...});
  if constexpr (role == Role::traced) {
    return Arithmetic<role>::primitive(primitive, x...);
  } else {
    return primitive.value(fixed_of(x)...);
  }
}

}  // namespace weft::detail
