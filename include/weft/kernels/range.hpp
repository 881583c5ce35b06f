// Telling whether a fast formula has stayed within the range of its type.
//
// An operation first runs its plain formula, and looks at the few numbers that would show an
// overflow or an underflow: for a norm, the sums of squares. Only if those fail a test here does it
// run again on a careful path. The tests read bits, so they never trap, and -ffast-math keeps them.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <concepts>
#include <limits>

#include "weft/expr/tensor.hpp"
#include "weft/simd/real.hpp"

namespace weft::detail {

/// 2^(e * eighths / 8), where 2^e is the end of the range of `T`. For `float`, 4 eighths give 2^64.
template <std::floating_point T>
constexpr T eighths_of_range(int eighths) {
  using Limits = std::numeric_limits<T>;
  const int biased = Limits::max_exponent / 8 * eighths + Limits::max_exponent - 1;
  return std::bit_cast<T>(static_cast<Unsigned<sizeof(T)>>(biased) << (Limits::digits - 1));
}

/// Whether any of the numbers has a bit pattern from `low` to `high`, ignoring the sign bit.
template <std::floating_point T, class Word>
WEFT_NOINLINE bool any_bits_between(const T* x, Int count, Word low, Word high) {
  using R = simd::Register<T>;
  constexpr Int lanes = R::size;
  constexpr Word unsigned_part = ~Word{0} >> 1;
  // Outside the interval one of the differences wraps, which sets its top bit.
  const auto outside = [&]<class W>(const W& bits) WEFT_LAMBDA {
    return ((bits & W(unsigned_part)) - W(low)) | (W(high) - (bits & W(unsigned_part)));
  };
  Word all = ~Word{0};
  Int i = 0;
  if (count >= lanes) {
    typename simd::Real<R>::Bits each(all);
    for (; i + lanes <= count; i += lanes)
      each &= outside(simd::Real<R>::bits(R::load_unaligned(x + i)));
    Word words[R::size];
    each.store_unaligned(words);
    for (const Word word : words) all &= word;
  }
  for (; i < count; ++i) all &= outside(std::bit_cast<Word>(x[i]));
  return all <= unsigned_part;
}

/// Whether no part of any of the numbers is infinite or NaN.
template <class T>
bool all_finite(const T* x, Int count) {
  using Word = Unsigned<sizeof(PartOf<T>)>;
  constexpr auto infinite = std::bit_cast<Word>(std::numeric_limits<PartOf<T>>::infinity());
  return !any_bits_between(reinterpret_cast<const PartOf<T>*>(x), Complex<T> ? 2 * count : count,
                           infinite, Word{~Word{0} >> 1});
}

/// Whether each real or imaginary part is 0, NaN, or of a size between `eighths_of_range(-eighths)`
/// and `eighths_of_range(eighths)`.
template <class T>
bool all_moderate(const T* x, Int count, int eighths) {
  using Part = PartOf<T>;
  using Word = Unsigned<sizeof(Part)>;
  constexpr auto infinite = std::bit_cast<Word>(std::numeric_limits<Part>::infinity());
  const auto any_between = [&](Word low, Word high) {
    return any_bits_between(reinterpret_cast<const Part*>(x), Complex<T> ? 2 * count : count, low,
                            high);
  };
  return !any_between(1, std::bit_cast<Word>(eighths_of_range<Part>(-eighths))) &&
         !any_between(std::bit_cast<Word>(eighths_of_range<Part>(eighths)), infinite);
}

/// These two tests for a tensor whose elements lie in memory without gaps.
template <class T>
bool all_finite(const Tensor<T>& x) {
  return all_finite(data_of(x), x.numel());
}

template <class T>
bool all_moderate(const Tensor<T>& x, int eighths) {
  return all_moderate(data_of(x), x.numel(), eighths);
}

/// Whether any element has a size from `low` to `high`. The elements must lie without gaps.
template <std::floating_point T>
bool any_size_between(const Tensor<T>& x, double low, double high) {
  const auto bits = [](double size) {
    return std::bit_cast<Unsigned<sizeof(T)>>(static_cast<T>(size));
  };
  return any_bits_between(data_of(x), x.numel(), bits(low), bits(high));
}

/// The size of the greater part of a number, which unlike its modulus cannot overflow.
template <Scalar T>
PartOf<T> greater_part(const T& x) {
  if constexpr (Complex<T>) {
    return std::max(std::abs(x.real()), std::abs(x.imag()));
  } else {
    return std::abs(x);
  }
}

/// The greatest power of 2 that is not above `size`, or 1 if there is none. It serves as a scale,
/// since dividing by it is exact.
template <std::floating_point T>
T unit_for(T size) {
  return simd::is_finite(size) && size > 0 ? std::ldexp(T{1}, std::ilogb(size)) : 1;
}

/// Divides by the power of 2 that brings the greatest element near 1, so that squares neither
/// overflow nor vanish, and returns it.
template <class T, class Real = PartOf<T>>
Real rescale(T* x, Int count) {
  Real greatest = 0;
  for (Int i = 0; i < count; ++i) greatest = std::max(greatest, greater_part(x[i]));
  const Real scale = unit_for(greatest);
  for (Int i = 0; i < count; ++i) x[i] /= scale;
  return scale;
}

}  // namespace weft::detail
