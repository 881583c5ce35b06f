// Reading and writing by one tensor of indices, of any integer type.
//
// Each function that ends in `_` writes into `x`, and is also a member; its namesake gives a copy.
// Of values that go to one place the last stays, or all are added, in order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "weft/ops/index/places.hpp"
#include "weft/ops/pointwise/compare.hpp"
#include "weft/ops/shape/parts.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `one_hot`.
struct OneHotOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger num_classes = -1;
};

namespace detail {

/// The places of the slices along `dim` that a vector of indices names. A 0-d tensor counts as
/// having one slice.
Places slices_at(const char* operation, const Shape& shape, Int dim, auto&& index,
                 Negative negative) {
  const Int d = wrap_dim_or_scalar(operation, dim, rank_of(shape));
  const Range dims{d, std::min(d + 1, rank_of(shape))};
  const auto positions = index_values(operation, WEFT_FORWARD(index));
  if (positions.dim() > 1)
    fail(operation, "indices of shape ", positions.shape(), " are no vector");
  wrap_indices(operation, positions, shape, dims, negative);
  if (shape.empty() && positions.numel() != 1)
    fail(operation, "a 0-d tensor takes one index, not ", positions.numel());
  return {operation, shape, dims,
          view(positions, shape.empty() ? Shape{} : Shape{positions.numel()})};
}

/// The places that `gather` and `scatter` use. Each index names the element at its own coordinates,
/// except along `dim`, where the coordinate is the value of the index.
Places elements_at(const char* operation, const Shape& source, Int dim, auto&& index,
                   Negative negative = Negative::refused) {
  const Tensor<Int> positions = index_values(operation, WEFT_FORWARD(index));
  const Layout dense = Layout::dense(operation, with_rank(source, 1));
  const Int d = wrap_dim(operation, dim, dense.rank());
  const Shape shape = with_rank(positions.shape(), 1);
  bool fits = rank_of(shape) == dense.rank();
  for (Int e = 0; fits && e < dense.rank(); ++e) fits = e == d || shape[e] <= dense.size(e);
  if (!fits && positions.numel() > 0) {
    fail(operation, "indices of shape ", positions.shape(), " do not fit shape ", source,
         " across dimension ", d);
  }
  if (positions.numel() > 0) {
    wrap_indices(operation, positions, dense.shape(), {d, d + 1}, negative);
    Strides strides = dense.strides();
    const Int stride = std::exchange(strides[d], 0);
    const Layout rows = part_of({shape, strides, 0}, {0, dense.rank() - 1});
    const Int width = shape[-1];
    const Int step = strides[-1];
    Int* position = data_of(positions);
    for (Int r = 0; r < rows.numel(); ++r, position += width) {
      const Int start = rows.position_of(r);
      for (Int c = 0; c < width; ++c) position[c] = start + c * step + position[c] * stride;
    }
  }
  return {operation, source, {0, rank_of(source)}, positions};
}

/// The places of the elements whose row-major positions are `index`.
Places elements_numbered(const char* operation, const Shape& shape, auto&& index) {
  Places places{
      operation, shape, {0, rank_of(shape)}, index_values(operation, WEFT_FORWARD(index))};
  wrap_indices(operation, places.positions, shape, places.dims, Negative::wraps);
  return places;
}

/// Checks that `values` have one slice for each of the places. They do not broadcast.
inline void require_slices(const Places& places, const Shape& values) {
  if (with_rank(values, 1) != with_rank(places.shape(), 1))
    fail(places.operation, "values of shape ", values, " do not fit the slices of shape ",
         places.shape());
}

void put_slices(auto&& x, const Places& places, auto&& values, PutMode how) {
  require_slices(places, values.shape());
  put_into(WEFT_FORWARD(x), places, WEFT_FORWARD(values), how);
}

/// The leading part of `values` that has the shape of the indices.
auto leading_part(const Places& places, auto&& values) {
  const Shape shape = with_rank(places.shape(), 1);
  const Shape given = with_rank(values.shape(), 1);
  const bool any = places.positions.numel() > 0;
  if (any && (given.size() != shape.size() || !std::equal(shape.begin(), shape.end(), given.begin(),
                                                          [](Int a, Int b) { return a <= b; }))) {
    fail(places.operation, "values of shape ", values.shape(), " do not cover indices of shape ",
         places.shape());
  }
  return restride(places.operation, WEFT_FORWARD(values), [&](const Layout& layout) {
    if (!any) return Layout::dense(places.operation, shape);
    return layout.rank() == 0 ? layout : Layout(shape, layout.strides(), layout.offset());
  });
}

/// Writes a scalar to all the places, or the `leading_part` of `values`.
template <class X, class V>
void put_elements(X&& x, const Places& places, V&& values, PutMode how) {
  if constexpr (Scalar<V>) {
    put_into(WEFT_FORWARD(x), places, convert_scalar<ElementOf<X>>(values), how);
  } else if (places.positions.numel() > 0) {
    put_into(WEFT_FORWARD(x), places, leading_part(places, WEFT_FORWARD(values)), how);
  }
}

}  // namespace detail

