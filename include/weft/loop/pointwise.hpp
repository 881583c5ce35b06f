// The driver of pointwise loops: one for every statement and every layout.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "weft/core/storage.hpp"
#include "weft/loop/stage.hpp"

namespace weft::detail {

/// Whether a loop gives the same result if it visits some elements twice. If so, a row's ragged end
/// is done as one more whole pack, which ends where the row does.
enum class Revisit : bool { forbidden, harmless };

/// Runs `kernel` over a `shape` that is not empty. No input may partly overlap an output.
WEFT_NOINLINE inline void run_tiles(const Kernel& kernel, const Shape& shape,
                                    std::span<const Port> ports, Revisit revisit) {
  LoopScratch scratch;
  Plan plan(shape, ports, ports.size() - 1, scratch);
  if (plan.channels().back().strides[0] < 0) plan.reverse_columns();

  const Int lanes = kernel.lanes;
  const Int width = plan.size(0);
  const bool short_rows = width < lanes || (width < 3 * lanes && width % lanes != 0 && revisit == Revisit::forbidden);
  Int bytes = 0;
  for (const Port& port : ports) bytes += port.mover->size;
  const bool flat = short_rows && plan.size(1) > 1 && lanes * width * bytes <= tile_budget;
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
    if (!flat && tile.columns < lanes && width > lanes && revisit == Revisit::harmless) {
      tile.starts[0] = width - lanes;
      tile.columns = lanes;
    }
    stage.load(tile);
    const Int length = flat ? tile.rows * tile.columns : tile.columns;
    kernel(stage.streams(), flat ? 1 : tile.rows, kernel.packs_in(length + lanes - 1));
    stage.flush();
  }
}

/// The same for ports that are all dense, with `count` elements each. Returns false, having done
/// nothing, if the ragged end would need buffers.
inline bool run_dense(const Kernel& kernel, Int count, std::span<const Port> ports, Revisit revisit) {
  const Int ragged = count & (kernel.lanes - 1);
  if (ragged != 0 && (ragged == count || revisit == Revisit::forbidden)) return false;
  Stream streams[max_ports];
  for (std::size_t i = 0; i < ports.size(); ++i) {
    streams[i] = {ports[i].data, kernel.lanes * ports[i].mover->size, 0, false};
  }
  kernel(streams, 1, kernel.packs_in(count));
  if (ragged == 0) return true;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    streams[i].data += (count - kernel.lanes) * ports[i].mover->size;
  }
  kernel(streams, 1, 1);
  return true;
}

inline void require_writable(const char* operation, std::span<const Port> inputs, const Layout& target) {
  for (const Port& input : inputs) {
    const Layout& source = *input.layout;
    for (Int back = 1; back <= source.rank(); ++back) {
      const Int size = source.size(source.rank() - back);
      if (size == 1 || (back <= target.rank() && size == target.size(target.rank() - back))) continue;
      Shape shape;
      for (const Port& each : inputs) broadcast_into(shape, each.layout->shape());
      fail(operation, "cannot write shape ", shape, " into shape ", target.shape());
    }
  }
  for (Int d = 0; d < target.rank() && target.numel() > 0; ++d) {
    if (target.size(d) > 1 && target.stride(d) == 0) {
      fail(operation, "cannot write through a broadcast: shape ", target.shape(), " has strides ",
           target.strides());
    }
  }
}

/// Computes the whole result before any of it is written.
WEFT_COLD inline void run_through_temporary(const Kernel& kernel, std::span<Port> ports) {
  const Port target = ports.back();
  const Layout dense = Layout::dense("copy_", target.layout->shape());
  const Ref<Header> temporary = allocate_storage(dense, target.mover->size);
  ports.back() = {temporary->data, &dense, target.mover, Access::write};
  run_tiles(kernel, dense.shape(), ports, Revisit::harmless);

  constexpr auto copy = [](const void* /*formula*/, const Stream* streams, Int rows, Int packs) {
    const Stream& from = streams[0];
    const Stream& to = streams[1];
    for (Int r = 0; r < rows; ++r) {
      std::copy_n(from.data + r * from.row_step, packs * to.step, to.data + r * to.row_step);
    }
  };
  const Port both[] = {{temporary->data, &dense, target.mover, Access::read}, target};
  run_tiles({copy, nullptr, kernel.lanes}, dense.shape(), both, Revisit::harmless);
}

WEFT_NOINLINE inline void run_strided(const char* operation, const Kernel& kernel, std::span<Port> ports) {
  const Port& target = ports.back();
  const auto inputs = ports.first(ports.size() - 1);
  require_writable(operation, inputs, *target.layout);
  if (target.layout->numel() == 0) return;

  Overlap worst = Overlap::apart;
  for (const Port& input : inputs) worst = std::max(worst, overlap(input, target));
  if (worst == Overlap::partial) return run_through_temporary(kernel, ports);
  run_tiles(kernel, target.layout->shape(), ports,
            worst == Overlap::apart ? Revisit::harmless : Revisit::forbidden);
}

/// Writes the last port from the others, as if they were all read first. Nothing is written unless
/// the shapes fit.
WEFT_NOINLINE inline void run_statement(const char* operation, const Kernel& kernel, std::span<Port> ports) {
  const Port& target = ports.back();
  const std::uint64_t key = target.layout->dense_key();
  const Int count = target.layout->numel();
  bool dense = key != 0;
  Revisit revisit = Revisit::harmless;
  for (const Port& input : ports.first(ports.size() - 1)) {
    dense = dense && input.layout->dense_key() == key;
    const Int distance = byte_distance(target.data, input.data);
    if (distance < count * target.mover->size && -distance < count * input.mover->size) {
      dense = dense && distance == 0 && input.mover == target.mover;
      revisit = Revisit::forbidden;
    }
  }
  if (!dense || !run_dense(kernel, count, ports, revisit)) run_strided(operation, kernel, ports);
}

}  // namespace weft::detail
