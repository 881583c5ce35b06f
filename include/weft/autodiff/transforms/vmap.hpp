// A function of Fixed values, applied to every item of a batch with one item in each SIMD lane.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/autodiff/transforms/generic.hpp"
#include "weft/autodiff/transforms/jacobian.hpp"
#include "weft/loop/plan.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The derivative of `f` in its argument `K`, for one item. It takes the arguments of `f` and one
/// more, which is a cotangent or a tangent.
template <class F, std::size_t K, bool Reverse>
struct ItemDerivative {
  template <class... X>
  WEFT_INLINE auto operator()(const X&... x) const {
    constexpr std::size_t arity = sizeof...(X) - 1;
    const auto all = std::tie(x...);
    return [&]<std::size_t... I>(std::index_sequence<I...>) WEFT_LAMBDA {
      const auto arguments = std::tie(std::get<I>(all)...);
      using One = Partial<F, std::remove_const_t<decltype(arguments)>, K>;
      const One one{f, arguments};
      if constexpr (Reverse) {
        return grad(Weighted<One, std::remove_cvref_t<decltype(std::get<arity>(all))>>{
            one, std::get<arity>(all)})(std::get<K>(all));
      } else {
        return jvp(one, std::get<K>(all), std::get<arity>(all)).tangent;
      }
    }(std::make_index_sequence<arity>{});
  }

  F f;
};

/// The primitive. Its arguments have the shapes of the `Items`, behind the same batch dimensions.
template <class F, class... Items>
struct Vmap {
  static constexpr std::size_t lanes =
      simd::register_bytes / std::min({sizeof(ElementOf<Items>)...});

  template <class Item>
  using Lanes = FixedLike<Pack<ElementOf<Item>, lanes>, Item>;
  using Returned = std::invoke_result_t<const F&, const Lanes<Items>&...>;
  static_assert(!Tracked<Returned>,
                "weft: a function given to vmap captures a tracked value; pass it as an argument");
  using Value = std::remove_cvref_t<decltype(fixed_of(std::declval<Returned>()))>;
  using T = ElementOf<Value>;
  using Result = FixedLike<T, Value>;

  /// Items are turned into rows of one component each, this many at a time.
  static constexpr Int block = std::max<Int>(64, lanes);

  template <class Item>
  struct alignas(buffer_alignment) Rows {
    Numeric<ElementOf<Item>>
        components[static_cast<std::size_t>(Item::numel() * block) + simd::register_bytes];

    std::byte* bytes() { return reinterpret_cast<std::byte*>(components); }

    /// Lanes beyond the last item repeat it.
    void fill(const ElementOf<Item>* items, Int count) {
      const ElementMover& mover = copying<sizeof(ElementOf<Item>)>;
      const Block source{reinterpret_cast<std::byte*>(const_cast<ElementOf<Item>*>(items)),
                         Item::numel(), count, 1, Item::numel()};
      mover.gather_padded(source, bytes(), block);
    }

    WEFT_INLINE Lanes<Item> load(Int first) const {
      return tabulate<extents_of<Item>>([&](Int i) WEFT_LAMBDA {
        return simd::load<ElementOf<Item>, lanes>(components + i * block + first);
      });
    }
  };

  WEFT_KERNEL static void kernel(const F& function, Int count, Rows<Result>& results,
                                 const Rows<Items>&... items) {
    for (Int first = 0; first < count; first += Int{lanes}) {
      const Value y = fixed_of(function(items.load(first)...));
      unroll<Result::numel()>([&](Int i) WEFT_LAMBDA {
        const auto pack = pack_of<Numeric<T>, lanes>(entry(y, i));
        Numeric<T> whole[std::max(lanes, simd::Register<T>::size)];
        simd::store(whole, pack);
        std::memcpy(results.components + i * block + first, whole, lanes * sizeof(T));
      });
    }
  }

  Tensor<T> value(const auto&... x) const {
    return run(Tensor<ElementOf<Items>>(contiguous(x))...);
  }

  Tensor<T> run(const Tensor<ElementOf<Items>>&... x) const {
    Tensor<T> y = allocate_tensor<T>("vmap", splice(Result::shape(), {}, batch));
    const Int cost = (x.numel() + ... + y.numel());
    parallel_for(y.numel() / Result::numel(), cost, [&](Range some) { run_some(some, y, x...); });
    return y;
  }

  void run_some(Range some, const Tensor<T>& y, const Tensor<ElementOf<Items>>&... x) const {
    LoopScratch scratch;
    auto* results = scratch.take<Rows<Result>>(2);
    const Tuple<Rows<Items>*...> rows{{scratch.take<Rows<Items>>(1)}...};
    for (Int done = some.begin; done < some.end; done += block) {
      const Int count = std::min(block, some.end - done);
      unpack(rows, [&](auto*... items) {
        (items->fill(data_of(x) + done * Items::numel(), count), ...);
        kernel(f, count, results[0], *items...);
      });
      copying<sizeof(T)>.gather({results[0].bytes(), count, Result::numel(), 1, block},
                                results[1].bytes(), Result::numel());
      std::memcpy(data_of(y) + done * Result::numel(), results[1].bytes(),
                  static_cast<std::size_t>(count * Result::numel()) * sizeof(T));
    }
  }

