// Reverse mode on tensors.
//
// A `Var` is a tensor of values, the node that stands for them, and the window that this view has
// on that node's gradient. An operation that finds a `Var` among its arguments calls `ReverseMode`:
// `statement` for `eval(a * b)`, `primitive` for `matmul(a, b)`, and `put` for `a[ids] = b`. Each
// computes the plain result, and gives it a new node.
#pragma once

#include <array>
#include <concepts>
#include <type_traits>
#include <utility>

#include "weft/autodiff/numbers/traced.hpp"
#include "weft/autodiff/tensors/adjoint.hpp"
#include "weft/autodiff/tensors/history.hpp"
#include "weft/autodiff/tensors/leaf.hpp"
#include "weft/autodiff/tensors/primitive_node.hpp"
#include "weft/autodiff/tensors/slopes_node.hpp"
#include "weft/autodiff/tensors/tracked.hpp"
#include "weft/autodiff/tensors/write_node.hpp"

namespace weft {
namespace detail {

/// Where the gradient of a `Var`'s present values goes.
template <class T, class Level>
Edge edge_of(const Var<T, Level>& x) {
  const auto& state = Internals::state(x);
  if (state.history) return {state.history->node, state.window};
  // One that was moved from is like a new, empty leaf.
  const auto leaf = Ref<LeafOf<T>>::make(x.shape());
  return {leaf, leaf->whole()};
}

/// The leaf behind a `Var` that is one.
template <class T, class Level>
LeafOf<T>& leaf_of(const Var<T, Level>& x) {
  return static_cast<LeafOf<T>&>(*Internals::state(x).history->node);
}

/// Where a traced value meets a tensor: the run-time graph ends in the one that is a type.
template <class Values, class Graph>
class BridgeNode final : public NodeOf<ElementOf<Values>> {
 public:
  explicit BridgeNode(const Graph& graph)
      : BridgeNode::NodeOf(Values::shape(), height_above({})), graph_(graph) {}
  NodeLabel label() const override { return {"fixed"}; }

  void propagate(Gradients& gradients, BackwardPass& /*pass*/) const override {
    graph_(FixedLike<Working<ElementOf<Values>>, Values>(this->take_own(gradients)));
  }

 private:
  Graph graph_;
};

/// The tuple of `results` of a primitive, tracked. It is defined in function.hpp.
template <class Level, class Primitive, class Results, class... X>
auto record_results(const Primitive& primitive, const Results& results, const X&... x);

/// The level of reverse mode. `Tag` tells one transform from another, and is void for a user's
/// `Var`.
template <class Tag>
struct ReverseMode {
  using Level = Reverse<Tag>;

  /// Runs `evaluate` on the values of `x`, and records how to take the gradient back. `evaluate`
  /// gives those values, or their sums if `spread` lays the result back over them.
  template <class X>
  static auto statement(const X& x, const auto& evaluate, const Layout* spread) {
    Tensor<ElementOf<X>> value = evaluate(detached(x));
    Ref<Node> node = statement_node(x, Internals::layout(value), spread, nullptr);
    return track(std::move(value), std::move(node));
  }

  /// The node of that statement. It copies what it needs of the `doomed` storage.
  template <class X>
  static Ref<Node> statement_node(const X& x, const Layout& result, const Layout* spread,
                                  const Storage* doomed) {
    const auto& leaves = leaves_of(x);
    const auto formula = formula_of<ElementOf<X>>(x);
    constexpr InputSet active = tracked_inputs<Level, std::remove_cvref_t<decltype(leaves)>>;
    using F = std::remove_const_t<decltype(formula)>;
    using Statement = StatementNode<F, active>;

    const auto save_inputs = [&] {
      return with_members<Statement::needs>(leaves, [&](const auto&... leaf) {
        return typename Statement::Inputs{save(leaf, doomed)...};
      });
    };
    if constexpr (calls_user_function<F>) {
      return with_members<active>(leaves, [&]<class... Y>(const Y&... /*tracked*/) {
        using Mapped = MapStatement<F, active, Working<ElementOf<Y>>...>;
        return Mapped::finish(
            Ref<Mapped>::make(formula, save_inputs, edges_of<active>(leaves), result, spread));
      });
    } else {
      return Ref<Node>::make<Statement>(formula, save_inputs, edges_of<active>(leaves), result,
                                        spread);
    }
  }

