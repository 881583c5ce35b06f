// Numbers: what a rule is applied to at once, as opposed to tensors.
//
// A slope such as `2 * x` is written once, and `x` may be a `Pack` in a kernel, a `Dual`, or one
// entry of a `Fixed`. Weft's functions refuse plain C++ scalars, so such an entry is wrapped on the
// way in and unwrapped on the way out: `unwrap(exp(number(1.0F)))`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "weft/expr/rule.hpp"

namespace weft::detail {

/// One element. Unlike a C++ scalar, it promotes as a tensor would, and Weft's functions take it.
/// `Home` only makes argument-dependent lookup find them.
template <class T, class Home = Error>
struct Single {
  using value_type = T;

  constexpr Single(Scalar auto x) : value(convert_scalar<T>(x)) {}

  T value;
};

template <class T>
struct Traits<Single<T>> : TraitsOf<Role::number, T> {};

template <class X>
concept Number = role_of<X> == Role::number || role_of<X> == Role::dual;

/// An element of a `Fixed` or a `Dual` as a number, and back.
template <class X>
WEFT_INLINE constexpr decltype(auto) number(const X& x) {
  if constexpr (Scalar<X>) {
    return Single<X>{x};
  } else {
    return x;
  }
}

template <class X>
WEFT_INLINE constexpr const X& unwrap(const X& x) {
  return x;  // NOLINT(bugprone-return-const-ref-from-parameter): used within its statement
}
template <class T>
WEFT_INLINE constexpr T unwrap(const Single<T>& x) {
  return x.value;
}

template <class X>
using Unwrapped = std::remove_cvref_t<decltype(unwrap(std::declval<const X&>()))>;

/// Stands in for a pack `P` at compile time, and records which values went into it, one bit each.
template <class P>
struct Reads {
  std::uint64_t bits;
};

template <class P>
struct Traits<Reads<P>> : TraitsOf<Role::number, typename P::value_type> {};

template <class X>
inline constexpr bool is_reads = false;
template <class P>
inline constexpr bool is_reads<Reads<P>> = true;

constexpr std::uint64_t bits_read(const auto& /*constant*/) { return 0; }
template <class P>
constexpr std::uint64_t bits_read(const Reads<P>& x) {
  return x.bits;
}

template <class X>
inline constexpr std::size_t lanes_of = 0;
template <class T, std::size_t N, class Lane>
inline constexpr std::size_t lanes_of<Pack<T, N, Lane>> = N;

template <class T, std::size_t N, class X>
WEFT_INLINE auto pack_of(const X& x) {
  if constexpr (lanes_of<X> == 0) {
    return Pack<T, N>(unwrap(x));
  } else {
    return simd::convert<T>(x);
  }
}

template <class Lane, class T, std::size_t N, class Own>
WEFT_INLINE auto with_lanes(const Pack<T, N, Own>& x) {
  if constexpr (std::same_as<T, bool>) {
    return simd::mask_for<Lane>(x);
  } else {
    return x;
  }
}

/// A number or a scalar as a `To`, which has room for all that it holds.
template <class To, class X>
WEFT_INLINE constexpr To convert_number(const X& x) {
  if constexpr (Scalar<To>) {
    return convert_scalar<To>(unwrap(x));
  } else if constexpr (lanes_of<To> > 0) {
    return with_lanes<typename To::lane_type>(pack_of<typename To::value_type, To::lanes>(x));
  } else {
    return To(unwrap(x));
  }
}

/// How operations are done on duals, `Fixed` values or traced values. An operation goes to the
/// highest role among its arguments, which applies it again to what that is made of.
template <Role>
struct Arithmetic;

}  // namespace weft::detail
