// Cutting a loop into pieces that can be written at the same time.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <span>

#include "weft/loop/overlap.hpp"

namespace weft::detail {

/// Pieces take turns in memory no more often than every so many elements.
inline constexpr Int shortest_run = 1024;

inline Int stride_along(const Port& port, const Shape& shape, Int d) {
  return port.layout->stride_within(rank_of(shape), d);
}

/// Moves `ports` to the part of `shape` that has the given `range` along `d`, and gives its shape.
inline Shape narrow_ports(std::span<Port> ports, Shape shape, Int d, Range range) {
  for (Port& port : ports)
    port.data += range.begin * stride_along(port, shape, d) * port.mover->size;
  shape.data()[d] = range.size();
  return shape;
}

/// `shape`, with size 1 wherever `port` is broadcast.
inline Shape distinct_part(const Port& port, Shape shape) {
  for (Int d = 0; d < rank_of(shape); ++d) {
    if (stride_along(port, shape, d) == 0) shape[d] = 1;
  }
  return shape;
}

/// The most pieces that dimension `d` of `layout` may be cut into.
inline Int most_pieces(const Layout& layout, Int d) {
  return layout.size(d) * std::min(std::abs(layout.stride(d)), shortest_run) / shortest_run;
}

/// How many steps along `d` may lie between two positions at which `a` and `b` are the same
/// element. Neither is broadcast along `d`.
inline Int reach_along(const Port& a, const Port& b, const Shape& shape, Int d) {
  const Int distance = byte_distance(a.data, b.data);
  const Range first = bytes_touched(a);
  const Range second = bytes_touched(b);
  if (distance + second.begin >= first.end || distance + second.end <= first.begin) return 0;

  const Layout& layout = *a.layout;
  if (distance == 0 && layout.shape() == b.layout->shape() &&
      layout.strides() == b.layout->strides() &&
      !may_repeat_elements(layout, Broadcasts::ignored)) {
    return 0;
  }
  const Int stride = stride_along(a, shape, d);
  if (stride != stride_along(b, shape, d)) return shape[d];
  const Int step = std::abs(stride) * a.mover->size;
  const Int both =
      std::max(first.end, distance + second.end) - std::min(first.begin, distance + second.begin);
  return (both - 1) / step - (shape[d] - 1);
}

}  // namespace weft::detail
