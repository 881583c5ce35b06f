// Choosing how to run a pointwise statement. The cheapest way that applies is taken:
//
//     y = a * b - 2     dense operands of one shape go straight to the kernel
//     y = m + row       a few short rows are copied to the stack, and run as one tile
//     y = a + t(b)      anything else is planned and tiled, in pointwise.hpp
//     y = y + t(y)      and goes through a temporary if it reads what it writes
//
// All run the same kernel on whole packs, so the way changes no bit of the result.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "weft/core/storage.hpp"
#include "weft/loop/pointwise.hpp"

namespace weft::detail {

/// The stack that a small statement may use for copies of its operands.
inline constexpr Int small_statement_bytes = 4096;

/// Runs the kernel on copies of the ports' blocks, in rows of `pitch` elements. Every input is read
/// before the output is written, so they may overlap.
WEFT_INLINE void run_on_copies(const Kernel& kernel, std::span<const Port> ports, Stream* streams,
                               Int pitch, const auto& block_of) {
  alignas(buffer_alignment) std::byte buffers[small_statement_bytes + buffer_alignment];
  std::byte* next = buffers;
  Stream* stream = streams;
  for (const Port& input : ports.first(ports.size() - 1)) {
    Block block = block_of(input);
    const Int size = input.mover->size;
    if (block.row_stride == 0) block.rows = 1;
    input.mover->gather_padded(block, next, pitch);
    *stream++ = {next, kernel.lanes * size, block.rows == 1 ? 0 : pitch * size, false};
    next += block.rows * pitch * size;
  }
  const Port& target = ports.back();
  const Block block = block_of(target);
  *stream = {next, kernel.lanes * target.mover->size, pitch * target.mover->size, false};
  kernel(streams, block.rows, kernel.packs_in(pitch));
  target.mover->scatter(block, next, pitch);
}

/// Runs dense ports of one shape that do not partly overlap. Returns false, having done nothing, if
/// they are otherwise, or the loop is worth sharing among threads.
WEFT_INLINE bool run_dense(const Kernel& kernel, std::span<const Port> ports, Stream* streams) {
  const Port& target = ports.back();
  const std::uint64_t key = target.layout->dense_key();
  const Int count = target.layout->numel();
  if (key == 0 || threads_for(count) > 1) return false;

  bool in_place = false;
  Stream* stream = streams;
  for (const Port& input : ports.first(ports.size() - 1)) {
    if (input.layout->dense_key() != key) return false;
    const Int size = input.mover->size;
    const Int distance = byte_distance(target.data, input.data);
    if (distance < count * target.mover->size && -distance < count * size) {
      if (distance != 0 || size != target.mover->size) return false;
      in_place = true;
    }
    *stream++ = {input.data, kernel.lanes * size, 0, false};
  }
  *stream = {target.data, kernel.lanes * target.mover->size, 0, false};

  const Int whole = count & -kernel.lanes;
  if (whole == count) {
    kernel(streams, 1, kernel.packs_in(count));
  } else if (whole > 0 && !in_place) {
    // The ragged end is one more whole pack, which computes some elements again.
    kernel(streams, 1, kernel.packs_in(whole));
    for (std::size_t i = 0; i < ports.size(); ++i)
      streams[i].data += (count - kernel.lanes) * ports[i].mover->size;
    kernel(streams, 1, 1);
  } else {
    if (kernel.lanes * element_bytes(ports) > small_statement_bytes) return false;
    if (whole > 0) kernel(streams, 1, kernel.packs_in(whole));
    run_on_copies(kernel, ports, streams, kernel.lanes, [&](const Port& port) WEFT_LAMBDA {
      return Block{port.data + whole * port.mover->size, 1, count - whole, 0, 1};
    });
  }
  return true;
}

/// Runs a statement on a small vector or matrix. Returns false, having done nothing, for any other.
WEFT_INLINE bool run_small(const Kernel& kernel, std::span<const Port> ports, Stream* streams) {
  const Layout& target = *ports.back().layout;
  if (target.rank() > 2 || target.numel() > small_statement_bytes) return false;
  const Int rows = target.rank() == 2 ? target.size(0) : 1;
  const Int columns = target.rank() > 0 ? target.size(target.rank() - 1) : 1;
  const Int pitch = round_up(columns, kernel.lanes);
  if (rows * pitch * element_bytes(ports) > small_statement_bytes) return false;
  run_on_copies(kernel, ports, streams, pitch, [&](const Port& port) WEFT_LAMBDA {
    return Block{port.data, rows, columns, port.layout->stride_within(2, 0),
                 port.layout->stride_within(2, 1)};
  });
  return true;
}

[[noreturn]] WEFT_COLD inline void fail_to_fit(const char* operation, std::span<const Port> inputs,
                                               const Layout& target) {
  Shape shape;
  for (const Port& input : inputs) broadcast_into(shape, input.layout->shape());
  fail(operation, "cannot write shape ", shape, " into shape ", target.shape());
}

WEFT_INLINE void require_writable(const char* operation, std::span<const Port> inputs,
                                  const Layout& target) {
  for (const Port& input : inputs) {
    if (!broadcasts_to(*input.layout, target)) fail_to_fit(operation, inputs, target);
  }
  for (Int d = 0; d < target.rank() && target.numel() > 0; ++d) {
    if (target.size(d) > 1 && target.stride(d) == 0) {
      fail(operation, "cannot write through a broadcast: shape ", target.shape(), " has strides ",
           target.strides());
    }
  }
}

/// Checks the statement, and runs it if it needs no plan. Its buffers are gone before a plan's
/// come.
WEFT_NOINLINE inline bool run_unplanned(const char* operation, const Kernel& kernel,
                                        std::span<const Port> ports) {
  Stream streams[max_inputs + 1];
  if (run_dense(kernel, ports, streams)) return true;
  const Layout& target = *ports.back().layout;
  require_writable(operation, ports.first(ports.size() - 1), target);
  return target.numel() == 0 || run_small(kernel, ports, streams);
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

WEFT_DRIVER void run_statement(const char* operation, const Kernel& kernel, std::span<Port> ports) {
  if (run_unplanned(operation, kernel, ports)) return;
  Overlap worst = Overlap::apart;
  for (const Port& input : ports.first(ports.size() - 1))
    worst = std::max(worst, overlap(input, ports.back()));
  if (worst == Overlap::partial) return run_through_temporary(kernel, ports);
  run_pointwise(kernel, ports,
                worst == Overlap::apart ? Recompute::harmless : Recompute::forbidden);
}

}  // namespace weft::detail
