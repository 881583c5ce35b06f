// The Cholesky factor of positive definite matrices.
#pragma once

#include "weft/ops/linalg/batch.hpp"
#include "weft/ops/linalg/solve.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `cholesky_solve` and `cholesky`.
struct CholeskyOptions {
  detail::NamedOnly named_only = {};
  bool upper = false;  ///< whether the factor is U with `a = U^H U`, rather than L with `a = L L^H`
};

namespace detail {

/// The primitive a = l l^H. Tangents are taken to be Hermitian, so the gradient is Hermitian too.
struct Cholesky {
  template <class T>
  static Tensor<T> value(const Tensor<T>& a) {
    const Tensor<T> l = by_columns(a);
    for (Int i = 0, count = matrix_count(a); i < count; ++i) {
      const Int done = factor_cholesky(matrix_at(l, i));
      if (done == a.size(-1)) continue;
      fail_at("cholesky", a.shape(), i,
              " is not positive definite, from its leading minor of order ", done + 1);
    }
    return tril(l);
  }

  template <class C>
  static C pushforward(First, const C& t, const C& l, const C& /*a*/) {
    return times(l, lower_half(from_both_sides(Form::lower, l, t)));
  }

  template <class C>
  static C pullback(First, const C& g, const C& l, const C& /*a*/) {
    const C u = adjoint_of(l);
    return from_both_sides(Form::upper, u, lower_half(times(u, g)));
  }

  /// The Hermitian part of f^-1 x f^-H.
  template <class C>
  static C from_both_sides(Form form, const C& f, const C& x) {
    return hermitian_part(
        divided_by_triangle(form, f, adjoint_of(divided_by_triangle(form, f, x))));
  }
};

}  // namespace detail

/// The `x` with `matmul(a, x) == b`, given the Cholesky factor of `a`.
template <Operand B, Operand F>
auto cholesky_solve(B&& b, F&& factor, const CholeskyOptions& options = {}) {
  using namespace detail;
  using T = CommonElement<B, F>;
  const char* name = "cholesky_solve";
  const auto given = square_matrices<T>(name, WEFT_FORWARD(factor));
  require_system(name, given.shape(), b.shape(), true);
  const auto l = tril(options.upper ? adjoint_of(given) : given);
  const auto halfway = divided_by_triangle(Form::lower, l, matrices<T>(name, WEFT_FORWARD(b)));
  return rounded_like<T>(divided_by_triangle(Form::upper, adjoint_of(l), halfway));
}

namespace linalg {

/// The triangular factor of each positive definite matrix, of which only that triangle is read.
template <Operand X>
auto cholesky(X&& x, const CholeskyOptions& options = {}) {
  using namespace detail;
  const auto a = square_matrices<ElementOf<X>>("cholesky", WEFT_FORWARD(x));
  // The transpose of U^H U is U^T (U^T)^H.
  const auto l = apply_primitive(Cholesky{}, options.upper ? flipped(a) : a);
  return as_result<ElementOf<X>>(options.upper ? flipped(l) : l);
}

}  // namespace linalg
}  // namespace weft::inline WEFT_TARGET
