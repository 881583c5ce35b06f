// What is computed from the triangular factors of one matrix.
//
//     a = [1 2]     P a = [4 4] = [1    0] [4 4]     stored as [4    4], with pivots {1, 1}
//         [4 4]           [1 2]   [0.25 1] [0 1]               [0.25 1]
//
// Matrices are stored by columns, and triangular.hpp finds the factors. What is computed here runs
// on a matrix's own type, and on `Unbounded` numbers where that would leave the range.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "weft/kernels/linalg/on_eigen.hpp"
#include "weft/kernels/linalg/triangular.hpp"
#include "weft/kernels/unbounded.hpp"

namespace weft::detail {

/// Writes the adjugate, adj(U) L^-1 P det(P), into `result`, which must hold zeros. No step
/// divides, so this works at any rank: adj [U u; 0 d] = [d adj(U), -adj(U) u; 0, det(U)].
template <class N>
WEFT_NOINLINE void adjugate_from_lu(const N* lu, Int n, const Int* pivots, N* result) {
  const auto column = [&](Int k) { return result + k * n; };
  N determinant = 1;
  for (Int k = 0; k < n; ++k) determinant = pivots[k] == k ? determinant : -determinant;
  for (Int k = 0; k < n; ++k) {
    const N pivot = lu[k * n + k];
    for (Int j = 0; j < k; ++j) {
      subtract_multiple(column(k), lu[k * n + j], column(j), j + 1);
      if constexpr (Scalar<N>) {
        Eigen::Map<Eigen::Matrix<N, Eigen::Dynamic, 1>>(column(j), j + 1) *= pivot;
      } else {
        for (Int i = 0; i <= j; ++i) column(j)[i] = column(j)[i] * pivot;
      }
    }
    column(k)[k] = determinant;
    determinant = determinant * pivot;
  }
  for (Int k = n; k-- > 0;) {
    for (Int j = k + 1; j < n; ++j) subtract_multiple(column(k), lu[k * n + j], column(j), n);
  }
  for (Int k = n; k-- > 0;) {
    if (pivots[k] != k) std::swap_ranges(column(k), column(k + 1), column(pivots[k]));
  }
}

/// How a square matrix is stored. Flipping the lowest bit gives the form of its adjoint.
enum class Form : std::uint8_t { lower, upper, lu, lu_adjoint };

/// The factors of one matrix, in one of those forms.
template <class T>
struct TriangularFactors {
  using Wide = Unbounded<T>;

  Int order() const { return entries.rows(); }

  /// The factors of the matrix that lies `count` places further on in the batch.
  TriangularFactors after(Int count) const {
    const Int n = order();
    return {{const_cast<T*>(entries.data()) + count * n * n, n, n},
            pivots ? pivots + count * n : nullptr,
            exponents ? exponents + count * n * n : nullptr};
  }

  /// The entry at this position, counted down the columns.
  Wide entry(Int at) const { return {entries.data()[at], exponents ? exponents[at] : 0}; }

  /// The `k`th factor of the determinant: a pivot, negated if its row was exchanged.
  Wide signed_pivot(Int k) const {
    return pivots[k] == k ? entry(k * order() + k) : -entry(k * order() + k);
  }

  Wide determinant() const {
    Wide product = 1;
    for (Int k = 0; k < order(); ++k) product = product * signed_pivot(k);
    return product;
  }

  /// Whether the diagonal is far from 0 and from infinity, and no entry has a separate exponent.
  bool has_moderate_diagonal() const {
    using Part = PartOf<T>;
    for (Int k = 0; k < order(); ++k) {
      const Part size = greater_part(entries(k, k));
      if (!simd::is_finite(size) || size < eighths_of_range<Part>(-3) ||
          size > eighths_of_range<Part>(3))
        return false;
    }
    return !exponents ||
           std::all_of(exponents, exponents + entries.size(), [](Int power) { return power == 0; });
  }

  /// Factors the matrix `a` with unbounded exponents, and replaces the stored factors
  /// by the result.
  WEFT_COLD void factor_carefully(const T* a) {
    Vector<Wide> lu(a, a + entries.size());
    factor_lu(Submatrix<Wide>::by_columns(lu.data(), order(), order()), pivots);
    for (Int at = 0; at < entries.size(); ++at) {
      const Wide x = Wide::normalized(lu.data()[at]);
      entries.data()[at] = static_cast<T>(x.fraction);
      exponents[at] = x.exponent;
    }
  }

