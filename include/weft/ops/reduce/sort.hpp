// Sorting, and selecting elements by rank. Sorting is stable, NaN ranks above everything, and
// -0 equals 0.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/ops/reduce/arg.hpp"
#include "weft/ops/reduce/logical.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `sort` and `argsort`.
struct SortOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger dim = -1;
  bool descending = false;
  bool stable = false;  ///< has no effect, since sorting is always stable
};

/// The options of `topk`.
struct TopkOptions {
  detail::NamedOnly named_only = {};
  detail::OptionalInteger k = none;  ///< if it is not given by position
  detail::AnyInteger dim = -1;
  bool largest = true;
  bool sorted = true;  ///< has no effect, since the results are always sorted
};

namespace detail {

/// A key for `x`: unsigned integers that compare in the order in which their numbers sort.
template <class T>
constexpr std::uint64_t rank_key(T x) {
  static_assert(!Complex<T>, "weft: complex numbers have no order; take abs()");
  constexpr std::uint64_t top = std::uint64_t{1} << 63;
  if constexpr (std::integral<T>) {
    return static_cast<std::uint64_t>(x) ^ (std::is_signed_v<T> ? top : 0);
  } else {
    const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(x));
    return simd::is_nan(x) ? ~std::uint64_t{0} : bits >= top ? top - (bits - top) : top + bits;
  }
}

/// Sorts distinct entries. With threads, it first halves them by rank until each thread has a part.
template <class Entry>
void sort_distinct(Entry* entries, Int count) {
  const Int cost = 32 * count;
  const auto parts =
      static_cast<Int>(std::bit_floor(static_cast<std::uint64_t>(threads_for(cost))));
  const auto start = [&](Int part) { return entries + portion(count, parts, part).begin; };
  for (Int step = parts; step > 0; step /= 2) {
    parallel_for(parts / step, cost, [&](Range some) {
      for (Int i = some.begin * step; i < some.end * step; i += step) {
        step == 1 ? std::sort(start(i), start(i + 1))
                  : std::nth_element(start(i), start(i + step / 2), start(i + step));
      }
    });
  }
}

/// For each row of a contiguous matrix, the columns that have the `wanted` ranks.
template <class T>
Tensor<Int> ranked_columns(const char* operation, const Tensor<T>& rows, Range wanted,
                           bool descending) {
  using Entry = std::pair<std::uint64_t, Deferred<Int, T>>;
  const Int width = rows.size(1);
  Tensor<Int> columns = allocate_tensor<Int>(operation, {rows.size(0), wanted.size()});
  if (columns.numel() == 0) return columns;
  parallel_for_items(rows.size(0), 16 * rows.numel(), [&](Range some) {
    Scratch<4096> scratch;
    auto* entries = scratch.take<Entry>(width);
    for (Int r = some.begin; r < some.end; ++r) {
      const T* row = data_of(rows) + r * width;
      for (Int c = 0; c < width; ++c)
        entries[c] = {descending ? ~rank_key(row[c]) : rank_key(row[c]), c};
      if (wanted.end < width) std::nth_element(entries, entries + wanted.end, entries + width);
      if (wanted.begin > 0) std::nth_element(entries, entries + wanted.begin, entries + wanted.end);
      Entry* const first = entries + wanted.begin;
      width < 1024 ? std::sort(first, first + wanted.size()) : sort_distinct(first, wanted.size());
      for (Int c = 0; c < wanted.size(); ++c)
        data_of(columns)[r * wanted.size() + c] = first[c].second;
    }
  });
  return columns;
}

/// The positions along `dim` of the first `count` elements in sorted order, or of all of them.
Tensor<Int> leading_indices(const char* operation, const auto& x, Int dim, OptionalInteger count,
                            bool descending) {
  const Reduced lines(operation, x.shape(), dim, false);
  const Int k = count.value_or(lines.terms);
  if (k < 0 || k > lines.terms)
    fail(operation, "cannot take ", k, " from dimension ", dim, " of shape ", x.shape());
  const auto columns =
      ranked_columns(operation, rows_of_terms(detached(x), lines), {0, k}, descending);
  if (x.dim() == 0) return zeros<Int>({});
  Shape shape = lines.result;
  shape.push_back(k);
  return contiguous(movedim(view(columns, shape), -1, dim));
}

