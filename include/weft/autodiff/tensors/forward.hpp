// Forward mode on tensors. Nothing is recorded: each result is computed together with its tangent.
//
// Under `jvp`, `x` is a `DualTensor` of a value and a tangent. `eval(sin(x))` then runs two loops,
// one for `sin(value)` and one for `cos(value) * tangent`, and gives another such pair.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/autodiff/tensors/tracked.hpp"
#include "weft/expr/primitive.hpp"
#include "weft/ops/index/places.hpp"

namespace weft::detail {

/// The formula for the tangent of `F`. Its inputs are those of `F`, and then a tangent for each
/// active one.
template <class F, InputSet Active>
struct Tangent {
  using value_type = typename F::value_type;
  static constexpr std::size_t inputs = F::inputs + std::popcount(Active);
  static constexpr std::size_t narrowest = F::narrowest;

  template <std::size_t N>
  WEFT_INLINE auto value(Cursor<N> cursor) const {
    const Derivative<F, Active, false, N> trace(formula, cursor);
    return simd::convert<value_type>(trace.push({cursor.at + F::inputs}));
  }

  F formula;
};

/// The value of a formula on a tuple of any numbers, of which it reads those from `First` on.
template <std::size_t First, class T>
WEFT_INLINE auto on_numbers(const Input<T>& /*input*/, const auto& numbers) {
  return at<First>(numbers);
}
template <std::size_t First, class T>
WEFT_INLINE auto on_numbers(const Constant<T>& constant, const auto& /*numbers*/) {
  return Single<T>(constant.number);
}
template <std::size_t First, class Rule, class T, std::size_t... I, class... Args>
WEFT_INLINE auto on_numbers(const CallOf<Rule, T, std::index_sequence<I...>, Args...>& call,
                            const auto& numbers) {
  using F = Call<Rule, T, Args...>;
  return as_number<T>(apply_rule(
      "", call.rule, on_numbers<First + F::template first_input<I>>(at<I>(call.args), numbers)...));
}

/// The same tangent as a function for `map`, which can be differentiated again.
template <class F, InputSet Active>
struct TangentFunction {
  template <class... X>
  WEFT_INLINE auto operator()(const X&... x) const {
    const Tuple<const X&...> all{{x}...};
    const auto paired = [&]<std::size_t I>(Wrt<I>) WEFT_LAMBDA {
      if constexpr (subset(Active, I, 1) != 0) {
        using T = std::remove_cvref_t<decltype(at<I>(all))>;
        return Dual<T, 1, ForSlope>(at<I>(all), at<F::inputs + rank_in(Active, I)>(all));
      } else {
        return at<I>(all);
      }
    };
    return [&]<std::size_t... I>(std::index_sequence<I...>) WEFT_LAMBDA {
      return on_numbers<0>(formula, Tuple<decltype(paired(Wrt<I>{}))...>{{paired(Wrt<I>{})}...})
          .tangent[0];
    }(std::make_index_sequence<F::inputs>{});
  }

  F formula;
};

template <class Values, class Tag>
class DualTensor : public Tracking<DualTensor<Values, Tag>, ElementOf<Values>> {
 public:
  DualTensor() = default;
  WEFT_TRACKED_CONTAINER(DualTensor)

  void swap(DualTensor& other) noexcept { std::swap(state_, other.state_); }
  friend void swap(DualTensor& a, DualTensor& b) noexcept { a.swap(b); }

 private:
  friend Internals;

  struct State {
    Values value;
    Values tangent;
  };

  explicit DualTensor(State state) : state_(std::move(state)) {}

  bool all_layouts(const auto& test) const {
    return Internals::all_layouts(state_.value, test) &&
           Internals::all_layouts(state_.tangent, test);
  }

  DualTensor restride(LayoutMap layout_map) const& {
    return DualTensor(*this).restride(layout_map);
  }
  DualTensor restride(LayoutMap layout_map) && {
    return DualTensor(State{Internals::restride(std::move(state_.value), layout_map),
                            Internals::restride(std::move(state_.tangent), layout_map)});
  }

  template <class X>
  void write(const char* operation, X&& x) const {
    if constexpr (std::same_as<LevelOf<X>, Forward<Tag>>) {
      require_fresh(operation, WEFT_FORWARD(x));
      const auto source = copy_as<DualTensor>(x);
      Internals::write(state_.value, operation, source.state_.value);
      Internals::write(state_.tangent, operation, source.state_.tangent);
    } else {
      Internals::write(state_.value, operation, WEFT_FORWARD(x));
      state_.tangent.zero_();
    }
  }

  State state_;
};

/// The level of forward mode. `Tag` tells one transform from another.
template <class Tag>
struct Forward {
  template <class V, class D>
  static auto track(V value, D tangent) {
    using Values = ContainerFor<ElementOf<V>, V, D>;
    return Internals::make<DualTensor<Values, Tag>>(convert_to<Values>(std::move(value)),
                                                    convert_to<Values>(std::move(tangent)));
  }