  template <class Primitive, class... X>
  static auto primitive(const Primitive& operation, const X&... x) {
    const auto value = operation.value(detached(x)...);
    if constexpr (is_tuple<std::remove_const_t<decltype(value)>>) {
      return record_results<Level>(operation, value, x...);
    } else {
      constexpr InputSet active = tracked_inputs<Level, Tuple<X...>>;
      auto edges = edges_of<active>(Tuple<const X&...>{{x}...});
      using Step = PrimitiveNode<Primitive, active, ElementOf<decltype(value)>, ElementOf<X>...>;
      if constexpr (requires { operation.template node<Step, active>(edges, value, x...); }) {
        return track(value, operation.template node<Step, active>(edges, value, x...));
      } else {
        return track(value, Ref<Node>::make<Step>(operation, std::move(edges), value, x...));
      }
    }
  }

  /// `put_into` for a container of this level.
  template <class T, class Source>
  static void put(const Var<T, Level>& target, const Places& places, const Source& source,
                  PutMode how) {
    const auto record = [&]<std::size_t Edges>(std::array<Edge, Edges> edges) {
      require_rewritable(places.operation, target);
      overwrite(target, Ref<PutNode<T, Edges>>::make(std::move(edges), places, how),
                [&](const Tensor<T>& values) { put_into(values, places, detached(source), how); });
    };
    if constexpr (Tracked<Source>) {
      record(std::array{edge_of(target), edge_of(source)});
    } else {
      record(std::array{edge_of(target)});
    }
  }

  template <class T>
  static void require_rewritable(const char* operation, const Var<T, Level>& target) {
    const Edge edge = edge_of(target);
    if (edge.node->height() == 0) {
      fail(operation,
           "a leaf, or the argument of a transform, cannot be written; write a clone() of it, or "
           "its detach()");
    }
    if (may_repeat_elements(edge.window->layout)) {
      fail(operation, "cannot write a tracked view whose elements repeat: shape ", target.shape(),
           " has strides ", target.strides());
    }
  }

  /// Has `write` change the values of `target`, for which the node `next` then stands. Earlier
  /// nodes that need the old values take copies.
  template <class T>
  static void overwrite(const Var<T, Level>& target, Ref<Node> next, const auto& write) {
    const auto& state = Internals::state(target);
    if (Storage* storage = storage_of(state.value)) release_readers(*storage);
    write(state.value);
    state.history->node = std::move(next);
  }

  template <class X>
  static auto join(const X& x) {
    const auto& traced = Internals::state(x);
    using Values = decltype(traced.value);
    using Graph = decltype(traced.graph);
    static_assert(!Tracked<Values> && !std::same_as<Graph, Opaque>,
                  "weft: under nested transforms a scalar or Fixed argument cannot meet a tensor; "
                  "pass it as a tensor");
    static_assert(
        !std::same_as<Graph, NeedsTape>,
        "weft: the result of a taped() function cannot meet a tensor; call it under vmap()");
    return track(Tensor(traced.value), Ref<BridgeNode<Values, Graph>>::make(traced.graph));
  }

  template <class C>
  static C constant(const auto& x) {
    auto value = copy_as<Tensor<ElementOf<C>>>(x);
    return track(value, Ref<ConstantNode<ElementOf<C>>>::make(value.shape()));
  }

  template <class C>
  static C widen(C x) {
    return x;
  }

  template <class T>
  static Var<T, Level> track(Tensor<T> value, Ref<Node> node) {
    Ref<SharedLayout> window = node->whole();
    return Internals::make<Var<T, Level>>(std::move(value), HistoryHandle(std::move(node)),
                                          std::move(window));
  }

  template <InputSet Active>
  static auto edges_of(const auto& operands) {
    return with_members<Active>(operands,
                                [](const auto&... x) { return std::array{edge_of(x)...}; });
  }
};

}  // namespace detail

template <class Tag>
struct detail_abi::Reverse : detail::ReverseMode<Tag> {};

/// A tensor whose uses are recorded, so that `backward()` can find gradients, in PyTorch's style:
///
///     Var<float> w(weights);
///     Var loss = sum(square(w * x - y));
///     loss.backward();
///     weights -= 0.1 * w.grad();
///
/// Like a Tensor, it shares when copied, rebinds when assigned, and is written through its views.
template <class T, class Level>
class Var : public detail::Tracking<Var<T, Level>, T> {
 public:
  /// A leaf of shape [0].
  Var() : Var(Tensor<T>()) {}

