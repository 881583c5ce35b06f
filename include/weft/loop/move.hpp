// Packing: how strided elements reach the buffers that kernels read, and leave those they write.
//
// To read `x[Slice(0, none, 2)]`, `gather` copies every other element of a tile into a buffer. To
// write it, the kernel fills a buffer, and `scatter` copies that out. Only the size of an element
// matters, so `float` and `int` share their code.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "weft/core/unroll.hpp"
#include "weft/loop/drivers.hpp"
#include "weft/loop/kernel.hpp"
#include "weft/simd/interleave.hpp"
#include "weft/simd/partial.hpp"

namespace weft::detail {

/// Moves elements of `Size` bytes, whatever they mean.
template <std::size_t Size>
class Packer {
 public:
  WEFT_NOINLINE static void gather(const Block& from, std::byte* buffer, Int pitch) {
    Block rest = from;
    if (from.column_stride == 0 && from.columns == lanes) {
      for (Int r = 0; r < rest.rows; ++r)
        store(Words(read(rest.data, r * rest.row_stride)), buffer, r * pitch);
      return;
    }
    if constexpr (has_shuffles) {
      const bool squares =
          from.rows >= square
              ? std::abs(from.column_stride) > 1 && from.columns >= square
              : from.rows > 2 && from.column_stride + from.rows >= square && from.columns > square;
      if (from.row_stride == 1 && from.column_stride == from.rows && from.columns >= lanes) {
        if (from.rows == 2) return separate<2>(from, buffer, pitch);
        if (from.rows == 3) return separate<3>(from, buffer, pitch);
        if (from.rows == 4) return separate<4>(from, buffer, pitch);
      }
      if (from.row_stride == 1 && squares) return transpose(from, buffer, pitch);
      if (from.columns == pitch && from.columns < lanes) {
        skip_rows(rest, buffer, pitch, permute(from, buffer));
      }
    }
    for (; rest.rows > 0; skip_rows(rest, buffer, pitch, 1)) {
      gather_row(rest.data, rest.column_stride, rest.columns, buffer);
    }
  }

  // These two read a block field by field. A copy of the whole would wait for the caller's stores.
  WEFT_INLINE static void gather_padded(const Block& from, std::byte* buffer, Int pitch) {
    const Int columns = from.columns;
    if (from.column_stride != 1 && columns > 1) return gather_and_pad(from, buffer, pitch);
    const Int step = from.row_stride * size;
    const std::byte* first = from.data;
    for (Int r = 0, rows = from.rows; r < rows; ++r, buffer += pitch * size) {
      const std::byte* row = first + r * step;
      const Words last(read(row, columns - 1));
      Int c = 0;
      for (; c + lanes <= columns; c += lanes) store(load(row, c), buffer, c);
      for (; c < pitch; c += lanes)
        store(c < columns ? simd::load_first(row + c * size, columns - c, last) : last, buffer, c);
    }
  }

  WEFT_INLINE static void scatter(const Block& to, const std::byte* buffer, Int pitch) {
    const Int columns = to.columns;
    const Int stride = to.column_stride;
    const Int step = to.row_stride * size;
    std::byte* first = to.data;
    for (Int r = 0, rows = to.rows; r < rows; ++r, buffer += pitch * size) {
      std::byte* row = first + r * step;
      if (stride != 1) {
        for (Int c = 0; c < columns; ++c) write(row, c * stride, read(buffer, c));
      } else if (columns <= lanes) {
        simd::copy_few(row, buffer, static_cast<std::size_t>(columns * size));
      } else {
        std::memcpy(row, buffer, static_cast<std::size_t>(columns * size));
      }
    }
  }

 private:
  using Word = Unsigned<Size>;
  using Words = simd::Register<Word>;
  static constexpr Int size = Size;
  static constexpr Int lanes = Words::size;
  static constexpr bool has_shuffles = Size >= 4;

  // xsimd transposes in registers only up to 32 bytes wide.
  static constexpr Int square = std::min<Int>(lanes, 32 / size);

  WEFT_INLINE static Word read(const std::byte* from, Int i) {
    Word word;
    std::memcpy(&word, from + i * size, Size);
    return word;
  }
  WEFT_INLINE static void write(std::byte* to, Int i, Word word) {
    std::memcpy(to + i * size, &word, Size);
  }
  template <class R = Words>
  WEFT_INLINE static R load(const std::byte* from, Int i) {
    return R::load_unaligned(reinterpret_cast<const typename R::value_type*>(from + i * size));
  }
  template <class R>
  WEFT_INLINE static void store(R words, std::byte* to, Int i) {
    words.store_unaligned(reinterpret_cast<typename R::value_type*>(to + i * size));
  }