/// The slices along `dim` that the vector `index` names.
auto index_select(Operand auto&& x, std::int64_t dim, Operand auto&& index) {
  using namespace detail;
  const auto whole = as_container("index_select", WEFT_FORWARD(x));
  return take_from(
      whole, slices_at("index_select", whole.shape(), dim, WEFT_FORWARD(index), Negative::refused));
}

/// `result(i, j) = x(i, index(i, j))` for `dim` 1, and so on.
auto gather(Operand auto&& x, std::int64_t dim, Operand auto&& index) {
  using namespace detail;
  const auto whole = as_container("gather", WEFT_FORWARD(x));
  return take_from(whole, elements_at("gather", whole.shape(), dim, WEFT_FORWARD(index)));
}

/// The elements whose row-major positions are `index`, in its shape.
auto take(Operand auto&& x, Operand auto&& index) {
  using namespace detail;
  const auto whole = as_container("take", WEFT_FORWARD(x));
  return take_from(whole, elements_numbered("take", whole.shape(), WEFT_FORWARD(index)));
}

/// `gather`, where `x` and `index` broadcast in the other dimensions, and indices may be negative.
auto take_along_dim(Operand auto&& x, Operand auto&& index, std::int64_t dim) {
  using namespace detail;
  Shape shape = x.shape();
  Shape other = index.shape();
  const Int d = wrap_dim("take_along_dim", dim, rank_of(shape));
  const bool same_rank = other.size() == shape.size();
  if (same_rank) other[d] = shape[d];
  if (!same_rank || !broadcast_into(shape, other)) {
    fail("take_along_dim", "indices of shape ", index.shape(), " do not fit shape ", x.shape());
  }
  other = shape;
  other[d] = index.size(d);
  return take_from(
      as_container("take_along_dim", expand(WEFT_FORWARD(x), shape)),
      elements_at("take_along_dim", shape, d, expand(WEFT_FORWARD(index), other), Negative::wraps));
}
WEFT_DIM_BY_NAME(take_along_dim)

/// Without a dimension, both are flattened.
auto take_along_dim(Operand auto&& x, Operand auto&& index) {
  return take_along_dim(flatten(WEFT_FORWARD(x)), flatten(WEFT_FORWARD(index)), 0);
}

/// Adds the slices of `values` along `dim` to the slices of `x` that `index` names.
void index_add_(Operand auto&& x, std::int64_t dim, Operand auto&& index, Operand auto&& values) {
  using namespace detail;
  put_slices(WEFT_FORWARD(x),
             slices_at("index_add", x.shape(), dim, WEFT_FORWARD(index), Negative::refused),
             WEFT_FORWARD(values), PutMode::adds);
}

/// Copies the slices of `values` along `dim` to the slices of `x` that `index` names.
void index_copy_(Operand auto&& x, std::int64_t dim, Operand auto&& index, Operand auto&& values) {
  using namespace detail;
  put_slices(WEFT_FORWARD(x),
             slices_at("index_copy", x.shape(), dim, WEFT_FORWARD(index), Negative::refused),
             WEFT_FORWARD(values), PutMode::replaces);
}

