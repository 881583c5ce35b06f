// The sign, the exponent and the last digit of real numbers.
#pragma once

#include <numbers>

#include "weft/expr/apply.hpp"
#include "weft/simd/floating.hpp"
#include "weft/simd/scalar.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

struct Copysign : RealRule {
  static auto value(auto a, auto b) { return simd::copysign(a, b); }
  static constexpr auto slope(First, auto a, auto /*b*/, auto y) { return sign(a) * sign(y); }
  static constexpr auto slope(Second, auto /*a*/, auto /*b*/, auto /*y*/) { return false; }
};

struct Signbit : ClassificationRule {
  static auto value(auto x) { return simd::signbit(x); }
};

struct Nextafter : RealRule {
  template <class Common>
  static constexpr bool accepts = !Narrow<Common>;

  static auto value(auto a, auto b) { return simd::nextafter(a, b); }
};

struct Ldexp : RealRule {
  static auto value(auto a, auto b) { return simd::ldexp(a, b); }
  static constexpr auto times_slope(First, auto d, auto /*a*/, auto b, auto /*y*/) {
    return ldexp(d, b);
  }
  static constexpr auto slope(Second, auto /*a*/, auto /*b*/, auto y) {
    return std::numbers::ln2 * y;
  }
};

}  // namespace detail

/// The magnitude of `a` with the sign of `b`.
WEFT_BINARY(copysign, Copysign)
/// Where the sign bit is set, as it is in -0.
WEFT_UNARY(signbit, Signbit)
/// The next number after `a` in the direction of `b`. It has no derivative.
WEFT_BINARY(nextafter, Nextafter)
/// a * 2^b, exact for whole `b` unless the result is subnormal or overflows.
WEFT_BINARY(ldexp, Ldexp)

}  // namespace weft::inline WEFT_TARGET