  /// Runs the linear function `evaluate` on the values of `x` and on their tangents.
  template <class X>
  static auto statement(const X& x, const auto& evaluate, const Layout* /*spread*/) {
    const auto& leaves = leaves_of(x);
    constexpr InputSet active = tracked_inputs<Forward, std::remove_cvref_t<decltype(leaves)>>;
    const auto formula = formula_of<ElementOf<X>>(x);
    using F = std::remove_const_t<decltype(formula)>;
    const auto values = without_level<Forward>(x);
    const auto tangents = with_members<active>(leaves, [](const auto&... leaf) {
      return Tuple<decltype((Internals::state(leaf).tangent))...>{
          {Internals::state(leaf).tangent}...};
    });
    const ExpressionFor<Tangent<F, active>, decltype(leaves_of(values)), decltype(tangents)> lazy(
        {formula}, {}, leaves_of(values), tangents);
    if constexpr (Tracked<decltype(values)>) {
      const auto tangent = [&](const auto&... input) {
        return map(TangentFunction<F, active>{formula}, input...);
      };
      return track(evaluate(values), evaluate(unpack(lazy.leaves, tangent)));
    } else {
      return track(evaluate(values), evaluate(lazy));
    }
  }

  template <class Primitive, class... X>
  static auto primitive(const Primitive& operation, const X&... x) {
    const auto value = apply_primitive(operation, without_level<Forward>(x)...);
    if constexpr (Linear<Primitive>) {
      return track(value, apply_primitive(operation, tangent_of(x)...));
    } else if constexpr (Bilinear<Primitive>) {
      return track(value, product_rule(operation, x...));
    } else {
      const auto term = [&]<std::size_t I, class Y>([[maybe_unused]] Wrt<I> argument,
                                                    [[maybe_unused]] const Y& y) {
        if constexpr (!std::same_as<LevelOf<Y>, Forward>) {
          return 0;
        } else {
          return operation.pushforward(argument, tangent_of(y), value,
                                       without_level<Forward>(x)...);
        }
      };
      return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return track_sum(value, term(Wrt<I>{}, x)...);
      }(std::index_sequence_for<X...>{});
    }
  }

  /// `value` with the sum of the `terms` as its tangent. Tuples are taken entry by entry.
  static auto track_sum(const auto& value, auto&&... terms) {
    return track(value, eval((WEFT_FORWARD(terms) + ...)));
  }
  template <class... Y>
  static auto track_sum(const std::tuple<Y...>& values, auto&&... terms) {
    const auto entry_of = []<std::size_t J, class Term>(Wrt<J>, const Term& term) {
      if constexpr (is_tuple<Term>) {
        return std::get<J>(term);
      } else {
        return term;  // the 0 of an argument without a tangent
      }
    };
    const auto one = [&]<std::size_t J>(Wrt<J> which) {
      return track(std::get<J>(values), copy_to_tensor("jvp", (entry_of(which, terms) + ...)));
    };
    return [&]<std::size_t... J>(std::index_sequence<J...>) {
      return std::tuple{one(Wrt<J>{})...};
    }(std::index_sequence_for<Y...>{});
  }

  /// `put_into` for a container of this level. It is linear, so the tangent is written alike.
  template <class Values>
  static void put(const DualTensor<Values, Tag>& target, const Places& places, const auto& source,
                  PutMode how) {
    const auto& state = Internals::state(target);
    const auto tangent = tangent_of(source);
    put_into(state.value, places, without_level<Forward>(source), how);
    put_into(state.tangent, places, tangent, how);
  }

  template <class A, class B>
  static auto product_rule(const auto& operation, const A& a, const B& b) {
    if constexpr (!std::same_as<LevelOf<A>, Forward>) {
      return apply_primitive(operation, a, tangent_of(b));
    } else if constexpr (!std::same_as<LevelOf<B>, Forward>) {
      return apply_primitive(operation, tangent_of(a), b);
    } else {
      return product_rule(operation, a, without_level<Forward>(b)) +
             product_rule(operation, without_level<Forward>(a), b);
    }
  }

  template <class X>
  static auto tangent_of(const X& x) {
    if constexpr (std::same_as<LevelOf<X>, Forward>) {
      return Internals::state(x).tangent;
    } else {
      return zeros_like(x);
    }
  }

  template <class X>
  static auto join(const X& x) {
    const auto duals = fixed_of(x);
    static_assert(
        std::tuple_size_v<decltype(entry(duals, 0).tangent)> == 1,
        "weft: under jacobian() or hessian() a scalar or Fixed argument cannot meet a tensor; "
        "pass it as a tensor");
    const auto part = [&](const auto& pick) {
      return copy_to_tensor("clone", map_entries(duals, pick));
    };
    return track(part([](const auto& dual) { return dual.value; }),
                 part([](const auto& dual) { return dual.tangent[0]; }));
  }

  template <class C>
  static C constant(const auto& x) {
    using Values = decltype(without_level<Forward>(std::declval<C>()));
    const Values value = copy_as<Values>(x);
    return track(value, zeros_like(value));
  }

  template <class C, class X>
  static C widen(const X& x) {
    using Values = decltype(without_level<Forward>(std::declval<C>()));
    return track(convert_to<Values>(Internals::state(x).value), Internals::state(x).tangent);
  }
};

}  // namespace weft::detail
