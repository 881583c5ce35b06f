// Products, and running products.
//
// In `float`, the product of {1e30, 1e30, 1e-30} overflows on the way, although the result is in
// range. So a product that comes out infinite or NaN is computed again with `Unbounded` numbers.
// Running products always use those.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "weft/ops/reduce/scan.hpp"
#include "weft/ops/shape/pad.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

struct Product {
  using Combine = Mul;

  template <class T>
  static constexpr T identity = 1;
};

/// A product in which an underflow gives infinity, so that one test of the result detects both
/// underflow and overflow.
struct CheckedProduct : Product {
  struct Combine : Composed<ArithmeticRule> {
    template <class X>
    WEFT_INLINE static auto on_numbers(const X& a, const X& b) {
      using Part = PartOf<ElementOf<X>>;
      constexpr Part least = std::numeric_limits<Part>::min();
      const auto y = a * b;
      auto tiny = abs(real(y)) < least;
      if constexpr (Complex<ElementOf<X>>) tiny = tiny && abs(imag(y)) < least;
      return where(tiny && a != 0 && b != 0, infinity<Part>(), y);
    }
  };
};

/// A polynomial in `Order` variables whose squares are 0, with a coefficient for each set of them.
/// If each factor of a product is x + e1 d1 + e2 d2, the last coefficient is the product's second
/// derivative along d1 and d2.
template <class T, std::size_t Order>
struct Jet {
  static constexpr std::size_t all = (std::size_t{1} << Order) - 1;

  WEFT_INLINE friend Jet operator*(const Jet& a, const Jet& b) {
    Jet y;
    for (std::size_t set = 0; set <= all; ++set) {
      y.terms[set] = a.terms[0] * b.terms[set];
      for (std::size_t part = set; part != 0; part = (part - 1) & set)
        y.terms[set] = y.terms[set] + a.terms[part] * b.terms[set ^ part];
    }
    return y;
  }

  std::array<Unbounded<T>, all + 1> terms;
};

/// The running products of `x` or, given directions, their mixed derivative along all of those.
/// Each further derivative is thus this primitive with one more direction. Nothing is divided, so
/// all of them are right where a factor is 0.
struct RunningProduct {
  template <class X, class... D>
  auto value(const X& x, const D&... directions) const {
    using T = ElementOf<X>;
    return products(std::array{dense_values<T>(axis.operation, X(x)),
                               dense_values<T>(axis.operation, D(directions))...});
  }

  template <std::size_t I, class T>
  Tensor<T> pullback(Wrt<I>, const Tensor<T>& g, const auto& /*y*/, const auto&... x) const {
    return gradient(I, dense_values<T>(axis.operation, g),
                    std::array{dense_values<T>(axis.operation, conjugated(x))...});
  }

  template <std::size_t I>
  auto pushforward(Wrt<I>, const auto& t, const auto& /*y*/, const auto&... x) const {
    if constexpr (I == 0) {
      return apply_primitive(*this, x..., t);
    } else {
      return with_direction<I>(std::make_index_sequence<sizeof...(x)>{}, t, x...);
    }
  }

  /// This primitive, with `t` in place of argument `I`. As a lambda it would crash GCC 12.
  template <std::size_t I, std::size_t... K, class D, class... X>
  auto with_direction(std::index_sequence<K...> /*all*/, const D& t, const X&... x) const {
    return apply_primitive(*this, at<(K == I)>(Tuple<const X&, const D&>{{x}, {t}})...);
  }

  /// A function that gives the factor at a position, as a `Jet` of its value and its directions.
  template <class T, std::size_t N>
  static auto factors_in(const std::array<Tensor<T>, N>& x) {
    std::array<const T*, N> data{};
    for (std::size_t k = 0; k < N; ++k) data[k] = data_of(x[k]);
    return [data](Int at) WEFT_LAMBDA {
      Jet<T, N - 1> factor;
      for (std::size_t k = 0; k < N; ++k) factor.terms[(std::size_t{1} << k) / 2] = data[k][at];
      return factor;
    };
  }

