// Short lists of integers: sizes, strides and dimension numbers.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <iosfwd>
#include <iterator>
#include <limits>

#include "weft/core/element.hpp"
#include "weft/core/error.hpp"

namespace weft {

/// The most dimensions that a tensor can have.
inline constexpr std::int64_t max_rank = 16;

namespace detail {

/// An integer of any type, so that braces take `{vec.size(), 3}` without a narrowing error.
/// Unsigned values beyond the range saturate, instead of passing for negative indices.
struct AnyInteger {
  template <Integer I>
  constexpr AnyInteger(I i) : value(static_cast<Int>(i)) {
    if (std::is_unsigned_v<I> && value < 0) value = std::numeric_limits<Int>::max();
  }
  constexpr operator Int() const { return value; }

  Int value;
};

/// Braces around any number of integers.
using IntegerList = std::initializer_list<AnyInteger>;

template <class R>
concept IntegerRange = requires(const R& range) {
  { *std::begin(range) } -> std::convertible_to<AnyInteger>;
  std::end(range);
};

/// The position of dimension `dim`, which may count from the end, among `rank` dimensions.
constexpr Int wrap_dim(const char* operation, Int dim, Int rank) {
  if (dim < -rank || dim >= rank) {
    fail(operation, "dimension ", dim, " is out of range for ", rank, " dimensions");
  }
  return dim < 0 ? dim + rank : dim;
}

/// The same for operations that, as in PyTorch, let a 0-d tensor have dimension 0 or -1.
constexpr Int wrap_dim_or_scalar(const char* operation, Int dim, Int rank) {
  return rank == 0 && (dim == 0 || dim == -1) ? 0 : wrap_dim(operation, dim, rank);
}

}  // namespace detail

/// Up to `max_rank` integers, held inline. Converts from braces, a range or a single integer.
class Shape {
 public:
  /// The type of an entry.
  using value_type = std::int64_t;

  constexpr Shape() = default;
  constexpr Shape(detail::IntegerList entries) {
    for (const value_type entry : entries) push_back(entry);
  }
  template <detail::Integer I>
  constexpr Shape(I entry) : Shape({detail::AnyInteger(entry)}) {}
  template <detail::IntegerRange R>
  constexpr Shape(const R& entries) {
    for (const auto entry : entries) push_back(detail::AnyInteger(entry));
  }

  /// The number of entries.
  constexpr std::size_t size() const { return static_cast<std::size_t>(size_); }
  /// Whether there is no entry.
  constexpr bool empty() const { return size_ == 0; }
  /// The first entry.
  constexpr value_type* data() { return entries_; }
  constexpr const value_type* data() const { return entries_; }
  /// The start of the entries.
  constexpr value_type* begin() { return entries_; }
  constexpr const value_type* begin() const { return entries_; }
  /// The end of the entries.
  constexpr value_type* end() { return entries_ + size_; }
  constexpr const value_type* end() const { return entries_ + size_; }

  /// Entry `i`, checked. Negative positions count from the end.
  constexpr value_type& operator[](detail::AnyInteger i) { return entries_[position(i)]; }
  constexpr value_type operator[](detail::AnyInteger i) const { return entries_[position(i)]; }

  /// Adds an entry at the end. More than `max_rank` are an error.
  constexpr void push_back(value_type entry) {
    if (size_ == max_rank) detail::fail("shape", "a tensor has at most ", max_rank, " dimensions");
    entries_[size_++] = entry;
  }

  /// Whether both have the same entries.
  friend constexpr bool operator==(const Shape& a, const Shape& b) {
    bool same = a.size_ == b.size_;
    for (value_type i = 0; same && i < a.size_; ++i) same = a.entries_[i] == b.entries_[i];
    return same;
  }

  /// Prints the entries, as in `[2, 3]`.
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                      const Shape& shape) {
    return out << detail::text_from(shape);
  }

 private:
  constexpr value_type position(value_type i) const { return detail::wrap_dim("shape", i, size_); }

  value_type entries_[max_rank] = {};
  value_type size_ = 0;
};

/// Distances between neighbours along each dimension, in elements.
using Strides = Shape;

/// Dimension numbers. Negative ones count from the end.
using Dims = Shape;

namespace detail {

constexpr Int rank_of(const Shape& shape) { return shape.end() - shape.begin(); }

/// Grows `shape` to what it and `other` broadcast to, or returns false if they do not.
inline bool broadcast_into(Shape& shape, const Shape& other) {
  const bool longer = other.size() > shape.size();
  Shape result = longer ? other : shape;
  const Shape& shorter = longer ? shape : other;
  Int* size = result.end() - shorter.size();
  for (const Int entry : shorter) {
    if (*size == 1) *size = entry;
    if (entry != *size++ && entry != 1) return false;
  }
  shape = result;
  return true;
}

/// A set of dimensions, one bit each.
class DimSet {
 public:
  constexpr DimSet() = default;
  DimSet(const char* operation, const Dims& dims, Int rank) {
    for (const Int dim : dims) {
      const Int d = wrap_dim_or_scalar(operation, dim, rank);
      if (contains(d)) fail(operation, "dimension ", d, " appears twice in ", dims);
      insert(d);
    }
  }
  static constexpr DimSet all() { return ~DimSet(); }

  constexpr bool contains(Int d) const { return (bits_ >> d & 1) != 0; }
  constexpr void insert(Int d) { bits_ |= 1U << d; }
  constexpr DimSet operator~() const {
    DimSet others;
    others.bits_ = ~bits_;
    return others;
  }

 private:
  unsigned bits_ = 0;
};

}  // namespace detail
}  // namespace weft
