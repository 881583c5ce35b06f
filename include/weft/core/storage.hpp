// The memory behind a Tensor, with the element type erased.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <utility>

#include "weft/core/layout.hpp"
#include "weft/core/shared.hpp"

namespace weft::detail {

struct Storage;

/// What a Tensor points to: one immutable arrangement of the elements of a storage.
struct Header : Shared {
  Header(Storage* owner, std::byte* first, const Layout& arrangement)
      : storage(owner), data(first), layout(arrangement) {}

  Storage* storage;
  std::byte* data;  // the first element
  Layout layout;
};

/// A block of elements. It is also the header of the tensor that it was made for, and lies just
/// before the elements, so a new tensor costs one allocation.
struct Storage : Header {
  Storage(std::byte* first, const Layout& arrangement) : Header(this, first, arrangement) {}

  std::atomic<std::uint64_t> version{0};  // counts the writes that Weft knows of
  bool foreign = false;                   // whether the elements belong to the host
  bool stand_in = false;  // whether they are a copy of borrowed ones, where PyTorch gives a view
};

/// The header of a view, which keeps the storage alive.
struct ViewHeader final : Header {
  ViewHeader(Storage* owner, std::byte* first, const Layout& arrangement)
      : Header(owner, first, arrangement), keep_alive(owner) {}

  Ref<Storage> keep_alive;
};

template <class Release>
struct ForeignStorage final : Storage {
  ForeignStorage(std::byte* first, const Layout& arrangement, Release on_release)
      : Storage(first, arrangement), release(std::move(on_release)) {
    foreign = true;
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
  return Ref<ViewHeader>::make(storage, storage->data + distance, layout);
}

/// Whether the `known` owners of `header` are all that can see its elements.
WEFT_INLINE bool is_private(const Header& header, Int known) {
  return header.owners() == known && !header.storage->foreign &&
         (header.storage == &header || header.storage->owners() == 1);
}

}  // namespace weft::detail
