// Products.
#pragma once

#include "weft/ops/reduce/scan.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

struct Product {
  using Combine = Mul;

  template <class T>
  static constexpr T identity = 1;
};

/// Under differentiation it is the last of the running products, whose slopes hold at zeros.
template <class X>
auto product_over(const X& x, const Reduced& reduced) {
  if constexpr (Tracked<X>) {
    const auto factors = padded_along(reduced.operation, rows_of_terms(x, reduced), 1, 1, 0, 1);
    return view(clone(select(running_product({reduced.operation, 1}, factors), 1, -1)),
                reduced.result);
  } else {
    return fold<Product, Total<ElementOf<X>>>(x, reduced);
  }
}

}  // namespace detail

/// The product over `dims`, or of all elements. Integers and masks give `std::int64_t`.
WEFT_REDUCTION(prod, product_over)

}  // namespace weft::inline WEFT_TARGET
