// The nodes of a tracked tensor after some of its elements were written.
//
// The gradient of the whole tensor is handed on to its previous version, so a write costs only the
// elements that it touched. Nodes that read that version are older, and add to it afterwards.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "weft/autodiff/tensors/adjoint.hpp"
#include "weft/ops/index/places.hpp"

namespace weft::detail {

template <class G>
View<G> window_of(const Tensor<G>& gradient, const Edge& edge) {
  const Layout& window = edge.window->layout;
  return Internals::make<View<G>>(data_of(gradient) + window.offset(), window);
}

/// The first edge leads to the previous values, through the window that was written, and the
/// second, if any, to what was written there.
template <class T, std::size_t Edges>
class WriteNode final : public NodeOf<T> {
 public:
  explicit WriteNode(std::array<Edge, Edges> edges)
      : NodeOf<T>(edges[0].node->whole(), height_above(edges)), edges_(std::move(edges)) {}

  NodeLabel label() const override { return {"write", edges_}; }

  void propagate(Gradients& gradients, BackwardPass& pass) const override {
    auto gradient = this->take_own(gradients);
    const auto written = window_of(gradient, edges_[0]);
    if constexpr (Edges > 1) {
      if (!is_apart(*edges_[1].node) ||
          !edges_[1].node->propagate_in_place(port_of(written), pass)) {
        run_backward(adjoint_kernel<1>(plain_input<Working<T>>), {}, port_of(written),
                     {&edges_[1], 1}, pass);
      }
    }
    if (edges_[0].whole()) return;
    written.zero_();
    pass.adopt(edges_[0].node.get(), std::move(gradient));
  }

 private:
  /// Whether the `source` has the shape of the window and does not read the previous values, so
  /// that it may take its gradient from the window before that is handed on.
  bool is_apart(const Node& source) const {
    for (const Edge& edge : source.label().edges) {
      if (edge.node.get() == edges_[0].node.get()) return false;
    }
    return source.whole()->layout.shape() == edges_[0].window->layout.shape();
  }

  std::array<Edge, Edges> edges_;
};

/// The same for a write at `places` within that window.
template <class T, std::size_t Edges>
class PutNode final : public NodeOf<T> {
 public:
  PutNode(std::array<Edge, Edges> edges, Places places, PutMode how)
      : NodeOf<T>(edges[0].node->whole(), height_above(edges)),
        edges_(std::move(edges)),
        places_(std::move(places)),
        how_(how) {}

  NodeLabel label() const override { return {"put", edges_}; }

  void propagate(Gradients& gradients, BackwardPass& pass) const override {
    auto gradient = this->take_own(gradients);
    [[maybe_unused]] auto taken = take_elements(window_of(gradient, edges_[0]), places_, how_);
    if constexpr (Edges > 1) send<Working<T>>(edges_[1], std::move(taken), pass);
    pass.adopt(edges_[0].node.get(), std::move(gradient));
  }

 private:
  std::array<Edge, Edges> edges_;
  Places places_;
  PutMode how_;
};

}  // namespace weft::detail