auto leading(const char* operation, auto&& x, Int dim, OptionalInteger count, bool descending) {
  const auto whole = as_container(operation, WEFT_FORWARD(x));
  Tensor<Int> indices = leading_indices(operation, whole, dim, count, descending);
  auto values = weft::gather(whole, dim, indices);
  return ValuesAndIndices<decltype(values)>{std::move(values), std::move(indices)};
}

auto ranked_term(auto&& x, const Reduced& reduced, Int k) {
  return pick_terms(WEFT_FORWARD(x), reduced, [&](const auto& rows) {
    if (k < 1 || k > reduced.terms)
      fail(reduced.operation, "there is no element ", k, " among ", reduced.terms);
    return ranked_columns(reduced.operation, rows, {k - 1, k}, false);
  });
}

auto middle_term(auto&& x, const Reduced& reduced) {
  return pick_terms(WEFT_FORWARD(x), reduced, [&](const auto& rows) -> Tensor<Int> {
    const Int k = (reduced.terms - 1) / 2;
    const auto middle = ranked_columns(reduced.operation, rows, {k, k + 1}, false);
    return where(any(rows != rows, 1), extreme_columns<Greatest>(reduced.operation, rows),
                 flatten(middle));
  });
}

}  // namespace detail

/// `[values, indices]`: the elements in order along `dim`, and where they were.
auto sort(Operand auto&& x, const SortOptions& options = {}) {
  return detail::leading("sort", WEFT_FORWARD(x), options.dim, none, options.descending);
}
WEFT_FIRST_OPTION(sort, SortOptions, dim)

/// The indices that sort `x` along `dim`.
Tensor<std::int64_t> argsort(Operand auto&& x, const SortOptions& options = {}) {
  return detail::leading_indices("argsort", detail::as_container("argsort", WEFT_FORWARD(x)),
                                 options.dim, none, options.descending);
}
WEFT_FIRST_OPTION(argsort, SortOptions, dim)

/// `[values, indices]` of the `k` greatest or least elements along `dim`, in order.
auto topk(Operand auto&& x, std::int64_t k, const TopkOptions& options = {}) {
  return detail::leading("topk", WEFT_FORWARD(x), options.dim,
                         detail::given_once("topk", "k", k, options.k), options.largest);
}

auto topk(Operand auto&& x, const TopkOptions& options) {
  return detail::leading("topk", WEFT_FORWARD(x), options.dim,
                         detail::given_once("topk", "k", none, options.k), options.largest);
}

auto topk(Operand auto&& x, std::int64_t k, detail::Integer auto dim) {
  return topk(WEFT_FORWARD(x), k, {.dim = dim});
}

/// `[values, indices]` of the `k`th least element along `dim`, counting from 1.
auto kthvalue(Operand auto&& x, std::int64_t k, std::int64_t dim = -1,
              const ReduceOptions& options = {}) {
  return detail::ranked_term(
      WEFT_FORWARD(x),
      {"kthvalue", x.shape(), detail::either("kthvalue", dim, options.dim), options.keepdim}, k);
}

auto kthvalue(Operand auto&& x, std::int64_t k, const ReduceOptions& options) {
  if (options.dim.size() > 1) detail::fail("kthvalue", "give one dimension, not ", options.dim);
  return kthvalue(WEFT_FORWARD(x), k, options.dim.empty() ? -1 : options.dim[0],
                  {.keepdim = options.keepdim});
}

/// `[values, indices]` of the middle element along `dim`. Of two middle elements it is the lower,
/// and it is NaN if any element is.
WEFT_PICK(median, middle_term(WEFT_FORWARD(x), reduced))

/// The median of all elements. For an empty tensor of real numbers, it is NaN.
auto median(Operand auto&& x) {
  if constexpr (detail::kind_of<detail::ElementOf<decltype(x)>> == detail::Kind::real) {
    if (x.numel() == 0) return mean(WEFT_FORWARD(x), Dims());
  }
  return detail::middle_term(WEFT_FORWARD(x), {"median", x.shape(), {}, false}).values;
}

}  // namespace weft::inline WEFT_TARGET
