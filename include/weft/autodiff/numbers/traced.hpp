// Reverse mode on scalars and Fixed values, whose whole graph is a type.
//
// A traced value holds a function that takes its cotangent back to the transform's arguments. An
// operation builds that function from copies of its operands' functions and the few numbers that
// its own slopes need, so there is no tape, and the compiler sees the whole backward pass.
//
// Under `grad`, the graph of `x` is `GradientAt`, which is `g -> total += g`. That of `sin(x)` is a
// `Fork` with one `Branch`, which is `g -> graph_of_x(g * cos(x))`. `grad` calls the graph of the
// result with 1.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/autodiff/numbers/dual.hpp"
#include "weft/ops/fixed/reduce.hpp"

namespace weft::detail {

/// The graph of what reverse mode cannot follow: the result of a nested transform, or a mixture of
/// two levels. A transform that finds it in its function's result type runs forward mode instead.
struct Opaque {};

/// The graph of the result of a `taped` function. A transform that finds it runs on a tape instead.
struct NeedsTape {};

template <class Values, class Graph, class Tag>
class Traced;

template <class Values, class Graph, class Tag>
struct Traits<Traced<Values, Graph, Tag>>
    : TraitsOf<Role::traced, ElementOf<Values>, Reverse<Tag>> {
  static constexpr Extents shape = extents_of<Values>;
  using Entry = EntryOf<Values>;
};

template <class X>
concept IsTraced = role_of<X> == Role::traced;

template <class Tag, class Values, class Graph>
WEFT_INLINE constexpr Traced<Values, Graph, Tag> trace_of(const Values& value, const Graph& graph) {
  return Internals::make<Traced<Values, Graph, Tag>>(value, graph);
}

#define WEFT_REFUSE_LOOP(symbol)                                                           \
  WEFT_REFUSE("each result under grad() has its own type; for a loop, say grad(taped(f))", \
              (class X), void operator symbol(X&&))

template <class Values, class Graph, class Tag>
class Traced : public FixedMembers<Traced<Values, Graph, Tag>> {
  static_assert(!Complex<ElementOf<Values>>,
                "weft: grad() follows complex numbers only in tensors; pass tensors as arguments");

 public:
  using value_type = ElementOf<Values>;
  using graph_type = Graph;
  using tag_type = Tag;

  constexpr Traced(const Traced&) = default;
  WEFT_REFUSE_LOOP(=)
  WEFT_REFUSE_LOOP(+=)
  WEFT_REFUSE_LOOP(-=)
  WEFT_REFUSE_LOOP(*=)
  WEFT_REFUSE_LOOP(/=)

  /// One element, checked, as a traced 0-d value.
  WEFT_INLINE constexpr auto operator()(Integer auto... i) const {
    return gather<Pattern{}>(*this, this->position(i...));
  }

  WEFT_INLINE constexpr auto operator[](Integer auto i) const {
    return weft::select(*this, dim_c<0>, AnyInteger(i));
  }
  template <Int... Bounds>
  WEFT_INLINE constexpr auto operator[](SliceConstant<Bounds...> rows) const {
    return weft::slice(*this, dim_c<0>, rows);
  }

  /// With indices that are known only at run time, it joins the run-time graph.
  auto operator[](std::initializer_list<TensorIndex> indices) const {
    return attach_to_graph(*this)[indices];
  }
  auto operator[](const TensorIndex& one) const { return attach_to_graph(*this)[one]; }
  auto operator[](Operand auto&& one) const { return attach_to_graph(*this)[WEFT_FORWARD(one)]; }
  template <class = void>
  auto operator[](std::initializer_list<AnyIndex> indices) const {
    return attach_to_graph(*this)[indices];
  }

  WEFT_INLINE constexpr Traced operator+() const { return *this; }

 private:
  friend Internals;

