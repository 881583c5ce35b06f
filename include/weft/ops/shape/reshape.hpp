// The same elements in another shape: as a view where the strides allow, and otherwise as a copy.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "weft/expr/view.hpp"
#include "weft/ops/options.hpp"
#include "weft/ops/shape/axes.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `flatten`.
struct FlattenOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger start_dim = 0;
  detail::AnyInteger end_dim = -1;
};

namespace detail {

/// `shape` with its -1, if it has one, replaced so that it has as many elements as `source`.
inline Shape resolve(const char* operation, const Shape& source, const Shape& shape) {
  const Int count = Layout::dense(operation, source).numel();
  Shape sizes = shape;
  Int* unknown = std::find(sizes.begin(), sizes.end(), -1);
  const bool infers = unknown != sizes.end();
  if (infers) *unknown = 1;
  if (std::find(unknown, sizes.end(), -1) != sizes.end()) {
    fail(operation, "only one size of shape ", shape, " can be -1");
  }
  const Int known = Layout::dense(operation, sizes).numel();
  if (infers ? known == 0 || count % known != 0 : known != count) {
    fail(operation, "shape ", shape, " does not fit the ", count, " elements of shape ", source);
  }
  if (infers) *unknown = count / known;
  return sizes;
}

/// The elements of `layout` in row-major order as `shape`, if strides can say that. They can if no
/// new dimension straddles two runs of evenly spaced elements.
inline std::optional<Layout> try_view(const Layout& layout, const Shape& shape) {
  if (layout.contiguous()) return Layout::dense("view", shape, layout.offset());
  Strides strides = shape;
  Int source = layout.rank();
  Int run = 1;  // what is left of the current run, in steps of `stride`
  Int stride = 1;
  for (Int d = rank_of(shape); d-- > 0;) {
    while (run % shape[d] != 0) {
      if (layout.size(--source) == 1) continue;
      if (run == 1) stride = layout.stride(source);
      if (layout.stride(source) != run * stride) return none;
      run *= layout.size(source);
    }
    strides[d] = stride;
    stride *= shape[d];
    run /= shape[d];
  }
  return Layout(shape, strides, layout.offset());
}

/// Whether a container of this type can be handed out as a result without a copy.
template <class X>
concept Owning = role_of<X> == Role::container && !Borrowed<X>;

/// Whether an argument's elements can be written and outlive the call, although no Tensor can share
/// them. That is so for a `View` and for a named `Fixed`.
template <class X>
concept Lent =
    IsA<X, View<ElementOf<X>>> || (FixedShape<X> && !Tracked<X> && std::is_lvalue_reference_v<X>);

auto copy_of(auto&& x) {
  require_fresh("clone", WEFT_FORWARD(x));
  return copy_to_tensor("clone", x);
}

/// `shape` with leading dimensions of size 1, until it has `rank`.
inline Shape with_rank(const Shape& shape, Int rank) {
  Shape result;
  for (Int d = rank_of(shape); d < rank; ++d) result.push_back(1);
  for (const Int size : shape) result.push_back(size);
  return result;
}

/// The shape in which a vector of this `size` broadcasts along dimension `d` of `rank`.
inline Shape line_along(Int d, Int rank, Int size) {
  Shape line = with_rank({}, rank);
  line[d] = size;
  return line;
}

/// The shape in which a vector of `channels` broadcasts over so many later dimensions.
inline Shape channel_column(Int channels, Int later) {
  Shape column{channels};
  for (Int d = 0; d < later; ++d) column.push_back(1);
  return column;
}

/// The dimensions from `first` to below `end`.
inline Dims dims_between(Int first, Int end) {
  Dims dims;
  for (Int d = first; d < end; ++d) dims.push_back(d);
  return dims;
}

}  // namespace detail

/// A new, contiguous container with the same values.
auto clone(Operand auto&& x) { return detail::copy_of(WEFT_FORWARD(x)); }

/// Another handle to the same elements.
auto alias(Operand auto&& x) { return eval(WEFT_FORWARD(x)); }

/// The same elements, as a constant to every derivative.
template <class X>
  requires(detail::role_of<X> != detail::Role::foreign)
WEFT_INLINE constexpr auto detach(X&& x) {
  detail::require_fresh("detach", WEFT_FORWARD(x));
  if constexpr (detail::Tracked<X>) {
    return detail::detached(x);
  } else {
    return WEFT_FORWARD(x);
  }
}

/// The same elements in another shape, in which one size may be -1. It never copies a container,
/// so it is an error if the strides do not allow it.
auto view(Operand auto&& x, const Shape& shape) {
  const Shape sizes = detail::resolve("view", x.shape(), shape);
  return detail::restride("view", eval(WEFT_FORWARD(x)), [&](const detail::Layout& layout) {
    const std::optional<detail::Layout> result = try_view(layout, sizes);
    if (!result) {
      detail::fail("view", "shape ", layout.shape(), " with strides ", layout.strides(),
                   " cannot be seen as shape ", sizes, "; use reshape");
    }
    return *result;
  });
}
WEFT_SPREAD_ARGUMENTS(view)

/// `x` viewed in the shape of `other`.
auto view_as(Operand auto&& x, const Operand auto& other) {
  return view(WEFT_FORWARD(x), other.shape());
}

