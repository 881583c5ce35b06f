// The node of an operation that is not pointwise.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <tuple>
#include <utility>

#include "weft/autodiff/tensors/adjoint.hpp"
#include "weft/expr/primitive.hpp"

namespace weft::detail {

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
        saved_(save_values(result, arguments...)) {}

  NodeLabel label() const override { return {class_name<Primitive>(), edges_}; }

  void propagate(Gradients& gradients, BackwardPass& pass) const override {
    using G = Working<T>;
    const Tensor<G> g = this->take_own(gradients);
    if constexpr (requires(G* total, Layout layout) {
                    primitive_.add_pullback(g, total, layout);
                  }) {
      const Port total = pass.open(edges_[0], false);
      primitive_.add_pullback(g, reinterpret_cast<G*>(total.data), *total.layout);
    } else {
      pull_each(g, pass, std::index_sequence_for<U...>{});
    }
  }

 private:
  /// What the pullbacks read: the result and the arguments, or for each argument the other one.
  using Values = std::array<Saved, Linear<Primitive>     ? 0
                                   : Bilinear<Primitive> ? std::popcount(Active)
                                                         : 1 + sizeof...(U)>;

  static Values save_values([[maybe_unused]] const auto& result,
                            [[maybe_unused]] const auto&... x) {
    if constexpr (Linear<Primitive>) {
      return {};
    } else if constexpr (Bilinear<Primitive>) {
      const Tuple<decltype(x)...> both{{x}...};
      if constexpr (Active == 3) {
        return {save(at<1>(both)), save(at<0>(both))};
      } else {
        return {save(at<Active % 2>(both))};
      }
    } else {
      return {save(result), save(x)...};
    }
  }

  template <std::size_t... I>
  void pull_each(const Tensor<T>& g, BackwardPass& pass,
                 std::index_sequence<I...> /*arguments*/) const {
    if constexpr (Linear<Primitive>) {
      (pull<I, U>(pass, g), ...);
    } else if constexpr (Bilinear<Primitive>) {
      (pull<I, U>(pass, g,
                  saved_[I % saved_.size()]
                      .template tensor<std::tuple_element_t<1 - I, std::tuple<U...>>>()),
       ...);
    } else {
      const auto pull_all = [&](const auto&... values) { (pull<I, U>(pass, g, values...), ...); };
      pull_all(saved_[0].template tensor<T>(), saved_[I + 1].template tensor<U>()...);
    }
  }

  template <std::size_t K, class Own>
  void pull([[maybe_unused]] BackwardPass& pass, [[maybe_unused]] const auto&... values) const {
    if constexpr (subset(Active, K, 1) != 0) {
      send<Working<Own>>(edges_[rank_in(Active, K)], primitive_.pullback(Wrt<K>{}, values...),
                         pass);
    }
  }

  Primitive primitive_;
  Edges edges_;
  Values saved_;
};

}  // namespace weft::detail
