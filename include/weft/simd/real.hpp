// What the vector math shares. Functions here and in the files beside it take xsimd registers.
#pragma once

#include <bit>
#include <cstddef>
#include <limits>
#include <numbers>
#include <type_traits>

#include "weft/simd/x86.hpp"

namespace weft::detail::simd {

/// The bit layout and the constants of the real numbers in register type `R`.
template <class R>
struct Real {
  using T = typename R::value_type;
  using Word = Unsigned<sizeof(T)>;
  using Bits = xsimd::batch<Word, typename R::arch_type>;

  static constexpr bool single = sizeof(T) == 4;
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr int bias = std::numeric_limits<T>::max_exponent - 1;

  /// Adding this to a small natural number leaves that number in the low bits of the sum.
  static constexpr T shifter = static_cast<T>(Word{1} << fraction_bits);

  /// A constant that differs between `float` and `double`.
  static constexpr T pick(double for_float, double for_double) {
    return static_cast<T>(single ? for_float : for_double);
  }

  WEFT_INLINE static R infinite() { return R(infinity<T>()); }
  WEFT_INLINE static R undefined() { return R(not_a_number<T>()); }

  WEFT_INLINE static Bits bits(R x) { return xsimd::bitwise_cast<Word>(x); }
  WEFT_INLINE static R from_bits(Bits x) { return xsimd::bitwise_cast<T>(x); }
};

// x86.hpp has shorter forms of these two, and of `scale`.
// clang-format off
template <class R> WEFT_INLINE R capped(R x, R limit) { return pinned(xsimd::select(x > limit, limit, x)); }
template <class R> WEFT_INLINE R floored(R x, R limit) { return pinned(xsimd::select(x < limit, limit, x)); }
// clang-format on

/// `x`, or `limit` if that is less. NaN stays.
template <class R>
WEFT_INLINE R at_most(R x, typename R::value_type limit) {
  return capped(x, R(limit));
}

template <class R>
WEFT_INLINE R at_least(R x, typename R::value_type limit) {
  return floored(x, R(limit));
}

template <class R>
WEFT_INLINE R within(R x, typename R::value_type limit) {
  return at_least(at_most(x, limit), -limit);
}

/// The nearest whole number, with ties to even. Where there is no instruction for it, xsimd uses a
/// sum and a difference that -ffast-math would optimize away.
template <class R>
WEFT_INLINE R nearest(R x) {
  if constexpr (XSIMD_WITH_SSE4_1 != 0) {
    return pinned(xsimd::nearbyint(pinned(x)));
  } else {
    const R size = xsimd::abs(x);
    const R shifter(Real<R>::shifter);
    const R whole = pinned(size + shifter) - shifter;
    return pinned(xsimd::select(size < shifter, whole, size) | xsimd::bitofsign(x));
  }
}

/// Rounds towards zero. Where there is no instruction for it, xsimd converts to integers, which
/// traps on large numbers.
template <class R>
WEFT_INLINE R truncated(R x) {
  if constexpr (XSIMD_WITH_SSE4_1 != 0) {
    return xsimd::trunc(x);
  } else {
    const R whole = nearest(xsimd::abs(x));
    return (whole - xsimd::select(whole > xsimd::abs(x), R(1), R(0))) | xsimd::bitofsign(x);
  }
}

/// 2^(n + More) for a whole n, if that is a normal number.
template <int More = 0, class R>
WEFT_INLINE R power_of_two(R n) {
  using F = Real<R>;
  return F::from_bits(F::bits(n + R(F::shifter + F::bias + More)) << F::fraction_bits);
}

/// x * 2^n for a whole n. The power is applied as two factors, so that results from the subnormals
/// up to overflow are reached with a single rounding.
template <class R>
WEFT_INLINE R scale(R x, R n) {
  using F = Real<R>;
  const auto both = F::bits(n + R(F::shifter + 2 * F::bias));
  const auto half = both >> 1;
  const R part = pinned(pinned(x) * F::from_bits(half << F::fraction_bits));
  return pinned(part * F::from_bits((both - half) << F::fraction_bits));
}

/// Splits a positive, finite number into (1 + fraction) * 2^exponent, where 1 + fraction lies
/// between sqrt(1/2) and sqrt(2).
template <class R>
struct Octave {
  WEFT_INLINE explicit Octave(R x) {
    using F = Real<R>;
    using T = typename F::T;
    using Bits = typename F::Bits;
    constexpr auto lowest = std::bit_cast<typename F::Word>(std::numbers::sqrt2_v<T> / 2);
    constexpr auto one = std::bit_cast<typename F::Word>(T{1});

    const auto subnormal = x < R(std::numeric_limits<T>::min());
    const Bits bits = F::bits(x * xsimd::select(subnormal, R(F::shifter), R(1)));
    const Bits biased = (bits + Bits(one - lowest)) >> F::fraction_bits;
    fraction = pinned(F::from_bits(bits - (biased << F::fraction_bits) + Bits(one)) - R(1));
    constexpr T excess = F::shifter + F::bias;
    exponent = pinned((F::from_bits(biased) | R(F::shifter)) -
                      xsimd::select(subnormal, R(excess + F::fraction_bits), R(excess)));
  }

  R fraction;
  R exponent;
};

/// The sum of `Coefficient(k) * x^k` for k from `First` to below `Terms`, over `x^First`.
template <auto Coefficient, int Terms, int First = 0, class R>
WEFT_INLINE R series(R x) {
  constexpr auto coefficient = static_cast<typename R::value_type>(Coefficient(First));
  if constexpr (First + 1 == Terms) {
    return R(coefficient);
  } else {
    return pinned(xsimd::fma(series<Coefficient, Terms, First + 1>(x), x, R(coefficient)));
  }
}

template <const auto& Table>
constexpr double table_entry(int k) {
  return Table[k];
}

/// One of the polynomials in fits.hpp.
template <class Fit, class R>
WEFT_INLINE R fitted(R x) {
  x = pinned(x);
  if constexpr (Real<R>::single) {
    return series<table_entry<Fit::for_float>, int{std::extent_v<decltype(Fit::for_float)>}>(x);
  } else {
    return series<table_entry<Fit::for_double>, int{std::extent_v<decltype(Fit::for_double)>}>(x);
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

/// `x` in every lane. A function that the C library lacks handles a single number by running its
/// vector form on this.
template <Scalar T>
WEFT_INLINE Register<T> splat(T x) {
  return Register<T>(x);
}

}  // namespace weft::detail::simd
