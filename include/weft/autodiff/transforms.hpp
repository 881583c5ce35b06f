// Functions that turn a function into its derivative.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/autodiff/forward.hpp"
#include "weft/autodiff/var.hpp"

namespace weft {

template <class Value, class Gradient>
struct ValueAndGradient {
  Value value;
  Gradient gradient;
};

template <class Value>
struct ValueAndTangent {
  Value value;
  Value tangent;
};

namespace detail {

/// The argument of a transform, as contiguous values.
template <class X>
auto argument_values(X&& x) {
  static_assert(
      Operand<X>,
      "weft: the argument of a transform is a tensor; say tensor<double>(x) for a number");
  static_assert(!Tracked<X>, "weft: the argument of a transform is already tracked; detach() it");
  return contiguous(WEFT_FORWARD(x));
}

/// What a function returned to the transform at `Level`: tracked by it, or else constant.
template <class Level, class Y>
auto result_values(Y&& y) {
  static_assert(Operand<Y>, "weft: the function must return a tensor; item() drops the derivative");
  static_assert(!Tracked<Y> || std::same_as<LevelOf<Y>, Level>,
                "weft: the result is tracked by something other than this transform; detach() it");
  if constexpr (Borrowed<Y>) {
    return clone(y);
  } else {
    return computed(WEFT_FORWARD(y));
  }
}

template <class F, class... T>
auto differentiate(F& f, const Tensor<T>&... x) {
  using Level = Reverse<std::remove_const_t<F>>;
  const std::tuple leaves{Var<T, Level>(x)...};
  const auto y = result_values<Level>(std::apply(f, std::tuple(leaves)));
  if (y.numel() != 1) fail("grad", "the function must give one number, not shape ", y.shape());
  if constexpr (Tracked<decltype(y)>) y.backward();

  auto gradients =
      std::apply([](const auto&... leaf) { return std::tuple{leaf.grad()...}; }, leaves);
  if constexpr (sizeof...(T) == 1) {
    return ValueAndGradient<decltype(detached(y)), Tensor<T>...>{detached(y),
                                                                 std::get<0>(std::move(gradients))};
  } else {
    return ValueAndGradient<decltype(detached(y)), decltype(gradients)>{detached(y),
                                                                        std::move(gradients)};
  }
}

template <class Level, class X, class V>
auto with_tangent(X&& x, V&& v) {
  const auto value = argument_values(WEFT_FORWARD(x));
  if (v.shape() != value.shape()) {
    fail("jvp", "the tangent has shape ", v.shape(), ", and the argument ", value.shape());
  }
  return Level::track(value, argument_values(WEFT_FORWARD(v)));
}

}  // namespace detail

/// The function that gives `[value, gradient]` of `f`, a generic lambda with a scalar result.
/// With several arguments, the gradient is a `std::tuple`.
template <class F>
auto value_and_grad(F f) {
  return [f = std::move(f)](auto&&... x) {
    return detail::differentiate(f, detail::argument_values(WEFT_FORWARD(x))...);
  };
}

/// The function that gives the gradient of `f`; otherwise like `value_and_grad`.
template <class F>
auto grad(F f) {
  return [both = value_and_grad(std::move(f))](auto&&... x) {
    return both(WEFT_FORWARD(x)...).gradient;
  };
}

/// `[value, tangent]`: `f` at the arguments `x`, and its derivative along the directions `v`.
template <class F, class... X, class... V>
auto jvp(F&& f, const std::tuple<X...>& x, const std::tuple<V...>& v) {
  static_assert(sizeof...(X) == sizeof...(V), "weft: jvp needs one tangent for each argument");
  using Level = detail::Forward<std::remove_cvref_t<F>>;
  auto arguments = [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::tuple{detail::with_tangent<Level>(std::get<I>(x), std::get<I>(v))...};
  }(std::index_sequence_for<X...>{});
  const auto y = detail::result_values<Level>(std::apply(f, std::move(arguments)));
  using Result = ValueAndTangent<decltype(detach(y))>;
  if constexpr (detail::Tracked<decltype(y)>) {
    return Result{detach(y), detail::Internals::state(y).tangent};
  } else {
    return Result{y, zeros_like(y)};
  }
}

/// The same for one argument.
template <class F, Operand X, Operand V>
auto jvp(F&& f, X&& x, V&& v) {
  return jvp(WEFT_FORWARD(f), std::tuple{eval(WEFT_FORWARD(x))}, std::tuple{eval(WEFT_FORWARD(v))});
}

}  // namespace weft
