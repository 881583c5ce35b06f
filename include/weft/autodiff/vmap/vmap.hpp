// A function of Fixed values, applied to every item of a batch with one item in each SIMD lane.
#pragma once

#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/autodiff/transforms/generic.hpp"
#include "weft/autodiff/vmap/extremum.hpp"
#include "weft/autodiff/vmap/into.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// Whether `F` can be applied to so many arguments that are batches of `Items`, and if not, why.
template <class F, std::size_t Arguments, class... Items>
constexpr bool can_vmap() {
  constexpr bool named = sizeof...(Items) > 0 && (is_fixed<Items> && ...);
  static_assert(named,
                "weft: name the type of an item of each argument, as in vmap<Fixed<float, 3>>(f)");
  static_assert(!named || Arguments == sizeof...(Items),
                "weft: vmap needs one item type for each argument");
  if constexpr (named && Arguments == sizeof...(Items)) {
    return ItemLoop<F, Items...>::is_valid();
  } else {
    return false;
  }
}

/// The function of batches of `Items` that calls `run(f, batch, x...)` on its prepared arguments.
template <class... Items, class F, class Run>
auto on_batches(const char* operation, F f, Run run) {
  return [operation, f = std::move(f), run](auto&&... arguments) {
    if constexpr (can_vmap<F, sizeof...(arguments), Items...>()) {
      return [&](const auto&... x) {
        return run(f, Batch{operation, common_batch<Items...>(operation, x...)}, x...);
      }(as_items<Items>(WEFT_FORWARD(arguments))...);
    }
  };
}

/// The results of a call, grouped and typed as those of `f`. Sums of 16-bit reals are rounded here.
template <Outcome How, class... Items, class F>
auto results_of_call(const F& f, const Batch& batch, const auto&... x) {
  using Loop = ItemLoop<F, Items...>;
  auto flat = VmapCall<How, F, Items...>{f, batch}(x...);
  return with_indices<Loop::results>([&]<class... J>(J... /*results*/) {
    return ResultTree<typename Loop::Returned>::nest(
        std::make_tuple(rounded_like<typename Loop::template Result<J::value>>(
            std::move(std::get<J::value>(flat)))...));
  });
}

/// Marks dimension `dim` of `batch` as reduced, and gives its number from the start.
inline Int reduce_along(Batch& batch, Int dim) {
  const Int d = wrap_dim(batch.operation, dim, rank_of(batch.shape));
  batch.reduced.insert(d);
  return d;
}

template <class Reduction, class... Items, class F>
auto vmap_extremum(const char* operation, F f, Int dim) {
  return on_batches<Items...>(operation, std::move(f),
                              [dim](const F& g, Batch batch, const auto&... x) {
                                const Int d = reduce_along(batch, dim);
                                return VmapExtremum<Reduction, F, Items...>{g, batch, d}(x...);
                              });
}

}  // namespace detail

/// The function that applies `f` to each item of its arguments, and stacks the results:
///
///     Tensor volumes = vmap<Fixed<float, 4, 3>>(volume)(tetrahedra);  // [n, 4, 3] to [n]
///
/// There is one `Fixed` type for each argument, which gives the last dimensions of its shape. Those
/// in front broadcast, so an argument without any is shared. `f` gets Fixed values of `Pack`s, so
/// it chooses with `where`, not `if`. If it returns a tuple, the result is a tuple of tensors. It
/// is differentiable, and `f` may itself be a `grad`, a `value_and_grad` or a `hessian`.
template <class... Items, detail::Generic F>
auto vmap(F f) {
  using namespace detail;
  return on_batches<Items...>("vmap", std::move(f), [](const auto&... all) {
    return results_of_call<Outcome::stacked, Items...>(all...);
  });
}

/// The function that gives the sum of the results of `vmap` over all batch dimensions, without
/// storing them.
template <class... Items, detail::GenericFunction F>
auto vmap_sum(F f) {
  using namespace detail;
  return on_batches<Items...>("vmap_sum", std::move(f),
                              [](const F& g, Batch batch, const auto&... x) {
                                batch.reduced = DimSet::all();
                                return results_of_call<Outcome::summed, Items...>(g, batch, x...);
                              });
}

/// The same over batch dimension `dim`. `vmap_sum<Vec, Vec>(f, 1)(unsqueeze(x, 1), x)` sums over
/// all pairs, in the memory of one row.
template <class... Items, detail::GenericFunction F>
auto vmap_sum(F f, std::int64_t dim) {
  using namespace detail;
  return on_batches<Items...>(
      "vmap_sum", std::move(f), [dim](const F& g, Batch batch, const auto&... x) {
        reduce_along(batch, dim);
        return results_of_call<Outcome::summed_in_rows, Items...>(g, batch, x...);
      });
}

/// The function that gives `[values, indices]` of the least results of `vmap` along batch dimension
/// `dim`. As in `min`, the first of equals wins, and a NaN wins over any number.
template <class... Items, detail::GenericFunction F>
auto vmap_min(F f, std::int64_t dim) {
  return detail::vmap_extremum<detail::Least, Items...>("vmap_min", std::move(f), dim);
}

/// The same for the greatest results.
template <class... Items, detail::GenericFunction F>
auto vmap_max(F f, std::int64_t dim) {
  return detail::vmap_extremum<detail::Greatest, Items...>("vmap_max", std::move(f), dim);
}

/// Writes the results of `vmap<Items...>(f)(x...)` into the elements of one destination or of a
/// tuple of them, as if all the arguments were read first. It is to `vmap` what `map_into` is to
/// `map`.
template <class... Items, detail::Destinations D, detail::GenericFunction F, class... X>
void vmap_into(D&& destinations, const F& f, X&&... x) {
  using namespace detail;
  constexpr bool tracked = (Tracked<SourceOf<std::remove_cvref_t<X>>> || ...);
  static_assert(!tracked,
                "weft: vmap_into() would drop a derivative; assign the results of vmap()");
  if constexpr (!tracked && can_vmap<F, sizeof...(X), Items...>()) {
    const auto arguments = std::make_tuple(as_items<Items>(WEFT_FORWARD(x))...);
    const auto write = [&]<class... C>(const C&... targets) {
      if constexpr (fit_into<typename ItemLoop<F, Items...>::Returned, C...>())
        write_items<Items...>(f, arguments, targets...);
    };
    write_destinations("vmap_into", WEFT_FORWARD(destinations), write);
  }
}

}  // namespace weft::inline WEFT_TARGET
