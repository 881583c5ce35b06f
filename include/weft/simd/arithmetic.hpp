// Arithmetic on registers, with PyTorch's answers where xsimd's differ.
#pragma once

#include <concepts>
#include <type_traits>

#include "weft/simd/scalar.hpp"
#include "weft/simd/strict.hpp"

namespace weft::detail::simd {

// clang-format off
template <class R> WEFT_INLINE R add(R a, R b) { return a + b; }
template <class R> WEFT_INLINE R subtract(R a, R b) { return a - b; }
template <class R> WEFT_INLINE R select(typename R::batch_bool_type mask, R a, R b) { return xsimd::select(mask, a, b); }
template <class R> WEFT_INLINE R abs(R x) { return xsimd::abs(x); }
template <class R> WEFT_INLINE R invert(R x) { return ~x; }
// clang-format on

/// A product that wraps. Where an instruction is missing, xsimd multiplies lane by lane in C++, so
/// the lanes must be of a type whose products cannot overflow an `int`, or do not promote to one.
template <class R>
WEFT_INLINE R multiply(R a, R b) {
  using T = typename R::value_type;
  if constexpr (std::integral<T>) {
    using U = std::conditional_t<(sizeof(T) < sizeof(int)), Signed<sizeof(T)>, Unsigned<sizeof(T)>>;
    return xsimd::bitwise_cast<T>(xsimd::bitwise_cast<U>(a) * xsimd::bitwise_cast<U>(b));
  } else {
    return a * b;
  }
}

/// xsimd may compute 0 - x, which is not -0 for 0.
template <class R>
WEFT_INLINE R negate(R x) {
  if constexpr (RealRegister<R>) {
    return x ^ R(-0.0F);
  } else {
    return R(0) - x;
  }
}

/// `x`, but 0 wherever `factor` is.
template <class R>
WEFT_INLINE constexpr R zero_with(R x, R factor) {
  return simd::select(factor == R(0), R(0), x);
}

/// The greater of two numbers, or NaN if either is.
template <class R>
WEFT_INLINE R maximum(R a, R b) {
  if constexpr (RealRegister<R>) {
    return xsimd::select((a < b) | xsimd::isnan(b), b, a);
  } else {
    return xsimd::max(a, b);
  }
}

/// The lesser of two numbers, or NaN if either is.
template <class R>
WEFT_INLINE R minimum(R a, R b) {
  if constexpr (RealRegister<R>) {
    return xsimd::select((b < a) | xsimd::isnan(b), b, a);
  } else {
    return xsimd::min(a, b);
  }
}

}  // namespace weft::detail::simd
