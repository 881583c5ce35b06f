// The quick way to reduce over all pairs: one side lies in the lanes, and the other is broadcast.
//
//     vmap_sum<Vec, Vec, Mass>(force, 1)(unsqueeze(x, 1), x, mass)
//
// is a plain `vmap` over the first argument, of the function
//
//     xi -> force(xi, x[0], mass[0]) + force(xi, x[1], mass[1]) + ...
//
// So `xi` and the total stay in registers, and each *partner* is broadcast straight from memory.
// Which arguments are partners must be known when the loop is compiled. It is compiled for all but
// the first, and for the second half. Any other arrangement is left to the general driver.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <optional>
#include <tuple>

#include "weft/autodiff/vmap/item_loop.hpp"
#include "weft/ops/fixed/careful.hpp"
#include "weft/ops/reduce/arg.hpp"

namespace weft::detail {

/// Adds up the results of `term(0)` to `term(count - 1)`.
struct SumOfPartners {
  template <class Loop>
  WEFT_INLINE static auto over(Int count, const auto& term) {
    return with_indices<Loop::results>([&]<class... J>(J... /*results*/) WEFT_LAMBDA {
      using Lanes = Tuple<typename Loop::template Lanes<typename Loop::template Term<J::value>>...>;
      Lanes totals{};
      Lanes errors{};
      for (Int j = 0; j < count;) {
        Lanes run{};
        WEFT_UNROLL(1)
        for (const Int end = std::min(j + longest_run, count); j < end; ++j) {
          const auto y = term(j);
          ((at<J::value>(run) = at<J::value>(run) + std::get<J::value>(tie_results(y))), ...);
        }
        (add_run(at<J::value>(totals), at<J::value>(errors), at<J::value>(run)), ...);
      }
      return std::tuple{settled(at<J::value>(totals), at<J::value>(errors))...};
    });
  }

 private:
  static constexpr Int longest_run = 64;

  /// Adds `run` to `total`, and what that addition rounds away to `error`.
  template <class X>
  WEFT_INLINE static void add_run(X& total, [[maybe_unused]] X& error, const X& run) {
    const X sum = total + run;
    if constexpr (kind_of<ElementOf<X>> >= Kind::real) {
      const X part = sum - total;
      error = error + ((total - (sum - part)) + (run - part));
    }
    total = sum;
  }

  template <class X>
  WEFT_INLINE static X settled(const X& total, [[maybe_unused]] const X& error) {
    if constexpr (kind_of<ElementOf<X>> >= Kind::real) {
      return total + where(overflows(error), 0, error);  // that of an infinite sum is NaN
    } else {
      return total;
    }
  }
};

/// Finds the greatest or the least of those results, and its number.
template <class Reduction>
struct BestOfPartners {
  template <class Loop>
  WEFT_INLINE static auto over(Int count, const auto& term) {
    using T = ElementOf<typename Loop::template Result<0>>;
    using Compared = std::conditional_t<(sizeof(T) < 4), SumOf<T>, T>;
    Leader<Reduction, Compared, Loop::lanes> leader;
    WEFT_UNROLL(1)
    for (Int j = 0; j < count; ++j)
      leader.meet(pack_of<Compared, Loop::lanes>(entry(fixed_of(term(j)), 0)));
    return std::tuple{cast<T>(leader.best()), cast<Int>(leader.position())};
  }
};

/// The function of the first `Own` arguments that reduces `f` over the partners.
template <class Reduction, std::size_t Own, class F, class... Items>
struct OverPartners {
  using Loop = ItemLoop<F, Items...>;
  static constexpr std::size_t partners = sizeof...(Items) - Own;

  WEFT_INLINE auto operator()(const auto&... own) const {
    return Reduction::template over<Loop>(count, [&](Int j) WEFT_LAMBDA {
      return with_indices<partners>([&](auto... k)
                                        WEFT_LAMBDA { return f(own..., partner(k, j)...); });
    });
  }

