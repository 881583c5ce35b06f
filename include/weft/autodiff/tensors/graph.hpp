// The run-time graph of reverse mode: one node for each result that was materialized.
//
// A graph never changes once it is built. The gradients of a backward pass belong to its
// `BackwardPass`, so any number of threads may run passes over one graph at once.
//
//     Var h = tanh(matmul(x, w));  // a node for the product, and one for the statement
//     Var loss = sum(h[0] * h[1]);  // one more, with two edges to windows on the gradient of h
//
// `loss.backward()` gives the last node a gradient of 1. Each node then adds to the gradients at
// its edges, the latest first, until only the leaf `w` has one.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <string_view>
#include <utility>

#include "weft/autodiff/tensors/saved.hpp"
#include "weft/loop/drivers.hpp"
#include "weft/loop/overlap.hpp"
#include "weft/ops/create.hpp"
#include "weft/ops/reduce/sum.hpp"

#if !WEFT_COMPILED
#include "weft/loop/adjoint.hpp"
#endif

namespace weft::detail_abi {
WEFT_PER_PROGRAM inline constinit thread_local std::int64_t latest_height = 0;
}

namespace weft::detail {

struct SharedLayout final : Shared {
  explicit SharedLayout(const Layout& arrangement) : layout(arrangement) {}
  Layout layout;
};

class BackwardPass;
struct Edge;

/// One operation of a formula, which lists them in postfix order.
struct Term {
  std::string_view name;
  std::size_t arity;
  enum class Kind : std::uint8_t { operation, constant, plain, tracked } kind;
};

/// What a node did, for pictures of the graph.
struct NodeLabel {
  std::string_view name;
  std::span<const Edge> edges = {};
  std::span<const Term> formula = {};  // whose tracked inputs are the edges
};

/// What a backward pass must know about the elements of a gradient, whose type has been erased.
struct GradientType {
  const ElementMover* adding;
  Summation summation;

  const ElementMover* copying() const { return summation.fold->mover; }
};

template <class G>
inline constexpr GradientType gradient_type{&adding<G>,
                                            {fold_kernel<Sum>(plain_input<G>), &fold_of<Sum, G>}};

/// What a backward pass has collected for a node: one contiguous gradient or, for a call, one for
/// each result. Nothing else can see them, so they may be written and handed on.
struct Gradients {
  Ref<Header> own;
  Vector<Ref<Header>> of_results;
};

/// A result whose gradient is collected and then passed to what it came from.
class Node : public Shared {
 public:
  /// Destroys a chain of any length without recursion: nodes that die meanwhile wait in a list.
  static void destroy(Node* node) noexcept {
    static constinit thread_local Node* waiting = nullptr;
    static constinit thread_local bool busy = false;
    node->next_to_destroy_ = std::exchange(waiting, node);
    if (std::exchange(busy, true)) return;
    while (waiting) Shared::destroy(std::exchange(waiting, waiting->next_to_destroy_));
    busy = false;
  }

  const Ref<SharedLayout>& whole() const { return whole_; }

  /// The node's place in the order of a backward pass. It is greater than that of any node that
  /// this came from, or that this thread made earlier. Leaves have height 0.
  Int height() const { return height_; }

  const GradientType& type() const { return *type_; }

  virtual NodeLabel label() const = 0;

  /// Adds to the gradients of the nodes that this one came from.
  virtual void propagate(Gradients& gradients, BackwardPass& pass) const = 0;

  /// The same for a gradient that lies elsewhere, if this node can read it there.
  virtual bool propagate_in_place(const Port& /*gradient*/, BackwardPass& /*pass*/) const {
    return false;
  }

 protected:
  Node(Ref<SharedLayout> layout, Int above, const GradientType& elements)
      : whole_(std::move(layout)), height_(above), type_(&elements) {}

 private:
  Ref<SharedLayout> whole_;
  Int height_;
  const GradientType* type_;
  Node* next_to_destroy_ = nullptr;
};

/// Where the gradient of a tracked tensor goes. A view has a window on the gradient of its base, so
/// it needs no node, and costs only its own elements.
struct Edge {
  Ref<Node> node;
  Ref<SharedLayout> window;

  bool whole() const { return window.get() == node->whole().get(); }