/// Fills the slices along `dim` that `index` names with a scalar, or the value of a 0-d tensor.
template <Operand X>
void index_fill_(X&& x, std::int64_t dim, Operand auto&& index, auto&& value) {
  using namespace detail;
  put_into(WEFT_FORWARD(x),
           slices_at("index_fill", x.shape(), dim, WEFT_FORWARD(index), Negative::wraps),
           as_type<ElementOf<X>>(WEFT_FORWARD(value)), PutMode::replaces);
}

/// `x(i, index(i, j)) = values(i, j)` for `dim` 1, and so on. `values` may be a scalar.
void scatter_(Operand auto&& x, std::int64_t dim, Operand auto&& index, auto&& values) {
  using namespace detail;
  put_elements(WEFT_FORWARD(x), elements_at("scatter", x.shape(), dim, WEFT_FORWARD(index)),
               WEFT_FORWARD(values), PutMode::replaces);
}

/// `x(i, index(i, j)) += values(i, j)` for `dim` 1, and so on. `values` may be a scalar.
void scatter_add_(Operand auto&& x, std::int64_t dim, Operand auto&& index, auto&& values) {
  using namespace detail;
  put_elements(WEFT_FORWARD(x), elements_at("scatter_add", x.shape(), dim, WEFT_FORWARD(index)),
               WEFT_FORWARD(values), PutMode::adds);
}

#define WEFT_ON_A_COPY(name)                                                        \
  template <class V>                                                                \
  auto name(Operand auto&& x, std::int64_t dim, Operand auto&& index, V&& values) { \
    auto result = detail::copy_for<V>(#name, WEFT_FORWARD(x));                      \
    name##_(result, dim, WEFT_FORWARD(index), WEFT_FORWARD(values));                \
    return result;                                                                  \
  }

/// A copy of `x` to which `index_add_` has been applied.
WEFT_ON_A_COPY(index_add)
/// A copy of `x` to which `index_copy_` has been applied.
WEFT_ON_A_COPY(index_copy)
/// A copy of `x` to which `index_fill_` has been applied.
WEFT_ON_A_COPY(index_fill)
/// A copy of `x` to which `scatter_` has been applied.
WEFT_ON_A_COPY(scatter)
/// A copy of `x` to which `scatter_add_` has been applied.
WEFT_ON_A_COPY(scatter_add)

#undef WEFT_ON_A_COPY

/// `index_add_` and `index_add` of alpha times the values.
template <Operand V>
void index_add_(Operand auto&& x, std::int64_t dim, Operand auto&& index, V&& values,
                const AlphaOptions& options) {
  index_add_(WEFT_FORWARD(x), dim, WEFT_FORWARD(index),
             add(detail::ElementOf<V>{}, WEFT_FORWARD(values), options));
}

template <Operand V>
auto index_add(Operand auto&& x, std::int64_t dim, Operand auto&& index, V&& values,
               const AlphaOptions& options) {
  return index_add(WEFT_FORWARD(x), dim, WEFT_FORWARD(index),
                   add(detail::ElementOf<V>{}, WEFT_FORWARD(values), options));
}

/// For each integer in `x`, a row of `num_classes` that is 1 at that position and 0 elsewhere. By
/// default `num_classes` is the greatest integer plus 1.
Tensor<std::int64_t> one_hot(Operand auto&& x, std::int64_t num_classes = -1) {
  using namespace detail;
  const auto classes = index_values("one_hot", WEFT_FORWARD(x));
  if (num_classes == -1) {
    if (classes.numel() == 0)
      fail("one_hot", "there are no elements to tell the number of classes from");
    const View each = view_of(classes);
    num_classes = std::clamp<Int>(*std::max_element(each.begin(), each.end()), 0, max_elements) + 1;
  }
  Shape shape = classes.shape();
  shape.push_back(num_classes);
  Tensor<Int> result = filled<Int>("one_hot", shape, 0);
  put_elements(result, elements_at("one_hot", shape, -1, unsqueeze(classes, -1)), 1,
               PutMode::replaces);
  return result;
}
WEFT_BY_NAME(one_hot, OneHotOptions, num_classes)

}  // namespace weft::inline WEFT_TARGET
