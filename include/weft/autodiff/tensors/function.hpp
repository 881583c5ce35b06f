// Whole functions as single nodes of the run-time graph, each with a backward function of its own.
//
// `checkpoint(f, x, y)` with two results makes three nodes. Each result has a `ResultNode`, which
// only hands its gradient to the one `CallNode`. That then has all the cotangents, and calls the
// backward function once.
#pragma once

#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/autodiff/tensors/tree.hpp"
#include "weft/autodiff/tensors/var.hpp"

namespace weft::detail {

/// A tensor among the arguments of a call.
template <class T, bool Differentiated>
struct SavedArgument {
  Saved saved;
};

template <class X>
X restored(const X& x) {
  return x;
}
template <class T, bool Differentiated>
Tensor<T> restored(const SavedArgument<T, Differentiated>& x) {
  return x.saved.template tensor<T>();
}

void pass_on(const auto& /*constant*/, const auto& /*gradient*/, const Edge*& /*edge*/,
             BackwardPass& /*pass*/) {}
template <class T>
void pass_on(const SavedArgument<T, true>& /*x*/, const auto& gradient, const Edge*& edge,
             BackwardPass& pass) {
  send<Working<T>>(*edge++, convert_to<Tensor<Working<T>>>(gradient), pass);
}

/// The cotangent that a call has collected for its result number `i`. It is zero if there is none,
/// as for a result that is not real.
template <class T>
Tensor<T> take_cotangent(Gradients& collected, std::size_t i, const Shape& shape) {
  if constexpr (kind_of<T> >= Kind::real) {
    if (i < collected.of_results.size() && collected.of_results[i])
      return Internals::make<Tensor<Working<T>>>(std::move(collected.of_results[i]));
  }
  return zeros<T>(shape);
}

/// The call itself. It has no values: it collects the cotangents of its results, and gives
/// `backward(cotangents, arguments)` those and the plain arguments. That returns their gradients.
template <class Backward, class Results, class Arguments>
class CallNode final : public NodeOf<float> {
 public:
  CallNode(std::string_view name, Backward backward, Vector<Edge> edges, const Results& results,
           const Arguments& arguments)
      : NodeOf(Shape{}, height_above(edges)),
        name_(name),
        backward_(std::move(backward)),
        edges_(std::move(edges)),
        shapes_(map_tree(ShapeOf{}, results)),
        arguments_(map_tree(Keep{}, arguments)) {}

  NodeLabel label() const override { return {name_, edges_}; }

  void propagate(Gradients& collected, BackwardPass& pass) const override {
    std::size_t next = 0;
    const auto cotangent = [&]<class T>(const Blank<T>& result) {
      return take_cotangent<T>(collected, next++, result.shape);
    };
    const auto restore = [](const auto& x) { return restored(x); };
    const auto cotangents = map_tree(cotangent, shapes_);
    const auto values = map_tree(restore, arguments_);
    const Edge* edge = edges_.data();
    const auto pass_all = [&](const auto& gradients) {
      for_each_leaf([&](const auto& x, const auto& g) { pass_on(x, g, edge, pass); }, arguments_,
                    gradients);
    };
    if constexpr (requires { backward_.stand_in(cotangents, values); }) {
      if (probing) return pass_all(backward_.stand_in(cotangents, values));
    }
    pass_all(backward_(cotangents, values));
  }

 private:
  /// Tensors are saved, so that a write to one is noticed. Anything else is simply copied.
  struct Keep {
    template <class X>
    auto operator()(const X& x) const {
      if constexpr (Dynamic<X>) {
        return SavedArgument<ElementOf<X>, Tracked<X>>{save(x)};
      } else {
        return x;
      }
    }
  };

  /// A result without its values.
  template <class T>
  struct Blank {
    Shape shape;
  };

  struct ShapeOf {
    template <class T>
    Blank<T> operator()(const Tensor<T>& x) const {
      return {x.shape()};
    }
  };

