// The adjoint loop of a fused statement, and the node that runs it.
//
// `Var y = a * b + 1` runs its usual kernel, and leaves a `StatementNode` with the formula, the
// values that its slopes read, and an edge for each tracked input. In the backward pass, one loop
// reads the cotangent of `y`, and adds to the gradients of `a` and `b`.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <span>
#include <utility>

#include "weft/autodiff/tensors/derivative.hpp"
#include "weft/autodiff/tensors/graph.hpp"
#include "weft/autodiff/tensors/leaf.hpp"
#include "weft/autodiff/tensors/saved.hpp"

namespace weft::detail {

/// The values of a container, tracked or not. Those in the `doomed` storage are about to be
/// written.
template <class X>
Saved save(const X& x, const Storage* doomed = nullptr) {
  const Tensor<ElementOf<X>> values = detached(x);
  Origin origin = doomed && storage_of(values) == doomed ? Origin::doomed : Origin::value;
  if constexpr (Tracked<X>) {
    const auto& history = Internals::state(x).history;
    if (history && history->node->height() == 0)
      origin = static_cast<const Leaf&>(*history->node).origin;
  }
  return Saved(values, origin);
}

template <class F, InputSet Active>
using Adjoint = Derivative<F, Active, false, lanes_for<F, typename F::value_type>>;

/// Its streams are the inputs that the slopes need, the cotangent, and an output for each active
/// input.
template <class F, InputSet Active, std::size_t... I>
WEFT_INLINE void adjoint_rows(const F& formula, const Stream* streams, Int rows, Int packs,
                              std::index_sequence<I...> /*inputs*/) {
  using T = typename F::value_type;
  constexpr std::size_t lanes = lanes_for<F, T>;
  constexpr InputSet needs = Adjoint<F, Active>::needs;
  constexpr std::size_t cotangent = std::popcount(needs);
  constexpr std::size_t outputs = std::popcount(Active);
  const bool adds[] = {(I < outputs && streams[cotangent + 1 + I].adds)...};
  for (Int row = 0; row < rows; ++row) {
    StreamCursor<cotangent + 1 + outputs> cursor(streams, row);
    for (Int left = packs; left > 0; --left, cursor.advance()) {
      // An input that is not needed is never loaded, so it does not matter where it points.
      std::byte* const inputs[] = {
          cursor.at[std::integral_constant<std::size_t, rank_in(needs, I)>::value]...};
      const Adjoint<F, Active> trace(formula, {inputs});
      trace.pull(simd::load<Working<T>, lanes>(cursor.at[cotangent]),
                 {cursor.at + cotangent + 1, adds});
    }
  }
}

template <class F, InputSet Active>
WEFT_KERNEL void adjoint_loop(const void* erased, const Stream* streams, Int rows, Int packs) {
  Local<F> formula = *static_cast<const F*>(erased);
  adjoint_rows<F, Active>(formula, streams, rows, packs, std::make_index_sequence<F::inputs>{});
}

template <InputSet Active, class F>
constexpr Kernel adjoint_kernel(const F& formula) {
  return {adjoint_loop<F, Active>, &formula, lanes_for<F, typename F::value_type>};
}

/// Runs an adjoint loop over the shape of `cotangent`, adding to the gradients at the `edges`.
WEFT_NOINLINE inline void run_backward(const Kernel& kernel, std::span<const Saved> saved,
                                       const Port& cotangent, std::span<const Edge> edges,
                                       BackwardPass& pass) {
  const Layout& space = *cotangent.layout;
  if (space.numel() == 0) return;
  Port ports[max_ports];
  const Summation* summations[max_inputs];
  Port* next = ports;
  for (const Saved& input : saved) *next++ = input.port();
  *next++ = cotangent;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const Edge& edge = edges[i];
    bool covers = edge.window->layout.numel() == space.numel() && edge.exhaustive();
    for (const Edge& other : edges)
      covers = covers &&
               (other.node.get() != edge.node.get() || other.window.get() == edge.window.get());
    *next++ = pass.open(edge, covers);
    summations[i] = &edge.node->type().summation;
  }
  run_adjoint(kernel, space.shape(), {ports, next}, {summations, edges.size()});
}

