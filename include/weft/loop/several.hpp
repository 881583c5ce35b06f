// The driver of pointwise loops with several outputs.
//
// `map_into(std::tie(p, v), f, p, v)` reads each element of `p` and `v` just before it writes it,
// so it runs in place, through the same plan and stage as a statement.
#pragma once

#include <algorithm>
#include <span>

#include "weft/loop/statement.hpp"

namespace weft::detail {

/// Compares every element of two ports, for layouts about which `overlap` cannot decide.
WEFT_COLD inline bool share_bytes(const Port& a, const Port& b) {
  Vector<Int> starts;
  for (Int i = 0; i < a.layout->numel(); ++i)
    starts.push_back(a.layout->position_of(i) * a.mover->size);
  std::make_heap(starts.begin(), starts.end());
  std::sort_heap(starts.begin(), starts.end());
  for (Int i = 0; i < b.layout->numel(); ++i) {
    const Int start = byte_distance(a.data, b.data) + b.layout->position_of(i) * b.mover->size;
    const auto next = std::upper_bound(starts.begin(), starts.end(), start - a.mover->size);
    if (next != starts.end() && *next < start + b.mover->size) return true;
  }
  return false;
}

WEFT_DRIVER void require_distinct(const char* operation, std::span<const Port> outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Port& a = outputs[i];
    require_no_broadcast(operation, *a.layout);
    for (std::size_t j = 0; j < i && a.layout->numel() > 0; ++j) {
      const Port& b = outputs[j];
      if (b.layout->numel() > 0 && overlap(a, b) != Overlap::apart && share_bytes(a, b))
        fail(operation, "the destinations ", j, " and ", i, " share elements");
    }
  }
}

WEFT_DRIVER bool run_several(const char* operation, const Kernel& kernel,
                             std::span<const Port> ports, std::size_t outputs) {
  const auto inputs = ports.first(ports.size() - outputs);
  const Layout& last = *ports.back().layout;
  for (const Port& output : ports.last(outputs))
    require_writable(operation, inputs, *output.layout);
  require_distinct(operation, ports.last(outputs));

  Overlap worst = Overlap::apart;
  bool repeats = false;
  for (const Port& output : ports.last(outputs)) {
    if (output.layout->shape() != last.shape()) return false;
    if (last.numel() == 0) continue;
    for (const Port& input : inputs) worst = std::max(worst, overlap(input, output));
    repeats = repeats || may_repeat_elements(*output.layout);
  }
  if (worst == Overlap::partial) return false;
  if (last.numel() == 0) return true;
  const Recompute recompute = worst == Overlap::apart ? Recompute::harmless : Recompute::forbidden;
  repeats ? run_tiles(kernel, last.shape(), ports, recompute)
          : run_pointwise(kernel, ports, recompute);
  return true;
}

}  // namespace weft::detail
