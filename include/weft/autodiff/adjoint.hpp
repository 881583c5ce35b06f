// The nodes of the graph: a fused statement, and a primitive.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "weft/autodiff/derivative.hpp"
#include "weft/autodiff/graph.hpp"
#include "weft/expr/primitive.hpp"

namespace weft::detail {

template <class T>
const Storage* storage_of(const Tensor<T>& x) {
  const Ref<Header>& header = Internals::state(x);
  return header ? header->storage : nullptr;
}

/// Values that a backward pass needs, and how often they had been written when they were used.
class Saved {
 public:
  /// A `View` is copied, since nothing says how long its elements last or stay the same. So is
  /// anything in the `doomed` storage, which is about to be written.
  template <class X>
  explicit Saved(const X& x, const Storage* doomed = nullptr)
      : mover_(&copying<sizeof(ElementOf<X>)>) {
    Tensor<ElementOf<X>> kept = detached(x);
    if (doomed && storage_of(kept) == doomed) kept = clone(kept);
    version_ = Internals::version(kept);
    header_ = std::move(Internals::state(kept));
  }

  Port port() const {
    require_unchanged();
    return {header_->data, &header_->layout, mover_, Access::read};
  }

  template <class T>
  Tensor<T> tensor() const {
    require_unchanged();
    return Internals::make<Tensor<T>>(header_);
  }

 private:
  void require_unchanged() const {
    if (header_ && header_->storage->version.load(std::memory_order_relaxed) != version_) {
      fail("backward", "a tensor of shape ", header_->layout.shape(),
           " was written after it was used, and the gradient needs its old values; write to a "
           "clone, or after backward");
    }
  }

  Ref<Header> header_;
  std::uint64_t version_;
  const Mover* mover_;
};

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
    Walker<cotangent + 1 + outputs> walker(streams, row);
    for (Int left = packs; left > 0; --left, walker.advance()) {
      // An input that is not needed is never loaded, so it does not matter where it points.
      std::byte* const inputs[] = {
          walker.at[std::integral_constant<std::size_t, rank_in(needs, I)>::value]...};
      const Adjoint<F, Active> trace(formula, {inputs});
      trace.pull(simd::load<T, lanes>(walker.at[cotangent]), Everywhere{},
                 {walker.at + cotangent + 1, adds});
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
                                       Walk& walk) {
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
    walk.reach(edge.node.get());
    *next++ = edge.node->open(edge.window->layout, covers);
    summations[i] = &edge.node->summation();
  }
  run_adjoint(kernel, space.shape(), {ports, next}, {summations, edges.size()});
}

/// Whether two layouts of one shape put each element in the same place.
inline bool lie_alike(const Layout& a, const Layout& b) {
  for (Int d = 0; d < a.rank(); ++d) {
    if (a.size(d) > 1 && a.stride(d) != b.stride(d)) return false;
  }
  return a.offset() == b.offset();
}

