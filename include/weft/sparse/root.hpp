// The derivatives of the solution of an equation, without those of the method that found it.
//
// Let x solve r(x, p) = 0, and let A be the Jacobian of r in x. If p carries derivatives, so does
// r(x, p), although its value is 0. A step of Newton's method,
//
//     x - A⁻¹ r(x, p)
//
// then has the value of x, and its first derivatives in p. Each further step with the same A makes
// one more order right. This serves `solve`, `cg` and `implicit` alike.
#pragma once

#include <utility>

#include "weft/core/shared.hpp"
#include "weft/expr/order.hpp"
#include "weft/expr/primitive.hpp"
#include "weft/ops/containers.hpp"

namespace weft::detail {

/// A square matrix that can be divided by. Many threads may do that at once.
template <class T>
class LinearSystem : public Shared {
 public:
  /// A⁻¹ b or A⁻ᵀ b, in the shape of the contiguous `b`. Its rows are the equations, and if it has
  /// more elements than there are of those, its columns are several right sides.
  virtual Tensor<T> solve(const Tensor<T>& b, bool transposed) const = 0;
};

template <class T>
struct DivideBySystem : LinearPrimitive {
  Tensor<T> value(const auto& b) const { return system->solve(dense_values<T>("solve", b), false); }
  Tensor<T> pullback(First, const Tensor<T>& g) const { return system->solve(g, true); }

  Ref<LinearSystem<T>> system;
};

/// The same for a residual, whose value counts as 0.
template <class T>
struct NewtonStep {
  Tensor<T> value(const auto& residual) const { return zeros<T>(residual.shape()); }
  Tensor<T> pullback(First, const Tensor<T>& g, const auto&... /*values*/) const {
    return division.pullback(First{}, g);
  }
  auto pushforward(First, const auto& tangent, const auto&... /*values*/) const {
    return apply_primitive(division, tangent);
  }

  DivideBySystem<T> division;
};

/// `root` as a tracked container `C`, with the derivatives that keep `residual(root)` at 0.
template <class C, class T>
C follow_root(const Tensor<T>& root, const auto& residual, Ref<LinearSystem<T>> jacobian) {
  const NewtonStep<T> step{{{}, std::move(jacobian)}};
  C x = root - apply_primitive(step, convert_to<C>(residual(root)));
  if constexpr (derivative_order<C>() > 1) {
    for (int order = 1; order < derivative_order<C>(); ++order)
      x = x - apply_primitive(step, convert_to<C>(residual(x)));
  }
  return x;
}

}  // namespace weft::detail
