// The driver of pointwise loops: one for every statement and every layout.
#pragma once

#include <span>

#include "weft/loop/drivers.hpp"

#include "weft/loop/parallel_for.hpp"
#include "weft/loop/split.hpp"
#include "weft/loop/stage.hpp"

namespace weft::detail {

/// The bytes of one element of each port.
inline Int element_bytes(std::span<const Port> ports) {
  Int bytes = 0;
  for (const Port& port : ports) bytes += port.mover->size;
  return bytes;
}

/// Whether a loop may compute some elements twice, as it may unless it reads what it writes. If so,
/// a row's ragged end is done as one more whole pack, which ends where the row does.
enum class Recompute : bool { forbidden, harmless };

/// Runs `kernel` over a `shape` that is not empty. No input may partly overlap an output. The
/// shape may be a piece of that of the ports, from position `start` of dimension `d` on.
WEFT_NOINLINE inline void run_tiles(const Kernel& kernel, const Shape& shape,
                                    std::span<const Port> ports, Recompute recompute, Int d = 0,
                                    Int start = 0) {
  LoopScratch scratch;
  Plan plan(shape, ports, ports.size() - 1, scratch);
  if (start != 0) {
    for (Port& port : plan.ports())
      port.data += start * stride_along(port, shape, d) * port.mover->size;
  }
  if (plan.ports().back().strides[0] < 0) plan.reverse_columns();

  const Int lanes = kernel.lanes;
  const Int width = plan.size(0);
  const bool short_rows = width < lanes || (width < 3 * lanes && width % lanes != 0 &&
                                            recompute == Recompute::forbidden);
  // A flat tile has at least a pack's worth of rows. The stage itself takes as much again as the
  // slack.
  const bool flat =
      short_rows && plan.size(1) > 1 &&
      lanes * width * element_bytes(ports) <= buffer_budget(scratch, 2 * std::ssize(ports));
  if (!short_rows) {
    plan.prefer_transposes();
  } else if (width * plan.size(1) < 4 * lanes) {
    plan.promote(plan.longest(1), 1);
  }

  Stage stage(plan, std::ssize(ports), lanes, flat, scratch);
  Int rows = plan.size(1);
  Int columns = width;
  stage.fit(rows, columns);
  const Grid grid(plan, rows, columns, flat ? 1 : 0, lanes);

  Tile tile;
  for (Int index = 0, count = grid.count(); index < count; ++index) {
    grid.place(tile, index);
    tile.done = 0;
    if (!flat && tile.columns < lanes && width > lanes && recompute == Recompute::harmless) {
      tile.done = lanes - tile.columns;
      tile.starts[0] = width - lanes;
      tile.columns = lanes;
    }
    const Stage::Extent extent = stage.load(tile);
    kernel(stage.streams(), extent.rows, kernel.packs_in(extent.length));
    stage.flush();
  }
}

/// The same over the shape of the last output, on as many threads as that repays. No result depends
/// on its position, so it does not matter where the pieces meet.
WEFT_NOINLINE inline void run_pointwise(const Kernel& kernel, std::span<const Port> ports,
                                        Recompute recompute) {
  const Layout& target = *ports.back().layout;
  if (threads_for(target.numel()) == 1 || may_repeat_elements(target))
    return run_tiles(kernel, target.shape(), ports, recompute);
  Int d = 0;
  for (Int e = 1; e < target.rank(); ++e) {
    if (most_pieces(target, e) > most_pieces(target, d)) d = e;
  }
  parallel_for(target.size(d), target.numel(), [&](Range range) {
    Shape piece = target.shape();
    piece[d] = range.size();
    run_tiles(kernel, piece, ports, recompute, d, range.begin);
  });
}

}  // namespace weft::detail
