// Presents a tile to a kernel as streams: in place where the layout allows, and otherwise through
// small buffers.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <span>

#include "weft/loop/overlap.hpp"
#include "weft/loop/plan.hpp"

namespace weft::detail {

constexpr Int round_up(Int n, Int lanes) { return (n + lanes - 1) & -lanes; }

class Stage {
 public:
  /// Serves the plan's first `count` channels. If `flat`, a tile's rows are laid end to end as one
  /// row, which keeps the lanes full where rows are short.
  WEFT_NOINLINE Stage(const Plan& plan, Int count, Int lanes, bool flat, LoopScratch& scratch)
      : plan_(plan),
        channels_(plan.channels().data()),
        bays_(scratch.take<Bay>(count)),
        streams_(scratch.take<Stream>(count + 1)),
        scratch_(scratch),
        count_(count),
        lanes_(lanes),
        flat_(flat) {
    for (Int i = 0; i < count; ++i) bays_[i] = {.route = route_of(i), .twin = twin_of(i)};
    for (Int i = count; i-- > 0;) {
      if (bays_[i].twin == i && trails_another(i)) bays_[i].route = Route::buffered;
    }
  }

  /// Settles the greatest tile: at most `rows` by `columns`, and small enough for the buffers.
  WEFT_NOINLINE void fit(Int& rows, Int& columns) {
    Int all = 0;
    Int buffered = 0;
    bool transposes = false;
    for (Int i = 0; i < count_; ++i) {
      if (bays_[i].twin != i) continue;
      all += channels_[i].mover->size;
      if (bays_[i].route != Route::buffered) continue;
      buffered += channels_[i].mover->size;
      transposes = transposes || channels_[i].transposed();
    }

    // Any port may need room for the ragged end: one pack a row, or `lanes` rows if they are flat.
    if (flat_) {
      const Int room = std::min(tile_budget - (all - buffered) * lanes_ * columns, streaming_budget);
      const Int most = room / std::max<Int>(buffered * columns, 1);
      rows = std::min(round_up(rows, lanes_), std::max(most & -lanes_, lanes_));
    } else {
      const Int budget = buffered == 0 || transposes ? tile_budget : streaming_budget;
      const Int widest = transposes ? 64 : buffered == 0 ? columns : budget / buffered;
      columns = std::min(round_up(columns, lanes_), std::max(widest & -lanes_, lanes_));
      const Int most = budget / std::max<Int>(buffered * columns + (all - buffered) * lanes_, 1);
      rows = std::clamp<Int>(most >= 16 ? most & -16 : most, 1, rows);
    }
    rows_ = rows;
    columns_ = columns;
  }

  /// One stream for each channel, and room for one more.
  Stream* streams() const { return streams_; }

  /// Points the streams at `tile`, packing the inputs that need it. Lanes beyond the tile repeat its
  /// last element, so they raise no floating-point exception of their own.
  WEFT_NOINLINE void load(const Tile& tile) {
    const Int length = flat_ ? tile.rows * tile.columns : tile.columns;
    const Int padded = round_up(length, lanes_);
    pitch_ = flat_ ? tile.columns : padded;
    for (Int i = 0; i < count_; ++i) {
      const Channel& channel = channels_[i];
      Bay& bay = bays_[i];
      const Int size = channel.mover->size;
      bay.pending = false;
      if (bay.twin != i) {
        streams_[i] = streams_[bay.twin];
        streams_[i].adds = true;
        continue;
      }

      const Block block = block_of(plan_, channel, tile);
      if (bay.route == Route::direct && length == padded) {
        streams_[i] = {block.data, lanes_ * size, block.row_stride * size, channel.access == Access::add};
      } else if (bay.route == Route::splat) {
        const bool constant = block.row_stride == 0;
        streams_[i] = {buffer(i), 0, constant ? 0 : lanes_ * size, false};
        if (hold(bay, block)) {
          channel.mover->gather({block.data, constant ? 1 : block.rows, lanes_, block.row_stride, 0},
                                bay.buffer, lanes_);
        }
      } else {
        streams_[i] = {buffer(i), lanes_ * size, padded * size, false};
        bay.pending = channel.access != Access::read;
        if (hold(bay, block) && !bay.pending) pack(*channel.mover, block, bay.buffer, padded);
      }
    }
  }

  /// Delivers what the kernel wrote into buffers.
  void flush() const {
    for (Int i = 0; i < count_; ++i) {
      if (bays_[i].pending) channels_[i].mover->scatter(bays_[i].held, bays_[i].buffer, pitch_);
    }
  }

 private:
  /// Buffers that are filled and used in one sweep stay well within the first-level cache.
  static constexpr Int streaming_budget = 8 * 1024;

  enum class Route : std::uint8_t { direct, splat, buffered };

  struct Bay {
    Route route;
    Int twin;  // the first channel with the same elements and direction, whose stream this shares
    std::byte* buffer = nullptr;
    Block held = {};  // what the buffer stands for
    bool pending = false;
  };

  Route route_of(Int i) const {
    const Channel& c = channels_[i];
    if (c.scattered() || (flat_ && c.strides[1] != c.strides[0] * plan_.size(0))) return Route::buffered;
    return c.strides[0] == 0 ? Route::splat : Route::direct;
  }

  Int twin_of(Int i) const {
    const Channel& c = channels_[i];
    for (Int j = 0; j < i; ++j) {
      const Channel& other = channels_[j];
      if (other.data == c.data && other.mover->size == c.mover->size &&
          (other.access == Access::read) == (c.access == Access::read) &&
          std::equal(c.strides, c.strides + plan_.rank(), other.strides)) {
        return j;
      }
    }
    return i;
  }

  /// Whether output `i` lies a few elements from a later, direct one, as the gradients of `x[1:]`
  /// and `x[:-1]` do. Adding to both in place would make every load wait for a store to retire.
  bool trails_another(Int i) const {
    const Channel& c = channels_[i];
    for (Int j = i + 1; c.access == Access::add && j < count_; ++j) {
      const Int distance = std::abs(byte_distance(c.data, channels_[j].data));
      const bool direct = bays_[j].twin == j && bays_[j].route == Route::direct;
      if (direct && distance < 2 * lanes_ * c.mover->size) return true;
    }
    return false;
  }

  std::byte* buffer(Int i) {
    Bay& bay = bays_[i];
    if (!bay.buffer) {
      const bool whole = bay.route == Route::buffered;
      const Int elements = whole ? rows_ * columns_ : lanes_ * (flat_ ? columns_ : rows_);
      bay.buffer = scratch_.take(elements * channels_[i].mover->size + Int{buffer_alignment});
    }
    return bay.buffer;
  }

  /// Notes that the buffer stands for `block`, and returns whether that is news. A broadcast input
  /// is thus packed once.
  static bool hold(Bay& bay, const Block& block) {
    const bool same = bay.held.data == block.data && bay.held.rows == block.rows &&
                      bay.held.columns == block.columns;
    bay.held = block;
    return !same;
  }

  void pack(const Mover& mover, const Block& block, std::byte* buffer, Int padded) const {
    mover.gather(block, buffer, pitch_);
    const Block rows = flat_ ? Block{buffer, 1, block.rows * block.columns, 0, 1} : block;
    if (rows.columns < padded) mover.pad(rows, buffer, padded);
  }

  const Plan& plan_;
  const Channel* channels_;
  Bay* bays_;
  Stream* streams_;
  LoopScratch& scratch_;
  Int count_;
  Int lanes_;
  bool flat_;
  Int rows_ = 0;
  Int columns_ = 0;
  Int pitch_ = 0;
};

}  // namespace weft::detail
