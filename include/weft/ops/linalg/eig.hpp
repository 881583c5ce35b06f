// Eigenvalues and eigenvectors of general square matrices, by Eigen's Schur decompositions.
#pragma once

#include <Eigen/Eigenvalues>
#include <cmath>
#include <complex>

#include "weft/ops/linalg/eigh.hpp"
#include "weft/ops/linalg/solve.hpp"
#include "weft/ops/reduce/arg.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// Replaces `a` by D^-1 a D, in which each row is about as large as its column, and returns the
/// diagonal of D. Otherwise the eigenvalues would depend on the units of the unknowns.
template <class T>
auto balance(Mapped<T> a) {
  Eigen::Matrix<PartOf<T>, Eigen::Dynamic, 1> scales = decltype(scales)::Ones(a.rows());
  for (bool changed = true; std::exchange(changed, false);) {
    for (Int k = 0; k < a.rows(); ++k) {
      const double column = a.col(k).cwiseAbs().sum();
      const double row = a.row(k).cwiseAbs().sum();
      if (column == 0 || row == 0 || !simd::is_finite(column + row)) continue;
      const double factor =
          std::ldexp(1.0, std::clamp((std::ilogb(row) - std::ilogb(column)) / 2, -64, 64));
      if (column * factor + row / factor >= 0.95 * (column + row) ||
          std::abs(std::ilogb(scales[k] * factor)) > 500)
        continue;
      const T diagonal = a(k, k);
      a.col(k) *= factor;
      a.row(k) /= factor;
      a(k, k) = diagonal;
      scales[k] *= factor;
      changed = true;
    }
  }
  return scales;
}

/// Finds the eigenvalues of `a`, which is overwritten, and the vectors unless those are null.
/// Returns whether the iteration converged.
template <class T, class Z>
WEFT_NOINLINE bool solve_eigenproblem(Mapped<T> a, Z* values, Z* vectors) {
  using Solver = std::conditional_t<Complex<T>, Eigen::ComplexEigenSolver<EigenMatrix<T>>,
                                    Eigen::EigenSolver<EigenMatrix<T>>>;
  const Int n = a.rows();
  const auto scales = balance(a);
  const double unit = rescale(a.data(), a.size());
  const Solver solver(a, vectors != nullptr);
  if (solver.info() != Eigen::Success) return false;
  for (Int k = 0; k < n; ++k) values[k] = solver.eigenvalues()[k] * unit;
  if (!vectors) return true;
  const EigenMatrix<Z> found = solver.eigenvectors();
  for (Int at = 0; at < n * n; ++at) vectors[at] = found.data()[at] * scales[at % n];
  return true;
}

/// The vectors V, of any lengths and phases. Off its diagonal, V^-1 da V is V^-1 dV times the gaps
/// between the eigenvalues.
template <class Z>
struct GeneralVectors {
  template <class T>
  GeneralVectors(const char* operation, const Tensor<T>& given, bool wanted)
      : columns(wanted ? flipped(empty<Z>(given.shape())) : Tensor<Z>()),
        values(empty<Z>(batch_shape(given.shape(), {1, given.size(-1)}))) {
    const Tensor<T> a = by_columns(given);
    const Int n = a.size(-1);
    require_finite(operation, a, a.shape());
    until_converged(operation, a, a.shape(), [&](Int i) {
      return solve_eigenproblem(matrix_at(a, i), data_of(values) + i * n,
                                wanted ? data_of(columns) + i * n * n : nullptr);
    });
  }

  /// The eigenvalues as a row, whose derivatives are the diagonal of V^-1 da V.
  struct Values {
    auto value(const auto& /*a*/) const { return vectors.values; }

    template <class C>
    C pushforward(First, const C& t, const auto& /*y*/, const C& a) const {
      return unsqueeze(clone(diagonal(in_basis(apply_primitive(vectors, a), t), 0, -2, -1)), -2);
    }

    Tensor<Z> pullback(First, const Tensor<Z>& g, const auto& /*y*/, const auto& /*a*/) const {
      return vectors.from_basis(diag_embed(squeeze(g, -2)));
    }

    GeneralVectors vectors;
  };

  Tensor<Z> value(const Tensor<Z>& /*a*/) const { return contiguous(columns); }

  template <class C>
  C pushforward(First, const C& t, const C& v, const C& a) const {
    return times(v, over_gaps(in_basis(v, t), apply_primitive(Values{*this}, a)));
  }

  Tensor<Z> pullback(First, const Tensor<Z>& g, const Tensor<Z>& v, const auto& /*a*/) const {
    return from_basis(over_gaps(times(adjoint_of(v), g), eval(conj(values))));
  }

  template <class C>
  static C in_basis(const C& v, const C& x) {
    return lu_of(v)(v, times(x, v));
  }

  /// The adjoint of `in_basis`.
  Tensor<Z> from_basis(const Tensor<Z>& x) const { return in_basis(adjoint_of(columns), x); }

  Tensor<Z> columns;
  Tensor<Z> values;
};

/// The problem is solved in `double`, and the results are complex numbers of the precision of `X`.
template <class X>
struct GeneralEigenproblem {
  using Z = Deferred<std::complex<double>, X>;
  using Result = ContainerFor<std::complex<PartOf<Working<ElementOf<X>>>>, X>;

  GeneralEigenproblem(const char* operation, X&& x, bool wanted)
      : GeneralEigenproblem(
            square_matrices<Promoted<RealOf<ElementOf<X>>, double>>(operation, WEFT_FORWARD(x)),
            operation, wanted) {
    static_assert(kind_of<ElementOf<X>> >= Kind::real,
                  "weft: linear algebra needs real or complex elements; cast<float>() first");
  }

  GeneralEigenproblem(const auto& given, const char* operation, bool wanted)
      : matrix(convert_to<ContainerFor<Z, X>>(given)), raw(operation, values_of(given), wanted) {}

  Result values() const {
    return copy_as<Result>(
        squeeze(apply_primitive(typename GeneralVectors<Z>::Values{raw}, matrix), -2));
  }

  /// Each gets length 1, and its largest element becomes real and positive.
  Result vectors() const {
    const auto v = apply_primitive(raw, matrix);
    if (v.numel() == 0) return copy_as<Result>(v);
    const auto turned =
        eval(v / weft::gather(v, -2, argmax(abs(detached(v)), -2, {.keepdim = true})));
    return copy_as<Result>(turned / sqrt(sum(real(turned * conj(turned)), -2, {.keepdim = true})));
  }

  ContainerFor<Z, X> matrix;
  GeneralVectors<Z> raw;
};

}  // namespace detail

namespace linalg {

/// The complex eigenvalues of each square matrix, in no particular order, and their eigenvectors as
/// columns of length 1. The vectors have derivatives where the values are distinct.
template <Operand X>
auto eig(X&& x) {
  const detail::GeneralEigenproblem<X> problem("eig", WEFT_FORWARD(x), true);
  using Result = decltype(problem.values());
  return Eigensystem<Result, Result>{problem.values(), problem.vectors()};
}

/// The complex eigenvalues of each square matrix, in no particular order.
template <Operand X>
auto eigvals(X&& x) {
  return detail::GeneralEigenproblem<X>("eigvals", WEFT_FORWARD(x), detail::Tracked<X>).values();
}

}  // namespace linalg
}  // namespace weft::inline WEFT_TARGET
