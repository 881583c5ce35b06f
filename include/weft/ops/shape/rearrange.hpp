// Copies that have the elements in another order.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "weft/ops/index/gather.hpp"
#include "weft/ops/shape/join.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `roll`.
struct RollOptions {
  detail::NamedOnly named_only = {};
  Dims shifts;
  Dims dims = {};
};

/// The options of `rot90`.
struct Rot90Options {
  detail::NamedOnly named_only = {};
  detail::AnyInteger k = 1;  ///< the number of quarter turns
  Dims dims = {0, 1};        ///< they lead from the first of these towards the second
};

/// The options of `depth_to_space`.
struct DepthToSpaceOptions {
  detail::NamedOnly named_only = {};
  std::string_view mode =
      "DCR";  ///< or "CRD", in which the channel varies slowest, as in `pixel_shuffle`
};

namespace detail {

/// Splits the last three dimensions into five of sizes `parts`, permutes those by `order`, and
/// merges them into three of sizes `merged`.
auto shuffled(const char* operation, auto&& x, const Shape& parts, const Dims& order,
              const Shape& merged) {
  const Shape shape = x.shape();
  const Range image{rank_of(shape) - 3, rank_of(shape)};
  const auto split = view(as_container(operation, WEFT_FORWARD(x)), splice(shape, image, parts));
  return view(clone(movedim(split, order, {-5, -4, -3, -2, -1})), splice(shape, image, merged));
}

inline void require_blocks(const char* operation, const Shape& shape, Int k, bool in_channels) {
  const bool divides =
      shape.size() >= 3 && k > 0 && k < Int{1} << 28 &&
      (in_channels ? shape[-3] % (k * k) == 0 : shape[-2] % k == 0 && shape[-1] % k == 0);
  if (!divides)
    fail(operation, "blocks of ", k, " by ", k, " do not divide the images of shape ", shape);
  Layout::dense(operation,
                in_channels ? Shape{shape[-2], k, shape[-1], k} : Shape{shape[-3], k, k});
}

auto to_space(const char* operation, auto&& x, Int k, bool channel_first) {
  const Shape shape = x.shape();
  require_blocks(operation, shape, k, true);
  const Int c = shape[-3] / (k * k);
  const Int h = shape[-2];
  const Int w = shape[-1];
  return shuffled(
      operation, WEFT_FORWARD(x), channel_first ? Shape{c, k, k, h, w} : Shape{k, k, c, h, w},
      channel_first ? Dims{-5, -2, -4, -1, -3} : Dims{-3, -2, -5, -1, -4}, {c, h * k, w * k});
}

auto to_depth(const char* operation, auto&& x, Int k, bool channel_first) {
  const Shape shape = x.shape();
  require_blocks(operation, shape, k, false);
  const Int c = shape[-3];
  const Int h = shape[-2] / k;
  const Int w = shape[-1] / k;
  return shuffled(operation, WEFT_FORWARD(x), {c, h, k, w, k},
                  channel_first ? Dims{-5, -3, -1, -4, -2} : Dims{-3, -1, -5, -4, -2},
                  {c * k * k, h, w});
}

}  // namespace detail

/// A copy that is reversed along `dims`. For a reversed view, use a slice with a negative step.
template <std::convertible_to<Dims> D = detail::IntegerList>
auto flip(Operand auto&& x, const D& dims) {
  using namespace detail;
  const DimSet reversed("flip", dims, x.dim());
  return clone(restride("flip", WEFT_FORWARD(x), [&](const Layout& layout) {
    LayoutBuilder result("flip", layout);
    for (Int d = 0; d < layout.rank(); ++d)
      result.slice(d, Slice(none, none, reversed.contains(d) ? -1 : 1));
    return result.finish();
  }));
}
WEFT_SPREAD_ARGUMENTS(flip)
WEFT_BY_NAME(flip, DimsOptions, dims)

/// A copy whose columns are reversed.
auto fliplr(Operand auto&& x) {
  detail::wrap_dim("fliplr", 1, x.dim());
  return flip(WEFT_FORWARD(x), 1);
}

/// A copy whose rows are reversed.
auto flipud(Operand auto&& x) {
  detail::wrap_dim("flipud", 0, x.dim());
  return flip(WEFT_FORWARD(x), 0);
}

/// A copy that is turned by right angles: anticlockwise, as a matrix is printed.
auto rot90(Operand auto&& x, const Rot90Options& options = {}) {
  using namespace detail;
  const Dims& dims = options.dims;
  if (dims.size() != 2 ||
      wrap_dim("rot90", dims[0], x.dim()) == wrap_dim("rot90", dims[1], x.dim()))
    fail("rot90", "the dimensions ", dims, " are not two different ones");
  const Int turns = options.k & 3;
  const Dims reversed[] = {{}, {dims[0]}, dims, {dims[1]}};
  const auto whole = as_container("rot90", WEFT_FORWARD(x));
  return flip(turns % 2 == 0 ? whole : transpose(whole, dims[0], dims[1]), reversed[turns]);
}

