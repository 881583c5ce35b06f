// The logarithm of the determinant of a small Fixed, whose determinant itself may be out of range.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "weft/ops/fixed/linalg.hpp"
#include "weft/ops/pointwise/exponential.hpp"
#include "weft/ops/reduce/range.hpp"

namespace weft::detail {

/// The exponent of a size, limited to those e for which 2^e and 2^-e are normal numbers.
struct ExponentOf : RealRule {
  template <class R>
  static R value(R size) {
    using T = xsimd::scalar_type_t<R>;
    constexpr T least = std::numeric_limits<T>::min();
    if constexpr (Scalar<R>) {
      return simd::is_nan(size) ? 0 : std::logb(std::clamp(size, least, 1 / least));
    } else {
      using F = simd::Real<R>;
      const auto bits = F::bits(simd::at_most(simd::at_least(size, least), 1 / least));
      const R biased = F::from_bits(bits >> F::fraction_bits) | R(F::shifter);
      return simd::at_most(simd::pinned(biased - R(F::shifter + F::bias)), F::bias - 1);
    }
  }
};

/// 2^e for one of those.
struct PowerOfTwo : RealRule {
  template <class R>
  static R value(R exponent) {
    if constexpr (Scalar<R>) {
      return std::exp2(exponent);
    } else {
      return simd::power_of_two(exponent);
    }
  }
};

/// For each entry, the exponent of its row plus that of its column, such that the entries over 2 to
/// those powers are below 2, with one near 1 in each row and column. All are 0 if all are small.
auto balancing_exponents(const auto& x) {
  const auto own = apply_rule("logdet", ExponentOf{}, abs(x));
  const auto rows = unsqueeze(amax(own, dim_c<1>), dim_c<1>);
  const auto both = rows + amax(own - rows, dim_c<0>);
  return where(amax(abs(both)) > 16, both, 0);
}

/// Items of a `vmap` cannot branch, so they are all balanced. Derivatives pass through the same
/// formula whether or not it changes anything, since their graph is a type.
template <class X>
auto fixed_logdet(const X& x) {
  if constexpr (kind_of<ElementOf<X>> < Kind::real) {
    return log(det(x));
  } else {
    const auto whole = working(x);
    const auto values = fixed_of(detached(whole));
    using Exponents = decltype(balancing_exponents(values));
    const auto balanced = [&](const Exponents& exponents) {
      return rounded_like<X>(log(det(whole * apply_rule("logdet", PowerOfTwo{}, -exponents))) +
                             trace(exponents) * std::numbers::ln2);
    };
    if constexpr (Scalar<EntryOf<Exponents>>) {
      const auto plain = det(values);
      const auto size = greater_part(plain.item());
      using Part = PartOf<ElementOf<Exponents>>;
      if (size > eighths_of_range<Part>(-4) && size < eighths_of_range<Part>(4)) {
        if constexpr (Tracked<X>) {
          return balanced(Exponents{});
        } else {
          return rounded_like<X>(log(plain));
        }
      }
    }
    return balanced(balancing_exponents(values));
  }
}

}  // namespace weft::detail
