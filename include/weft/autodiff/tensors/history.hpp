// What the copies and views of a Var share.
//
// After `Var row = x[0]; x *= 2;`, the gradient of `row` must pass through the product too. So `x`
// and `row` do not hold their node themselves. They share a `History` that does.
#pragma once

#include <atomic>
#include <utility>

#include "weft/autodiff/tensors/graph.hpp"

namespace weft::detail {

/// The node of a tracked tensor's present values, which a write replaces.
struct History final : Shared {
  explicit History(Ref<Node> first) : node(std::move(first)) {}

  Ref<Node> node;
  std::atomic<bool> lost_first_handle{false};  // to an assignment
  std::atomic<bool> lost_a_handle{false};
};

/// One Var's reference to a history. It notes when it is rebound, so that an optimizer can
/// tell that it is left with a parameter which the model no longer uses.
class HistoryHandle {
 public:
  explicit HistoryHandle(Ref<Node> node)
      : history_(Ref<History>::make(std::move(node))), first_(true) {}

  HistoryHandle(const HistoryHandle& other) : history_(other.history_) {}
  HistoryHandle(HistoryHandle&& other) noexcept = default;
  ~HistoryHandle() = default;

  HistoryHandle& operator=(HistoryHandle other) noexcept {
    if (history_.get() == other.history_.get()) return *this;
    if (history_) {
      history_->lost_a_handle.store(true, std::memory_order_relaxed);
      if (first_) history_->lost_first_handle.store(true, std::memory_order_relaxed);
    }
    history_ = std::move(other.history_);
    first_ = other.first_;
    return *this;
  }

  History* operator->() const { return history_.get(); }
  explicit operator bool() const { return static_cast<bool>(history_); }

  /// Whether the variable that made this tensor, or the last other one that held it, has been
  /// rebound since `forget_rebinding`.
  bool was_left_behind() const {
    return history_->lost_first_handle || (history_->lost_a_handle && history_->owners() == 1);
  }

  void forget_rebinding() const { history_->lost_first_handle = history_->lost_a_handle = false; }

 private:
  Ref<History> history_;
  bool first_ = false;  // whether this is the handle that made the history, or was moved from it
};

}  // namespace weft::detail
