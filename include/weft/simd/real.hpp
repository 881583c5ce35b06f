// What the vector math shares. Functions here and in the files beside it take xsimd registers.
#pragma once

#include <array>
#include <cstddef>
#include <limits>
#include <utility>

#include "weft/simd/pack.hpp"

namespace weft::detail::simd {

/// The anatomy of the real numbers in register type `R`.
template <class R>
struct Real {
  using T = typename R::value_type;
  using Word = Unsigned<sizeof(T)>;
  using Bits = xsimd::batch<Word, typename R::arch_type>;

  static constexpr bool single = sizeof(T) == 4;
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr T infinity = std::numeric_limits<T>::infinity();

  /// Adding this to a small natural number leaves that number in the low bits of the sum.
  static constexpr T shifter = static_cast<T>(Word{1} << fraction_bits);

  /// A constant that differs between `float` and `double`.
  static constexpr T pick(double for_float, double for_double) {
    return static_cast<T>(single ? for_float : for_double);
  }

  WEFT_INLINE static Bits bits(R x) { return xsimd::bitwise_cast<Word>(x); }
  WEFT_INLINE static R from_bits(Bits x) { return xsimd::bitwise_cast<T>(x); }
};

/// The sum of `Coefficient(k) * x^k` for k from `First` to below `Terms`, over `x^First`.
template <auto Coefficient, int Terms, int First = 0, class R>
WEFT_INLINE R series(R x) {
  constexpr auto coefficient = static_cast<typename R::value_type>(Coefficient(First));
  if constexpr (First + 1 == Terms) {
    return R(coefficient);
  } else {
    return xsimd::fma(series<Coefficient, Terms, First + 1>(x), x, R(coefficient));
  }
}

constexpr double inverse_factorial(int n) {
  double factorial = 1;
  for (int k = 2; k <= n; ++k) factorial *= k;
  return 1 / factorial;
}

/// `result`, with the `rare` lanes replaced by the scalar function `f` of the arguments' lanes.
template <class R, class F, class... Args>
WEFT_COLD R patch(R result, typename R::batch_bool_type rare, F f, Args... args) {
  typename R::value_type lanes[R::size];
  result.store_unaligned(lanes);
  for (std::size_t i = 0; i < R::size; ++i) {
    if (rare.get(i)) lanes[i] = f(args.get(i)...);
  }
  return R::load_unaligned(lanes);
}

}  // namespace weft::detail::simd
