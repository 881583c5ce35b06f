// Whether writing one tensor can change what is read from another.
//
// `x += x` reads each element just as it writes it, and `x[0] = x[1]` keeps the two apart, so both
// run in place. `x[Slice(1, none)] = x[Slice(none, -1)]` overlaps partly, and needs a temporary.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "weft/loop/kernel.hpp"

namespace weft::detail {

enum class Overlap : std::uint8_t {
  apart,      // no byte in common
  identical,  // each element is read at the moment it is written
  partial,    // anything else, or undecided
};

inline Int byte_distance(const std::byte* from, const std::byte* to) {
  return static_cast<std::intptr_t>(reinterpret_cast<std::uintptr_t>(to) -
                                    reinterpret_cast<std::uintptr_t>(from));
}

enum class Broadcasts : bool { count, ignored };

/// Whether two positions in the layout may be the same element. They cannot if each stride exceeds
/// all that the smaller ones span.
inline bool may_repeat_elements(const Layout& layout, Broadcasts broadcasts = Broadcasts::count) {
  for (Int d = 0; d < layout.rank(); ++d) {
    const Int stride = std::abs(layout.stride(d));
    if (stride == 0 && broadcasts == Broadcasts::ignored) continue;
    Int spanned = 0;
    for (Int e = 0; e < layout.rank(); ++e) {
      const Int other = std::abs(layout.stride(e));
      if (e != d && other <= stride) spanned += (layout.size(e) - 1) * other;
    }
    if (layout.size(d) > 1 && stride <= spanned) return true;
  }
  return false;
}

/// Refuses a target in which a stride of 0 repeats elements.
WEFT_INLINE void require_no_broadcast(const char* operation, const Layout& target) {
  for (Int d = 0; d < target.rank() && target.numel() > 0; ++d) {
    if (target.size(d) > 1 && target.stride(d) == 0) {
      fail(operation, "cannot write through a broadcast: shape ", target.shape(), " has strides ",
           target.strides());
    }
  }
}

/// The bytes that a port touches, from its first element on. Given a `period`, dimensions that step
/// by multiples of it are left out, so that the range holds modulo the period.
inline Range bytes_touched(const Port& port, Int period = 0) {
  Range range{0, port.mover->size};
  for (Int d = 0; d < port.layout->rank(); ++d) {
    const Int step = port.layout->stride(d) * port.mover->size;
    if (period != 0 && step % period == 0) continue;
    (step < 0 ? range.begin : range.end) += (port.layout->size(d) - 1) * step;
  }
  return range;
}

/// Whether the ports keep to separate parts of a repeating pattern, as do two members of the same
/// structs, two groups of columns, or the even and the odd elements.
inline bool interleaved(const Port& a, const Port& b, Int period) {
  if (period == 0) return false;
  const Range first = bytes_touched(a, period);
  const Range second = bytes_touched(b, period);
  const Int gap = byte_distance(a.data, b.data) + second.begin - first.begin;
  const Int phase = (gap % period + period) % period;
  return phase >= first.size() && phase + second.size() <= period;
}

/// For ports that are not empty.
WEFT_NOINLINE inline Overlap overlap(const Port& input, const Port& output) {
  const Int distance = byte_distance(output.data, input.data);
  const Range read = bytes_touched(input);
  const Range written = bytes_touched(output);
  if (distance + read.begin >= written.end || distance + read.end <= written.begin) {
    return Overlap::apart;
  }

  const Layout& layout = *output.layout;
  bool identical = distance == 0 && input.mover->size == output.mover->size;
  for (Int d = 0; d < layout.rank(); ++d) {
    const Int stride = layout.stride_within(layout.rank(), d);
    if (interleaved(input, output, std::abs(stride) * output.mover->size)) return Overlap::apart;
    identical = identical && input.layout->stride_within(layout.rank(), d) == stride;
  }
  for (const Int stride : input.layout->strides()) {
    if (interleaved(input, output, std::abs(stride) * input.mover->size)) return Overlap::apart;
  }
  return identical && !may_repeat_elements(layout) ? Overlap::identical : Overlap::partial;
}

}  // namespace weft::detail
