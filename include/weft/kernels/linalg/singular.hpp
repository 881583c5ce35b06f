// The singular value decomposition of a real matrix, after Golub and Kahan.
//
// Reflections from both sides make it bidiagonal, in one pass over the matrix for each column. QR
// steps then find the values. Where those differ widely, the steps have no shift, as Demmel and
// Kahan showed, so that the small ones keep their digits. The matrix is never squared.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "weft/kernels/linalg/reflections.hpp"
#include "weft/kernels/linalg/rotations.hpp"

namespace weft::detail {

/// For the columns after `k`: subtracts x uᵀ, and applies the reflection of `v` and `tau`. What is
/// then in row `k` goes to `row`, and the product of the columns with that is added to `sum`.
template <class T>
WEFT_KERNEL void reflect_and_multiply(Submatrix<T> a, Int k, const T* x, const T* u, const T* v,
                                      T tau, T* row, T* sum) {
  using R = simd::Register<T>;
  constexpr Int lanes = R::size;
  for (Int j = k + 1; j < a.columns; j += 4) {
    T* const columns = a.at(0, j);
    R dots[4], factors[4];
    unroll<4>([&](Int c) WEFT_LAMBDA { dots[c] = R(0), factors[c] = R(u[j + c]); });
    for (Int i = k / lanes * lanes; i < a.rows; i += lanes) {
      const R xi = in_register(R::load_aligned(x + i)), vi = in_register(R::load_aligned(v + i));
      unroll<4>([&](Int c) WEFT_LAMBDA {
        const R entry = xsimd::fnma(xi, factors[c], R::load_aligned(columns + c * a.across + i));
        entry.store_aligned(columns + c * a.across + i), dots[c] = xsimd::fma(entry, vi, dots[c]);
      });
    }
    unroll<4>([&](Int c) WEFT_LAMBDA {
      const T share = tau * xsimd::reduce_add(dots[c]);
      dots[c] = R(share), factors[c] = R(row[j + c] = columns[c * a.across + k] - share);
    });
    for (Int i = a.rows - lanes; i >= k / lanes * lanes; i -= lanes) {
      const R vi = in_register(R::load_aligned(v + i));
      R total = R::load_aligned(sum + i);
      unroll<4>([&](Int c) WEFT_LAMBDA {
        const R entry = xsimd::fnma(vi, dots[c], R::load_aligned(columns + c * a.across + i));
        entry.store_aligned(columns + c * a.across + i),
            total = xsimd::fma(entry, factors[c], total);
      });
      total.store_aligned(sum + i);
    }
  }
}

/// Reads the square matrix where the reflections from the `left` will be. Those from the `right`
/// have one row fewer.
template <class T>
void make_bidiagonal(Reflections<T> left, Reflections<T> right, double* diagonal, double* above) {
  const Int n = left.vectors.rows;
  Scratch<2048> scratch;
  const Submatrix<T> rest = padded_square<T>(scratch, n);
  for (Int j = 0; j < n; ++j) std::copy_n(left.vectors.at(0, j), n, rest.at(0, j));
  const auto vector = [&] { return take_zeros<T>(scratch, rest.rows + 4); };
  T *x = vector(), *sum = vector(), *u = vector(), *row = vector(), *const v = vector();
  for (Int k = 0; k < n; ++k, std::swap(x, sum), std::swap(u, row)) {
    T* const column = left.vectors.at(0, k);
    for (Int i = k; i < n; ++i) column[i] = rest(i, k) - x[i] * u[k];
    left.taus[k] = make_reflection(column + k, n - k);
    diagonal[k] = column[k];
    if (k + 1 == n) break;
    std::fill_n(v, k, T(0)), std::fill_n(sum, rest.rows, T(0));
    v[k] = 1, std::copy(column + k + 1, column + n, v + k + 1);
    reflect_and_multiply(rest, k, x, u, v, left.taus[k], row, sum);

    // The next u is a multiple of the row, but for its first entry. So the sum gives the next x.
    const T head = row[k + 1];
    const T tau = right.taus[k] = make_reflection(row + k + 1, n - k - 1);
    const T length = std::exchange(row[k + 1], 1);
    above[k] = length;
    std::copy(row + k + 1, row + n, right.vectors.at(k, k));
    if (tau != 0 && std::abs(length) > eighths_of_range<T>(-2)) {
      for (Int i = 0; i < n; ++i)
        sum[i] = i > k ? tau / (head - length) * (sum[i] - length * rest(i, k + 1)) : 0;
    } else {
      std::fill_n(sum, n, T(0));
      for (Int j = k + 1; tau != 0 && j < n; ++j)
        subtract_multiple(sum + k + 1, -tau * row[j], rest.at(k + 1, j), n - k - 1);
    }
  }
}

/// Makes `d` the singular values of a bidiagonal matrix, with any signs.
template <class T>
struct BidiagonalQr {
  /// Returns whether it converged.
  bool iterate(Int n) const {
    constexpr double epsilon = std::numeric_limits<double>::epsilon();
    constexpr double tolerance =
        std::max<double>(std::numeric_limits<T>::epsilon() / 2, 4 * epsilon);
    for (Int last = n - 1, work = 0; last > 0;) {
      if (std::abs(e[last - 1]) <= tolerance * std::abs(d[last]) + 0x1p-1000) {
        --last;
        continue;
      }
      Int first = last;
      while (first > 0 && e[first - 1] != 0) --first;
      // This recurrence estimates the least singular value of each leading part.
      double estimate = std::abs(d[first]), least = estimate, greatest = estimate;
      Int i = first;
      for (; i < last && std::abs(e[i]) > tolerance * estimate + 0x1p-1000; ++i) {
        estimate = std::abs(d[i + 1]) * (estimate / (estimate + std::abs(e[i])));
        least = std::min(least, estimate),
        greatest = std::max({greatest, std::abs(d[i + 1]), std::abs(e[i])});
      }
      if (i < last) {
        e[i] = 0;
        continue;
      }
      if ((work += last - first) > 30 * n * n + 3000) return false;
      left.sweep(first, last), right.sweep(first, last);
      if (static_cast<double>(8 * n) * tolerance * least <= epsilon * greatest) {
        step_without_shift(first, last);
      } else {
        step(first, last);
      }
    }
    return true;
  }

