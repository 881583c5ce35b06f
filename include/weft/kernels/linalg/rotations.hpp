// Plane rotations, and applying very many of them to the columns of a matrix.
//
// An iteration on a tridiagonal or bidiagonal matrix makes *sweeps*: rotations of neighbouring
// columns, one pair after the other. Applied at once, each sweep would pass over the whole matrix
// of vectors. So they are collected, and then applied to a few rows at a time, in slanted windows
// of columns that stay in the first-level cache. That changes no result.
#pragma once

#include <algorithm>
#include <cmath>

#include "weft/kernels/linalg/submatrix.hpp"

namespace weft::detail {

/// The rotation that turns (x, y) into (length, 0).
struct Givens {
  WEFT_INLINE Givens(double x, double y) {
    if (y == 0) {
      length = x;
      return;
    }
    const double squared = x * x + y * y;
    length = squared > 0x1p-900 ? std::sqrt(squared) : std::hypot(x, y);
    c = x / length, s = y / length;
  }

  double c = 1;
  double s = 0;
  double length;
};

/// The columns of a square matrix, while they are being rotated. Without any, it does nothing.
template <class T>
class RotatedColumns {
 public:
  explicit RotatedColumns(Submatrix<T> given)
      : n_(given.columns),
        panels_(take_zeros<T>(scratch_, round_up(n_, height) * n_)),
        turns_(scratch_.take<Turn>(most_sweeps * n_)) {
    for_each_piece(
        [&](T* piece, Int row, Int count, Int j) { std::copy_n(given.at(row, j), count, piece); });
  }

  /// Starts a sweep that rotates the columns from `first` to `last`.
  void sweep(Int first, Int last) {
    if (count_ == most_sweeps) flush();
    if (n_ > 0) sweeps_[count_++] = {first, last};
  }

  /// Its rotation of columns `i` and `i + 1`.
  WEFT_INLINE void turn(Int i, const Givens& g) {
    if (n_ > 0) turns_[(count_ - 1) * n_ + i] = {static_cast<T>(g.c), static_cast<T>(g.s)};
  }

  /// Column j goes to column `places[j]` of `result`.
  void finish(Submatrix<T> result, const Int* places) {
    flush();
    for_each_piece([&](T* piece, Int row, Int count, Int j) {
      std::copy_n(piece, count, result.at(row, places[j]));
    });
  }

 private:
  using R = simd::Register<T>;
  static constexpr Int lanes = R::size;
  static constexpr Int height = 4 * lanes;  // of a panel of rows
  static constexpr Int most_sweeps = 32;
  static constexpr Int window = 64;

  struct Turn {
    T c;
    T s;
  };

  void for_each_piece(const auto& visit) const {
    for (Int row = 0; row < n_; row += height) {
      for (Int j = 0; j < n_; ++j)
        visit(panels_ + row * n_ + j * height, row, std::min(height, n_ - row), j);
    }
  }

  void flush() {
    parallel_for((n_ + height - 1) / height, count_ * n_ * n_ / 8, [&](Range panels) {
      for (Int p = panels.begin; p < panels.end; ++p) rotate(panels_ + p * height * n_);
    });
    count_ = 0;
  }

  /// Each sweep stays one column behind the one before it.
  WEFT_KERNEL void rotate(T* panel) const {
    for (Int start = 0; start < n_ + count_; start += window) {
      for (Int k = 0; k < count_; ++k) {
        const Int first = std::max(sweeps_[k].begin, start - k);
        const Int last = std::min(sweeps_[k].end, start + window - k);
        if (first >= last) continue;
        T* column = panel + first * height;
        R carried[4];
        unroll<4>([&](Int r) WEFT_LAMBDA { carried[r] = R::load_aligned(column + r * lanes); });
        for (const Turn *turn = turns_ + k * n_ + first, *end = turn + (last - first); turn != end;
             ++turn, column += height) {
          const R c(turn->c);
          const R s(turn->s);
          unroll<4>([&](Int r) WEFT_LAMBDA {
            const R next = in_register(R::load_aligned(column + height + r * lanes));
            xsimd::fma(c, carried[r], s * next).store_aligned(column + r * lanes);
            carried[r] = xsimd::fnma(s, carried[r], c * next);
          });
        }
        unroll<4>([&](Int r) WEFT_LAMBDA { carried[r].store_aligned(column + r * lanes); });
      }
    }
  }

  Scratch<2048> scratch_;
  Int n_;
  T* panels_;
  Turn* turns_;
  Range sweeps_[most_sweeps];
  Int count_ = 0;
};

/// Writes the `n` values in order, and to `places` where each has gone.
template <class T>
void put_in_order(const double* values, Int n, bool descending, T* sorted, Int* places) {
  Scratch<256> scratch;
  Int* const order = scratch.take<Int>(n);
  for (Int i = 0; i < n; ++i) order[i] = i;
  std::sort(order, order + n, [&](Int a, Int b) {
    return values[a] == values[b] ? a < b : (values[a] > values[b]) == descending;
  });
  for (Int i = 0; i < n; ++i) sorted[i] = static_cast<T>(values[order[i]]), places[order[i]] = i;
}

/// A square matrix whose columns start on cache lines, and are padded with zeros. Some more columns
/// of zeros follow.
template <class T>
Submatrix<T> padded_square(auto& scratch, Int n) {
  const Int rows = round_up(n, simd::Register<T>::size);
  // Columns that are a large power of two apart would share a set of the cache.
  const Int pitch = rows % 128 == 0 ? rows + 16 : rows;
  return {take_zeros<T>(scratch, pitch * (rows + 4)), rows, n, 1, pitch};
}

template <class T>
void set_to_identity(Submatrix<T> a) {
  for (Int j = 0; j < a.columns; ++j) std::fill_n(a.at(0, j), a.rows, T(0)), a(j, j) = 1;
}

}  // namespace weft::detail
