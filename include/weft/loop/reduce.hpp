// The driver of reductions.
//
// For `sum(x)` of [1000, 1000], each tile of a few rows gives one pack for each row. The packs of
// two tiles are added, then those of two pairs of tiles, and so on up a tree. The lanes are added
// last.
//
// A reduction's kernel folds each row of packs into one pack. Where the columns are reduced, those
// are a tile's rows, and the lanes are folded last. Where the columns are kept, the kernel gets the
// tile on its side and walks down the columns. Either way a tile leaves a short vector of partial
// results, and tiles are combined pairwise in an order that depends only on the layout.
// Threads take whole branches of that tree, so their number changes no bit.
#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "weft/loop/drivers.hpp"
#include "weft/loop/parallel_for.hpp"
#include "weft/loop/stage.hpp"

namespace weft::detail {

class Reducer {
 public:
  WEFT_NOINLINE Reducer(const Kernel& kernel, const Fold& fold, const Shape& shape,
                        std::span<const Port> ports)
      : kernel_(kernel),
        fold_(fold),
        size_(fold.mover->size),
        plan_(shape, ports, largest_input(ports), scratch_),
        result_(plan_.ports().back()),
        reduced_(arrange()),
        across_(reduced_.contains(0)),
        stage_(plan_, std::ssize(ports) - 1, kernel.lanes, false, scratch_),
        grid_(cut()),
        terms_(grid_.count(reduced_)) {
    const Int depth = 2 + static_cast<Int>(std::bit_width(static_cast<std::uint64_t>(terms_ - 1)));
    partials_ = scratch_.take(depth * branch_bytes() + Int{buffer_alignment});
  }

  /// The tiles of results, each of which has a tree of its own.
  Int trees() const { return grid_.count(~reduced_); }

  /// How many branches to cut each tree into, a power of two, so that there are `wanted` in all.
  Int branches(Int wanted) const {
    Int count = 1;
    while (count * trees() < wanted && terms_ / count > chain_) count *= 2;
    return count;
  }

  /// The size of the total of a branch.
  Int branch_bytes() const { return width_ * size_; }

  void run(Range some_trees) {
    for (Int tree = some_trees.begin; tree < some_trees.end; ++tree) {
      grid_.place(tile_, tree, ~reduced_);
      fold_tiles({0, terms_}, partials_);
      deliver(partials_);
    }
  }

  /// Leaves the totals of some of all the branches, `each` to a tree, in their places in `totals`.
  void fold_branches(Range some, Int each, std::byte* totals) {
    for (Int i = some.begin; i < some.end; ++i) {
      Range tiles{0, terms_};
      for (Int bit = each / 2; bit > 0; bit /= 2)
        ((i & bit) != 0 ? tiles.begin : tiles.end) = middle_of(tiles);
      grid_.place(tile_, i / each, ~reduced_);
      fold_tiles(tiles, partials_);
      std::copy_n(partials_, branch_bytes(), totals + i * branch_bytes());
    }
  }

  void join_branches(Int each, std::byte* totals) {
    for (Int tree = 0; tree < trees(); ++tree, totals += each * branch_bytes()) {
      grid_.place(tile_, tree, ~reduced_);
      for (Int gap = 1; gap < each; gap *= 2) {
        for (Int i = 0; i < each; i += 2 * gap)
          combine(totals + i * branch_bytes(), totals + (i + gap) * branch_bytes());
      }
      std::copy_n(totals, branch_bytes(), partials_);
      deliver(partials_);
    }
  }

 private:
  static std::size_t largest_input(std::span<const Port> ports) {
    std::size_t largest = 0;
    for (std::size_t i = 1; i + 1 < ports.size(); ++i) {
      if (ports[i].layout->numel() > ports[largest].layout->numel()) largest = i;
    }
    return largest;
  }

