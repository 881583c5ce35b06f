// The node of a call of `vmap` or `vmap_sum`, which gives the gradients of all its arguments at
// once. It has three ways to do so.
//
// | If the call                            | the node keeps     | and the backward pass |
// | -------------------------------------- | ------------------ | --------------------- |
// | sums to one number                     | the gradients      | scales them           |
// | has a function that holds references   | each item's slopes | multiplies them       |
// | is any other, or those slopes are many | the arguments      | runs `Pulled` on them |
//
// autodiff/tensors/captures.hpp gives the reason for the second row.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/autodiff/vmap/item_derivatives.hpp"
#include "weft/autodiff/vmap/item_loop.hpp"

namespace weft::detail {

/// Its `backward` takes the cotangents of the results, and gives a gradient for each edge.
template <class Backward, std::size_t Edges>
class VmapNode final : public NodeOf<float> {
 public:
  VmapNode(Backward backward, const std::array<Edge, Edges>& edges)
      : NodeOf(Shape{}, height_above(edges)), backward_(std::move(backward)), edges_(edges) {}

  NodeLabel label() const override { return {"vmap", edges_}; }

  void propagate(Gradients& collected, BackwardPass& pass) const override {
    const Edge* edge = edges_.data();
    auto gradients = backward_(collected);
    for_each_leaf([&]<class G>(Tensor<G>& each) { send<G>(*edge++, std::move(each), pass); },
                  gradients);
  }

 private:
  Backward backward_;
  std::array<Edge, Edges> edges_;
};

template <class F, class Active, class Real, class... Items>
class VmapGradients;

/// `I` are the numbers of the active arguments, and `J` those of the results that are real.
template <class F, std::size_t... I, std::size_t... J, class... Items>
class VmapGradients<F, std::index_sequence<I...>, std::index_sequence<J...>, Items...> {
  using Loop = ItemLoop<F, Items...>;
  using Function = Pulled<F, sizeof...(Items), ((InputSet{1} << I) | ...)>;

  template <std::size_t K>
  using Item = std::tuple_element_t<K, std::tuple<Items...>>;
  template <std::size_t K>
  using Slope = Working<ElementOf<Item<K>>>;
  template <std::size_t K>
  using Cotangent = typename Loop::template Term<K>;
  using Slopes = std::tuple<Tensor<Slope<I>>...>;

 public:
  VmapGradients(const F& f, const Batch& batch) : function_{f}, batch_(batch) {}

  /// Adds the sum of all results to `total`, in the same loop that finds the gradients.
  template <class T>
  Ref<Node> keep_gradients(const Tensor<T>& total, const auto&... x) const {
    const auto places = places_of(x...);
    const Slopes kept = zeros_at(places);
    add_to(places, kept, [&](const auto&... outputs) {
      const ItemPort ports[] = {item_port(plain_argument(x), Items::dim())...,
                                batch_.port<Access::add>(total, total.shape()), outputs...};
      ItemLoop<Function, Items...>::template run<Access::add, T, Slope<I>...>(function_,
                                                                              batch_.shape, ports);
    });
    const auto backward = [kept, shape = total.shape()](Gradients& collected) {
      const Tensor<T> g = view(take_cotangent<T>(collected, 0, shape), {});
      return map_tree([&]<class S>(const Tensor<S>& each) { return Tensor<S>(chain(g, each)); },
                      kept);
    };
    return node(backward, x...);
  }

  /// Whether the slopes need about as much memory as the arguments, or little at all. Those of a
  /// sum over all pairs need far more.
  bool slopes_are_few(const auto&... x) const {
    const auto size = [](const Shape& shape) { return Layout::dense("vmap", shape).numel(); };
    const Int each = (Cotangent<J>::numel() + ...) * (Item<I>::numel() + ...);
    return size(batch_.shape) <= 16 * std::max({Int{1} << 14, size(x.shape())...}) / each;
  }

  /// Keeps the Jacobian of each item, from one pullback for each entry of its results.
  Ref<Node> keep_slopes(const auto&... x) const {
    const auto each_item = std::make_tuple(splice(Item<I>::shape(), {}, batch_.shape)...);
    Vector<Slopes> kept;
    std::tuple<Cotangent<J>...> units;
    const auto keep_result = [&]<class Unit>(Unit& unit) {
      for (Int i = 0; i < Unit::numel(); ++i) {
        entry(unit, i) = 1;
        kept.push_back(pull(batch_.shape, each_item, ports_of(units), plain_argument(x)...));
        entry(unit, i) = 0;
      }
    };
    for_each_leaf(keep_result, units);

    const auto backward = [kept = std::move(kept), batch = batch_,
                           places = places_of(x...)](Gradients& collected) {
      Slopes totals = zeros_at(places);
      const Slopes* slopes = kept.data();
      const auto add_result = [&]<class Unit>(const Tensor<ElementOf<Unit>>& g,
                                              const Unit& /*item*/) {
        for (Int i = 0; i < Unit::numel(); ++i)
          add_products(batch, g, Unit::shape(), i, *slopes++, places, totals);
      };
      (add_result(cotangent<J>(batch, collected), Cotangent<J>()), ...);
      return totals;
    };
    return node(backward, x...);
  }

