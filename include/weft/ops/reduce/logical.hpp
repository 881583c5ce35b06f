// Reductions of masks. An element counts as true if it is not zero.
#pragma once

#include "weft/ops/pointwise/select.hpp"
#include "weft/ops/reduce/sum.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

struct Every {
  using Combine = Minimum;

  template <class T>
  static constexpr T identity = 1;
};

struct Some {
  using Combine = Maximum;

  template <class T>
  static constexpr T identity = 0;
};

auto truth_of(const auto& x) { return as_type<bool>(detached(x)); }

}  // namespace detail

/// Whether every element along `dims`, or of all, is true. With no elements, the result is true.
WEFT_REDUCTION_WITH(all, ReduceOptions, fold<Every, bool>(truth_of(operand), reduced))

/// Whether any element along `dims`, or of all, is true.
WEFT_REDUCTION_WITH(any, ReduceOptions, fold<Some, bool>(truth_of(operand), reduced))

/// The number of elements that are not zero, along `dims` or among all.
WEFT_REDUCTION_WITH(count_nonzero, ReduceOptions, sum_over(truth_of(operand), reduced))

}  // namespace weft::inline WEFT_TARGET
