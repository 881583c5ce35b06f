// The eigenvalues and eigenvectors of plain symmetric matrices.
//
// Householder reflections make the matrix tridiagonal, and QL steps with Wilkinson's shift then
// clear the entries beside the diagonal, from the top. The shift is explicit. That makes a step
// pass unharmed over an entry that is 0 already, so lanes need not agree on where the matrix
// splits.
#pragma once

#include "weft/geometry/lanes.hpp"

namespace weft::detail {

/// The size is known only at run time, so this is compiled once for all sizes.
template <class R>
class TridiagonalQl {
 public:
  /// Destroys the symmetric matrix `a`. The `vectors` are rows, in the order of the `values`, which
  /// is none in particular. `beside` is room for `n` numbers.
  WEFT_KERNEL static void diagonalize(Int n, R* a, R* values, R* vectors, R* beside, R size) {
    const TridiagonalQl ql{n, values, beside, vectors, size * (epsilon_of<R> / 2)};
    for (Int i = 0; i < n; ++i) {
      for (Int j = 0; j < n; ++j) vectors[i * n + j] = R(i == j ? 1 : 0);
    }
    for (Int k = 0; k + 1 < n; ++k) ql.reflect(a, k);
    for (Int k = 0; k < n; ++k) values[k] = a[k * n + k];
    // The shifts stay in the diagonal until a value is found, so that close values stay apart.
    R shifts(0);
    for (Int k = 0; k < n; values[k++] += shifts) {
      // Three steps are usual. The limit only ends a cycle of rounding errors.
      for (int step = 0; k + 1 < n && step < 60 && in_any_lane(simd::abs(beside[k]) > ql.noise);
           ++step)
        shifts += ql.step(k);
    }
  }

  Int n;
  R* diagonal;
  R* beside;
  R* vectors;
  R noise;

 private:
  /// Clears row and column `k` beyond the entries beside the diagonal.
  void reflect(R* a, Int k) const {
    R* const v = a + k * n;
    R* const w = diagonal;
    R tail(0);
    for (Int j = k + 2; j < n; ++j) tail += v[j] * v[j];
    const auto needed = tail > noise * noise;
    beside[k] = v[k + 1];
    if (!in_any_lane(needed)) return;
    const R length =
        signed_like(simd::sqrt(simd::select(needed, tail, R(1)) + v[k + 1] * v[k + 1]), v[k + 1]);
    beside[k] = simd::select(needed, -length, v[k + 1]);
    v[k + 1] += length;
    const R weight = simd::select(needed, simd::divide(R(1), length * v[k + 1]), R(0));

    const auto along_v = [&](const R* x, Int stride) WEFT_LAMBDA {
      R total(0);
      for (Int j = k + 1; j < n; ++j) total += x[j * stride] * v[j];
      return total * weight;
    };
    for (Int i = k + 1; i < n; ++i) w[i] = along_v(a + i * n, 1);
    const R share = along_v(w, 1) * R(0.5);
    for (Int i = k + 1; i < n; ++i) w[i] -= share * v[i];
    for (Int i = k + 1; i < n; ++i) {
      for (Int j = i; j < n; ++j) a[j * n + i] = a[i * n + j] -= v[i] * w[j] + w[i] * v[j];
    }
    for (Int j = 1; j < n; ++j) {
      const R part = along_v(vectors + j, n);
      for (Int i = k + 1; i < n; ++i) vectors[i * n + j] -= part * v[i];
    }
  }

