// The product of two strided matrices.
//
//     Gemm<float> gemm(m, n, k);
//     gemm({a, k}, {b, n}, {c, n}, false);  // c = a b, for row-major matrices
//
// A block of the right factor is packed into panels, and stays in the second-level cache while all
// the rows of the left factor meet it. A few rows would not repay that, so they read it in place.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "weft/kernels/product/tile.hpp"
#include "weft/loop/drivers.hpp"
#include "weft/loop/parallel_for.hpp"

namespace weft::detail {

/// Copies `depth` rows of `b` from `first` on, and some of its `columns`, to panels of this
/// `width`. The rows of the last panel are padded to a multiple of `lanes`.
template <class W>
void pack_panels(Matrix<const W> b, Int first, Int depth, Range columns, Int width, Int lanes,
                 W* panels) {
  constexpr Int size = sizeof(W);
  for (Int column = columns.begin; column < columns.end; column += width, panels += width * depth) {
    const Int count = std::min(width, columns.end - column);
    const Int pitch = round_up(count, lanes);
    const auto start = [&](Int r) { return b.row(first + r) + column * b.column_stride; };
    if (count == width && b.column_stride == 1) {
      for (Int r = 0; r < depth; ++r)
        std::memcpy(panels + r * width, start(r), static_cast<std::size_t>(width * size));
      continue;
    }
    if (pitch * size % Int{simd::register_bytes} != 0) {  // which the mover cannot do
      for (Int r = 0; r < depth; ++r) {
        for (Int j = 0; j < pitch; ++j)
          panels[r * pitch + j] = start(r)[std::min(j, count - 1) * b.column_stride];
      }
      continue;
    }
    // Rows that are not evenly spaced go one at a time.
    const Int together = b.row_offsets ? 1 : depth;
    for (Int r = 0; r < depth; r += together) {
      gather_padded_block<sizeof(W)>({reinterpret_cast<std::byte*>(const_cast<W*>(start(r))),
                                      together, count, b.row_stride, b.column_stride},
                                     reinterpret_cast<std::byte*>(panels + r * pitch), pitch);
    }
  }
}

/// Multiplies matrices of [m, k] and [k, n], none of which is 0, as often as it is called.
template <class T, class W = T, class Terms = Broadcasting>
class Gemm {
 public:
  Gemm(Int m, Int n, Int k) : m_(m), n_(n), k_(k) {}

  /// `c = a b`, or `c += a b`. The rows of `c` have adjacent elements.
  WEFT_NOINLINE void operator()(Matrix<const T> a, Matrix<const W> b, Matrix<T> c, bool adds,
                                const Epilogue<T>& epilogue = {}) {
    // Threads take whole tiles of the longer side. All but the first need panels of their own.
    const Int side = std::max(m_, n_);
    const Int unit = n_ >= m_ ? width : tile_height;
    parallel_for((side - 1) / unit + 1, cost_of({m_, n_, k_}), [&](Range tiles) {
      const Range part{tiles.begin * unit, std::min(tiles.end * unit, side)};
      const Range rows = n_ >= m_ ? Range{0, m_} : part;
      const Range columns = n_ >= m_ ? part : Range{0, n_};
      if (part.begin == 0) return run(a, b, c, adds, epilogue, rows, columns);
      run_afresh(a, b, c, adds, epilogue, rows, columns);
    });
  }

 private:
  using Tile = ProductTile<T, W, Terms>;
  static constexpr Int lanes = Tile::lanes;
  static constexpr Int width = panel_width<T>;
  static constexpr Int block_bytes = 256 * 1024;

  WEFT_NOINLINE void run(Matrix<const T> a, Matrix<const W> b, Matrix<T> c, bool adds,
                         const Epilogue<T>& epilogue, Range rows, Range all_columns) {
    // Rows that are read in place are streams that the processor must follow, unless all is cached.
    const bool cached = k_ * n_ * Int{sizeof(W)} <= block_bytes;
    const bool packs = b.column_stride != 1 || b.row_offsets || m_ > (k_ <= 16 ? 24 : 8);
    // So they go a few at a time, unless that would make the errors of a long sum grow.
    const Int depth =
        even_piece(k_, packs || cached || k_ > most_kernel_terms ? most_depth<T> : 16);
    const Int block =
        packs ? std::min(round_up(n_, lanes),
                         std::max<Int>(block_bytes / Int{sizeof(W)} / depth / width, 1) * width)
              : n_;
    if (packs || n_ % lanes != 0) make_room(depth * (packs ? block : width));

    Tile tile;
    for (Int column = all_columns.begin; column < all_columns.end; column += block) {
      const Int columns = std::min(block, all_columns.end - column);
      const Int in_place = packs ? 0 : columns % lanes == 0 ? columns : columns / width * width;
      for (Int first = 0; first < k_; first += depth) {
        tile.depth = std::min(depth, k_ - first), tile.adds = adds || first > 0;
        const Epilogue<T> due = first + depth >= k_ ? epilogue : epilogue.of_pieces();
        pack_panels(b, first, tile.depth, {column + in_place, column + columns}, width, lanes,
                    panels_);
        for (Int row = rows.begin; row < rows.end; row += tile.rows) {
          tile.aim(a, first, c, row, Tile::rows_from(rows.end - row));
          if (tile.step != 1 && n_ > width) gather_rows(tile);
          for (Int done = 0; done < columns; done += tile.columns) {
            tile.columns =
                Tile::columns_from((done < in_place ? in_place : columns) - done, tile.rows);
            if (done < in_place) {
              tile.panel = b.row(first) + column + done, tile.pitch = b.row_stride,
              tile.next_panel = width;
            } else {
              tile.panel = panels_ + (done - in_place) * tile.depth;
              tile.pitch = std::min(round_up(tile.columns, lanes), width),
              tile.next_panel = width * tile.depth;
            }
            tile.result = c.data + column + done, tile.ahead = tile.panel;
            tile.epilogue = due.from(column + done);
            tile.multiply();
          }
        }
      }
    }
  }

  WEFT_NOINLINE void run_afresh(auto... arguments) const { Gemm(m_, n_, k_).run(arguments...); }

  void make_room(Int weights) {
    if (weights > room_) panels_ = scratch_.take<W>((room_ = weights) + Int{simd::register_bytes});
  }

  /// Each element of a scattered row would otherwise cost a cache line for every panel.
  void gather_rows(Tile& tile) {
    if (!strip_) strip_ = scratch_.take<T>(std::min(k_, most_depth<T>) * tile_height);
    for (Int i = 0; i < tile.depth; ++i) {
      for (Int r = 0; r < tile_height; ++r)
        strip_[i * tile_height + r] = tile.left[r][i * tile.step];
    }
    for (Int r = 0; r < tile_height; ++r) tile.left[r] = strip_ + r;
    tile.step = tile_height;
  }

  Scratch<8 * 1024> scratch_;
  Int m_;
  Int n_;
  Int k_;
  W* panels_ = nullptr;
  Int room_ = 0;
  T* strip_ = nullptr;
};

}  // namespace weft::detail
