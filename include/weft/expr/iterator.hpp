// Reaching single elements: in order, or by coordinates without checks.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <type_traits>

#include "weft/core/layout.hpp"

namespace weft::inline WEFT_TARGET {

/// Elements of a tensor of known rank, at the speed of a pointer: `a(i, j)` or `a[i][j]`,
/// unchecked. Like a pointer, it does not keep them alive.
template <class T, std::size_t Rank>
class Accessor {
  static_assert(Rank > 0, "weft: use item() for the element of a 0-d tensor");

 public:
  Accessor(T* data, const std::int64_t* sizes, const std::int64_t* strides) : data_(data) {
    for (std::size_t d = 0; d < Rank; ++d) {
      sizes_[d] = sizes[d];
      strides_[d] = strides[d];
    }
  }

  /// The first element.
  T* data() const { return data_; }
  /// The size of dimension `d`, which cannot count from the end.
  std::int64_t size(std::int64_t d) const { return sizes_[d]; }
  /// The distance between neighbours along dimension `d`, in elements.
  std::int64_t stride(std::int64_t d) const { return strides_[d]; }

  /// The element at these coordinates.
  template <detail::Integer... I>
    requires(sizeof...(I) == Rank)
  T& operator()(I... i) const {
    std::int64_t position = 0;
    const std::int64_t* stride = strides_;
    ((position += static_cast<std::int64_t>(i) * *stride++), ...);
    return data_[position];
  }

  /// An accessor for slice `i` of the first dimension, or the element if that is
  /// the only dimension.
  decltype(auto) operator[](detail::Integer auto i) const {
    if constexpr (Rank == 1) {
      return (*this)(i);
    } else {
      T* first = data_ + static_cast<std::int64_t>(i) * strides_[0];
      return Accessor<T, Rank - 1>(first, sizes_ + 1, strides_ + 1);
    }
  }

 private:
  T* data_;
  std::int64_t sizes_[Rank];
  std::int64_t strides_[Rank];
};

namespace detail {

/// Visits elements in row-major order, whatever their strides. It refers to its container's layout.
template <class T>
class Iterator {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = std::remove_const_t<T>;
  using difference_type = Int;
  using pointer = T*;
  using reference = T&;

  Iterator() = default;
  Iterator(T* data, const Layout& layout, Int index)
      : data_(data), layout_(&layout), index_(index) {}

  T& operator*() const { return (*this)[0]; }
  T& operator[](Int n) const { return data_[layout_->position_of(index_ + n)]; }

  Iterator& operator+=(Int n) {
    index_ += n;
    return *this;
  }
  Iterator& operator-=(Int n) { return *this += -n; }
  Iterator& operator++() { return *this += 1; }
  Iterator& operator--() { return *this -= 1; }
  Iterator operator++(int) { return ++*this - 1; }
  Iterator operator--(int) { return --*this + 1; }

  friend Iterator operator+(Iterator i, Int n) { return i += n; }
  friend Iterator operator+(Int n, Iterator i) { return i += n; }
  friend Iterator operator-(Iterator i, Int n) { return i -= n; }
  friend Int operator-(const Iterator& a, const Iterator& b) { return a.index_ - b.index_; }
  friend bool operator==(const Iterator& a, const Iterator& b) { return a.index_ == b.index_; }
  friend auto operator<=>(const Iterator& a, const Iterator& b) { return a.index_ <=> b.index_; }

 private:
  T* data_ = nullptr;
  const Layout* layout_ = nullptr;
  Int index_ = 0;
};

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
