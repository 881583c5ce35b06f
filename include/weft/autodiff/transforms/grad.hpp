// Reverse mode as a transform.
//
//     auto [y, g] = value_and_grad([](auto x) { return sum(x * x); })(p);
//
// Each argument becomes a *parameter*, which hands the function a tracked value and later collects
// its gradient. The way back depends on what `p` is:
//
//     a tensor                            by_recording      a run-time graph, and a backward pass
//     a number or a Fixed                 by_tracing        a graph that is a type
//     the same, for a `taped` function    by_taping         a tape
//     one of those under another grad     by_forward_mode   duals
//     a tensor under another grad         as_one_call       one node of the outer graph
#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/autodiff/numbers/tape.hpp"
#include "weft/autodiff/tensors/function.hpp"
#include "weft/autodiff/transforms/draws.hpp"
#include "weft/autodiff/transforms/generic.hpp"
#include "weft/autodiff/transforms/jvp.hpp"

namespace weft::inline WEFT_TARGET {

/// The result of the function that `value_and_grad` returns.
template <class Value, class Gradient>
struct ValueAndGradient {
  Value value;
  Gradient gradient;
};

namespace detail {

template <class Value, class Gradient>
inline constexpr bool is_struct_of_results<ValueAndGradient<Value, Gradient>> = true;

/// An argument of reverse mode that is a number or a `Fixed`. `Carried` is a number type that can
/// hold the derivatives which the function's result carries for enclosing transforms.
template <class Tag, class X, class Carried>
struct FixedParameter {
  using T = RealFor<X>;
  using Values = decltype(cast<T>(fixed_of(std::declval<X>())));
  using Gradient = decltype(cast<Working<T>>(Values() * Carried(0)));

  WEFT_INLINE constexpr auto argument() {
    return trace_of<Tag>(value, GradientAt<Gradient>{&total});
  }
  WEFT_INLINE constexpr auto take_gradient(const auto&... /*pass*/) {
    return number_if<!Operand<X>>(cast<T>(std::exchange(total, {})));
  }

  Values value;
  Gradient total = {};
};

/// An argument of reverse mode that is a tensor. It becomes a leaf of the run-time graph. If
/// forward mode tracks it, the leaf is a zero that is added to it.
template <class Tag, class X>
struct TensorParameter {
  using T = ElementOf<X>;

  explicit TensorParameter(const X& x)
      : value(contiguous(X(x))), leaf(Tracked<X> ? zeros_like(x) : detached(value)) {}

  auto argument() const {
    if constexpr (Tracked<X>) {
      return eval(value + leaf);
    } else {
      return leaf;
    }
  }

  Tensor<T> take_gradient(BackwardPass& pass) const {
    return pass.take<Working<T>>(&leaf_of(leaf));
  }

