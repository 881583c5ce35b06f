// One pointwise loop with several results.
//
//     auto [s, c] = map([](auto x) { return std::tuple{sin(x), cos(x)}; }, a * b);
//
// The formula is a `Call` of the function on those of its arguments, as for one result. Its loop
// has a stream for each leaf of the arguments, here `a` and `b`, and then one for each result.
#pragma once

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <type_traits>

#include "weft/expr/evaluate.hpp"
#include "weft/expr/primitive.hpp"
#include "weft/expr/results.hpp"

#if !WEFT_COMPILED
#include "weft/loop/several.hpp"
#endif

namespace weft::detail {

template <class F, class... T>
inline constexpr std::size_t lanes_for_all = std::max({lanes_for<F, T>...});

/// Writes the results of the call `F`, converted to `T...`, to the streams after its inputs.
template <class F, class... T>
WEFT_KERNEL void several_loop(const void* erased, const Stream* streams, Int rows, Int packs) {
  constexpr std::size_t lanes = lanes_for_all<F, T...>;
  Local<F> formula = *static_cast<const F*>(erased);
  for (Int row = 0; row < rows; ++row) {
    StreamCursor<F::inputs + sizeof...(T)> cursor(streams, row);
    for (Int left = packs; left > 0; --left, cursor.advance()) {
      const auto y = formula.with_arguments(Cursor<lanes>{cursor.at}, formula.rule.function);
      const auto results = tie_results(y);
      with_indices<sizeof...(T)>([&](auto... j) WEFT_LAMBDA {
        (simd::store(cursor.at[F::inputs + j],
                     simd::convert<Numeric<T>>(pack_of<T, lanes>(std::get<j>(results)))),
         ...);
      });
    }
  }
}

/// References to the containers that `x` reads.
template <class X>
WEFT_INLINE auto tie_leaves(const X& x) {
  return unpack(leaves_of(x), [](const auto&... leaf) WEFT_LAMBDA { return std::tie(leaf...); });
}

/// Computes the call `formula` of the tuple of `leaves` into the `targets`. Returns false, having
/// written nothing, if that takes temporaries.
template <class F, class... Leaves, class... C>
WEFT_INLINE bool store_several(const char* operation, const F& formula,
                               const std::tuple<const Leaves&...>& leaves, const C&... targets) {
  constexpr std::size_t lanes = lanes_for_all<F, ElementOf<C>...>;
  const Kernel kernel{several_loop<F, ElementOf<C>...>, &formula, lanes};
  return with_indices<sizeof...(Leaves)>([&](auto... i) WEFT_LAMBDA {
    const Layout& first = Internals::layout(std::get<0>(std::tie(targets...)));
    const auto is_like_first = [&](const auto& x) WEFT_LAMBDA {
      return Internals::layout(x).dense_key() == first.dense_key();
    };
    if (first.dense_key() != 0 && (is_like_first(targets) && ...) &&
        (is_like_first(std::get<i>(leaves)) && ...) &&
        run_dense<lanes>(kernel, first.numel(),
                         Tuple<decltype(dense_operand(targets))...>{{dense_operand(targets)}...},
                         dense_operand(std::get<i>(leaves))...))
      return true;
    const Port ports[] = {port_of(std::get<i>(leaves))..., port_of(targets, Access::write)...};
    return run_several(operation, kernel, ports, sizeof...(C));
  });
}

/// A container whose elements an `_into` function can write.
template <class C>
concept Destination =
    std::same_as<C, Tensor<ElementOf<C>>> || std::same_as<C, View<ElementOf<C>>> ||
    (is_fixed<C> && Element<typename C::value_type>);

/// One destination of an `_into` function, or a tuple of them.
template <class D>
concept Destinations = Operand<D> || is_tuple<std::remove_cvref_t<D>>;

/// Whether the results `Y` of a function can be written to containers `C`, and if not, why.
template <class Y, class... C>
constexpr bool fit_into() {
  static_assert(ResultTree<Y>::count == sizeof...(C),
                "weft: give one destination for each result of the function");
  if constexpr (ResultTree<Y>::count == sizeof...(C)) {
    constexpr bool fit = with_indices<sizeof...(C)>([]<class... J>(J... /*results*/) {
      return ((kind_of<ElementOf<ResultAt<J::value, Y>>> <= kind_of<ElementOf<C>>) && ...);
    });
    static_assert(fit, "weft: a result is of a higher kind than its destination; say cast<T>(x)");
    return fit;
  } else {
    return false;
  }
}

/// Copies a tuple of temporaries, which are known to fit, to the `targets`.
template <class... T, class... C>
void copy_each(const char* operation, const std::tuple<Tensor<T>...>& temporaries,
               const C&... targets) {
  with_indices<sizeof...(C)>(
      [&](auto... j) { (store(operation, targets, std::get<j>(temporaries)), ...); });
}

/// Calls `write` with the destinations, and notes that they were written. `D` is how the caller
/// passed them, which tells whether a write would land in a copy.
template <class D>
WEFT_INLINE void write_destinations(const char* operation, D&& destinations, const auto& write) {
  const auto check = [&]<class C>([[maybe_unused]] C&& target) WEFT_LAMBDA {
    constexpr bool temporary = !std::is_lvalue_reference_v<C>;
    static_assert(!Tracked<C>,
                  "weft: this cannot write a tracked value; assign the results of map() or vmap()");
    static_assert(Tracked<C> || Destination<std::remove_cvref_t<C>>,
                  "weft: a destination is a Tensor, a View that can be written, or a Fixed");
    static_assert(Dynamic<C> || !(temporary || std::is_const_v<std::remove_reference_t<C>>),
                  "weft: this Fixed is a copy or a constant; name the destinations in std::tie()");
    if constexpr (temporary) require_visible(target, operation);
  };
  const auto run = [&](auto&&... targets) WEFT_LAMBDA {
    (check(WEFT_FORWARD(targets)), ...);
    if constexpr ((Destination<std::remove_cvref_t<decltype(targets)>> && ...)) {
      write(targets...);
      const auto note = []<class C>([[maybe_unused]] const C& target) WEFT_LAMBDA {
        if constexpr (Dynamic<C>) Internals::note_write(target);
      };
      (note(targets), ...);
    }
  };
  if constexpr (Operand<D>) {
    run(WEFT_FORWARD(destinations));
  } else {
    with_indices<std::tuple_size_v<std::remove_cvref_t<D>>>(
        [&](auto... j) WEFT_LAMBDA { run(std::get<j>(static_cast<D&&>(destinations))...); });
  }
}

}  // namespace weft::detail
