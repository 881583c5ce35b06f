// Shapes and layouts that are known at compile time, and can be template arguments.
#pragma once

#include <array>
#include <cstddef>
#include <limits>
#include <span>
#include <utility>

#include "weft/core/index.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

inline constexpr Int max_fixed_rank = 8;

struct Extents {
  Int rank = 0;
  Int sizes[max_fixed_rank] = {};

  constexpr Int count() const {
    Int product = 1;
    for (Int d = 0; d < rank; ++d) product *= sizes[d];
    return product;
  }

  /// These dimensions, and then `others`.
  constexpr Extents then(const Extents& others) const {
    Extents result = *this;
    for (Int d = 0; d < others.rank; ++d) result.sizes[result.rank++] = others.sizes[d];
    return result;
  }

  constexpr Shape shape() const { return std::span(sizes, static_cast<std::size_t>(rank)); }
  constexpr bool operator==(const Extents&) const = default;
};

template <Int... Sizes>
inline constexpr Extents extents{sizeof...(Sizes), {Sizes...}};

/// The extents that both broadcast to. If there are none, the rank is -1.
constexpr Extents broadcast(const Extents& a, const Extents& b) {
  if (a.rank < 0 || b.rank < 0) return {-1};
  Extents result = a.rank < b.rank ? b : a;
  const Extents& shorter = a.rank < b.rank ? a : b;
  for (Int back = 1; back <= shorter.rank; ++back) {
    Int& size = result.sizes[result.rank - back];
    const Int other = shorter.sizes[shorter.rank - back];
    if (size == 1) size = other;
    if (other != size && other != 1) return {-1};
  }
  return result;
}

template <class... Rest>
constexpr Extents broadcast(const Extents& a, const Extents& b, const Extents& c,
                            const Rest&... rest) {
  return broadcast(broadcast(a, b), c, rest...);
}

/// A view at compile time: the shape of a result, and the strides and the offset that locate each
/// of its elements in a row-major source.
///
/// Assign every stride, zeros too. GCC 12 skips those never assigned when it names a template
/// argument, and would take strides {0, 1} for {1, 0}.
struct Pattern {
  Extents result;
  Int strides[max_fixed_rank] = {};
  Int offset = 0;

  static constexpr Pattern dense(const Extents& shape) {
    Pattern pattern{shape};
    for (Int d = shape.rank, stride = 1; d-- > 0; stride *= shape.sizes[d])
      pattern.strides[d] = stride;
    return pattern;
  }

  constexpr Pattern swapped(Int a, Int b) const {
    Pattern pattern = *this;
    std::swap(pattern.result.sizes[a], pattern.result.sizes[b]);
    std::swap(pattern.strides[a], pattern.strides[b]);
    return pattern;
  }

  constexpr Pattern without(Int dim) const {
    Pattern pattern = *this;
    for (Int d = dim; d + 1 < result.rank; ++d) pattern = pattern.swapped(d, d + 1);
    const Int last = --pattern.result.rank;
    pattern.result.sizes[last] = pattern.strides[last] = 0;
    return pattern;
  }

  /// With a new dimension `dim`, along which elements repeat.
  constexpr Pattern with(Int dim, Int size) const {
    Pattern pattern = *this;
    pattern.result.sizes[pattern.result.rank++] = size;
    for (Int d = result.rank; d > dim; --d) pattern = pattern.swapped(d, d - 1);
    return pattern;
  }

  constexpr Pattern sliced(Int dim, const Slice& slice) const {
    const Selection part = selection_of(slice, result.sizes[dim]);
    Pattern pattern = *this;
    pattern.offset += part.start * strides[dim];
    pattern.result.sizes[dim] = part.count;
    pattern.strides[dim] *= part.step;
    return pattern;
  }

  constexpr Pattern expanded(const Extents& shape) const {
    Pattern pattern{shape, {}, offset};
    for (Int d = 0, own = result.rank - shape.rank; d < shape.rank; ++d, ++own) {
      pattern.strides[d] = own >= 0 && result.sizes[own] > 1 ? strides[own] : 0;
    }
    return pattern;
  }

  constexpr Layout layout() const {
    return {result.shape(), std::span(strides, static_cast<std::size_t>(result.rank)), offset};
  }
};

template <Extents S>
inline constexpr Layout layout_with = Pattern::dense(S).layout();

template <Pattern P>
inline constexpr auto positions_in = [] {
  std::array<Int, static_cast<std::size_t>(P.result.count())> positions{};
  const Layout layout = P.layout();
  for (std::size_t i = 0; i < positions.size(); ++i) {
    positions[i] = P.offset + layout.position_of(static_cast<Int>(i));
  }
  return positions;
}();

template <Int D>
struct DimConstant {
  constexpr operator Int() const { return D; }
  constexpr operator Dims() const { return {D}; }
};

template <Int Start, Int Stop, Int Step>
struct SliceConstant {
  constexpr operator Slice() const { return {Start, Stop, Step}; }
  constexpr operator TensorIndex() const { return Slice(Start, Stop, Step); }
};

template <Int... Sizes>
struct ShapeConstant {
  constexpr operator Shape() const { return {Sizes...}; }
};

}  // namespace detail

/// A dimension that is known at compile time, so that a `Fixed` gives a `Fixed`:
/// `sum(m, dim_c<0>)`. Every container takes it.
template <std::int64_t D>
inline constexpr detail::DimConstant<D> dim_c;

/// A slice that is known at compile time, so that a `Fixed` gives a `Fixed`: `m[slice_c<0, 2>]`.
template <std::int64_t Start, std::int64_t Stop = std::numeric_limits<std::int64_t>::max(),
          std::int64_t Step = 1>
inline constexpr detail::SliceConstant<Start, Stop, Step> slice_c;

/// A shape that is known at compile time, as in `reshape(m, shape_c<3, 2>)`.
template <std::int64_t... Sizes>
inline constexpr detail::ShapeConstant<Sizes...> shape_c;

}  // namespace weft::inline WEFT_TARGET