  Ref<Node> keep_arguments(const auto&... x) const {
    const auto backward = [self = *this, places = places_of(x...),
                           before = witness(plain_argument(x)...),
                           ... saved = reading_like(x, save(source_of(x)))](Gradients& collected) {
      const auto pull_from = [&](const auto&... values) {
        if (self.witness(values...) != before) fail_as_changed("vmap");
        const auto with_cotangents = [&](const auto&... g) {
          const Batch& batch = self.batch_;
          const std::array ports{batch.port<Access::read>(g, Cotangent<J>::shape())...};
          return self.pull(batch.shape, places, ports, values...);
        };
        return with_cotangents(cotangent<J>(self.batch_, collected)...);
      };
      return pull_from(
          reading_like(saved, source_of(saved).template tensor<ElementOf<Items>>())...);
    };
    return node(backward, x...);
  }

 private:
  template <class Backward>
  static Ref<Node> node(const Backward& backward, const auto&... x) {
    return Ref<VmapNode<Backward, sizeof...(I)>>::make(
        backward, std::array{edge_of(source_of(std::get<I>(std::tie(x...))))...});
  }

  template <std::size_t K>
  static auto cotangent(const Batch& batch, Gradients& collected) {
    return take_cotangent<ElementOf<Cotangent<K>>>(collected, K,
                                                   batch.result(Cotangent<K>::shape()));
  }

  /// Where the gradients go: for each active argument, its shape, and its indices if it has any.
  static auto places_of(const auto&... x) {
    const auto place = [](const auto& y) { return reading_like(y, Shape(source_of(y).shape())); };
    return std::make_tuple(place(std::get<I>(std::tie(x...)))...);
  }

  static Slopes zeros_at(const auto& places) {
    return std::apply(
        [](const auto&... place) { return Slopes{zeros<Slope<I>>(source_of(place))...}; }, places);
  }

  /// Calls `run` with the ports that add to the `totals` at the `places`.
  static void add_to(const auto& places, const Slopes& totals, const auto& run) {
    with_indices<sizeof...(I)>([&]<class... K>(K... /*ranks*/) {
      run(item_port<Access::add>(
          reading_like(std::get<K::value>(places), std::get<K::value>(totals)), Item<I>::dim())...);
    });
  }

  static auto ports_of(const std::tuple<Cotangent<J>...>& shared) {
    return std::apply([](const auto&... g) { return std::array{item_port(g, g.dim())...}; },
                      shared);
  }

  /// The gradients at the `places`, from the items of `batch` and the ports of their cotangents.
  Slopes pull(const Shape& batch, const auto& places, const auto& cotangents,
              const auto&... x) const {
    Slopes totals = zeros_at(places);
    add_to(places, totals, [&](const auto&... outputs) {
      with_indices<sizeof...(J)>([&](auto... j) {
        const ItemPort ports[] = {item_port(x, Items::dim())..., cotangents[j]..., outputs...};
        ItemLoop<Function, Items..., Cotangent<J>...>::template run<Access::add, Slope<I>...>(
            function_, batch, ports);
      });
    });
    return totals;
  }

  /// Adds the `slopes` of entry `i` of a result, times that entry of its cotangent `g`.
  template <class T>
  static void add_products(const Batch& batch, const Tensor<T>& g, const Shape& item, Int i,
                           const Slopes& slopes, const auto& places, const Slopes& totals) {
    ItemPort factor = batch.port<Access::read>(g, item);
    factor.data += i * Int{sizeof(T)};
    factor.layout = part_of(factor.layout, factor.batch_dims());
    factor.item_rank = 0;
    add_to(places, totals, [&](const auto&... outputs) {
      with_indices<sizeof...(I)>([&]<class... K>(K... /*ranks*/) {
        const ItemPort ports[] = {factor, item_port(std::get<K::value>(slopes), Item<I>::dim())...,
                                  outputs...};
        ItemLoop<TimesSlopes, Fixed<T>, FixedLike<Slope<I>, Item<I>>...>::template run<Access::add,
                                                                                       Slope<I>...>(
            {}, batch.shape, ports);
      });
    });
  }

  /// The fingerprint of the summed gradients of the first few items.
  Fingerprint witness(const auto&... x) const {
    const std::tuple<Cotangent<J>...> probes{probe_like(Cotangent<J>())...};
    return fingerprint_of(pull(corner_of(batch_.shape), std::make_tuple(Item<I>::shape()...),
                               ports_of(probes), x...));
  }

  Function function_;
  Batch batch_;
};

}  // namespace weft::detail
