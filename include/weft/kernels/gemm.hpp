// The product of two strided matrices.
//
//     Gemm<float> gemm(m, n, k);
//     gemm({a, k}, {b, n}, {c, n}, false);  // c = a b, for row-major matrices
//
// A block of the right factor is packed into panels as wide as a few registers, and stays in the
// second-level cache. A few rows of the left factor then meet each panel, with all their sums held
// in registers. The order of every sum depends on the inner size alone.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <initializer_list>

#include "weft/core/unroll.hpp"
#include "weft/loop/drivers.hpp"
#include "weft/loop/parallel_for.hpp"
#include "weft/simd/arithmetic.hpp"

namespace weft::detail {

template <class T>
struct Matrix {
  T* row(Int r) const { return data + (row_offsets ? row_offsets[r] : r * row_stride); }

  T* data;
  Int row_stride;
  Int column_stride = 1;
  const Int* row_offsets = nullptr;  // where rows of adjacent elements start, if not evenly spaced
};

template <class T, std::size_t N>
WEFT_INLINE Pack<T, N> multiply_add(const Pack<T, N>& a, const Pack<T, N>& b, Pack<T, N> total) {
  if constexpr (Complex<T>) {
    total.re = multiply_add(a.re, b.re, total.re);
    total.re.registers[0] =
        xsimd::fnma(a.im.registers[0], b.im.registers[0], total.re.registers[0]);
    total.im = multiply_add(a.im, b.re, multiply_add(a.re, b.im, total.im));
  } else if constexpr (std::floating_point<T>) {
    total.registers[0] = xsimd::fma(a.registers[0], b.registers[0], total.registers[0]);
  } else {
    total.registers[0] += simd::multiply(a.registers[0], b.registers[0]);
  }
  return total;
}

template <class T, std::size_t N>
WEFT_INLINE Pack<T, N> add_packs(Pack<T, N> a, const Pack<T, N>& b) {
  if constexpr (Complex<T>) {
    return {add_packs(a.re, b.re), add_packs(a.im, b.im)};
  } else {
    a.registers[0] += b.registers[0];
    return a;
  }
}

/// The work of so many products of numbers, as `parallel_for` counts it.
inline Int cost_of_products(std::initializer_list<Int> factors) {
  double cost = 1.0 / 16;
  for (const Int factor : factors) cost *= static_cast<double>(factor);
  return static_cast<Int>(std::min(cost, static_cast<double>(max_elements)));
}

/// Multiplies matrices of [m, k] and [k, n], none of which is 0, as often as it is called.
template <class T>
class Gemm {
 public:
  Gemm(Int m, Int n, Int k)
      : m_(m),
        n_(n),
        k_(k),
        depth_((k - 1) / ((k - 1) / most_depth + 1) + 1),
        block_(std::min(round_up(n, lanes),
                        std::max<Int>(block_bytes / size / depth_ / width, 1) * width)),
        panels_(scratch_.take<T>(depth_ * block_ + Int{simd::register_bytes})),
        strip_(scratch_.take<T>(depth_ * height)) {}

  /// `c = a b`, or `c += a b`. The rows of `c` have adjacent elements.
  WEFT_NOINLINE void operator()(Matrix<const T> a, Matrix<const T> b, Matrix<T> c, bool adds) {
    // Threads take whole tiles of the longer side. All but the first need panels of their own.
    const Int side = std::max(m_, n_);
    const Int unit = n_ >= m_ ? width : height;
    parallel_for((side - 1) / unit + 1, cost_of_products({m_, n_, k_}), [&](Range tiles) {
      const Range part{tiles.begin * unit, std::min(tiles.end * unit, side)};
      const Range rows = n_ >= m_ ? Range{0, m_} : part;
      const Range columns = n_ >= m_ ? part : Range{0, n_};
      if (part.begin == 0) return run(a, b, c, adds, rows, columns);
      run_afresh(a, b, c, adds, rows, columns);
    });
  }

 private:
  static constexpr Int size = sizeof(T);
  static constexpr Int lanes = simd::Register<T>::size;
  // The sums, one row of the panel and one element must fit in the processor's 16 or 32 registers.
  static constexpr Int height = 6;
  static constexpr Int registers = (simd::register_bytes == 64 ? 4 : 2) / (Complex<T> ? 2 : 1);
  static constexpr Int width = registers * lanes;
  static constexpr Int most_depth = 1536 / size;
  static constexpr Int block_bytes = 256 * 1024;

  using P = Pack<T, simd::Register<T>::size>;

  struct Tile {
    Int depth;
    bool adds;
    Int rows = 0;
    Int columns = 0;
    const T* left[height] = {};
    Int step = 1;
    Matrix<const T> panel = {};
    Matrix<T> result = {};
  };