  struct State {
    WEFT_INLINE constexpr State(const Values& values, const Graph& g)
        : value(Captured<Values>::copy(values)), graph(g) {}
    WEFT_INLINE constexpr State(const State& other) : State(other.value, other.graph) {}
    State& operator=(const State&) = delete;

    Values value;
    Graph graph;
  };

  WEFT_INLINE constexpr explicit Traced(const State& state) : state_(state) {}

  State state_;
};

#undef WEFT_REFUSE_LOOP

/// `g`, summed over the dimensions along which shape `S` was broadcast to that of `g`.
template <Extents S, class G>
WEFT_INLINE constexpr auto sum_to(const G& g) {
  if constexpr (S == extents_of<G>) {
    return g;
  } else {
    return Collect<Pattern::dense(S).expanded(extents_of<G>), S>{{}, 0}.value(g);
  }
}

/// The graph of an argument of a transform: the place where its gradient is collected.
template <class Gradient>
struct GradientAt {
  Captured<Gradient*> total;

  WEFT_INLINE constexpr void operator()(const auto& g) const {
    *total.value = *total.value + cast<ElementOf<Gradient>>(g);
  }
};

/// The graph of one operand of an operation: its own, after the operation's `pullback`.
template <Extents S, class Pullback, class Graph>
struct Branch {
  Pullback pullback;
  Graph graph;

  WEFT_INLINE constexpr void operator()(const auto& g) const { graph(sum_to<S>(pullback(g))); }
};

struct NoBranch {
  WEFT_INLINE constexpr void operator()(const auto& /*g*/) const {}
};

template <class... Branches>
struct Fork {
  Tuple<Branches...> branches;

  WEFT_INLINE constexpr void operator()(const auto& g) const {
    unpack(branches, [&](const auto&... branch) WEFT_LAMBDA { (branch(g), ...); });
  }
};

template <class X, class... Rest>
struct FirstTraced : std::conditional_t<IsTraced<X>, std::type_identity<X>, FirstTraced<Rest...>> {
};
template <class X>
struct FirstTraced<X> : std::type_identity<X> {};

/// Whether reverse mode under `Tag` can follow `X`.
template <class X, class Tag>
inline constexpr bool followable = true;
template <class Values, class Graph, class Own, class Tag>
inline constexpr bool followable<Traced<Values, Graph, Own>, Tag> =
    std::same_as<Own, Tag> && !std::same_as<Graph, Opaque> && !std::same_as<Graph, NeedsTape>;

/// Whether `X` came from a `taped` function, under the transform of `Tag`.
template <class X, class Tag>
inline constexpr bool needs_tape = false;
template <class Values, class Tag>
inline constexpr bool needs_tape<Traced<Values, NeedsTape, Tag>, Tag> = true;

/// The result `y` of an operation on `x...`, of which `pullback_for(Wrt<I>)` gives the pullbacks.
template <std::size_t... I, class... X>
WEFT_INLINE constexpr auto record(const auto& y, const auto& pullback_for,
                                  std::index_sequence<I...> /*operands*/, const X&... x) {
  using Tag = typename FirstTraced<X...>::type::tag_type;
  if constexpr ((needs_tape<X, Tag> || ...) &&
                ((followable<X, Tag> || needs_tape<X, Tag>) && ...)) {
    return trace_of<Tag>(y, NeedsTape{});
  } else if constexpr (!(followable<X, Tag> && ...)) {
    return trace_of<Tag>(y, Opaque{});
  } else {
    const auto branch = [&]<class Y>([[maybe_unused]] auto which,
                                     [[maybe_unused]] const Y& operand) WEFT_LAMBDA {
      if constexpr (IsTraced<Y>) {
        return Branch<extents_of<Y>, decltype(pullback_for(which)), typename Y::graph_type>{
            pullback_for(which), Internals::state(operand).graph};
      } else {
        return NoBranch{};
      }
    };
    return trace_of<Tag>(y, Fork<decltype(branch(Wrt<I>{}, x))...>{{{branch(Wrt<I>{}, x)}...}});
  }
}

/// The pullback of argument `K` of a primitive, with the values that it reads. Of several results,
/// it is that of number `Result`, and the others get cotangents of zero.
template <class Primitive, std::size_t K, std::size_t Result, class... Values>
struct PrimitivePullback {
  WEFT_INLINE constexpr auto operator()(const auto& g) const {
    return unpack(values, [&](const auto&... held) WEFT_LAMBDA {
      return primitive.pullback(Wrt<K>{}, among_results(g, held.value...), held.value...);
    });
  }