  /// The node of a call, which has the slopes or their witnesses; see captures.hpp.
  template <class Step, InputSet Active>
  Ref<Node> node(const auto& edges, const Tensor<T>& y, const auto&... x) const {
    const auto for_each_active = [](const auto& visit) {
      with_members<Active>(all_arguments(std::index_sequence_for<Items...>{}),
                           [&](auto... argument) { (visit(argument), ...); });
    };
    if constexpr (SelfContained<F>) {
      Vmap watched = *this;
      for_each_active([&]<std::size_t K>(Wrt<K> argument) {
        watched.witnesses[K] = witness(argument, Tensor<ElementOf<Items>>(detached(x))...);
      });
      return Ref<Step>::make(watched, edges, y, x...);
    } else {
      auto kept = Ref<SlopesNode<T>>::make(NodeLabel{"vmap", edges}, y.shape());
      for_each_active([&]<std::size_t K>(Wrt<K> argument) {
        keep_slopes(*kept, rank_in(Active, K), argument, y.shape(),
                    Tensor<ElementOf<Items>>(detached(x))...);
      });
      return kept;
    }
  }

  template <std::size_t K>
  auto pullback(Wrt<K> argument, const auto& g, const auto& /*y*/, const auto&... x) const {
    if (witness(argument, x...) != witnesses[K]) fail_as_changed("vmap");
    return pull(argument, g, x...);
  }

  template <std::size_t K>
  auto pushforward(Wrt<K>, const auto& t, const auto& /*y*/, const auto&... x) const {
    using Item = std::tuple_element_t<K, std::tuple<Items...>>;
    return apply_primitive(Vmap<ItemDerivative<F, K, false>, Items..., Item>{{f}, batch}, x..., t);
  }

  template <std::size_t... K>
  static auto all_arguments(std::index_sequence<K...> /*numbers*/) {
    return Tuple<Wrt<K>...>{};
  }

  template <std::size_t K>
  auto pull(Wrt<K>, const Tensor<T>& g, const auto&... x) const {
    return Vmap<ItemDerivative<F, K, true>, Items..., Result>{{f}, batch}.value(x..., g);
  }

  /// Keeps the Jacobian of each item, from one pullback for each entry of its result.
  template <std::size_t K>
  void keep_slopes(SlopesNode<T>& kept, std::size_t edge, Wrt<K> argument, const Shape& shape,
                   const auto&... x) const {
    using Item = std::tuple_element_t<K, std::tuple<Items...>>;
    const Layout results = Layout::dense("vmap", shape);
    Strides strides = splice(results.strides(), {rank_of(batch), results.rank()}, {});
    for (Int d = 0; d < Item::dim(); ++d) strides.push_back(0);
    for (Int i = 0; i < Result::numel(); ++i) {
      Result unit;
      entry(unit, i) = convert_number<T>(1);
      const Tensor<Working<ElementOf<Item>>> slope = pull(argument, expand(unit, shape), x...);
      kept.add_product(edge, slope, Layout(slope.shape(), strides, i));
    }
  }

  Fingerprint witness(auto argument, const auto&... x) const {
    const Vmap first{f, corner_of(batch)};
    const auto corner = [&](const Layout& layout) {
      return Layout(splice(layout.shape(), {0, rank_of(batch)}, first.batch), layout.strides(),
                    layout.offset());
    };
    const auto probe = expand(probe_like(Result()), splice(Result::shape(), {}, first.batch));
    return fingerprint_of(first.pull(argument, probe, restride("vmap", x, corner)...));
  }

  F f;
  Shape batch;
  std::array<Fingerprint, sizeof...(Items)> witnesses = {};
};

/// Grows `batch` by the dimensions that `shape` has in front of those of an `item`.
inline void add_to_batch(Shape& batch, const Shape& shape, const Shape& item) {
  const Int outer = rank_of(shape) - rank_of(item);
  if (outer < 0 || !std::equal(item.begin(), item.end(), shape.begin() + outer)) {
    fail("vmap", "shape ", shape, " does not end in the item's shape ", item);
  }
  const Shape own = splice(shape, {outer, rank_of(shape)}, {});
  if (!broadcast_into(batch, own))
    fail("vmap", "the batch shapes ", batch, " and ", own, " do not broadcast");
}

template <class Item, class X>
auto as_items(X&& x) {
  if constexpr (Dynamic<X> && std::same_as<ElementOf<X>, ElementOf<Item>>) {
    return eval(WEFT_FORWARD(x));
  } else {
    return convert_to<ContainerFor<ElementOf<Item>, std::remove_cvref_t<X>>>(WEFT_FORWARD(x));
  }
}

}  // namespace detail

/// The function that applies `f` to each item of its arguments, and stacks the results:
///
///     Tensor volumes = vmap<Fixed<float, 4, 3>>(volume)(tetrahedra);  // [n, 4, 3] to [n]
///
/// There is one `Fixed` type for each argument, which gives the last dimensions of its shape. Those
/// in front broadcast, so an argument without any is shared. `f` gets Fixed values of `Pack`s, so
/// it chooses with `where`, not `if`. It is differentiable, and `f` may itself be a `grad` or
/// `jacobian`.
template <class... Items, detail::Generic F>
auto vmap(F f) {
  static_assert(sizeof...(Items) > 0 && (detail::is_fixed<Items> && ...),
                "weft: name the type of an item of each argument, as in vmap<Fixed<float, 3>>(f)");
  return [f = std::move(f)](auto&&... arguments) {
    using namespace detail;
    static_assert(sizeof...(arguments) == sizeof...(Items),
                  "weft: vmap needs one item type for each argument");
    return [&](const auto&... x) {
      Shape batch;
      (add_to_batch(batch, x.shape(), Items::shape()), ...);
      return apply_primitive(Vmap<F, Items...>{f, batch},
                             expand(x, splice(Items::shape(), {}, batch))...);
    }(as_items<Items>(WEFT_FORWARD(arguments))...);
  };
}

}  // namespace weft::inline WEFT_TARGET
