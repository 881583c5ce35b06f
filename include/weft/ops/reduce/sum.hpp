// Sums and means.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>

#include "weft/kernels/range.hpp"
#include "weft/ops/pointwise/arithmetic.hpp"
#include "weft/ops/pointwise/compare.hpp"
#include "weft/ops/pointwise/select.hpp"
#include "weft/ops/reduce/reduce.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

struct Sum {
  using Combine = Add;
  template <class T>
  static constexpr T identity = 0;
};

/// A sum is linear, so it stays one statement with its argument under differentiation too: the
/// adjoint loop simply reads the cotangent through `spread`.
template <class X>
auto sum_over(const X& x, const Reduced& reduced) {
  if constexpr (Tracked<X>) {
    const auto plain_sum = [&](const auto& plain) { return sum_over(plain, reduced); };
    return LevelOf<X>::statement(x, plain_sum, &reduced.spread);
  } else {
    using T = ElementOf<X>;
    return fold<Sum, std::conditional_t<std::integral<T>, std::int64_t, T>>(x, reduced);
  }
}

/// A power of 2 by which `terms` numbers can be divided, so that no sum of them overflows.
inline double headroom_for(Int terms) {
  return 4 * static_cast<double>(std::bit_ceil(static_cast<std::uint64_t>(terms)));
}

template <class X>
auto mean_over(const X& x, const Reduced& reduced) {
  static_assert(kind_of<ElementOf<X>> >= Kind::real,
                "weft: mean() needs real elements; cast<float>() first");
  const auto scaled_sum = [&](double scale) { return sum_over(working(X(x)) * scale, reduced); };
  // An expression is scaled by 1, so that both tries share its kernels.
  auto total = [&] {
    if constexpr (Lazy<X>) {
      return scaled_sum(1);
    } else {
      return sum_over(working(X(x)), reduced);
    }
  }();
  const auto terms = static_cast<double>(reduced.terms);
  if (all_finite(detached(total))) {
    total = total / terms;
  } else {
    const double scale = 1 / headroom_for(reduced.terms);
    const auto finite = abs(detached(total)) < infinity();
    total = where(finite, total / terms, scaled_sum(scale) / (terms * scale));
  }
  return rounded_like<X>(std::move(total));
}

}  // namespace detail

/// The sum over `dims`, or of all elements. Integers and masks give `std::int64_t`.
WEFT_REDUCTION(sum, sum_over)
/// The mean over `dims`, or of all elements. That of no elements is NaN.
WEFT_REDUCTION(mean, mean_over)

}  // namespace weft::inline WEFT_TARGET
