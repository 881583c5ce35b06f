// Noticing that the elements of a Tensor have changed.
//
// Named expressions and backward passes read elements some time after they were given them:
//
//     auto d = x[0] * 0.5;    // remembers the version of x[0]
//     x[1] = 0;               // leaves that version alone
//     x[0] += 1;              // raises it, so using d is now an error
//
// Weft's own writes are counted. The host's writes through `data()`, `x(i, j)`, an iterator or a
// `View` cannot be, so asking for any of those *exposes* the storage: whoever still needs the
// present values takes a copy first, and later readers know not to rely on the storage.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "weft/core/storage.hpp"
#include "weft/loop/overlap.hpp"

namespace weft::detail {

WEFT_NOINLINE inline void start_counting_writes(ViewHeader& view) {
  const std::lock_guard lock(view.storage->mutex);
  if (view.counts_writes.load(std::memory_order_relaxed)) return;
  view.storage->counting_views.push(&view);
  view.counts_writes.store(true, std::memory_order_release);
}

/// A number that grows when Weft writes any of the elements of `header`.
WEFT_INLINE std::uint64_t version_of(Header& header) {
  if (!header.counts_writes.load(std::memory_order_acquire))
    start_counting_writes(static_cast<ViewHeader&>(header));
  return header.writes.load(std::memory_order_relaxed);
}

/// A write is compared with this many views at most, the latest. It counts for the others anyway.
inline constexpr Int most_views_compared = 128;

/// Raises the version of each view that the write may have touched, which then stops counting.
WEFT_NOINLINE inline void note_write_in_views(const Header& written) {
  const auto apart = [&](const ViewHeader& view) {
    if (view.layout.numel() == 0 || written.layout.numel() == 0) return true;
    if (&written == written.storage) return false;
    const ElementMover ours{static_cast<const ViewHeader&>(written).element_size, {}, {}, {}};
    const ElementMover theirs{view.element_size, {}, {}, {}};
    return overlap({view.data, &view.layout, &theirs, Access::read},
                   {written.data, &written.layout, &ours, Access::write}) == Overlap::apart;
  };
  Storage& storage = *written.storage;
  const std::lock_guard lock(storage.mutex);
  Int spared = 0;
  for (ViewHeader* next = storage.counting_views.first(); next;) {
    ViewHeader* view = std::exchange(next, next->next);
    if (spared < most_views_compared && apart(*view)) {
      ++spared;
    } else {
      storage.counting_views.erase(view);
      view->writes.store(view->writes.load(std::memory_order_relaxed) + 1,
                         std::memory_order_relaxed);
      view->counts_writes.store(false, std::memory_order_release);
    }
  }
}

/// To be called after writing the elements of `header`.
WEFT_INLINE void note_write(const Header& header) {
  fetch_add(header.storage->writes, 1);
  if (!header.storage->counting_views.empty()) note_write_in_views(header);
}

/// Has all readers take their own copies, so that the elements may be written.
inline void release_readers(Storage& storage) {
  if (storage.readers.empty()) return;
  const std::lock_guard lock(storage.mutex);
  while (!storage.readers.empty()) storage.readers.first()->keep_own_copy();
}

WEFT_COLD inline void expose_guarded(Storage& storage) {
  const std::lock_guard lock(storage.mutex);
  while (!storage.readers.empty()) storage.readers.first()->keep_own_copy();
  storage.exposed = true;
  storage.unguarded.store(true, std::memory_order_release);
}

inline bool is_exposed(Storage& storage) {
  const std::lock_guard lock(storage.mutex);
  return storage.exposed;
}

/// To be called before the host gets a pointer through which it could write.
WEFT_INLINE void expose(Storage& storage) {
  if (!storage.unguarded.load(std::memory_order_acquire)) expose_guarded(storage);
}

}  // namespace weft::detail
