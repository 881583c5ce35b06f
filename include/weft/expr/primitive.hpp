// What an operation that is not pointwise is.
//
// A primitive is an object that holds its settings and gives, in terms of tensor operations,
//
//   value(x...)                     its result y, on plain containers;
//   pullback(Wrt<I>, g, y, x...)    what the cotangent g of y contributes to that of argument I;
//   pushforward(Wrt<I>, t, y, x...) what the tangent t of argument I contributes to that of y.
//
// A pullback runs on plain tensors. A pushforward may run on tracked ones, for second derivatives.
//
// Operations composed from primitives, views and pointwise rules need no derivatives of their own.
#pragma once

#include <concepts>

#include "weft/expr/evaluate.hpp"

namespace weft::detail {

/// A primitive that is linear in all its arguments together. It gives `pullback(Wrt<I>, g)` alone,
/// since it is its own pushforward, and a graph keeps none of its values. One that reads only some
/// elements of its one argument gives instead `add_pullback(g, total, layout)`, which adds to the
/// gradient of those alone.
struct LinearPrimitive {};

template <class Primitive>
concept Linear = std::derived_from<Primitive, LinearPrimitive>;

/// A primitive that is linear in each of two arguments of one element type. It gives
/// `pullback(Wrt<I>, g, other)` alone, and a graph keeps an argument only for the sake of the other
/// one.
struct BilinearPrimitive {};

template <class Primitive>
concept Bilinear = std::derived_from<Primitive, BilinearPrimitive>;

/// Runs `primitive`. Plain expressions reach it unevaluated, so that it may fuse them.
template <class Primitive, class... X>
auto apply_primitive(const Primitive& primitive, const X&... x) {
  if constexpr ((Tracked<X> || ...)) {
    return CommonLevel<LevelOf<X>...>::type::primitive(primitive,
                                                       eval_unchecked(attach_to_graph(x))...);
  } else {
    return primitive.value(x...);
  }
}

}  // namespace weft::detail
