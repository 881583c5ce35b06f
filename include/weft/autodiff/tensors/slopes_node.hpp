// The node of a user's function whose slopes were taken in the forward pass; see captures.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "weft/autodiff/tensors/adjoint.hpp"
#include "weft/autodiff/tensors/captures.hpp"
#include "weft/loop/split.hpp"

namespace weft::detail {

/// The gradient of each argument is a sum of products of a stored slope with part of the cotangent.
template <class T>
class SlopesNode final : public NodeOf<T> {
 public:
  SlopesNode(const NodeLabel& label, const Shape& shape)
      : NodeOf<T>(shape, height_above(label.edges)),
        edges_(label.edges.begin(), label.edges.end()),
        label_{label.name, edges_, label.formula} {}

  /// Adds a product for edge `i`. `part` picks the cotangent for each element of `slope`.
  template <class S>
  void add_product(std::size_t i, const Tensor<S>& slope, const Layout& part) {
    using Scaled = Call<Mul, S, Input<S>, Input<S>>;
    static constexpr Call<Cast<Working<T>>, Working<T>, Scaled> formula{};
    slopes_.push_back({adjoint_kernel<2>(formula), Saved(slope), Ref<SharedLayout>::make(part), i});
  }

  NodeLabel label() const override { return label_; }

  void propagate(Gradients& gradients, BackwardPass& pass) const override {
    const ElementMover* mover = this->type().copying();
    for (const StoredSlope& each : slopes_) {
      const Layout& part = each.part->layout;
      const Port cotangent{gradients.own->data + part.offset() * mover->size, &part, mover,
                           Access::read};
      run_backward(each.kernel, {&each.slope, 1}, cotangent, {&edges_[each.edge], 1}, pass);
    }
  }

 private:
  struct StoredSlope {
    Kernel kernel;
    Saved slope;
    Ref<SharedLayout> part;
    std::size_t edge;
  };

  Vector<Edge> edges_;
  NodeLabel label_;
  Vector<StoredSlope> slopes_;
};

template <class F>
inline constexpr bool calls_user_function = false;
template <class Rule, class T, class Indices, class... Args>
inline constexpr bool calls_user_function<CallOf<Rule, T, Indices, Args...>> =
    IsMap<Rule> || (calls_user_function<Args> || ...);

/// A statement with a `map` in it. The gradients of its tracked inputs have the types `S`.
template <class F, InputSet Active, class... S>
class MapStatement final : public StatementNode<F, Active> {
  using T = typename F::value_type;
  using Shapes = std::array<Shape, sizeof...(S)>;

 public:
  using StatementNode<F, Active>::StatementNode;

  /// The node to record. That is `statement` itself if its function can safely be called again, and
  /// otherwise a node that holds its slopes.
  static Ref<Node> finish(Ref<MapStatement> statement) {
    if constexpr (!SelfContained<F> && !Complex<T> && !(Complex<S> || ...)) {
      if (statement->can_keep_slopes())
        return statement->slopes_node(std::index_sequence_for<S...>{});
    }
    statement->witness_ = statement->witness();
    return statement;
  }

  void propagate(Gradients& gradients, BackwardPass& pass) const override {
    if (witness() != witness_) fail_as_changed("map");
    StatementNode<F, Active>::propagate(gradients, pass);
  }

  bool propagate_in_place(const Port& /*gradient*/, BackwardPass& /*pass*/) const override {
    return false;
  }

 private:
  const Layout& space() const { return this->spread->layout; }

  /// A slope needs only the dimensions along which its input or the cotangent varies.
  Shapes slope_shapes() const {
    Shapes shapes;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      shapes[i] = distinct_part({nullptr, &space(), nullptr, Access::read}, space().shape());
      broadcast_into(shapes[i], this->edges[i].window->layout.shape());
    }
    return shapes;
  }

  /// The slopes of a sum over all pairs would need far more memory than the statement does.
  bool can_keep_slopes() const {
    Int held = std::max(this->whole()->layout.numel(), Int{1} << 18);
    for (const Edge& edge : this->edges) held = std::max(held, edge.window->layout.numel());
    const auto fits = [&](const Shape& shape) {
      return Layout::dense("map", shape).numel() <= 16 * held;
    };
    const Shapes shapes = slope_shapes();
    return std::all_of(shapes.begin(), shapes.end(), fits);
  }

  /// The gradients for a cotangent of ones over the first elements, which have `shape`.
  template <std::size_t... I>
  std::tuple<Tensor<S>...> slopes(const Shape& shape, const Shapes& shapes,
                                  std::index_sequence<I...> /*edges*/) const {
    const std::tuple<Tensor<S>...> totals{zeros<S>(shapes[I])...};
    if (space().numel() == 0) return totals;
    const Fixed<Working<T>> one(1);
    Port ports[max_ports];
    Port* next = ports;
    for (const Saved& input : this->saved) *next++ = input.port();
    *next++ = port_of(one);
    ((*next = port_of(std::get<I>(totals), Access::add), next++->mover = &adding<S>), ...);
    const Summation* const summations[] = {&gradient_type<S>.summation...};
    run_adjoint(adjoint_kernel<Active>(this->formula), shape, {ports, next}, summations);
    return totals;
  }

  Fingerprint witness() const {
    Shapes corners;
    corners.fill(corner_of(space().shape()));
    return fingerprint_of(slopes(corners[0], corners, std::index_sequence_for<S...>{}));
  }

  template <std::size_t... I>
  Ref<Node> slopes_node(std::index_sequence<I...> all) const {
    const Shapes shapes = slope_shapes();
    const auto totals = slopes(space().shape(), shapes, all);
    auto node = Ref<SlopesNode<T>>::make(this->label(), this->whole()->layout.shape());
    (node->add_product(I, std::get<I>(totals), Layout(shapes[I], space().strides(), 0)), ...);
    return node;
  }

  Fingerprint witness_ = 0;
};

}  // namespace weft::detail
