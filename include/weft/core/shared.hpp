// Shared ownership through one pointer, which is what keeps an expression's leaves cheap.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <new>
#include <utility>

#include "weft/core/memory.hpp"

namespace weft::detail {

template <class T>
class Ref;

/// The first base of an object that counts its owners and remembers where its memory came from.
class Shared {
 public:
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;

  Int owners() const { return owners_.load(std::memory_order_acquire); }

  std::pmr::memory_resource* resource() const { return resource_; }

  WEFT_NOINLINE static void destroy(Shared* object) noexcept {
    std::pmr::memory_resource* resource = object->resource_;
    const std::size_t bytes = object->bytes_;
    object->~Shared();
    deallocate(resource, object, bytes);
  }

 protected:
  Shared() = default;
  virtual ~Shared() = default;

 private:
  template <class T>
  friend class Ref;

  /// The memory of an object that is being built. It is freed if the constructor fails.
  struct Allocation {
    ~Allocation() {
      if (block) deallocate(resource, block, bytes);
    }

    void hand_to(Shared& object) {
      object.resource_ = resource;
      object.bytes_ = bytes;
      block = nullptr;
    }

    std::pmr::memory_resource* resource;
    std::size_t bytes;
    void* block = allocate(resource, bytes);
  };

  std::atomic<Int> owners_{1};
  std::pmr::memory_resource* resource_ = nullptr;
  std::size_t bytes_ = 0;
};

/// An owner of a `Shared` object, or of nothing.
template <class T>
class Ref {
 public:
  Ref() = default;
  WEFT_INLINE explicit Ref(T* object) noexcept : object_(object) {
    if (object_) fetch_add(object_->owners_, 1);
  }
  WEFT_INLINE Ref(const Ref& other) noexcept : Ref(other.object_) {}
  WEFT_INLINE Ref(Ref&& other) noexcept : object_(other.object_) { other.object_ = nullptr; }
  template <std::derived_from<T> U>
  Ref(Ref<U> other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  WEFT_INLINE ~Ref() {
    if (object_) release(object_);
  }

  /// Builds a `U`, which is a kind of `T`, in the current resource. It is followed by `extra` bytes
  /// for its own use.
  template <class U = T, class... Args>
  static Ref make_with_room(std::size_t extra, Args&&... args) {
    static_assert(alignof(U) <= alignof(std::max_align_t));
    Shared::Allocation memory{current_resource(), sizeof(U) + extra};
    Ref ref;
    ref.object_ = ::new (memory.block) U(WEFT_FORWARD(args)...);
    memory.hand_to(*ref.object_);
    return ref;
  }

  template <class U = T, class... Args>
  static Ref make(Args&&... args) {
    return make_with_room<U>(0, WEFT_FORWARD(args)...);
  }

  WEFT_INLINE T* get() const { return object_; }
  WEFT_INLINE T* operator->() const { return object_; }
  WEFT_INLINE T& operator*() const { return *object_; }
  WEFT_INLINE explicit operator bool() const { return object_ != nullptr; }

 private:
  template <class U>
  friend class Ref;

  // Out of line, so that the destructors of expressions stay small enough to vanish. The only owner
  // needs no atomic update, since nobody else could be making a copy.
  WEFT_NOINLINE static void release(T* object) noexcept {
    if (object->owners() == 1 || fetch_add(object->owners_, -1, std::memory_order_acq_rel) == 1)
      T::destroy(object);
  }

  T* object_ = nullptr;
};

}  // namespace weft::detail
