// The polar decomposition of tensors.
#pragma once

#include "weft/ops/linalg/determinant.hpp"
#include "weft/ops/linalg/frame.hpp"
#include "weft/ops/linalg/polar_factors.hpp"
#include "weft/ops/linalg/svd.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `linalg::polar`.
struct PolarOptions {
  detail::NamedOnly named_only = {};
  /// Whether R is a rotation even for an inverted matrix, whose least stretch is then negative.
  bool rotation = false;
};

namespace detail {

struct TensorAlgebra {
  static auto times(const auto& a, const auto& b) { return detail::times(a, b); }
  static auto adjoint(const auto& a) { return adjoint_of(a); }
};

/// R, for square matrices that are not empty.
template <class C, class T = ElementOf<C>>
C unitary_factor(const C& a, bool rotation, const Shape& shown) {
  const SingularVectors<T> svd("polar", values_of(a), shown);
  const auto& [u, v] = svd.vectors;
  const Tensor<PartOf<T>>& d = svd.values;
  if constexpr (!Complex<T>) {
    if (rotation) {
      const Tensor<T> side =
          view(sign(linalg::det(times(u, flipped(v)))), batch_shape(u.shape(), {1}));
      select(u, -1, -1) *= side;
      select(d, -1, -1) *= side;
    }
  }
  Tensor<T> plain = times(u, adjoint_of(v));
  if constexpr (Tracked<C>) {
    const auto over_sums = reciprocal_unless_noise(eval(d + flipped(d)), narrow(d, -1, 0, 1));
    const C e = times(times(adjoint_of(u), eval(a - values_of(a))), v);
    const C x = polar_change<derivative_order<C>(), TensorAlgebra>(d, over_sums, e);
    return eval(plain + times(times(u, x), adjoint_of(v)));
  } else {
    return plain;
  }
}

}  // namespace detail

namespace linalg {

/// `[R, S]` for each matrix, where the columns of R, or its rows if they are fewer, are orthonormal
/// and S is positive semidefinite. The derivatives are finite at equal singular values. A matrix
/// that is not square has them only at full rank.
template <Operand X>
auto polar(X&& x, const PolarOptions& options = {}) {
  using namespace detail;
  using T = ElementOf<X>;
  auto a = matrices<T>("polar", WEFT_FORWARD(x));
  using C = std::remove_const_t<decltype(a)>;
  if (options.rotation) require_square("polar", a.shape());
  if (options.rotation && Complex<T>) fail("polar", "only real matrices have rotations");
  const auto unitary = [&]() -> C {
    if (a.numel() == 0) return a;
    if (a.size(-1) == a.size(-2)) return unitary_factor(a, options.rotation, a.shape());
    const bool wide = a.size(-1) > a.size(-2);
    require_finite("polar", clone(values_of(a)), a.shape());
    const auto [q, square] = qr_of(wide ? adjoint_of(a) : a, "reduced");
    const C tall = times(q, unitary_factor(square, false, a.shape()));
    return wide ? adjoint_of(tall) : tall;
  };
  const C r = unitary();
  return PolarFactors<ContainerFor<T, X>>{as_result<T>(r),
                                          as_result<T>(hermitian_part(times(adjoint_of(r), a)))};
}

}  // namespace linalg
}  // namespace weft::inline WEFT_TARGET
