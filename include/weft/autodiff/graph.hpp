// The run-time graph of reverse mode: one node for each result that was materialized.
#pragma once

#include <algorithm>
#include <memory_resource>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/loop/accumulate.hpp"
#include "weft/ops/create.hpp"
#include "weft/ops/reduce/sum.hpp"

namespace weft::detail_abi {
WEFT_PER_PROGRAM inline constinit thread_local std::int64_t latest_height = 0;
}

namespace weft::detail {

struct SharedLayout final : Shared {
  explicit SharedLayout(const Layout& arrangement) : layout(arrangement) {}
  Layout layout;
};

class Walk;
struct Edge;

/// One operation of a formula, which lists them in postfix order.
struct Term {
  std::string_view name;
  std::size_t arity;
  enum class Kind : std::uint8_t { operation, constant, plain, tracked } kind;
};

/// What a node did, for pictures of the graph.
struct Outline {
  std::string_view name;
  std::span<const Edge> edges = {};
  std::span<const Term> formula = {};  // whose tracked inputs are the edges
};

/// A result whose gradient, which is contiguous, is collected and then passed to what it came from.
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

  /// More than that of any node that this came from, or that this thread made earlier. Leaves have
  /// height 0.
  Int height() const { return height_; }

  virtual Outline outline() const = 0;
  virtual bool has_gradient() const = 0;

  /// The `window` of the gradient, to be added to. If there is none yet and the caller `covers` it
  /// all, it is to be written instead.
  virtual Port open(const Layout& window, bool covers) = 0;
  virtual const Summation& summation() const = 0;

 protected:
  Node(Ref<SharedLayout> layout, Int above) : whole_(std::move(layout)), height_(above) {}

 private:
  friend Walk;

  virtual void propagate(Walk& walk) = 0;
  virtual void drop_gradient() = 0;

  Ref<SharedLayout> whole_;
  Int height_;
  Node* next_to_destroy_ = nullptr;
  bool queued_ = false;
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
/// it on, and the leaves go last, so a pass that fails changes none of them.
class Walk {
 public:
  Walk() = default;
  Walk(const Walk&) = delete;
  Walk& operator=(const Walk&) = delete;
  ~Walk() {
    if (current_) release(current_);
    for (Node* node : heap_) release(node);
  }

  /// To be called before anything is added to the gradient of `node`.
  void reach(Node* node) {
    if (node->queued_) return;
    heap_.push_back(node);
    node->queued_ = true;
    std::push_heap(heap_.begin(), heap_.end(), lower);
  }

  WEFT_NOINLINE void run() {
    while (!heap_.empty()) {
      std::pop_heap(heap_.begin(), heap_.end(), lower);
      current_ = heap_.back();
      heap_.pop_back();
      if (current_->has_gradient()) current_->propagate(*this);
      release(std::exchange(current_, nullptr));
    }
  }

 private:
  static bool lower(const Node* a, const Node* b) { return a->height() < b->height(); }

  static void release(Node* node) {
    node->drop_gradient();
    node->queued_ = false;
  }

  Scratch<512> scratch_;
  std::pmr::vector<Node*> heap_{&scratch_};
  Node* current_ = nullptr;
};

/// A node whose result has elements of type `T`.
template <class T>
class NodeOf : public Node {
 public:
  bool has_gradient() const override { return static_cast<bool>(Internals::state(gradient_)); }

  Port open(const Layout& window, bool covers) final {
    const bool writes = covers && !has_gradient();
    const Shape& shape = whole()->layout.shape();
    if (!has_gradient()) gradient_ = writes ? empty<T>(shape) : zeros<T>(shape);
    return {reinterpret_cast<std::byte*>(gradient_.data() + window.offset()), &window,
            writes ? &copying<sizeof(T)> : &adding<T>, writes ? Access::write : Access::add};
  }

  const Summation& summation() const final {
    static constexpr Input<T> terms;
    static constexpr Summation summation{fold_kernel<Sum>(terms), &fold_of<Sum, T>};
    return summation;
  }

  /// Adds a whole gradient that nobody else can see, which costs nothing if it is the first.
  void adopt(Tensor<T> gradient) {
    if (has_gradient()) gradient += gradient_;
    gradient_ = std::move(gradient);
  }

 protected:
  using Node::Node;
  NodeOf(const Shape& shape, Int above)
      : Node(Ref<SharedLayout>::make(Layout::dense("backward", shape)), above) {}

  Tensor<T> gradient_;

 private:
  void drop_gradient() override { gradient_ = {}; }
};

/// A tensor that the user asked to track. It keeps the total of all backward passes, in the
/// resource that it came from itself, since it may outlast the arena of a pass.
template <class T>
class Leaf final : public NodeOf<T> {
 public:
  explicit Leaf(const Shape& shape) : NodeOf<T>(shape, 0) {}

  Outline outline() const override { return {"leaf"}; }

  /// Sets memory aside now, so that no pass has to ask that resource for any.
  void reserve() { total_ = empty<T>(this->whole()->layout.shape()); }

  const Tensor<T>& total() {
    if (cleared_) {
      make_private();
      total_.zero_();
      cleared_ = false;
    }
    return total_;
  }

  /// Whether a pass has come here since `clear`.
  bool reached() const { return reached_; }

  void clear() {
    cleared_ = true;
    reached_ = false;
  }

 private:
  void make_private() {
    const MemoryScope home(this->resource());
    if (!Internals::is_private(total_)) reserve();
  }

  void propagate(Walk& /*walk*/) override {
    if (!cleared_) {
      const MemoryScope home(this->resource());
      total_ = total_ + this->gradient_;
    } else if (Internals::state(this->gradient_)->storage->resource() == this->resource()) {
      total_.swap(this->gradient_);
    } else {
      make_private();
      total_.copy_(this->gradient_);
    }
    cleared_ = false;
    reached_ = true;
  }

  Tensor<T> total_;
  bool cleared_ = true;  // whether the total stands for zeros, whatever it holds
  bool reached_ = false;
};

/// Plain values in a tracked container. Their gradient goes nowhere.
template <class T>
class ConstantNode final : public NodeOf<T> {
 public:
  explicit ConstantNode(const Shape& shape) : NodeOf<T>(shape, height_above({})) {}
  Outline outline() const override { return {"constant"}; }

 private:
  void propagate(Walk& /*walk*/) override {}
};

/// What a tracked tensor and all its views share: the node of their present values, which a write
/// replaces.
struct History final : Shared {
  explicit History(Ref<Node> first) : node(std::move(first)) {}
  Ref<Node> node;
};

}  // namespace weft::detail
