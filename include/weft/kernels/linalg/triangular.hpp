// Triangular solves, and the LU and Cholesky factorizations.
//
// Each cuts its matrix in two, and calls itself on the halves. What lies between those is one large
// product, so nearly all the work is done by the kernel of products.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "weft/kernels/linalg/submatrix.hpp"

// NOLINTBEGIN(misc-no-recursion): the depth is the logarithm of the size
namespace weft::detail {

struct Triangle {
  bool upper;
  bool unit;  // whether the diagonal counts as ones
};

inline constexpr Int few_rows = 16;

/// `divide_by_triangle` for a few rows. Some columns at a time are copied to lie in registers.
template <class T>
WEFT_KERNEL void substitute_few(Triangle which, Submatrix<T> a, Submatrix<T> b) {
  using R = simd::Register<T>;
  constexpr Int lanes = R::size;
  constexpr Int width = 4 * lanes;
  alignas(buffer_alignment) T x[few_rows][width];
  const Int n = a.rows;
  for (Int first = 0; first < b.columns; first += width) {
    const Int count = std::min(width, b.columns - first);
    const auto each = [&](const auto& f) WEFT_LAMBDA {
      for (Int i = 0; b.across == 1 && i < n; ++i) {
        for (Int j = 0; j < count; ++j) f(x[i][j], b.at(i, first)[j]);
      }
      for (Int j = 0; b.across != 1 && j < count; ++j) {
        for (Int i = 0; i < n; ++i) f(x[i][j], b.at(0, first + j)[i]);
      }
    };
    if (count < width) std::fill_n(x[0], n * width, T(0));
    each([](T& copy, T given) WEFT_LAMBDA { copy = given; });
    for (Int step = 0; step < n; ++step) {
      const Int i = which.upper ? n - 1 - step : step;
      R row[4];
      unroll<4>([&](Int c) WEFT_LAMBDA { row[c] = R::load_aligned(x[i] + c * lanes); });
      for (Int k = which.upper ? i + 1 : 0; k < (which.upper ? n : i); ++k)
        unroll<4>([&](Int c) WEFT_LAMBDA {
          row[c] = xsimd::fnma(R(a(i, k)), R::load_aligned(x[k] + c * lanes), row[c]);
        });
      unroll<4>([&](Int c) WEFT_LAMBDA {
        (which.unit ? row[c] : simd::divide(row[c], R(a(i, i)))).store_aligned(x[i] + c * lanes);
      });
    }
    each([](T copy, T& result) WEFT_LAMBDA { result = copy; });
  }
}

/// b = a⁻¹ b, which reads one triangle of `a`.
template <class T>
void divide_by_triangle(Triangle which, Submatrix<T> a, Submatrix<T> b) {
  if (a.rows <= few_rows) return substitute_few(which, a, b);
  Range first{0, split_point(a.rows)};
  Range second{first.end, a.rows};
  if (which.upper) std::swap(first, second);
  divide_by_triangle(which, a.part(first, first), b.some_rows(first));
  multiply_into(Into::subtract, b.some_rows(second), a.part(second, first), b.some_rows(first));
  divide_by_triangle(which, a.part(second, second), b.some_rows(second));
}

/// Exchanges rows k and `pivots[k]`, for each k of `steps` in turn.
template <class N>
void exchange_rows(Submatrix<N> a, const Int* pivots, Range steps) {
  for (Int j = 0; j < a.columns; ++j) {
    for (Int k = steps.begin; k < steps.end; ++k) std::swap(a(k, j), a(pivots[k], j));
  }
}

/// `factor_lu` a column at a time, for any kind of number.
template <class N>
WEFT_NOINLINE void eliminate_columns(Submatrix<N> a, Int* pivots) {
  for (Int k = 0; k < std::min(a.rows, a.columns); ++k) {
    N* const column = a.at(0, k);
    if constexpr (Scalar<N>) {
      // For complex numbers this is LAPACK's measure, so that the pivots are PyTorch's.
      const auto size_of = [](const N& x) {
        return Complex<N> ? std::abs(std::real(x)) + std::abs(std::imag(x))
                          : std::abs(std::real(x));
      };
      auto greatest = size_of(column[pivots[k] = k]);
      for (Int i = k + 1; i < a.rows; ++i) {
        if (const auto size = size_of(column[i]); size > greatest) [[unlikely]]
          greatest = size, pivots[k] = i;
      }
    } else {
      pivots[k] = std::max_element(column + k, column + a.rows,
                                   [](const N& x, const N& y) { return is_smaller(x, y); }) -
                  column;
    }
    if (pivots[k] != k) exchange_rows(a, pivots, {k, k + 1});
    if (const N pivot = column[k]; pivot != N(0)) {
      for (Int i = k + 1; i < a.rows; ++i) column[i] = column[i] / pivot;
    }
    for (Int j = k + 1; j < a.columns; ++j)
      subtract_multiple(a.at(k + 1, j), a(k, j), column + k + 1, a.rows - k - 1);
  }
}

/// Factors `a`, which lies by columns, as P a = L U. Step k exchanges rows k and `pivots[k]`. A
/// pivot of 0 is not an error.
template <class N>
void factor_lu(Submatrix<N> a, Int* pivots) {
  const Int steps = std::min(a.rows, a.columns);
  if (!std::floating_point<N> || steps <= 8 || a.rows <= 32) return eliminate_columns(a, pivots);
  if constexpr (std::floating_point<N>) {
    const Range left{0, split_point(steps)};
    const Range right{left.end, a.columns};
    const Range below{left.end, a.rows};
    factor_lu(a.some_columns(left), pivots);
    exchange_rows(a.some_columns(right), pivots, left);
    divide_by_triangle({false, true}, a.part(left, left), a.part(left, right));
    multiply_into(Into::subtract, a.part(below, right), a.part(below, left), a.part(left, right));
    factor_lu(a.part(below, right), pivots + left.end);
    for (Int k = left.end; k < steps; ++k) pivots[k] += left.end;
    exchange_rows(a.some_columns(left), pivots, {left.end, steps});
  }
}

/// c -= a aᵀ, in the lower triangle and a little beyond.
template <class T>
void subtract_square(Submatrix<T> c, Submatrix<T> a) {
  if (c.rows <= 96) return multiply_into(Into::subtract, c, a, a.transposed());
  const Range first{0, split_point(c.rows)};
  const Range second{first.end, c.rows};
  subtract_square(c.part(first, first), a.some_rows(first));
  multiply_into(Into::subtract, c.part(second, first), a.some_rows(second),
                a.some_rows(first).transposed());
  subtract_square(c.part(second, second), a.some_rows(second));
}

/// a = L Lᴴ in the lower triangle of `a`, which lies by rows. What is above may be overwritten.
/// Returns how many leading rows were positive definite.
template <class T>
Int factor_cholesky(Submatrix<T> a) {
  const Int n = a.rows;
  if constexpr (std::floating_point<T>) {
    if (n > few_rows) {
      const Range first{0, split_point(n)};
      const Range second{first.end, n};
      if (const Int done = factor_cholesky(a.part(first, first)); done < first.end) return done;
      divide_by_triangle({false, false}, a.part(first, first), a.part(second, first).transposed());
      subtract_square(a.part(second, second), a.part(second, first));
      return first.end + factor_cholesky(a.part(second, second));
    }
  }
  // Row k holds the conjugates of column k for a while, so that all updates run along rows.
  for (Int k = 0; k < n; ++k) {
    if (!(std::real(a(k, k)) > 0)) return k;
    const PartOf<T> root = std::sqrt(std::real(a(k, k)));
    a(k, k) = root;
    for (Int i = k + 1; i < n; ++i) {
      a(k, i) = a(i, k) /= root;
      if constexpr (Complex<T>) a(k, i) = std::conj(a(k, i));
      subtract_multiple(a.at(i, k + 1), a(i, k), a.at(k, k + 1), i - k);
    }
  }
  return n;
}

#define WEFT_TRIANGULAR_KERNELS(prefix, T)                              \
  prefix void divide_by_triangle(Triangle, Submatrix<T>, Submatrix<T>); \
  prefix void factor_lu(Submatrix<T>, Int*);                            \
  prefix Int factor_cholesky(Submatrix<T>);
WEFT_DECLARE_COMPILED(WEFT_TRIANGULAR_KERNELS)

}  // namespace weft::detail
// NOLINTEND(misc-no-recursion)
