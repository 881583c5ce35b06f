// Eigenvalues and eigenvectors of Hermitian matrices.
#pragma once

#include <cmath>
#include <complex>
#include <string_view>

#include "weft/ops/linalg/eigen.hpp"

namespace weft {

struct EighOptions {
  detail::NamedOnly named_only = {};
  std::string_view UPLO = "L";  ///< the triangle that is read: "L" or "U"
};

/// Eigenvalues in ascending order, and their orthonormal eigenvectors as columns.
template <class Values, class Vectors>
struct Eigensystem {
  Values eigenvalues;
  Vectors eigenvectors;
};

namespace detail {

/// No iteration starts on these. The matrices of `x` lie one after the other.
template <class T>
void require_finite(const char* operation, const Tensor<T>& x, const Shape& shown) {
  const T* elements = x.data();
  for (Int i = 0, count = x.numel(); i < count; ++i) {
    if (std::isfinite(std::real(elements[i])) && std::isfinite(std::imag(elements[i]))) continue;
    fail_at(operation, shown, i / (x.size(-2) * x.size(-1)), " holds NaN or an infinity");
  }
}

/// Of the lower triangles. The values are one row for each matrix.
template <class T>
Eigensystem<Tensor<T>, Tensor<T>> eigensystem(const char* operation, const Tensor<T>& a,
                                              bool vectors) {
  const Int n = a.size(-1);
  const Tensor<T> v = by_columns(tril(a));
  const Tensor<T> w = empty<T>(batch_shape(a.shape(), {1, n}));
  require_finite(operation, v, a.shape());
  for (Int i = 0, count = matrix_count(a); i < count; ++i) {
    if (!diagonalize(matrix_at(v, i), w.data() + i * n, vectors))
      fail_at(operation, a.shape(), i, " kept the iteration from converging");
  }
  return {w, v};
}

/// x / y, where 0 / 0 is 0: vectors that nothing depends on need not have a derivative.
template <class C>
C unless_idle(const C& x, const C& y) {
  return eval(x / (y + eval(values_of(x) == 0 && values_of(y) == 0)));
}

/// x[i, j] / (w[j] - w[i]) for a row `w`, and 0 on the diagonal.
template <class C>
C over_gaps(const C& x, const C& w) {
  return unless_idle(on_diagonals("", x, [](Int k) { return k != 0; }), eval(w - flipped(w)));
}

template <class C>
C diagonal_as_row(const C& x) {
  return unsqueeze(diagonal(x, 0, -2, -1), -2);
}

/// The eigenvectors V above a row of the eigenvalues. V^H da V has the change of the values on its
/// diagonal, and elsewhere V^H dV times their gaps. Derivatives are those among Hermitian matrices.
struct Eigh {
  template <class T>
  Tensor<T> value(const Tensor<T>& a) const {
    const auto [w, v] = eigensystem(operation, a, true);
    return cat({v, w}, -2);
  }

  template <class C>
  static Eigensystem<C, C> factors(const C& y) {
    return {narrow(y, -2, y.size(-1), 1), narrow(y, -2, 0, y.size(-1))};
  }

  template <class C>
  static C pushforward(First, const C& t, const C& y, const C& /*a*/) {
    const auto [w, v] = factors(y);
    const C p = hermitian_part(times(adjoint_of(v), times(t, v)));
    return cat({times(v, over_gaps(p, w)), diagonal_as_row(p)}, -2);
  }

  template <class C>
  static C pullback(First, const C& g, const C& y, const C& /*a*/) {
    const auto [w, v] = factors(y);
    const auto [gw, gv] = factors(g);
    const C p = over_gaps(skew_part(times(adjoint_of(v), gv)), w) + diag_embed(squeeze(gw, -2));
    return times(times(v, p), adjoint_of(v));
  }

  const char* operation;
};

/// The argument, with the triangle that is to be read as its lower one.
template <class X>
auto hermitian_matrices(const char* operation, X&& x, const EighOptions& options) {
  const auto a = square_matrices<ElementOf<X>>(operation, WEFT_FORWARD(x));
  return choice_of(operation, "UPLO", options.UPLO, {"L", "U"}) == 0 ? a : adjoint_of(a);
}

/// Rows of eigenvalues or singular values as the real vectors that they are.
template <class T>
auto spectrum(const auto& rows) {
  return handed_back<PartOf<T>>(as_type<Working<PartOf<T>>>(squeeze(rows, -2)));
}

}  // namespace detail

namespace linalg {

/// The eigenvalues and eigenvectors of each Hermitian matrix. The vectors have derivatives where
/// the values are distinct.
template <Operand X>
auto eigh(X&& x, const EighOptions& options = {}) {
  using namespace detail;
  using T = ElementOf<X>;
  const auto [w, v] = Eigh::factors(
      apply_primitive(Eigh{"eigh"}, hermitian_matrices("eigh", WEFT_FORWARD(x), options)));
  return Eigensystem<ContainerFor<PartOf<T>, X>, ContainerFor<T, X>>{spectrum<T>(w),
                                                                     handed_back<T>(v)};
}

/// The eigenvalues of each Hermitian matrix, in ascending order.
template <Operand X>
auto eigvalsh(X&& x, const EighOptions& options = {}) {
  using namespace detail;
  const auto a = hermitian_matrices("eigvalsh", WEFT_FORWARD(x), options);
  if constexpr (Tracked<X>) {
    return spectrum<ElementOf<X>>(Eigh::factors(apply_primitive(Eigh{"eigvalsh"}, a)).eigenvalues);
  } else {
    return spectrum<ElementOf<X>>(eigensystem("eigvalsh", a, false).eigenvalues);
  }
}

}  // namespace linalg
}  // namespace weft
