// A call of `vmap` or `vmap_sum`, on plain arguments and under each transform.
//
// Plain arguments go to the item loop. Forward mode makes another call, of the function `Pushed`,
// on the values and the tangents. Reverse mode records a node of gradients.hpp.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "weft/autodiff/vmap/gradients.hpp"
#include "weft/autodiff/vmap/pairs.hpp"

namespace weft::detail {

/// What a call does with the results of its items.
enum class Outcome : std::uint8_t {
  stacked,
  summed,          // along all dimensions, unless the function is `Pushed`
  summed_in_rows,  // along one, for which pairs.hpp may have a quick way
};

template <Outcome How, class F, class... Items>
struct VmapCall {
  using Loop = ItemLoop<F, Items...>;
  static constexpr InputSet real = real_results<typename Loop::Returned>;

  /// The results as a flat tuple, tracked as the arguments are.
  template <class... X>
  auto operator()(const X&... x) const {
    using Level = typename CommonLevel<LevelOf<SourceOf<X>>...>::type;
    constexpr InputSet active = tracked_inputs<Level, Tuple<SourceOf<X>...>>;
    if constexpr (std::same_as<Level, Plain>) {
      return value(x...);
    } else if constexpr (real == 0) {
      return value(plain_argument(x)...);
    } else if constexpr (is_reverse<Level>) {
      return recorded<Level, active>(x...);
    } else {
      return pushed<Level, active>(IndicesIn<active>{}, x...);
    }
  }

  auto value(const auto&... x) const {
    constexpr Access access = How == Outcome::stacked ? Access::write : Access::add;
    const auto in_general = [&] { return run_on_items<access, Items...>(f, batch, 1, x...); };
    if constexpr (How == Outcome::summed_in_rows) {
      return reduce_pairs<SumOfPartners, Items...>(f, batch, in_general, x...);
    } else {
      return in_general();
    }
  }

  template <class Level, InputSet Active, std::size_t... I>
  auto pushed(std::index_sequence<I...> /*active*/, const auto&... x) const {
    using Function = Pushed<F, sizeof...(Items), Active>;
    const VmapCall<std::min(How, Outcome::summed), Function, Items...,
                   std::tuple_element_t<I, std::tuple<Items...>>...>
        call{{f}, batch};
    const auto tangent = [](const auto& y) {
      return reading_like(y, Level::tangent_of(source_of(y)));
    };
    const auto both = call(reading_like(x, without_level<Level>(source_of(x)))...,
                           tangent(std::get<I>(std::tie(x...)))...);
    const auto track = [&]<class J>(J /*result*/) {
      if constexpr (subset(real, J::value, 1) != 0) {
        return Level::track(std::get<J::value>(both), std::get<Loop::results + J::value>(both));
      } else {
        return std::get<J::value>(both);
      }
    };
    return with_indices<Loop::results>([&](auto... j) { return std::make_tuple(track(j)...); });
  }

  template <class Level, InputSet Active>
  auto recorded(const auto&... x) const {
    const VmapGradients<F, IndicesIn<Active>, IndicesIn<real>, Items...> gradients(f, batch);
    using Summed = typename Loop::template Term<0>;
    if constexpr (How == Outcome::summed && Loop::results == 1 && Summed::numel() == 1) {
      const Tensor total = zeros<ElementOf<Summed>>(Summed::shape());
      return track_results<Level>(std::make_tuple(total), gradients.keep_gradients(total, x...));
    } else {
      const auto y = value(plain_argument(x)...);
      if constexpr (SelfContained<F>) {
        return track_results<Level>(y, gradients.keep_arguments(x...));
      } else if constexpr (How == Outcome::stacked) {
        return track_results<Level>(y, gradients.keep_slopes(x...));
      } else {
        return track_results<Level>(y, gradients.slopes_are_few(x...)
                                           ? gradients.keep_slopes(x...)
                                           : gradients.keep_arguments(x...));
      }
    }
  }

  F f;
  Batch batch;
};

}  // namespace weft::detail