  /// One step on the rows from `top` on, which returns its shift. A finished lane gets none, and
  /// rotations by 0.
  R step(Int top) const {
    const auto open = simd::abs(beside[top]) > noise;
    const R first = simd::select(open, beside[top], R(1));
    const R half_gap = (diagonal[top + 1] - diagonal[top]) * R(0.5);
    const R root = signed_like(simd::sqrt(half_gap * half_gap + first * first), half_gap);
    const R shift =
        simd::select(open, diagonal[top] - simd::divide(first * first, half_gap + root), R(0));

    R c(1);
    R s(0);
    R pivot = diagonal[n - 1] - shift;
    for (Int i = n - 1; i-- > top;) {
      const auto coupled = open && simd::abs(beside[i]) > noise;
      const R e = simd::select(coupled, beside[i], R(0));
      const R d = diagonal[i] - shift;
      const R length = simd::sqrt(simd::select(coupled, pivot * pivot + e * e, R(1)));
      if (i + 2 < n)
        beside[i + 1] = simd::select(open, s * simd::select(coupled, length, pivot), beside[i + 1]);
      const R carried = c * e;
      const R lower = c * pivot;
      const R unit = simd::divide(R(1), length);
      c = simd::select(coupled, pivot * unit, R(1));
      s = e * unit;
      pivot = c * d - s * carried;
      diagonal[i + 1] = lower + s * (c * carried + s * d);
      const PlaneRotation<R> turn{c, s};
      for (R *x = vectors + i * n, *end = x + n; x != end; ++x) turn(x[n], x[0]);
    }
    beside[top] = simd::select(open, s * pivot, beside[top]);
    diagonal[top] = c * pivot;
    return shift;
  }
};

/// The mean of two entries that mirror each other, which is either of them if they are equal.
template <class R>
WEFT_INLINE R mean_of_mirrored(R a, R b) {
  return simd::select(a == b, a, a * R(0.5) + b * R(0.5));
}

/// The spectrum of the symmetric part of a matrix, in one register's lanes.
template <class R, Int N>
class LaneSpectrum {
 public:
  /// `at(i)` is entry `i` of the matrix.
  explicit LaneSpectrum(const auto& at) : scaling_(symmetric_part(at), N * N) {
    R beside[N];
    TridiagonalQl<R>::diagonalize(N, matrix_, values_, vectors_, beside, scaling_.greatest);
  }

  R value(Int k) const { return scaling_.length(values_[k]); }
  R vector(Int k, Int i) const { return scaling_.direction(vectors_[k * N + i]); }

  /// Puts the values in ascending order.
  void sort() {
    for (Int end = 1; end < N; ++end) {
      for (Int k = end; k > 0; --k) {
        const auto greater = values_[k - 1] > values_[k];
        if (!in_any_lane(greater)) break;
        const auto exchange = [&](R& a, R& b) WEFT_LAMBDA {
          b = simd::select(greater, std::exchange(a, simd::select(greater, b, a)), b);
        };
        exchange(values_[k - 1], values_[k]);
        for (Int i = 0; i < N; ++i) exchange(vectors_[(k - 1) * N + i], vectors_[k * N + i]);
      }
    }
  }

  /// Replaces the matrix, whose entries are `at(i)`, by the one without its negative eigenvalues.
  void project(const auto& at) {
    R least(0);
    for (R& each : values_)
      least = simd::minimum(least, std::exchange(each, simd::maximum(each, R(0))));
    for (Int i = 0; i < N; ++i) {
      R weighted[N];
      for (Int k = 0; k < N; ++k) weighted[k] = values_[k] * vectors_[k * N + i];
      for (Int j = i; j < N; ++j) {
        R total(0);
        for (Int k = 0; k < N; ++k) total += weighted[k] * vectors_[k * N + j];
        const R given = scaling_.direction(mean_of_mirrored(at(i * N + j), at(j * N + i)));
        at(i * N + j) = at(j * N + i) = simd::select(least < R(0), scaling_.length(total), given);
      }
    }
  }

 private:
  R* symmetric_part(const auto& at) {
    for (Int i = 0; i < N; ++i) {
      for (Int j = i; j < N; ++j)
        matrix_[i * N + j] = matrix_[j * N + i] = mean_of_mirrored(at(i * N + j), at(j * N + i));
    }
    return matrix_;
  }

  R matrix_[N * N];
  R values_[N];
  R vectors_[N * N];
  Scaling<R> scaling_;
};

/// Makes a square matrix of plain entries positive semidefinite. Its shape may be any with `N * N`
/// entries.
template <Int N, class X>
WEFT_KERNEL void project_in_place(X& m) {
  for_each_register<EntryOf<X>>([&](const auto& part) {
    const auto at = [&, entries = m.data()](Int i) -> auto& { return part(entries[i]); };
    LaneSpectrum<typename RegisterOf<EntryOf<X>>::type, N>(at).project(at);
  });
}

/// m = vectors diag(values) vectorsᵀ, with the values in ascending order.
template <class Entry, Int N>
struct SortedSpectrum {
  WEFT_KERNEL explicit SortedSpectrum(const Fixed<Entry, N, N>& m) {
    for_each_register<Entry>([&](const auto& part) {
      LaneSpectrum<typename RegisterOf<Entry>::type, N> found(
          [&](Int i) { return part(entry(m, i)); });
      found.sort();
      for (Int k = 0; k < N; ++k) {
        part(entry(values, k)) = found.value(k);
        for (Int i = 0; i < N; ++i) part(entry(vectors, i * N + k)) = found.vector(k, i);
      }
    });
  }

  Fixed<Entry, N> values;
  Fixed<Entry, N, N> vectors;
};

}  // namespace weft::detail
