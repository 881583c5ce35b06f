// The derivatives of decompositions, as seen from the axes of the decomposition itself.
//
// Let m = U D Vᴴ. Seen from U and V, a nearby matrix is D + E, where E has the value 0 but carries
// derivatives. Its polar factor is I + X, where X is again of that kind. To first order,
//
//     X[i, j] = (E[i, j] - E[j, i]) / (d[i] + d[j])
//
// Only sums of singular values are divided by, so nothing happens where they are equal. Each
// further order puts the X of the order before into the exact equations, as Picard's method does.
//
// The formulas serve `Fixed` values and tensors alike. `Algebra` has their matrix product and
// conjugate transpose, and `d` is a row.
#pragma once

#include "weft/expr/order.hpp"
#include "weft/ops/fixed/careful.hpp"

namespace weft::detail {

/// 1 / x, but 0 where `x` is 0 as far as the rounding errors of numbers of this `size` can tell.
template <class X>
WEFT_INLINE auto reciprocal_unless_noise(const X& x, const auto& size) {
  const auto counts = abs(x) > size * (8 * LimitsOf<X>::epsilon()) + LimitsOf<X>::min();
  return eval(where(counts, 1 / where(counts, x, 1), 0));
}

/// The X for which I + X is the unitary polar factor of D + E. `over_sums` is 1 / (d[i] + d[j]).
template <int Order, class Algebra>
WEFT_INLINE auto polar_change(const auto& d, const auto& over_sums, const auto& e) {
  const auto skew = [&](const auto& c)
                        WEFT_LAMBDA { return (c - Algebra::adjoint(c)) * over_sums; };
  if constexpr (Order == 1) {
    return eval(skew(e));
  } else {
    const auto x = polar_change<Order - 1, Algebra>(d, over_sums, e);
    const auto hermitian = eval(-0.5 * Algebra::times(Algebra::adjoint(x), x));
    return eval(hermitian + skew(eval(e + Algebra::times(Algebra::adjoint(x), e) + hermitian * d)));
  }
}

}  // namespace weft::detail
