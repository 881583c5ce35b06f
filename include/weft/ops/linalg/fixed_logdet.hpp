// The logarithm of the determinant of a small Fixed, whose determinant itself may be out of range.
#pragma once

#include "weft/ops/fixed/solve.hpp"
#include "weft/ops/pointwise/exponential.hpp"

namespace weft::detail {

/// The rows and columns are scaled only if the determinant is extreme, because the logarithms of
/// the scales would cancel in a result near 0. A tracked matrix cannot branch, since its graph is a
/// type, so it always takes the scaled path, with scales of 1 where none are needed.
template <class X>
auto fixed_logdet(const X& x) {
  if constexpr (kind_of<ElementOf<X>> < Kind::real) {
    return log(det(x));
  } else {
    const auto whole = working(x);
    const auto values = fixed_of(detached(whole));
    using B = BalanceOf<decltype(values)>;
    constexpr double limit = sizeof(PartOf<ElementOf<decltype(values)>>) == 4 ? 0x1p64 : 0x1p512;

    const auto plain = det(values);
    const auto extreme = !(abs(plain) > 1 / limit && abs(plain) < limit);
    if constexpr (!Tracked<X>) {
      if (!anywhere(extreme)) return rounded_like<X>(log(plain));
    }
    const B needed = B::of(values);
    const B balance{where(extreme, needed.rows, 1), where(extreme, needed.columns, 1)};
    return rounded_like<X>(log(det(balance.applied_to(whole))) -
                           sum(log(balance.rows) + log(balance.columns)));
  }
}

}  // namespace weft::detail
