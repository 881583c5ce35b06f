// Arithmetic as it is written, whatever the host's flags.
//
// -ffast-math lets a compiler regroup sums and products, divide by estimates, and assume that no
// number is infinite or NaN. For example, `(x + big) - big` rounds `x` to a whole number, but would
// be simplified to `x`. Written as `pinned(x + big) - big`, the sum passes through an empty `asm`
// that may have changed it, so the compiler must compute it as it stands. Without the flag,
// `pinned` does nothing.
#pragma once

#include <bit>
#include <concepts>
#include <limits>
#include <type_traits>

#include "weft/simd/pack.hpp"

// The `asm` constraint that keeps a real number or a register where it is, and so costs nothing.
#if XSIMD_WITH_SSE2
#define WEFT_IN_PLACE "+v"
#elif XSIMD_WITH_NEON64
#define WEFT_IN_PLACE "+w"
#else
#define WEFT_IN_PLACE "+m"
#endif

namespace weft::detail {
namespace simd {

template <class R>
concept RealRegister = std::floating_point<typename R::value_type>;

#if defined(__GNUC__) || defined(__clang__)
/// Returns `x`, but makes the compiler compute it here and forget all that it knew about the value.
template <class R>
WEFT_INLINE constexpr R opaque(R x) {
  if constexpr (std::floating_point<R>) {
    if (!std::is_constant_evaluated()) __asm__("" : WEFT_IN_PLACE(x));
  } else if constexpr (RealRegister<R>) {
    __asm__("" : WEFT_IN_PLACE(x.data));
  }
  return x;
}
#endif

/// Protects a selection whose purpose is to keep a later operation from trapping. With any flags,
/// Clang would otherwise turn a / (c ? 1 : b) into c ? a : a / b, and compute both sides.
template <class R>
WEFT_INLINE constexpr R guard(R selection) {
#if defined(__clang__) && !defined(__wasm__)
  return opaque(selection);
#else
  return selection;
#endif
}

#if WEFT_FAST_MATH && (defined(__GNUC__) || defined(__clang__))

/// Keeps `x` from being regrouped with what uses it.
template <class R>
WEFT_INLINE constexpr R pinned(R x) {
  return opaque(x);
}

/// Makes `a` and `b` seem to depend on each other, so that the compiler cannot replace several
/// divisions by `b` with one reciprocal.
template <class R>
WEFT_INLINE constexpr void entangle(R& a, R& b) {
  if constexpr (Scalar<R>) {
    if (!std::is_constant_evaluated()) __asm__("" : WEFT_IN_PLACE(a), WEFT_IN_PLACE(b));
  } else {
    __asm__("" : WEFT_IN_PLACE(a.data), WEFT_IN_PLACE(b.data));
  }
}

/// Hides a constant that may be infinite or NaN. Under -ffast-math, Clang treats even passing such
/// a value as undefined, so it travels as an integer.
template <class T>
WEFT_INLINE constexpr T hidden(const T& x) {
  if constexpr (std::floating_point<T>) {
    auto word = std::bit_cast<Unsigned<sizeof(T)>>(x);
    if (!std::is_constant_evaluated()) __asm__("" : "+r"(word));
    return std::bit_cast<T>(word);
  } else {
    return x;
  }
}

// clang-format off
template <class R> WEFT_INLINE R fma(R a, R b, R c) { return pinned(xsimd::fma(pinned(a), pinned(b), pinned(c))); }
template <class R> WEFT_INLINE R fms(R a, R b, R c) { return pinned(xsimd::fms(pinned(a), pinned(b), pinned(c))); }
template <class R> WEFT_INLINE R fnma(R a, R b, R c) { return pinned(xsimd::fnma(pinned(a), pinned(b), pinned(c))); }

#else

template <class R> WEFT_INLINE constexpr R pinned(R x) { return x; }
template <class R> WEFT_INLINE constexpr void entangle(R& /*a*/, R& /*b*/) {}
template <class T> WEFT_INLINE constexpr T hidden(const T& x) { return x; }
// clang-format on

using xsimd::fma;
using xsimd::fms;
using xsimd::fnma;

#endif

template <class R>
WEFT_INLINE constexpr R divide(R a, R b) {
  entangle(a, b);
  return pinned(a / b);
}

template <class R>
WEFT_INLINE R sqrt(R x) {
  return pinned(xsimd::sqrt(pinned(x)));
}

// Without these overloads, quotients and roots of `float` registers would be refined estimates.
// xsimd computes them so on NEON, and compilers do on x86 under -ffast-math, even for intrinsics.
using Floats = Register<float>;

#if XSIMD_WITH_NEON64
WEFT_INLINE Floats divide(Floats a, Floats b) {
  entangle(a, b);
  return pinned(Floats(vdivq_f32(a, b)));
}

WEFT_INLINE Floats sqrt(Floats x) { return pinned(Floats(vsqrtq_f32(pinned(x)))); }
#elif XSIMD_WITH_SSE2 && WEFT_FAST_MATH && (defined(__GNUC__) || defined(__clang__))
WEFT_INLINE Floats divide(Floats a, Floats b) {
#if XSIMD_WITH_AVX
  __asm__("vdivps {%2, %1, %0|%0, %1, %2}" : "=v"(a.data) : "v"(a.data), "v"(b.data));
#else
  __asm__("divps {%1, %0|%0, %1}" : "+x"(a.data) : "x"(b.data));
#endif
  return a;
}

WEFT_INLINE Floats sqrt(Floats x) {
#if XSIMD_WITH_AVX
  __asm__("vsqrtps %0, %0" : "+v"(x.data));
#else
  __asm__("sqrtps %0, %0" : "+x"(x.data));
#endif
  return x;
}
#endif

template <class T>
inline constexpr T infinity_constant = std::numeric_limits<T>::infinity();
template <class T>
inline constexpr T nan_constant = std::numeric_limits<T>::quiet_NaN();

/// Compares the bits of |x| with those of infinity by `test`. Only a NaN has greater bits.
template <class R>
WEFT_INLINE constexpr auto against_infinity(R x, auto test) {
  using T = xsimd::scalar_type_t<R>;
  using Word = Signed<sizeof(T)>;
  constexpr Word size = std::numeric_limits<Word>::max();
  constexpr auto top = std::bit_cast<Word>(infinity_constant<T>);
  if constexpr (Scalar<R>) {
    return test(std::bit_cast<Word>(pinned(x)) & size, top);
  } else {
    using Words = xsimd::batch<Word>;
    const Words bits = xsimd::bitwise_cast<Word>(pinned(x));
    return xsimd::batch_bool_cast<T>(test(bits & Words(size), Words(top)));
  }
}

template <class R>
WEFT_INLINE constexpr auto is_nan(R x) {
  if constexpr (WEFT_FAST_MATH && Narrow<R>) {
    return simd::is_nan(float{x});
  } else if constexpr (WEFT_FAST_MATH && (std::floating_point<R> || RealRegister<R>)) {
    return against_infinity(x, [](auto a, auto b) WEFT_LAMBDA { return a > b; });
  } else {
    return !(x == x);
  }
}

template <class R>
WEFT_INLINE constexpr auto is_finite(R x) {
  if constexpr (WEFT_FAST_MATH || Scalar<R>) {
    return against_infinity(x, [](auto a, auto b) WEFT_LAMBDA { return a < b; });
  } else {
    return xsimd::abs(x) < R(infinity_constant<typename R::value_type>);
  }
}

}  // namespace simd

template <class T = double>
WEFT_INLINE constexpr T infinity() {
  return simd::hidden(simd::infinity_constant<T>);
}

template <class T = double>
WEFT_INLINE constexpr T not_a_number() {
  return simd::hidden(simd::nan_constant<T>);
}

}  // namespace weft::detail

#undef WEFT_IN_PLACE
