// Elements chosen at run time, and the two primitives that read and write them.
//
// For `x` of shape [4, 5, 6], `index_select(x, 1, tensor<int>({3, 0, 3}))` builds
//
//     Places{.source = {4, 5, 6}, .dims = {1, 2}, .positions = [3, 0, 3]}
//
// in which `dims` is a half-open range. That selects shape [4, 3, 6]. `Take` copies those slices
// out. Its pullback adds the cotangent back into the same places, so slice 3 gets two terms. Where
// several dimensions are indexed, a position counts through all of them: `x[{i, j}]` covers
// dimensions 0 and 1, with the positions 5 i + j.
//
// Every operation that takes index tensors first turns them into `Places`, checking each index, so
// nothing is written unless all are good. Places do not depend on strides, so the same ones serve a
// tensor, its tangent and its gradient.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>

#include "weft/expr/primitive.hpp"
#include "weft/loop/parallel_for.hpp"
#include "weft/ops/containers.hpp"
#include "weft/ops/pointwise/select.hpp"

namespace weft::detail {

/// A selection from a tensor of shape `source`. The consecutive dimensions `dims` are numbered as
/// one, in row-major order, and `positions` says which slices across them are selected.
struct Places {
  /// The shape of the selection: that of `source`, with the shape of `positions` in
  /// place of `dims`.
  Shape shape() const { return splice(source, dims, positions.shape()); }

  /// Calls `visit(element, i)` for the `i`th of the elements selected from `data`. Threads may
  /// share the work, but the visits to any one element come from one of them, in order.
  template <class T>
  void for_each(T* data, const Layout& layout, const auto& visit) const {
    const Int width = part_of(layout, {dims.end, layout.rank()}).numel();
    const Range blocks{0, part_of(layout, {0, dims.begin}).numel()};
    const Range slices{0, part_of(layout, dims).numel()};
    const Range all{0, positions.numel()};
    // Threads own blocks or, if those are few, slices. Each must then read all the positions, which
    // only pays for wide slices. Elements may share memory unless they are contiguous.
    const bool by_slices = blocks.size() < 8 && width >= 16;
    const Int cost = layout.contiguous() ? blocks.size() * all.size() * width : 0;
    parallel_for((by_slices ? slices : blocks).size(), cost, [&](Range own) {
      for_each_run(data, layout, by_slices ? blocks : own, all, by_slices ? own : slices,
                   [&](T* run, Int count, Int i) {
                     for (Int c = 0; c < count; ++c) visit(run[c], i + c);
                   });
    });
  }

  /// Calls `visit(first, count, i)` for each run of adjacent elements, in order. It keeps to some
  /// of the `blocks` that lie before `dims`, to `some` of the positions, and to those that name
  /// `slices`.
  template <class T>
  void for_each_run(T* data, const Layout& layout, Range blocks, Range some, Range slices,
                    const auto& visit) const {
    const Layout outer = part_of(layout, {0, dims.begin});
    const Layout middle = part_of(layout, dims);
    const Layout inner = part_of(layout, {dims.end, layout.rank()});
    const std::span<const Int> chosen(data_of(positions) + some.begin,
                                      static_cast<std::size_t>(some.size()));
    const Int width = inner.numel();
    if (width == 0 || chosen.empty()) return;
    for (Int o = blocks.begin; o < blocks.end; ++o) {
      T* const base = data + outer.position_of(o);
      Int i = (o * positions.numel() + some.begin) * width;
      if (width == 1 && middle.contiguous() && slices.size() == middle.numel()) {
        for (const Int position : chosen) visit(base + position, 1, i++);
        continue;
      }
      for (const Int position : chosen) {
        const Int first = std::exchange(i, i + width);
        if (position < slices.begin || position >= slices.end) continue;
        T* const slice = base + middle.position_of(position);
        if (inner.contiguous()) {
          visit(slice, width, first);
        } else {
          for (Int c = 0; c < width; ++c) visit(slice + inner.position_of(c), 1, first + c);
        }
      }
    }
  }