  /// Chooses the columns and the rows, and returns the dimensions that are reduced.
  DimSet arrange() {
    // Rows that do not fill a pack, or whose own total would cost more than they do, are
    // transposed.
    const Int* strides = result_.strides;
    const bool each_row = strides[0] == 0 && strides[1] != 0 && plan_.size(1) >= 4 * kernel_.lanes;
    if (plan_.size(0) < (each_row ? 2 : 1) * kernel_.lanes) plan_.promote(plan_.longest(0), 0);
    plan_.prefer_transposes();
    if (strides[0] != 0) {
      const Int d = std::find(strides + 1, strides + plan_.rank(), 0) - strides;
      if (d < plan_.rank()) plan_.promote(d, 1);
    }
    DimSet reduced;
    for (Int d = 0; d < plan_.rank(); ++d) {
      if (strides[d] == 0) reduced.insert(d);
    }
    return reduced;
  }

  Grid cut() {
    constexpr Int most_packs = 4 * fold_run * fold_run;
    constexpr Int partial_bytes = 1024;
    const Int lanes = kernel_.lanes;
    Int rows = 1;
    Int columns = plan_.size(0);
    if (across_) {
      columns = std::min(columns, most_packs * lanes);
      // Rows that are kept have short trees, and so room for larger tiles.
      rows = std::max<Int>((reduced_.contains(1) ? 1 : 4) * partial_bytes / (lanes * size_), 1);
    } else {
      // Few rows at a time: each is a stream that the prefetcher has to follow.
      columns = std::min(columns, 4 * partial_bytes / size_);
      if (reduced_.contains(1))
        rows = std::clamp(fold_block * (1024 / columns), fold_block, most_packs);
    }
    rows = std::min(rows, plan_.size(1));
    stage_.fit(rows, columns);
    if (!across_ && rows <= fold_run) chain_ = fold_run;
    width_ = across_ ? static_cast<Int>(std::bit_ceil(static_cast<std::uint64_t>(rows))) * lanes
                     : columns;
    return {plan_, rows, columns, 0, lanes};
  }

  /// Leaves the total of a range of tiles in `partials`, and uses the memory after it.
  void fold_tiles(Range tiles, std::byte* partials) {  // NOLINT(misc-no-recursion): log n deep
    if (tiles.size() <= chain_) {
      for (Int index = tiles.begin; index < tiles.end; ++index) {
        grid_.place(tile_, index, reduced_);
        across_ ? fold_across(partials) : fold_down(partials, index > tiles.begin);
      }
      return;
    }
    const Int middle = middle_of(tiles);
    std::byte* others = partials + branch_bytes();
    fold_tiles({tiles.begin, middle}, partials);
    fold_tiles({middle, tiles.end}, others);
    combine(partials, others);
  }

  static Int middle_of(Range tiles) { return tiles.begin + tiles.size() / 2; }

  void combine(std::byte* partials, const std::byte* others) const {
    fold_.combine(partials, others, across_ ? width_ : round_up(tile_.columns, kernel_.lanes));
  }

  /// How many lanes come before the tile's own. A ragged end is loaded in place, as one whole pack
  /// that ends where the row does, if the row is long enough.
  Int lead() const {
    return plan_.size(0) > kernel_.lanes ? std::max<Int>(kernel_.lanes - tile_.columns, 0) : 0;
  }

  /// Stages the tile, and returns the packs in each of its rows.
  Int load() {
    const Int extra = lead();
    tile_.starts[0] -= extra;
    tile_.columns += extra;
    const Int packs = kernel_.packs_in(stage_.load(tile_).length);
    tile_.starts[0] += extra;
    tile_.columns -= extra;
    return packs;
  }

  void fold_across(std::byte* partials) {
    run_kernel(partials, tile_.rows, load(), false);

    // Lanes that were padding, or that another tile counts, and rows beyond the tile add nothing.
    const Int lanes = kernel_.lanes;
    const Int first_surplus = lead() > 0 ? 0 : tile_.columns;
    for (Int r = 0; tile_.columns < lanes && r < tile_.rows; ++r) {
      fold_.reset(partials + (r * lanes + first_surplus) * size_, lanes - tile_.columns);
    }
    const Int used = tile_.rows * lanes;
    if (used < width_) fold_.reset(partials + used * size_, width_ - used);
  }

