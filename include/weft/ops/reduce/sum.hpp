// Sums and means.
#pragma once

#include <concepts>
#include <cstdint>

#include "weft/ops/pointwise/arithmetic.hpp"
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

template <class X>
auto mean_over(const X& x, const Reduced& reduced) {
  static_assert(kind_of<ElementOf<X>> >= Kind::real,
                "weft: mean() needs real elements; cast<float>() first");
  auto total = sum_over(working(X(x)), reduced);
  total = total / reduced.terms;
  return rounded_like<X>(std::move(total));
}

}  // namespace detail

/// The sum over `dims`, or of all elements. Integers and masks give `std::int64_t`.
WEFT_REDUCTION(sum, sum_over)
/// The mean over `dims`, or of all elements. That of no elements is NaN.
WEFT_REDUCTION(mean, mean_over)

}  // namespace weft::inline WEFT_TARGET