  /// The shift is the lesser singular value of the last two rows.
  void step(Int first, Int last) const {
    const double a = std::abs(d[last - 1]), b = std::abs(d[last]);
    const double shift =
        2 * a / (std::hypot(a + b, e[last - 1]) + std::hypot(a - b, e[last - 1])) * b;
    double x = (std::abs(d[first]) - shift) * (std::copysign(1.0, d[first]) + shift / d[first]);
    double bulge = e[first];
    for (Int i = first; i < last; ++i) {
      const Givens r(x, bulge);
      if (i > first) e[i - 1] = r.length;
      const Givens l(r.c * d[i] + r.s * e[i], r.s * d[i + 1]);
      const double upper = r.c * e[i] - r.s * d[i], lower = r.c * d[i + 1];
      d[i] = l.length, d[i + 1] = l.c * lower - l.s * upper;
      x = l.c * upper + l.s * lower;
      if (i + 1 < last) bulge = l.s * e[i + 1], e[i + 1] *= l.c;
      right.turn(i, r), left.turn(i, l);
    }
    e[last - 1] = x;
  }

  /// It subtracts nothing, so each entry keeps its relative accuracy.
  void step_without_shift(Int first, Int last) const {
    Givens r(1, 0), l(1, 0);
    for (Int i = first; i < last; ++i) {
      r = Givens(d[i] * r.c, e[i]);
      if (i > first) e[i - 1] = l.s * r.length;
      l = Givens(l.c * r.length, d[i + 1] * r.s);
      d[i] = l.length;
      right.turn(i, r), left.turn(i, l);
    }
    e[last - 1] = d[last] * r.c * l.s, d[last] *= r.c * l.c;
  }