  void fold_down(std::byte* partials, bool continues) {
    const Int packs = load();
    Stream* streams = stage_.streams();
    for (Int i = 0; i < inputs(); ++i) std::swap(streams[i].step, streams[i].row_step);
    run_kernel(partials, packs, tile_.rows, continues);
  }

  void run_kernel(std::byte* partials, Int rows, Int packs, bool continues) {
    stage_.streams()[inputs()] = {partials, 0, kernel_.lanes * size_, continues};
    kernel_(stage_.streams(), rows, packs);
  }

  /// Folds `count` vectors of `length` elements, a power of two of them, into the first.
  void halve(std::byte* partials, Int count, Int length) const {
    for (Int half = count / 2 * length; half >= length; half /= 2) {
      fold_.combine(partials, partials + half * size_, half);
    }
  }

  void deliver(std::byte* partials) const {
    Block totals{start_of(plan_, result_, tile_), 1, 1, 0, 0};
    if (!across_) {
      partials += lead() * size_;
      totals.columns = tile_.columns;
      totals.column_stride = result_.strides[0];
    } else if (reduced_.contains(1)) {
      halve(partials, width_, 1);
    } else {
      const Int rows = kernel_.packs_in(width_);
      std::byte* turned = partials + width_ * size_;
      fold_.mover->gather({partials, kernel_.lanes, rows, 1, kernel_.lanes}, turned, rows);
      partials = turned;
      halve(partials, kernel_.lanes, rows);
      totals.columns = tile_.rows;
      totals.column_stride = result_.strides[1];
    }
    result_.mover->scatter(totals, partials, 0);
  }

  Int inputs() const { return std::ssize(plan_.ports()) - 1; }

  LoopScratch scratch_;
  const Kernel& kernel_;
  const Fold& fold_;
  Int size_;       // of a partial result, in bytes
  Int width_ = 0;  // partial results that a tile leaves
  Int chain_ = 1;  // tiles that are folded one after another, where each has only a short run
  Plan plan_;
  const PlannedPort& result_;
  DimSet reduced_;
  bool across_;  // whether the columns are reduced
  Stage stage_;
  Grid grid_;
  Int terms_;  // the tiles in each tree
  std::byte* partials_;
  Tile tile_;
};

/// Calls `use` with a new Reducer. It is large, so no two are on one stack at a time.
WEFT_NOINLINE void with_reducer(const Kernel& kernel, const Fold& fold, const Shape& shape,
                                std::span<const Port> ports, const auto& use) {
  Reducer reducer(kernel, fold, shape, ports);
  use(reducer);
}

WEFT_DRIVER void run_reduction(const Kernel& kernel, const Fold& fold, const Shape& shape,
                               std::span<const Port> ports) {
  const auto with = [&](const auto& use) { with_reducer(kernel, fold, shape, ports, use); };
  Int cost = 1;
  for (const Int size : shape) cost *= size;
  const Int threads = threads_for(cost);
  if (threads == 1 || may_repeat_elements(*ports.back().layout, Broadcasts::ignored))
    return with([](Reducer& reducer) { reducer.run({0, reducer.trees()}); });

  Int each = 0;
  Int count = 0;
  Scratch<64> scratch;
  std::byte* totals = nullptr;
  with([&](const Reducer& reducer) {
    each = reducer.branches(8 * threads);
    count = reducer.trees() * each;
    if (each > 1) totals = scratch.take(count * reducer.branch_bytes());
  });
  parallel_for(count, cost, [&](Range some) {
    with([&](Reducer& reducer) {
      totals ? reducer.fold_branches(some, each, totals) : reducer.run(some);
    });
  });
  if (totals) with([&](Reducer& reducer) { reducer.join_branches(each, totals); });
}

}  // namespace weft::detail
