// Writing the results of a function of items into containers that exist.
#pragma once

#include <tuple>

#include "weft/autodiff/vmap/item_loop.hpp"
#include "weft/expr/several.hpp"

namespace weft::detail {

/// Whether writing `output` can change an item of `input` other than the one being computed.
inline bool disturbs(const Port& output, Int output_rank, const Port& input,
                     const ItemPort& items) {
  if (output.layout->numel() == 0 || input.layout->numel() == 0) return false;
  const Overlap found = overlap(input, output);
  const bool same_items = !items.indices && items.item_rank == output_rank &&
                          input.layout->shape() == output.layout->shape();
  return found == Overlap::partial || (found == Overlap::identical && !same_items);
}

/// Writes the results of `f` on the tuple of plain `arguments` to the `targets`.
template <class... Items, class F, class... X, class... C>
void write_items(const F& f, const std::tuple<X...>& arguments, const C&... targets) {
  using Loop = ItemLoop<F, Items...>;
  const char* name = "vmap_into";
  const auto write = [&]<std::size_t... I, std::size_t... J>(std::index_sequence<I...>,
                                                             std::index_sequence<J...>) {
    const Shape batch = common_batch<Items...>(name, std::get<I>(arguments)...);
    const Shape batches[] = {batch_of(name, targets.shape(), Loop::template Result<J>::shape())...};
    bool in_place = true;
    for (const Shape& each : batches) {
      if (!broadcasts_to(Layout::dense(name, batch), Layout::dense(name, each)))
        fail(name, "cannot write the batch shape ", batch, " into the batch shape ", each);
      in_place = in_place && each == batches[0] && rank_of(each) >= rank_of(batch);
    }
    const Port outputs[] = {port_of(targets, Access::write)...};
    require_distinct(name, outputs);

    const auto run = [&](const Shape& shape, const auto&... y) {
      const ItemPort ports[] = {item_port(std::get<I>(arguments), Items::dim())...,
                                item_port<Access::write>(y, Loop::template Result<J>::dim())...};
      Loop::template run<Access::write, ElementOf<C>...>(f, shape, ports);
    };
    const auto is_disturbed = [&](const auto& x, Int item_rank) {
      const ItemPort items = item_port(x, item_rank);
      return (disturbs(outputs[J], Loop::template Result<J>::dim(), port_of(source_of(x)), items) ||
              ...);
    };
    if (in_place && !(is_disturbed(std::get<I>(arguments), Items::dim()) || ...))
      return run(batches[0], targets...);
    const std::tuple<Tensor<ElementOf<C>>...> temporaries{allocate_tensor<ElementOf<C>>(
        name, splice(Loop::template Result<J>::shape(), {}, batch))...};
    run(batch, std::get<J>(temporaries)...);
    copy_each(name, temporaries, targets...);
  };
  write(std::index_sequence_for<X...>{}, std::index_sequence_for<C...>{});
}

}  // namespace weft::detail
