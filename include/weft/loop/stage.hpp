// Presents a tile to a kernel as streams: in place where the layout allows, and otherwise through
// small buffers.
//
// In `y = a + t(b) * column`, the streams of `y` and `a` point into the tensors themselves. The
// tile of `t(b)` is transposed into a buffer. Each element of `column` becomes one pack, which the
// kernel reads for a whole row. `Route` lists these cases.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "weft/loop/overlap.hpp"
#include "weft/loop/plan.hpp"

namespace weft::detail {

/// How many bytes of buffers a tile may use. Each of the `ports` needs some slack after its buffer.
inline Int buffer_budget(const LoopScratch& scratch, Int ports) {
  return scratch.room() - ports * 2 * Int{buffer_alignment};
}

class Stage {
 public:
  /// Serves the plan's first `count` ports. If `flat`, a tile's rows are laid end to end as one
  /// row, which keeps the lanes full where rows are short.
  WEFT_NOINLINE Stage(const Plan& plan, Int count, Int lanes, bool flat, LoopScratch& scratch)
      : plan_(plan),
        ports_(plan.ports().data()),
        buffers_(scratch.take<StagingBuffer>(count)),
        streams_(scratch.take<Stream>(count + 1)),
        scratch_(scratch),
        count_(count),
        lanes_(lanes),
        flat_(flat),
        period_(lanes) {
    for (Int i = 0; i < count; ++i)
      buffers_[i] = {.route = route_of(i), .twin = static_cast<int>(twin_of(i))};
    for (Int i = count; i-- > 0;) {
      if (buffers_[i].twin == i && trails_another(i)) buffers_[i].route = Route::buffered;
    }
  }

  /// Settles the greatest tile: at most `rows` by `columns`, and small enough for the buffers.
  WEFT_NOINLINE void fit(Int& rows, Int& columns) {
    Int all = 0;
    Int buffered = 0;
    Int patterns = 0;
    bool transposes = false;
    for (Int i = 0; i < count_; ++i) {
      if (buffers_[i].twin != i) continue;
      all += ports_[i].mover->size;
      if (buffers_[i].route == Route::pattern) patterns += ports_[i].mover->size;
      if (buffers_[i].route != Route::buffered) continue;
      buffered += ports_[i].mover->size;
      transposes = transposes || ports_[i].transposed();
    }

    // Any port may need room for the ragged end: one pack a row, or `lanes` rows if they are flat.
    const Int tile_budget = buffer_budget(scratch_, count_);
    if (flat_) {
      while (2 * period_ * columns * std::max<Int>(patterns, 4) <= pattern_budget) period_ *= 2;
      const Int room =
          std::min(tile_budget - (all - buffered) * lanes_ * columns, streaming_budget);
      const Int most = buffered == 0 ? 16 * period_ : room / (buffered * columns);
      rows = std::min(round_up(rows, lanes_),
                      std::max(most & -(most < period_ ? lanes_ : period_), lanes_));
    } else {
      const Int budget =
          buffered == 0 || transposes ? tile_budget : std::min(tile_budget, streaming_budget);
      // A tile that is transposed is a square, or as wide as its few rows leave room for.
      const Int widest = buffered == 0 ? columns
                         : transposes  ? std::max<Int>(64, streaming_budget / (buffered * rows))
                                       : budget / buffered;
      columns = std::min(round_up(columns, lanes_), std::max(widest & -lanes_, lanes_));
      const Int most = budget / std::max<Int>(buffered * columns + (all - buffered) * lanes_, 1);
      rows = std::clamp<Int>(most >= 16 ? most & -16 : most, 1, rows);
    }
    rows_ = rows;
    columns_ = columns;
  }

  /// One stream for each port, and room for one more.
  Stream* streams() const { return streams_; }

  /// What a kernel is to run over: `length` is a multiple of its lanes.
  struct Extent {
    Int rows;
    Int length;
  };

  /// Points the streams at `tile`, packing the inputs that need it. Lanes beyond the tile repeat
  /// its last element, so they raise no floating-point exception of their own.
  WEFT_NOINLINE Extent load(const Tile& tile) {
    // How many of the tile's rows make one of the kernel's.
    const Int group = !flat_               ? 1
                      : tile.rows < lanes_ ? tile.rows
                                           : std::min(tile.rows & -tile.rows, period_);
    const Int length = group * tile.columns;
    const Int padded = round_up(length, lanes_);
    pitch_ = flat_ ? tile.columns : padded;
    for (Int i = 0; i < count_; ++i) {
      const PlannedPort& port = ports_[i];
      StagingBuffer& staged = buffers_[i];
      const Int size = port.mover->size;
      staged.pending = false;
      if (staged.twin != i) {
        streams_[i] = streams_[staged.twin];
        streams_[i].adds = true;
        continue;
      }

      std::byte* first = start_of(plan_, port, tile);
      const Int row_stride = port.strides[1];
      const bool repeats_sums = tile.done > 0 && port.access == Access::add;
      if (staged.route == Route::direct && length == padded && !repeats_sums) {
        streams_[i] = {first, lanes_ * size, group * row_stride * size, port.access == Access::add};
      } else if (staged.route == Route::splat) {
        streams_[i] = {buffer(i), 0, row_stride == 0 ? 0 : lanes_ * size, false};
        if (hold(i, first, row_stride == 0 ? 1 : tile.rows, lanes_)) {
          port.mover->gather(staged.held, staged.buffer, lanes_);
        }
      } else {
        const bool repeats = staged.route == Route::pattern;
        streams_[i] = {buffer(i), lanes_ * size, repeats ? 0 : padded * size, false};
        staged.pending = port.access != Access::read;
        if (hold(i, first, repeats ? group : tile.rows, tile.columns) && !staged.pending) {
          pack(*port.mover, staged.held, staged.buffer, padded);
        }
        staged.held.done = tile.done;
      }
    }
    return {flat_ ? tile.rows / group : tile.rows, padded};
  }