auto rot90(Operand auto&& x, detail::Integer auto k, const Dims& dims = {0, 1}) {
  return rot90(WEFT_FORWARD(x), {.k = k, .dims = dims});
}

/// Moves the elements `shifts` further along `dims`, or through the flattened tensor. Those that
/// pass the end come back at the start.
template <Operand X>
auto roll(X&& x, const RollOptions& options) {
  using namespace detail;
  const Dims& shifts = options.shifts;
  const Dims& dims = options.dims;
  const Shape shape = x.shape();
  const Dims along = dims.empty() ? Dims{0} : dims;
  if (shifts.size() != along.size())
    fail("roll", "the shifts ", shifts, " and dimensions ", dims, " differ in length");
  auto result = convert_to<ContainerFor<ElementOf<X>, X>>(WEFT_FORWARD(x));
  if (dims.empty()) result = flatten(result);
  for (Int i = 0; i < rank_of(along); ++i) {
    const Int size = result.shape()[wrap_dim("roll", along[i], result.dim())];
    const Int cut = size == 0 ? 0 : (size - shifts[i] % size) % size;
    result = cat({slice(result, along[i], cut), slice(result, along[i], 0, cut)}, along[i]);
  }
  return view(std::move(result), shape);
}

template <std::convertible_to<Dims> S = detail::IntegerList,
          std::convertible_to<Dims> D = detail::IntegerList>
auto roll(Operand auto&& x, const S& shifts, const D& dims = {}) {
  return roll(WEFT_FORWARD(x), RollOptions{.shifts = shifts, .dims = dims});
}

template <std::convertible_to<Dims> S = detail::IntegerList>
auto roll(Operand auto&& x, const S& shifts, const DimsOptions& options) {
  return roll(WEFT_FORWARD(x), shifts, options.dims);
}

/// Repeats each slice along `dim`, or without `dim` each element, `repeats` times in a row.
/// `repeats` is one number, or a vector with a number for each slice.
template <class R>
  requires(Operand<R> || detail::Integer<std::remove_cvref_t<R>>)
auto repeat_interleave(Operand auto&& x, R&& repeats, detail::OptionalInteger dim = none) {
  using namespace detail;
  const char* name = "repeat_interleave";
  const Shape shape = dim ? x.shape() : Shape{x.numel()};
  const auto whole = reshape(as_container(name, WEFT_FORWARD(x)), shape);
  const Int d = wrap_dim(name, dim.value_or(0), whole.dim());
  const Int size = whole.size(d);
  const Tensor<Int> counts = index_values(name, copy_as<Tensor<ElementOf<R>>>(repeats));
  if (counts.dim() > 1 || (counts.numel() != 1 && counts.numel() != size)) {
    fail(name, "repeats of shape ", counts.shape(), " do not fit dimension ", d, " of shape ",
         whole.shape());
  }
  for (const Int count : view_of(counts)) {
    if (count < 0 || count > max_elements) fail(name, "cannot repeat ", count, " times");
  }
  const auto count = [&](Int i) { return data_of(counts)[counts.numel() == 1 ? 0 : i]; };
  Int total = 0;
  for (Int i = 0; i < size && total < max_elements; ++i) total += count(i);
  Tensor<Int> positions = allocate_tensor<Int>(name, total);
  Int* next = data_of(positions);
  for (Int i = 0; i < size; ++i) next = std::fill_n(next, count(i), i);
  return take_from(whole, {name, whole.shape(), {d, d + 1}, std::move(positions)});
}
WEFT_DIM_BY_NAME(repeat_interleave)

/// Rearranges [..., c * k * k, h, w] into [..., c, h * k, w * k].
auto pixel_shuffle(Operand auto&& x, std::int64_t k) {
  return detail::to_space("pixel_shuffle", WEFT_FORWARD(x), k, true);
}

/// The inverse of `pixel_shuffle`.
auto pixel_unshuffle(Operand auto&& x, std::int64_t k) {
  return detail::to_depth("pixel_unshuffle", WEFT_FORWARD(x), k, true);
}

/// ONNX's form of `pixel_shuffle`, in which by default the channel varies fastest.
auto depth_to_space(Operand auto&& x, std::int64_t k, const DepthToSpaceOptions& options = {}) {
  const int mode = detail::choice_of("depth_to_space", "mode", options.mode, {"DCR", "CRD"});
  return detail::to_space("depth_to_space", WEFT_FORWARD(x), k, mode == 1);
}

/// The inverse of `depth_to_space` in its default mode.
auto space_to_depth(Operand auto&& x, std::int64_t k) {
  return detail::to_depth("space_to_depth", WEFT_FORWARD(x), k, false);
}

}  // namespace weft::inline WEFT_TARGET
