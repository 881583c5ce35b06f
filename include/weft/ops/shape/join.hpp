// Operations on a list of tensors. Their element types promote to one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <memory_resource>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "weft/ops/containers.hpp"
#include "weft/ops/shape/list.hpp"
#include "weft/ops/shape/parts.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `cat` and `stack`.
struct JoinOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger dim = 0;
  detail::NumPyName axis = {};
};

/// The options of `meshgrid`.
struct MeshgridOptions {
  detail::NamedOnly named_only = {};
  std::string_view indexing = "ij";  ///< or "xy", which exchanges the first two dimensions
};

namespace detail {

/// Lays the tensors end to end along `dim`. `as_part(shape)` gives the shape that a tensor takes in
/// the result, which may have more dimensions of size 1, or `none` to leave the tensor out.
template <class List>
auto join(const char* operation, const List& list, Int dim, const auto& as_part) {
  std::optional<Shape> shape;
  Int count = 0;
  Int length = 0;
  for_each_of(list, [&](const auto& x) {
    require_fresh(operation, x);
    ++count;
    const std::optional<Shape> part = as_part(x.shape());
    if (!part) return;
    if (part->empty())
      fail(operation, "0-d tensors have no dimension to be joined along; use stack");
    if (!shape) shape = part;
    const Int d = wrap_dim(operation, dim, rank_of(*shape));
    if (part->size() == shape->size()) (*shape)[d] = (*part)[d];
    if (part != shape)
      fail(operation, "tensor ", count - 1, ", of shape ", x.shape(),
           ", does not fit those before it");
    length = std::min(length + (*part)[d], max_elements);
  });
  if (count == 0) fail(operation, "the list is empty");
  if (shape) (*shape)[dim] = length;

  auto result = uninitialized<CommonContainer<List>>(operation, shape.value_or(Shape{0}));
  Int start = 0;
  for_each_of(list, [&](const auto& x) {
    const std::optional<Shape> part = as_part(x.shape());
    if (!part) return;
    Internals::write(view(narrow(result, dim, start, (*part)[dim]), x.shape()), operation, x);
    start += (*part)[dim];
  });
  return result;
}

/// Views each tensor `i` in the shape `as_part(i, its shape)`, and broadcasts them all together.
template <class List>
auto broadcast_list(const char* operation, const List& list, const auto& as_part) {
  std::pmr::vector<CommonContainer<List>> parts(current_resource());
  Int count = 0;
  for_each_of(list, [&](const auto& /*x*/) { ++count; });
  reserve(operation, parts, count);

  Shape shape;
  for_each_of(list, [&](const auto& x) {
    const Shape own = as_part(std::ssize(parts), x.shape());
    if (!broadcast_into(shape, own))
      fail(operation, "shapes ", shape, " and ", own, " do not broadcast");
    parts.push_back(view(convert_to<CommonContainer<List>>(x), own));
  });
  for (auto& part : parts) part = expand(part, shape);
  return parts;
}

}  // namespace detail

/// The tensors end to end along `dim`. Those of shape [0] are left out, as in PyTorch.
template <detail::OperandList List>
auto cat(const List& list, const JoinOptions& options = {}) {
  return detail::join("cat", list, options.dim, [](const Shape& shape) {
    return shape == Shape{0} ? none : std::optional(shape);
  });
}

/// The tensors, which have one shape, as the slices along a new dimension `dim`.
template <detail::OperandList List>
auto stack(const List& list, const JoinOptions& options = {}) {
  return detail::join("stack", list, options.dim, [&](const Shape& shape) {
    const std::int64_t d = detail::wrap_dim("stack", options.dim, detail::rank_of(shape) + 1);
    return detail::splice(shape, {d, d}, 1);
  });
}

/// Views of the tensors in the shape that they all broadcast to.
template <detail::OperandList List>
auto broadcast_tensors(const List& list) {
  return detail::broadcast_list("broadcast_tensors", list,
                                [](std::int64_t /*i*/, const Shape& shape) { return shape; });
}

/// The shape that all of these broadcast to. Each is a `Shape`, or a range of integers.
template <std::convertible_to<Shape>... S>
Shape broadcast_shapes(const Shape& first, const Shape& second = {}, const Shape& third = {},
                       const S&... rest) {
  Shape shape;
  for (const Shape& own : {first, second, third, Shape(rest)...}) {
    if (std::any_of(own.begin(), own.end(), [](std::int64_t size) { return size < 0; }) ||
        !detail::broadcast_into(shape, own))
      detail::fail("broadcast_shapes", "shapes ", shape, " and ", own, " do not broadcast");
  }
  return shape;
}

/// Views of the vectors, each broadcast over a grid that has one dimension for each vector.
template <detail::OperandList List>
auto meshgrid(const List& list, const MeshgridOptions& options = {}) {
  using namespace detail;
  const bool xy = choice_of("meshgrid", "indexing", options.indexing, {"ij", "xy"}) == 1;
  Int rank = 0;
  for_each_of(list, [&](const auto& /*x*/) { ++rank; });
  return broadcast_list("meshgrid", list, [&](Int i, const Shape& shape) {
    if (shape.size() > 1) fail("meshgrid", "shape ", shape, " is no vector");
    return line_along(xy && i < 2 && rank > 1 ? 1 - i : i, rank, shape.empty() ? 1 : shape[0]);
  });
}

// The overloads that take a list in braces, or `dim` by position.
#define WEFT_JOIN(name)                                                       \
  template <Operand X>                                                        \
  auto name(std::initializer_list<X> list, const JoinOptions& options = {}) { \
    return name(std::span(list), options);                                    \
  }                                                                           \
  template <Operand X>                                                        \
  auto name(std::initializer_list<X> list, detail::OneDim auto dim) {         \
    return name(std::span(list), {.dim = detail::Int(dim)});                  \
  }                                                                           \
  auto name(const detail::OperandList auto& list, detail::OneDim auto dim) {  \
    return name(list, {.dim = detail::Int(dim)});                             \
  }                                                                           \
  WEFT_REFUSE_MIXED_BRACES(name, ...)                                         \
  WEFT_REFUSE_MIXED_BRACES(name, const JoinOptions&)

WEFT_JOIN(cat)
WEFT_JOIN(stack)

#undef WEFT_JOIN

template <Operand X>
auto broadcast_tensors(std::initializer_list<X> list) {
  return broadcast_tensors(std::span(list));
}

template <Operand X>
auto meshgrid(std::initializer_list<X> list, const MeshgridOptions& options = {}) {
  return meshgrid(std::span(list), options);
}

WEFT_REFUSE_MIXED_BRACES(broadcast_tensors, ...)
WEFT_REFUSE_MIXED_BRACES(meshgrid, const MeshgridOptions& = {})

}  // namespace weft::inline WEFT_TARGET
