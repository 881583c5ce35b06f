// Forward mode as a transform.
//
// `jvp(f, 3.0, 1.0)` with f(x) = x * x calls `f` on 3 + e, where e is a perturbation whose square
// is 0. The result is 9 + 6 e, which `component` takes apart into the value 9 and the tangent 6.
// The perturbation is tagged with the type of `f`, so that nested calls do not confuse theirs.
#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/autodiff/numbers/traced.hpp"
#include "weft/autodiff/tensors/forward.hpp"
#include "weft/autodiff/tensors/tree.hpp"
#include "weft/autodiff/transforms/generic.hpp"

namespace weft::inline WEFT_TARGET {

/// The result of `jvp`.
template <class Value, class Tangent = Value>
struct ValueAndTangent {
  Value value;
  Tangent tangent;
};

namespace detail {

template <class Value, class Tangent>
inline constexpr bool is_struct_of_results<ValueAndTangent<Value, Tangent>> = true;

/// The precision in which a transform takes an argument. `grad(f)(2)` means `grad(f)(2.0)`.
template <class X>
using RealFor = std::conditional_t<Scalar<X> && !std::floating_point<X>, double, ElementOf<X>>;

/// The part of `y` that is its value, if `i` is negative, or else its `i`th tangent under `Tag`.
template <class Tag, class Y>
WEFT_INLINE constexpr auto component(const Y& y, Int i) {
  const auto inner = [&](const auto& part) WEFT_LAMBDA { return component<Tag>(part, i); };
  constexpr bool outermost = std::same_as<LevelOf<Y>, Forward<Tag>>;
  if constexpr (IsTraced<Y>) {
    return trace_of<typename Y::tag_type>(inner(fixed_of(y)), Opaque{});
  } else if constexpr (FixedShape<Y>) {
    return map_entries(fixed_of(y), inner);
  } else if constexpr (layers_of<Y, Tag> == 0) {
    return i < 0 ? unwrap(y) : convert_number<Unwrapped<Y>>(0);
  } else if constexpr (outermost) {
    return i < 0 ? y.value : y.tangent.data()[i];
  } else {
    return [&]<class T, std::size_t N, class Own>(const Dual<T, N, Own>& dual) WEFT_LAMBDA {
      Dual<decltype(inner(dual.value)), N, Own> result;
      result.value = inner(dual.value);
      unroll<N>([&](Int j)
                    WEFT_LAMBDA { result.tangent.data()[j] = inner(dual.tangent.data()[j]); });
      return result;
    }(y);
  }
}

template <class Tag, Dynamic Y>
auto component(const Y& y, Int i) {
  if constexpr (std::same_as<LevelOf<Y>, Forward<Tag>>) {
    return i < 0 ? Internals::state(y).value : Internals::state(y).tangent;
  } else if constexpr (outranks<LevelOf<Y>, Forward<Tag>>) {
    return LevelOf<Y>::track(component<Tag>(Internals::state(y).value, i),
                             component<Tag>(Internals::state(y).tangent, i));
  } else {
    return i < 0 ? y : copy_as<Y>(zeros_like(y));
  }
}

/// What a function returned, as a container that owns its elements, a `Fixed` or a number.
template <class Y>
WEFT_INLINE constexpr auto owned_result(const Y& y) {
  static_assert(role_of<Y> != Role::foreign,
                "weft: the function must return a tensor, a Fixed or a number");
  if constexpr (Lazy<Y> || Borrowed<Y>) {
    return copy_to_tensor("eval", y);
  } else {
    return eval(unwrap(y));
  }
}

/// A 0-d result as a plain number, where the arguments were numbers.
template <bool Numbers, class Y>
WEFT_INLINE constexpr auto number_if(const Y& y) {
  if constexpr (Numbers && is_fixed<Y> && extents_of<Y>.rank == 0) {
    return entry(y, 0);
  } else {
    return y;
  }
}

/// The lanes of the packs that a number or a `Fixed` is made of, or 0.
template <class X>
inline constexpr std::size_t lanes_within =
    lanes_of<EntryOf<decltype(detached(fixed_of(std::declval<const X&>())))>>;

template <class X>
struct IsOperand : std::bool_constant<Operand<X>> {};

/// `x + e v`, where `e` is the perturbation of `Tag`.
template <class Tag, class X, class V>
WEFT_INLINE constexpr auto perturbed(const X& x, const V& v) {
  using T = RealFor<X>;
  constexpr Dual<T, 1, Tag> e(T(-0.0), 1);
  if constexpr (Dynamic<X>) {
    const auto direction = convert_to<ContainerFor<T, V>>(v);
    if (direction.shape() != x.shape()) {
      fail("jvp", "the tangent has shape ", direction.shape(), ", and the argument ", x.shape());
    }
    if constexpr (outranks<LevelOf<X>, Forward<Tag>> || outranks<LevelOf<V>, Forward<Tag>>) {
      return eval(x + e * direction);
    } else {
      return Forward<Tag>::track(copy_as<ContainerFor<T, X>>(x),
                                 copy_as<ContainerFor<T, V>>(direction));
    }
  } else {
    static_assert(!Dynamic<V> && extents_of<X> == extents_of<V>,
                  "weft: a tangent has the shape and the kind of its argument");
    return x + e * as_number<T>(v);
  }
}

}  // namespace detail

/// `[value, tangent]`: `f` at the arguments `x`, and its derivative along the directions `v`.
template <detail::Generic F, class... X, class... V>
constexpr auto jvp(F&& f, const std::tuple<X...>& x, const std::tuple<V...>& v) {
  using namespace detail;
  static_assert(sizeof...(X) == sizeof...(V), "weft: jvp needs one tangent for each argument");
  using Tag = std::remove_cvref_t<F>;
  constexpr bool numbers = !any_leaf<IsOperand, std::tuple<X...>>;
  const auto result = std::apply(
      f, map_tree([](const auto& a, const auto& b) { return perturbed<Tag>(a, b); }, x, v));
  const auto y = map_tree([](const auto& leaf) { return owned_result(leaf); }, result);
  const auto part = [&](Int i) {
    return map_tree([&](const auto& leaf) { return number_if<numbers>(component<Tag>(leaf, i)); },
                    y);
  };
  return ValueAndTangent<decltype(part(0))>{part(-1), part(0)};
}

/// `jvp` for a function of one argument.
template <detail::Generic F, class X, class V>
  requires(!detail::is_tuple<std::remove_cvref_t<X>>)
constexpr auto jvp(F&& f, X&& x, V&& v) {
  detail::require_fresh("jvp", WEFT_FORWARD(x));
  detail::require_fresh("jvp", WEFT_FORWARD(v));
  return jvp(WEFT_FORWARD(f), std::tie(x), std::tie(v));
}

namespace detail {

/// `x`, with a perturbation for each of the `Width` entries from number `first` on.
template <class Tag, std::size_t Width, class X>
WEFT_INLINE constexpr auto with_directions(const X& x, Int first) {
  using T = RealFor<X>;
  const auto e = tabulate<extents_of<X>>([&](Int i) WEFT_LAMBDA {
    Dual<T, Width, Tag> unit(T(-0.0));
    unroll<Width>([&](Int k) WEFT_LAMBDA { unit.tangent.data()[k] = T(i == first + k ? 1 : 0); });
    return unit;
  });
  return number_if<!Operand<X>>(x + e);
}

/// `values`, which came from a result `Y` on duals. An enclosing `grad` cannot follow that.
template <class Y>
WEFT_INLINE constexpr auto traced_like(const auto& values) {
  if constexpr (IsTraced<Y>) {
    return trace_of<typename Y::tag_type>(values, Opaque{});
  } else {
    return values;
  }
}

/// How many of `n` directions share one run of a function whose arguments are `X...`. The tangents
/// of plain numbers lie in SIMD registers. Any others each take their own code, so where that is
/// long already, a loop takes them one at a time.
template <Int N, bool SecondOrder, class... X>
inline constexpr std::size_t directions_at_once =
    N > 4 && ((Tracked<decltype(fixed_of(std::declval<X>()))> ||
               (SecondOrder && lanes_within<X> > 0)) ||
              ...)
        ? 1
        : N;

/// The value of `f` at a number or a `Fixed`, and its Jacobian, by forward mode.
template <class Tag, bool SecondOrder, class X>
WEFT_FLATTEN constexpr auto value_and_jacobian(const auto& f, const X& x) {
  constexpr Extents in = extents_of<X>;
  constexpr Int n = in.count();
  constexpr std::size_t width = directions_at_once<n, SecondOrder, X>;
  const auto run = [&](Int first) WEFT_LAMBDA {
    return owned_result(f(with_directions<Tag, width>(x, first)));
  };
  using Y = decltype(run(0));
  if constexpr (Dynamic<Y>) {
    static_assert(in.rank == 0, "weft: a function of a Fixed must not give a tensor here");
    const Y y = run(0);
    return std::pair(component<Tag>(y, -1), component<Tag>(y, 0));
  } else {
    decltype(component<Tag>(fixed_of(run(0)), 0)) value;
    auto slopes = fixed_zeros<EntryOf<decltype(value)>, extents_of<Y>.then(in)>();
    WEFT_UNROLL(1)
    for (Int first = 0; first < n; first += Int{width}) {
      const auto y = fixed_of(run(first));
      value = component<Tag>(y, -1);
      unroll<extents_of<Y>.count() * Int{width}>([&](Int i) WEFT_LAMBDA {
        const Int row = i / Int{width};
        const Int k = i % Int{width};
        entry(slopes, row * n + first + k) = component<Tag>(entry(y, row), k);
      });
    }
    return std::pair(traced_like<Y>(value), traced_like<Y>(slopes));
  }
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
