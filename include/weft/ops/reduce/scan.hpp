// Scans along a dimension, and running sums. Running products are in product.hpp, and running
// extrema in running.hpp. They accumulate in `double` or in 64-bit integers.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "weft/expr/primitive.hpp"
#include "weft/kernels/strips.hpp"
#include "weft/kernels/unbounded.hpp"
#include "weft/ops/containers.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// Integers and masks are added and multiplied as `std::int64_t`.
template <class T>
using Total = std::conditional_t<std::integral<T>, Int, T>;

/// The dimension of a contiguous tensor that a scan runs along, and its direction.
struct ScanAxis {
  const char* operation;
  Int dim;
  bool backwards = false;

  ScanAxis reversed() const { return {operation, dim, !backwards}; }

  /// The value after each step of `total = step(total, x)` along the axis, starting from `initial`.
  template <class T>
  Tensor<T> scan(int initial, const auto& step, const Tensor<T>& x) const {
    using Wide = std::conditional_t<std::integral<T>, std::uint64_t, Promoted<T, double>>;
    Tensor<T> y = allocate_tensor<T>(operation, x.shape());
    walk(x.shape(), convert_scalar<Wide>(initial),
         [step, in = data_of(x), out = data_of(y)](Wide& total, Int at) WEFT_LAMBDA {
           total = step(total, convert_scalar<Wide>(in[at]));
           out[at] = convert_scalar<T>(total);
         });
    return y;
  }

  /// Calls `visit(state, position)` for each element in the order of the scan. Each line along the
  /// axis has its own state, and threads may share the lines.
  template <class State>
  void walk(const Shape& shape, const State& initial, const auto& visitor) const {
    const Int count = Layout::dense(operation, shape).numel();
    if (count == 0) return;
    const SplitShape around(shape, dim);
    around.for_each_strip(count * Int{sizeof(State)} / 4, [&](Range blocks, Range columns) {
      const auto visit = visitor;  // a copy, which no store can change
      const Int size = around.size;
      const Int width = around.width;
      const Int stride = backwards ? -width : width;
      const auto start = [&](Int block) {
        return (block * size + (backwards ? size - 1 : 0)) * width + columns.begin;
      };
      Int block = blocks.begin;
      // Each step must wait for the one before it, so scanning two lines at once takes no longer
      // than scanning one.
      for (; sizeof(State) == 8 && width == 1 && block + 1 < blocks.end; block += 2) {
        State upper = initial;
        State lower = initial;
        for (Int i = 0, at = start(block); i < size; ++i, at += stride)
          visit(upper, at), visit(lower, at + size);
      }
      for (; width == 1 && block < blocks.end; ++block) {
        State state = initial;
        for (Int i = 0, at = start(block); i < size; ++i, at += stride) visit(state, at);
      }
      Scratch<4096> scratch;
      auto* states = scratch.take<State>(columns.size());
      for (; block < blocks.end; ++block) {
        std::fill_n(states, columns.size(), initial);
        for (Int i = 0, at = start(block); i < size; ++i, at += stride) {
          for (Int c = 0; c < columns.size(); ++c) visit(states[c], at + c);
        }
      }
    });
  }
};

struct Cumsum : LinearPrimitive {
  template <class X>
  auto value(const X& x) const {
    return sums(dense_values<Total<ElementOf<X>>>(axis.operation, X(x)));
  }
  auto pullback(First, const auto& g) const { return Cumsum{{}, axis.reversed()}.value(g); }

  template <class T>
  Tensor<T> sums(const Tensor<T>& x) const {
    Tensor<T> y = axis.scan(0, [](auto total, auto term) { return total + term; }, x);
    // Other types are summed in `double`, but a running sum of `double`s may overflow and then come
    // back into range. Such a scan is done again with unbounded exponents.
    if constexpr (std::same_as<PartOf<T>, double>) {
      if (all_finite(y)) return y;
      const auto add = [in = data_of(x), out = data_of(y)](Unbounded<T>& total, Int at) {
        total = total + in[at];
        out[at] = total.template rounded<T>();
      };
      axis.walk(x.shape(), Unbounded<T>(), add);
    }
    return y;
  }

  ScanAxis axis;
};

}  // namespace detail

/// The running sums along `dim`. Integers and masks give `std::int64_t`.
auto cumsum(Operand auto&& x, std::int64_t dim) {
  using namespace detail;
  require_fresh("cumsum", WEFT_FORWARD(x));
  return apply_primitive(Cumsum{{}, {"cumsum", wrap_dim_or_scalar("cumsum", dim, x.dim())}}, x);
}
WEFT_BY_NAME(cumsum, DimOptions, dim)

}  // namespace weft::inline WEFT_TARGET