  std::string_view name_;
  Backward backward_;
  Vector<Edge> edges_;
  decltype(map_tree(ShapeOf{}, std::declval<const Results&>())) shapes_;
  decltype(map_tree(Keep{}, std::declval<const Arguments&>())) arguments_;
};

/// One result of a call, which hands its gradient to the call.
template <class T>
class ResultNode final : public NodeOf<T> {
 public:
  ResultNode(const Shape& shape, Edge call, std::size_t index)
      : NodeOf<T>(shape, height_above({&call, 1})), call_(std::move(call)), index_(index) {}

  NodeLabel label() const override { return {"result", {&call_, 1}}; }

  void propagate(Gradients& gradients, BackwardPass& pass) const override {
    Vector<Ref<Header>>& all = pass.gradients_of(call_.node.get()).of_results;
    if (all.size() <= index_) all.resize(index_ + 1);
    all[index_] = std::move(gradients.own);
  }

 private:
  Edge call_;
  std::size_t index_;  // among the results
};

/// A tree of plain tensors, tracked as the results of a `call`. Integers and masks stay plain.
template <class Level>
auto track_results(const auto& results, const Ref<Node>& call) {
  std::size_t count = 0;
  const auto track = [&]<class T>(const Tensor<T>& value) {
    [[maybe_unused]] const std::size_t index = count++;
    if constexpr (kind_of<T> >= Kind::real) {
      return Level::track(
          value, Ref<ResultNode<T>>::make(value.shape(), Edge{call, call->whole()}, index));
    } else {
      return value;
    }
  };
  return map_tree(track, results);
}

/// The tree of plain tensors `results`, tracked as what a call made of the tree of `arguments`.
/// The results must share their elements with nothing else.
template <class Level, class Results, class Arguments, class Backward>
auto record_call(std::string_view name, const Results& results, const Arguments& arguments,
                 Backward backward) {
  Vector<Edge> edges;
  const auto note = [&]<class X>([[maybe_unused]] const X& x) {
    if constexpr (Tracked<X>) {
      static_assert(std::same_as<LevelOf<X>, Level>,
                    "weft: these arguments are tracked by different transforms");
      edges.push_back(edge_of(x));
    }
  };
  for_each_leaf(note, arguments);
  const Ref<Node> call = Ref<CallNode<Backward, Results, Arguments>>::make(
      name, std::move(backward), std::move(edges), results, arguments);
  return track_results<Level>(results, call);
}

/// A primitive with several results is a call, whose first argument is those results.
template <class Level, class Primitive, class Results, class... X>
auto record_results(const Primitive& primitive, const Results& results, const X&... x) {
  const auto backward = [primitive](const auto& cotangents, const auto& values) {
    const auto gradient = [&]<std::size_t I, class Y>([[maybe_unused]] Wrt<I> argument,
                                                      std::type_identity<Y>) {
      if constexpr (Tracked<Y>) {
        return std::apply(
            [&](const auto&... each) {
              return eval(primitive.pullback(argument, cotangents, each...));
            },
            values);
      } else {
        return 0;
      }
    };
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple{std::get<0>(values), gradient(Wrt<I>{}, std::type_identity<X>{})...};
    }(std::index_sequence_for<X...>{});
  };
  return record_call<Level>(class_name<Primitive>(), results,
                            std::tuple<Results, X...>{results, x...}, backward);
}

/// The outermost level in a tree.
template <class Tree>
struct TreeLevel : std::type_identity<LevelOf<Tree>> {};
template <class... X>
struct TreeLevel<std::tuple<X...>>
    : CommonLevel<typename TreeLevel<std::remove_cvref_t<X>>::type...> {};
template <class X, class Allocator>
struct TreeLevel<std::vector<X, Allocator>> : TreeLevel<X> {};

/// An argument of a call: expressions are computed, and traced values join the run-time graph.
struct AsArgument {
  template <class X>
  auto operator()(const X& x) const {
    if constexpr (Dynamic<X>) {
      return eval_unchecked(x);
    } else {
      return attach_to_graph(x);
    }
  }
};

/// The same without any tracking.
struct AsPlain {
  template <class X>
  auto operator()(const X& x) const {
    if constexpr (Dynamic<X>) {
      return Tensor<ElementOf<X>>(detached(x));
    } else {
      return x;
    }
  }
};

}  // namespace weft::detail
