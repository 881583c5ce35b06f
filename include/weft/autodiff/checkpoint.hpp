// Trading recomputation for memory.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/autodiff/grad.hpp"
#include "weft/autodiff/track_like.hpp"

namespace weft::inline WEFT_TARGET {

namespace detail {

/// The level at which a checkpointed function runs. Whatever it captures has another, and is
/// refused.
template <class F>
struct Replayed;

/// A hash of the bits of a tree of contiguous tensors.
std::size_t fingerprint(const auto& results) {
  std::size_t total = 0;
  const auto add = [&]<class T>(const Tensor<T>& x) {
    const std::string_view bytes(reinterpret_cast<const char*>(x.data()),
                                 static_cast<std::size_t>(x.numel()) * sizeof(T));
    total = total * 31 + std::hash<std::string_view>{}(bytes);
  };
  for_each_leaf(add, results);
  return total;
}

/// Runs `f` on the plain `values`, with leaves of its own where `tracked` says so. Gives
/// those leaves, and the results.
template <class F>
auto replay(F& f, const auto& values, const auto& tracked) {
  using Level = Reverse<Replayed<F>>;
  const auto start = []<class X, bool IsTracked>(const X& x, std::bool_constant<IsTracked>) {
    if constexpr (IsTracked) {
      return Var<ElementOf<X>, Level>(x);
    } else {
      return x;
    }
  };
  const auto finish = []<class Y>(const Y& y) {
    static_assert(!Tracked<Y> || std::same_as<LevelOf<Y>, Level>,
                  "weft: a checkpointed function captures a tracked value; pass it as an argument");
    return lifted<Var<ElementOf<Y>, Level>>(y);
  };
  auto leaves = map_tree(start, values, tracked);
  const auto results = std::apply(f, map_tree([](const auto& x) { return x; }, leaves));
  return std::pair(std::move(leaves), map_tree(finish, results));
}

/// Calls `f`, and keeps copies of it and of the default generator as they were before, so that it
/// repeats its random draws.
template <class Level, class F, class Arguments>
auto checkpointed(const char* operation, F& f, const Arguments& x) {
  const F before = f;
  const Generator draws = default_generator();
  const auto arguments = map_tree(AsArgument{}, x);
  const auto tracked =
      map_tree([]<class X>(const X& /*x*/) { return std::bool_constant<Tracked<X>>{}; }, arguments);

  // The first run is tracked too, and its graph dropped, so that both run the same kernels.
  const auto results = [&] {
    const auto run = replay(f, map_tree(AsPlain{}, arguments), tracked);
    return map_tree(AsPlain{}, run.second);
  }();

  const auto backward = [operation, before, tracked, expected = fingerprint(results)](
                            const auto& cotangents, const auto& values) {
    F copy = before;
    const auto [leaves, again] = replay(copy, values, tracked);
    if (fingerprint(map_tree(AsPlain{}, again)) != expected) {
      fail(operation,
           "the function gave another result when it was run again for the gradient; "
           "capture by value whatever changes or goes out of scope meanwhile");
    }
    Walk walk;
    for_each_leaf([&](const auto& y, const auto& g) { send(edge_of(y), g, walk); }, again,
                  cotangents);
    walk.run();
    const auto gradient = []<class X>(const X& leaf) {
      if constexpr (Tracked<X>) {
        return leaf.grad();
      } else {
        return 0;
      }
    };
    return map_tree(gradient, leaves);
  };
  return record_call<Level>(operation, results, arguments, repeating(draws, backward));
}

/// A type that carries the derivatives of all the leaves of a tree.
template <class Tree>
struct LikenessOf : std::type_identity<Single<bool>> {};
template <Tracked X>
struct LikenessOf<X> : std::type_identity<X> {};
template <class X, class Allocator>
struct LikenessOf<std::vector<X, Allocator>> : LikenessOf<X> {};
template <class... X>
struct LikenessOf<std::tuple<X...>> {
  template <class Y>
  using Entry = decltype(sum(Fixed<float>() * std::declval<typename LikenessOf<Y>::type>()));
  using type = decltype(eval((std::declval<Entry<X>>() + ...)));
};

template <class Tree>
using Likeness = typename LikenessOf<Tree>::type;

/// Steps `first` to `last` of a rollout.
template <class Step>
struct Stretch {
  template <class State, class... P>
  auto operator()(const State& start, const P&... parameters) {
    // Copies with room for every derivative in sight, which the step may also write in place.
    auto state = map_tree(
        [&](const auto& x) { return track_like(Likeness<std::tuple<State, P...>>(), x); }, start);
    for (Int i = first; i < last; ++i) state = step(i, std::as_const(state), parameters...);
    return state;
  }

  Step step;
  Int first;
  Int last;
};

}  // namespace detail

/// `f(x...)`, but reverse mode keeps only the arguments, and runs a copy of `f` again when it needs
/// the rest. `f` returns a tensor, or a tuple of them. Tracked values must be arguments, not
/// captures, and what `f` captures by reference must last until the backward pass.
template <class F, class... X>
auto checkpoint(F f, X&&... x) {
  using namespace detail;
  (require_fresh("checkpoint", WEFT_FORWARD(x)), ...);
  using Arguments = std::tuple<const std::remove_cvref_t<X>&...>;
  using Level = typename TreeLevel<Arguments>::type;
  if constexpr (is_reverse<Level>) {
    return checkpointed<Level>("checkpoint", f, Arguments(x...));
  } else {
    const auto results = f(WEFT_FORWARD(x)...);
    return map_tree([](const auto& y) { return settled(y); }, results);
  }
}

/// The state after `state = step(i, state, parameters...)` for `i` from 0 to `steps - 1`. The state
/// is a tensor or a tuple of them. Reverse mode keeps about 2 sqrt(steps) states, and runs each
/// step twice; the rules for captures are those of `checkpoint`.
template <class Step, class State, class... P>
auto rollout(Step step, const State& state, std::int64_t steps, const P&... parameters) {
  using namespace detail;
  if (steps < 0) fail("rollout", "cannot take ", steps, " steps");
  using Level = typename TreeLevel<std::tuple<State, P...>>::type;
  if constexpr (is_reverse<Level>) {
    const auto length = static_cast<Int>(std::ceil(std::sqrt(static_cast<double>(steps))));
    const auto inputs = std::tuple(map_tree(AsArgument{}, parameters)...);
    auto current = map_tree(
        [](const auto& x) { return lifted<Var<ElementOf<decltype(x)>, Level>>(x); }, state);
    for (Stretch<Step> stretch{std::move(step), 0, 0}; stretch.last < steps;) {
      stretch.first = std::exchange(stretch.last, std::min(stretch.last + length, steps));
      current = checkpointed<Level>("rollout", stretch, std::tuple_cat(std::tie(current), inputs));
    }
    return current;
  } else {
    return Stretch<Step>{std::move(step), 0, steps}(state, parameters...);
  }
}

}  // namespace weft::inline WEFT_TARGET
