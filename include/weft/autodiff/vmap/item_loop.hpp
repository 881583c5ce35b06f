// The loop that is generated for a function of Fixed values, with one item in each SIMD lane.
//
// For `vmap<Fixed<float, 3>>(f)`, the kernel loads three packs as one `Fixed<Pack<float, N>, 3>`,
// calls `f`, and stores the packs of its results. All else is left to the driver, `run_items`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <tuple>
#include <type_traits>

#include "weft/autodiff/vmap/arguments.hpp"
#include "weft/expr/results.hpp"
#include "weft/simd/interleave.hpp"

#if !WEFT_COMPILED
#include "weft/loop/item_move.hpp"
#include "weft/loop/items.hpp"
#endif

namespace weft::detail {

/// The type in which terms of type `T` are added up.
template <class T>
using SumOf = std::conditional_t<std::integral<T>, Int, Working<T>>;

/// `F` as a function of `Items`, which are `Fixed` types of plain numbers.
template <class F, class... Items>
struct ItemLoop {
  static constexpr std::size_t lanes =
      simd::register_bytes / std::min({sizeof(PartOf<ElementOf<Items>>)...});

  template <class Item>
  using Lanes = FixedLike<Pack<ElementOf<Item>, lanes>, Item>;

  using Returned = std::remove_cvref_t<std::invoke_result_t<const F&, const Lanes<Items>&...>>;
  static constexpr std::size_t results = ResultTree<Returned>::count;

  /// Result number `J` of one item, and the same as a term of a sum.
  template <std::size_t J>
  using Result = FixedLike<ElementOf<ResultAt<J, Returned>>, ResultAt<J, Returned>>;
  template <std::size_t J>
  using Term = FixedLike<SumOf<ElementOf<Result<J>>>, Result<J>>;

  /// Whether the results can be stored, and if not, why.
  static constexpr bool is_valid() {
    return with_indices<results>([]<class... J>(J... /*results*/) {
      constexpr bool plain = !(Tracked<ResultAt<J::value, Returned>> || ...);
      constexpr bool fixed = !(Dynamic<ResultAt<J::value, Returned>> || ...);
      constexpr bool known = ((role_of<ResultAt<J::value, Returned>> != Role::foreign) && ...);
      static_assert(fixed, WEFT_ONLY_FIXED_IN_LANES);
      static_assert(plain,
                    "weft: a function given to vmap captures a tracked value; pass it as an "
                    "argument");
      static_assert(known,
                    "weft: a function given to vmap must return a Fixed or a number, or a tuple of "
                    "those");
      return plain && fixed && known;
    });
  }

  /// Runs `f` on the items of a `batch`. The `ports` are those of the arguments, and then those of
  /// the results, which are converted to the `Stored` types and are written or added to.
  template <Access How, class... Stored>
  static void run(const F& f, const Shape& batch, std::span<const ItemPort> ports, Int weight = 1) {
    run_items({kernel<How, Stored...>, &f, lanes}, batch, ports, weight);
  }

 private:
  template <Access How, class... Stored>
  WEFT_KERNEL static void kernel(const void* erased, const Stream* streams, Int /*rows*/,
                                 Int packs) {
    constexpr std::size_t arity = sizeof...(Items);
    Local<F> f = *static_cast<const F*>(erased);
    for (StreamCursor<arity + results> cursor(streams, 0); packs > 0; --packs, cursor.advance()) {
      const auto y = with_indices<arity>([&](auto... i) WEFT_LAMBDA {
        return f(load<Items>(cursor.at[i], streams[i].interleaved)...);
      });
      const auto each = tie_results(y);
      with_indices<results>([&](auto... j) WEFT_LAMBDA {
        (store<How, Stored>(cursor.at[arity + j], streams[arity + j], fixed_of(std::get<j>(each))),
         ...);
      });
    }
  }

  template <class Item, class T = ElementOf<Item>>
  WEFT_INLINE static Lanes<Item> load(const std::byte* packs, [[maybe_unused]] bool interleaved) {
    Lanes<Item> x = tabulate<extents_of<Item>>([&](Int i) WEFT_LAMBDA {
      return simd::load<T, lanes>(packs + i * Int{lanes * sizeof(T)});
    });
    if constexpr (can_interleave(Item::numel(), sizeof(T), lanes)) {
      if (interleaved) shuffle(x, [](auto& registers) WEFT_LAMBDA { simd::separate(registers); });
    }
    return x;
  }

