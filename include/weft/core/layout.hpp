// Where each element of a tensor lies.
//
// With the shape [2, 3], the strides [1, 2] and the offset 10, element (i, j) is number
// 10 + i + 2 j of the storage. A view operation only makes another layout.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "weft/core/shape.hpp"

namespace weft::detail {

/// Element counts and distances stay below this, so that arithmetic on bytes cannot overflow.
inline constexpr Int max_elements = Int{1} << 56;

/// A half-open range of positions.
struct Range {
  Int begin = 0;
  Int end = 0;

  constexpr Int size() const { return end - begin; }
  constexpr bool contains(Range other) const {
    return other.size() == 0 || (begin <= other.begin && other.end <= end);
  }
};

/// `shape` with the dimensions of `replaced` giving way to `sizes`.
inline Shape splice(const Shape& shape, Range replaced, const Shape& sizes) {
  Shape result;
  for (Int d = 0; d < replaced.begin; ++d) result.push_back(shape[d]);
  for (const Int size : sizes) result.push_back(size);
  for (Int d = replaced.end; d < rank_of(shape); ++d) result.push_back(shape[d]);
  return result;
}

/// A shape, its strides and the position of the first element. Immutable, so that what every
/// statement asks of it is computed once.
class Layout {
 public:
  /// A 0-d tensor's.
  constexpr Layout() = default;

  /// Trusts its arguments, which must come from valid layouts. Users' go through `checked`.
  constexpr Layout(const Shape& shape, const Strides& strides, Int offset) : offset_(offset) {
    // Entry by entry, since a copy of the whole would wait for the stores that have just made it.
    for (Int d = 0; d < rank_of(shape); ++d) add_dimension(shape.data()[d], strides.data()[d]);
    for (Int d = rank(); d-- > 0;) {
      contiguous_ = contiguous_ && (size(d) == 1 || stride(d) == numel_);
      numel_ *= size(d);
    }
    contiguous_ = contiguous_ || numel_ == 0;
    dense_key_ = contiguous_ ? encode(shape) : 0;
  }

  /// The row-major layout of `shape`.
  WEFT_NOINLINE static Layout dense(const char* operation, const Shape& shape, Int offset = 0) {
    require_valid(operation, shape);
    Layout layout;
    for (const Int size : shape) layout.add_dimension(size, 0);
    for (Int d = rank_of(shape), stride = 1; d-- > 0; stride *= std::max<Int>(shape.data()[d], 1)) {
      layout.strides_.data()[d] = stride;
      layout.numel_ *= shape.data()[d];
    }
    layout.offset_ = offset;
    layout.dense_key_ = encode(shape);
    return layout;
  }

  static Layout checked(const char* operation, const Shape& shape, const Strides& strides,
                        Int offset) {
    require_valid(operation, shape);
    if (strides.size() != shape.size()) {
      fail(operation, "shape ", shape, " and strides ", strides, " differ in length");
    }
    for (Int d = 0; d < rank_of(shape); ++d) {
      const Int limit = max_elements / max_rank / std::max<Int>(shape[d], 1);
      if (strides[d] > limit || strides[d] < -limit) {
        fail(operation, "strides ", strides, " are too large for shape ", shape);
      }
    }
    if (offset > max_elements || offset < -max_elements) {
      fail(operation, "offset ", offset, " is too large");
    }
    return {shape, strides, offset};
  }

  constexpr const Shape& shape() const { return shape_; }
  constexpr const Strides& strides() const { return strides_; }
  constexpr Int offset() const { return offset_; }
  constexpr Int rank() const { return rank_of(shape_); }
  constexpr Int size(Int d) const { return shape_.data()[d]; }
  constexpr Int stride(Int d) const { return strides_.data()[d]; }
  constexpr Int numel() const { return numel_; }
  constexpr bool contiguous() const { return contiguous_; }

  /// The whole shape in one word, or 0 if the layout is not contiguous or the shape does not fit.
  /// One comparison of keys thus proves two operands dense and alike.
  constexpr std::uint64_t dense_key() const { return dense_key_; }

  /// The stride along dimension `d` of a `space_rank`-dimensional space that this broadcasts to.
  constexpr Int stride_within(Int space_rank, Int d) const {
    const Int own = d - (space_rank - rank());
    return own < 0 || size(own) == 1 ? 0 : stride(own);
  }

  /// The positions from the lowest element to the highest, relative to the first.
  constexpr Range reach() const {
    if (numel_ == 0) return {};
    Range range{0, 1};
    for (Int d = 0; d < rank(); ++d) {
      (stride(d) < 0 ? range.begin : range.end) += (size(d) - 1) * stride(d);
    }
    return range;
  }

