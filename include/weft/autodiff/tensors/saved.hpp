// The values that a backward pass needs, kept safe from whatever happens to their tensors
// meanwhile.
//
//     Var loss = sum(w * x);  // saves x, by sharing its elements
//     x(0) = 5;               // exposes x, so the graph takes a copy first
//     loss.backward();        // reads the copy
//
// | The elements are                                   | and the backward pass                  |
// | -------------------------------------------------- | -------------------------------------- |
// | written by a statement on plain tensors            | fails, since their version has changed |
// | written through a `Var`, or exposed                | reads a copy that was taken just then  |
// | already exposed, or those of a `View`              | reads a copy that was taken at once    |
// | already exposed, and those of a large leaf         | fails if their fingerprint has changed |
//
// The first and the last row are what spare a training loop a copy of its weights on each step.
#pragma once

#include <atomic>
#include <cstring>
#include <mutex>
#include <optional>

#include "weft/autodiff/tensors/fingerprint.hpp"
#include "weft/expr/tensor.hpp"

namespace weft::detail {

template <class T>
Storage* storage_of(const Tensor<T>& x) {
  const Ref<Header>& header = Internals::state(x);
  return header ? header->storage : nullptr;
}

/// The shape of `layout`, with its dimensions in the same order in memory and its broadcasts kept,
/// but with no gaps between the elements.
inline Layout packed_like(const Layout& layout) {
  Strides strides = layout.strides();
  const auto precedes = [&](Int e, Int d) {
    const Int a = std::abs(layout.stride(e));
    const Int b = std::abs(layout.stride(d));
    return a != 0 && (a < b || (a == b && e > d));
  };
  for (Int d = 0; d < layout.rank(); ++d) {
    if (layout.stride(d) == 0) continue;
    strides[d] = 1;
    for (Int e = 0; e < layout.rank(); ++e) strides[d] *= precedes(e, d) ? layout.size(e) : 1;
  }
  return {layout.shape(), strides, 0};
}

/// Whether two layouts of one shape put each element at the same distance from the first.
inline bool have_same_strides(const Layout& a, const Layout& b) {
  for (Int d = 0; d < a.rank(); ++d) {
    if (a.size(d) > 1 && a.stride(d) != b.stride(d)) return false;
  }
  return true;
}

inline bool is_packed(const Layout& layout) {
  return layout.contiguous() || have_same_strides(layout, packed_like(layout));
}

/// What it takes to copy elements whose type has been erased.
struct Copier {
  Kernel kernel;
  const ElementMover* mover;

  /// A copy of `source` in the layout that is `packed_like` its own.
  WEFT_NOINLINE Ref<Header> packed_copy(const Header& source) const {
    const Layout packed = packed_like(source.layout);
    Ref<Header> copy =
        packed.contiguous()
            ? allocate_storage(Layout::dense("clone", packed.shape()), mover->size)
            : view_storage(
                  allocate_storage(Layout::dense("clone", packed.reach().size()), mover->size),
                  packed, mover->size);
    if (packed.numel() == 0) return copy;
    Shape distinct = packed.shape();
    for (Int d = 0; d < packed.rank(); ++d) distinct[d] = packed.stride(d) == 0 ? 1 : distinct[d];
    const Layout from(distinct, source.layout.strides(), 0);
    const Layout to(distinct, packed.strides(), 0);
    Port ports[] = {{source.data, &from, mover, Access::read},
                    {copy->data, &to, mover, Access::write}};
    run_statement("clone", kernel, ports);
    return copy;
  }
};

template <class T>
inline constexpr Input<T> plain_input;

template <class T>
inline constexpr Copier copier{{pointwise_loop<Input<T>>, &plain_input<T>, lanes_for<Input<T>, T>},
                               &copying<sizeof(T)>};

/// Whose elements are being saved.
enum class Origin : std::uint8_t {
  value,
  leaf,
  watched_leaf,  // whose transform makes sure that it stays the same until the backward pass
  doomed         // they are about to be written
};

/// Below this size, a copy costs no more than a fingerprint.
inline constexpr Int least_bytes_to_fingerprint = 4096;

[[noreturn]] inline void fail_as_written(const Shape& shape) {
  fail("backward", "a tensor of shape ", shape,
       " was written after it was used, and the gradient needs its old values; write to a clone, "
       "or after backward");
}

class Saved final : Reader {
 public:
  /// `x` is a plain container. Anything but a Tensor is copied.
  template <class X>
  explicit Saved(const X& x, Origin origin = Origin::value)
      : Saved(Tensor<ElementOf<X>>(x), copier<ElementOf<X>>, origin) {}

