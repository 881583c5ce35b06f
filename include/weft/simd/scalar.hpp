// The functions that rules call, for single numbers. The other files here define
// them for registers.
#pragma once

#include <cmath>
#include <concepts>
#include <type_traits>

#include "weft/core/config.hpp"
#include "weft/core/element.hpp"
#include "weft/simd/strict.hpp"

namespace weft::detail::simd {

/// `x` in a type whose arithmetic wraps instead of overflowing.
template <Scalar T>
WEFT_INLINE constexpr auto wrapping(T x) {
  if constexpr (std::integral<T>) {
    return static_cast<std::conditional_t<(sizeof(T) > 4), std::uint64_t, std::uint32_t>>(x);
  } else {
    return x;
  }
}

// clang-format off
template <Scalar T> WEFT_INLINE constexpr T add(T a, T b) { return static_cast<T>(wrapping(a) + wrapping(b)); }
template <Scalar T> WEFT_INLINE constexpr T subtract(T a, T b) { return static_cast<T>(wrapping(a) - wrapping(b)); }
template <Scalar T> WEFT_INLINE constexpr T multiply(T a, T b) { return static_cast<T>(wrapping(a) * wrapping(b)); }
template <Scalar T> WEFT_INLINE constexpr T negate(T x) { if constexpr (std::integral<T>) return subtract(T{0}, x); else return -x; }
template <Scalar T> WEFT_INLINE constexpr T select(bool mask, T a, T b) { return mask ? a : b; }
template <Scalar T> WEFT_INLINE constexpr T abs(T x) { return x > 0 ? x : subtract(T{0}, x); }
template <Scalar T> WEFT_INLINE constexpr T maximum(T a, T b) { return a < b || b != b ? b : a; }
template <Scalar T> WEFT_INLINE constexpr T minimum(T a, T b) { return b < a || b != b ? b : a; }
template <Scalar T> WEFT_INLINE constexpr T invert(T x) { return static_cast<T>(~x); }
WEFT_INLINE constexpr bool invert(bool x) { return !x; }

template <Scalar T> WEFT_INLINE T exp(T x) { return std::exp(x); }
template <Scalar T> WEFT_INLINE T log(T x) { return std::log(x); }
template <Scalar T> WEFT_INLINE T sin(T x) { return std::sin(x); }
template <Scalar T> WEFT_INLINE T cos(T x) { return std::cos(x); }
template <Scalar T> WEFT_INLINE T tanh(T x) { return std::tanh(x); }
template <Scalar T> WEFT_INLINE T exp2(T x) { return std::exp2(x); }
template <Scalar T> WEFT_INLINE T expm1(T x) { return std::expm1(x); }
template <Scalar T> WEFT_INLINE T log2(T x) { return std::log2(x); }
template <Scalar T> WEFT_INLINE T log10(T x) { return std::log10(x); }
template <Scalar T> WEFT_INLINE T log1p(T x) { return std::log1p(x); }
template <Scalar T> WEFT_INLINE T cbrt(T x) { return std::cbrt(x); }
template <Scalar T> WEFT_INLINE T tan(T x) { return std::tan(x); }
template <Scalar T> WEFT_INLINE T asin(T x) { return std::asin(x); }
template <Scalar T> WEFT_INLINE T acos(T x) { return std::acos(x); }
template <Scalar T> WEFT_INLINE T atan(T x) { return std::atan(x); }
template <Scalar T> WEFT_INLINE T sinh(T x) { return std::sinh(x); }
template <Scalar T> WEFT_INLINE T cosh(T x) { return std::cosh(x); }
template <Scalar T> WEFT_INLINE T asinh(T x) { return std::asinh(x); }
template <Scalar T> WEFT_INLINE T acosh(T x) { return std::acosh(x); }
template <Scalar T> WEFT_INLINE T atanh(T x) { return std::atanh(x); }
template <Scalar T> WEFT_INLINE T erf(T x) { return std::erf(x); }
template <Scalar T> WEFT_INLINE T erfc(T x) { return std::erfc(x); }
template <Scalar T> WEFT_INLINE T atan2(T a, T b) { return std::atan2(a, b); }
template <Scalar T> WEFT_INLINE T hypot(T a, T b) { return std::hypot(a, b); }
template <Scalar T> WEFT_INLINE T copysign(T a, T b) { return std::copysign(a, b); }
template <Scalar T> WEFT_INLINE T nextafter(T a, T b) { return std::nextafter(a, b); }
template <Scalar T> WEFT_INLINE bool signbit(T x) { return std::signbit(x); }
// clang-format on

template <Scalar T>
WEFT_INLINE T sigmoid(T x) {
  const T e = std::exp(-abs(x));
  return divide(x < 0 ? e : 1, 1 + e);
}

template <Scalar T>
WEFT_INLINE constexpr T pow(T x, T y) {
  if constexpr (std::floating_point<T>) {
    return y == 0 ? 1 : y == 1 ? x : y == 2 ? x * x : y == 3 ? x * x * x : std::pow(x, y);
  } else {
    T result = y < 0 && abs(x) != 1 ? 0 : 1;
    for (y = y < 0 ? y & 1 : y; y != 0; y /= 2, x = multiply(x, x)) {
      if (y % 2 != 0) result = multiply(result, x);
    }
    return result;
  }
}

/// The scalar function `f`, of numbers or of each lane of registers.
template <class F, class R, std::same_as<R>... Rest>
WEFT_INLINE R each_lane(F f, R x, Rest... rest) {
  if constexpr (Scalar<R>) {
    return f(x, rest...);
  } else {
    typename R::value_type lanes[R::size];
    for (std::size_t i = 0; i < R::size; ++i) lanes[i] = f(x.get(i), rest.get(i)...);
    return R::load_unaligned(lanes);
  }
}

/// Like `each_lane`, but computes in `double` and is not inlined. It is for long functions.
template <class F, class R, std::same_as<R>... Rest>
WEFT_NOINLINE R each_lane_in_double(F f, R x, Rest... rest) {
  return each_lane(
      [f]<class T>(T a, auto... b) { return static_cast<T>(f(double{a}, double{b}...)); }, x,
      rest...);
}

template <class R>
WEFT_INLINE auto first_lane(R x) {
  if constexpr (Scalar<R>) {
    return x;
  } else {
    return x.get(0);
  }
}

}  // namespace weft::detail::simd
