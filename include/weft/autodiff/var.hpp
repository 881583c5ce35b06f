// Reverse mode on tensors.
#pragma once

#include <array>
#include <concepts>
#include <type_traits>
#include <utility>

#include "weft/autodiff/adjoint.hpp"
#include "weft/autodiff/tracked.hpp"

namespace weft {
namespace detail {

template <class T, class Level>
struct Traits<Var<T, Level>> : Description<Role::container, T, Level> {};

/// The level of reverse mode. `Tag` tells one transform from another, and is void for a user's
/// `Var`.
template <class Tag>
struct Reverse {
  /// Runs `evaluate` on the values of `x`, and records how to take the gradient back. `evaluate`
  /// gives those values, or their sums if `spread` lays the result back over them.
  template <class X>
  static auto statement(const X& x, const auto& evaluate, const Layout* spread) {
    using T = ElementOf<X>;
    const auto& leaves = leaves_of(x);
    const auto formula = formula_of<T>(x);
    constexpr InputSet active = tracked_inputs<std::remove_cvref_t<decltype(leaves)>>;
    using Statement = StatementNode<std::remove_const_t<decltype(formula)>, active>;

    Tensor<T> value = evaluate(detached(x));
    auto saved = with_members<Statement::needs>(
        leaves, [](const auto&... leaf) { return typename Statement::Inputs{Saved(leaf)...}; });
    return track(value, Ref<Statement>::make(formula, std::move(saved), edges_of<active>(leaves),
                                             Internals::layout(value), spread));
  }

  template <class Primitive, class... X>
  static auto primitive(const Primitive& operation, const X&... x) {
    constexpr InputSet active = tracked_inputs<Tuple<X...>>;
    auto value = operation.value(detached(x)...);
    using Step = PrimitiveNode<Primitive, active, ElementOf<decltype(value)>, ElementOf<X>...>;
    return track(value, Ref<Step>::make(operation, edges_of<active>(Tuple<const X&...>{{x}...}),
                                        value, x...));
  }

 private:
  template <InputSet Active>
  static auto edges_of(const auto& operands) {
    return with_members<Active>(
        operands, [](const auto&... x) { return std::array{Internals::state(x).edge...}; });
  }

  template <class T>
  static Var<T, Reverse> track(Tensor<T>& value, Ref<Node> node) {
    return Internals::make<Var<T, Reverse>>(std::move(value), edge_to(std::move(node)));
  }
};

}  // namespace detail

/// A tensor whose uses are recorded, so that `backward()` can find gradients, in PyTorch's style:
///
///     Var<float> w(weights);
///     Var loss = sum(square(w * x - y));
///     loss.backward();
///     weights -= 0.1 * w.grad();
///
/// Like a Tensor, it shares when copied and rebinds when assigned.
template <class T, class Level>
class Var : public detail::Tracking<Var<T, Level>, T> {
 public:
  /// A leaf of shape [0].
  Var() : Var(Tensor<T>()) {}
  Var(const Var&) = default;
  Var(Var&&) noexcept = default;
  ~Var() = default;

  /// A leaf: the start of a graph. It shares the elements of `tensor`.
  explicit Var(const Tensor<T>& tensor)
      : state_{tensor, detail::edge_to(detail::Ref<detail::Leaf<T>>::make(tensor.shape()))} {}

  /// Computes a tracked expression.
  template <detail::TrackedAt<T, Level> X>
    requires(!std::same_as<std::remove_cvref_t<X>, Var>)
  Var(X&& x) : Var(detail::computed_as<T>(WEFT_FORWARD(x))) {}

  Var& operator=(const Var&) & = default;
  Var& operator=(Var&&) & noexcept = default;

  /// Adds the gradient of this scalar to the `grad()` of every leaf that it came from. The graph
  /// stays, so this may be called again.
  void backward() const {
    if (this->numel() != 1) {
      detail::fail("backward", "a gradient is taken of one number, not of shape ", this->shape());
    }
    backward(ones<T>(this->shape()));
  }

  /// The same for `sum(*this * cotangent)`.
  void backward(const Tensor<T>& cotangent) const {
    if (cotangent.shape() != this->shape()) {
      detail::fail("backward", "the cotangent has shape ", cotangent.shape(), ", and the value ",
                   this->shape());
    }
    detail::Walk walk;
    detail::send(state_.edge, cotangent, walk);
    walk.run();
  }

  /// What the backward passes since `zero_grad()` have added up to, for a leaf.
  Tensor<T> grad() const { return leaf("grad").total(); }

  /// Forgets the gradient of a leaf.
  void zero_grad() const { leaf("zero_grad").clear(); }

  /// Whether this was made from a plain tensor, and so keeps a gradient.
  bool is_leaf() const { return state_.edge.node->height() == 0 && state_.edge.whole(); }

 private:
  friend detail::Internals;

  struct State {
    Tensor<T> value;
    detail::Edge edge;
  };

  explicit Var(State state) : state_(std::move(state)) {}

  detail::Leaf<T>& leaf(const char* operation) const {
    if (!is_leaf()) {
      detail::fail(
          operation,
          "only a Var made from a plain tensor keeps a gradient, and this one was computed");
    }
    return static_cast<detail::Leaf<T>&>(*state_.edge.node.get());
  }

  bool all_layouts(const auto& test) const {
    return test(detail::Internals::layout(state_.value)) && test(state_.edge.window->layout);
  }

  Var restride(detail::Arrangement arrangement) const {
    using namespace detail;
    Tensor<T> viewed = Internals::restride(state_.value, arrangement);
    const Layout window = arrangement.apply(state_.edge.window->layout);
    require_within(window, state_.edge.node->whole()->layout.footprint());
    return Var(State{std::move(viewed), {state_.edge.node, Ref<SharedLayout>::make(window)}});
  }

  State state_;
};

template <Operand X>
Var(X&&) -> Var<detail::ElementOf<X>,
                std::conditional_t<detail::Tracked<X>, detail::LevelOf<X>, detail::Reverse<void>>>;

}  // namespace weft
