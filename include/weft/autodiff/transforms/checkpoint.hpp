// Trading recomputation for memory.
//
//     auto y = checkpoint([](auto h) { return tanh(eval(h * h)); }, x);
//
// The function runs on new leaves that hold the values of `x`. Its graph is dropped, and `y` gets
// one node that keeps only `x` and a copy of the function. The backward pass runs that copy again,
// with the same random draws, and pulls the cotangent through the new graph.
//
// If something that the function captures has changed in between, the gradient would be wrong. So
// the second run must match the first in a fingerprint of its results and, for a function with
// captures, in a *witness*: a fingerprint of the gradients for a fixed cotangent.
#pragma once

#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/autodiff/transforms/grad.hpp"

namespace weft::inline WEFT_TARGET {

namespace detail {

/// The tag of the level at which a checkpointed function runs. A tracked value that the function
/// captures has another level, which is how it is detected and refused.
template <class F>
struct Replayed;

/// The arguments for one run of `F`. Each of the plain `values` becomes a new leaf where `tracked`
/// says so, and otherwise stays plain.
template <class F>
auto replay_leaves(const auto& values, const auto& tracked) {
  const auto start = []<class X, bool IsTracked>(X x, std::bool_constant<IsTracked>) {
    // The last bits of a sum depend on the layout, and the graph packs any argument that it has to
    // copy. Packing here too makes both runs agree.
    if constexpr (Dynamic<X>) {
      if (!is_packed(Internals::layout(x)))
        x = Internals::make<X>(copier<ElementOf<X>>.packed_copy(*Internals::state(x)));
    }
    if constexpr (IsTracked) {
      Var<ElementOf<X>, Reverse<Replayed<F>>> leaf(x);
      leaf_of(leaf).origin = Origin::watched_leaf;
      return leaf;
    } else {
      return x;
    }
  };
  return map_tree(start, values, tracked);
}

/// The `call` for a `Replay`, which passes copies of the `leaves` to the function that it is given.
auto calling_on(const auto& leaves) {
  return [&leaves](auto& f) {
    return std::apply(f, map_tree([](const auto& leaf) { return leaf; }, leaves));
  };
}

auto which_are_tracked(const auto& tree) {
  return map_tree([]<class X>(const X& /*x*/) { return std::bool_constant<Tracked<X>>{}; }, tree);
}

/// The gradients that `pass` has found for a tree of leaves. Constants get a placeholder.
auto take_from_pass(BackwardPass& pass, const auto& leaves) {
  const auto take = [&]<class X>([[maybe_unused]] const X& leaf) {
    if constexpr (Tracked<X>) {
      return pass.take<Working<ElementOf<X>>>(&leaf_of(leaf));
    } else {
      return 0;
    }
  };
  return map_tree(take, leaves);
}

/// One run of a user's function, with what is needed to repeat it and to check that the repeat is
/// the same. The first run is tracked too, and its graph dropped, so that both use
/// the same kernels.
template <class F>
class Replay {
 public:
  /// Copies `f` before it runs, since it may hold state such as a generator.
  Replay(const char* operation, const F& f) : operation_(operation), before_(f) {}

  /// The first run. Returns the untracked results of `call(f)`, which is a function
  /// of the `leaves`.
  auto first(F& f, const auto& call, const auto& leaves, bool wants_witness) {
    const auto results = draws_.record([&] { return tracked_results(call(f)); });
    values_ = fingerprint_of(results);
    if (wants_witness && !SelfContained<F>) witness_ = witness(results, leaves);
    return map_tree(AsPlain{}, results);
  }

  /// Runs the function again, and takes the `cotangents` of its results back to the leaves.
  void pull(const auto& call, const auto& leaves, const auto& cotangents,
            BackwardPass& pass) const {
    draws_.repeat([&] {
      F f = before_;
      const auto results = tracked_results(call(f));
      if (fingerprint_of(results) != values_ || (witness_ && witness(results, leaves) != witness_))
        fail_as_changed(operation_);
      run_from(results, cotangents, pass);
    });
  }

 private:
  static auto tracked_results(const auto& results) {
    using Level = Reverse<Replayed<F>>;
    const auto track = []<class Y>(const Y& y) {
      static_assert(!Tracked<Y> || std::same_as<LevelOf<Y>, Level>,
                    "weft: a function that the backward pass runs again captures a tracked value; "
                    "pass it as an argument");
      using T = ElementOf<Y>;
      return copy_as<std::conditional_t<kind_of<T> >= Kind::real, Var<T, Level>, Tensor<T>>>(y);
    };
    return map_tree(track, results);
  }

  static void run_from(const auto& results, const auto& cotangents, BackwardPass& pass) {
    const auto start = [&]<class Y>([[maybe_unused]] const Y& y, [[maybe_unused]] const auto& g) {
      if constexpr (Tracked<Y>) send<Working<ElementOf<Y>>>(edge_of(y), g, pass);
    };
    for_each_leaf(start, results, cotangents);
    pass.run();
  }

  static Fingerprint witness(const auto& results, const auto& leaves) {
    return witness_of([&] {
      BackwardPass pass;
      run_from(results, map_tree([](const auto& y) { return probe_like(y); }, results), pass);
      return take_from_pass(pass, leaves);
    });
  }

  const char* operation_;
  F before_;
  Draws draws_;
  Fingerprint values_ = 0;
  std::optional<Fingerprint> witness_;
};

template <class Level, class F, class Arguments>
auto checkpointed(F& f, const Arguments& x) {
  const auto arguments = map_tree(AsArgument{}, x);
  const auto tracked = which_are_tracked(arguments);

  Replay<F> replay("checkpoint", f);
  const auto start = replay_leaves<F>(map_tree(AsPlain{}, arguments), tracked);
  const auto results = replay.first(f, calling_on(start), start, true);
  auto backward = [replay = std::move(replay), tracked](const auto& cotangents,
                                                        const auto& values) {
    const auto leaves = replay_leaves<F>(values, tracked);
    BackwardPass pass;
    replay.pull(calling_on(leaves), leaves, cotangents, pass);
    return take_from_pass(pass, leaves);
  };
  return record_call<Level>("checkpoint", results, arguments, std::move(backward));
}

}  // namespace detail

/// `f(x...)`, but reverse mode keeps only the arguments, and runs a copy of `f` again when it needs
/// the rest. `f` returns a tensor, or a tuple of them. Tracked values must be arguments, not
/// captures. What `f` captures by reference must last until the backward pass, which fails if
/// that has changed.
template <class F, class... X>
auto checkpoint(F f, X&&... x) {
  using namespace detail;
  (require_fresh("checkpoint", WEFT_FORWARD(x)), ...);
  using Arguments = std::tuple<const std::remove_cvref_t<X>&...>;
  using Level = typename TreeLevel<Arguments>::type;
  if constexpr (is_reverse<Level>) {
    return checkpointed<Level>(f, Arguments(x...));
  } else {
    const auto results = f(WEFT_FORWARD(x)...);
    return map_tree([](const auto& y) { return owned_result(y); }, results);
  }
}

}  // namespace weft::inline WEFT_TARGET
