// The order in which a loop visits its elements, and the tiles that it visits them in.
//
// For `y = a + b`, with `a` and `y` of [8, 100, 30] and `b` of [30], the `Plan` merges the first
// two dimensions, which all three operands allow, and has 800 rows of 30 columns. The `Grid` cuts
// those into numbered `Tile`s that are small enough for the buffers.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <span>
#include <utility>

#include "weft/core/memory.hpp"
#include "weft/loop/kernel.hpp"

namespace weft::detail {

/// The drivers' working memory, which is most of the stack that a statement needs. Tiles are sized
/// to stay within it, so a pointwise statement allocates nothing.
using LoopScratch = Scratch<19 * 1024>;

/// A port, with its strides in the loop's order of dimensions.
struct PlannedPort : Port {
  Int* strides;

  /// Whether a row is neither adjacent elements nor one element repeated.
  bool scattered() const { return strides[0] != 1 && (strides[0] != 0 || access != Access::read); }
  bool transposed() const { return scattered() && strides[1] == 1; }
};

/// A loop's dimensions, innermost first: dimension 0 gives a tile its columns and dimension 1 its
/// rows. Dimensions of size 1 are dropped, and neighbours that all ports allow are merged.
class Plan {
 public:
  /// Orders the dimensions by the strides of `ports[leader]`, and ties by those of the others.
  WEFT_NOINLINE Plan(const Shape& shape, std::span<const Port> ports, std::size_t leader,
                     LoopScratch& scratch)
      : ports_(scratch.take<PlannedPort>(std::ssize(ports)), ports.size()) {
    const Int most_rank =
        std::max<Int>(rank_of(shape) - std::count(shape.begin(), shape.end(), 1), 2);
    Int* strides = scratch.take<Int>(most_rank * std::ssize(ports));
    for (std::size_t i = 0; i < ports.size(); ++i, strides += most_rank)
      ports_[i] = {ports[i], strides};
    for (Int d = rank_of(shape); d-- > 0;) {
      if (shape.data()[d] == 1) continue;
      for (PlannedPort& port : ports_)
        port.strides[rank_] = port.layout->stride_within(rank_of(shape), d);
      sizes_[rank_++] = shape.data()[d];
      for (Int e = rank_ - 1; e > 0 && belongs_inside(e, leader); --e) swap(e, e - 1);
    }
    merge();
    while (rank_ < 2) add_unit();
  }

  Int rank() const { return rank_; }
  Int size(Int d) const { return sizes_[d]; }
  std::span<PlannedPort> ports() const { return ports_; }

  /// The longest dimension from `first` on.
  Int longest(Int first) const { return std::max_element(sizes_ + first, sizes_ + rank_) - sizes_; }

  /// Makes dimension `from` dimension `to`, which lies further in.
  void promote(Int from, Int to) {
    for (Int d = from; d > to; --d) swap(d, d - 1);
  }

  /// Takes the rows from the dimension along which a scattered port is contiguous, if there is one,
  /// so that its tiles are transposed instead of gathered.
  void prefer_transposes() {
    for (const PlannedPort& port : ports_) {
      const Int d = std::find(port.strides + 1, port.strides + rank_, 1) - port.strides;
      if (port.scattered() && d < rank_) return promote(d, 1);
    }
  }

  /// Walks the columns from the other end.
  void reverse_columns() {
    for (PlannedPort& port : ports_) {
      port.data += (sizes_[0] - 1) * port.strides[0] * port.mover->size;
      port.strides[0] = -port.strides[0];
    }
  }

 private:
  /// Whether dimension `d` should lie inside `d - 1`. A broadcast port has no say.
  bool belongs_inside(Int d, std::size_t leader) const {
    for (std::size_t i = 0; i < ports_.size(); ++i) {
      const Int* strides = ports_[(leader + i) % ports_.size()].strides;
      if (strides[d] != 0 && strides[d - 1] != 0)
        return std::abs(strides[d]) < std::abs(strides[d - 1]);
    }
    return false;
  }

  void swap(Int d, Int e) {
    std::swap(sizes_[d], sizes_[e]);
    for (PlannedPort& port : ports_) std::swap(port.strides[d], port.strides[e]);
  }

  void merge() {
    Int kept = std::min<Int>(rank_, 1);
    for (Int d = 1; d < rank_; ++d) {
      const Int last = kept - 1;
      bool continues = true;
      for (const PlannedPort& port : ports_) {
        continues = continues && port.strides[d] == port.strides[last] * sizes_[last];
      }
      if (continues) {
        sizes_[last] *= sizes_[d];
      } else {
        swap(kept++, d);
      }
    }
    rank_ = kept;
  }

  void add_unit() {
    for (PlannedPort& port : ports_) port.strides[rank_] = 0;
    sizes_[rank_++] = 1;
  }

  std::span<PlannedPort> ports_;
  Int sizes_[max_rank];
  Int rank_ = 0;
};

/// Where a tile starts along each of a plan's dimensions, and how far it extends along the first
/// two.
struct Tile {
  Int starts[max_rank];
  Int rows = 1;
  Int columns = 1;
  Int done = 0;  // leading columns that an earlier tile covered too
};

/// A plan cut into tiles, which are numbered so that any range of them can be run on its own.
class Grid {
 public:
  /// Tiles have at most `rows` by `columns` elements. Along dimension `vectorized`, each covers a
  /// multiple of `lanes`, except for a last one that covers less than `lanes`.
  Grid(const Plan& plan, Int rows, Int columns, Int vectorized, Int lanes) : rank_(plan.rank()) {
    for (Int d = 0; d < rank_; ++d) {
      const Int size = plan.size(d);
      const Int chunk = d == 0 ? columns : d == 1 ? rows : 1;
      const Int body = d == vectorized ? size & -lanes : size;
      const Int chunks = body <= chunk ? std::min<Int>(body, 1) : (body + chunk - 1) / chunk;
      cuts_[d] = {size, chunk, body, chunks + (body < size ? 1 : 0)};
    }
  }

  /// The number of tiles that differ only along `dims`.
  Int count(DimSet dims = DimSet::all()) const {
    Int product = 1;
    for (Int d = 0; d < rank_; ++d) product *= dims.contains(d) ? cuts_[d].count : 1;
    return product;
  }

  /// Moves `tile` along `dims` to the `index`th of those.
  void place(Tile& tile, Int index, DimSet dims = DimSet::all()) const {
    for (Int d = 0; d < rank_; ++d) {
      if (!dims.contains(d)) continue;
      const Cut& cut = cuts_[d];
      const Int outer = index < cut.count ? 0 : index / cut.count;
      const Int start = std::min((index - outer * cut.count) * cut.chunk, cut.body);
      const Int end = start == cut.body ? cut.size : std::min(start + cut.chunk, cut.body);
      tile.starts[d] = start;
      if (d < 2) (d == 0 ? tile.columns : tile.rows) = end - start;
      index = outer;
    }
  }

 private:
  struct Cut {
    Int size;
    Int chunk;
    Int body;  // where the whole packs end
    Int count;
  };

  Cut cuts_[max_rank];
  Int rank_;
};

/// The first element of `port` that `tile` covers.
inline std::byte* start_of(const Plan& plan, const PlannedPort& port, const Tile& tile) {
  Int position = tile.starts[0] * port.strides[0] + tile.starts[1] * port.strides[1];
  for (Int d = 2; d < plan.rank(); ++d) position += tile.starts[d] * port.strides[d];
  return port.data + position * port.mover->size;
}

}  // namespace weft::detail
