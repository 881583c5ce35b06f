// Presents a row of items to a kernel as streams, and delivers what the kernel wrote.
//
// In the gradient of a sum over all pairs (i, j), a row has one i and some j. The item x[i] is
// shared by the lanes, so it becomes one pack for each element, and its gradient is the sum of the
// lanes. The items x[j] are the same for the next row, so they stay in their buffer. So do their
// gradients, to which the kernel adds.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>

#include "weft/core/index.hpp"
#include "weft/loop/item_port.hpp"
#include "weft/loop/plan.hpp"

namespace weft::detail {

/// Where an output that is added to has its sums, as `ItemBlock` describes them.
struct ItemSums {
  std::byte* data = nullptr;  // or none, if it is the output itself
  Int errors = 0;
  bool own = false;  // whether each task has a copy
};

class ItemStage {
 public:
  /// Serves the part of a batch that has `shape`, from position `start` of dimension `d` on.
  WEFT_NOINLINE ItemStage(std::span<const ItemPort> ports, const ItemSums* sums, const Shape& shape,
                          Int d, Int start, Int lanes, LoopScratch& scratch)
      : plan_(shape, batch_ports(ports, sums, shape, d, start, scratch), ports.size() - 1, scratch),
        buffers_(scratch.take<ItemBuffer>(std::ssize(ports)), ports.size()),
        streams_(scratch.take<Stream>(std::ssize(ports))),
        lanes_(lanes) {
    if (plan_.size(0) < 4 * lanes) plan_.promote(plan_.longest(0), 0);
    const PlannedPort* next_indices = plan_.ports().data() + ports.size();
    for (std::size_t i = 0; i < ports.size(); ++i) {
      const PlannedPort* indices = ports[i].indices ? next_indices++ : nullptr;
      std::construct_at(&buffers_[i], describe(ports[i], plan_.ports()[i], indices, scratch));
      buffers_[i].held.errors = sums[i].errors;
    }
    take_buffers(scratch);
  }

  const Plan& plan() const { return plan_; }

  /// The most items in a row that the buffers hold.
  Int columns() const { return packs_ * lanes_; }

  /// Runs `kernel` on a tile of one row, which has whole packs or less than one.
  WEFT_NOINLINE void run(const Kernel& kernel, const Tile& tile) {
    const Int packs = std::max<Int>(kernel.packs_in(tile.columns), 1);
    for (std::size_t i = 0; i < buffers_.size(); ++i) streams_[i] = load(buffers_[i], tile, packs);
    kernel(streams_, 1, packs);
    for (ItemBuffer& buffer : buffers_) {
      if (buffer.port->access == Access::write) deliver(buffer);
    }
  }

  /// Delivers the sums that are still in buffers.
  void finish() {
    for (ItemBuffer& buffer : buffers_) deliver(buffer);
  }

 private:
  /// The most terms that a lane adds up before its sum is delivered.
  static constexpr Int longest_chain = 64;

  /// Buffers that are filled and used in one sweep stay well within the first-level cache.
  static constexpr Int budget = 12 * 1024;

  struct ItemBuffer {
    const ItemPort* port;
    const PlannedPort* items;
    const PlannedPort* indices;
    ItemBlock held;  // what the packs stand for
    std::byte* packs = nullptr;
    Int terms = 0;  // in each lane of an output, and yet to be delivered
  };

  /// The ports of the plan: the first element of each item, and then the first index of each.
  static std::span<const Port> batch_ports(std::span<const ItemPort> ports, const ItemSums* sums,
                                           const Shape& shape, Int d, Int start,
                                           LoopScratch& scratch) {
    Port* const all = scratch.take<Port>(2 * std::ssize(ports));
    Port* next = all;
    const auto add = [&](std::byte* data, const Layout& layout, const ItemPort& port,
                         const ElementMover* mover) {
      const Layout* batch =
          std::construct_at(scratch.take<Layout>(1), part_of(layout, port.batch_dims()));
      if (start != 0) data += start * batch->stride_within(rank_of(shape), d) * mover->size;
      *next++ = {data, batch, mover, port.access};
    };
    for (const ItemPort& port : ports) {
      add(sums->data ? sums->data : port.data, port.layout, port, port.mover->elements);
      ++sums;
    }
    for (const ItemPort& port : ports) {
      if (!port.indices) continue;
      add(reinterpret_cast<std::byte*>(const_cast<Int*>(port.indices)), port.index_layout, port,
          &copying<sizeof(Int)>);
    }
    return {all, next};
  }