/// Adds `gradient`, which has the shape of the window, to the gradient at `edge`, whose elements
/// are `G`s. One that nobody else can see is handed over without a copy.
template <class G>
void send(const Edge& edge, std::type_identity_t<Tensor<G>> gradient, BackwardPass& pass) {
  const Layout& window = edge.window->layout;
  if (gradient.shape() != window.shape())
    fail("backward", "the cotangent has shape ", gradient.shape(), ", and the value ",
         window.shape());
  if (edge.exhaustive() && Internals::is_private(gradient) &&
      storage_of(gradient)->layout.numel() == gradient.numel() &&
      gradient.storage_offset() == window.offset() &&
      have_same_strides(Internals::layout(gradient), window)) {
    if (!edge.whole())
      gradient =
          restride("backward", gradient, [&](const Layout&) { return edge.node->whole()->layout; });
    return pass.adopt(edge.node.get(), std::move(gradient));
  }
  run_backward(adjoint_kernel<1>(plain_input<G>), {}, port_of(gradient), {&edge, 1}, pass);
}

template <class F>
inline constexpr std::size_t term_count = 1;
template <class Rule, class T, class Indices, class... Args>
inline constexpr std::size_t term_count<CallOf<Rule, T, Indices, Args...>> =
    (1 + ... + term_count<Args>);

/// Lists the terms of a formula, taking a bit of `active` for each input.
template <class F>
constexpr void list_terms(const F* /*formula*/, Term*& next, InputSet& active) {
  const bool tracked = F::inputs > 0 && (std::exchange(active, active >> 1) & 1) != 0;
  *next++ = {"", 0,
             F::inputs == 0 ? Term::Kind::constant
             : tracked      ? Term::Kind::tracked
                            : Term::Kind::plain};
}
template <class Rule, class T, class Indices, class... Args>
constexpr void list_terms(const CallOf<Rule, T, Indices, Args...>* /*formula*/, Term*& next,
                          InputSet& active) {
  (list_terms(static_cast<const Args*>(nullptr), next, active), ...);
  *next++ = {class_name<Rule>(), sizeof...(Args), Term::Kind::operation};
}

template <class F>
constexpr std::array<Term, term_count<F>> terms_of(InputSet active) {
  std::array<Term, term_count<F>> terms{};
  Term* next = terms.data();
  list_terms(static_cast<const F*>(nullptr), next, active);
  return terms;
}

/// The result of a formula, or its sum over some dimensions.
template <class F, InputSet Active>
class StatementNode : public NodeOf<typename F::value_type> {
 public:
  static constexpr InputSet needs = Adjoint<F, Active>::needs;
  static constexpr auto terms = terms_of<F>(Active);
  using Edges = std::array<Edge, std::popcount(Active)>;
  using Inputs = std::array<Saved, std::popcount(needs)>;

  /// `over_space` lays the result over the formula's shape, if that is not its own.
  StatementNode(const F& f, const auto& save_inputs, Edges to_inputs, const Layout& result,
                const Layout* over_space)
      : StatementNode::NodeOf(share_layout(result, to_inputs), height_above(to_inputs)),
        formula(f),
        saved(save_inputs()),
        edges(std::move(to_inputs)),
        spread(over_space ? Ref<SharedLayout>::make(*over_space) : this->whole()) {}

  NodeLabel label() const override {
    return {spread.get() == this->whole().get() ? "" : "sum", edges, terms};
  }

  void propagate(Gradients& gradients, BackwardPass& pass) const override {
    const Port cotangent{gradients.own->data, &spread->layout, this->type().copying(),
                         Access::read};
    run_backward(adjoint_kernel<Active>(formula), saved, cotangent, edges, pass);
  }

  bool propagate_in_place(const Port& gradient, BackwardPass& pass) const override {
    run_backward(adjoint_kernel<Active>(formula), saved, gradient, edges, pass);
    return true;
  }

  F formula;
  Inputs saved;
  Edges edges;
  Ref<SharedLayout> spread;
};

}  // namespace weft::detail
