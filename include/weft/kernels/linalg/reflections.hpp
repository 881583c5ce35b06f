// Householder's reflections of real matrices, and the QR factorization.
//
// A reflection is I - tau v vᵀ. The v of reflection k is 1 in row k, and below that it is kept in
// column k of the matrix that it has cleared. Many reflections together are I - V T Vᵀ, where the
// inverse of T is the upper triangle of Vᵀ V with 1 / tau on its diagonal. So they are applied by
// products.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "weft/kernels/linalg/triangular.hpp"
#include "weft/kernels/range.hpp"

namespace weft::detail {

/// Turns `x` into what the reflection leaves of it, followed by the rest of v, and returns tau. No
/// square of an element may overflow.
template <class T>
T make_reflection(T* x, Int count) {
  T unit = 1;
  T tail = dot_of(x + 1, x + 1, count - 1);
  if (tail < eighths_of_range<T>(-5))
    unit = rescale(x, count), tail = dot_of(x + 1, x + 1, count - 1);
  if (tail <= std::numeric_limits<T>::min()) return x[0] *= unit, 0;
  const T head = x[0];
  const T length = head < 0 ? std::sqrt(head * head + tail) : -std::sqrt(head * head + tail);
  const T factor = 1 / (head - length);
  for (Int i = 1; i < count; ++i) x[i] *= factor;
  x[0] = length * unit;
  return (length - head) / length;
}

/// Some reflections, in a matrix that lies by columns.
template <class T>
struct Reflections {
  static constexpr Int block = 64;

  /// Those from `some.begin` on, which leave the rows before that alone.
  Reflections part(Range some) const {
    return {vectors.part({some.begin, vectors.rows}, some), taus + some.begin};
  }

  /// c = Q c or Qᵀ c, where Q is their product. `c` lies by columns, and there is at most a block.
  void apply_block(Submatrix<T> c, bool transposed) const {
    const Int m = vectors.rows;
    const Int n = vectors.columns;
    if (n < 8 || c.columns < 8) return apply_singly(c, transposed);
    Scratch<64> scratch;
    const auto v = Submatrix<T>::by_columns(scratch.take<T>(m * n), m, n);
    const auto inverse = Submatrix<T>::by_rows(scratch.take<T>(n * n), n, n);
    const auto w = Submatrix<T>::by_columns(scratch.take<T>(n * c.columns), n, c.columns);
    for (Int k = 0; k < n; ++k) {
      std::fill_n(v.at(0, k), taus[k] == 0 ? m : k, T(0));
      if (taus[k] != 0) std::copy_n(vectors.at(k, k), m - k, v.at(k, k)), v(k, k) = 1;
    }
    multiply_into(Into::replace, inverse, v.transposed(), v);
    for (Int k = 0; k < n; ++k) inverse(k, k) = taus[k] == 0 ? 1 : 1 / taus[k];
    multiply_into(Into::replace, w, v.transposed(), c);
    divide_by_triangle({!transposed, false}, inverse, w);
    multiply_into(Into::subtract, c, v, w);
  }

  void apply_singly(Submatrix<T> c, bool transposed) const {
    for (Int j = 0; j < c.columns; ++j) {
      for (Int step = 0; step < vectors.columns; ++step) {
        const Int k = transposed ? step : vectors.columns - 1 - step;
        if (taus[k] == 0) continue;
        const Int below = vectors.rows - k - 1;
        const T share = taus[k] * (c(k, j) + dot_of(vectors.at(k + 1, k), c.at(k + 1, j), below));
        c(k, j) -= share;
        subtract_multiple(c.at(k + 1, j), share, vectors.at(k + 1, k), below);
      }
    }
  }

  /// c = Q c. If column j of `c` is 0 below row `j + lead`, later reflections need not meet it.
  void apply(Submatrix<T> c, Int lead) const {
    for (Int end = vectors.columns; end > 0; end = (end - 1) / block * block) {
      const Int begin = (end - 1) / block * block;
      part({begin, end})
          .apply_block(
              c.part({begin, c.rows}, {std::clamp<Int>(begin - lead, 0, c.columns), c.columns}),
              false);
    }
  }

  /// Finds those that make `vectors`, which is not wide, upper triangular.
  void factor() const {  // NOLINT(misc-no-recursion): no deeper than the logarithm of a block
    const Int n = vectors.columns;
    for (Int k = 0; k < n;) {
      const Range some{k, std::min(n, k + (n > block ? block : n > 8 ? split_point(n) : 1))};
      if (some.size() == 1) taus[k] = make_reflection(vectors.at(k, k), vectors.rows - k);
      if (some.size() > 1) part(some).factor();
      part(some).apply_block(vectors.part({k, vectors.rows}, {some.end, n}), true);
      k = some.end;
    }
  }

  Submatrix<T> vectors;
  T* taus;
};

/// a = Q R for a matrix that is not wide, and lies by columns. Its upper triangle becomes R, and
/// `q`, which holds some columns of the identity from column `first` on, becomes those of Q.
template <std::floating_point T>
void factor_qr(Submatrix<T> a, Submatrix<T> q, Int first) {
  Scratch<1024> scratch;
  const Reflections<T> reflections{a, scratch.take<T>(a.columns)};
  T* const scales = scratch.take<T>(a.columns);
  for (Int k = 0; k < a.columns; ++k)
    scales[k] = all_moderate(a.at(0, k), a.rows, 2) ? 1 : rescale(a.at(0, k), a.rows);
  reflections.factor();
  for (Int k = 0; k < a.columns; ++k) {
    for (Int i = 0; scales[k] != 1 && i <= k; ++i) a(i, k) *= scales[k];
  }
  reflections.apply(q, first);
}

#define WEFT_QR_KERNELS(prefix, T) prefix void factor_qr(Submatrix<T>, Submatrix<T>, Int);
WEFT_DECLARE_COMPILED(WEFT_QR_KERNELS)

}  // namespace weft::detail
