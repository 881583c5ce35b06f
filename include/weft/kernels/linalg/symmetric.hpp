// The eigenvalues and eigenvectors of a real symmetric matrix.
//
// Reflections make it tridiagonal. Each needs the product of the matrix with a vector, and then
// changes the matrix by two more vectors. That change is put off until the next product, so the
// matrix is passed over once for each column. QR steps with Wilkinson's shift then find the values.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "weft/kernels/linalg/reflections.hpp"
#include "weft/kernels/linalg/rotations.hpp"

namespace weft::detail {

/// a -= v wᵀ + w vᵀ, and then p += a u, from column `first` on. Of the upper triangle, `a` has only
/// what lies in the same register as the diagonal.
template <class T>
WEFT_KERNEL void update_and_multiply(Submatrix<T> a, Int first, const T* v, const T* w, const T* u,
                                     T* p) {
  using R = simd::Register<T>;
  constexpr Int lanes = R::size;
  constexpr Int together = std::min<Int>(register_count / 8, lanes);
  for (Int j = first / together * together; j < a.columns; j += together) {
    R dots[together], vs[together], ws[together], us[together];
    unroll<together>([&](Int c) WEFT_LAMBDA {
      dots[c] = R(0), vs[c] = R(v[j + c]), ws[c] = R(w[j + c]), us[c] = R(u[j + c]);
    });
    const auto pass = [&, columns = a.at(0, j)](Int i, R mirrored) WEFT_LAMBDA {
      const R vi = in_register(R::load_aligned(v + i)), wi = in_register(R::load_aligned(w + i)),
              ui = in_register(R::load_aligned(u + i));
      unroll<together>([&](Int c) WEFT_LAMBDA {
        T* const place = columns + c * a.across + i;
        const R x = xsimd::fnma(vi, ws[c], xsimd::fnma(wi, vs[c], R::load_aligned(place)));
        x.store_aligned(place);
        dots[c] = xsimd::fma(x, ui, dots[c]), mirrored = xsimd::fma(x, us[c], mirrored);
      });
      return mirrored;
    };
    pass(j / lanes * lanes, R(0));
    for (Int i = j / lanes * lanes + lanes; i < a.rows; i += lanes)
      pass(i, R::load_aligned(p + i)).store_aligned(p + i);
    unroll<together>([&](Int c) WEFT_LAMBDA { p[j + c] += xsimd::reduce_add(dots[c]); });
  }
}

/// Leaves in `a` the reflections, which start one row down.
template <class T>
void make_tridiagonal(Submatrix<T> a, T* taus, double* diagonal, double* beside) {
  const Int n = a.rows;
  Scratch<2048> scratch;
  const Submatrix<T> rest = padded_square<T>(scratch, n);
  for (Int j = 0; j < n; ++j) {
    std::copy_n(a.at(j, j), n - j, rest.at(j, j));
    for (Int i = j & -Int{simd::Register<T>::size}; i < j; ++i) rest(i, j) = a(j, i);
  }
  T *v = take_zeros<T>(scratch, rest.rows), *w = take_zeros<T>(scratch, rest.rows);
  T *u = take_zeros<T>(scratch, rest.rows), *p = take_zeros<T>(scratch, rest.rows);
  for (Int k = 0; k < n; ++k, std::swap(v, u), std::swap(w, p)) {
    T* const column = a.at(0, k);
    for (Int i = k; i < n; ++i) column[i] = rest(i, k) - v[i] * w[k] - w[i] * v[k];
    diagonal[k] = column[k];
    if (k + 1 == n) break;
    const T tau = taus[k] = make_reflection(column + k + 1, n - k - 1);
    beside[k] = column[k + 1];
    std::fill_n(u, k + 1, T(0)), std::fill_n(p, rest.rows, T(0));
    u[k + 1] = 1, std::copy(column + k + 2, column + n, u + k + 2);
    update_and_multiply(rest, k + 1, v, w, u, p);
    std::fill_n(p, k + 1, T(0));
    for (Int i = k + 1; i < n; ++i) p[i] *= tau;
    subtract_multiple(p, tau / 2 * dot_of(p, u, n), u, n);
  }
}

/// Makes `d` the eigenvalues of the tridiagonal matrix, whose greatest entry is about 1 or more.
/// Returns whether it converged.
template <class T>
bool iterate_tridiagonal(Int n, double* d, double* e, RotatedColumns<T>& vectors) {
  constexpr double epsilon = std::numeric_limits<T>::epsilon() / 2;
  const auto negligible = [&](Int i) {
    return std::abs(e[i]) <= epsilon * (std::abs(d[i]) + std::abs(d[i + 1])) + 1e-32;
  };
  for (Int last = n - 1, sweeps = 0; last > 0;) {
    Int first = last;
    while (first > 0 && !negligible(first - 1)) --first;
    if (first > 0) e[first - 1] = 0;
    if (first == last) {
      --last;
      continue;
    }
    if (++sweeps > 60 * n) return false;
    const double half_gap = (d[last - 1] - d[last]) / 2;
    const double corner = e[last - 1] * e[last - 1];
    double x =
        d[first] - d[last] +
        corner / (half_gap + std::copysign(std::sqrt(half_gap * half_gap + corner), half_gap));
    double bulge = e[first];
    vectors.sweep(first, last);
    for (Int i = first; i < last; ++i) {
      const Givens g(x, bulge);
      vectors.turn(i, g);
      if (i > first) e[i - 1] = g.length;
      const double moved = g.s * (d[i + 1] - d[i]) + 2 * g.c * e[i];
      d[i] += g.s * moved, d[i + 1] -= g.s * moved;
      x = e[i] = g.c * moved - e[i];
      if (i + 1 < last) bulge = g.s * e[i + 1], e[i + 1] *= g.c;
    }
  }
  return true;
}

/// The ascending eigenvalues of the finite matrix in the lower triangle of `a`, which lies by
/// columns without gaps. With `vectors`, it becomes the eigenvectors. Returns whether the iteration
/// converged.
template <std::floating_point T>
bool diagonalize(Submatrix<T> a, T* values, bool vectors) {
  const Int n = a.rows;
  const T scale = rescale(a.data, n * n);
  Scratch<1024> scratch;
  T* const taus = scratch.take<T>(n);
  double* const diagonal = scratch.take<double>(2 * n);
  Int* const places = scratch.take<Int>(n);
  make_tridiagonal(a, taus, diagonal, diagonal + n);
  const Int kept = vectors ? n : 0;
  const auto q = Submatrix<T>::by_columns(scratch.take<T>(kept * kept), kept, kept);
  set_to_identity(q);
  if (kept > 1) Reflections<T>{a.part({1, n}, {0, n - 1}), taus}.apply(q.part({1, n}, {1, n}), 0);
  RotatedColumns<T> columns(q);
  if (!iterate_tridiagonal(n, diagonal, diagonal + n, columns)) return false;
  put_in_order(diagonal, n, false, values, places);
  for (Int k = 0; k < n; ++k) values[k] *= scale;
  columns.finish(a, places);
  return true;
}

#define WEFT_SYMMETRIC_KERNELS(prefix, T) prefix bool diagonalize(Submatrix<T>, T*, bool);
WEFT_DECLARE_COMPILED(WEFT_SYMMETRIC_KERNELS)

}  // namespace weft::detail
