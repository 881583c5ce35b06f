// The singular value decomposition.
#pragma once

#include <concepts>
#include <type_traits>

#include "weft/ops/linalg/eigh.hpp"
#include "weft/ops/linalg/qr.hpp"

namespace weft {

struct LinalgSvdOptions {
  detail::NamedOnly named_only = {};
  bool full_matrices = true;  ///< whether U and Vh are square
};

struct SvdOptions {
  detail::NamedOnly named_only = {};
  bool some = true;        ///< whether U and V have only min(m, n) columns
  bool compute_uv = true;  ///< if not, U and V are square and hold zeros
};

/// `a = U diag(S) Vh`, with S in descending order.
template <class Vectors, class Values>
struct SvdFactors {
  Vectors U;
  Values S;
  Vectors Vh;
};

/// `a = U diag(S) V^H`, with S in descending order.
template <class Vectors, class Values>
struct SvdColumns {
  Vectors U;
  Values S;
  Vectors V;
};

namespace detail {

/// U above V above a row of the singular values, for matrices that are not wide. In p = U^H da V,
/// the Hermitian part turns U and V alike, and the skew part turns them apart.
struct Svd {
  /// Jacobi rotations alone are accurate but slow. The eigenvectors of a^H a are fast to find, and
  /// make the columns of `a` so nearly orthogonal that little is left to rotate.
  template <class T>
  Tensor<T> value(const Tensor<T>& given) const {
    const Int n = given.size(-1);
    const Int area = given.size(-2) * n;
    const Int count = matrix_count(given);
    const Tensor<T> a = clone(given);
    require_finite(operation, a, shown);
    const Tensor<T> scales = ones<T>(batch_shape(a.shape(), {1, 1}));
    for (Int i = 0; i < count; ++i) scales.data()[i] = rescale(a.data() + i * area, area);

    const Tensor<T> rough =
        eigensystem(operation, eval(-times(adjoint_of(a), a)), true).eigenvectors;
    const auto [q, r] = householder(times(a, rough), 0, n);
    const Tensor<T> u = by_columns(r);
    const Tensor<T> v = flipped(empty<T>(r.shape()));
    const Tensor<T> s = empty<T>(batch_shape(a.shape(), {1, n}));
    for (Int i = 0; i < count; ++i)
      rotate_to_diagonal(matrix_at(u, i), s.data() + i * n, matrix_at(v, i));
    return cat({times(q, u), times(rough, v), eval(s * scales)}, -2);
  }

  template <class C>
  static SvdColumns<C, C> factors(const C& y) {
    const Int n = y.size(-1);
    const Int m = y.size(-2) - n - 1;
    return {narrow(y, -2, 0, m), narrow(y, -2, m + n, 1), narrow(y, -2, m, n)};
  }

  template <class C>
  static C pushforward(First, const C& t, const C& y, const C& /*a*/) {
    const auto [u, s, v] = factors(y);
    const C tv = times(t, v);
    const C p = times(adjoint_of(u), tv);
    const C h = hermitian_part(p);
    const C alike = over_gaps(h, s);
    const C apart = over_sums(p, s);
    return cat({with_outside(times(u, eval(alike + apart)), tv, u, p, s),
                times(v, eval(alike - apart)), diagonal_as_row(h)},
               -2);
  }

  template <class C>
  static C pullback(First, const C& g, const C& y, const C& /*a*/) {
    const auto [u, s, v] = factors(y);
    const auto [gu, gs, gv] = factors(g);
    const C left = times(adjoint_of(u), gu);
    const C right = times(adjoint_of(v), gv);
    const C p = over_gaps(skew_part(eval(left + right)), s) + over_sums(eval(left - right), s) +
                diag_embed(squeeze(gs, -2));
    return times(with_outside(times(u, p), gu, u, left, s), adjoint_of(v));
  }

  template <class C>
  static C over_sums(const C& x, const C& s) {
    return unless_idle(skew_part(x), eval(s + flipped(s)));
  }

  /// Adds the part of `x` that is outside the columns of `u`, over `s`. `within` is u^H x.
  template <class C>
  static C with_outside(const C& total, const C& x, const C& u, const C& within, const C& s) {
    if (u.size(-2) == u.size(-1)) return total;
    return eval(total + unless_idle(eval(x - times(u, within)), s));
  }

  const char* operation;
  Shape shown;  // in errors
};

/// With min(m, n) columns, and the singular values as a row.
template <class C>
SvdColumns<C, C> thin_svd(const char* operation, const C& a) {
  const bool wide = a.size(-1) > a.size(-2);
  const auto [u, s, v] =
      Svd::factors(apply_primitive(Svd{operation, a.shape()}, wide ? adjoint_of(a) : a));
  return {wide ? v : u, s, wide ? u : v};
}

}  // namespace detail

/// The older form of `linalg::svd`, which gives V itself, and by default no more than min(m, n)
/// columns.
template <Operand X>
auto svd(X&& x, const SvdOptions& options = {}) {
  using namespace detail;
  using T = ElementOf<X>;
  const auto [u, s, v] = thin_svd("svd", matrices<T>("svd", WEFT_FORWARD(x)));
  const auto finished = [&]<class C>(const C& q) {
    if (options.compute_uv) return handed_back<T>(options.some ? q : completed(q));
    return converted<ContainerFor<T, C>>(
        zeros<T>(batch_shape(q.shape(), {q.size(-2), q.size(-2)})));
  };
  return SvdColumns<ContainerFor<T, X>, ContainerFor<PartOf<T>, X>>{finished(u), spectrum<T>(s),
                                                                    finished(v)};
}
WEFT_FIRST_OPTION(svd, SvdOptions, some)

namespace linalg {

/// The singular value decomposition of each matrix. The vectors have derivatives where the values
/// are distinct and, unless the matrix is square and real, not 0.
template <Operand X>
auto svd(X&& x, const LinalgSvdOptions& options = {}) {
  const auto [u, s, v] = weft::svd(WEFT_FORWARD(x), {.some = !options.full_matrices});
  return SvdFactors<std::remove_const_t<decltype(u)>, std::remove_const_t<decltype(s)>>{
      u, s, contiguous(detail::adjoint_of(v))};
}

template <std::same_as<bool> Flag>
auto svd(Operand auto&& x, Flag full_matrices) {
  return linalg::svd(WEFT_FORWARD(x), {.full_matrices = full_matrices});
}

/// The singular values of each matrix, in descending order.
template <Operand X>
auto svdvals(X&& x) {
  using namespace detail;
  using T = ElementOf<X>;
  return spectrum<T>(thin_svd("svdvals", matrices<T>("svdvals", WEFT_FORWARD(x))).S);
}

}  // namespace linalg
}  // namespace weft
