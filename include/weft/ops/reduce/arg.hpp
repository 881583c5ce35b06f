// The positions of the greatest and the least elements. The first of equals wins, and a NaN wins
// over any number.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "weft/ops/index/gather.hpp"
#include "weft/ops/reduce/extremum.hpp"

namespace weft::inline WEFT_TARGET {

/// Selected elements, and their positions along the dimension that they were selected from.
template <class X>
struct ValuesAndIndices {
  X values;
  Tensor<std::int64_t> indices;
};

namespace detail {

/// The column of the extremum of each row of a contiguous matrix.
template <class Reduction, class T>
Tensor<Int> extreme_columns(const char* operation, const Tensor<T>& rows) {
  const Tensor<T> best = extremum_over<Reduction>(rows, {operation, rows.shape(), 1, false});
  const Int width = rows.size(1);
  return generate<Int>(operation, rows.size(0), [&](Int r) {
    const T* row = data_of(rows) + r * width;
    const T wanted = data_of(best)[r];
    const T* last = row + width - 1;  // a position even if -ffast-math has lost a NaN
    if (!simd::is_nan(wanted)) return std::find(row, last, wanted) - row;
    return std::find_if(row, last, [](T x) { return simd::is_nan(x); }) - row;
  });
}

template <class Reduction>
Tensor<Int> arg_over(const auto& x, const Reduced& reduced) {
  reduced.require_terms();
  return view(extreme_columns<Reduction>(reduced.operation, rows_of_terms(detached(x), reduced)),
              reduced.result);
}

/// Reduces by picking one term for each result. `choose(rows)` gets a row of terms for each result,
/// and gives the column to pick. Only that term gets a derivative.
auto pick_terms(auto&& x, const Reduced& reduced, const auto& choose) {
  require_fresh(reduced.operation, WEFT_FORWARD(x));
  reduced.require_terms();
  const auto rows = rows_of_terms(attach_to_graph(x), reduced);
  const auto columns = choose(detached(rows));
  auto values = view(weft::gather(rows, 1, view(columns, {reduced.count(), 1})), reduced.result);
  return ValuesAndIndices<decltype(values)>{std::move(values), view(columns, reduced.result)};
}

template <class Reduction>
auto extremum_and_index(auto&& x, const Reduced& reduced) {
  return pick_terms(WEFT_FORWARD(x), reduced, [&](const auto& rows) {
    return extreme_columns<Reduction>(reduced.operation, rows);
  });
}

}  // namespace detail

/// The position of the greatest element along `dim`, or among all in row-major order.
WEFT_REDUCTION(argmax, arg_over<Greatest>)

/// The position of the least element along `dim`, or among all in row-major order.
WEFT_REDUCTION(argmin, arg_over<Least>)

#define WEFT_PICK(name, ...)                                                                     \
  auto name(Operand auto&& x, detail::OneDim auto dim, const ReduceOptions& options = {}) {      \
    using namespace detail;                                                                      \
    const Dims along{Int(dim)};                                                                  \
    const Reduced reduced(#name, x.shape(), either(#name, along, options.dim), options.keepdim); \
    return __VA_ARGS__;                                                                          \
  }                                                                                              \
  auto name(Operand auto&& x, const ReduceOptions& options) {                                    \
    if (options.dim.size() != 1) detail::fail(#name, "give one dimension, not ", options.dim);   \
    return name(WEFT_FORWARD(x), options.dim[0], {.keepdim = options.keepdim});                  \
  }

/// `[values, indices]` of the greatest elements along `dim`.
WEFT_PICK(max, extremum_and_index<Greatest>(WEFT_FORWARD(x), reduced))

/// `[values, indices]` of the least elements along `dim`.
WEFT_PICK(min, extremum_and_index<Least>(WEFT_FORWARD(x), reduced))

/// 1 at the `argmax` along `dim`, and 0 elsewhere.
template <Operand X>
Tensor<detail::ElementOf<X>> hardmax(X&& x, std::int64_t dim) {
  auto result = zeros_like(x);
  if (result.numel() > 0) scatter_(result, dim, argmax(WEFT_FORWARD(x), dim, {.keepdim = true}), 1);
  return result;
}
WEFT_BY_NAME(hardmax, DimOptions, dim)

}  // namespace weft::inline WEFT_TARGET
