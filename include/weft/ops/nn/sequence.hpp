// Batches of sequences that differ in length.
//
// The sequences "abc" and "de" are packed as the data [a, d, b, e, c] with the batch sizes
// [2, 2, 1]. So the sequences that are still running at any time are the first rows of the batch.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "weft/ops/index/subscript.hpp"
#include "weft/ops/reduce/sort.hpp"

namespace weft::inline WEFT_TARGET {

/// Sequences without padding. `data` holds their steps in order of time, and within one time from
/// the longest sequence to the shortest.
template <class X>
struct PackedSequence {
  X data;
  Tensor<std::int64_t> batch_sizes;       ///< how many sequences reach each time
  Tensor<std::int64_t> sorted_indices;    ///< the sequences from the longest to the shortest
  Tensor<std::int64_t> unsorted_indices;  ///< the place of each in that order
};

/// The result of `pad_packed_sequence`: the padded sequences, and the length of each.
template <class X>
struct PaddedSequence {
  X values;
  Tensor<std::int64_t> lengths;
};

/// The options of `pack_padded_sequence`.
struct PackPaddedOptions {
  detail::NamedOnly named_only = {};
  bool batch_first = false;
  bool enforce_sorted =
      true;  ///< whether it is an error if a sequence is longer than one before it
};

/// The options of `pad_packed_sequence`.
struct PadPackedOptions {
  detail::NamedOnly named_only = {};
  bool batch_first = false;
  detail::AnyReal padding_value = 0;
  detail::OptionalInteger total_length = none;  ///< by default, that of the longest sequence
};

namespace detail {

/// A user can change the fields of a `PackedSequence`, so each function that takes one checks them.
template <class X>
void require_packed(const char* operation, const PackedSequence<X>& packed) {
  const auto sizes = view_of(packed.batch_sizes);
  const auto& order = packed.sorted_indices;
  const bool valid =
      packed.data.dim() > 0 && sizes.dim() == 1 && sizes.numel() > 0 && sizes(-1) > 0 &&
      std::is_sorted(sizes.begin(), sizes.end(), [](Int a, Int b) { return a > b; }) &&
      order.shape() == Shape{sizes(0)} && sum(sizes).item() == packed.data.size(0) &&
      equal(argsort(order), packed.unsorted_indices);
  if (!valid)
    fail(operation, "the batch sizes and indices do not describe data of shape ",
         packed.data.shape());
}

}  // namespace detail

/// Packs the first `lengths[i]` steps of each sequence `i` of [time, batch, ...].
auto pack_padded_sequence(Operand auto&& x, Operand auto&& lengths,
                          const PackPaddedOptions& options = {}) {
  using namespace detail;
  const char* name = "pack_padded_sequence";
  const auto given = index_values(name, WEFT_FORWARD(lengths));
  if (x.dim() < 2 || given.numel() == 0 ||
      given.shape() != Shape{x.size(options.batch_first ? 0 : 1)}) {
    fail(name, "lengths of shape ", given.shape(), " do not fit sequences of shape ", x.shape());
  }
  const auto steps = transpose(as_container(name, WEFT_FORWARD(x)), 0, options.batch_first ? 1 : 0);
  const auto [sorted, order] = sort(given, {.descending = true});
  const Int longest = sorted[0].item();
  if (sorted[-1].item() < 1 || longest > steps.size(0))
    fail(name, "the lengths must be from 1 to ", steps.size(0));
  if (options.enforce_sorted && !equal(sorted, given))
    fail(name, "the lengths do not fall; sort them, or set enforce_sorted to false");
  const auto alive = eval(unsqueeze(arange(longest), 1) < sorted);
  const auto where_alive = nonzero_numpy(alive);
  auto data = index(steps, {where_alive[0], take(order, where_alive[1])});
  return PackedSequence<decltype(data)>{std::move(data), sum(alive, 1), order, argsort(order)};
}

/// The inverse of `pack_padded_sequence`, which gives `[values, lengths]`.
template <class X>
PaddedSequence<X> pad_packed_sequence(const PackedSequence<X>& packed,
                                      const PadPackedOptions& options = {}) {
  using namespace detail;
  const char* name = "pad_packed_sequence";
  require_packed(name, packed);
  const Int longest = packed.batch_sizes.numel();
  const Int length = options.total_length.value_or(longest);
  if (length < longest)
    fail(name, "total_length ", length, " is below the longest sequence's ", longest);
  const Int batch = packed.batch_sizes[0].item();
  const auto alive = eval(arange(batch) < unsqueeze(packed.batch_sizes, 1));
  const auto where_alive = nonzero_numpy(alive);
  const auto padding = filled<ElementOf<X>>(
      name, splice(packed.data.shape(), {0, 1}, {length, batch}), options.padding_value.value);
  const auto values = index_put(
      padding, {where_alive[0], take(packed.sorted_indices, where_alive[1])}, packed.data);
  return {contiguous(transpose(values, 0, options.batch_first ? 1 : 0)),
          take(sum(alive, 0), packed.unsorted_indices)};
}

}  // namespace weft::inline WEFT_TARGET
