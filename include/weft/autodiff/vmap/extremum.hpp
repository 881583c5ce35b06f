// The least or the greatest result of a function along one batch dimension.
//
// The search runs on plain values. If an argument is tracked, the function then runs once more, on
// the winners alone, so only they get derivatives.
#pragma once

#include <algorithm>
#include <tuple>

#include "weft/autodiff/vmap/call.hpp"
#include "weft/ops/shape/parts.hpp"

namespace weft::detail {

/// An argument as a container with the whole `batch` in front of an item's dimensions, after `pick`
/// has taken a part of that. Of an indexed argument it takes a part of the indices.
template <class Item, class X>
auto part_of_batch(const X& x, const Shape& batch, const auto& pick) {
  if constexpr (!is_indexed<X>) {
    return pick(expand(x, splice(Item::shape(), {}, batch)));
  } else if (const Int own = Item::dim() - (x.source.dim() - 1); own >= 0) {
    const Shape shape = splice(x.rows.shape(), {0, x.rows.dim() - own}, batch);
    return X{x.source, pick(expand(x.rows, shape))};
  } else {
    // Some batch dimensions are those of the source, so its items are numbered and indexed anew.
    const Shape numbers =
        splice(x.source.shape(), {x.source.dim() - Item::dim(), x.source.dim()}, {});
    const Int count = Layout::dense("indexed", numbers).numel();
    const Tensor<Int> all = view(arange(count), numbers);
    const Tensor<Int> chosen = take_from(all, {"indexed", numbers, {0, 1}, x.rows});
    return X{reshape(x.source, splice(Item::shape(), {}, count)), pick(expand(chosen, batch))};
  }
}

template <class Reduction, class F, class... Items>
struct VmapExtremum {
  using Result = typename ItemLoop<F, Items...>::template Result<0>;
  using T = ElementOf<Result>;
  static_assert(ItemLoop<F, Items...>::results == 1 && Result::dim() == 0 && !Complex<T>,
                "weft: vmap_min() and vmap_max() need a function that gives one real number");

  template <class... X>
  auto operator()(const X&... x) const {
    if (batch.shape[dim] == 0)
      fail(batch.operation, "there is no element to choose in the batch shape ", batch.shape);
    const auto search = [&](const auto&... plain) {
      return reduce_pairs<BestOfPartners<Reduction>, Items...>(
          f, batch, [&] { return in_slabs(plain...); }, plain...);
    };
    auto [values, indices] = search(plain_argument(x)...);
    if constexpr ((Tracked<SourceOf<X>> || ...) && kind_of<T> >= Kind::real) {
      auto tracked = at_winners(indices, x...);
      return ValuesAndIndices<decltype(tracked)>{std::move(tracked), std::move(indices)};
    } else {
      return ValuesAndIndices<Tensor<T>>{std::move(values), std::move(indices)};
    }
  }

  /// The general search, which stores the results of a slab of the batch at a time.
  std::tuple<Tensor<T>, Tensor<Int>> in_slabs(const auto&... x) const {
    constexpr Int slab_size = Int{64} * 1024;
    const char* name = batch.operation;
    const Shape kept = batch.result({}, true);
    const Tensor values = allocate_tensor<T>(name, kept);
    const Tensor indices = allocate_tensor<Int>(name, kept);
    const Int d = std::max_element(kept.begin(), kept.end()) - kept.begin();
    const Int each = values.numel() / std::max<Int>(kept[d], 1) * batch.shape[dim];
    const Int step = std::max<Int>(slab_size / std::max<Int>(each, 1), 1);
    for (Int start = 0; start < kept[d] && values.numel() > 0; start += step) {
      const Int length = std::min(step, kept[d] - start);
      const auto cut = [&](const auto& y) {
        return narrow(y, d, start, d == dim ? y.size(d) : length);
      };
      Batch part{name, batch.shape};
      if (d != dim) part.shape[d] = length;
      const auto [y] = run_on_items<Access::write, Items...>(
          f, part, 1, part_of_batch<Items>(x, batch.shape, cut)...);
      const auto best = extremum_and_index<Reduction>(y, {name, y.shape(), dim, true});
      cut(values).copy_(best.values);
      cut(indices).copy_(best.indices);
    }
    return {view(values, batch.result({})), view(indices, batch.result({}))};
  }

  auto at_winners(const Tensor<Int>& indices, const auto&... x) const {
    const Shape kept = batch.result({}, true);
    const auto winners = [&](const auto& y) {
      const Range item{rank_of(kept), y.dim()};
      Shape ones = y.shape();
      std::fill(ones.begin(), ones.end(), 1);
      const auto chosen = expand(view(indices, splice(ones, {0, item.begin}, kept)),
                                 splice(y.shape(), {0, item.begin}, kept));
      return weft::gather(y, dim, chosen);
    };
    const VmapCall<Outcome::stacked, F, Items...> call{f, {batch.operation, kept}};
    return view(std::get<0>(call(part_of_batch<Items>(x, batch.shape, winners)...)),
                indices.shape());
  }

  F f;
  Batch batch;
  Int dim;
};

}  // namespace weft::detail
