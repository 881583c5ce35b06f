// The driver of pointwise loops: one for every statement and every layout.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "weft/core/storage.hpp"
#include "weft/loop/split.hpp"
#include "weft/loop/stage.hpp"

namespace weft::detail {

/// Whether a loop may compute some elements twice, as it may unless it reads what it writes. If so,
/// a row's ragged end is done as one more whole pack, which ends where the row does.
enum class Recompute : bool { forbidden, harmless };

/// Runs `kernel` over a `shape` that is not empty. No input may partly overlap an output.
WEFT_NOINLINE inline void run_tiles(const Kernel& kernel, const Shape& shape,
                                    std::span<const Port> ports, Recompute recompute) {
  LoopScratch scratch;
  Plan plan(shape, ports, ports.size() - 1, scratch);
  if (plan.ports().back().strides[0] < 0) plan.reverse_columns();

  const Int lanes = kernel.lanes;
  const Int width = plan.size(0);
  const bool short_rows = width < lanes || (width < 3 * lanes && width % lanes != 0 &&
                                            recompute == Recompute::forbidden);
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

/// The same over the shape of the only output, on as many threads as that repays. No result depends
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
    Port own[max_inputs + 1];
    const std::span<Port> piece(own, std::copy(ports.begin(), ports.end(), own));
    run_tiles(kernel, narrow_ports(piece, target.shape(), d, range), piece, recompute);
  });
}

inline void require_writable(const char* operation, std::span<const Port> inputs,
                             const Layout& target) {
  for (const Port& input : inputs) {
    const Layout& source = *input.layout;
    for (Int back = 1; back <= source.rank(); ++back) {
      const Int size = source.size(source.rank() - back);
      if (size == 1 || (back <= target.rank() && size == target.size(target.rank() - back)))
        continue;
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
  run_pointwise(kernel, ports, Recompute::harmless);

  constexpr auto copy = [](const void* /*formula*/, const Stream* streams, Int rows, Int packs) {
    const Stream& from = streams[0];
    const Stream& to = streams[1];
    for (Int r = 0; r < rows; ++r) {
      std::copy_n(from.data + r * from.row_step, packs * to.step, to.data + r * to.row_step);
    }
  };
  const Port both[] = {{temporary->data, &dense, target.mover, Access::read}, target};
  run_pointwise({copy, nullptr, kernel.lanes}, both, Recompute::harmless);
}

/// Writes the last port from the others, as if they were all read first. Nothing is written unless
/// the shapes fit.
WEFT_NOINLINE inline void run_statement(const char* operation, const Kernel& kernel,
                                        std::span<Port> ports) {
  const Port& target = ports.back();
  const auto inputs = ports.first(ports.size() - 1);
  require_writable(operation, inputs, *target.layout);
  if (target.layout->numel() == 0) return;

  Overlap worst = Overlap::apart;
  for (const Port& input : inputs) worst = std::max(worst, overlap(input, target));
  if (worst == Overlap::partial) return run_through_temporary(kernel, ports);
  run_pointwise(kernel, ports,
                worst == Overlap::apart ? Recompute::harmless : Recompute::forbidden);
}

WEFT_INLINE Stream dense_stream(Port port, Int lanes) {
  return {port.data, lanes * port.mover->size, 0, false};
}

/// Whether a dense input keeps clear of a dense target or, if `may_coincide`, is the same elements.
WEFT_INLINE bool dense_pair_is_safe(Port input, Port target, Int count, bool may_coincide) {
  const Int distance = byte_distance(target.data, input.data);
  if (distance >= count * target.mover->size || -distance >= count * input.mover->size) return true;
  return may_coincide && distance == 0 && input.mover->size == target.mover->size;
}

WEFT_NOINLINE inline void run_last_pack(Kernel kernel, std::span<Stream> streams, Int count) {
  for (Stream& stream : streams)
    stream.data += kernel.packs_in(stream.step) * (count - kernel.lanes);
  kernel(streams.data(), 1, 1);
}

/// The short way through `run_statement`, for dense ports of one shape that do not partly overlap.
/// Returns false, having done nothing, if they are otherwise, or the loop needs buffers or threads.
template <std::same_as<Port>... Inputs>
WEFT_INLINE bool run_dense(Kernel kernel, Port target, Inputs... inputs) {
  const std::uint64_t key = target.layout->dense_key();
  if (key == 0 || ((inputs.layout->dense_key() != key) || ...)) return false;
  const Int count = target.layout->numel();
  const Int ragged = count & (kernel.lanes - 1);
  if (!(dense_pair_is_safe(inputs, target, count, ragged == 0) && ...) || count < kernel.lanes ||
      threads_for(count) > 1)
    return false;

  Stream streams[] = {dense_stream(inputs, kernel.lanes)..., dense_stream(target, kernel.lanes)};
  kernel(streams, 1, kernel.packs_in(count));
  if (ragged != 0) run_last_pack(kernel, streams, count);
  return true;
}

}  // namespace weft::detail
