// What passes between a statement's kernel, which knows its types, and the drivers, which do not.
//
// For `y = a * b[{Slice(), 0, newaxis}]` the compiler generates one `Kernel`, a loop that
// multiplies packs from two `Stream`s into a third. The statement hands it to a driver, with a
// `Port` for each of `a`, `b` and `y`. The driver cuts the shape into tiles, and points the streams
// at each: straight into `a` and `y`, and at a buffer into which it has gathered the strided column
// of `b`.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "weft/core/layout.hpp"

namespace weft::detail {

/// The most tensors that one statement can read.
inline constexpr std::size_t max_inputs = 64;

/// An adjoint loop has each input, an output for each, and the cotangent.
inline constexpr std::size_t max_ports = 2 * max_inputs + 1;

/// The least multiple of `lanes`, a power of two, that is not below `n`.
constexpr Int round_up(Int n, Int lanes) { return (n + lanes - 1) & -lanes; }

/// Rows of packs in memory. Within a pack the elements are adjacent; a step of 0 repeats a pack.
struct Stream {
  std::byte* data;
  Int step;      // bytes from one pack to the next
  Int row_step;  // bytes from one row to the next
  bool adds;     // for an output of a reduction or an adjoint loop: whether to keep what is there
  bool interleaved = false;  // for a loop over items: whether they lie as in a dense array
};

/// The only code that is generated for a statement: a loop over `rows` rows of `packs` packs, with
/// one stream for each port.
struct Kernel {
  void (*loop)(const void* formula, const Stream* streams, Int rows, Int packs);
  const void* formula;
  Int lanes;  // in a pack; a power of two

  /// The whole packs in so many elements.
  WEFT_INLINE Int packs_in(Int elements) const {
    return elements >> std::countr_zero(static_cast<unsigned>(lanes));
  }

  WEFT_INLINE void operator()(const Stream* streams, Int rows, Int packs) const {
    loop(formula, streams, rows, packs);
  }
};

/// A rectangle of elements in strided memory. Strides count elements.
struct Block {
  std::byte* data;
  Int rows;
  Int columns;
  Int row_stride;
  Int column_stride;
  Int done = 0;  // leading columns of one whole pack that were already added to
};

/// Moves the elements of one type between a block and a buffer whose rows are `pitch` elements
/// apart.
struct ElementMover {
  Int size;  // of an element, in bytes
  /// May write up to a register's worth beyond each row of the buffer.
  void (*gather)(const Block& from, std::byte* buffer, Int pitch);
  /// The same, but fills each row of the buffer up to `pitch` with its last element.
  void (*gather_padded)(const Block& from, std::byte* buffer, Int pitch);
  void (*scatter)(const Block& to, const std::byte* buffer, Int pitch);
};

enum class Access : std::uint8_t { read, write, add };

/// A tensor as a driver sees it. It broadcasts to the loop's shape. Inputs come before outputs.
struct Port {
  std::byte* data;  // the first element
  const Layout* layout;
  const ElementMover* mover;  // whose `scatter` adds if `access` says so
  Access access;
};

}  // namespace weft::detail