  /// The same, relative to the start of the storage.
  constexpr Range footprint() const {
    const Range range = reach();
    return {offset_ + range.begin, offset_ + range.end};
  }

  /// The position, relative to the first element, of the `index`th in row-major order.
  constexpr Int position_of(Int index) const {
    if (contiguous_) return index;
    Int position = 0;
    for (Int d = rank() - 1; d > 0; --d) {
      position += index % size(d) * stride(d);
      index /= size(d);
    }
    return position + index * stride(0);
  }

 private:
  constexpr void add_dimension(Int size, Int stride) {
    shape_.push_back(size);
    strides_.push_back(stride);
  }

  static void require_valid(const char* operation, const Shape& shape) {
    double count = 1;
    for (const Int size : shape) {
      if (size < 0) fail(operation, "shape ", shape, " has a negative size");
      count *= static_cast<double>(std::max<Int>(size, 1));
    }
    if (count >= static_cast<double>(max_elements)) {
      fail(operation, "shape ", shape, " has too many elements");
    }
  }

  static constexpr std::uint64_t encode(const Shape& shape) {
    constexpr Int rank_bits = 5;
    const Int bits = (64 - rank_bits) / std::max<Int>(rank_of(shape), 1);
    std::uint64_t key = 0;
    for (const Int size : shape) {
      if (size >> bits != 0) return 0;
      key = key << bits | static_cast<std::uint64_t>(size);
    }
    return key << rank_bits | (shape.size() + 1);
  }

  std::uint64_t dense_key_ = 1;
  Int numel_ = 1;
  bool contiguous_ = true;
  Shape shape_;
  Strides strides_;
  Int offset_ = 0;
};

/// The layout of a tensor that has been given no value: shape [0].
inline constexpr Layout empty_layout{{0}, {1}, 0};

/// The shape that layouts already known to be compatible broadcast to.
WEFT_NOINLINE inline Shape broadcast_shape(std::span<const Layout* const> layouts) {
  Shape shape;
  for (const Layout* layout : layouts) {
    if (layout->shape() != shape) broadcast_into(shape, layout->shape());
  }
  return shape;
}

/// Whether two layouts broadcast with each other.
inline bool broadcast_together(const Layout& a, const Layout& b) {
  for (Int back = std::min(a.rank(), b.rank()); back > 0; --back) {
    const Int first = a.size(a.rank() - back);
    const Int second = b.size(b.rank() - back);
    if (first != second && first != 1 && second != 1) return false;
  }
  return true;
}

/// Whether `source` broadcasts to the shape of `target`. Its leading sizes of 1 are ignored.
inline bool broadcasts_to(const Layout& source, const Layout& target) {
  for (Int back = 1; back <= source.rank(); ++back) {
    const Int size = source.size(source.rank() - back);
    if (size != 1 && (back > target.rank() || size != target.size(target.rank() - back)))
      return false;
  }
  return true;
}

/// Whether layouts that are known to be compatible broadcast to exactly the shape of `target`.
WEFT_NOINLINE inline bool broadcast_fills(std::span<const Layout* const> layouts,
                                          const Layout& target) {
  bool reached = false;
  for (const Layout* layout : layouts) {
    if (layout->rank() > target.rank() || !broadcasts_to(*layout, target)) return false;
    reached = reached || layout->shape() == target.shape();
  }
  return reached || broadcast_shape(layouts) == target.shape();
}

[[noreturn]] WEFT_COLD inline void fail_to_broadcast(const char* operation,
                                                     std::span<const Layout* const> earlier,
                                                     std::span<const Layout* const> next) {
  fail(operation, "shapes ", broadcast_shape(earlier), " and ", broadcast_shape(next),
       " do not broadcast");
}

/// Checks that the arguments of an operation broadcast. Argument `i` is made of the next
/// `counts[i]` layouts, which agree among themselves.
WEFT_NOINLINE inline void require_broadcast(const char* operation, const Layout* const* layouts,
                                            std::span<const std::size_t> counts) {
  std::size_t done = 0;
  for (const std::size_t count : counts) {
    for (std::size_t i = done; i < done + count; ++i) {
      for (std::size_t j = 0; j < done; ++j) {
        if (!broadcast_together(*layouts[i], *layouts[j]))
          fail_to_broadcast(operation, {layouts, done}, {layouts + done, count});
      }
    }
    done += count;
  }
}

}  // namespace weft::detail
