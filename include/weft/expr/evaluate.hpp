// Running an expression: into elements that exist, or into a new container.
//
//     store("copy_", y, a * b);       // writes the elements of y
//     copy_to_tensor("clone", x);     // always a new contiguous container, tracked if x is
//     as_container("cumsum", x);      // x itself if it is a container, and otherwise a new one
//
// Operations call the last on an argument that they read more than once, or take views of.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/expr/expression.hpp"
#include "weft/expr/loops.hpp"
#include "weft/loop/dense.hpp"
#include "weft/loop/drivers.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class C>
WEFT_INLINE Port port_of(const C& x, Access access = Access::read) {
  using T = ElementOf<C>;
  return {reinterpret_cast<std::byte*>(const_cast<T*>(data_of(x))), &Internals::layout(x),
          &copying<sizeof(T)>, access};
}

/// The ports of `leaves`, followed by `output`.
template <std::size_t... I, class... Leaves>
WEFT_INLINE auto ports_of(const Slots<std::index_sequence<I...>, Leaves...>& leaves,
                          const Port& output) {
  return std::array<Port, sizeof...(I) + 1>{port_of(at<I>(leaves))..., output};
}

template <class C>
WEFT_INLINE DenseOperand<sizeof(ElementOf<C>)> dense_operand(const C& x) {
  return {reinterpret_cast<std::byte*>(const_cast<ElementOf<C>*>(data_of(x)))};
}

/// Runs a kernel of so many `Lanes` from the `leaves` into `target`.
template <Int Lanes, class C, std::size_t... I, class... Leaves>
WEFT_INLINE void run_on_leaves(const char* operation, const Kernel& kernel, const C& target,
                               const Slots<std::index_sequence<I...>, Leaves...>& leaves) {
  const Layout& layout = Internals::layout(target);
  if (layout.dense_key() != 0 &&
      ((Internals::layout(at<I>(leaves)).dense_key() == layout.dense_key()) && ...) &&
      run_dense<Lanes>(kernel, layout.numel(),
                       Tuple<DenseOperand<sizeof(ElementOf<C>)>>{{dense_operand(target)}},
                       dense_operand(at<I>(leaves))...))
    return;
  auto ports = ports_of(leaves, port_of(target, Access::write));
  run_statement(operation, kernel, ports);
}

/// Writes the plain `source`, converted and broadcast, into the elements of `target`.
template <class C, class X>
WEFT_INLINE void store(const char* operation, const C& target, const X& source) {
  using T = ElementOf<C>;
  const auto formula = formula_of<T>(source);
  run_on_leaves<lanes_for<std::remove_const_t<decltype(formula)>, T>>(
      operation, pointwise_kernel(formula), target, leaves_of(source));
}

/// Uninitialized elements.
template <class T>
WEFT_NOINLINE Tensor<T> allocate_tensor(const char* operation, const Shape& shape) {
  return Internals::make<Tensor<T>>(allocate_storage(Layout::dense(operation, shape), sizeof(T)));
}

/// A new, contiguous container with the value of `x`, tracked as `x` is.
template <class X>
auto copy_to_tensor(const char* operation, const X& x) {
  if constexpr (Tracked<X> && !Dynamic<X>) {
    return attach_to_graph(x);
  } else if constexpr (Tracked<X>) {
    return LevelOf<X>::statement(
        x, [&](const auto& plain) { return copy_to_tensor(operation, plain); }, nullptr);
  } else {
    Tensor<ElementOf<X>> result = allocate_tensor<ElementOf<X>>(operation, x.shape());
    store(operation, result, x);
    return result;
  }
}

/// `eval`, for an expression that is known to be fresh.
template <class X>
WEFT_INLINE constexpr auto eval_unchecked(X&& x) {
  if constexpr (Lazy<X>) {
    return copy_to_tensor("eval", x);
  } else {
    return Underlying<X>(WEFT_FORWARD(x));
  }
}

/// An argument as a container with a run-time shape: itself, if it is one.
template <class X>
auto as_container(const char* operation, X&& x) {
  require_fresh(operation, WEFT_FORWARD(x));
  if constexpr (role_of<X> == Role::container) {
    return Underlying<X>(WEFT_FORWARD(x));
  } else {
    return copy_to_tensor(operation, x);
  }
}

}  // namespace detail

/// Computes an expression, once, into a container. A container or a number passes through.
template <class X>
  requires(detail::role_of<X> != detail::Role::foreign)
WEFT_INLINE constexpr auto eval(X&& x) {
  detail::require_fresh("eval", WEFT_FORWARD(x));
  return detail::eval_unchecked(WEFT_FORWARD(x));
}

}  // namespace weft::inline WEFT_TARGET