  const char* operation;
  Shape source;
  Range dims;
  Tensor<Int> positions;  // contiguous, in range, and never written again
};

/// Refuses indices that are not integers. It returns `auto` so that Clang instantiates it at once,
/// and the error names the caller's line.
template <class T>
auto require_indices() {
  static_assert(
      Integer<T>,
      "weft: indices are integers; say tensor<int>({...}), or cast<std::int64_t>() first");
}

/// A copy of a tensor of indices, which can be turned into positions.
template <class I>
Tensor<Int> index_values(const char* operation, I&& index) {
  using T = ElementOf<I>;
  require_indices<T>();
  require_fresh(operation, WEFT_FORWARD(index));
  if constexpr (std::is_unsigned_v<T> && sizeof(T) == sizeof(Int)) {
    // An index of 2^63 or more must not wrap to a negative one, which could be valid.
    return copy_as<Tensor<Int>>(clamp_max(WEFT_FORWARD(index), std::numeric_limits<Int>::max()));
  } else {
    return copy_as<Tensor<Int>>(index);
  }
}

/// Whether indices may count from the end. PyTorch's operations differ.
enum class Negative : bool { refused, wraps };

/// Checks the `indices` against the slices across `dims`, and makes them count from the start.
inline void wrap_indices(const char* operation, const Tensor<Int>& indices, const Shape& shape,
                         Range dims, Negative negative) {
  const Int size = part_of(Layout::dense(operation, shape), dims).numel();
  const Int least = negative == Negative::wraps ? -size : 0;
  // Most indices are fine as they are, which a loop without branches finds out quickly.
  std::uint64_t signs = 0;
  for (const Int index : std::span(data_of(indices), static_cast<std::size_t>(indices.numel())))
    signs |= static_cast<std::uint64_t>(index) |
             (static_cast<std::uint64_t>(size - 1) - static_cast<std::uint64_t>(index));
  if (signs >> 63 == 0) return;
  for (Int *index = data_of(indices), *end = index + indices.numel(); index != end; ++index) {
    if (*index < least || *index >= size) {
      if (dims.size() != 1) fail(operation, "index ", *index, " is out of range for shape ", shape);
      fail(operation, "index ", *index, " is out of range for dimension ", dims.begin, " of shape ",
           shape);
    }
    *index += *index < 0 ? size : 0;
  }
}

/// The row-major positions at which a contiguous mask is true.
inline Tensor<Int> true_positions(const char* operation, const bool* mask, Int size) {
  Int count = 0;
  for (Int i = 0; i < size; ++i) count += mask[i] ? 1 : 0;
  Tensor<Int> positions = allocate_tensor<Int>(operation, count);
  Int* found = data_of(positions);
  for (Int i = 0, n = 0; n < count; n += mask[i++] ? 1 : 0) found[n] = i;
  return positions;
}

enum class PutMode : bool { replaces, adds };

/// Adds `values` to 16-bit reals. The total for each place is summed in `float`, and rounded once.
template <Narrow T>
void add_in_float(T* data, const Layout& layout, const Places& places, const T* values) {
  const char* name = places.operation;
  const Int* positions = data_of(places.positions);
  const Int count = places.positions.numel();
  Vector<Int> sorted(positions, positions + count);
  std::sort(sorted.begin(), sorted.end());
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  const auto position = [&](Int i) { return data_of(sorted)[i]; };
  const auto slot = [&](Int i) {
    return std::lower_bound(sorted.begin(), sorted.end(), positions[i]) - sorted.begin();
  };

  const Places distinct{name, places.source, places.dims,
                        generate<Int>(name, std::ssize(sorted), position)};
  const Places slots{name,
                     distinct.shape(),
                     {places.dims.begin, places.dims.begin + 1},
                     generate<Int>(name, count, slot)};
  const Tensor<float> buffer = allocate_tensor<float>(name, distinct.shape());
  float* totals = data_of(buffer);
  distinct.for_each(data, layout, [&](T x, Int i) { totals[i] = float{x}; });
  slots.for_each(totals, Internals::layout(buffer),
                 [&](float& x, Int i) { x += float{values[i]}; });
  distinct.for_each(data, layout, [&](T& x, Int i) { x = convert_scalar<T>(totals[i]); });
}

/// Writes or adds the contiguous `values` to the places, in order. Where a place is written more
/// than once, the last value stays.
template <class T>
void put_elements(T* data, const Layout& layout, const Places& places, const T* values,
                  PutMode how) {
  if (how == PutMode::replaces)
    return places.for_each(data, layout, [&](T& x, Int i) { x = values[i]; });
  if constexpr (Narrow<T>) {
    add_in_float(data, layout, places, values);
  } else {
    places.for_each(data, layout, [&](T& x, Int i) { x = unwrap(number(x) + values[i]); });
  }
}

struct Take : LinearPrimitive {
  template <class X, class T = ElementOf<X>>
  Tensor<T> value(const X& x) const {
    Tensor<T> y = allocate_tensor<T>(places.operation, places.shape());
    const Layout& layout = Internals::layout(x);
    const Range blocks{0, part_of(layout, {0, places.dims.begin}).numel()};
    const Range all{0, places.positions.numel()};
    const bool by_blocks = blocks.size() > all.size();
    parallel_for((by_blocks ? blocks : all).size(), y.numel(), [&](Range own) {
      places.for_each_run<const T>(
          data_of(x), layout, by_blocks ? own : blocks, by_blocks ? all : own,
          {0, part_of(layout, places.dims).numel()},
          [out = data_of(y)](const T* run, Int count, Int i) { std::copy_n(run, count, out + i); });
    });
    return y;
  }