  /// A leaf: the start of a graph. It shares the elements of `tensor`.
  WEFT_PER_TARGET explicit Var(const Tensor<T>& tensor)
      : Var(Level::track(tensor, detail::Ref<detail::LeafOf<T>>::make(tensor.shape()))) {
    if constexpr (std::same_as<Level, detail::Reverse<void>>) detail::leaf_of(*this).reserve();
  }

  WEFT_TRACKED_CONTAINER(Var)

  /// Adds the gradient of this scalar to the `grad()` of every leaf that it came from. The graph
  /// stays, so this may be called again.
  WEFT_PER_TARGET void backward() const {
    if (this->numel() != 1) {
      detail::fail("backward", "a gradient is taken of one number, not of shape ", this->shape());
    }
    backward(ones<T>(this->shape()));
  }

  /// The same for `sum(*this * cotangent)`.
  WEFT_PER_TARGET void backward(const Tensor<T>& cotangent) const {
    detail::BackwardPass pass;
    detail::send<detail::Working<T>>(detail::edge_of(*this), cotangent, pass);
    pass.run();
    detail::commit(pass);
  }

  /// What the backward passes since `zero_grad()` have added up to, for a leaf.
  WEFT_PER_TARGET Tensor<T> grad() const { return leaf("grad")->total(); }

  /// Forgets the gradient of a leaf.
  void zero_grad() const { leaf("zero_grad")->clear(); }

  /// Whether this was made from a plain tensor, and so keeps a gradient.
  bool is_leaf() const {
    const detail::Edge edge = detail::edge_of(*this);
    return edge.node->height() == 0 && edge.whole();
  }

  /// Exchanges what two Vars refer to.
  void swap(Var& other) noexcept { std::swap(state_, other.state_); }
  friend void swap(Var& a, Var& b) noexcept { a.swap(b); }

 private:
  friend detail::Internals;

  struct State {
    Tensor<T> value;
    detail::HistoryHandle history;
    detail::Ref<detail::SharedLayout> window;
  };

  explicit Var(State state) : state_(std::move(state)) {}

  detail::Ref<detail::LeafOf<T>> leaf(const char* operation) const {
    if (!is_leaf()) {
      detail::fail(
          operation,
          "only a Var made from a plain tensor keeps a gradient, and this one was computed");
    }
    return detail::Ref(static_cast<detail::LeafOf<T>*>(detail::edge_of(*this).node.get()));
  }

  bool all_layouts(const auto& test) const {
    return test(detail::Internals::layout(state_.value)) &&
           (!state_.window || test(state_.window->layout));
  }

  Var restride(detail::LayoutMap layout_map) const& {
    using namespace detail;
    Tensor<T> viewed = Internals::restride(state_.value, layout_map);
    if (!state_.history) return Var(viewed);
    const Layout window = layout_map.apply(state_.window->layout);
    require_within(window, state_.history->node->whole()->layout.footprint());
    return Var(State{std::move(viewed), state_.history, Ref<SharedLayout>::make(window)});
  }

  Var restride(detail::LayoutMap layout_map) && {
    const Var source = std::move(*this);
    return source.restride(layout_map);
  }

  template <class X>
  WEFT_PER_TARGET void write(const char* operation, X&& x) const {
    using namespace detail;
    require_fresh(operation, WEFT_FORWARD(x));
    Level::require_rewritable(operation, *this);
    const auto record = [&]<std::size_t Edges>(auto&& values, std::array<Edge, Edges> edges) {
      Level::overwrite(*this, Ref<WriteNode<T, Edges>>::make(std::move(edges)),
                       [&](const Tensor<T>& target) {
                         Internals::write(target, operation, WEFT_FORWARD(values));
                       });
    };
    if constexpr (!Tracked<X>) {
      record(WEFT_FORWARD(x), std::array{edge_of(*this)});
    } else {
      // The source gets a node of its own, but its values go straight to these elements.
      const auto source =
          as_type<T>(std::remove_cvref_t<decltype(attach_to_graph(x))>(attach_to_graph(x)));
      const Ref<Node> node = Level::statement_node(source, Layout::dense(operation, source.shape()),
                                                   nullptr, storage_of(state_.value));
      record(detached(source), std::array{edge_of(*this), Edge{node, node->whole()}});
    }
  }

  State state_;
};

template <Operand X>
Var(X&&) -> Var<detail::ElementOf<X>,
                std::conditional_t<detail::Tracked<X>, detail::LevelOf<X>, detail::Reverse<void>>>;

}  // namespace weft
