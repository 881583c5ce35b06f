// `hessian`, in one argument or in several.
//
// On tensors, each row is one product with a unit vector, by forward mode around reverse mode. On
// numbers and `Fixed` values, second_order.hpp gives all second derivatives as one matrix.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/autodiff/transforms/jacobian.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class F>
struct Hessian {
  template <class X>
  constexpr auto operator()(X&& x) const {
    if constexpr (Dynamic<X>) {
      return std::get<0>(rows_of<0>(std::tuple{eval(WEFT_FORWARD(x))}));
    } else if constexpr (extents_of<X>.count() <= 4) {
      return Jacobian<Jacobian<F>>{{f}}(x);
    } else {
      return second_derivatives<extents_of<X>.then(extents_of<X>)>(f, x);
    }
  }

  template <class... X>
    requires(sizeof...(X) > 1)
  constexpr auto operator()(X&&... x) const {
    static_assert((Dynamic<X> && ...) || !(Dynamic<X> || ...),
                  "weft: hessian() takes either tensors, or numbers and Fixed values");
    if constexpr ((Dynamic<X> && ...)) {
      const std::tuple point{eval(WEFT_FORWARD(x))...};
      Draws draws;
      return with_indices<sizeof...(X)>([&]<class... I>(I... /*arguments*/) {
        const auto rows = [&]<std::size_t K>(Wrt<K>) {
          const auto run = [&] { return rows_of<K>(point); };
          return K == 0 ? draws.record(run) : draws.repeat(run);
        };
        return std::tuple<decltype(rows(Wrt<I::value>{}))...>{rows(Wrt<I::value>{})...};
      });
    } else {
      return in_blocks(x...);
    }
  }

  /// The blocks whose rows belong to tensor number `K`.
  template <std::size_t K, class... X>
  auto rows_of(const std::tuple<X...>& point) const {
    const auto directions = map_tree([](const auto& x) { return zeros_like(x); }, point);
    const auto& unit = std::get<K>(directions);
    const auto products = [&] { return as_tuple(jvp(grad(f), point, directions).tangent); };
    using Rows = decltype(products());
    auto blocks = with_indices<sizeof...(X)>([&]<class... J>(J... /*columns*/) {
      return Rows{uninitialized<std::tuple_element_t<J::value, Rows>>(
          "hessian", splice(std::get<J::value>(point).shape(), {}, unit.numel()))...};
    });
    Draws draws;
    for (Int i = 0; i < unit.numel(); ++i) {
      data_of(unit)[i] = 1;
      const Rows rows = i == 0 ? draws.record(products) : draws.repeat(products);
      data_of(unit)[i] = 0;
      for_each_leaf([i](auto& block, const auto& row) { block[i] = row; }, blocks, rows);
    }
    return map_tree(
        [&](auto& block) { return view(block, splice(block.shape(), {0, 1}, unit.shape())); },
        blocks);
  }

  template <class... X>
  constexpr auto in_blocks(const X&... x) const {
    constexpr Int n = (extents_of<X>.count() + ...);
    const auto all = second_derivatives<extents<n, n>>(f, x...);
    static_assert(all.numel() == n * n, "weft: the function must give one number");
    Int row = 0;
    const auto blocks_of = [&]<class A>(const A& /*rows*/) {
      Int column = 0;
      const auto block = [&]<class B>(const B& /*columns*/) {
        constexpr Int width = extents_of<B>.count();
        const Int first = row * n + std::exchange(column, column + width);
        const auto values = tabulate<extents_of<A>.then(extents_of<B>)>([&](Int i) WEFT_LAMBDA {
          return entry(fixed_of(all), first + i / width * n + i % width);
        });
        constexpr bool numbers = !Operand<A> && !Operand<B>;
        return number_if<numbers>(traced_like<std::remove_const_t<decltype(all)>>(values));
      };
      const std::tuple<decltype(block(x))...> blocks{block(x)...};
      row += extents_of<A>.count();
      return blocks;
    };
    return std::tuple<decltype(blocks_of(x))...>{blocks_of(x)...};
  }

  F f;
};

}  // namespace detail

/// The function that gives the second derivatives of the scalar `f(x)`. Their shape is that of `x`,
/// followed by that of `x` again. For several arguments it gives a tuple of tuples of such blocks,
/// in which block (i, j) has the shape of argument i followed by that of argument j.
template <detail::Generic F>
constexpr auto hessian(F f) {
  return detail::Hessian<F>{std::move(f)};
}

}  // namespace weft::inline WEFT_TARGET
