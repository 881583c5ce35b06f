// Products whose right factor was packed beforehand, as a network's weights can be.
//
// Each panel holds all the rows of its columns, and one follows the other. So the weights are read
// once, from start to end, and each piece is prefetched while the one before it is in use.
#pragma once

#include <algorithm>
#include <span>

#include "weft/kernels/product/tile.hpp"
#include "weft/loop/pace.hpp"
#include "weft/loop/parallel_for.hpp"

namespace weft::detail {

/// A matrix of [k, n], packed for sums of type `T`.
template <class T, class W>
struct Panels {
  static constexpr Int lanes = simd::Register<T>::size;
  static constexpr Int width = panel_width<T>;

  /// The elements that it takes.
  Int size() const { return k * round_up(n, lanes); }

  /// How many panels there are.
  Int count() const { return (n + width - 1) / width; }

  /// For the first column of a panel.
  Int pitch(Int column) const { return std::min(round_up(n - column, lanes), width); }

  Int position(Int row, Int column) const {
    const Int first = column / width * width;
    return first * k + row * pitch(first) + column - first;
  }

  const W* data;
  Int k;
  Int n;
};

/// The left factor of such a product: `m` rows, each with `runs` of so many adjacent elements.
template <class T>
struct LeftFactor {
  Matrix<const T> rows;
  Int m;
  Int length;
  std::span<const Run> runs = only_run;
};

template <class Terms, class T, class W>
WEFT_NOINLINE void multiply_some_panels(const LeftFactor<T>& a, const Panels<T, W>& b,
                                        const Matrix<T>& c, const Epilogue<T>& epilogue, Range rows,
                                        Range columns) {
  // A piece is a part of one run, or several whole ones.
  const Int depth = even_piece(a.length, most_depth<T>);
  const Int count = std::ssize(a.runs);
  const Int together = count <= 1 ? 1 : even_piece(count, most_depth<T> / std::max<Int>(depth, 1));
  const Int tiles = (rows.size() + tile_height - 1) / tile_height;
  ProductTile<T, W, Terms> tile;
  tile.next_panel = b.width * b.k;
  for (Int column = columns.begin; column < columns.end; column += tile.columns) {
    tile.columns = tile.columns_from(columns.end - column, rows.size());
    tile.pitch = b.pitch(column), tile.result = c.data + column;
    const Int row_bytes = tile.pitch * Int{sizeof(W)};
    tile.ahead_step = std::min<Int>(row_bytes / tiles, 64);
    for (Int run = 0; run == 0 || run < count; run += together) {
      tile.runs = a.runs.subspan(static_cast<std::size_t>(run),
                                 static_cast<std::size_t>(std::min(together, count - run)));
      for (Int first = 0; first < a.length; first += depth) {
        tile.depth = std::min(depth, a.length - first), tile.adds = run > 0 || first > 0;
        tile.panel = b.data + column * b.k + first * tile.pitch;
        const bool last = run + together >= count && first + depth >= a.length;
        tile.epilogue = (last ? epilogue : epilogue.of_pieces()).from(column);
        const Int terms = std::ssize(tile.runs) * tile.depth;
        tile.ahead = beyond(tile.panel, (run * a.length + terms) * row_bytes);
        for (Int row = rows.begin; row < rows.end; row += tile.rows) {
          tile.aim(a.rows, Terms::lanewise ? column : first, c, row,
                   tile.rows_from(rows.end - row));
          tile.multiply();
          tile.ahead = beyond(tile.ahead, terms * tile.ahead_step);
        }
      }
    }
  }
}

/// Some `rows` of `c = a b`, in the columns of some `panels`, followed by the epilogue.
template <class Terms, class T, class W>
void multiply_panels(const LeftFactor<T>& a, const Panels<T, W>& b, const Matrix<T>& c,
                     const Epilogue<T>& epilogue, Range rows, Range panels) {
  const auto columns_of = [&](Range some) {
    return Range{some.begin * b.width, std::min(some.end * b.width, b.n)};
  };
  const Int n = columns_of(panels).size();
  const Int cost = cost_of({rows.size(), n, a.length * std::ssize(a.runs)});
  // A block of rows stays in the cache while all the panels pass.
  const Int block = tile_height * even_piece((rows.size() - 1) / tile_height + 1, 40);
  const bool by_panels = panels.size() % threads_for(cost) == 0 || n > rows.size();
  const Range shared = by_panels ? panels : rows;
  parallel_for(shared.size(), cost, [&](Range some) {
    const Range own{shared.begin + some.begin, shared.begin + some.end};
    const auto [first, end] = by_panels ? rows : own;
    for (Int row = first; row < end; row += block) {
      multiply_some_panels<Terms>(a, b, c, epilogue, {row, std::min(row + block, end)},
                                  columns_of(by_panels ? own : panels));
    }
  });
}

/// All of it. No size is 0, but there may be no runs.
template <class Terms = Broadcasting, class T, class W>
void multiply_panels(const LeftFactor<T>& a, const Panels<T, W>& b, const Matrix<T>& c,
                     const Epilogue<T>& epilogue) {
  multiply_panels<Terms>(a, b, c, epilogue, {0, a.m}, {0, b.count()});
}

/// The same, at a `pace` whose pieces are tiles.
template <class Terms = Broadcasting, class T, class W>
void multiply_panels(const LeftFactor<T>& a, const Panels<T, W>& b, const Matrix<T>& c,
                     const Epilogue<T>& epilogue, Pace& pace) {
  if (pace.is_free()) return multiply_panels<Terms>(a, b, c, epilogue);
  pace.grid(b.count(), (a.m - 1) / tile_height + 1, [&](Range panels, Range tiles) {
    const Range rows{tiles.begin * tile_height, std::min(tiles.end * tile_height, a.m)};
    multiply_panels<Terms>(a, b, c, epilogue, rows, panels);
  });
}

}  // namespace weft::detail