  WEFT_NOINLINE static void gather_and_pad(const Block& from, std::byte* row, Int pitch) {
    gather(from, row, pitch);
    const Int columns = from.columns;
    for (Int rows = from.rows; rows > 0 && columns < pitch; --rows, row += pitch * size) {
      const Words last(read(row, columns - 1));
      const Int whole = columns & -lanes;
      if (pitch < lanes) {  // the pack of a narrower target's kernel
        for (Int c = columns; c < pitch; ++c) write(row, c, read(row, columns - 1));
        continue;
      }
      store(simd::load_first(row + whole * size, columns - whole, last), row, whole);
      for (Int c = whole + lanes; c < pitch; c += lanes) store(last, row, c);
    }
  }

  static void skip_rows(Block& block, std::byte*& buffer, Int pitch, Int rows) {
    block.rows -= rows;
    if (block.rows == 0) return;
    block.data += rows * block.row_stride * size;
    buffer += rows * pitch * size;
  }

  WEFT_INLINE static void gather_row(std::byte* from, Int stride, Int count, std::byte* to) {
    Int done = 0;
    if (stride == 0) {
      for (const Words all(read(from, 0)); done < count; done += lanes) store(all, to, done);
    } else if (stride == 1) {
      for (; done + lanes <= count; done += lanes) store(load(from, done), to, done);
    } else if constexpr (has_shuffles) {
      if (stride == 2) {
        done = deinterleave(from, count, to);
      } else if (std::abs(stride) < lanes / 2) {
        done = permute({from, count, 1, stride, 0}, to);
      }
    }
    for (; done < count; ++done) write(to, done, read(from, done * stride));
  }

  // The next two return how many rows, or elements, they did. They load the gaps between
  // elements too, but nothing outside the block's extent.

  static Int deinterleave(const std::byte* from, Int count, std::byte* to) {
    using R = xsimd::batch<std::conditional_t<Size == 4, float, double>>;
    Int i = 0;
    WEFT_UNROLL(4)
    for (; i + lanes < count; i += lanes)
      store(simd::every_other<0>(load<R>(from, 2 * i), load<R>(from, 2 * i + lanes)), to, i);
    return i;
  }

  /// Packs as many short rows as one register holds with each permutation.
  WEFT_NOINLINE static Int permute(const Block& block, std::byte* to) {
    [[maybe_unused]] const auto [from, rows, columns, row_stride, column_stride, done] = block;
    const Int width = (columns - 1) * std::abs(column_stride) + 1;
    const Int slack = (rows - 1) * std::abs(row_stride) + width - lanes;
    if (width > lanes || slack < 0 || row_stride == 0) return 0;
    const Int group = std::min(lanes / columns, (lanes - width) / std::abs(row_stride) + 1);
    const Int groups = std::min(rows / group, slack / (group * std::abs(row_stride)) + 1);

    // Each load is placed so that its unused lanes lie towards the rows still to come.
    const Int lowest = std::min<Int>((columns - 1) * column_stride, 0);
    const Int first = row_stride > 0 ? lowest : lowest + width - lanes;
    Word order[Words::size] = {};
    for (Int r = 0, lane = 0; r < group; ++r) {
      for (Int c = 0; c < columns; ++c) {
        order[lane++] = static_cast<Word>(r * row_stride + c * column_stride - first);
      }
    }
    const Words indices = Words::load_unaligned(order);
    for (Int g = 0; g < groups; ++g) {
      const Words source = load(from, first + g * group * row_stride);
      store(xsimd::swizzle(source, indices), to, g * group * columns);
    }
    return groups * group;
  }

  /// Transposes a dense block of a few rows. The last registers overlap those before them.
  template <Int Rows>
  static void separate(const Block& block, std::byte* to, Int pitch) {
    using R = xsimd::batch<std::conditional_t<Size == 4, float, double>>;
    const std::byte* from = block.data;
    for (Int column = 0, last = block.columns - lanes; column < last + lanes; column += lanes) {
      const Int c = std::min(column, last);
      R lines[Rows];
      unroll<Rows>([&](Int r) WEFT_LAMBDA { lines[r] = load<R>(from, c * Rows + r * lanes); });
      simd::separate(lines);
      unroll<Rows>([&](Int r) WEFT_LAMBDA { store(lines[r], to, r * pitch + c); });
    }
  }