  decltype(contiguous(std::declval<X>())) value;
  Var<T, Reverse<Tag>> leaf;
};

/// Makes sure that a large argument, to which the host may hold a pointer, does not change while
/// `F` runs. It is fingerprinted once before and once after, rather than at each use. A function
/// without captures cannot reach such a pointer, so it is not checked.
template <class F>
struct Watch {
  template <class P>
  std::optional<Saved> operator()([[maybe_unused]] const P& parameter) const {
    if constexpr (requires { parameter.leaf; }) {
      const auto values = detached(parameter.leaf);
      const Int bytes = values.numel() * Int{sizeof(typename P::T)};
      if (bytes >= least_bytes_to_fingerprint && is_exposed(*storage_of(values))) {
        leaf_of(parameter.leaf).origin = Origin::watched_leaf;
        if (!SelfContained<F>) return Saved(values, Origin::leaf);
      }
    }
    return none;
  }
};

template <class Tag, class Carried = Single<bool>>
struct AsParameter {
  template <class X>
  WEFT_INLINE constexpr auto operator()(const X& x) const {
    static_assert(role_of<X> != Role::foreign,
                  "weft: the arguments of a transform are tensors, Fixed values or numbers, or "
                  "tuples or vectors of those");
    if constexpr (Dynamic<X>) {
      return TensorParameter<Tag, X>(x);
    } else {
      return FixedParameter<Tag, X, Carried>{cast<RealFor<X>>(fixed_of(x))};
    }
  }
};

template <class... P>
WEFT_INLINE constexpr auto call_on(const auto& f, std::tuple<P...>& parameters) {
  const auto argument = [](auto& parameter) WEFT_LAMBDA { return parameter.argument(); };
  return [&]<std::size_t... I>(std::index_sequence<I...>) WEFT_LAMBDA {
    return owned_result(f(map_tree(argument, std::get<I>(parameters))...));
  }(std::index_sequence_for<P...>{});
}

/// The gradient of each parameter. Those of tensors are taken from the backward `pass`.
WEFT_INLINE constexpr auto take_gradients(auto& parameters, auto&... pass) {
  return map_tree([&](auto& parameter) WEFT_LAMBDA { return parameter.take_gradient(pass...); },
                  parameters);
}

/// The gradients of the `parameters`, given the `cotangent` of a result `y` that may
/// depend on them.
template <class Y>
auto pull_back([[maybe_unused]] const Y& y, [[maybe_unused]] const auto& cotangent,
               auto& parameters) {
  BackwardPass pass;
  if constexpr (Tracked<Y>) {
    send<Working<ElementOf<Y>>>(edge_of(y), cotangent, pass);
    pass.run();
  }
  return take_gradients(parameters, pass);
}

/// `y` without its tracking by the reverse level `Tag`. Forward levels wrap that one, and are kept.
template <class Tag, class Y>
auto untracked(const Y& y) {
  if constexpr (outranks<LevelOf<Y>, Reverse<Tag>>) {
    return LevelOf<Y>::track(untracked<Tag>(Internals::state(y).value),
                             untracked<Tag>(Internals::state(y).tangent));
  } else {
    static_assert(!Tracked<Y> || std::same_as<LevelOf<Y>, Reverse<Tag>>,
                  "weft: this function captures a tensor that something else tracks; pass it as an "
                  "argument, or detach() it");
    return detached(y);
  }
}

/// The gradients of a tensor result. Under forward mode, the gradient of the tangent is the tangent
/// of the gradient, so the value and the tangent each get a backward pass.
template <class Tag, class Y>
auto tensor_gradients(const Y& y, auto& parameters) {
  if constexpr (outranks<LevelOf<Y>, Reverse<Tag>>) {
    const auto values = tensor_gradients<Tag>(Internals::state(y).value, parameters);
    const auto tangents = tensor_gradients<Tag>(Internals::state(y).tangent, parameters);
    const auto pair = []<class G>(const G& value, const G& tangent) {
      static_assert(Dynamic<G>,
                    "weft: under nested transforms a scalar or Fixed argument cannot meet a "
                    "tensor; pass it as a tensor");
      return LevelOf<Y>::track(value, tangent);
    };
    return map_tree(pair, values, tangents);
  } else {
    return pull_back(y, ones<Working<ElementOf<Y>>>(y.shape()), parameters);
  }
}

template <class Value, class... G>
WEFT_INLINE constexpr auto with_gradients(Value value, std::tuple<G...> gradients) {
  return ValueAndGradient<Value, decltype(one_or_all(gradients))>{std::move(value),
                                                                  one_or_all(std::move(gradients))};
}

template <class F>
struct Differentiated;

/// `f` as a function of argument `K` alone.
template <class F, class Arguments, std::size_t K>
struct Partial {
  constexpr auto operator()(const auto& x) const {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return f(std::get<(I == K ? 0 : I + 1)>(std::tuple_cat(std::tie(x), arguments))...);
    }(std::make_index_sequence<std::tuple_size_v<Arguments>>{});
  }

  const F& f;
  const Arguments& arguments;
};

/// Gradients of numbers and `Fixed` values by forward mode, which nests in any way.
template <class F, class... X>
constexpr auto by_forward_mode(const F& f, const std::tuple<X...>& x) {
  static_assert(
      ((role_of<X> != Role::foreign && !Dynamic<X>) && ...),
      "weft: nested transforms take either tensors, or numbers and Fixed values, and no lists");
  const auto one = [&]<std::size_t K>(Wrt<K>) {
    using Function = Partial<F, std::tuple<X...>, K>;
    return value_and_jacobian<Function, true>(Function{f, x}, std::get<K>(x));
  };
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return with_gradients(number_if<!(Operand<X> || ...)>(one(First{}).first),
                          std::tuple{number_if<!Operand<X>>(one(Wrt<I>{}).second)...});
  }(std::index_sequence_for<X...>{});
}

