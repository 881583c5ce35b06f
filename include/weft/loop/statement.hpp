// Choosing how to run a pointwise statement. The cheapest way that applies is taken:
//
//     y = a * b - 2     dense operands of one shape go straight to the kernel, in dense.hpp
//     y = m + row       a few short rows are copied to the stack, and run as one tile
//     y = a + t(b)      anything else is planned and tiled, in pointwise.hpp
//     y = y + t(y)      and goes through a temporary if it reads what it writes
//
// All run the same kernel on whole packs, so the way changes no bit of the result.
#pragma once

#include <algorithm>
#include <span>

#include "weft/core/storage.hpp"
#include "weft/loop/pointwise.hpp"

namespace weft::detail {

/// The stack that a small statement may use for copies of its operands.
inline constexpr Int small_statement_bytes = 4096;

/// Runs a statement on a small vector or matrix, as one tile of copies. Every input is read before
/// the output is written, so they may overlap. Returns false, having done nothing, for any other.
WEFT_NOINLINE inline bool run_small(const Kernel& kernel, std::span<const Port> ports) {
  const Port& target = ports.back();
  const Int rank = target.layout->rank();
  if (rank > 2 || target.layout->numel() > small_statement_bytes) return false;
  const Int rows = rank == 2 ? target.layout->size(0) : 1;
  const Int columns = rank > 0 ? target.layout->size(rank - 1) : 1;
  const Int pitch = round_up(columns, kernel.lanes);
  if (rows * pitch * element_bytes(ports) > small_statement_bytes) return false;

  alignas(buffer_alignment) std::byte buffers[small_statement_bytes + buffer_alignment];
  Stream streams[max_inputs + 1];
  std::byte* next = buffers;
  Stream* stream = streams;
  for (const Port& input : ports.first(ports.size() - 1)) {
    const Int size = input.mover->size;
    const Int row_stride = input.layout->stride_within(2, 0);
    const Int distinct = row_stride == 0 ? 1 : rows;
    input.mover->gather_padded(
        {input.data, distinct, columns, row_stride, input.layout->stride_within(2, 1)}, next,
        pitch);
    *stream++ = {next, kernel.lanes * size, row_stride == 0 ? 0 : pitch * size, false};
    next += distinct * pitch * size;
  }
  *stream = {next, kernel.lanes * target.mover->size, pitch * target.mover->size, false};
  kernel(streams, rows, kernel.packs_in(pitch));
  target.mover->scatter({target.data, rows, columns, target.layout->stride_within(2, 0),
                         target.layout->stride_within(2, 1)},
                        next, pitch);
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
  require_no_broadcast(operation, target);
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
  const Port& target = ports.back();
  const auto inputs = ports.first(ports.size() - 1);
  require_writable(operation, inputs, *target.layout);
  if (target.layout->numel() == 0 || run_small(kernel, ports)) return;
  Overlap worst = Overlap::apart;
  for (const Port& input : inputs) worst = std::max(worst, overlap(input, target));
  if (worst == Overlap::partial) return run_through_temporary(kernel, ports);
  run_pointwise(kernel, ports,
                worst == Overlap::apart ? Recompute::harmless : Recompute::forbidden);
}

}  // namespace weft::detail
