// Finding values among sorted ones, and counting those that are equal.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "weft/ops/reduce/sort.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `searchsorted` and `bucketize`.
struct SearchOptions {
  detail::NamedOnly named_only = {};
  bool right = false;          ///< whether a value goes after those that it equals
  std::string_view side = {};  ///< the same as a word: "left" or "right"
};

/// The options of `isin`.
struct IsinOptions {
  detail::NamedOnly named_only = {};
  bool assume_unique = false;  ///< has no effect
  bool invert = false;
};

/// The options of `unique` and `unique_consecutive`.
struct UniqueOptions {
  detail::NamedOnly named_only = {};
  detail::OptionalInteger dim = none;  ///< to compare the slices along it, instead of the elements
};

/// The options of `bincount`.
struct BincountOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger minlength = 0;
};

/// The result of `unique` and `unique_consecutive`.
template <class X>
struct UniqueResult {
  X values;
  Tensor<std::int64_t> inverse;  ///< each input element's position among the values
  Tensor<std::int64_t> counts;   ///< for each value, how often it occurs
};

namespace detail {

template <class S, class X>
Tensor<Int> search(const char* operation, S&& sorted, X&& x, const SearchOptions& options) {
  const bool right = options.side.empty()
                         ? options.right
                         : choice_of(operation, "side", options.side, {"left", "right"}) == 1;
  if (options.right && !right) fail(operation, "side is \"left\", but right is true");
  using T = CommonElement<S, X>;
  const Tensor<T> rows = dense_values<T>(operation, WEFT_FORWARD(sorted));
  const Tensor<T> values = dense_values<T>(operation, WEFT_FORWARD(x));
  const Shape& shape = rows.shape();
  const bool batched = rows.dim() > 1 && values.dim() == rows.dim() &&
                       std::equal(shape.begin(), shape.end() - 1, values.shape().begin());
  if (rows.dim() != 1 && !batched) {
    fail(operation, "sorted rows of shape ", shape, " do not fit values of shape ", values.shape());
  }
  const Int width = shape[-1];
  const Int each = batched ? values.size(-1) : values.numel();
  const auto place = [&](Int i) {
    const T* row = data_of(rows) + i / each * width;
    const std::uint64_t key = rank_key(data_of(values)[i]);
    return std::partition_point(
               row, row + width,
               [&](T y) { return right ? rank_key(y) <= key : rank_key(y) < key; }) -
           row;
  };
  Tensor<Int> places = allocate_tensor<Int>(operation, values.shape());
  parallel_for(values.numel(), 32 * values.numel(), [&](Range some) {
    for (Int i = some.begin; i < some.end; ++i) data_of(places)[i] = place(i);
  });
  return places;
}

/// Finds the runs of equal rows in a contiguous matrix, after sorting the rows if `sorts` is set.
/// The `values` of the result are the index of each run's first row. NaN equals nothing.
template <class T>
UniqueResult<Tensor<Int>> runs_of(const char* operation, const Tensor<T>& rows, bool sorts) {
  const Int count = rows.size(0);
  const Int width = rows.size(1);
  const auto row = [data = data_of(rows), width](Int r) { return data + r * width; };
  using Indices = Deferred<Tensor<Int>, T>;
  Indices order = arange<ElementOf<Indices>>(count);
  if (sorts && width == 1) {
    order = ranked_columns(operation, view(rows, {1, count}), {0, count}, false);
  } else if (sorts) {
    std::sort(data_of(order), data_of(order) + count, [&](Int a, Int b) {
      const auto same = [](T x, T y) { return rank_key(x) == rank_key(y); };
      const auto [x, y] = std::mismatch(row(a), row(a + 1), row(b), same);
      return x == row(a + 1) ? a < b : rank_key(*x) < rank_key(*y);
    });
  }

  const Tensor<Int> inverse = empty<Int>(count);
  const Indices counts = zeros<Int>(count);
  Int* firsts = data_of(order);  // overwrites the order behind the place that is read
  Int runs = 0;
  for (Int i = 0; i < count; ++i) {
    const Int r = data_of(order)[i];
    if (runs == 0 || !std::equal(row(r), row(r + 1), row(firsts[runs - 1]))) firsts[runs++] = r;
    data_of(inverse)[r] = runs - 1;
    ++data_of(counts)[runs - 1];
  }
  return {narrow(flatten(order), 0, 0, runs), inverse, clone(narrow(counts, 0, 0, runs))};
}

auto distinct(const char* operation, auto&& x, OptionalInteger dim, bool sorts) {
  const Shape shape = x.shape();
  const auto whole = reshape(as_container(operation, WEFT_FORWARD(x)),
                             dim ? shape : Shape{Layout::dense(operation, shape).numel()});
  const Int d = wrap_dim(operation, dim.value_or(0), whole.dim());
  const Int count = whole.size(d);
  const auto rows = view(contiguous(movedim(detached(whole), d, 0)),
                         {count, count == 0 ? 0 : whole.numel() / count});
  const auto [firsts, inverse, counts] = runs_of(operation, rows, sorts);
  auto values = index_select(whole, d, firsts);
  return UniqueResult<decltype(values)>{std::move(values), dim ? inverse : view(inverse, shape),
                                        counts};
}

/// The `weights` added up in the bins that `x` names.
template <class W>
auto binned(auto&& x, W&& weights, Int minlength) {
  const auto bins = index_values("bincount", WEFT_FORWARD(x));
  if (bins.dim() != 1 || (weights.dim() > 0 && weights.shape() != bins.shape())) {
    fail("bincount", "shape ", bins.shape(), " is not a vector with one weight for each element");
  }
  if (minlength < 0) fail("bincount", "minlength ", minlength, " is negative");
  Int length = minlength;
  for (const Int bin : view_of(bins)) {
    if (bin < 0 || bin >= max_elements) fail("bincount", "there is no bin ", bin);
    length = std::max(length, bin + 1);
  }
  return index_add(filled<ElementOf<W>>("bincount", length, 0), 0, bins,
                   expand(WEFT_FORWARD(weights), bins.shape()));
}

}  // namespace detail