/// `c * f(x) + jvp(f, x, v)`, whose gradient is the pullback of `value_and_grad(f)`, since a
/// Hessian is symmetric.
template <class F, class C, class V>
struct SecondOrder {
  auto operator()(const auto&... x) const {
    const auto [value, tangent] = jvp(f, std::tie(x...), v);
    return c * value + tangent;
  }

  const F& f;
  const C& c;
  const V& v;
};

/// `value_and_grad` of tensors that an enclosing reverse mode tracks. The whole call becomes one
/// node of the outer graph, whose pullback differentiates `SecondOrder`.
template <class Level, class F, class Arguments>
auto as_one_call(const F& f, const Arguments& x) {
  const auto arguments = map_tree(AsArgument{}, x);
  const auto start = map_tree(AsPlain{}, arguments);
  Draws draws;
  const auto plain = draws.record([&] { return std::apply(Differentiated<F>{f}, start); });
  const auto listed = [](const auto& gradient) {
    if constexpr (std::tuple_size_v<Arguments> == 1) {
      return std::tuple<std::remove_cvref_t<decltype(gradient)>>(gradient);
    } else {
      return gradient;
    }
  };
  const auto backward = [f, listed]<class C, class V>(const std::tuple<C, V>& cotangents,
                                                      const auto& values) {
    const SecondOrder<F, C, V> second{f, std::get<0>(cotangents), std::get<1>(cotangents)};
    return listed(std::apply(Differentiated<SecondOrder<F, C, V>>{second}, values).gradient);
  };
  const std::tuple results{clone(plain.value), listed(plain.gradient)};
  const auto pullback = [&] {
    auto again = repeating(std::move(draws), backward);
    if constexpr (SelfContained<F>) {
      return again;
    } else {
      const auto probes = map_tree([](const auto& y) { return probe_like(y); }, results);
      return witnessed("grad", std::move(again),
                       [probes, start](const auto& pull) { return pull(probes, start); });
    }
  };
  const auto [value, gradients] = record_call<Level>("grad", results, arguments, pullback());
  return with_gradients(value, gradients);
}

template <class X>
struct IsTracedLeaf : std::bool_constant<IsTraced<X>> {};

template <class Tag, class Y, class Arguments>
WEFT_FLATTEN constexpr auto by_tracing(const auto& f, const Arguments& x) {
  static_assert(extents_of<Y>.count() == 1,
                "weft: the function must give one number; see jacobian()");
  using Carried =
      std::remove_cvref_t<decltype(number(entry(fixed_of(std::declval<const Y&>()), 0)))>;
  auto parameters =
      map_tree(AsParameter<Tag, std::conditional_t<Tracked<Carried> || (lanes_of<Carried> > 0),
                                                   Carried, Single<bool>>>{},
               x);
  const auto y = call_on(f, parameters);
  if constexpr (IsTraced<Y>) Internals::state(y).graph(FixedLike<Working<ElementOf<Y>>, Y>() + 1);
  return with_gradients(number_if<!any_leaf<IsOperand, Arguments>>(fixed_of(y)),
                        take_gradients(parameters));
}

/// Whether a number or a `Fixed` is on the tape of an enclosing transform.
template <class X>
struct IsOnTape : std::bool_constant<has_tape<X>> {};

template <class X>
struct IsDouble : std::is_same<RealFor<X>, double> {};