  /// b = a^-1 b. This skips the zeros in `b`, so the factors must be finite.
  WEFT_NOINLINE void substitute(Form form, Mapped<T> b) const {
    for (Int j = 0; j < b.cols(); ++j) {
      auto x = b.col(j);
      if (form == Form::lu) {
        for (Int k = 0; k < order(); ++k) std::swap(x[k], x[pivots[k]]);
        entries.template triangularView<Eigen::UnitLower>().solveInPlace(x);
      }
      if (form == Form::lu || form == Form::upper) {
        entries.template triangularView<Eigen::Upper>().solveInPlace(x);
      } else {
        entries.template triangularView<Eigen::Lower>().solveInPlace(x);
      }
      if (form == Form::lu_adjoint) {
        entries.template triangularView<Eigen::UnitUpper>().solveInPlace(x);
        for (Int k = order(); k-- > 0;) std::swap(x[k], x[pivots[k]]);
      }
    }
  }

  /// The same for many real right sides, which lie by rows.
  void substitute_together(Form form, Submatrix<T> b) const {
    const auto a = Submatrix<T>::by_columns(const_cast<T*>(entries.data()), order(), order());
    const auto exchange = [&](Int k) {
      if (pivots[k] != k) std::swap_ranges(b.at(k, 0), b.at(k + 1, 0), b.at(pivots[k], 0));
    };
    for (Int k = 0; form == Form::lu && k < order(); ++k) exchange(k);
    if (form != Form::upper) divide_by_triangle({false, form == Form::lu}, a, b);
    if (form != Form::lower) divide_by_triangle({true, form == Form::lu_adjoint}, a, b);
    for (Int k = order(); form == Form::lu_adjoint && k-- > 0;) exchange(k);
  }

  /// `substitute` for one column `b`, into `result`, with unbounded exponents. The factors need not
  /// be finite, and 0 / 0 counts as 0.
  WEFT_NOINLINE void substitute_carefully(Form form, const T* b, T* result) const {
    const Int n = order();
    Vector<Wide> column(b, b + n);
    Wide* x = column.data();
    const auto sweep = [&](bool upper, bool unit) {
      for (Int step = 0; step < n; ++step) {
        const Int k = upper ? n - 1 - step : step;
        const Wide pivot = entry(k * n + k);
        if (!unit && (x[k] != 0 || pivot != 0)) x[k] = x[k] / pivot;
        for (Int i = upper ? 0 : k + 1; i < (upper ? k : n); ++i)
          x[i] = x[i] - entry(k * n + i) * x[k];
      }
    };
    if (form == Form::lu) {
      for (Int k = 0; k < n; ++k) std::swap(x[k], x[pivots[k]]);
      sweep(false, true);
    }
    sweep(form == Form::lu || form == Form::upper, false);
    if (form == Form::lu_adjoint) {
      sweep(true, true);
      for (Int k = n; k-- > 0;) std::swap(x[k], x[pivots[k]]);
    }
    for (Int i = 0; i < n; ++i) result[i] = x[i].template rounded<T>();
  }

  /// Writes the adjugate into `result`, which must hold zeros. It is made of products of pivots, so
  /// unbounded exponents are used if those could leave the range.
  void adjugate(T* result) const {
    bool moderate = has_moderate_diagonal();
    T product = 1;
    for (Int k = 0; moderate && k < order(); ++k)
      moderate = all_moderate(&(product *= entries(k, k)), 1, 3);
    if (moderate) return adjugate_from_lu(entries.data(), order(), pivots, result);
    Vector<Wide> lu;
    for (Int at = 0; at < entries.size(); ++at) lu.push_back(entry(at));
    Vector<Wide> wide(lu.size());
    adjugate_from_lu(lu.data(), order(), pivots, wide.data());
    for (const Wide& x : wide) *result++ = x.template rounded<T>();
  }

  Mapped<T> entries;
  Int* pivots;     // only in the forms of LU
  Int* exponents;  // if not null, each entry is to be multiplied by this power of 2
};

}  // namespace weft::detail
