// The memory behind a Tensor, with the element type erased.
//
//     Tensor x = zeros({2, 3});  // one allocation: a `Storage`, followed by the elements
//     Tensor row = x[1];         // another: a `ViewHeader`, which points into the same elements
//     Tensor same = x;           // none: one more owner of the storage
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <utility>

#include "weft/core/intrusive_list.hpp"
#include "weft/core/layout.hpp"
#include "weft/core/shared.hpp"

namespace weft::detail_abi {
/// The size of all the tensors that this thread has made, by which `blockwise` sizes its blocks.
WEFT_PER_PROGRAM inline constinit thread_local std::uint64_t bytes_of_tensors = 0;
}  // namespace weft::detail_abi

namespace weft::detail {

struct Storage;
struct ViewHeader;

/// What a Tensor points to: one immutable layout over the elements of a storage.
struct Header : Shared {
  Header(Storage* owner, std::byte* first, const Layout& arrangement, bool counts)
      : storage(owner), data(first), counts_writes(counts), layout(arrangement) {}

  Storage* storage;
  std::byte* data;                       // the first element
  std::atomic<std::uint64_t> writes{0};  // that may have changed these elements
  std::atomic<bool> counts_writes;       // always for a storage, and on request for a view
  Layout layout;
};

/// Something that will read elements later, and needs the values that they have now.
class Reader {
 public:
  /// Copies the elements and leaves the storage's `readers`. The caller holds the storage's lock.
  virtual void keep_own_copy() = 0;

  Reader* previous = nullptr;
  Reader* next = nullptr;

 protected:
  ~Reader() = default;
};

/// A block of elements. It is also the header of the tensor that it was made for, and lies just
/// before the elements, so a new tensor costs one allocation. expr/changes.hpp explains the lists.
struct Storage : Header {
  Storage(std::byte* first, const Layout& arrangement) : Header(this, first, arrangement, true) {}

  std::mutex mutex;  // for the lists and `exposed`
  IntrusiveList<ViewHeader> counting_views;
  IntrusiveList<Reader> readers;
  IntrusiveList<Reader> readers_with_copies;
  bool exposed = false;                // whether the host can write the elements unseen
  std::atomic<bool> unguarded{false};  // whether it is exposed and has no `readers`
  bool foreign = false;                // whether the elements belong to the host
  bool stand_in = false;  // whether they are a copy of borrowed ones, where PyTorch gives a view
};

/// The header of a view, which keeps the storage alive.
struct ViewHeader final : Header {
  ViewHeader(Storage* owner, std::byte* first, const Layout& arrangement, Int bytes)
      : Header(owner, first, arrangement, false), keep_alive(owner), element_size(bytes) {}

  ~ViewHeader() override {
    if (!counts_writes.load(std::memory_order_acquire)) return;
    const std::lock_guard lock(storage->mutex);
    if (counts_writes.load(std::memory_order_relaxed)) storage->counting_views.erase(this);
  }

  Ref<Storage> keep_alive;
  Int element_size;
  ViewHeader* previous = nullptr;
  ViewHeader* next = nullptr;
};

template <class Release>
struct ForeignStorage final : Storage {
  ForeignStorage(std::byte* first, const Layout& arrangement, Release on_release)
      : Storage(first, arrangement), release(std::move(on_release)) {
    foreign = exposed = true;
  }
  ~ForeignStorage() override { release(); }

  Release release;
};

/// Uninitialized, aligned elements in a dense `layout`.
WEFT_NOINLINE inline Ref<Header> allocate_storage(const Layout& layout, Int element_size) {
  const Int wanted = layout.numel() * element_size;
  if (wanted > std::numeric_limits<std::ptrdiff_t>::max() / 2) {
    fail("allocate", "shape ", layout.shape(), " does not fit in memory");
  }
  // Aligning by hand keeps to the fast path of malloc, which over-aligned requests leave.
  const auto bytes = static_cast<std::size_t>(wanted);
  bytes_of_tensors += bytes;
  std::size_t room = bytes + buffer_alignment;
  Ref<Storage> storage = Ref<Storage>::make_with_room(room, nullptr, layout);
  void* elements = reinterpret_cast<std::byte*>(storage.get()) + sizeof(Storage);
  storage->data = static_cast<std::byte*>(std::align(buffer_alignment, bytes, elements, room));
  return storage;
}

/// The elements behind `header`, arranged by `layout`.
WEFT_NOINLINE inline Ref<Header> view_storage(const Ref<Header>& header, const Layout& layout,
                                              Int element_size) {
  if (!header) return Ref<Storage>::make(nullptr, layout);
  Storage* storage = header->storage;
  const Int distance = layout.numel() == 0 ? 0 : layout.offset() * element_size;
  return Ref<ViewHeader>::make(storage, storage->data + distance, layout, element_size);
}

/// Whether the `known` owners of `header` are all that can see its elements.
WEFT_INLINE bool is_private(const Header& header, Int known) {
  return header.owners() == known && !header.storage->foreign &&
         (header.storage == &header || header.storage->owners() == 1);
}

}  // namespace weft::detail
