// Eigenvalues and eigenvectors of Hermitian matrices.
#pragma once

#include <complex>
#include <string_view>
#include <utility>

#include "weft/kernels/linalg/on_eigen.hpp"
#include "weft/kernels/linalg/symmetric.hpp"
#include "weft/ops/linalg/batch.hpp"
#include "weft/ops/reduce/sum.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `eigh` and `eigvalsh`.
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

/// Refuses infinities and NaN, on which an iteration would not converge. The matrices of `x` lie
/// one after the other.
template <class T>
void require_finite(const char* operation, const Tensor<T>& x, const Shape& shown) {
  if (all_finite(x)) return;
  const T* elements = data_of(x);
  for (Int i = 0, count = x.numel(); i < count; ++i) {
    if (simd::is_finite(std::real(elements[i])) && simd::is_finite(std::imag(elements[i])))
      continue;
    fail_at(operation, shown, i / (x.size(-2) * x.size(-1)), " holds NaN or an infinity");
  }
}

/// Calls `iterate(i)`, which returns whether it converged, for each matrix of `x`.
void until_converged(const char* operation, const auto& x, const Shape& shown,
                     const auto& iterate) {
  if (const auto failed =
          for_each_matrix(x, [&](Int i) { return with_eigen_memory([&] { return iterate(i); }); }))
    fail_at(operation, shown, *failed, " kept the iteration from converging");
}

/// Eigenvalues or singular values, as a row: the diagonal of U^H a V. They are a primitive apart
/// from their `Vectors`, whose derivatives are not finite where values are equal.
template <class Vectors>
struct Spectrum {
  auto value(const auto& /*a*/) const { return vectors.values; }

  template <class C>
  ContainerFor<PartOf<ElementOf<C>>, C> pushforward(First, const C& t, const auto& /*y*/,
                                                    const C& a) const {
    const auto [u, v] = Vectors::sides(apply_primitive(vectors, a));
    return sum(real(conjugated(u) * times(t, v)), -2, {.keepdim = true});
  }

  template <class C>
  C pullback(First, const auto& g, const auto& /*y*/, const C& a) const {
    const auto [u, v] = Vectors::sides(vectors.value(a));
    return times(eval(u * g), adjoint_of(v));
  }

  Vectors vectors;
};

template <class Vectors>
auto spectrum_of(const Vectors& vectors, const auto& a) {
  return apply_primitive(Spectrum<Vectors>{vectors}, a);
}

/// x[i, j] / (w[j] - w[i]) for a row `w`, and 0 on the diagonal.
template <class C, class W>
C over_gaps(const C& x, const W& w) {
  const auto gaps = w - flipped(w) + identities<ElementOf<W>>(x.shape());
  return eval(on_diagonals("eigh", x, [](Int k) { return k != 0; }) / gaps);
}

/// Off its diagonal, V^H da V is V^H dV times the gaps between the eigenvalues. Derivatives are
/// those among Hermitian matrices.
template <class T>
struct Eigenvectors {
  /// Reads the lower triangles. Unless they are `wanted`, only the values are found.
  Eigenvectors(const char* operation, const Tensor<T>& a, bool wanted)
      : columns(by_columns(tril(a))),
        values(empty<PartOf<T>>(batch_shape(a.shape(), {1, a.size(-1)}))) {
    require_finite(operation, columns, a.shape());
    until_converged(operation, columns, a.shape(), [&](Int i) {
      return diagonalize(submatrix_at(columns, i), data_of(values) + i * a.size(-1), wanted);
    });
  }

  Tensor<T> value(const Tensor<T>& /*a*/) const { return contiguous(columns); }

  template <class C>
  static std::pair<C, C> sides(const C& v) {
    return {v, v};
  }

  template <class C>
  C pushforward(First, const C& t, const C& v, const C& a) const {
    const C p = hermitian_part(times(adjoint_of(v), times(t, v)));
    return times(v, over_gaps(p, spectrum_of(*this, a)));
  }

  Tensor<T> pullback(First, const Tensor<T>& g, const Tensor<T>& v, const Tensor<T>& /*a*/) const {
    return times(times(v, over_gaps(skew_part(times(adjoint_of(v), g)), values)), adjoint_of(v));
  }

  Tensor<T> columns;
  Tensor<PartOf<T>> values;
};

/// The argument, with the triangle that is to be read as its lower one.
template <class X>
auto hermitian_matrices(const char* operation, X&& x, const EighOptions& options) {
  const auto a = square_matrices<ElementOf<X>>(operation, WEFT_FORWARD(x));
  return choice_of(operation, "UPLO", options.UPLO, {"L", "U"}) == 0 ? a : adjoint_of(a);
}

}  // namespace detail

namespace linalg {

/// The eigenvalues and eigenvectors of each Hermitian matrix. The vectors have derivatives where
/// the values are distinct.
template <Operand X>
auto eigh(X&& x, const EighOptions& options = {}) {
  using namespace detail;
  using T = ElementOf<X>;
  const auto a = hermitian_matrices("eigh", WEFT_FORWARD(x), options);
  const Eigenvectors vectors("eigh", values_of(a), true);
  return Eigensystem<ContainerFor<PartOf<T>, X>, ContainerFor<T, X>>{
      as_result<T>(squeeze(spectrum_of(vectors, a), -2)),
      as_result<T>(apply_primitive(vectors, a))};
}

/// The eigenvalues of each Hermitian matrix, in ascending order.
template <Operand X>
auto eigvalsh(X&& x, const EighOptions& options = {}) {
  using namespace detail;
  const auto a = hermitian_matrices("eigvalsh", WEFT_FORWARD(x), options);
  const Eigenvectors vectors("eigvalsh", values_of(a), Tracked<X>);
  return as_result<ElementOf<X>>(squeeze(spectrum_of(vectors, a), -2));
}

}  // namespace linalg
}  // namespace weft::inline WEFT_TARGET
