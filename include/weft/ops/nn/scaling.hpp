// Keeping the steps of a layer within the range of its type.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "weft/ops/reduce/logical.hpp"

namespace weft::detail {

/// Whether some |x|^p is so large, or with `also_small` so near 0, that a sum of such powers, its
/// root or their slopes may leave the range.
template <class X>
bool powers_leave_range(const X& x, double p, bool also_small) {
  constexpr double doublings = std::numeric_limits<PartOf<ElementOf<X>>>::max_exponent / 2.0 - 4;
  const double most = std::exp2(doublings / std::max(std::abs(p), 1.0));
  const auto size = abs(detached(x));
  return any(size > most || (size != 0 && size < (also_small ? 1 / most : 0))).item();
}

}  // namespace weft::detail
