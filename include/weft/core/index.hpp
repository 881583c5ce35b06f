// What goes between square brackets, and the layout that it selects.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <span>

#include "weft/core/layout.hpp"

namespace weft::inline WEFT_TARGET {

/// Python's `None`: an absent bound or argument.
inline constexpr std::nullopt_t none = std::nullopt;

/// As an index, inserts a dimension of size 1.
inline constexpr std::nullopt_t newaxis = std::nullopt;

namespace detail {
struct Ellipsis {};
}  // namespace detail

/// As an index, stands for all the dimensions that the other indices leave.
inline constexpr detail::Ellipsis ellipsis;

namespace detail {
using OptionalInteger = std::optional<AnyInteger>;
}

/// Python's `start:stop:step`. Bounds may be `none`, negative or out of range, and
/// the step negative.
struct Slice {
  constexpr Slice() = default;
  constexpr Slice(detail::OptionalInteger from, detail::OptionalInteger to = none,
                  detail::OptionalInteger by = none)
      : start(from), stop(to), step(by.value_or(1)) {}

  std::optional<std::int64_t> start;
  std::optional<std::int64_t> stop;
  std::int64_t step = 1;
};

class TensorIndex;

namespace detail {
class AnyIndex;
inline Layout sliced_layout(const Layout& layout, std::span<const TensorIndex> indices);
}  // namespace detail

/// One entry of `x[{...}]`: an integer, a `Slice`, `newaxis` or `ellipsis`.
class TensorIndex {
 public:
  template <detail::Integer I>
  constexpr TensorIndex(I position) : kind_(Kind::position), slice_(position) {}
  constexpr TensorIndex(const Slice& slice) : kind_(Kind::slice), slice_(slice) {}
  constexpr TensorIndex(std::nullopt_t) : kind_(Kind::new_axis) {}
  constexpr TensorIndex(detail::Ellipsis) : kind_(Kind::the_rest) {}

 private:
  friend detail::AnyIndex;
  friend detail::Layout detail::sliced_layout(const detail::Layout&, std::span<const TensorIndex>);
  enum class Kind : std::uint8_t { position, slice, new_axis, the_rest };

  Kind kind_;
  Slice slice_;  // a position is its start
};

namespace detail {

/// The position `index`, which may count from the end, along dimension `d`.
WEFT_INLINE constexpr Int wrap_index(const char* operation, const Layout& layout, Int d,
                                     Int index) {
  const Int size = layout.size(d);
  if (index < -size || index >= size) {
    fail(operation, "index ", index, " is out of range for dimension ", d, " of shape ",
         layout.shape());
  }
  return index < 0 ? index + size : index;
}

/// What a slice takes from a dimension.
struct Selection {
  Int start;
  Int count;
  Int step;
};

constexpr Selection selection_of(const Slice& slice, Int size) {
  const Int step = std::clamp(slice.step, -size - 1, size + 1);
  const Int lowest = step > 0 ? 0 : -1;
  const Int highest = lowest + size;
  const auto place = [&](std::optional<Int> bound, Int absent) {
    return bound ? std::clamp(*bound < 0 ? *bound + size : *bound, lowest, highest) : absent;
  };
  const Int start = place(slice.start, step > 0 ? lowest : highest);
  const Int stop = place(slice.stop, step > 0 ? highest : lowest);
  const Int count = std::max<Int>((stop - start + step - (step > 0 ? 1 : -1)) / step, 0);
  return {count > 0 ? start : 0, count, count > 1 ? step : 1};
}

/// Derives a layout from another, one dimension at a time.
class LayoutBuilder {
 public:
  LayoutBuilder(const char* operation, const Layout& source)
      : operation_(operation), source_(source), offset_(source.offset()) {}

  void add(Int size, Int stride) {
    if (rank_of(shape_) == max_rank) {
      fail(operation_, "the result would have more than ", max_rank, " dimensions");
    }
    shape_.push_back(size);
    strides_.push_back(stride);
  }

  void keep(Int d) { add(source_.size(d), source_.stride(d)); }