  /// Whether the window has each element once, in any arrangement.
  bool exhaustive() const {
    return whole() || (window->layout.numel() == node->whole()->layout.numel() &&
                       !may_repeat_elements(window->layout));
  }
};

inline Int height_above(std::span<const Edge> edges) {
  for (const Edge& edge : edges) latest_height = std::max(latest_height, edge.node->height());
  return ++latest_height;
}

/// The layout of a new result. Long loops keep making results of one shape, so they share it.
inline Ref<SharedLayout> share_layout(const Layout& layout, std::span<const Edge> edges) {
  for (const Edge& edge : edges) {
    const Ref<SharedLayout>& whole = edge.node->whole();
    if (layout.dense_key() != 0 && whole->layout.dense_key() == layout.dense_key()) return whole;
  }
  return Ref<SharedLayout>::make(layout);
}

/// One backward pass. The highest node goes first, so each has its whole gradient before it passes
/// it on. The gradients of the leaves stay in the pass, until they are taken or committed.
class BackwardPass {
 public:
  /// What has been collected for `node` so far. The node must live until it has propagated.
  WEFT_NOINLINE Gradients& gradients_of(Node* node) {
    const auto place = waiting_.lower_bound(node);
    if (place != waiting_.end() && place->first == node) return place->second;
    if (!spare_) return waiting_.try_emplace(place, node)->second;
    spare_.key() = node;
    return waiting_.insert(place, std::move(spare_))->second;
  }

  /// The window of the gradient at `edge`, to be added to. If there is none yet and the caller
  /// `covers` it all, it is to be written instead.
  WEFT_NOINLINE Port open(const Edge& edge, bool covers) {
    const GradientType& type = edge.node->type();
    Ref<Header>& gradient = gradients_of(edge.node.get()).own;
    const bool writes = covers && !gradient;
    if (!gradient) {
      gradient = allocate_storage(edge.node->whole()->layout, type.adding->size);
      if (!writes) type.summation.fold->reset(gradient->data, gradient->layout.numel());
    }
    const Layout& window = edge.window->layout;
    return {gradient->data + window.offset() * type.adding->size, &window,
            writes ? type.copying() : type.adding, writes ? Access::write : Access::add};
  }

  /// Adds a whole gradient that nobody else can see, which costs nothing if it is the first.
  template <class G>
  void adopt(Node* node, Tensor<G> gradient) {
    Ref<Header>& total = gradients_of(node).own;
    if (total) gradient += Internals::make<Tensor<G>>(total);
    total = std::move(Internals::state(gradient));
  }

  /// Passes the gradients on until only leaves have any. More may then be sent, and run.
  WEFT_NOINLINE void run() {
    while (!waiting_.empty() && waiting_.begin()->first->height() > 0) {
      spare_ = waiting_.extract(waiting_.begin());
      const Node* node = spare_.key();
      Gradients gradients = std::move(spare_.mapped());
      node->propagate(gradients, *this);
    }
  }

  /// Removes the gradient of a leaf, and gives it. That of one that was not reached is zero.
  template <class G>
  Tensor<G> take(Node* leaf) {
    const auto entry = waiting_.extract(leaf);
    if (!entry) return zeros<G>(leaf->whole()->layout.shape());
    return Internals::make<Tensor<G>>(std::move(entry.mapped().own));
  }

  /// Calls `visit(leaf, gradient)` for each leaf that was reached.
  void for_each_leaf(const auto& visit) {
    for (auto& [leaf, gradients] : waiting_) visit(*leaf, gradients.own);
  }

 private:
  struct HighestFirst {
    bool operator()(const Node* a, const Node* b) const {
      return a->height() != b->height() ? a->height() > b->height() : std::less<>()(a, b);
    }
  };

  using Waiting =
      std::map<Node*, Gradients, HighestFirst, Allocator<std::pair<Node* const, Gradients>>>;

  Waiting waiting_;
  Waiting::node_type spare_;  // the entry of the latest node, which the next one reuses
};

/// A node whose result has elements of type `T`. Gradients of 16-bit reals add up in `float`.
template <class T>
class NodeOf : public Node {
 protected:
  NodeOf(Ref<SharedLayout> layout, Int above)
      : Node(std::move(layout), above, gradient_type<Working<T>>) {}
  NodeOf(const Shape& shape, Int above)
      : NodeOf(Ref<SharedLayout>::make(Layout::dense("backward", shape)), above) {}

  static Tensor<Working<T>> take_own(Gradients& gradients) {
    return Internals::make<Tensor<Working<T>>>(std::move(gradients.own));
  }
};

/// Plain values in a tracked container. Their gradient goes nowhere.
template <class T>
class ConstantNode final : public NodeOf<T> {
 public:
  explicit ConstantNode(const Shape& shape) : NodeOf<T>(shape, height_above({})) {}

  NodeLabel label() const override { return {"constant"}; }
  void propagate(Gradients& /*gradients*/, BackwardPass& /*pass*/) const override {}
};

}  // namespace weft::detail
