// What passes between a loop over small arrays, called *items*, and its driver.
//
// Under `vmap<Fixed<float, 3>>`, a `Kernel` reads its `Stream` three packs at a time: the x of as
// many items as there are lanes, then their y, and then their z. The driver fills the stream from
// an `ItemPort`, which says where the items really lie. A dense array of items as small as these is
// instead read in place, and the kernel itself separates x, y and z.
#pragma once

#include <cstddef>
#include <span>

#include "weft/loop/drivers.hpp"
#include "weft/simd/pack.hpp"

namespace weft::detail {

/// Whether a kernel of so many `lanes` can take items of so many `elements` of `size` bytes as they
/// lie in a dense array.
constexpr bool can_interleave(Int elements, Int size, Int lanes) {
  return elements >= 2 && elements <= 4 && (size == 4 || size == 8) &&
         size * lanes == Int{simd::register_bytes};
}

/// Up to four adjacent elements of an item, which are moved together.
struct Strip {
  Int offset;  // in bytes, from the item's address
  Int index;   // which of the item's indices it goes by, if it has any
  Int width;
};

/// Some items at equal distances. If they are indexed, it is their indices that lie so.
struct ItemBlock {
  std::byte* data = nullptr;
  Int count = 0;
  Int step = 0;  // bytes from one item to the next
  const Int* indices = nullptr;
  Int index_step = 0;
  Int row_bytes = 0;  // what an index is multiplied by
  std::span<const Strip> strips;
  Int elements = 0;       // in an item
  bool adjacent = false;  // whether those follow each other in memory
  Int errors = 0;         // if not 0, the bytes from a sum to the place for its rounding errors

  /// Whether all the items are the same one.
  bool shared() const { return step == 0 && index_step == 0; }
};

/// Moves the items of a block to and from packs of so many `lanes`.
struct ItemMover {
  const ElementMover* elements;
  /// Lanes beyond the last item repeat it.
  void (*gather)(const ItemBlock& from, std::byte* packs, Int lanes);
  void (*scatter)(const ItemBlock& to, const std::byte* packs, Int lanes);
  /// For a mover that adds: adds `count` sums to the totals, with their errors if there are any.
  void (*settle)(std::byte* totals, const std::byte* sums, Int errors, Int count);
};

// The functions of the movers, which are defined in item_move.hpp.
template <std::size_t Size>
void gather_items(const ItemBlock& from, std::byte* packs, Int lanes);
template <std::size_t Size>
void scatter_items(const ItemBlock& to, const std::byte* packs, Int lanes);
template <class T>
void add_items(const ItemBlock& to, const std::byte* packs, Int lanes);
template <class T>
void settle_sums(std::byte* totals, const std::byte* sums, Int errors, Int count);

template <std::size_t Size>
inline constexpr ItemMover reading_items{&copying<Size>, gather_items<Size>, nullptr, nullptr};
template <std::size_t Size>
inline constexpr ItemMover writing_items{&copying<Size>, nullptr, scatter_items<Size>, nullptr};
template <class T>
inline constexpr ItemMover adding_items{&copying<sizeof(T)>, nullptr, add_items<T>, settle_sums<T>};

/// A tensor of items as the driver sees it. Its last dimensions are those of an item, and the
/// others broadcast to the loop's batch. Inputs come before outputs.
///
/// For `indexed(x, ids)`, both layouts have the shape of `x[ids]`. An element lies where `layout`
/// says, and further on by `row_stride` times the index that `index_layout` points at.
struct ItemPort {
  std::byte* data;
  Layout layout;
  Int item_rank;
  const ItemMover* mover;
  Access access;
  Int extent;    // the elements of the tensor, which is dense if it is added to
  bool complex;  // whether they are complex numbers, which no kernel takes interleaved
  const Int* indices = nullptr;
  Layout index_layout = {};
  Int row_stride = 0;

  Int element_size() const { return mover->elements->size; }
  Range batch_dims() const { return {0, layout.rank() - item_rank}; }
  Range item_dims() const { return {layout.rank() - item_rank, layout.rank()}; }
};

/// Runs `kernel` on every item of `batch`. No input may partly overlap an output. An item takes
/// `weight` times as long as moving its elements does.
void run_items(const Kernel& kernel, const Shape& batch, std::span<const ItemPort> ports,
               Int weight);

}  // namespace weft::detail