  /// Delivers what the kernel wrote into buffers.
  void flush() const {
    for (Int i = 0; i < count_; ++i) {
      if (buffers_[i].pending)
        ports_[i].mover->scatter(buffers_[i].held, buffers_[i].buffer, pitch_);
    }
  }

 private:
  /// Buffers that are filled and used in one sweep stay well within the first-level cache.
  static constexpr Int streaming_budget = 8 * 1024;

  static constexpr Int pattern_budget = 2 * 1024;

  enum class Route : std::uint8_t {
    direct,    // in place
    splat,     // one element for each row: a pack of it, which the kernel does not step past
    pattern,   // one short row for all: a few repeats of it, which the kernel returns to
    buffered,  // anything else: a copy of the whole tile
  };

  struct StagingBuffer {
    Route route;
    bool pending = false;  // whether the buffer holds results that are yet to be delivered
    int twin;  // the first port with the same elements and direction, whose stream this shares
    std::byte* buffer = nullptr;
    Block held = {};  // what the buffer stands for
  };

  Route route_of(Int i) const {
    const PlannedPort& port = ports_[i];
    if (flat_ && port.strides[1] == 0 && port.strides[0] != 0) return Route::pattern;
    if (port.scattered() || (flat_ && port.strides[1] != port.strides[0] * plan_.size(0)))
      return Route::buffered;
    return port.strides[0] == 0 ? Route::splat : Route::direct;
  }

  Int twin_of(Int i) const {
    const PlannedPort& port = ports_[i];
    for (Int j = 0; j < i; ++j) {
      const PlannedPort& other = ports_[j];
      if (other.data == port.data && other.mover->size == port.mover->size &&
          (other.access == Access::read) == (port.access == Access::read) &&
          std::equal(port.strides, port.strides + plan_.rank(), other.strides)) {
        return j;
      }
    }
    return i;
  }

  /// Whether output `i` lies a few elements from a later, direct one, as the gradients of `x[1:]`
  /// and `x[:-1]` do. Adding to both in place would make every load wait for a store to retire.
  bool trails_another(Int i) const {
    const PlannedPort& port = ports_[i];
    for (Int j = i + 1; port.access == Access::add && j < count_; ++j) {
      const Int distance = std::abs(byte_distance(port.data, ports_[j].data));
      const bool direct = buffers_[j].twin == j && buffers_[j].route == Route::direct;
      if (direct && distance < 2 * lanes_ * port.mover->size) return true;
    }
    return false;
  }

  std::byte* buffer(Int i) {
    StagingBuffer& staged = buffers_[i];
    if (!staged.buffer) {
      Int elements = lanes_ * (flat_ ? columns_ : rows_);
      if (staged.route == Route::pattern) elements = period_ * columns_;
      if (staged.route == Route::buffered) elements = rows_ * columns_;
      staged.buffer = scratch_.take(elements * ports_[i].mover->size + Int{buffer_alignment});
    }
    return staged.buffer;
  }

  /// Notes what buffer `i` stands for, and returns whether that is news. A broadcast input is thus
  /// packed once.
  bool hold(Int i, std::byte* first, Int rows, Int columns) {
    Block& held = buffers_[i].held;
    if (held.data == first && held.rows == rows && held.columns == columns) return false;
    held = {first, rows, columns, ports_[i].strides[1], ports_[i].strides[0]};
    return true;
  }

  void pack(const ElementMover& mover, const Block& block, std::byte* buffer, Int padded) const {
    if (!flat_ && block.columns < padded) return mover.gather_padded(block, buffer, padded);
    mover.gather(block, buffer, pitch_);
    if (flat_ && block.rows * block.columns < padded)
      mover.gather_padded({buffer, 1, block.rows * block.columns, 0, 1}, buffer, padded);
  }

  const Plan& plan_;
  const PlannedPort* ports_;
  StagingBuffer* buffers_;
  Stream* streams_;
  LoopScratch& scratch_;
  Int count_;
  Int lanes_;
  bool flat_;
  Int period_;  // rows in a pattern; a power of two
  Int rows_ = 0;
  Int columns_ = 0;
  Int pitch_ = 0;
};

}  // namespace weft::detail
