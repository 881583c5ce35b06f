// Reverse mode on tensors.
#pragma once

#include <array>
#include <concepts>
#include <type_traits>
#include <utility>

#include "weft/autodiff/adjoint.hpp"
#include "weft/autodiff/traced.hpp"
#include "weft/autodiff/tracked.hpp"

namespace weft {
namespace detail {

/// Where the gradient of a `Var`'s present values goes.
template <class T, class Level>
Edge edge_of(const Var<T, Level>& x) {
  const auto& state = Internals::state(x);
  return {state.history->node, state.window};
}

/// Where a traced value meets a tensor: the run-time graph ends in the one that is a type.
template <class Values, class Graph>
class BridgeNode final : public NodeOf<ElementOf<Values>> {
 public:
  explicit BridgeNode(const Graph& graph)
      : BridgeNode::NodeOf(Values::shape(), height_above({})), graph_(graph) {}
  Outline outline() const override { return {"fixed"}; }

 private:
  void propagate(Walk& /*walk*/) override { graph_(Values(this->gradient_)); }

  Graph graph_;
};

/// The level of reverse mode. `Tag` tells one transform from another, and is void for a user's
/// `Var`.
template <class Tag>
struct ReverseMode {
  using Level = Reverse<Tag>;

  /// Runs `evaluate` on the values of `x`, and records how to take the gradient back. `evaluate`
  /// gives those values, or their sums if `spread` lays the result back over them.
  template <class X>
  static auto statement(const X& x, const auto& evaluate, const Layout* spread,
                        const Storage* doomed = nullptr) {
    using T = ElementOf<X>;
    const auto& leaves = leaves_of(x);
    const auto formula = formula_of<T>(x);
    constexpr InputSet active = tracked_inputs<Level, std::remove_cvref_t<decltype(leaves)>>;
    using Statement = StatementNode<std::remove_const_t<decltype(formula)>, active>;

    Tensor<T> value = evaluate(detached(x));
    auto saved = with_members<Statement::needs>(leaves, [&](const auto&... leaf) {
      return typename Statement::Inputs{Saved(leaf, doomed)...};
    });
    auto node = Ref<Statement>::make(formula, std::move(saved), edges_of<active>(leaves),
                                     Internals::layout(value), spread);
    return track(std::move(value), std::move(node));
  }

  template <class Primitive, class... X>
  static auto primitive(const Primitive& operation, const X&... x) {
    constexpr InputSet active = tracked_inputs<Level, Tuple<X...>>;
    const auto value = operation.value(detached(x)...);
    using Step = PrimitiveNode<Primitive, active, ElementOf<decltype(value)>, ElementOf<X>...>;
    return track(value, Ref<Step>::make(operation, edges_of<active>(Tuple<const X&...>{{x}...}),
                                        value, x...));
  }

  template <class X>
  static auto join(const X& x) {
    const auto& traced = Internals::state(x);
    using Values = decltype(traced.value);
    using Graph = decltype(traced.graph);
    static_assert(!Tracked<Values> && !std::same_as<Graph, Opaque>,
                  "weft: under nested transforms a scalar or Fixed argument cannot meet a tensor; "
                  "pass it as a tensor");
    return track(Tensor(traced.value), Ref<BridgeNode<Values, Graph>>::make(traced.graph));
  }

  template <class C>
  static C constant(const auto& x) {
    auto value = lifted<Tensor<ElementOf<C>>>(x);
    return track(value, Ref<ConstantNode<ElementOf<C>>>::make(value.shape()));
  }

  template <class C>
  static C widen(C x) {
    return x;
  }

  template <class T>
  static Var<T, Level> track(Tensor<T> value, Ref<Node> node) {
    Ref<SharedLayout> window = node->whole();
    return Internals::make<Var<T, Level>>(std::move(value), Ref<History>::make(std::move(node)),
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
      : Var(Level::track(tensor, detail::Ref<detail::Leaf<T>>::make(tensor.shape()))) {
    if constexpr (std::same_as<Level, detail::Reverse<void>>) leaf("Var").reserve();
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
    detail::Walk walk;
    detail::send(detail::edge_of(*this), cotangent, walk);
    walk.run();
  }

  /// What the backward passes since `zero_grad()` have added up to, for a leaf.
  WEFT_PER_TARGET Tensor<T> grad() const { return leaf("grad").total(); }

  /// Forgets the gradient of a leaf.
  void zero_grad() const { leaf("zero_grad").clear(); }

  /// Whether this was made from a plain tensor, and so keeps a gradient.
  bool is_leaf() const { return node().height() == 0 && detail::edge_of(*this).whole(); }

 private:
  friend detail::Internals;

  struct State {
    Tensor<T> value;
    detail::Ref<detail::History> history;
    detail::Ref<detail::SharedLayout> window;
  };

  explicit Var(State state) : state_(std::move(state)) {}

  detail::Node& node() const { return *state_.history->node.get(); }

  detail::Leaf<T>& leaf(const char* operation) const {
    if (!is_leaf()) {
      detail::fail(
          operation,
          "only a Var made from a plain tensor keeps a gradient, and this one was computed");
    }
    return static_cast<detail::Leaf<T>&>(node());
  }

  bool all_layouts(const auto& test) const {
    return test(detail::Internals::layout(state_.value)) && test(state_.window->layout);
  }

  Var restride(detail::Arrangement arrangement) const& {
    using namespace detail;
    Tensor<T> viewed = Internals::restride(state_.value, arrangement);
    const Layout window = arrangement.apply(state_.window->layout);
    require_within(window, node().whole()->layout.footprint());
    return Var(State{std::move(viewed), state_.history, Ref<SharedLayout>::make(window)});
  }

  Var restride(detail::Arrangement arrangement) && {
    const Var source = std::move(*this);
    return source.restride(arrangement);
  }

  template <class X>
  WEFT_PER_TARGET void write(const char* operation, X&& x) const {
    using namespace detail;
    require_fresh(operation, WEFT_FORWARD(x));
    if (node().height() == 0) {
      fail(operation,
           "a leaf, or the argument of a transform, cannot be written; write a clone() of it, or "
           "its detach()");
    }
    if (may_repeat_elements(state_.window->layout)) {
      fail(operation, "cannot write a tracked view whose elements repeat: shape ", this->shape(),
           " has strides ", this->strides());
    }
    if constexpr (!Tracked<X>) {
      overwrite(operation, WEFT_FORWARD(x), std::array{edge_of(*this)});
    } else {
      // The source becomes a node of its own, which copies whatever it needs of these elements.
      const auto evaluate = [&](const auto& plain) { return materialize(operation, plain); };
      const auto source = Level::statement(joined(x), evaluate, nullptr, storage_of(state_.value));
      const Var same_type = source;
      overwrite(operation, same_type.state_.value, std::array{edge_of(*this), edge_of(same_type)});
    }
  }

  template <std::size_t Edges>
  void overwrite(const char* operation, auto&& values,
                 std::array<detail::Edge, Edges> edges) const {
    auto next = detail::Ref<detail::WriteNode<T, Edges>>::make(std::move(edges));
    detail::Internals::write(state_.value, operation, WEFT_FORWARD(values));
    state_.history->node = std::move(next);
  }

  State state_;
};

template <Operand X>
Var(X&&) -> Var<detail::ElementOf<X>,
                std::conditional_t<detail::Tracked<X>, detail::LevelOf<X>, detail::Reverse<void>>>;

}  // namespace weft
