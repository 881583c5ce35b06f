// Views of some of the elements.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory_resource>
#include <type_traits>
#include <vector>

#include "weft/core/memory.hpp"
#include "weft/expr/evaluate.hpp"
#include "weft/loop/parallel_for.hpp"
#include "weft/ops/options.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `diagonal`.
struct DiagonalOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger offset = 0;  ///< above the main diagonal if positive
  detail::AnyInteger dim1 = 0;
  detail::AnyInteger dim2 = 1;
};

namespace detail {

/// A view in which `change(builder, d)` decides what becomes of dimension `dim`.
auto restride_along(const char* operation, auto&& x, Int dim, const auto& change) {
  return restride(operation, WEFT_FORWARD(x), [&](const Layout& layout) {
    const Int d = wrap_dim(operation, dim, layout.rank());
    LayoutBuilder result(operation, layout);
    result.keep(0, d);
    change(result, d);
    result.keep(d + 1, layout.rank());
    return result.finish();
  });
}

inline Layout diagonal_of(const Layout& layout, const DiagonalOptions& options) {
  const Int a = wrap_dim("diagonal", options.dim1, layout.rank());
  const Int b = wrap_dim("diagonal", options.dim2, layout.rank());
  if (a == b) fail("diagonal", "both dimensions are ", a);
  const Int offset = std::clamp<Int>(options.offset, -layout.size(a), layout.size(b));
  const Int row = std::max<Int>(-offset, 0);
  const Int column = std::max<Int>(offset, 0);
  const Int length = std::min(layout.size(a) - row, layout.size(b) - column);
  LayoutBuilder result("diagonal", layout);
  for (Int d = 0; d < layout.rank(); ++d) {
    if (d != a && d != b) result.keep(d);
    if ((d == a || d == b) && length > 0) result.select(d, d == a ? row : column);
  }
  result.add(length, layout.stride(a) + layout.stride(b));
  return result.finish();
}

inline Layout unfolded(const Layout& layout, Int dim, Int size, Int step) {
  const Int d = wrap_dim("unfold", dim, layout.rank());
  if (size < 0 || size > layout.size(d) || step <= 0) {
    fail("unfold", "windows of ", size, " every ", step, " do not fit dimension ", d, " of shape ",
         layout.shape());
  }
  const Int windows = (layout.size(d) - size) / step + 1;
  LayoutBuilder result("unfold", layout);
  result.keep(0, d);
  result.add(windows, layout.stride(d) * (windows > 1 ? step : 1));
  result.keep(d + 1, layout.rank());
  result.add(size, layout.stride(d));
  return result.finish_checked();
}

/// The list of `make(x, i)` for `i` below `count`. An expression `x` is evaluated once, beforehand.
auto list_of(auto&& x, Int count, const auto& make) {
  const auto whole =
      restride("split", eval(WEFT_FORWARD(x)), [](const Layout& same) { return same; });
  std::pmr::vector<std::remove_const_t<decltype(whole)>> parts(current_resource());
  reserve("split", parts, count);
  for (Int i = 0; i < count; ++i) parts.push_back(make(whole, i));
  return parts;
}

}  // namespace detail

/// The slice at `index` along `dim`, without that dimension.
auto select(Operand auto&& x, std::int64_t dim, std::int64_t index) {
  return detail::restride_along(
      "select", WEFT_FORWARD(x), dim,
      [&](detail::LayoutBuilder& result, std::int64_t d) { result.select(d, index); });
}

/// Python's `start:end:step` along `dim`.
auto slice(Operand auto&& x, std::int64_t dim = 0, detail::OptionalInteger start = none,
           detail::OptionalInteger end = none, std::int64_t step = 1) {
  return detail::restride_along("slice", WEFT_FORWARD(x), dim,
                                [&](detail::LayoutBuilder& result, std::int64_t d) {
                                  result.slice(d, Slice(start, end, step));
                                });
}

/// `length` slices from `start` along `dim`. Unlike with `slice`, a range that goes past the end
/// is an error.
auto narrow(Operand auto&& x, std::int64_t dim, std::int64_t start, std::int64_t length) {
  const std::int64_t size = x.shape()[detail::wrap_dim("narrow", dim, x.dim())];
  const std::int64_t first = start < 0 ? start + size : start;
  if (first < 0 || length < 0 || length > size - first) {
    detail::fail("narrow", length, " slices from ", start, " do not fit dimension ", dim,
                 " of shape ", x.shape());
  }
  return slice(WEFT_FORWARD(x), dim, first, first + length);
}

/// A diagonal of two dimensions, which become one last dimension.
auto diagonal(Operand auto&& x, const DiagonalOptions& options = {}) {
  return detail::restride("diagonal", WEFT_FORWARD(x), [&](const detail::Layout& layout) {
    return detail::diagonal_of(layout, options);
  });
}

auto diagonal(Operand auto&& x, detail::Integer auto offset, std::int64_t dim1 = 0,
              std::int64_t dim2 = 1) {
  return diagonal(WEFT_FORWARD(x), {.offset = offset, .dim1 = dim1, .dim2 = dim2});
}