  static ItemBuffer describe(const ItemPort& port, const PlannedPort& items,
                             const PlannedPort* indices, LoopScratch& scratch) {
    const Int size = port.element_size();
    const Layout item = part_of(port.layout, port.item_dims());
    const Layout own_indices = indices ? part_of(port.index_layout, port.item_dims()) : Layout();
    Strip* const strips =
        scratch.take<Strip>(item.contiguous() && !indices ? (item.numel() + 3) / 4 : item.numel());
    Strip* next = strips;
    for (Int e = 0; e < item.numel(); ++e) {
      const Strip one{item.position_of(e) * size, indices ? own_indices.position_of(e) : 0, 1};
      const bool continues = e > 0 && next[-1].width < 4 && next[-1].index == one.index &&
                             next[-1].offset + next[-1].width * size == one.offset;
      continues ? void(++next[-1].width) : void(*next++ = one);
    }
    return {&port,
            &items,
            indices,
            {.step = items.strides[0] * size,
             .index_step = indices ? indices->strides[0] : 0,
             .row_bytes = port.row_stride * size,
             .strips = {strips, next},
             .elements = item.numel(),
             .adjacent = item.contiguous()}};
  }

  /// Whether the items are such that a kernel can read or write them where they are.
  bool in_place(const ItemBuffer& buffer) const {
    const Int elements = buffer.held.elements;
    return !buffer.indices && buffer.port->access != Access::add && buffer.held.adjacent &&
           buffer.items->strides[0] == elements &&
           (elements == 1 || (!buffer.port->complex &&
                              can_interleave(elements, buffer.port->element_size(), lanes_)));
  }

  Int pack_bytes(const ItemBuffer& buffer) const {
    return buffer.held.elements * lanes_ * buffer.port->element_size();
  }

  void take_buffers(LoopScratch& scratch) {
    const auto is_long = [&](const ItemBuffer& b) { return !b.held.shared() && !in_place(b); };
    Int each_pack = 0;
    Int room = scratch.room();
    for (const ItemBuffer& buffer : buffers_) {
      each_pack += is_long(buffer) ? pack_bytes(buffer) : 0;
      room -= Int{buffer_alignment} + (is_long(buffer) ? 0 : pack_bytes(buffer));
    }
    packs_ =
        std::clamp<Int>(std::min(room, budget) / std::max<Int>(each_pack, 1), 1, longest_chain);
    for (ItemBuffer& buffer : buffers_)
      buffer.packs = scratch.take(pack_bytes(buffer) * (is_long(buffer) ? packs_ : 1));
  }

  Stream load(ItemBuffer& buffer, const Tile& tile, Int packs) {
    ItemBlock& held = buffer.held;
    std::byte* first = start_of(plan_, *buffer.items, tile);
    if (in_place(buffer) && tile.columns >= lanes_)
      return {first, pack_bytes(buffer), 0, false, true};

    const auto* indices = reinterpret_cast<const Int*>(
        buffer.indices ? start_of(plan_, *buffer.indices, tile) : nullptr);
    const Access access = buffer.port->access;
    const bool shared = held.shared();
    const Int count = !shared                  ? tile.columns
                      : access == Access::read ? 1
                                               : std::min(tile.columns, lanes_);
    const Int terms = shared ? packs : 1;
    const bool stays = held.data == first && held.indices == indices && held.count == count;
    if (!stays || buffer.terms + terms > longest_chain) deliver(buffer);
    held.data = first, held.indices = indices, held.count = count;

    Stream stream{buffer.packs, shared ? 0 : pack_bytes(buffer), 0, buffer.terms > 0};
    if (access == Access::read) {
      if (!stays) buffer.port->mover->gather(held, buffer.packs, lanes_);
      return stream;
    }
    if (shared && access == Access::add && !stream.adds) {
      std::memset(buffer.packs, 0, static_cast<std::size_t>(pack_bytes(buffer)));
      stream.adds = true;
    }
    buffer.terms += terms;
    return stream;
  }

  void deliver(ItemBuffer& buffer) const {
    if (std::exchange(buffer.terms, 0) > 0)
      buffer.port->mover->scatter(buffer.held, buffer.packs, lanes_);
  }

  Plan plan_;
  std::span<ItemBuffer> buffers_;
  Stream* streams_;
  Int lanes_;
  Int packs_ = 0;
};

}  // namespace weft::detail
