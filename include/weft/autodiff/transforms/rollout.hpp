// Long loops in time, whose backward pass keeps only some of their states.
//
// A rollout of 100 steps is cut into 10 *stretches* of 10 steps, and keeps only the state at the
// start of each. The backward pass takes the stretches from last to first. It runs each one again,
// as checkpoint.hpp describes, so only the graph of 10 steps exists at any time.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/autodiff/transforms/checkpoint.hpp"
#include "weft/autodiff/transforms/track_like.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// A type that can carry the derivatives of every leaf of a tree, to be given to `track_like`.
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
    // The state is copied into types that can carry the derivatives of all the arguments. The step
    // may also write those copies in place.
    auto state = map_tree(
        [&](const auto& x) { return track_like(Likeness<std::tuple<State, P...>>(), x); }, start);
    for (Int i = first; i < last; ++i) state = step(i, std::as_const(state), parameters...);
    return state;
  }

  Step step;
  Int first;
  Int last;
};

/// The most stretches whose gradients are fingerprinted to detect a changed capture. All stretches
/// run the same function, so a few are enough.
inline constexpr Int most_witnesses = 4;

/// The backward function of a whole rollout, whose arguments are the state and the parameters. All
/// stretches share the leaves of the parameters, so a step costs only what it reads of those.
template <class Step, class State, class Tracks>
class Rollout {
  using Steps = Stretch<Step>;

 public:
  explicit Rollout(Tracks tracked) : tracked_(std::move(tracked)) {}

  State run(Step step, State state, Int steps, const auto& parameters) {
    const auto length = static_cast<Int>(std::ceil(std::sqrt(static_cast<double>(steps))));
    const Int count = (steps + length - 1) / length;
    const Int between_witnesses =
        std::max<Int>((count + most_witnesses - 3) / (most_witnesses - 1), 1);
    const auto shared = replay_leaves<Steps>(parameters, tracked_);
    Steps stretch{std::move(step), 0, 0};
    stretches_.reserve(static_cast<std::size_t>(count));
    for (Int i = 0; i < count; ++i) {
      stretch.first = std::exchange(stretch.last, std::min(stretch.last + length, steps));
      auto& [start, replay] =
          stretches_.emplace_back(std::move(state), Replay<Steps>("rollout", stretch));
      const auto own = leaves_for(start);
      const bool witness = i == count - 1 || i % between_witnesses == 0;
      state = replay.first(stretch, call_on(own, shared), std::tie(own, shared), witness);
    }
    return state;
  }

  auto operator()(const State& cotangents, const auto& arguments) const {
    const auto shared = replay_leaves<Steps>(std::get<1>(arguments), tracked_);
    const auto widened = []<class T>(const Tensor<T>& g) { return Tensor<Working<T>>(g); };
    auto g = map_tree(widened, cotangents);
    BackwardPass pass;
    for (std::size_t i = stretches_.size(); i-- > 0;) {
      const auto& [start, replay] = stretches_[i];
      const auto own = leaves_for(start);
      replay.pull(call_on(own, shared), std::tie(own, shared), g, pass);
      g = take_from_pass(pass, own);
    }
    return std::tuple<decltype(g), decltype(take_from_pass(pass, shared))>(
        g, take_from_pass(pass, shared));
  }

 private:
  static auto leaves_for(const State& state) {
    return replay_leaves<Steps>(
        state, map_tree([](const auto& /*x*/) { return std::true_type{}; }, state));
  }

  static auto call_on(const auto& state, const auto& parameters) {
    return [&](Steps& stretch) {
      return std::apply([&](const auto&... p) { return stretch(state, p...); }, parameters);
    };
  }

  Tracks tracked_;  // which of the parameters are tracked
  Vector<std::pair<State, Replay<Steps>>> stretches_;
};

}  // namespace detail

/// The state after `state = step(i, state, parameters...)` for `i` from 0 to `steps - 1`. The state
/// is a tensor or a tuple of them. Reverse mode keeps about 2 sqrt(steps) states, and runs each
/// step twice; the rules for captures are those of `checkpoint`.
template <class Step, class State, class... P>
auto rollout(Step step, const State& state, std::int64_t steps, const P&... parameters) {
  using namespace detail;
  if (steps < 0) fail("rollout", "cannot take ", steps, " steps");
  using Level = typename TreeLevel<std::tuple<State, P...>>::type;
  if constexpr (is_reverse<Level>) {
    auto start = map_tree(
        [](const auto& x) { return copy_as<Var<ElementOf<decltype(x)>, Level>>(x); }, state);
    if (steps == 0) return start;
    const std::tuple<const P&...> given(parameters...);
    const auto inputs = map_tree(AsArgument{}, given);
    const auto tracked = which_are_tracked(inputs);
    auto first = map_tree(AsPlain{}, start);
    Rollout<Step, decltype(first), std::remove_const_t<decltype(tracked)>> loop(tracked);
    const auto last =
        loop.run(std::move(step), std::move(first), steps, map_tree(AsPlain{}, inputs));
    return record_call<Level>("rollout", last, std::tie(start, inputs), std::move(loop));
  } else {
    return Stretch<Step>{std::move(step), 0, steps}(state, parameters...);
  }
}

}  // namespace weft::inline WEFT_TARGET