  template <class T>
  void add_pullback(const Tensor<T>& g, T* total, const Layout& layout) const {
    put_elements(total, layout, places, data_of(g), PutMode::adds);
  }

  Places places;
};

/// The pullback of the function `put_elements`. It returns the cotangent of the values that were
/// written, and changes `g`, the target's cotangent after the write, into its cotangent before it.
template <class X, class T = ElementOf<X>>
Tensor<T> take_elements(const X& g, const Places& places, PutMode how) {
  if (how == PutMode::adds) return Take{{}, places}.value(g);

  // A value that a later one replaced must get no gradient. So the places are visited backwards,
  // and each is cleared as it is read.
  Places backwards = places;
  const Int count = places.positions.numel();
  backwards.positions = generate<Int>(
      places.operation, count, [&](Int i) { return data_of(places.positions)[count - 1 - i]; });
  Tensor<T> taken = allocate_tensor<T>(places.operation, backwards.shape());
  backwards.for_each(data_of(g), Internals::layout(g),
                     [out = data_of(taken)](T& x, Int i) { out[i] = std::exchange(x, T{}); });
  return reshape(slice(taken, places.dims.begin, none, none, -1), places.shape());
}

/// A copy of `x` with `values`, which have the shape of the selection, written or added to it.
struct Put : LinearPrimitive {
  template <class X, class T = ElementOf<X>>
  Tensor<T> value(const X& x, const auto& values) const {
    auto y = copy_as<Tensor<T>>(x);
    put_elements(data_of(y), Internals::layout(y), places,
                 data_of(dense_values<T>(places.operation, values)), how);
    return y;
  }

  template <class T>
  Tensor<T> pullback(First, const Tensor<T>& g) const {
    return how == PutMode::adds ? g : value(g, zeros<T>(places.shape()));
  }

  template <class T>
  Tensor<T> pullback(Second, const Tensor<T>& g) const {
    return take_elements(how == PutMode::adds ? g : copy_as<Tensor<T>>(g), places, how);
  }

  Places places;
  PutMode how;
};

/// The elements of the container `x` at `places`.
auto take_from(const auto& x, Places places) {
  return apply_primitive(Take{{}, std::move(places)}, x);
}

/// Writes `values` to the places, broadcast and converted, as if they were all read first. In both
/// the forward and the backward pass, the cost depends only on the number of places.
template <class C, class V>
void put_into(C&& target, const Places& places, V&& values, PutMode how) {
  using T = ElementOf<C>;
  static_assert(WritableTo<V, C>,
                "weft: these values need cast<T>() or detach() to be written here");
  const char* name = places.operation;
  require_original(WEFT_FORWARD(target), name);
  const auto source = uninitialized<ContainerFor<T, V>>(name, places.shape());
  Internals::write(source, name, WEFT_FORWARD(values));
  using Own = std::remove_cvref_t<C>;
  if constexpr (std::same_as<Own, Tensor<T>> || std::same_as<Own, View<T>>) {
    require_no_broadcast(name, Internals::layout(target));
    put_elements(data_of(target), Internals::layout(target), places, data_of(source), how);
    Internals::note_write(target);
  } else if constexpr (Tracked<C> && Dynamic<C> && std::same_as<Own, Underlying<C>>) {
    LevelOf<C>::put(target, places, source, how);
  } else {
    auto result = apply_primitive(Put{{}, places, how}, target, source);
    Internals::write(WEFT_FORWARD(target), name, std::move(result));
  }
}

/// A copy of `x`, in a container that can also hold the derivatives of values of type `V`.
template <class V, class X>
auto copy_for(const char* operation, X&& x) {
  require_fresh(operation, WEFT_FORWARD(x));
  return copy_as<ContainerFor<ElementOf<X>, X, V>>(x);
}

}  // namespace weft::detail
