// Numbers whose exponent has no limit, for long products that may leave the range and come back.
//
// In `double`, 2^1000 * 2^1000 / 2^1000 is infinite. Here the product is held as the fraction 1
// with the exponent 2000, and `rounded` gives 2^1000 at the end.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "weft/kernels/range.hpp"

namespace weft::detail {

/// fraction * 2^exponent, where the fraction is a `double` or a complex one. The exponent changes
/// only when the fraction nears an end of its range, so ordinary numbers cost one comparison more.
template <class Wide>
struct UnboundedOf {
  UnboundedOf() = default;

  WEFT_INLINE UnboundedOf(Scalar auto number, Int power = 0)
      : fraction(convert_scalar<Wide>(number)), exponent(power) {
    const double size = greater_part(fraction);
    if (size > 0x1p256 || (size < 0x1p-256 && size != 0)) [[unlikely]]
      *this = normalized(*this);
  }

  /// The same number, with a fraction from 1 up to 2 if it is finite and not 0.
  WEFT_NOINLINE static UnboundedOf normalized(UnboundedOf x) {
    const double size = greater_part(x.fraction);
    if (!simd::is_finite(size) || size == 0) return x;
    const Int exponent = x.exponent + std::ilogb(size);
    x.fraction = x.over_power(exponent);
    x.exponent = exponent;
    return x;
  }

  template <class T>
  WEFT_INLINE T rounded() const {
    return convert_scalar<T>(over_power(0));
  }

  double log_of_size() const {
    return std::log(std::abs(fraction)) + static_cast<double>(exponent) * std::numbers::ln2;
  }

  WEFT_INLINE friend UnboundedOf operator*(const UnboundedOf& a, const UnboundedOf& b) {
    return {a.fraction * b.fraction, a.exponent + b.exponent};
  }
  friend UnboundedOf operator/(const UnboundedOf& a, const UnboundedOf& b) {
    return {a.fraction / b.fraction, a.exponent - b.exponent};
  }
  WEFT_INLINE friend UnboundedOf operator+(const UnboundedOf& a, const UnboundedOf& b) {
    const Int power = shared_exponent(a, b);
    return {a.over_power(power) + b.over_power(power), power};
  }
  friend UnboundedOf operator-(const UnboundedOf& x) { return {-x.fraction, x.exponent}; }
  friend UnboundedOf operator-(const UnboundedOf& a, const UnboundedOf& b) { return a + -b; }

  friend bool operator==(const UnboundedOf& a, const UnboundedOf& b) {
    const Int power = shared_exponent(a, b);
    return a.over_power(power) == b.over_power(power);
  }

  friend bool is_smaller(const UnboundedOf& a, const UnboundedOf& b) {
    const Int power = shared_exponent(a, b);
    return std::abs(a.over_power(power)) < std::abs(b.over_power(power));
  }

  Wide fraction = 0;
  Int exponent = 0;

 private:
  WEFT_INLINE static Int shared_exponent(const UnboundedOf& a, const UnboundedOf& b) {
    if (a.exponent == b.exponent || b.fraction == Wide(0)) return a.exponent;
    return a.fraction == Wide(0) ? b.exponent : std::max(a.exponent, b.exponent);
  }

  /// The number divided by 2^power.
  WEFT_INLINE Wide over_power(Int power) const {
    return power == exponent ? fraction : shifted(fraction, exponent - power);
  }

  WEFT_NOINLINE static Wide shifted(Wide x, Int power) {
    const auto places = static_cast<int>(std::clamp<Int>(power, -4096, 4096));
    if constexpr (Complex<Wide>) {
      return {std::ldexp(x.real(), places), std::ldexp(x.imag(), places)};
    } else {
      return std::ldexp(x, places);
    }
  }
};

/// The unbounded type that can hold every number of type `T`.
template <class T>
using Unbounded = UnboundedOf<Promoted<T, double>>;

}  // namespace weft::detail
