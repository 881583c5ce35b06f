// Quick formulas on Fixed values, and the careful ones that take over where those fail.
//
//     const auto y = sqrt(sum(square(x)));
//     return corrected(y, !is_in_range(y), [=] { return scaled_length(x); });
//
// Under vmap the careful formula runs if any lane needs it, and the other lanes keep their results.
#pragma once

#include <bit>
#include <limits>

#include "weft/expr/fixed_part.hpp"
#include "weft/ops/containers.hpp"
#include "weft/ops/pointwise/arithmetic.hpp"
#include "weft/ops/pointwise/compare.hpp"
#include "weft/ops/pointwise/select.hpp"

namespace weft::detail {

/// Whether a mask is true anywhere: in any entry of a `Fixed`, and in any lane.
template <class Mask>
WEFT_INLINE constexpr bool anywhere(const Mask& mask) {
  bool found = false;
  if constexpr (is_fixed<Mask>) {
    unroll<Mask::numel()>([&](Int i) WEFT_LAMBDA { found = found || anywhere(entry(mask, i)); });
  } else if constexpr (lanes_of<Mask> > 0) {
    for (const auto& lanes : mask.registers) found = found || xsimd::any(lanes);
  } else {
    found = unwrap(mask);
  }
  return found;
}

template <class F>
WEFT_KERNEL constexpr auto out_of_line(F f) {
  return f();
}

/// `y`, but `careful()` where it `fails`.
template <class Y>
WEFT_INLINE constexpr Y corrected(const Y& y, const auto& fails, const auto& careful) {
  if (anywhere(fails)) [[unlikely]]
    return Y(where(fails, out_of_line(careful), y));
  return y;
}

template <class X>
using LimitsOf = std::numeric_limits<PartOf<ElementOf<X>>>;

/// Where a value is infinite or NaN.
template <class X>
WEFT_INLINE constexpr auto overflows(const X& x) {
  return !(abs(detached(x)) <= LimitsOf<X>::max());
}

/// The power of two that brings a positive number to between 1 and 2, as far as there is a normal
/// one. Scaling by it rounds nothing.
struct InversePowerOfTwo : RealRule {
  template <class R>
  static constexpr R value(R x) {
    using T = xsimd::scalar_type_t<R>;
    using Word = Unsigned<sizeof(T)>;
    constexpr T least = std::numeric_limits<T>::min();
    constexpr auto exponent = std::bit_cast<Word>(simd::infinity_constant<T>);
    constexpr Word twice_one = 2 * std::bit_cast<Word>(T{1});
    x = simd::select(x > R(least), simd::select(x < R(1 / least), x, R(1 / least)), R(least));
    if constexpr (Scalar<R>) {
      return std::bit_cast<T>(twice_one - (std::bit_cast<Word>(x) & exponent));
    } else {
      return xsimd::bitwise_cast<T>(twice_one - (xsimd::bitwise_cast<Word>(x) & exponent));
    }
  }
};

WEFT_INLINE constexpr auto inverse_power_of_two(const auto& size) {
  return apply_rule("", InversePowerOfTwo{}, size);
}

/// The size of an entry, which has no derivative, as a number.
template <class T>
WEFT_INLINE constexpr auto size_of_entry(const T& x) {
  return abs(number(detached(x)));
}

template <class T>
WEFT_INLINE constexpr void exchange_where(const auto& mask, T& a, T& b) {
  const T first = a;
  a = convert_number<T>(where(number(mask), number(b), number(a)));
  b = convert_number<T>(where(number(mask), number(first), number(b)));
}

/// The product of all entries, in an order in which no partial product leaves the range unless the
/// whole does: a great one takes the least factor that is left, and a small one the greatest.
template <class X>
constexpr auto balanced_product(X factors) {
  auto total = number(entry(factors, 0));
  for (Int k = 1; k < X::numel(); ++k) {
    const auto wants_less = size_of_entry(unwrap(total)) > 1;
    for (Int i = k + 1; i < X::numel(); ++i) {
      const auto less = size_of_entry(entry(factors, i)) < size_of_entry(entry(factors, k));
      exchange_where(less == wants_less, entry(factors, k), entry(factors, i));
    }
    total = total * number(entry(factors, k));
  }
  return total;
}

}  // namespace weft::detail