  WEFT_INLINE static constexpr const auto& among_results(const auto& g, const auto&... /*values*/) {
    return g;
  }
  template <class... Y>
  WEFT_INLINE static constexpr auto among_results(const auto& g, const std::tuple<Y...>& /*y*/,
                                                  const auto&... /*x*/) {
    std::tuple<Y...> all;
    std::get<Result>(all) = g;
    return all;
  }

  Primitive primitive;
  Tuple<Captured<Values>...> values;
};

template <>
struct Arithmetic<Role::traced> {
  template <class Rule, class... X>
  WEFT_INLINE static constexpr auto apply(const Rule& rule, const X&... x) {
    return pointwise(rule, std::index_sequence_for<X...>{}, x...);
  }

  template <class Primitive, class... X>
  WEFT_INLINE static constexpr auto primitive(const Primitive& operation, const X&... x) {
    const auto y = operation.value(fixed_of(x)...);
    if constexpr (is_tuple<std::remove_const_t<decltype(y)>>) {
      return [&]<std::size_t... J>(std::index_sequence<J...>) WEFT_LAMBDA {
        return std::tuple{result_of<J>(operation, std::get<J>(y), y, x...)...};
      }(std::make_index_sequence<std::tuple_size_v<decltype(y)>>{});
    } else {
      return result_of<0>(operation, y, y, x...);
    }
  }

 private:
  /// The result `own`, which is number `J` among all of them, `y`.
  template <std::size_t J, class Primitive, class... X>
  WEFT_INLINE static constexpr auto result_of(const Primitive& operation, const auto& own,
                                              [[maybe_unused]] const auto& y, const X&... x) {
    const auto pullback_for = [&]<std::size_t K>(Wrt<K>) WEFT_LAMBDA {
      if constexpr (Linear<Primitive>) {
        return pullback_with<K, J>(operation);
      } else if constexpr (Bilinear<Primitive>) {
        return pullback_with<K, J>(operation, fixed_of(at<1 - K>(Tuple<const X&...>{{x}...})));
      } else {
        return pullback_with<K, J>(operation, y, fixed_of(x)...);
      }
    };
    return record(own, pullback_for, std::index_sequence_for<X...>{}, x...);
  }

  template <std::size_t K, std::size_t J, class Primitive, class... Values>
  WEFT_INLINE static constexpr auto pullback_with(const Primitive& operation,
                                                  const Values&... values) {
    return PrimitivePullback<Primitive, K, J, Values...>{operation, {{values}...}};
  }

  template <class Rule, std::size_t... I, class... X>
  WEFT_INLINE static constexpr auto pointwise(const Rule& rule, std::index_sequence<I...> operands,
                                              const X&... x) {
    using Types = Application<Rule, std::index_sequence<I...>, X...>;
    const auto on_values = [&](const auto&... values) WEFT_LAMBDA {
      const auto y = cast<typename Types::Result>(apply_rule("", rule, values...));
      if constexpr (kind_of<typename Types::Result> < Kind::real) {
        return y;
      } else {
        const auto wide = cast<Working<typename Types::Result>>(y);
        const auto pullback_for = [&]<std::size_t K>(Wrt<K>)
                                      WEFT_LAMBDA { return slope_of<K>(rule, wide, values...); };
        return record(y, pullback_for, operands, x...);
      }
    };
    return on_values(cast<typename Types::template Argument<I, X>>(fixed_of(x))...);
  }
};

}  // namespace weft::detail
