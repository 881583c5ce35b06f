// Whole functions as single nodes of the run-time graph, each with a backward function of its own.
#pragma once

#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/autodiff/tree.hpp"
#include "weft/autodiff/var.hpp"

namespace weft::detail {

/// A tensor among the arguments of a call.
template <class T, bool Differentiated>
struct Kept {
  Saved saved;
};

template <class X>
X restored(const X& x) {
  return x;
}
template <class T, bool Differentiated>
Tensor<T> restored(const Kept<T, Differentiated>& x) {
  return x.saved.template tensor<T>();
}

void pass_on(const auto& /*constant*/, const auto& /*gradient*/, const Edge*& /*edge*/,
             Walk& /*walk*/) {}
template <class T>
void pass_on(const Kept<T, true>& /*x*/, const auto& gradient, const Edge*& edge, Walk& walk) {
  send(*edge++, converted<Tensor<T>>(gradient), walk);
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
        arguments_(map_tree(Keep{}, arguments)),
        cotangents_(map_tree(Nothing{}, results)) {}

  Outline outline() const override { return {name_, edges_}; }
  bool has_gradient() const override { return true; }
  Results& cotangents() { return cotangents_; }

 private:
  /// Tensors are saved, so that a write to one is noticed. Anything else is simply copied.
  struct Keep {
    template <class X>
    auto operator()(const X& x) const {
      if constexpr (Dynamic<X>) {
        return Kept<ElementOf<X>, Tracked<X>>{Saved(x)};
      } else {
        return x;
      }
    }
  };

  struct ShapeOf {
    Shape operator()(const auto& x) const { return x.shape(); }
  };

  struct Nothing {
    template <class X>
    X operator()(const X& /*x*/) const {
      return {};
    }
  };

  void propagate(Walk& walk) override {
    const auto or_zeros = []<class T>(const Tensor<T>& g, const Shape& shape) {
      return Internals::state(g) ? g : zeros<T>(shape);
    };
    const auto restore = [](const auto& x) { return restored(x); };
    const auto gradients =
        backward_(map_tree(or_zeros, cotangents_, shapes_), map_tree(restore, arguments_));
    const Edge* edge = edges_.data();
    for_each_leaf([&](const auto& x, const auto& g) { pass_on(x, g, edge, walk); }, arguments_,
                  gradients);
  }

  void drop_gradient() override {
    for_each_leaf([](auto& g) { g = {}; }, cotangents_);
  }

  std::string_view name_;
  Backward backward_;
  Vector<Edge> edges_;
  decltype(map_tree(ShapeOf{}, std::declval<const Results&>())) shapes_;
  decltype(map_tree(Keep{}, std::declval<const Arguments&>())) arguments_;
  Results cotangents_;
};

/// One result of a call, which hands its gradient to the call.
template <class T>
class ResultNode final : public NodeOf<T> {
 public:
  ResultNode(const Shape& shape, Edge call, Tensor<T>& cotangent)
      : NodeOf<T>(shape, height_above({&call, 1})), call_(std::move(call)), cotangent_(cotangent) {}

  Outline outline() const override { return {"result", {&call_, 1}}; }

 private:
  void propagate(Walk& walk) override {
    walk.reach(call_.node.get());
    cotangent_.swap(this->gradient_);
  }

  Edge call_;
  Tensor<T>& cotangent_;
};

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
  const auto call = Ref<CallNode<Backward, Results, Arguments>>::make(
      name, std::move(backward), std::move(edges), results, arguments);
  const auto track = [&]<class T>(Tensor<T>& cotangent, const Tensor<T>& value) {
    return Level::track(
        value, Ref<ResultNode<T>>::make(value.shape(), Edge{call, call->whole()}, cotangent));
  };
  return map_tree(track, call->cotangents(), results);
}

/// The outermost level in a tree.
template <class Tree>
struct TreeLevel : std::type_identity<LevelOf<Tree>> {};
template <class... X>
struct TreeLevel<std::tuple<X...>>
    : CommonLevel<typename TreeLevel<std::remove_cvref_t<X>>::type...> {};
template <class X, class Allocator>
struct TreeLevel<std::vector<X, Allocator>> : TreeLevel<X> {};

template <class Level>
inline constexpr bool is_reverse = false;
template <class Tag>
inline constexpr bool is_reverse<Reverse<Tag>> = true;

/// An argument of a call: expressions are computed, and traced values join the run-time graph.
struct AsArgument {
  template <class X>
  auto operator()(const X& x) const {
    if constexpr (Dynamic<X>) {
      return computed(x);
    } else {
      return joined(x);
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
