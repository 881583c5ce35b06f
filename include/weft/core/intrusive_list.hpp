// A list whose links lie in its entries, so that joining and leaving it never allocates.
#pragma once

#include <atomic>

#include "weft/core/config.hpp"

namespace weft::detail {

/// `T` has the members `T* previous` and `T* next`. The owner of the list guards it with a lock,
/// but `empty` may be asked without that.
template <class T>
class IntrusiveList {
 public:
  bool empty() const { return first() == nullptr; }

  /// The entry that was added last.
  T* first() const { return first_.load(std::memory_order_relaxed); }

  void push(T* entry) {
    entry->previous = nullptr;
    entry->next = first();
    if (entry->next) entry->next->previous = entry;
    first_.store(entry, std::memory_order_relaxed);
  }

  void erase(T* entry) {
    if (entry->next) entry->next->previous = entry->previous;
    if (entry->previous) {
      entry->previous->next = entry->next;
    } else {
      first_.store(entry->next, std::memory_order_relaxed);
    }
  }

 private:
  std::atomic<T*> first_{nullptr};
};

}  // namespace weft::detail