  WEFT_NOINLINE void run(Matrix<const T> a, Matrix<const T> b, Matrix<T> c, bool adds, Range rows,
                         Range all_columns) {
    for (Int column = all_columns.begin; column < all_columns.end; column += block_) {
      const Int columns = std::min(block_, all_columns.end - column);
      for (Int first = 0; first < k_; first += depth_) {
        Tile tile{.depth = std::min(depth_, k_ - first), .adds = adds || first > 0};
        const Int in_place = repays_packing(b) ? 0 : columns / width * width;
        pack(b, first, tile.depth, column + in_place, columns - in_place);
        for (Int row = rows.begin; row < rows.end; row += height) {
          tile.rows = std::min(height, rows.end - row);
          point_at_rows(tile, a, row, first);
          for (Int done = 0; done < columns; done += width) {
            tile.columns = std::min(width, columns - done);
            tile.panel = done < in_place
                             ? Matrix<const T>{b.row(first) + column + done, b.row_stride}
                             : Matrix<const T>{panels_ + (done - in_place) * tile.depth,
                                               round_up(tile.columns, lanes)};
            tile.result = {c.row(row) + column + done, c.row_stride};
            multiply<registers>(tile);
          }
        }
      }
    }
  }

  WEFT_NOINLINE void run_afresh(auto... arguments) const { Gemm(m_, n_, k_).run(arguments...); }

  /// A few rows are streams that the processor follows, and are read in place if seldom reused.
  bool repays_packing(Matrix<const T> b) const {
    return b.column_stride != 1 || b.row_offsets || k_ > 16 || m_ > 4 * height;
  }

  void pack(Matrix<const T> b, Int first, Int depth, Int column, Int columns) {
    const ElementMover& mover = copying<sizeof(T)>;
    for (Int done = 0; done < columns; done += width) {
      const Int count = std::min(width, columns - done);
      const Int pitch = round_up(count, lanes);
      T* panel = panels_ + done * depth;
      auto* bytes = reinterpret_cast<std::byte*>(panel);
      const auto start = [&](Int r) {
        return b.row(first + r) + (column + done) * b.column_stride;
      };
      if (count == width && b.column_stride == 1) {
        for (Int r = 0; r < depth; ++r) std::memcpy(panel + r * width, start(r), width * size);
        continue;
      }
      // Rows that are not evenly spaced go one at a time.
      const Int together = b.row_offsets ? 1 : depth;
      for (Int r = 0; r < depth; r += together) {
        mover.gather_padded({reinterpret_cast<std::byte*>(const_cast<T*>(start(r))), together,
                             count, b.row_stride, b.column_stride},
                            bytes + r * pitch * size, pitch);
      }
    }
  }

  /// Rows beyond the last repeat it. Scattered rows are first copied together, or each of their
  /// elements would cost a cache line for every panel.
  void point_at_rows(Tile& tile, Matrix<const T> a, Int row, Int first) {
    for (Int r = 0; r < height; ++r)
      tile.left[r] = a.row(row + std::min(r, tile.rows - 1)) + first * a.column_stride;
    tile.step = a.column_stride;
    if (tile.step == 1 || n_ <= width) return;
    for (Int i = 0; i < tile.depth; ++i) {
      for (Int r = 0; r < height; ++r) strip_[i * height + r] = tile.left[r][i * tile.step];
    }
    for (Int r = 0; r < height; ++r) tile.left[r] = strip_ + r;
    tile.step = height;
  }

  template <Int Registers>
  static void multiply(const Tile& tile) {
    if constexpr (Registers > 1) {
      if (tile.columns <= (Registers - 1) * lanes) return multiply<Registers - 1>(tile);
    }
    if (tile.columns == Registers * lanes) return kernel<Registers>(tile, tile.result);
    alignas(buffer_alignment) T whole[height * Registers * lanes] = {};
    for (Int r = 0; tile.adds && r < tile.rows; ++r)
      std::copy_n(tile.result.row(r), tile.columns, whole + r * Registers * lanes);
    kernel<Registers>(tile, {whole, Registers * lanes});
    for (Int r = 0; r < tile.rows; ++r)
      std::copy_n(whole + r * Registers * lanes, tile.columns, tile.result.row(r));
  }

  template <Int Registers>
  WEFT_KERNEL static void kernel(const Tile& given, Matrix<T> result) {
    const Tile tile = given;
    P sums[height * Registers];
    unroll<height * Registers>([&](Int i) WEFT_LAMBDA { sums[i] = 0; });
    const T* panel = tile.panel.data;
    for (Int left = tile.depth, at = 0; left > 0;
         --left, at += tile.step, panel += tile.panel.row_stride) {
      P right[Registers];
      unroll<Registers>([&](Int c)
                            WEFT_LAMBDA { right[c] = simd::load<T, lanes>(panel + c * lanes); });
      unroll<height>([&](Int r) WEFT_LAMBDA {
        const P factor = tile.left[r][at];
        unroll<Registers>([&](Int c) WEFT_LAMBDA {
          sums[r * Registers + c] = multiply_add(factor, right[c], sums[r * Registers + c]);
        });
      });
    }
    unroll<height * Registers>([&](Int i) WEFT_LAMBDA {
      if (i / Registers >= tile.rows) return;
      T* place = result.data + i / Registers * result.row_stride + i % Registers * lanes;
      simd::store(place, tile.adds ? add_packs(sums[i], simd::load<T, lanes>(place)) : sums[i]);
    });
  }

  Scratch<8 * 1024> scratch_;
  Int m_;
  Int n_;
  Int k_;
  Int depth_;  // of a block
  Int block_;  // its columns
  T* panels_;
  T* strip_;
};

}  // namespace weft::detail
