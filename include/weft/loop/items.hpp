// The driver of loops over items, which serves `vmap` and its relatives.
//
// It plans and tiles the batch dimensions as a pointwise loop does its elements. An output may be
// broadcast or indexed, so that many items add to one place. The order of those sums must not
// depend on the number of threads, so the batch is cut into pieces by its shape alone. Each piece
// adds to a cleared copy of such an output, and the copies are added up in order.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>

#include "weft/loop/item_stage.hpp"
#include "weft/loop/overlap.hpp"
#include "weft/loop/parallel_for.hpp"

namespace weft::detail {

/// Runs the items that have the given `range` along dimension `d` of `batch`.
WEFT_NOINLINE inline void run_item_tiles(const Kernel& kernel, Shape batch,
                                         std::span<const ItemPort> ports, const ItemSums* sums,
                                         Int d, Range range) {
  if (!batch.empty()) batch[d] = range.size();
  LoopScratch scratch;
  ItemStage stage(ports, sums, batch, d, range.begin, kernel.lanes, scratch);
  const Grid grid(stage.plan(), 1, stage.columns(), 0, kernel.lanes);
  DimSet rows;
  rows.insert(1);
  // The rows come innermost, so that what they share is staged once.
  Tile tile;
  for (Int index = 0, count = grid.count(~rows); index < count; ++index) {
    grid.place(tile, index, ~rows);
    for (tile.starts[1] = 0; tile.starts[1] < stage.plan().size(1); ++tile.starts[1])
      stage.run(kernel, tile);
  }
  stage.finish();
}

/// Whether the items of `port` are all one along dimension `d` of `batch`, indices apart.
inline bool repeats_along(const ItemPort& port, const Shape& batch, Int d) {
  return port.layout.stride_within(rank_of(batch) + port.item_rank, d) == 0;
}

/// Whether pieces that differ along dimension `d` add to the same elements of `port`.
inline bool collects_along(const ItemPort& port, const Shape& batch, Int d) {
  return port.access == Access::add && (port.indices || repeats_along(port, batch, d));
}

struct ItemPartition {
  Int dim = 0;
  Int pieces = 1;
};

inline ItemPartition partition_items(const Layout& batch, std::span<const ItemPort> ports,
                                     Int cost) {
  ItemPartition best;
  for (Int d = 0; d < batch.rank() && cost >= 2 * grain; ++d) {
    Int collected = 0;
    for (const ItemPort& port : ports)
      collected += collects_along(port, batch.shape(), d) ? port.extent : 0;
    // A piece fills some packs, and has far more work than its copies make.
    const Int pieces = std::min({Int{32}, batch.size(d), batch.size(d) * batch.stride(d) / 64,
                                 cost / grain, cost / std::max<Int>(8 * collected, 1)});
    if (pieces > best.pieces) best = {d, pieces};
  }
  return best;
}

/// The memory in which the tasks that run at once add up their terms.
class PartialItemSums {
 public:
  PartialItemSums(std::span<const ItemPort> ports, const Shape& batch, ItemPartition cut, Int tasks)
      : ports_(ports), sums_(scratch_.take<ItemSums>(tasks * std::ssize(ports))) {
    for (std::size_t i = 0; i < ports.size(); ++i) {
      const ItemPort& port = ports[i];
      bool repeats = false;
      for (Int d = 0; d < rank_of(batch); ++d)
        repeats = repeats || (batch[d] > 1 && repeats_along(port, batch, d));
      // Sums along a broadcast keep their rounding errors, which thus do not grow with the length.
      const bool careful = port.access == Access::add && repeats && !port.indices;
      const bool each_own = cut.pieces > 1 && collects_along(port, batch, cut.dim);
      ItemSums sums{nullptr, careful ? port.extent * port.element_size() : 0, each_own};
      for (Int task = 0; task < tasks; ++task) {
        if (each_own || (careful && task == 0)) {
          sums.data = scratch_.take(bytes(port, sums));
          clear(port, sums);
        }
        of_task(task)[i] = sums;
      }
    }
  }

  /// One entry for each port.
  ItemSums* of_task(Int task) const { return sums_ + task * std::ssize(ports_); }

  /// Adds what one task has collected for itself to the outputs.
  void settle(Int task) const { settle_some(task, true); }

  /// Adds what the tasks have collected side by side.
  void finish() const { settle_some(0, false); }

 private:
  static Int bytes(const ItemPort& port, const ItemSums& sums) {
    return port.extent * port.element_size() + sums.errors;
  }

  static void clear(const ItemPort& port, const ItemSums& sums) {
    std::memset(sums.data, 0, static_cast<std::size_t>(bytes(port, sums)));
  }

  void settle_some(Int task, bool own) const {
    for (std::size_t i = 0; i < ports_.size(); ++i) {
      const ItemPort& port = ports_[i];
      const ItemSums& sums = of_task(task)[i];
      if (!sums.data || sums.own != own) continue;
      port.mover->settle(port.data, sums.data, sums.errors, port.extent);
      clear(port, sums);
    }
  }

  Scratch<2048> scratch_;
  std::span<const ItemPort> ports_;
  ItemSums* sums_;
};

WEFT_DRIVER void run_items(const Kernel& kernel, const Shape& batch,
                           std::span<const ItemPort> ports, Int weight) {
  const Layout space = Layout::dense("vmap", batch);
  if (space.numel() == 0) return;
  double work = 0;
  bool adds = false;
  bool repeats = false;
  for (const ItemPort& port : ports) {
    work += static_cast<double>(part_of(port.layout, port.item_dims()).numel());
    adds = adds || port.access == Access::add;
    repeats = repeats || (port.access == Access::write && may_repeat_elements(port.layout));
  }
  work *= static_cast<double>(space.numel()) * static_cast<double>(weight);
  const auto cost = static_cast<Int>(std::min(work, static_cast<double>(max_elements)));

  // Without sums, it does not matter where the pieces meet.
  ItemPartition cut = repeats ? ItemPartition{} : partition_items(space, ports, cost);
  const Int tasks = std::min(cut.pieces, threads_for(cost));
  if (!adds) cut.pieces = tasks;

  const PartialItemSums sums(ports, batch, cut, tasks);
  const Int length = batch.empty() ? 1 : batch[cut.dim];
  for (Int first = 0; first < cut.pieces; first += tasks) {
    const Int count = std::min(tasks, cut.pieces - first);
    parallel_for(count, cost, [&](Range some) {
      for (Int task = some.begin; task < some.end; ++task) {
        run_item_tiles(kernel, batch, ports, sums.of_task(task), cut.dim,
                       portion(length, cut.pieces, first + task));
      }
    });
    for (Int task = 0; task < count; ++task) sums.settle(task);
  }
  sums.finish();
}

}  // namespace weft::detail
