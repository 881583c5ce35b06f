// Running sums and products. They accumulate in `double` or in 64-bit integers.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "weft/expr/primitive.hpp"
#include "weft/ops/pointwise/complex.hpp"
#include "weft/ops/shape/pad.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// Integers and masks are added and multiplied as `std::int64_t`.
template <class T>
using Total = std::conditional_t<std::integral<T>, Int, T>;

/// A direction along one dimension of a contiguous tensor.
struct Course {
  const char* operation;
  Int dim;
  bool backwards = false;

  Course reversed() const { return {operation, dim, !backwards}; }

  /// The values of `total = step(total, x...)` along the way.
  template <class T, class... Rest>
  Tensor<T> scan(int initial, const auto& step, const Tensor<T>& x, const Rest&... rest) const {
    using Wide = std::conditional_t<std::integral<T>, std::uint64_t, Promoted<T, double>>;
    const Layout layout = Layout::dense(operation, x.shape());
    Tensor<T> y = allocate_tensor<T>(operation, layout.shape());
    if (y.numel() == 0) return y;
    const Int size = layout.rank() == 0 ? 1 : layout.size(dim);
    const Int width = layout.rank() == 0 ? 1 : layout.stride(dim);
    const Int stride = backwards ? -width : width;
    Scratch<4096> scratch;
    Wide* totals = scratch.take<Wide>(width);
    const auto run = [&](T* out, const auto*... in) {
      const auto advance = [&](Wide& total, Int at) {
        total = step(total, convert_scalar<Wide>(in[at])...);
        out[at] = convert_scalar<T>(total);
      };
      Int start = 0;
      // Each step of a line waits for the one before, so two lines take no longer than one.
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
    run(y.data(), x.data(), rest.data()...);
    return y;
  }

  /// `x` one step later, with `value` at the start.
  auto delayed(const auto& x, int value) const {
    const Int step = backwards ? -1 : 1;
    return padded_along(operation, x, dim, step, -step, value);
  }
};

struct Cumsum : LinearPrimitive {
  template <class X>
  auto value(const X& x) const {
    const auto step = [](auto total, auto term) { return total + term; };
    return course.scan(0, step, dense_values<Total<ElementOf<X>>>(course.operation, X(x)));
  }
  auto pullback(First, const auto& g) const { return Cumsum{{}, course.reversed()}.value(g); }

  Course course;
};

/// y[i] = a[i] * y[i - 1] + b[i]. A running product is one, and so are all its derivatives, which
/// thus need no division and hold where a factor is 0.
struct Recurrence {
  template <class A, class B>
  auto value(const A& a, const B& b) const {
    using T = Total<ElementOf<A>>;
    const auto step = [](auto total, auto factor, auto term) { return factor * total + term; };
    return course.scan(initial, step, dense_values<T>(course.operation, A(a)),
                       dense_values<T>(course.operation, B(b)));
  }
  auto pullback(First, const auto& g, const auto& y, const auto& a, const auto& b) const {
    return pullback(Second{}, g, y, a, b) * conjugated(course.delayed(y, initial));
  }
  auto pullback(Second, const auto& g, const auto& /*y*/, const auto& a, const auto& /*b*/) const {
    const Course back = course.reversed();
    return Recurrence{back, 0}.value(conjugated(back.delayed(a, 0)), g);
  }
  auto pushforward(First, const auto& t, const auto& y, const auto& a, const auto& b) const {
    return pushforward(Second{}, t * course.delayed(y, initial), y, a, b);
  }
  auto pushforward(Second, const auto& t, const auto& /*y*/, const auto& a,
                   const auto& /*b*/) const {
    return apply_primitive(Recurrence{course, 0}, a, t);
  }

  Course course;
  int initial;
};

template <class X>
auto running_product(const Course& course, const X& x) {
  // Adding -0 changes no number.
  const auto nothing = expand(full<Total<ElementOf<X>>>({}, -0.0), x.shape());
  return apply_primitive(Recurrence{course, 1}, x, nothing);
}

}  // namespace detail

/// The running sums along `dim`. Integers and masks give `std::int64_t`.
auto cumsum(Operand auto&& x, std::int64_t dim) {
  using namespace detail;
  require_fresh("cumsum", WEFT_FORWARD(x));
  return apply_primitive(Cumsum{{}, {"cumsum", wrap_dim_or_scalar("cumsum", dim, x.dim())}}, x);
}
WEFT_BY_NAME(cumsum, DimOptions, dim)

/// The running products along `dim`. Integers and masks give `std::int64_t`.
auto cumprod(Operand auto&& x, std::int64_t dim) {
  using namespace detail;
  const Shape shape = x.shape();
  const Course course{"cumprod", wrap_dim_or_scalar("cumprod", dim, x.dim())};
  return view(running_product(course, view(held("cumprod", WEFT_FORWARD(x)), with_rank(shape, 1))),
              shape);
}
WEFT_BY_NAME(cumprod, DimOptions, dim)

}  // namespace weft::inline WEFT_TARGET