/// The windows of `size` that start every `step` along `dim`. A new last dimension
/// runs within them.
auto unfold(Operand auto&& x, std::int64_t dim, std::int64_t size, std::int64_t step) {
  return detail::restride("unfold", WEFT_FORWARD(x), [&](const detail::Layout& layout) {
    return unfolded(layout, dim, size, step);
  });
}

/// The list of the slices along `dim`.
auto unbind(Operand auto&& x, std::int64_t dim = 0) {
  const std::int64_t count = x.shape()[detail::wrap_dim("unbind", dim, x.dim())];
  return detail::list_of(WEFT_FORWARD(x), count,
                         [&](const auto& whole, std::int64_t i) { return select(whole, dim, i); });
}
WEFT_BY_NAME(unbind, DimOptions, dim)

/// Consecutive parts along `dim` that have the given sizes: braces, or a range of any length.
template <detail::IntegerRange Sizes = detail::IntegerList>
auto split_with_sizes(Operand auto&& x, const Sizes& sizes, std::int64_t dim = 0) {
  const std::int64_t size = x.shape()[detail::wrap_dim("split", dim, x.dim())];
  std::int64_t left = size;
  for (const detail::AnyInteger part : sizes) left = left < 0 || part < 0 ? -1 : left - part;
  if (left != 0) detail::fail("split", "the sizes ", sizes, " do not add up to ", size);

  auto next = std::begin(sizes);
  std::int64_t start = 0;
  return detail::list_of(WEFT_FORWARD(x), std::distance(next, std::end(sizes)),
                         [&](const auto& whole, std::int64_t /*i*/) {
                           const detail::AnyInteger part = *next++;
                           start += part;
                           return narrow(whole, dim, start - part, part);
                         });
}
WEFT_DIM_BY_NAME(split_with_sizes)

/// Another name of `split_with_sizes`.
template <detail::IntegerRange Sizes = detail::IntegerList>
auto split(Operand auto&& x, const Sizes& sizes, std::int64_t dim = 0) {
  return split_with_sizes(WEFT_FORWARD(x), sizes, dim);
}

/// Consecutive parts of `size` along `dim`. The last may be smaller.
auto split(Operand auto&& x, detail::Integer auto size, std::int64_t dim = 0) {
  const std::int64_t total = x.shape()[detail::wrap_dim("split", dim, x.dim())];
  const std::int64_t part = detail::AnyInteger(size);
  if (part < 0 || (part == 0 && total > 0)) detail::fail("split", "parts cannot have size ", part);
  return detail::list_of(WEFT_FORWARD(x), total == 0 ? 1 : (total - 1) / part + 1,
                         [&](const auto& whole, std::int64_t i) {
                           return narrow(whole, dim, i * part, std::min(part, total - i * part));
                         });
}
WEFT_DIM_BY_NAME(split)

/// At most `chunks` consecutive parts along `dim`, all of one size except perhaps the last.
auto chunk(Operand auto&& x, std::int64_t chunks, std::int64_t dim = 0) {
  const std::int64_t total = x.shape()[detail::wrap_dim("chunk", dim, x.dim())];
  if (chunks <= 0) detail::fail("chunk", "cannot make ", chunks, " chunks");
  if (total > 0) return split(WEFT_FORWARD(x), (total - 1) / chunks + 1, dim);
  return detail::list_of(WEFT_FORWARD(x), chunks,
                         [](const auto& whole, std::int64_t /*i*/) { return whole; });
}
WEFT_DIM_BY_NAME(chunk)

/// Exactly `sections` consecutive parts along `dim`. The first ones are longer by 1 where they
/// cannot all be equal.
auto tensor_split(Operand auto&& x, detail::Integer auto sections, std::int64_t dim = 0) {
  const std::int64_t total = x.shape()[detail::wrap_dim("tensor_split", dim, x.dim())];
  const std::int64_t count = detail::AnyInteger(sections);
  if (count <= 0) detail::fail("tensor_split", "cannot make ", count, " sections");
  return detail::list_of(WEFT_FORWARD(x), count, [&](const auto& whole, std::int64_t i) {
    const detail::Range part = detail::portion(total, count, i);
    return slice(whole, dim, part.begin, part.end);
  });
}
/// The parts along `dim` between the given indices: braces, a range or a vector.
template <detail::IntegerRange Indices = detail::IntegerList>
auto tensor_split(Operand auto&& x, const Indices& indices, std::int64_t dim = 0) {
  detail::wrap_dim("tensor_split", dim, x.dim());
  if constexpr (Operand<Indices>) {
    if (indices.dim() == 0) return tensor_split(WEFT_FORWARD(x), indices.item(), dim);
    if (indices.dim() != 1)
      detail::fail("tensor_split", "indices of shape ", indices.shape(), " are no vector");
  }
  auto next = std::begin(indices);
  detail::OptionalInteger end = none;
  return detail::list_of(WEFT_FORWARD(x), std::distance(next, std::end(indices)) + 1,
                         [&](const auto& whole, std::int64_t /*i*/) {
                           const detail::OptionalInteger start = end;
                           end =
                               next == std::end(indices) ? none : detail::OptionalInteger(*next++);
                           return slice(whole, dim, start, end);
                         });
}
WEFT_DIM_BY_NAME(tensor_split)

}  // namespace weft::inline WEFT_TARGET
