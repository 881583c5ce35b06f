// Quotients and shifts of integers, defined for every argument.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/core/error.hpp"
#include "weft/simd/arithmetic.hpp"

namespace weft::detail::simd {

/// The function `f` of two integers, on each lane. Compilers vectorize this loop, where xsimd's
/// own forms trap, or differ from one instruction set to another.
template <class R>
WEFT_INLINE constexpr R on_lanes(const auto& f, R a, R b) {
  if constexpr (std::integral<R>) {
    return f(a, b);
  } else {
    typename R::value_type first[R::size];
    typename R::value_type second[R::size];
    a.store_unaligned(first);
    b.store_unaligned(second);
    for (std::size_t i = 0; i < R::size; ++i) first[i] = f(first[i], second[i]);
    return R::load_unaligned(first);
  }
}

[[noreturn]] WEFT_COLD inline void division_by_zero(const char* operation) {
  fail(operation, "integer division by zero");
}

/// a / b towards zero, for a `b` that is neither 0 nor -1. It divides as real numbers, which
/// vectorizes, in a type with enough spare digits that the quotient cannot round up to the next
/// whole number. Under -ffast-math `float` is avoided, since its quotients are only estimates.
template <std::integral T>
WEFT_INLINE constexpr T ordinary_quotient(T a, T b) {
  using Exact = std::conditional_t<(sizeof(T) < 4 && !WEFT_FAST_MATH), float,
                                   std::conditional_t<(sizeof(T) <= 4), double, T>>;
  return static_cast<T>(static_cast<Exact>(a) / static_cast<Exact>(b));
}

/// a / b towards zero. The least value divided by -1 wraps.
template <std::integral T>
WEFT_INLINE constexpr T quotient(T a, T b) {
  if (b == 0) division_by_zero("div");
  return std::is_signed_v<T> && b == T(-1) ? negate(a) : static_cast<T>(a / b);
}

template <class R, class T = typename R::value_type>
WEFT_INLINE R quotient(R a, R b) {
  if (xsimd::any(b == R(0))) division_by_zero("div");
  const auto negates = b == R(std::is_signed_v<T> ? T(-1) : T(0));
  const auto of_lanes = [](T x, T y) WEFT_LAMBDA { return ordinary_quotient(x, y); };
  b = xsimd::select(negates, R(1), b);
  entangle(a, b);
  return xsimd::select(negates, negate(a), on_lanes(of_lanes, a, b));
}

template <std::integral T>
constexpr auto magnitude(T x) {
  return static_cast<std::make_unsigned_t<T>>(x > 0 ? x : negate(x));
}

/// The greatest common divisor, and the least common multiple. One that is out of range wraps.
template <std::integral T>
constexpr T common_divisor(T a, T b) {
  auto x = magnitude(a);
  for (auto y = magnitude(b); y != 0;) x = std::exchange(y, static_cast<decltype(y)>(x % y));
  return static_cast<T>(x);
}

template <std::integral T>
constexpr T common_multiple(T a, T b) {
  if (a == 0) return 0;
  return static_cast<T>(wrapping(magnitude(a)) / magnitude(common_divisor(a, b)) * magnitude(b));
}

/// Whether a shift by `distance` moves every bit out. A negative distance counts as one that does.
template <std::integral T>
WEFT_INLINE constexpr bool shifts_out(T distance) {
  return static_cast<std::make_unsigned_t<T>>(distance) >= 8 * sizeof(T);
}

template <std::integral T>
WEFT_INLINE constexpr T shift_left(T x, T distance) {
  return shifts_out(distance) ? T{0} : static_cast<T>(wrapping(x) << distance);
}

template <std::integral T>
WEFT_INLINE constexpr T shift_right(T x, T distance) {
  return static_cast<T>(shifts_out(distance) ? x >> (8 * sizeof(T) - 1) >> 1 : x >> distance);
}

}  // namespace weft::detail::simd