/// Like `view`, but copies when it must. The result owns its elements, so a `View` is always
/// copied.
template <Operand X>
auto reshape(X&& x, const Shape& shape) {
  const Shape sizes = detail::resolve("reshape", x.shape(), shape);
  if constexpr (detail::Owning<X>) {
    const auto viewable = [&](const detail::Layout& layout) {
      return try_view(layout, sizes).has_value();
    };
    if (detail::Internals::all_layouts(x, viewable)) return view(WEFT_FORWARD(x), sizes);
  }
  auto copy = view(detail::copy_of(WEFT_FORWARD(x)), sizes);
  if constexpr (detail::Lent<X>) {
    bool viewable = true;
    if constexpr (detail::Borrowed<X>)
      viewable = try_view(detail::Internals::layout(x), sizes).has_value();
    detail::Internals::state(copy)->storage->stand_in = viewable;
  }
  return copy;
}
WEFT_SPREAD_ARGUMENTS(reshape)

/// `x` itself if it owns its elements and they are in row-major order; otherwise a copy.
template <Operand X>
auto contiguous(X&& x) {
  if constexpr (detail::Owning<X>) {
    const auto dense = [](const detail::Layout& layout) { return layout.contiguous(); };
    if (detail::Internals::all_layouts(x, dense)) return eval(WEFT_FORWARD(x));
  } else if constexpr (detail::Lent<X>) {
    if (x.is_contiguous()) return reshape(x, x.shape());
  }
  return detail::copy_of(WEFT_FORWARD(x));
}

/// `x` reshaped to the shape of `other`.
auto reshape_as(Operand auto&& x, const Operand auto& other) {
  return reshape(WEFT_FORWARD(x), other.shape());
}

/// Merges the dimensions from `start_dim` to `end_dim`, inclusive. Copies when `reshape` would.
auto flatten(Operand auto&& x, std::int64_t start_dim, std::int64_t end_dim = -1) {
  const Shape shape = x.dim() == 0 ? Shape{1} : x.shape();
  const detail::Range merged{detail::wrap_dim("flatten", start_dim, detail::rank_of(shape)),
                             detail::wrap_dim("flatten", end_dim, detail::rank_of(shape)) + 1};
  if (merged.size() <= 0)
    detail::fail("flatten", "dimension ", start_dim, " comes after ", end_dim);
  std::int64_t size = 1;
  for (std::int64_t d = merged.begin; d < merged.end; ++d) size *= shape[d];
  return reshape(WEFT_FORWARD(x), detail::splice(shape, merged, size));
}

auto flatten(Operand auto&& x, const FlattenOptions& options) {
  return flatten(WEFT_FORWARD(x), options.start_dim, options.end_dim);
}

auto flatten(Operand auto&& x) { return flatten(WEFT_FORWARD(x), 0); }

/// Splits dimension `dim` into several, of which one may have size -1.
auto unflatten(Operand auto&& x, std::int64_t dim, const Shape& sizes) {
  const std::int64_t d = detail::wrap_dim("unflatten", dim, x.dim());
  const Shape shape =
      detail::splice(x.shape(), {d, d + 1}, detail::resolve("unflatten", x.size(d), sizes));
  return view(WEFT_FORWARD(x), shape);
}

/// Any arrangement of the storage behind `x`; for a `View`, of the memory that it spans. The offset
/// counts from the start of the storage, and defaults to that of `x`.
auto as_strided(Operand auto&& x, const Shape& shape, const Strides& strides,
                detail::OptionalInteger storage_offset = none) {
  auto whole = eval(WEFT_FORWARD(x));
  const detail::Layout own = detail::Internals::layout(whole);
  const auto wanted =
      detail::Layout::checked("as_strided", shape, strides, storage_offset.value_or(own.offset()));
  return detail::restride("as_strided", std::move(whole), [&](const detail::Layout& layout) {
    // A derivative has a storage of its own, which must be arranged like that of the values.
    for (std::int64_t d = 0; d < own.rank(); ++d) {
      if (own.size(d) > 1 && layout.stride(d) != own.stride(d)) {
        detail::fail("as_strided", "a tracked tensor must be contiguous for this");
      }
    }
    return detail::Layout(shape, strides, wanted.offset() + layout.offset() - own.offset());
  });
}

/// A copy in which dimension `d` is laid end to end `repeats[d]` times. Extra entries add
/// dimensions.
auto repeat(Operand auto&& x, const Shape& repeats) {
  const std::int64_t added = detail::rank_of(repeats) - x.dim();
  const bool negative =
      std::any_of(repeats.begin(), repeats.end(), [](std::int64_t n) { return n < 0; });
  if (added < 0 || negative)
    detail::fail("repeat", "cannot repeat shape ", x.shape(), " by ", repeats);

  // Each dimension gains a broadcast one in front of it, and the copy merges the two.
  const auto tiled = [&](const detail::Layout& layout) {
    detail::LayoutBuilder result("repeat", layout);
    for (std::int64_t d = 0; d < detail::rank_of(repeats); ++d) {
      if (repeats[d] != 1) result.add(repeats[d], 0);
      if (d >= added && layout.size(d - added) != 1) result.keep(d - added);
    }
    return result.finish_checked();
  };
  const Shape own = x.shape();
  auto copy = clone(detail::restride("repeat", WEFT_FORWARD(x), tiled));
  Shape shape;
  for (std::int64_t d = 0; d < detail::rank_of(repeats); ++d) {
    shape.push_back(repeats[d] * (d < added ? 1 : own[d - added]));
  }
  return view(std::move(copy), shape);
}
WEFT_SPREAD_ARGUMENTS(repeat)

/// `repeat`, where `repeats` may also be shorter than the shape, and is then for its last
/// dimensions.
auto tile(Operand auto&& x, const Shape& repeats) {
  return repeat(WEFT_FORWARD(x), detail::with_rank(repeats, x.dim()));
}

}  // namespace weft::inline WEFT_TARGET
