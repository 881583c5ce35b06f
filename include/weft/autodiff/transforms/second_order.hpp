// All second derivatives of a function of numbers and `Fixed` values, which may be any code. The
// function is compiled once, however many directions there are.
//
// Under `vmap` it runs once, on the tape of curvature.hpp. Elsewhere nothing may be allocated, so
// it runs on duals of duals. With `x + e1 u + e2 v` as its argument, the part of the result that
// has both perturbations is the second derivative along `u` and `v`. A loop goes through the unit
// vectors.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "weft/autodiff/numbers/curvature.hpp"
#include "weft/autodiff/transforms/jvp.hpp"

namespace weft::detail {

/// The tags of the two perturbations. Their names put the first outside the second.
template <class F>
struct HessianTags {
  struct Rows;
  struct Columns;
};

template <Extents Last, class F, class... X>
WEFT_FLATTEN constexpr auto by_pairs_of_directions(const F& f, const X&... x) {
  using Rows = typename HessianTags<F>::Rows;
  using Columns = typename HessianTags<F>::Columns;
  constexpr Int n = (extents_of<X>.count() + ...);
  constexpr std::size_t width = directions_at_once<n, true, X...>;
  const auto run = [&](Int row, Int column) WEFT_LAMBDA {
    const auto perturb = [&]<class Y>(const Y& y) WEFT_LAMBDA {
      const auto both = with_directions<Rows, 1>(with_directions<Columns, width>(y, column), row);
      row -= extents_of<Y>.count(), column -= extents_of<Y>.count();
      return both;
    };
    return owned_result(unpack(Tuple<decltype(perturb(x))...>{{perturb(x)}...}, f));
  };
  using Y = decltype(run(0, 0));
  static_assert(!Dynamic<Y>,
                "weft: under hessian() a scalar or Fixed argument cannot meet a tensor; pass it as "
                "a tensor");
  const auto mixed = [](const auto& y, Int k)
                         WEFT_LAMBDA { return component<Columns>(component<Rows>(y, 0), k); };

  auto all =
      fixed_zeros<EntryOf<decltype(mixed(fixed_of(run(0, 0)), 0))>, extents_of<Y>.then(Last)>();
  WEFT_UNROLL(1)
  for (Int row = 0; row < n; ++row) {
    WEFT_UNROLL(1)
    for (Int first = row - row % Int{width}; first < n; first += Int{width}) {
      const auto y = fixed_of(run(row, first));
      for (Int column = std::max(first, row); column < first + Int{width}; ++column) {
        for (Int i = 0; i < extents_of<Y>.count(); ++i) {
          entry(all, (i * n + row) * n + column) = entry(all, (i * n + column) * n + row) =
              mixed(entry(y, i), column - first);
        }
      }
    }
  }
  return traced_like<Y>(all);
}

/// The tag under which `F` runs on a tape of curvature, for arguments `X...`.
template <class F, class... X>
using CurvatureTag = Recorded<
    F,
    SecondOrderIn<Pack<std::conditional_t<(std::same_as<RealFor<X>, double> || ...), double, float>,
                       std::max({lanes_within<X>...})>>>;

/// `f` of its arguments, whose entries become the nodes from 1 on.
template <class Tag, class... X>
WEFT_INLINE auto run_recorded(const auto& f, const X&... x) {
  std::uint32_t node = 0;
  const auto start = [&]<class Y>(const Y& y) WEFT_LAMBDA {
    return number_if<!Operand<Y>>(
        map_entries(cast<RealFor<Y>>(fixed_of(y)),
                    [&](const auto& value) WEFT_LAMBDA { return Tag::input(value, ++node); }));
  };
  return owned_result(unpack(Tuple<decltype(start(x))...>{{start(x)}...}, f));
}

template <Extents Last, class F, class... X>
WEFT_FLATTEN auto by_curvature(const F& f, const X&... x) {
  using Tag = CurvatureTag<F, X...>;
  constexpr Int n = (extents_of<X>.count() + ...);
  typename Tag::Recording recording(n);
  const auto y = fixed_of(run_recorded<Tag>(f, x...));
  using Entry = Pack<ElementOf<decltype(y)>, std::max({lanes_within<X>...})>;
  auto all = fixed_zeros<Entry, extents_of<decltype(y)>.then(Last)>();
  if constexpr (Tracked<decltype(y)>) {
    for (Int i = 0; i < y.numel(); ++i) {
      const auto* half = recording.half_of_hessian(entry(y, i).node);
      for (Int k = 0; k < n * n; ++k)
        entry(all, i * n * n + k) = convert_number<Entry>(half[k] + half[k % n * n + k / n]);
    }
  }
  return all;
}

/// Whether `X...` are packs, that tape has room for them, and no other transform tracks them or
/// what `F` captures.
template <class F, class... X>
constexpr bool suits_curvature() {
  if constexpr ((Tracked<X> || ...) || ((lanes_within<X> == 0) && ...) ||
                (extents_of<X>.count() + ...) > most_curvature_inputs) {
    return false;
  } else {
    using Tag = CurvatureTag<F, X...>;
    using Y = decltype(run_recorded<Tag>(std::declval<const F&>(), std::declval<const X&>()...));
    if constexpr (Dynamic<Y> || IsTraced<Y>) {
      return false;
    } else {
      return !Tracked<decltype(component<Tag>(std::declval<Y>(), -1))>;
    }
  }
}

/// The second derivatives of `f`, whose shape is that of its result followed by `Last`. There is
/// one for each pair of the entries of all the arguments.
template <Extents Last, class F, class... X>
WEFT_INLINE constexpr auto second_derivatives(const F& f, const X&... x) {
  if constexpr (suits_curvature<F, X...>()) {
    return by_curvature<Last>(f, x...);
  } else {
    return by_pairs_of_directions<Last>(f, x...);
  }
}

}  // namespace weft::detail
