// A derivative rule that the user supplies.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/autodiff/transforms/grad.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// `custom_vjp` on numbers and Fixed values.
template <class F, class Backward>
struct CustomRule {
  static constexpr bool on_fixed = true;

  constexpr auto value(const auto&... x) const {
    static_assert(!Tracked<decltype(f(x...))>,
                  "weft: custom_vjp takes no part in second derivatives, and no tracked captures");
    return fixed_of(f(x...));
  }

  template <std::size_t I>
  constexpr auto pullback(Wrt<I>, const auto&... values) const {
    return fixed_of(std::get<I>(as_tuple(backward(values...))));
  }

  const F& f;  // only for `value`, which runs at once
  Backward backward;
};

/// The backward function of `custom_vjp` on tensors.
template <class Pullback>
struct UserRule {
  auto operator()(const auto& g, const auto& values) const { return pullback(g, values); }

  /// What a probe gets instead: gradients that change whenever `g` or the arguments do.
  static auto stand_in(const auto& g, const auto& values) {
    const auto tensors_only = []<class X>([[maybe_unused]] const X& x) {
      if constexpr (Dynamic<X>) return x;
      if constexpr (!Dynamic<X>) return 0;
    };
    const auto tensors = map_tree(tensors_only, values);
    const auto seed = extended(fingerprint_of(g), fingerprint_of(tensors));
    return map_tree([&](const auto& x) { return eval(probe_like(x) * (1 + seed % 1021)); },
                    tensors);
  }

  Pullback pullback;
};

template <class Pullback>
UserRule(Pullback) -> UserRule<Pullback>;

}  // namespace detail

/// The function `f`, with a rule of the user's for reverse mode. `backward(g, y, x...)` gets the
/// cotangent, the result and the arguments, all plain, and returns the gradient: a `std::tuple` for
/// several arguments. `f` itself only ever sees plain values, so it may be any code.
template <class F, class Backward>
auto custom_vjp(F f, Backward backward) {
  return [f = std::move(f), backward = std::move(backward)]<class... X>(X&&... x) {
    using namespace detail;
    (require_fresh("custom_vjp", WEFT_FORWARD(x)), ...);
    using Level = typename CommonLevel<LevelOf<X>...>::type;
    static_assert(std::same_as<Level, Plain> || is_reverse<Level>,
                  "weft: custom_vjp has no rule for forward mode or second derivatives");
    if constexpr (!is_reverse<Level>) {
      return f(WEFT_FORWARD(x)...);
    } else if constexpr (!(Dynamic<X> || ...)) {
      return apply_primitive(CustomRule<F, Backward>{f, backward}, x...);
    } else {
      const std::tuple arguments{AsArgument{}(x)...};
      const auto y = owned_result(std::apply(f, map_tree(AsPlain{}, arguments)));
      using Y = std::remove_const_t<decltype(y)>;
      static_assert(
          !Tracked<Y>,
          "weft: a function given to custom_vjp captures a tracked value; pass it as an argument");
      const auto value = copy_as<Tensor<ElementOf<Y>>>(y);
      const auto pullback = [backward, saved = Saved(value)](const auto& g, const auto& values) {
        const auto call = [&](const auto&... v) {
          return backward(g, saved.template tensor<ElementOf<Y>>(), v...);
        };
        return as_tuple(std::apply(call, values));
      };
      return record_call<Level>("custom_vjp", value, arguments, UserRule{pullback});
    }
  };
}

}  // namespace weft::inline WEFT_TARGET
