// The start of a graph: a tensor that the user asked to track, and the total of its gradients.
#pragma once

#include <atomic>
#include <mutex>
#include <utility>

#include "weft/autodiff/tensors/graph.hpp"
#include "weft/ops/pointwise/compare.hpp"
#include "weft/ops/pointwise/select.hpp"

namespace weft::detail {

/// `precise` is a `float` copy of the 16-bit tensor `rounded`, with more digits. This gives that
/// copy, except where someone has changed `rounded` since, and there the new value.
template <class T>
auto unrounded(const Tensor<T>& rounded, const Tensor<float>& precise) {
  return where(cast<T>(precise) == rounded, precise, rounded);
}

/// A leaf keeps its total in the resource that it came from, since it may outlast the arena of a
/// pass. Threads may add to the total and read it at once.
class Leaf : public Node {
 public:
  NodeLabel label() const final { return {"leaf"}; }
  void propagate(Gradients& /*gradients*/, BackwardPass& /*pass*/) const final {}

  /// Gets the memory that `add` will need, and changes nothing that can be seen.
  virtual void prepare_for(const Header& gradient) = 0;
  virtual void add(Ref<Header> gradient) = 0;

  /// Whether a pass has come here since `clear`.
  bool reached() const { return reached_; }

  void clear() {
    const std::lock_guard lock(mutex_);
    cleared_ = true;
    reached_ = false;
  }

  Origin origin = Origin::leaf;

 protected:
  Leaf(const Shape& shape, const GradientType& elements)
      : Node(Ref<SharedLayout>::make(Layout::dense("backward", shape)), 0, elements) {}

  std::mutex mutex_;
  bool cleared_ = true;  // whether the total stands for zeros, whatever it holds
  std::atomic<bool> reached_{false};
};

template <class T>
class LeafOf final : public Leaf {
  using G = Working<T>;

 public:
  explicit LeafOf(const Shape& shape) : Leaf(shape, gradient_type<G>) {}

  /// Makes sure that the next total has a place of its own. A total that was handed out stays as it
  /// is, so the next one then goes to `spare_`.
  void reserve() {
    const MemoryScope home(resource());
    const Shape& shape = whole()->layout.shape();
    if (!Internals::state(total_)) total_ = empty<T>(shape);
    if (!Internals::is_private(total_) && !Internals::state(spare_)) spare_ = empty<T>(shape);
    if (Narrow<T> && !Internals::state(precise_)) precise_ = zeros<G>(shape);
  }

  Tensor<T> total() {
    const std::lock_guard lock(mutex_);
    if (cleared_) replace_total(T{});
    return total_;
  }

  void prepare_for(const Header& gradient) override {
    const std::lock_guard lock(mutex_);
    if (!can_keep(gradient)) reserve();
  }

  void add(Ref<Header> header) override {
    const std::lock_guard lock(mutex_);
    const bool keeps = can_keep(*header);
    auto gradient = Internals::make<Tensor<G>>(std::move(header));
    if constexpr (Narrow<T>) {
      reserve();
      if (!cleared_) gradient += unrounded(total_, precise_);
      replace_total(precise_.copy_(gradient));
    } else {
      if (!cleared_) gradient += total_;
      keeps ? total_.swap(gradient) : replace_total(gradient);
    }
    cleared_ = false;
    reached_ = true;
  }

 private:
  bool can_keep(const Header& gradient) const {
    return !Narrow<T> && gradient.storage->resource() == resource();
  }

  void replace_total(const auto& values) {
    reserve();
    if (!Internals::is_private(total_)) total_ = std::move(spare_);
    total_.copy_(values);
    cleared_ = false;
  }

  Tensor<T> total_;
  Tensor<T> spare_;
  Tensor<G> precise_;  // for 16-bit reals
};

/// Adds the gradients of a finished pass to the totals of its leaves: to all of them or, if memory
/// runs out, to none.
inline void commit(BackwardPass& pass) {
  pass.for_each_leaf([](Node& leaf, const Ref<Header>& gradient) {
    static_cast<Leaf&>(leaf).prepare_for(*gradient);
  });
  pass.for_each_leaf(
      [](Node& leaf, Ref<Header>& gradient) { static_cast<Leaf&>(leaf).add(std::move(gradient)); });
}

}  // namespace weft::detail
