// Scans along a dimension, and running sums. Running products are in product.hpp, and running
// extrema in running.hpp. They accumulate in `double` or in 64-bit integers.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "weft/expr/primitive.hpp"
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
    const Layout layout = Layout::dense(operation, x.shape());
    Tensor<T> y = allocate_tensor<T>(operation, layout.shape());
    if (y.numel() == 0) return y;
    const Int size = layout.rank() == 0 ? 1 : layout.size(dim);
    const Int width = layout.rank() == 0 ? 1 : layout.stride(dim);
    const Int stride = backwards ? -width : width;
    Scratch<4096> scratch;
    Wide* totals = scratch.take<Wide>(width);
    const auto run = [&](T* out, const T* in) {
      const auto advance = [&](Wide& total, Int at) {
        total = step(total, convert_scalar<Wide>(in[at]));
        out[at] = convert_scalar<T>(total);
      };
      Int start = 0;
      // Each step must wait for the one before it, so scanning two lines at once takes no longer
      // than scanning one.
      for (; width == 1 && start + 2 * size <= layout.numel(); start += 2 * size) {
        auto upper = convert_scalar<Wide>(initial);
        auto lower = upper;
        for (Int i = 0, at = start + (backwards ? size - 1 : 0); i < size; ++i, at += stride) {
          advance(upper, at);
          advance(lower, at + size);
        }
      }
      for (; start < layout.numel(); start += size * width) {
        const Int first = start + (backwards ? (size - 1) * width : 0);
        if (width == 1) {
          auto total = convert_scalar<Wide>(initial);
          for (Int i = 0; i < size; ++i) advance(total, first + i * stride);
          continue;
        }
        std::fill_n(totals, width, convert_scalar<Wide>(initial));
        for (Int i = 0; i < size; ++i) {
          for (Int c = 0; c < width; ++c) advance(totals[c], first + i * stride + c);
        }
      }
    };
    run(data_of(y), data_of(x));
    return y;
  }

  /// Calls `visit(state, position)` for each element in the order of the scan. Each line along the
  /// axis has its own state.
  template <class State>
  void walk(const Shape& shape, const State& initial, const auto& visit) const {
    const Layout layout = Layout::dense(operation, shape);
    if (layout.numel() == 0) return;
    const Int size = layout.rank() == 0 ? 1 : layout.size(dim);
    const Int width = layout.rank() == 0 ? 1 : layout.stride(dim);
    const Int stride = backwards ? -width : width;
    Scratch<4096> scratch;
    auto* states = scratch.take<State>(width);
    for (Int start = 0; start < layout.numel(); start += size * width) {
      const Int first = start + (backwards ? (size - 1) * width : 0);
      if (width == 1) {
        State state = initial;
        for (Int i = 0; i < size; ++i) visit(state, first + i * stride);
        continue;
      }
      std::fill_n(states, width, initial);
      for (Int i = 0; i < size; ++i) {
        for (Int c = 0; c < width; ++c) visit(states[c], first + i * stride + c);
      }
    }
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