/// `Y` is what `f` gives on traced arguments, which tells the numbers that the tape must hold.
template <class F, class Y, class Arguments>
WEFT_FLATTEN auto by_taping(const F& f, const Arguments& x) {
  static_assert(extents_of<Y>.count() == 1,
                "weft: the function must give one number; see jacobian()");
  using T = std::conditional_t<any_leaf<IsDouble, std::tuple<Y, Arguments>>, double, float>;
  using Weight = std::conditional_t<lanes_within<Y> == 0, T,
                                    Pack<T, std::max<std::size_t>(lanes_within<Y>, 1)>>;
  using Tag = Recorded<F, Weight>;

  Int inputs = 0;
  for_each_leaf([&]<class X>(const X& /*x*/) { inputs += extents_of<X>.count(); }, x);
  typename Tag::Recording recording(inputs);
  std::uint32_t node = 0;
  const auto start = [&]<class X>(const X& each) WEFT_LAMBDA {
    return map_entries(cast<RealFor<X>>(fixed_of(each)), [&](const auto& value) WEFT_LAMBDA {
      return number(value) + Tag::template input<RealFor<X>>(++node);
    });
  };
  const auto y = fixed_of(std::apply(f, map_tree(start, x)));

  const auto gradient_at = recording.pull_back(entry(y, 0));
  node = 0;
  const auto finish = [&]<class X>(const X& each) WEFT_LAMBDA {
    return number_if<!Operand<X>>(cast<RealFor<X>>(map_entries(
        fixed_of(each), [&](const auto& /*value*/) WEFT_LAMBDA { return gradient_at(++node); })));
  };
  return with_gradients(number_if<!any_leaf<IsOperand, Arguments>>(component<Tag>(y, -1)),
                        map_tree(finish, x));
}

/// The function that `value_and_grad` returns. It is a named template so that nested transforms
/// have different type names, by which their levels are told apart.
template <class F>
struct Differentiated {
  template <class... X>
  WEFT_INLINE constexpr auto operator()(X&&... arguments) const {
    (require_fresh("grad", WEFT_FORWARD(arguments)), ...);
    using Arguments = std::tuple<const std::remove_cvref_t<X>&...>;
    using Level = typename TreeLevel<Arguments>::type;
    const Arguments x(arguments...);
    if constexpr (any_leaf<IsTracedLeaf, Arguments>) {
      return by_forward_mode(f, x);
    } else if constexpr (is_reverse<Level>) {
      return as_one_call<Level>(f, x);
    } else {
      using Parameters = decltype(map_tree(AsParameter<F>{}, x));
      using Y = decltype(call_on(f, std::declval<Parameters&>()));
      if constexpr (needs_tape<Y, F> && !any_leaf<IsOnTape, std::tuple<Y, Arguments>>) {
        return by_taping<F, Y>(f, x);
      } else if constexpr (!followable<Y, F>) {
        return by_forward_mode(f, x);
      } else if constexpr (Dynamic<Y>) {
        return by_recording(x);
      } else {
        static_assert(!Scalar<Y> || !any_leaf<IsOperand, Arguments>,
                      "weft: the function must return a tensor; item() drops the derivative");
        return by_tracing<F, Y>(f, x);
      }
    }
  }

  auto by_recording(const auto& x) const {
    auto parameters = map_tree(AsParameter<F>{}, x);
    const auto watched = map_tree(Watch<F>{}, parameters);
    const auto y = call_on(f, parameters);
    for_each_leaf(
        [](const std::optional<Saved>& each) {
          if (each) each->require_unchanged();
        },
        watched);
    if (y.numel() != 1) fail("grad", "the function must give one number, not shape ", y.shape());
    return with_gradients(untracked<F>(y), tensor_gradients<F>(y, parameters));
  }

  F f;
};

template <class F>
struct Gradient {
  WEFT_INLINE constexpr auto operator()(auto&&... x) const {
    return both(WEFT_FORWARD(x)...).gradient;
  }

  Differentiated<F> both;
};

}  // namespace detail

/// The function that gives `[value, gradient]` of `f`, a generic lambda with a scalar result. An
/// argument is a tensor, a `Fixed`, a number, or a `std::tuple` or `std::vector` of those, and its
/// gradient is of the same kind. With several arguments, the gradient is a `std::tuple`.
template <detail::Generic F>
constexpr auto value_and_grad(F f) {
  return detail::Differentiated<F>{std::move(f)};
}

/// The function that gives the gradient of `f`; otherwise like `value_and_grad`.
template <detail::Generic F>
constexpr auto grad(F f) {
  return detail::Gradient<F>{{std::move(f)}};
}

}  // namespace weft::inline WEFT_TARGET
