// The memory that a model or a session holds, and the containers that live in it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <unordered_map>

#include "weft/core/intrusive_list.hpp"
#include "weft/onnx/core/failure.hpp"

namespace weft::detail::runtime {

/// A vector that is counted and indexed as tensors are.
template <class T>
struct List : Vector<T> {
  using Vector<T>::Vector;
  static List of(Int count, const T& each = {}) {
    return List(static_cast<std::size_t>(count), each);
  }

  Int count() const { return this->end() - this->begin(); }
  T& operator[](Int i) { return this->data()[i]; }
  const T& operator[](Int i) const { return this->data()[i]; }
  bool contains(const T& x) const {
    return std::find(this->begin(), this->end(), x) != this->end();
  }
  void append(const auto& more) { this->insert(this->end(), std::begin(more), std::end(more)); }
};

using String = std::basic_string<char, std::char_traits<char>, Allocator<char>>;

template <class Key, class T>
using Table =
    std::unordered_map<Key, T, std::hash<Key>, std::equal_to<>, Allocator<std::pair<const Key, T>>>;

template <class T>
std::shared_ptr<T> make(auto&&... arguments) {
  return std::allocate_shared<T>(Allocator<T>(), WEFT_FORWARD(arguments)...);
}

/// Blocks of the host's resource, up to a limit. When it goes, it gives back any that a failure has
/// abandoned.
class Region final : public std::pmr::memory_resource {
 public:
  Region() = default;
  Region(const Region&) = delete;
  ~Region() override {
    while (Block* block = blocks_.first()) {
      fetch_add(bytes_in_use, -block->bytes);
      release(block);
    }
  }

  Int held() const { return held_; }

  Int limit = 0;
  bool was_exhausted = false;

 private:
  struct Block {
    Block* previous;
    Block* next;
    Int bytes;
    Int front;  // the room for this header, which keeps what follows it aligned
  };

  void* do_allocate(std::size_t wanted, std::size_t alignment) override {
    // Without exceptions a task cannot fail, so its scratch may pass the limit.
    if (wanted > static_cast<std::size_t>(std::max<Int>(limit - held_, 0)) &&
        (WEFT_EXCEPTIONS || !inside_task)) {
      was_exhausted = true;
      refuse("it needs more memory than its limit of ", limit, " bytes");
    }
    const std::size_t front = std::max(alignment, sizeof(Block));
    void* const start = upstream_->allocate(front + wanted, alignment_for(front));
    blocks_.push(::new (start)
                     Block{nullptr, nullptr, static_cast<Int>(wanted), static_cast<Int>(front)});
    held_ += static_cast<Int>(front + wanted);
    return static_cast<std::byte*>(start) + front;
  }

  void do_deallocate(void* payload, std::size_t /*bytes*/, std::size_t alignment) override {
    release(reinterpret_cast<Block*>(static_cast<std::byte*>(payload) -
                                     std::max(alignment, sizeof(Block))));
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  static std::size_t alignment_for(std::size_t front) {
    return front > sizeof(Block) ? front : alignof(std::max_align_t);
  }

  void release(Block* block) {
    blocks_.erase(block);
    held_ -= block->front + block->bytes;
    upstream_->deallocate(block, static_cast<std::size_t>(block->front + block->bytes),
                          alignment_for(static_cast<std::size_t>(block->front)));
  }

  std::pmr::memory_resource* upstream_ = current_resource();
  IntrusiveList<Block> blocks_;
  Int held_ = 0;
};

}  // namespace weft::detail::runtime
