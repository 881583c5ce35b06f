// The containers in which operations read their arguments and build their results, tracked or not.
//
// A composite that needs a particular type of container names it with `ContainerFor`, which has
// room for the derivatives of the given arguments:
//
//     using C = ContainerFor<float, X, W>;  // Tensor<float>, Var<float> or a dual tensor
//     C total = convert_to<C>(x);           // x itself, if it is a C
//     C scratch = copy_as<C>(x);            // always a new one, which may be written
#pragma once

#include <concepts>
#include <type_traits>

#include "weft/ops/create.hpp"
#include "weft/ops/pointwise/map.hpp"
#include "weft/ops/shape/reshape.hpp"

namespace weft::detail {

/// `x` as real or complex numbers of at least 32 bits, for the steps of a composite.
template <class X>
WEFT_INLINE constexpr auto working(X&& x) {
  return as_type<Working<RealOf<ElementOf<X>>>>(WEFT_FORWARD(x));
}

/// The last of those steps, computed and rounded to the precision of the argument `X`.
template <class X, class Y>
WEFT_INLINE constexpr auto rounded_like(Y&& y) {
  using T = std::conditional_t<Narrow<ElementOf<X>>, ElementOf<X>, ElementOf<Y>>;
  return eval(as_type<T>(WEFT_FORWARD(y)));
}

/// A new container `C` with the value of `x`. It shares nothing, and may be written.
template <class C, class X>
C copy_as(const X& x) {
  using T = ElementOf<C>;
  if constexpr (!Operand<X> && !Tracked<X>) {
    return copy_as<C>(full<T>({}, unwrap(x)));
  } else if constexpr (!Tracked<C>) {
    static_assert(!Tracked<X>, "weft: this would drop a derivative; see track_like()");
    C result = allocate_tensor<T>("clone", x.shape());
    store("clone", result, x);
    return result;
  } else if constexpr (!std::same_as<LevelOf<X>, LevelOf<C>>) {
    return LevelOf<C>::template constant<C>(x);
  } else if constexpr (!Dynamic<X>) {
    return copy_as<C>(attach_to_graph(x));
  } else if constexpr (!std::same_as<ElementOf<X>, T>) {
    return copy_as<C>(cast<T>(X(x)));
  } else {
    return LevelOf<C>::template widen<C>(copy_to_tensor("clone", x));
  }
}

/// The same, but `x` itself if it is a `C` already.
template <class C, class X>
C convert_to(X&& x) {
  require_fresh("assign", WEFT_FORWARD(x));
  if constexpr (IsA<X, C>) {
    return WEFT_FORWARD(x);
  } else {
    return copy_as<C>(x);
  }
}

/// A new container `C`, all of whose elements are about to be written.
template <class C>
C uninitialized(const char* operation, const Shape& shape) {
  if constexpr (Tracked<C>) {
    return copy_as<C>(filled<ElementOf<C>>(operation, shape, 0));
  } else {
    return allocate_tensor<ElementOf<C>>(operation, shape);
  }
}

/// The plain values of `x` as `T`s in row-major order, for a loop over `data_of` to read.
template <class T, class X>
Tensor<T> dense_values(const char* operation, X&& x) {
  require_fresh(operation, WEFT_FORWARD(x));
  if constexpr (Tracked<X>) {
    return dense_values<T>(operation, detached(attach_to_graph(x)));
  } else if constexpr (IsA<X, Tensor<T>>) {
    return x.is_contiguous() ? Tensor<T>(x) : copy_as<Tensor<T>>(Tensor<T>(x));
  } else {
    return copy_as<Tensor<T>>(x);
  }
}

}  // namespace weft::detail