  /// Transposes the square at row `r` and column `c`, and keeps its first `rows`.
  WEFT_INLINE static void transpose_square(const Block& from, Int r, Int c, Int rows, std::byte* to,
                                           Int pitch) {
    using R = xsimd::make_sized_batch_t<std::conditional_t<Size == 4, float, double>, square>;
    R lines[square];
    for (Int i = 0; i < square; ++i)
      lines[i] = load<R>(from.data, (c + i) * from.column_stride + r);
    xsimd::transpose(lines, lines + square);
    for (Int i = 0; i < square; ++i) {
      if (i < rows) store(lines[i], to, (r + i) * pitch + c);
    }
  }

  /// Where a side is no multiple of the square's, the last square overlaps the one before it. With
  /// fewer rows than that, squares reach into the next column, so the last one is copied alone.
  WEFT_NOINLINE static void transpose(const Block& block, std::byte* to, Int pitch) {
    const Block from = block;
    const Int rows = std::min(from.rows, square);
    const Int columns = rows < square ? from.columns - 1 : from.columns;
    for (Int column = 0; column < columns; column += square) {
      for (Int row = 0; row < from.rows; row += square)
        transpose_square(from, std::min(row, from.rows - rows), std::min(column, columns - square),
                         rows, to, pitch);
    }
    for (Int r = 0; columns < from.columns && r < rows; ++r)
      write(to, r * pitch + columns, read(from.data, columns * from.column_stride + r));
  }
};

/// No register has lanes this wide, so each element is copied alone.
template <>
class Packer<16> {
 public:
  static void gather(const Block& from, std::byte* buffer, Int pitch) {
    for (Int r = 0; r < from.rows; ++r) {
      for (Int c = 0; c < from.columns; ++c) copy(buffer + (r * pitch + c) * size, at(from, r, c));
    }
  }

  static void gather_padded(const Block& from, std::byte* buffer, Int pitch) {
    gather(from, buffer, pitch);
    gather({at(from, 0, from.columns - 1), from.rows, pitch - from.columns, from.row_stride, 0},
           buffer + from.columns * size, pitch);
  }

  static void scatter(const Block& to, const std::byte* buffer, Int pitch) {
    for (Int r = 0; r < to.rows; ++r) {
      for (Int c = 0; c < to.columns; ++c) copy(at(to, r, c), buffer + (r * pitch + c) * size);
    }
  }

 private:
  static constexpr Int size = 16;

  static void copy(std::byte* to, const std::byte* from) { std::memcpy(to, from, size); }
  static std::byte* at(const Block& block, Int r, Int c) {
    return block.data + (r * block.row_stride + c * block.column_stride) * size;
  }
};

/// Adds whole registers of adjacent `terms` to `row` from column `c` on, and returns how far it
/// got.
template <class T>
WEFT_INLINE Int add_registers(T* row, const T* terms, Int c, Int columns) {
  using R = simd::Register<T>;
  constexpr Int lanes = R::size;
  if (c % lanes != 0) {
    if (columns < lanes) return c;  // the pack of a narrower target's kernel
    const Int first = c & -lanes;
    const R before = R::load_unaligned(row + first);
    const R after = before + R::load_unaligned(terms + first);
    xsimd::select(simd::lane_numbers<T>() < R(static_cast<T>(c - first)), before, after)
        .store_unaligned(row + first);
    c = first + lanes;
  }
  for (; c + lanes <= columns; c += lanes) {
    (R::load_unaligned(row + c) + R::load_unaligned(terms + c)).store_unaligned(row + c);
  }
  return c;
}

/// Adds a buffer to a block, one element after another, so that the block may repeat elements.
template <class T>
void scatter_add(const Block& block, const std::byte* buffer, Int pitch) {
  const Block to = block;
  for (Int r = 0; r < to.rows; ++r) {
    T* row = reinterpret_cast<T*>(to.data) + r * to.row_stride;
    const T* terms = reinterpret_cast<const T*>(buffer) + r * pitch;
    Int c = to.done;
    if constexpr (std::floating_point<T>) {
      if (to.column_stride == 1) c = add_registers(row, terms, c, to.columns);
    }
    for (; c < to.columns; ++c) row[c * to.column_stride] += terms[c];
  }
}

template <std::size_t Size>
void gather_block(const Block& from, std::byte* buffer, Int pitch) {
  Packer<Size>::gather(from, buffer, pitch);
}

template <std::size_t Size>
void gather_padded_block(const Block& from, std::byte* buffer, Int pitch) {
  Packer<Size>::gather_padded(from, buffer, pitch);
}

template <std::size_t Size>
void scatter_block(const Block& to, const std::byte* buffer, Int pitch) {
  Packer<Size>::scatter(to, buffer, pitch);
}

}  // namespace weft::detail