  template <class T, std::size_t N>
  Tensor<T> products(const std::array<Tensor<T>, N>& x) const {
    using J = Jet<T, N - 1>;
    Tensor<T> y = allocate_tensor<T>(axis.operation, x[0].shape());
    axis.walk(y.shape(), J{{1}}, [factor = factors_in(x), out = data_of(y)](J& product, Int at) {
      product = product * factor(at);
      out[at] = product.terms[J::all].template rounded<T>();
    });
    return y;
  }

  /// The gradient of each factor is the product of the factors before it, times the sum of the
  /// later cotangents, each weighted by the factors in between. That takes one scan
  /// in each direction.
  template <class T, std::size_t N>
  Tensor<T> gradient(std::size_t argument, const Tensor<T>& g,
                     const std::array<Tensor<T>, N>& x) const {
    using J = Jet<T, N - 1>;
    const auto factor = factors_in(x);
    Scratch<4096> scratch;
    J* before = scratch.take<J>(g.numel());
    axis.walk(g.shape(), J{{1}},
              [&](J& product, Int at) { product = (before[at] = product) * factor(at); });
    Tensor<T> result = allocate_tensor<T>(axis.operation, g.shape());
    const std::size_t wanted = J::all ^ (std::size_t{1} << argument) / 2;
    axis.reversed().walk(g.shape(), J{},
                         [&, in = data_of(g), out = data_of(result)](J& after, Int at) {
                           after.terms[0] = after.terms[0] + in[at];
                           out[at] = (before[at] * after).terms[wanted].template rounded<T>();
                           after = after * factor(at);
                         });
    return result;
  }

  ScanAxis axis;
};

template <class X>
auto running_product(const ScanAxis& axis, const X& x) {
  if constexpr (std::integral<ElementOf<X>>) {
    const auto step = [](auto product, auto factor) { return product * factor; };
    return axis.scan(1, step, dense_values<Int>(axis.operation, X(x)));
  } else {
    return apply_primitive(RunningProduct{axis}, x);
  }
}

/// Recomputes each of the `products` that is not finite from its row, with unbounded exponents.
template <class T>
WEFT_COLD void mend_products(const Tensor<T>& products, const Tensor<T>& rows) {
  const Int width = rows.size(1);
  for (Int r = 0; r < rows.size(0); ++r) {
    if (all_finite(data_of(products) + r, 1)) continue;
    const T* row = data_of(rows) + r * width;
    Unbounded<T> product = 1;
    for (Int c = 0; c < width; ++c) product = product * row[c];
    data_of(products)[r] = product.template rounded<T>();
  }
}

/// The product over the reduced dimensions. Under differentiation it is the last of the running
/// products, whose derivatives are right even where a factor is 0.
template <class X>
auto product_over(const X& x, const Reduced& reduced) {
  if constexpr (Tracked<X>) {
    const auto factors = padded_along(reduced.operation, rows_of_terms(x, reduced), 1, 1, 0, 1);
    return view(clone(select(running_product({reduced.operation, 1}, factors), 1, -1)),
                reduced.result);
  } else if constexpr (std::integral<ElementOf<X>>) {
    return fold<Product, Int>(x, reduced);
  } else {
    auto products = fold<CheckedProduct, Working<ElementOf<X>>>(x, reduced);
    if (!all_finite(products)) mend_products(products, rows_of_terms(working(X(x)), reduced));
    return rounded_like<X>(std::move(products));
  }
}

}  // namespace detail

/// The product over `dims`, or of all elements. Integers and masks give `std::int64_t`.
WEFT_REDUCTION(prod, product_over)

/// The running products along `dim`. Integers and masks give `std::int64_t`.
auto cumprod(Operand auto&& x, std::int64_t dim) {
  using namespace detail;
  const Shape shape = x.shape();
  const ScanAxis axis{"cumprod", wrap_dim_or_scalar("cumprod", dim, x.dim())};
  return view(
      running_product(axis, view(as_container("cumprod", WEFT_FORWARD(x)), with_rank(shape, 1))),
      shape);
}
WEFT_BY_NAME(cumprod, DimOptions, dim)

}  // namespace weft::inline WEFT_TARGET