  template <std::size_t K>
  WEFT_INLINE auto partner(std::integral_constant<std::size_t, K> /*which*/, Int j) const {
    using Item = std::tuple_element_t<Own + K, std::tuple<Items...>>;
    using T = ElementOf<Item>;
    const T* item = static_cast<const T*>(first[K]) + j * steps[K];
    return tabulate<extents_of<Item>>([&](Int i)
                                          WEFT_LAMBDA { return Pack<T, Loop::lanes>(item[i]); });
  }

  F f;
  Int count;
  std::array<const void*, partners> first = {};
  std::array<Int, partners> steps = {};
};

/// Whether the first `own` of the `ports` do not vary along dimension `dim` of the `batch`, and the
/// others are dense items that vary along it alone.
inline bool are_pairs(std::span<const ItemPort> ports, std::size_t own, const Shape& batch,
                      Int dim) {
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const ItemPort& port = ports[i];
    if (i >= own && (port.indices || !part_of(port.layout, port.item_dims()).contiguous()))
      return false;
    for (Int d = 0; d < rank_of(batch); ++d) {
      const Int rank = rank_of(batch) + port.item_rank;
      const bool varies =
          port.layout.stride_within(rank, d) != 0 || port.index_layout.stride_within(rank, d) != 0;
      if (varies && (d == dim) == (i < own)) return false;
    }
  }
  return true;
}

/// The reduction of `f` along the one reduced dimension of `batch`, if the plain arguments are
/// arranged as `Own` items and their partners. The results are a flat tuple of tensors.
template <class Reduction, std::size_t Own, class... Items, class F>
auto reduce_pairs_with(const F& f, const Batch& batch, Int dim, const auto&... x) {
  using Function = OverPartners<Reduction, Own, F, Items...>;
  const auto run = [&](const Function& function) {
    Batch kept = batch;
    kept.shape[dim] = 1;
    return with_indices<Own>([&]<class... I>(I... /*own*/) {
      return run_on_items<Access::write, std::tuple_element_t<I::value, std::tuple<Items...>>...>(
          function, kept, function.count, std::get<I::value>(std::tie(x...))...);
    });
  };
  std::optional<std::invoke_result_t<decltype(run), Function>> results;

  const ItemPort ports[] = {item_port(x, Items::dim())...};
  const Int count = batch.shape[dim];
  const bool fills_lanes =
      2 * Layout::dense(batch.operation, batch.result({})).numel() >= Int{Function::Loop::lanes};
  if (fills_lanes && count <= std::numeric_limits<std::int32_t>::max() &&
      are_pairs(ports, Own, batch.shape, dim)) {
    Function function{f, count};
    for (std::size_t k = 0; k < Function::partners; ++k) {
      const ItemPort& port = ports[Own + k];
      function.first[k] = port.data;
      function.steps[k] = port.layout.stride_within(rank_of(batch.shape) + port.item_rank, dim);
    }
    results = run(function);
  }
  return results;
}

/// Whether the first `Own` items decide the number of lanes, as they must to have a loop alone.
template <std::size_t Own, class... Items>
inline constexpr bool can_pair = [] {
  constexpr std::array sizes{sizeof(PartOf<ElementOf<Items>>)...};
  return Own < sizes.size() &&
         static_cast<std::size_t>(std::min_element(sizes.begin(), sizes.end()) - sizes.begin()) <
             Own;
}();

/// The same for the arrangements that are compiled. Any other gets the result of `otherwise()`.
template <class Reduction, class... Items, class F>
auto reduce_pairs(const F& f, const Batch& batch, const auto& otherwise, const auto&... x) {
  constexpr std::size_t half = sizeof...(Items) / 2;
  Int dim = 0;
  while (!batch.reduced.contains(dim)) ++dim;
  if constexpr (can_pair<1, Items...>) {
    if (auto y = reduce_pairs_with<Reduction, 1, Items...>(f, batch, dim, x...))
      return *std::move(y);
  }
  if constexpr (half > 1 && can_pair<half, Items...>) {
    if (auto y = reduce_pairs_with<Reduction, half, Items...>(f, batch, dim, x...))
      return *std::move(y);
  }
  return otherwise();
}

}  // namespace weft::detail
