// What all reductions share: their dimensions, their options, and the fused loop.
#pragma once

#include <algorithm>
#include <cstdint>

#include "weft/expr/tensor.hpp"
#include "weft/ops/options.hpp"
#include "weft/ops/shape/reshape.hpp"

namespace weft {

struct ReduceOptions {
  detail::NamedOnly named_only = {};
  bool keepdim = false;  ///< whether reduced dimensions stay, with size 1
};

namespace detail {

/// A shape, divided into the dimensions that are reduced and those that are kept.
struct Reduced {
  /// No `dims` at all means every dimension.
  WEFT_NOINLINE Reduced(const char* name, const Shape& source, const Dims& dims, bool keepdim)
      : operation(name) {
    const DimSet reduced = dims.empty() ? DimSet::all() : DimSet(name, dims, rank_of(source));
    Strides strides = Layout::dense(name, source).strides();
    Shape kept = source;
    for (Int d = 0; d < rank_of(source); ++d) {
      if (reduced.contains(d)) terms *= std::exchange(kept[d], 1);
      if (keepdim || !reduced.contains(d)) result.push_back(kept[d]);
    }
    const Layout dense = Layout::dense(name, kept);
    for (Int d = 0; d < rank_of(source); ++d) strides[d] = dense.stride_within(dense.rank(), d);
    spread = Layout(source, strides, 0);
  }

  const char* operation;
  Shape result;
  Layout spread;  // the result's elements, each repeated where it was reduced from
  Int terms = 1;  // for each of them
};

/// Reduces the plain operand `x`, converted to `T`, in one fused loop.
template <class Reduction, class T, class X>
Tensor<T> fold(const X& x, const Reduced& reduced) {
  using Held = Numeric<T>;
  Tensor<T> result = allocate_tensor<T>(reduced.operation, reduced.result);
  Port output = port_of(result, Access::write);
  output.layout = &reduced.spread;
  if (reduced.spread.numel() == 0) {
    fold_of<Reduction, Held>.reset(output.data, result.numel());
  } else {
    const auto formula = formula_of<Held>(x);
    run_reduction(fold_kernel<Reduction>(formula), fold_of<Reduction, Held>, reduced.spread.shape(),
                  ports_of(leaves_of(x), output));
  }
  return result;
}

/// A reduction's result, or anything of its shape, broadcast back over the argument.
auto spread_back(auto&& y, const Reduced& reduced) {
  return restride(reduced.operation, contiguous(WEFT_FORWARD(y)), [&](const Layout& layout) {
    return Layout(reduced.spread.shape(), reduced.spread.strides(), layout.offset());
  });
}

}  // namespace detail
}  // namespace weft

/// The public forms of a reduction, `name(x)`, `name(x, dims)` and each with options, which call
/// `detail::implementation(detail::joined(x), reduced)`. `dims` is a template so that GCC 12
/// prefers the options.
#define WEFT_REDUCTION(name, implementation)                                                 \
  template <std::convertible_to<Dims> D = Dims>                                              \
  auto name(Operand auto&& x, const D& dims, const ReduceOptions& options = {}) {            \
    detail::require_fresh(#name, WEFT_FORWARD(x));                                           \
    return detail::implementation(detail::joined(x),                                         \
                                  detail::Reduced(#name, x.shape(), dims, options.keepdim)); \
  }                                                                                          \
  auto name(Operand auto&& x, const ReduceOptions& options) {                                \
    return name(WEFT_FORWARD(x), Dims(), options);                                           \
  }                                                                                          \
  auto name(Operand auto&& x) { return name(WEFT_FORWARD(x), Dims()); }