/// The position at which each of `values` would be inserted into the last dimension of `sorted`.
/// That is a single row, or has one row for each row of `values`.
template <class X>
  requires(Operand<X> || detail::Scalar<X>)
Tensor<std::int64_t> searchsorted(Operand auto&& sorted, X&& values,
                                  const SearchOptions& options = {}) {
  return detail::search("searchsorted", WEFT_FORWARD(sorted), WEFT_FORWARD(values), options);
}

/// The same for rows that are not in order, given the indices that would sort them.
template <class X>
  requires(Operand<X> || detail::Scalar<X>)
Tensor<std::int64_t> searchsorted(Operand auto&& rows, X&& values, Operand auto&& sorter,
                                  const SearchOptions& options = {}) {
  using namespace detail;
  const char* name = "searchsorted";
  if (sorter.shape() != rows.shape())
    fail(name, "a sorter of shape ", sorter.shape(), " does not fit shape ", rows.shape());
  const auto whole = detached(as_container(name, WEFT_FORWARD(rows)));
  return search(name, take_from(whole, elements_at(name, whole.shape(), -1, WEFT_FORWARD(sorter))),
                WEFT_FORWARD(values), options);
}

/// Whether each of `elements` equals any of `test_elements`. Either may be a scalar.
template <class X, class Y>
  requires((Operand<X> && (Operand<Y> || detail::Scalar<Y>)) || (detail::Scalar<X> && Operand<Y>))
Tensor<bool> isin(X&& elements, Y&& test_elements, const IsinOptions& options = {}) {
  using namespace detail;
  using T = CommonElement<X, Y>;
  const Tensor<T> values = dense_values<T>("isin", WEFT_FORWARD(elements));
  const Tensor<T> sorted =
      sort(flatten(dense_values<T>("isin", WEFT_FORWARD(test_elements)))).values;
  if (sorted.numel() == 0) return full_like<bool>(values, options.invert);
  return (take(sorted, clamp_max(search("isin", sorted, values, {}), sorted.numel() - 1)) ==
          values) != options.invert;
}

/// `searchsorted(boundaries, values)`, for a vector of `boundaries`.
template <class X>
  requires(Operand<X> || detail::Scalar<X>)
Tensor<std::int64_t> bucketize(X&& values, Operand auto&& boundaries,
                               const SearchOptions& options = {}) {
  if (boundaries.dim() != 1)
    detail::fail("bucketize", "boundaries of shape ", boundaries.shape(), " are no vector");
  return detail::search("bucketize", WEFT_FORWARD(boundaries), WEFT_FORWARD(values), options);
}

/// `[values, inverse, counts]` of the distinct elements, in ascending order.
auto unique(Operand auto&& x, const UniqueOptions& options = {}) {
  return detail::distinct("unique", WEFT_FORWARD(x), options.dim, true);
}

/// `[values, inverse, counts]` of the runs of equal neighbours, in the order in which they occur.
auto unique_consecutive(Operand auto&& x, const UniqueOptions& options = {}) {
  return detail::distinct("unique_consecutive", WEFT_FORWARD(x), options.dim, false);
}

/// How often each of 0, 1, ... occurs in a vector of integers.
Tensor<std::int64_t> bincount(Operand auto&& x, const BincountOptions& options = {}) {
  return detail::binned(WEFT_FORWARD(x), ones<std::int64_t>({}), options.minlength);
}

/// The sum of the weights of each of 0, 1, ... in a vector of integers. The result is `float` for
/// `float` weights, and otherwise `double`.
template <Operand W>
auto bincount(Operand auto&& x, W&& weights, const BincountOptions& options = {}) {
  using namespace detail;
  using T = std::conditional_t<std::same_as<ElementOf<W>, float>, float, double>;
  if (weights.dim() != 1) fail("bincount", "weights of shape ", weights.shape(), " are no vector");
  return binned(WEFT_FORWARD(x), as_type<T>(as_container("bincount", WEFT_FORWARD(weights))),
                options.minlength);
}

}  // namespace weft::inline WEFT_TARGET