  // NOLINTNEXTLINE(bugprone-copy-constructor-init): a copy has its own place in the list
  Saved(const Saved& other) : source_(other.source_), copier_(other.copier_) {
    if (!source_) return;
    const std::lock_guard lock(storage().mutex);
    version_ = other.version_;
    fingerprint_ = other.fingerprint_;
    copy_ = other.copy_;
    copied_ = other.copied_.load();
    move_to(other.list_);
  }

  Saved& operator=(const Saved&) = delete;

  WEFT_NOINLINE ~Saved() {
    if (!source_) return;
    const std::lock_guard lock(storage().mutex);
    move_to(nullptr);
  }

  void require_unchanged() const { values(); }

  Port port() const {
    const Ref<Header>& header = values();
    return {header->data, &header->layout, copier_->mover, Access::read};
  }

  template <class T>
  Tensor<T> tensor() const {
    return Internals::make<Tensor<T>>(values());
  }

 private:
  template <class T>
  Saved(Tensor<T> x, const Copier& how, Origin origin)
      : source_(std::move(Internals::state(x))), copier_(&how) {
    if (source_) start(origin);
  }

  WEFT_NOINLINE void start(Origin origin) {
    if (origin == Origin::doomed) source_ = copier_->packed_copy(*source_);
    version_ = version_of(*source_);
    const std::lock_guard lock(storage().mutex);
    if (!storage().exposed || origin == Origin::watched_leaf) {
      storage().unguarded.store(false, std::memory_order_relaxed);
      move_to(&storage().readers);
    } else if (origin == Origin::leaf && bytes(*source_) >= least_bytes_to_fingerprint &&
               is_packed(source_->layout)) {
      fingerprint_ = fingerprint_bytes(source_->data, bytes(*source_));
    } else {
      keep_own_copy();
    }
  }

  void keep_own_copy() override {
    if (was_written()) return move_to(nullptr);
    // The resource of the graph may be the arena of another thread, or of a frame that is over.
    const bool ours = current_resource() == resource_;
    const MemoryScope scope(ours ? resource_ : std::pmr::get_default_resource());
    const Ref<Header> packed =
        is_packed(source_->layout) ? source_ : copier_->packed_copy(*source_);
    copy_ = equal_copy(*packed);
    if (!copy_) copy_ = packed.get() == source_.get() ? copier_->packed_copy(*source_) : packed;
    copied_.store(true, std::memory_order_release);
    move_to(&storage().readers_with_copies);
  }

  /// A recent copy that has the values of `packed`, if there is one. A loop that uses one exposed
  /// matrix in each of its steps thus keeps it once.
  Ref<Header> equal_copy(const Header& packed) const {
    const Reader* reader = storage().readers_with_copies.first();
    for (int tried = 0; reader && tried < 16; ++tried, reader = reader->next) {
      const Saved& other = static_cast<const Saved&>(*reader);
      const Header& copy = *other.copy_;
      if (other.source_->data == source_->data && other.copier_ == copier_ &&
          copy.resource() == current_resource() && copy.layout.shape() == packed.layout.shape() &&
          have_same_strides(copy.layout, packed.layout) && bytes(packed) > 0 &&
          std::memcmp(copy.data, packed.data, static_cast<std::size_t>(bytes(packed))) == 0) {
        return other.copy_;
      }
    }
    return {};
  }

  WEFT_NOINLINE const Ref<Header>& values() const {
    if (copied_.load(std::memory_order_acquire)) return copy_;
    if (source_ &&
        (was_written() ||
         (fingerprint_ && fingerprint_ != fingerprint_bytes(source_->data, bytes(*source_))))) {
      fail_as_written(source_->layout.shape());
    }
    return source_;
  }

  bool was_written() const { return source_->writes.load(std::memory_order_relaxed) != version_; }
  Int bytes(const Header& packed) const {
    return packed.layout.reach().size() * copier_->mover->size;
  }
  Storage& storage() const { return *source_->storage; }

  void move_to(IntrusiveList<Reader>* list) {
    if (list_) list_->erase(this);
    list_ = list;
    if (list_) list_->push(this);
  }

  Ref<Header> source_;
  Ref<Header> copy_;  // set once, before `copied_`
  std::atomic<bool> copied_{false};
  std::uint64_t version_ = 0;
  std::optional<Fingerprint> fingerprint_;
  const Copier* copier_;
  IntrusiveList<Reader>* list_ = nullptr;
  std::pmr::memory_resource* resource_ = current_resource();
};

}  // namespace weft::detail
