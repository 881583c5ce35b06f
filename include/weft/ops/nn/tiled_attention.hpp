// Attention by the kernel of kernels/attention.hpp, on plain tensors and in reverse mode.
#pragma once

#include <concepts>
#include <optional>
#include <tuple>
#include <type_traits>

#include "weft/expr/primitive.hpp"
#include "weft/kernels/attention.hpp"
#include "weft/ops/nn/arguments.hpp"

namespace weft::detail {

template <class T, class Mask, class... X>
constexpr bool suits_tiles() {
  using Level = typename CommonLevel<LevelOf<X>...>::type;
  if constexpr (!Absent<Mask>) {
    // A wider mask may hold numbers beyond the range of the scores.
    if (Tracked<Mask> || !std::same_as<Promoted<T, ElementOf<Mask>>, T>) return false;
  }
  return std::floating_point<T> && (std::same_as<Level, Plain> || is_reverse<Level>);
}

/// It is also the backward function of its node, and so keeps what the forward pass found.
template <class T>
struct TiledAttention {
  /// For arguments of one batch shape. An absent mask is a number.
  template <class M>
  AttentionInputs<T> inputs(const Tensor<T>& q, const Tensor<T>& k, const Tensor<T>& v,
                            [[maybe_unused]] const M& mask) const {
    const auto matrices = []<class U>(const Tensor<U>& x) {
      return Matrices<const U>{data_of(x), Internals::layout(x)};
    };
    AttentionInputs<T> in{matrices(q), matrices(k), matrices(v), {}, {}, scale, lead};
    const auto spread = [&](auto own) {
      Shape scores = q.shape();
      scores[-1] = k.size(-2);
      return own.layout = expanded(name, own.layout, scores), own;
    };
    if constexpr (std::same_as<M, Tensor<bool>>) in.kept = spread(matrices(mask));
    if constexpr (std::same_as<M, Tensor<T>>) in.added = spread(matrices(mask));
    return in;
  }

  auto operator()(const Tensor<T>& g, const auto& arguments) const {
    const auto& [q, k, v, mask] = arguments;
    std::tuple all{zeros<T>(q.shape()), zeros<T>(k.shape()), zeros<T>(v.shape()), 0};
    attend_backwards<T>(inputs(q, k, v, mask), {data_of(results), data_of(statistics)},
                        {data_of(g), data_of(std::get<0>(all)), data_of(std::get<1>(all)),
                         data_of(std::get<2>(all))});
    return all;
  }

  const char* name;
  T scale;
  std::optional<Int> lead;
  Tensor<T> results;
  Tensor<T> statistics;
};

/// Nothing, if an argument is empty or the kernel met a number that is not finite.
template <class C, class M, class T = ElementOf<C>>
std::optional<C> attend_in_tiles(const char* name, const auto& q, const auto& k, const auto& v,
                                 [[maybe_unused]] const M& mask, double scale,
                                 std::optional<Int> lead) {
  const auto batch_of = [](const auto& x) { return splice(x.shape(), {x.dim() - 2, x.dim()}, {}); };
  Shape batch = batch_of(q);
  if (!broadcast_into(batch, batch_of(k)) || !broadcast_into(batch, batch_of(v)) ||
      q.numel() == 0 || k.numel() == 0 || v.numel() == 0)
    return std::nullopt;
  const auto for_all = [&](const auto& x) {
    return batch_of(x) == batch ? x : expand(x, splice(x.shape(), {0, x.dim() - 2}, batch));
  };
  const auto plain_mask = [&] {
    if constexpr (Absent<M>) {
      return 0;
    } else {
      return convert_to<Tensor<std::conditional_t<std::same_as<ElementOf<M>, bool>, bool, T>>>(
          mask);
    }
  };
  const std::tuple arguments{for_all(q), for_all(k), for_all(v), plain_mask()};
  const auto each_query = [&](Int count) {
    return allocate_tensor<T>(name, splice({q.size(-2), count}, {}, batch));
  };
  const TiledAttention<T> attention{name, static_cast<T>(scale), lead, each_query(v.size(-1)),
                                    each_query(2)};
  const auto& [queries, keys, values, kept] = arguments;
  const auto inputs = attention.inputs(detached(queries), detached(keys), detached(values), kept);
  if (!attend<T>(inputs, {data_of(attention.results), data_of(attention.statistics)},
                 {0, query_blocks(inputs)}))
    return std::nullopt;
  if constexpr (Tracked<C>) {
    return record_call<LevelOf<C>>("attention", clone(attention.results), arguments, attention);
  } else {
    return attention.results;
  }
}

}  // namespace weft::detail