/// Adds `gradient`, which has the shape of the window, to the gradient at `edge`. One that
/// nobody else can see is handed over without a copy.
template <class T>
void send(const Edge& edge, Tensor<T> gradient, Walk& walk) {
  const Shape& shape = edge.window->layout.shape();
  if (gradient.shape() != shape)
    fail("backward", "the cotangent has shape ", gradient.shape(), ", and the value ", shape);
  if (edge.exhaustive() && Internals::is_private(gradient) &&
      storage_of(gradient)->layout.numel() == gradient.numel() &&
      lie_alike(Internals::layout(gradient), edge.window->layout)) {
    if (!edge.whole())
      gradient =
          restride("backward", gradient, [&](const Layout&) { return edge.node->whole()->layout; });
    walk.reach(edge.node.get());
    return static_cast<NodeOf<T>&>(*edge.node.get()).adopt(std::move(gradient));
  }
  run_backward(adjoint_kernel<1>(Input<T>{}), {}, port_of(gradient), {&edge, 1}, walk);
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
class StatementNode final : public NodeOf<typename F::value_type> {
 public:
  static constexpr InputSet needs = Adjoint<F, Active>::needs;
  using Edges = std::array<Edge, std::popcount(Active)>;
  using Inputs = std::array<Saved, std::popcount(needs)>;

  /// `spread` lays the result over the formula's shape, if that is not its own.
  StatementNode(const F& formula, Inputs saved, Edges edges, const Layout& result,
                const Layout* spread)
      : StatementNode::NodeOf(share_layout(result, edges), height_above(edges)),
        formula_(formula),
        saved_(std::move(saved)),
        edges_(std::move(edges)),
        spread_(spread ? Ref<SharedLayout>::make(*spread) : this->whole()) {}

  Outline outline() const override {
    static constexpr auto terms = terms_of<F>(Active);
    return {spread_.get() == this->whole().get() ? "" : "sum", edges_, terms};
  }

 private:
  void propagate(Walk& walk) override {
    Port cotangent = port_of(this->gradient_);
    cotangent.layout = &spread_->layout;
    run_backward(adjoint_kernel<Active>(formula_), saved_, cotangent, edges_, walk);
  }

  F formula_;
  Inputs saved_;
  Edges edges_;
  Ref<SharedLayout> spread_;
};

/// The result, of type `T`, of a primitive whose arguments have elements of the types `U`.
template <class Primitive, InputSet Active, class T, class... U>
class PrimitiveNode final : public NodeOf<T> {
 public:
  using Edges = std::array<Edge, std::popcount(Active)>;

  PrimitiveNode(const Primitive& primitive, Edges edges, const Tensor<T>& result,
                const auto&... arguments)
      : NodeOf<T>(result.shape(), height_above(edges)),
        primitive_(primitive),
        edges_(std::move(edges)),
        saved_(save(result, arguments...)) {}

  Outline outline() const override { return {class_name<Primitive>(), edges_}; }

 private:
  /// What the pullbacks read: the result and the arguments, or for each argument the other one.
  using Values = std::array<Saved, Linear<Primitive>     ? 0
                                   : Bilinear<Primitive> ? std::popcount(Active)
                                                         : 1 + sizeof...(U)>;

  static Values save([[maybe_unused]] const auto& result, [[maybe_unused]] const auto&... x) {
    if constexpr (Linear<Primitive>) {
      return {};
    } else if constexpr (Bilinear<Primitive>) {
      const Tuple<decltype(x)...> both{{x}...};
      if constexpr (Active == 3) {
        return {Saved(at<1>(both)), Saved(at<0>(both))};
      } else {
        return {Saved(at<Active % 2>(both))};
      }
    } else {
      return {Saved(result), Saved(x)...};
    }
  }

  void propagate(Walk& walk) override { pull_each(walk, std::index_sequence_for<U...>{}); }

  template <std::size_t... I>
  void pull_each(Walk& walk, std::index_sequence<I...> /*arguments*/) const {
    if constexpr (Linear<Primitive>) {
      (pull<I, U>(walk), ...);
    } else if constexpr (Bilinear<Primitive>) {
      (pull<I, U>(walk, saved_[I % saved_.size()].template tensor<T>()), ...);
    } else {
      (pull<I, U>(walk, saved_[0].template tensor<T>(), saved_[I + 1].template tensor<U>()...),
       ...);
    }
  }

  template <std::size_t K, class Own>
  void pull([[maybe_unused]] Walk& walk, [[maybe_unused]] const auto&... values) const {
    if constexpr (subset(Active, K, 1) != 0) {
      send<Own>(edges_[rank_in(Active, K)],
                primitive_.pullback(Wrt<K>{}, this->gradient_, values...), walk);
    }
  }

  Primitive primitive_;
  Edges edges_;
  Values saved_;
};

/// A tensor after some of its elements were overwritten. The first edge leads to its previous
/// values, through the window that was written, and the second, if any, to what was written there.
template <class T, std::size_t Edges>
class WriteNode final : public NodeOf<T> {
 public:
  explicit WriteNode(std::array<Edge, Edges> edges)
      : NodeOf<T>(edges[0].node->whole(), height_above(edges)), edges_(std::move(edges)) {}

  Outline outline() const override { return {"write", edges_}; }

 private:
  /// The gradient itself is handed on, so that this costs only the window. Those who read the
  /// previous values are lower, and add to it later.
  void propagate(Walk& walk) override {
    const Layout& window = edges_[0].window->layout;
    const auto written = Internals::make<View<T>>(this->gradient_.data() + window.offset(), window);
    if constexpr (Edges > 1)
      run_backward(adjoint_kernel<1>(Input<T>{}), {}, port_of(written), {&edges_[1], 1}, walk);
    if (edges_[0].whole()) return;
    written.zero_();
    walk.reach(edges_[0].node.get());
    static_cast<NodeOf<T>&>(*edges_[0].node.get()).adopt(std::move(this->gradient_));
  }

  std::array<Edge, Edges> edges_;
};

}  // namespace weft::detail
