// Formulas on Fixed values that count as one operation in reverse mode.
//
// A graph that is a type is a tree, so a formula that uses its argument four times holds four
// copies of that argument's graph, and two such formulas in a row hold sixteen. `in_one_step(f, x)`
// holds one. Its pullback traces `f` by itself, adds up the gradient, and passes it on once.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

#include "weft/autodiff/numbers/traced.hpp"
#include "weft/expr/order.hpp"

namespace weft::detail {

/// Whether `X` is a `Fixed` of `float` or `double` with these sizes, and if not, why.
template <class X, Int... Sizes>
constexpr bool is_real_array() {
  static_assert(std::floating_point<ElementOf<X>>,
                "weft: geometry needs float or double elements; cast<float>() first");
  return extents_of<X> == extents<Sizes...>;
}

template <class F>
struct OneStep {
  static constexpr bool on_fixed = true;

  WEFT_INLINE constexpr auto value(const auto&... x) const { return f(x...); }

  template <std::size_t K, class... X>
  WEFT_INLINE constexpr auto pullback(Wrt<K>, const auto& g, const auto& /*y*/,
                                      const X&... x) const {
    using Entry = Unwrapped<decltype((number(entry(g, 0)) * ... * number(entry(x, 0))))>;
    using Gradient = FixedLike<Entry, std::tuple_element_t<K, std::tuple<X...>>>;
    Gradient total;
    const auto argument = [&]<class I>(I /*number*/, const auto& given) WEFT_LAMBDA {
      if constexpr (I::value == K) {
        return trace_of<OneStep>(given, GradientAt<Gradient>{&total});
      } else {
        return given;
      }
    };
    with_indices<sizeof...(X)>([&](auto... i) WEFT_LAMBDA {
      const auto y = f(argument(i, x)...);
      Internals::state(y).graph(g);
    });
    return total;
  }

  F f;
};

template <class F>
WEFT_INLINE constexpr auto in_one_step(const F& f, const auto&... x) {
  return apply_primitive(OneStep<F>{f}, x...);
}

/// The results of a decomposition of `x`, with their derivatives. `plain` is a tuple of them, and
/// `change(dx, order)` the tuple of their Taylor series without the constant terms.
template <class... Y, class X>
WEFT_INLINE auto with_changes(const std::tuple<Y...>& plain, const X& x, const auto& change) {
  constexpr std::integral_constant<int, derivative_order<X>()> order;
  const auto each = [](const auto& f) WEFT_LAMBDA {
    return with_indices<sizeof...(Y)>([&](auto... j) WEFT_LAMBDA { return std::tuple{f(j)...}; });
  };
  if constexpr (order == 0) {
    return plain;
  } else if constexpr (!IsTraced<X>) {
    const auto changes = change(x - detached(x), order);
    return each([&](auto j) WEFT_LAMBDA { return std::get<j>(plain) + std::get<j>(changes); });
  } else if constexpr (order == 1) {
    return each([&]<class J>(J /*result*/) WEFT_LAMBDA {
      const auto linear = [y = std::get<J::value>(plain),
                           change]<class D>([[maybe_unused]] const D& dx) WEFT_LAMBDA {
        if constexpr (IsTraced<D>) {
          return std::get<J::value>(change(dx, std::integral_constant<int, 1>{}));
        } else {
          return y;
        }
      };
      return in_one_step(linear, x);
    });
  } else {
    // The tree of a series of higher order would be huge, so the transform is sent another way.
    using Graph = std::conditional_t<needs_tape<X, typename X::tag_type>, NeedsTape, Opaque>;
    const auto y = with_changes(plain, fixed_of(x), change);
    return each([&](auto j) WEFT_LAMBDA {
      return trace_of<typename X::tag_type>(std::get<j>(y), Graph{});
    });
  }
}

/// `x` as the start of an array of shape `Whole`, from position `First` on, with zeros elsewhere.
template <Extents Whole, Int First = 0, class X>
WEFT_INLINE constexpr auto padded(const X& x) {
  constexpr Pattern place{extents_of<X>,
                          {Pattern::dense(Whole).strides[0], Pattern::dense(Whole).strides[1]}};
  return apply_primitive(Collect<place, Whole>{{}, First}, x);
}

/// Two vectors, end to end.
template <class A, class B>
WEFT_INLINE constexpr auto end_to_end(const A& a, const B& b) {
  constexpr Extents whole = extents<A::numel() + B::numel()>;
  return padded<whole>(a) + padded<whole, A::numel()>(b);
}

}  // namespace weft::detail