  /// Has `rearrange` change the registers of `x`, which it gets as an array of real numbers.
  template <class X>
  WEFT_INLINE static void shuffle(X& x, const auto& rearrange) {
    using Lane = simd::LaneOf<ElementOf<X>>;
    using Real = std::conditional_t<sizeof(Lane) == 4, float, double>;
    simd::Register<Real> registers[X::numel()];
    unroll<X::numel()>([&](Int i) WEFT_LAMBDA {
      registers[i] = xsimd::bitwise_cast<Real>(entry(x, i).registers[0]);
    });
    rearrange(registers);
    unroll<X::numel()>([&](Int i) WEFT_LAMBDA {
      entry(x, i).registers[0] = xsimd::bitwise_cast<Lane>(registers[i]);
    });
  }

  template <Access How, class T, class Y>
  WEFT_INLINE static void store(std::byte* packs, [[maybe_unused]] const Stream& stream,
                                const Y& y) {
    const auto each_entry = [&](const auto& x, const auto& before) WEFT_LAMBDA {
      unroll<Y::numel()>([&](Int i) WEFT_LAMBDA {
        std::byte* to = packs + i * Int{lanes * sizeof(T)};
        store_exactly(to, simd::convert<Numeric<T>>(before(to, pack_of<T, lanes>(entry(x, i)))));
      });
    };
    if constexpr (How == Access::add) {
      if (stream.adds) {
        return each_entry(y, [](const std::byte* at, const auto& term)
                                 WEFT_LAMBDA { return load_exactly<T>(at) + term; });
      }
    }
    const auto as_it_is = [](const std::byte* /*at*/, const auto& value)
                              WEFT_LAMBDA { return value; };
    if constexpr (How == Access::write && !Complex<T> &&
                  can_interleave(Y::numel(), sizeof(T), lanes)) {
      auto x = map_entries(y, [](const auto& each) WEFT_LAMBDA { return pack_of<T, lanes>(each); });
      if (stream.interleaved)
        shuffle(x, [](auto& registers) WEFT_LAMBDA { simd::interleave(registers); });
      each_entry(x, as_it_is);
    } else {
      each_entry(y, as_it_is);
    }
  }

  // A result may be narrower than the arguments, so that its lanes do not fill a register.

  template <class T>
  WEFT_INLINE static void store_exactly(std::byte* to, const Pack<T, lanes>& pack) {
    if constexpr (lanes >= simd::Register<T>::size) {
      simd::store(to, pack);
    } else {
      T all[simd::Register<T>::size];
      simd::store(all, pack);
      std::memcpy(to, all, lanes * sizeof(T));
    }
  }

  template <class T>
  WEFT_INLINE static Pack<T, lanes> load_exactly(const std::byte* from) {
    constexpr std::size_t filled = simd::Register<T>::size;
    if constexpr (lanes >= filled) {
      return simd::load<T, lanes>(from);
    } else {
      T all[filled] = {};
      std::memcpy(all, from, lanes * sizeof(T));
      return std::bit_cast<Pack<T, lanes>>(simd::load<T, filled>(all));
    }
  }
};

/// The dimensions that a loop runs over, and those among them that its results are summed along.
struct Batch {
  /// The shape of a result whose items have the shape `item`.
  Shape result(const Shape& item, bool keepdim = false) const {
    Shape kept;
    for (Int d = 0; d < rank_of(shape); ++d) {
      if (keepdim || !reduced.contains(d)) kept.push_back(reduced.contains(d) ? 1 : shape[d]);
    }
    return splice(item, {}, kept);
  }

  /// The port of such a result, or of its cotangent, which broadcasts along what is summed.
  template <Access How, class T>
  ItemPort port(const Tensor<T>& y, const Shape& item) const {
    ItemPort spread = item_port<How>(y, rank_of(item));
    spread.layout = Layout::dense(operation, result(item, true));
    return spread;
  }

  const char* operation;
  Shape shape;
  DimSet reduced = {};
};

/// The results of `f` on plain arguments, as a flat tuple of new tensors. They are stacked if `How`
/// is `write`, and summed if it is `add`.
template <Access How, class... Items, class F>
auto run_on_items(const F& f, const Batch& batch, Int weight, const auto&... x) {
  using Loop = ItemLoop<F, Items...>;
  const auto allocate = [&]<std::size_t J>(std::integral_constant<std::size_t, J>) {
    const Shape shape = batch.result(Loop::template Result<J>::shape());
    if constexpr (How == Access::add) {
      return filled<ElementOf<typename Loop::template Term<J>>>(batch.operation, shape, 0);
    } else {
      return allocate_tensor<ElementOf<typename Loop::template Result<J>>>(batch.operation, shape);
    }
  };
  return with_indices<Loop::results>([&]<class... J>(J... j) {
    std::tuple<decltype(allocate(j))...> y{allocate(j)...};
    const ItemPort ports[] = {
        item_port(x, Items::dim())...,
        batch.port<How>(std::get<J::value>(y), Loop::template Result<J::value>::shape())...};
    Loop::template run<How, ElementOf<decltype(allocate(j))>...>(f, batch.shape, ports, weight);
    return y;
  });
}

}  // namespace weft::detail