  double* d;
  double* e;
  RotatedColumns<T>& left;
  RotatedColumns<T>& right;
};

/// `find_singular`, for a matrix whose greatest entry is near 1.
template <class T>
bool singular_by_steps(Submatrix<T> a, T* values, Submatrix<T> u, Submatrix<T> v) {
  const Int n = a.columns;
  Scratch<1024> scratch;
  T* const taus = scratch.take<T>(3 * n);
  double* const diagonal = scratch.take<double>(2 * n);
  Int* const places = scratch.take<Int>(n);
  const Reflections<T> tall{a, taus};
  Reflections<T> left{a, taus + n};
  if (a.rows > n) {
    tall.factor();
    left.vectors = Submatrix<T>::by_columns(take_zeros<T>(scratch, n * n), n, n);
    for (Int j = 0; j < n; ++j) std::copy_n(a.at(0, j), j + 1, left.vectors.at(0, j));
  }
  const Reflections<T> right{Submatrix<T>::by_columns(scratch.take<T>(n * n), n - 1, n - 1),
                             taus + 2 * n};
  make_bidiagonal(left, right, diagonal, diagonal + n);

  const Submatrix<T> top = u.some_rows({0, v.rows});
  set_to_identity(u), set_to_identity(v);
  if (v.columns > 0) left.apply(top, 0), right.apply(v.part({1, n}, {1, n}), 0);
  RotatedColumns<T> us(top), vs(v);
  if (!BidiagonalQr<T>{diagonal, diagonal + n, us, vs}.iterate(n)) return false;
  for (Int k = 0; k < n; ++k) diagonal[n + k] = std::abs(diagonal[k]);
  put_in_order(diagonal + n, n, true, values, places);
  us.finish(top, places), vs.finish(v, places);
  for (Int k = 0; k < v.columns; ++k) {
    for (Int i = 0; diagonal[k] < 0 && i < n; ++i) v(i, places[k]) = -v(i, places[k]);
  }
  if (a.rows > n && v.columns > 0) tall.apply(u, n);
  return true;
}

/// Whether the `sizes` that are not 0 differ by more than a factor of 1000.
template <class T>
bool differ_widely(const T* sizes, Int count) {
  const T limit = *std::max_element(sizes, sizes + count) / 1000;
  return std::any_of(sizes, sizes + count, [&](T size) { return size > 0 && size < limit; });
}

/// The same for a matrix whose rows or columns differ widely in size. Reflections would mix the
/// errors of the large ones into the small ones. As Drmač found, they do not in Rᵀ, where a = Q R
/// with the largest rows first, and at each step the largest column.
template <class T>
bool singular_of_graded(Submatrix<T> a, const T* row_sizes, T* values, Submatrix<T> u,
                        Submatrix<T> v) {
  const Int m = a.rows;
  const Int n = a.columns;
  Scratch<1024> scratch;
  Int* const rows = scratch.take<Int>(m);
  Int* const pivots = scratch.take<Int>(n);
  T* const spare = scratch.take<T>(m);
  std::iota(rows, rows + m, 0);
  std::sort(rows, rows + m, [&](Int i, Int j) {
    return std::pair(-row_sizes[i], i) < std::pair(-row_sizes[j], j);
  });
  for (Int j = 0; j < n; ++j) {
    for (Int i = 0; i < m; ++i) spare[i] = a(rows[i], j);
    std::copy_n(spare, m, a.at(0, j));
  }
  const Reflections<T> q{a, scratch.take<T>(n)};
  for (Int k = 0; k < n; ++k) {
    for (Int j = k; j < n; ++j) spare[j] = greatest_of(a.at(k, j), m - k);
    pivots[k] = std::max_element(spare + k, spare + n) - spare;
    exchange_rows(a.transposed(), pivots, {k, k + 1});
    q.taus[k] = make_reflection(a.at(k, k), m - k);
    q.part({k, k + 1}).apply_singly(a.part({k, m}, {k + 1, n}), true);
  }
  const auto turned = Submatrix<T>::by_columns(take_zeros<T>(scratch, n * n), n, n);
  for (Int j = 0; j < n; ++j) {
    for (Int i = 0; i <= j; ++i) turned(j, i) = a(i, j);
  }
  set_to_identity(u);
  if (!singular_by_steps(turned, values, v, u.some_rows({0, v.rows}))) return false;
  q.apply(u, n);
  for (Int j = 0; j < u.columns; ++j) {
    for (Int i = 0; i < m; ++i) spare[rows[i]] = u(i, j);
    std::copy_n(spare, m, u.at(0, j));
  }
  for (Int k = n; k-- > 0;) exchange_rows(v, pivots, {k, k + 1});
  return true;
}

/// a = U diag(values) Vᵀ, for a finite `a` that is not wide, and is destroyed. All lie by columns.
/// If `u` and `v` have no columns, only the values are found. Returns whether the iteration
/// converged.
template <std::floating_point T>
bool find_singular(Submatrix<T> a, T* values, Submatrix<T> u, Submatrix<T> v) {
  const T scale = rescale(a.data, a.rows * a.columns);
  Scratch<256> scratch;
  T* const row_sizes = take_zeros<T>(scratch, a.rows);
  for (Int j = 0; j < a.columns; ++j) {
    values[j] = greatest_of(a.at(0, j), a.rows);
    for (Int i = 0; i < a.rows; ++i)
      row_sizes[i] = std::max(row_sizes[i], std::abs(*(a.at(0, j) + i)));
  }
  const bool graded = differ_widely(values, a.columns) || differ_widely(row_sizes, a.rows);
  if (!(graded ? singular_of_graded(a, row_sizes, values, u, v)
               : singular_by_steps(a, values, u, v)))
    return false;
  for (Int k = 0; k < a.columns; ++k) values[k] *= scale;
  return true;
}

#define WEFT_SINGULAR_KERNELS(prefix, T) \
  prefix bool find_singular(Submatrix<T>, T*, Submatrix<T>, Submatrix<T>);
WEFT_DECLARE_COMPILED(WEFT_SINGULAR_KERNELS)

}  // namespace weft::detail
