// Looking up the rows of a table.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "weft/ops/index/subscript.hpp"
#include "weft/ops/nn/arguments.hpp"
#include "weft/ops/pointwise/classify.hpp"
#include "weft/ops/reduce/norm.hpp"
#include "weft/ops/reduce/search.hpp"
#include "weft/ops/shape/pad.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `embedding`.
struct EmbeddingOptions {
  detail::NamedOnly named_only = {};
  detail::OptionalInteger padding_idx = none;  ///< a row that gets no gradient
  std::optional<double> max_norm = none;  ///< longer rows are shortened to this, in the table too
  detail::AnyReal norm_type = 2;
};

/// The options of `embedding_bag`.
struct EmbeddingBagOptions {
  detail::NamedOnly named_only = {};
  std::string_view mode = "mean";    ///< or "sum", or "max"
  bool include_last_offset = false;  ///< whether the offsets end with the end of the last bag
  detail::OptionalInteger padding_idx = none;  ///< a row that is left out of the bags
};

namespace detail {

Places rows_at(const char* operation, const Shape& table, auto&& indices) {
  if (table.size() != 2) fail(operation, "weights of shape ", table, " are no matrix");
  Places places{operation, table, {0, 1}, index_values(operation, WEFT_FORWARD(indices))};
  wrap_indices(operation, places.positions, table, places.dims, Negative::refused);
  return places;
}

/// The row that `padding_idx` names, or -1.
inline Int padding_row(const char* operation, const Shape& table, OptionalInteger padding_idx) {
  return padding_idx ? wrap_index(operation, Layout::dense(operation, table), 0, *padding_idx) : -1;
}

/// The `rows`, of which those with a p-norm above `max_norm` are scaled down to it.
template <class C>
C shortened(const C& rows, double max_norm, double p) {
  const auto length = norm(working(C(rows)), {.p = p, .dim = -1, .keepdim = true});
  return as_type<ElementOf<C>>(where(length > max_norm, rows / (length + 1e-7) * max_norm, rows));
}

/// The number of the bag of each of `count` indices, or -1 for those after the last bag.
template <class Offsets>
Offsets bags_from(const Offsets& offsets, Int count, bool ends) {
  const View starts = view_of(offsets);
  if (starts.dim() != 1 ||
      (starts.numel() == 0 ? ends
                           : starts(0) != 0 || starts(-1) > count ||
                                 !std::is_sorted(starts.begin(), starts.end()))) {
    fail("embedding_bag", "the offsets must be a vector that rises from 0 to at most ", count);
  }
  Offsets bags = searchsorted(offsets, arange<ElementOf<Offsets>>(count), {.right = true}) - 1;
  return ends ? Offsets(where(bags == offsets.numel() - 1, -1, bags)) : bags;
}

/// For each bag and column, which of the `rows` is greatest. An empty bag gets the row
/// after the last.
template <class T>
Tensor<Int> greatest_rows(const Tensor<T>& rows, const Tensor<Int>& bags, Int count) {
  const Int width = rows.size(1);
  Tensor<Int> best = filled<Deferred<Int, T>>("embedding_bag", {count, width}, rows.size(0));
  for (Int r = 0; r < rows.size(0); ++r) {
    Int* chosen = data_of(best) + data_of(bags)[r] * width;
    for (Int c = 0; c < width; ++c) {
      if (chosen[c] == rows.size(0) ||
          data_of(rows)[r * width + c] > data_of(rows)[chosen[c] * width + c])
        chosen[c] = r;
    }
  }
  return best;
}

}  // namespace detail

/// The rows of `weight` that `indices` name, in their shape.
auto embedding(Operand auto&& indices, Operand auto&& weight) {
  using namespace detail;
  const auto table = as_container("embedding", WEFT_FORWARD(weight));
  return take_from(table, rows_at("embedding", table.shape(), WEFT_FORWARD(indices)));
}

