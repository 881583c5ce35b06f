// Element types, and PyTorch's rules for mixing them.
#pragma once

#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "weft/core/half.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class T>
concept Narrow = std::same_as<T, half> || std::same_as<T, bfloat16>;

template <class T>
concept Complex = std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

}  // namespace detail

/// A type that tensors can hold: `bool`, an integer of 8 to 64 bits, `half`, `bfloat16`, `float`,
/// `double`, or `std::complex` of the last two.
template <class T>
concept Element =
    (std::integral<T> && std::same_as<T, std::remove_cv_t<T>> && sizeof(T) <= 8) ||
    std::same_as<T, float> || std::same_as<T, double> || detail::Narrow<T> || detail::Complex<T>;

namespace detail {

using Int = std::int64_t;

template <class T>
inline constexpr bool is_scalar = std::is_arithmetic_v<T> || Narrow<T> || Complex<T>;

/// A C++ number, as opposed to a tensor.
template <class X>
concept Scalar = is_scalar<std::remove_cvref_t<X>>;

template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool>;

/// `T`, but dependent on `Parameter`. A template that names a concrete type instantiates what it
/// does with that type in every file that includes it. This puts that off until the
/// template is used.
template <class T, class Parameter>
using Deferred = std::enable_if_t<!std::is_void_v<Parameter>, T>;

/// Values convert implicitly within a kind and to later kinds.
enum class Kind : std::uint8_t { boolean, integer, real, complex };

template <class T>
inline constexpr Kind kind_of = std::same_as<T, bool> ? Kind::boolean
                                : std::integral<T>    ? Kind::integer
                                : Complex<T>          ? Kind::complex
                                                      : Kind::real;

template <class T>
struct PartsOf : std::type_identity<T> {};

template <class T>
struct PartsOf<std::complex<T>> : std::type_identity<T> {};

/// The type of the real and the imaginary part. A type that is not complex is its own.
template <class T>
using PartOf = typename PartsOf<T>::type;

/// The complex type that holds a `T`.
template <class T>
using ComplexOf = std::complex<std::conditional_t<std::same_as<PartOf<T>, double>, double, float>>;

template <std::size_t Bytes>
using Unsigned = std::conditional_t<
    Bytes == 1, std::uint8_t,
    std::conditional_t<Bytes == 2, std::uint16_t,
                       std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>>;

template <std::size_t Bytes>
using Signed = std::make_signed_t<Unsigned<Bytes>>;

/// The element type that a C++ scalar stands for when no tensor decides it.
template <class T>
using DefaultElement = std::conditional_t<
    kind_of<T> == Kind::real, float,
    std::conditional_t<kind_of<T> == Kind::integer, std::int64_t,
                       std::conditional_t<Complex<T>, std::complex<float>, bool>>>;

template <class A, class B>
constexpr auto promote() {
  if constexpr (Complex<A> || Complex<B>) {
    return ComplexOf<decltype(promote<PartOf<A>, PartOf<B>>())>{};
  } else if constexpr (kind_of<A> != kind_of<B>) {
    return std::conditional_t<(kind_of<A> > kind_of<B>), A, B>{};
  } else if constexpr (Narrow<A> && Narrow<B> && !std::same_as<A, B>) {
    return float{};
  } else if constexpr (kind_of<A> == Kind::real || std::is_signed_v<A> == std::is_signed_v<B>) {
    return std::conditional_t<(sizeof(A) >= sizeof(B)), A, B>{};
  } else if constexpr (std::is_signed_v<A>) {
    return Signed<(sizeof(A) > sizeof(B) ? sizeof(A) : 2 * sizeof(B))>{};
  } else {
    return promote<B, A>();
  }
}

template <class T, class... Rest>
struct Promotion {
  using type = T;
};
template <class A, class B, class... Rest>
struct Promotion<A, B, Rest...> : Promotion<decltype(promote<A, B>()), Rest...> {};

/// The element type to which tensors of types `T...` promote.
template <class... T>
using Promoted = typename Promotion<T...>::type;

// As an alias, this crashes GCC 15 under -Wall.
template <class T, class S>
struct ScalarPromotion
    : std::conditional<(kind_of<S> <= kind_of<T>), T,
                       std::conditional_t<Complex<S>, ComplexOf<T>, DefaultElement<S>>> {};

/// The element type to which a tensor of `T` and a scalar `S` promote. Only the kind of `S` counts.
template <class T, class S>
using WithScalar = typename ScalarPromotion<T, S>::type;

/// `T` if it is real or complex, and otherwise the default real type.
template <class T>
using RealOf = WithScalar<T, float>;

/// `static_cast`, but defined everywhere. A real number is truncated and then wraps into an integer
/// type; NaN, and whatever no 64-bit integer holds, counts as the lowest `std::int64_t`. A complex
/// number gives its real part, and is true if either part is.
template <class To, class From>
constexpr To convert_scalar(From x) {
  if constexpr (std::same_as<To, From>) {
    return x;
  } else if constexpr (Complex<From> && Complex<To>) {
    return {static_cast<PartOf<To>>(x.real()), static_cast<PartOf<To>>(x.imag())};
  } else if constexpr (Complex<From>) {
    return std::same_as<To, bool> ? To(x != From()) : convert_scalar<To>(x.real());
  } else if constexpr (Complex<To>) {
    return convert_scalar<PartOf<To>>(x);
  } else if constexpr (Narrow<From>) {
    return convert_scalar<To>(float{x});
  } else if constexpr (std::floating_point<From> && Integer<To>) {
    constexpr auto limit = static_cast<From>(0x1p63);
    if (x >= limit && x < 2 * limit) return static_cast<To>(static_cast<std::uint64_t>(x));
    return static_cast<To>(static_cast<Int>(x > -limit && x < limit ? x : -limit));
  } else {
    return static_cast<To>(x);
  }
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
