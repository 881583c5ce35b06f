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
  Tensor<T> value(const Tensor<T>& a) const {
    const Int n = a.size(-1);
    Tensor<T> l = clone(a);
    const std::optional<Int> failed = for_each_matrix(a, [&](Int i) {
      const auto matrix = Submatrix<T>::by_rows(data_of(l) + i * n * n, n, n);
      const auto clear_above = [&] {
        for (Int k = 0; k < n; ++k) std::fill(matrix.at(k, k + 1), matrix.at(k, n), T(0));
      };
      clear_above();
      const Int done = factor_cholesky(matrix);
      clear_above();
      data_of(info)[i] = static_cast<std::int32_t>(done == n ? 0 : done + 1);
      return done == n;
    });
    if (failed && checks)
      fail_at("cholesky", a.shape(), *failed,
              " is not positive definite, from its leading minor of order ",
              data_of(info)[*failed]);
    return l;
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

  Tensor<std::int32_t> info;  // gets the order of each matrix's first bad minor, or 0
  bool checks;
};

/// `[factors, info]`, as `cholesky_ex` gives them.
template <class X>
auto cholesky_of(X&& x, bool upper, bool checks) {
  const auto a = square_matrices<ElementOf<X>>("cholesky", WEFT_FORWARD(x));
  const Cholesky cholesky{zeros<Deferred<std::int32_t, X>>(batch_shape(a.shape())), checks};
  // The transpose of U^H U is U^T (U^T)^H.
  auto l = apply_primitive(cholesky, upper ? flipped(a) : a);
  if (upper) l = flipped(l);
  return std::pair{as_result<ElementOf<X>>(std::move(l)), cholesky.info};
}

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

/// The inverse of each matrix, given its Cholesky factor.
template <Operand F>
auto cholesky_inverse(F&& factor, const CholeskyOptions& options = {}) {
  detail::require_square("cholesky_inverse", factor.shape());
  return cholesky_solve(detail::identities<detail::ElementOf<F>>(factor.shape()),
                        WEFT_FORWARD(factor), options);
}

namespace linalg {

/// The triangular factor of each positive definite matrix, of which only that triangle is read.
template <Operand X>
auto cholesky(X&& x, const CholeskyOptions& options = {}) {
  return detail::cholesky_of(WEFT_FORWARD(x), options.upper, true).first;
}

}  // namespace linalg
}  // namespace weft::inline WEFT_TARGET