  void keep(Int first, Int last) {
    for (Int d = first; d < last; ++d) keep(d);
  }

  /// Adds a dimension of size 1 in front of the source's dimension `d`.
  void insert_before(Int d) {
    add(1, d < source_.rank() ? source_.size(d) * source_.stride(d) : 1);
  }

  void select(Int d, Int index) {
    offset_ += wrap_index(operation_, source_, d, index) * source_.stride(d);
  }

  void slice(Int d, const Slice& slice) {
    if (slice.step == 0) fail(operation_, "a slice's step cannot be 0");
    const Selection part = selection_of(slice, source_.size(d));
    offset_ += part.start * source_.stride(d);
    add(part.count, part.step * source_.stride(d));
  }

  Layout finish() const { return {shape_, strides_, offset_}; }

  /// Like `finish`, but checks the size, for results that may have more elements than the source.
  Layout finish_checked() const { return Layout::checked(operation_, shape_, strides_, offset_); }

 private:
  const char* operation_;
  const Layout& source_;
  Shape shape_;
  Strides strides_;
  Int offset_;
};

/// The dimensions `dims` of `layout` alone.
inline Layout part_of(const Layout& layout, Range dims) {
  LayoutBuilder part("index", layout);
  part.keep(dims.begin, dims.end);
  return part.finish();
}

inline Layout sliced_layout(const Layout& layout, std::span<const TensorIndex> indices) {
  Int named = 0;
  Int ellipses = 0;
  for (const TensorIndex& index : indices) {
    named += index.kind_ == TensorIndex::Kind::position || index.kind_ == TensorIndex::Kind::slice
                 ? 1
                 : 0;
    ellipses += index.kind_ == TensorIndex::Kind::the_rest ? 1 : 0;
  }
  if (ellipses > 1) fail("index", "only one ellipsis is allowed");
  if (named > layout.rank())
    fail("index", named, " indices are too many for shape ", layout.shape());

  LayoutBuilder result("index", layout);
  Int d = 0;
  for (const TensorIndex& index : indices) {
    switch (index.kind_) {
      case TensorIndex::Kind::position: result.select(d++, index.slice_.start.value_or(0)); break;
      case TensorIndex::Kind::slice: result.slice(d++, index.slice_); break;
      case TensorIndex::Kind::new_axis: result.insert_before(d); break;
      case TensorIndex::Kind::the_rest:
        for (Int n = layout.rank() - named; n > 0; --n) result.keep(d++);
        break;
    }
  }
  result.keep(d, layout.rank());
  return result.finish();
}

/// The position, relative to the first element, of the element with these coordinates.
inline Int position_at(const Layout& layout, IntegerList coordinates) {
  if (coordinates.size() != layout.shape().size()) {
    fail("index", "an element of shape ", layout.shape(), " takes ", layout.rank(),
         " indices, not ", coordinates.size());
  }
  Int position = 0;
  Int d = 0;
  for (const Int index : coordinates) {
    position += wrap_index("index", layout, d, index) * layout.stride(d);
    ++d;
  }
  return position;
}

/// The layout of the element with these coordinates, as a 0-d tensor.
inline Layout element_at(const Layout& layout, IntegerList coordinates) {
  return {{}, {}, layout.offset() + position_at(layout, coordinates)};
}

/// `layout` broadcast to `shape`, in which -1 keeps a size.
inline Layout expanded(const char* operation, const Layout& layout, const Shape& shape) {
  const Int added = rank_of(shape) - layout.rank();
  Shape sizes = shape;
  Strides strides = shape;
  bool fits = added >= 0;
  for (Int d = 0; fits && d < rank_of(shape); ++d) {
    const Int own = d < added ? 1 : layout.size(d - added);
    if (d >= added && sizes[d] == -1) sizes[d] = own;
    fits = sizes[d] == own || own == 1;
    strides[d] = d >= added && sizes[d] == own ? layout.stride(d - added) : 0;
  }
  if (!fits) fail(operation, "shape ", layout.shape(), " does not broadcast to ", shape);
  return Layout::checked(operation, sizes, strides, layout.offset());
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
