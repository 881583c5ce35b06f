// What all reductions share: their dimensions, their options, and the fused loop.
#pragma once

#include "weft/ops/containers.hpp"
#include "weft/ops/options.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `sum`, `mean` and most other reductions.
struct ReduceOptions {
  detail::NamedOnly named_only = {};
  Dims dim = {};  ///< the dimensions, if they are not given by position
  detail::NumPyName axis = {};
  bool keepdim = false;  ///< whether reduced dimensions stay, with size 1
  detail::NumPyName keepdims = {};
};

namespace detail {

/// A shape, divided into the dimensions that are reduced and those that are kept.
struct Reduced {
  /// No `dims` at all means every dimension.
  WEFT_NOINLINE Reduced(const char* name, const Shape& source, const Dims& dims, bool keepdim)
      : operation(name),
        reduced(dims.empty() ? DimSet::all() : DimSet(name, dims, rank_of(source))) {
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

  /// The number of results.
  Int count() const { return Layout::dense(operation, result).numel(); }

  /// For reductions that pick one of their terms.
  void require_terms() const {
    if (terms == 0) fail(operation, "there is no element to choose in shape ", spread.shape());
  }

  const char* operation;
  DimSet reduced;
  Shape result;
  Layout spread;  // the result's elements, each repeated where it was reduced from
  Int terms = 1;  // for each of them
};

/// The dimensions of a call, which may be given by position or by name.
inline const Dims& either(const char* operation, const Dims& positional, const Dims& named) {
  if (!positional.empty() && !named.empty()) fail(operation, "the dimensions are given twice");
  return named.empty() ? positional : named;  // NOLINT(bugprone-return-const-ref-from-parameter)
}

/// Reduces the plain operand `x`, converted to `T`, in one fused loop.
template <class Reduction, class T, class X>
Tensor<T> fold(const X& x, const Reduced& reduced) {
  if constexpr (Narrow<T>) {
    return fold<Reduction, float>(x, reduced);
  } else {
    using Captured = Numeric<T>;
    Tensor<T> result = allocate_tensor<T>(reduced.operation, reduced.result);
    Port output = port_of(result, Access::write);
    output.layout = &reduced.spread;
    if (reduced.spread.numel() == 0) {
      fold_of<Reduction, Captured>.reset(output.data, result.numel());
    } else {
      const auto formula = formula_of<Captured>(x);
      run_reduction(fold_kernel<Reduction>(formula), fold_of<Reduction, Captured>,
                    reduced.spread.shape(), ports_of(leaves_of(x), output));
    }
    return result;
  }
}

/// `x` as a contiguous matrix, with a row of terms for each result.
template <class X>
auto rows_of_terms(const X& x, const Reduced& reduced) {
  Dims order;
  for (const bool inner : {false, true}) {
    for (Int d = 0; d < reduced.spread.rank(); ++d) {
      if (reduced.reduced.contains(d) == inner) order.push_back(d);
    }
  }
  return view(contiguous(permute(as_container(reduced.operation, X(x)), order)),
              {reduced.count(), reduced.terms});
}

/// A reduction's result, or anything of its shape, broadcast back over the argument.
auto spread_back(auto&& y, const Reduced& reduced) {
  return restride(reduced.operation, contiguous(WEFT_FORWARD(y)), [&](const Layout& layout) {
    return Layout(reduced.spread.shape(), reduced.spread.strides(), layout.offset());
  });
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET

/// The public forms of a reduction: `name(x)`, `name(x, dims)`, and each with `options`. The rest
/// of the arguments are the result, in terms of `operand` and `reduced`. Braces for `dims` are an
/// `IntegerList`, since GCC 12 takes any lone option, such as a misspelt one, for `Dims`.
#define WEFT_REDUCTION_WITH(name, Options, ...)                                                 \
  template <std::convertible_to<Dims> D = detail::IntegerList>                                  \
  auto name(Operand auto&& x, const D& dims, const Options& options = {}) {                     \
    using namespace detail;                                                                     \
    require_fresh(#name, WEFT_FORWARD(x));                                                      \
    const Reduced reduced(#name, x.shape(), either(#name, dims, options.dim), options.keepdim); \
    const auto& operand = attach_to_graph(x);                                                   \
    return __VA_ARGS__;                                                                         \
  }                                                                                             \
  auto name(Operand auto&& x, const Options& options) {                                         \
    return name(WEFT_FORWARD(x), Dims(), options);                                              \
  }                                                                                             \
  auto name(Operand auto&& x) { return name(WEFT_FORWARD(x), Dims()); }

#define WEFT_REDUCTION(name, implementation) \
  WEFT_REDUCTION_WITH(name, ReduceOptions, implementation(operand, reduced))