/// The same with options. As in PyTorch, `max_norm` writes to `weight`, unless that is a view of
/// const, and has no part in the derivatives.
template <Operand W>
auto embedding(Operand auto&& indices, W&& weight, const EmbeddingOptions& options) {
  using namespace detail;
  using T = ElementOf<W>;
  const auto table = as_container("embedding", WEFT_FORWARD(weight));
  const auto places = rows_at("embedding", table.shape(), WEFT_FORWARD(indices));
  const Int padding = padding_row("embedding", table.shape(), options.padding_idx);
  auto rows = take_from(table, places);
  if (options.max_norm) {
    if constexpr (kind_of<T> < Kind::real) {
      fail("embedding", "max_norm needs real weights");
    } else if (const Tensor<T> fitting =
                   shortened(Tensor<T>(detached(rows)), *options.max_norm, options.norm_type);
               any(fitting != detached(rows)).item()) {
      if constexpr (!IsA<decltype(table), View<const T>>)
        put_into(detached(table), places, fitting, PutMode::replaces);
      rows = with_derivatives_of(fitting, [](const auto& same) { return same; }, rows);
    }
  }
  if constexpr (Tracked<decltype(rows)>) {
    if (padding >= 0)
      rows = where(unsqueeze(places.positions, -1) == padding, detached(rows), rows);
  }
  return rows;
}

/// A copy of `weight` in which the rows that `indices` name have a p-norm of at most `max_norm`.
auto embedding_renorm(Operand auto&& weight, Operand auto&& indices, double max_norm,
                      double p = 2) {
  using namespace detail;
  const auto table = as_container("embedding_renorm", WEFT_FORWARD(weight));
  const auto used =
      unique(rows_at("embedding_renorm", table.shape(), WEFT_FORWARD(indices)).positions).values;
  return index_copy(table, 0, used, shortened(index_select(table, 0, used), max_norm, p));
}

/// The sum, mean or maximum of each bag of rows of `weight`; an empty bag gives 0. The bags are the
/// runs of the vector `indices` that start at `offsets`. If `offsets` is `none`, they are the rows
/// of the matrix `indices`.
template <Operand W, detail::OptionalOperand O, detail::OptionalOperand S>
auto embedding_bag(Operand auto&& indices, W&& weight, [[maybe_unused]] O&& offsets,
                   S&& per_sample_weights, const EmbeddingBagOptions& options = {}) {
  using namespace detail;
  using T = Working<ElementOf<W>>;
  const char* name = "embedding_bag";
  const int mode = choice_of(name, "mode", options.mode, {"sum", "mean", "max"});
  if (!Absent<S> && mode != 0) fail(name, "weights for each sample need mode \"sum\"");
  const auto table = as_container(name, WEFT_FORWARD(weight));
  const auto positions = rows_at(name, table.shape(), WEFT_FORWARD(indices)).positions;
  if (positions.dim() != (Absent<O> ? 2 : 1))
    fail(name, "indices of shape ", positions.shape(),
         " are neither a vector with offsets nor a matrix without");
  const auto starts = [&] {
    if constexpr (Absent<O>) {
      return eval(arange(positions.size(0)) * positions.size(1));
    } else {
      return index_values(name, WEFT_FORWARD(offsets));
    }
  }();
  const bool ends = options.include_last_offset && !Absent<O>;
  const Int count = starts.numel() - (ends ? 1 : 0);
  const auto every_bag = bags_from(starts, positions.numel(), ends);
  const auto counted =
      eval(every_bag >= 0 &&
           flatten(positions) != padding_row(name, table.shape(), options.padding_idx));
  const auto bags = masked_select(every_bag, counted);
  auto rows = convert_to<ContainerFor<T, W, S>>(
      index_select(table, 0, masked_select(flatten(positions), counted)));
  if constexpr (!Absent<S>) {
    const auto scales =
        parameter(name, "weight for each sample", contiguous(WEFT_FORWARD(per_sample_weights)),
                  positions.shape(), counted.shape(), 1);
    rows = rows * unsqueeze(masked_select(scales, counted), 1);
  }
  if (mode == 2)
    return rounded_like<W>(weft::gather(constant_pad_nd(rows, {0, 0, 0, 1}), 0,
                                        greatest_rows(detached(rows), bags, count)));
  const auto reduced_bags = [&] {
    auto sums = index_add(zeros<T>({count, table.size(1)}), 0, bags, rows);
    if (mode == 1) sums = sums / unsqueeze(clamp_min(bincount(bags, {.minlength = count}), 1), 1);
    return sums;
  };
  auto total = reduced_bags();
  // A partial sum may have overflowed, although the result does not.
  if (!all(isfinite(total)).item()) {
    rows = rows * 0x1p-32;
    total = where(isfinite(total), total, reduced_bags() * 0x1p32);
  }
  return rounded_like<W>(std::move(total));
}
WEFT_WITHOUT(embedding_bag, EmbeddingBagOptions, 3)
WEFT_WITHOUT(embedding_bag, EmbeddingBagOptions, 2)

}  // namespace weft::inline WEFT_TARGET
