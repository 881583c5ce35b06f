// The QR decomposition.
#pragma once

#include <algorithm>
#include <string_view>

#include "weft/kernels/linalg/reflections.hpp"
#include "weft/ops/linalg/batch.hpp"
#include "weft/ops/linalg/solve.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `qr`.
struct QrOptions {
  detail::NamedOnly named_only = {};
  std::string_view mode = "reduced";  ///< or "complete" for a square Q, or "r" for an empty one
};

/// `a = Q R`, where the columns of Q are orthonormal and R is upper triangular.
template <class X>
struct QrFactors {
  X Q;
  X R;
};

namespace detail {

/// R, and `count` columns of Q from `first` on, for matrices that are not wide.
template <class T>
QrFactors<Tensor<T>> householder(const Tensor<T>& a, Int first, Int count) {
  const Tensor<T> r = by_columns(a);
  const Tensor<T> q = flipped(zeros<T>(batch_shape(a.shape(), {count, a.size(-2)})));
  diagonal(q, -first, -2, -1).fill_(1);
  for_each_matrix(a, [&](Int i) {
    return with_eigen_memory([&] { factor_qr(submatrix_at(r, i), submatrix_at(q, i), first); }),
           true;
  });
  return {q, triu(narrow(r, -2, 0, a.size(-1)))};
}

/// Q and R, for matrices that are not wide. With b = da R^-1, Q^H b is the sum of Q^H dQ, which is
/// skew, and dR R^-1, which is triangular.
struct Qr {
  template <class T>
  static auto value(const Tensor<T>& a) {
    const auto [q, r] = householder(a, 0, a.size(-1));
    return std::tuple{contiguous(q), contiguous(r)};
  }

  template <class C>
  static std::tuple<C, C> pushforward(First, const C& t, const std::tuple<C, C>& y,
                                      const C& /*a*/) {
    const auto& [q, r] = y;
    const C b = flipped(divided_by_triangle(Form::lower, flipped(r), flipped(t)));
    const C s = adjoint_of(lower_half(hermitian_part(times(adjoint_of(q), eval(b + b)))));
    return {eval(b - times(q, s)), times(s, r)};
  }

  template <class C>
  static C pullback(First, const auto& g, const auto& y, const C& /*a*/) {
    const auto& [q, r] = y;
    const auto& [gq, gr] = g;
    const C s = lower_half(eval(times(r, adjoint_of(gr)) - times(adjoint_of(gq), q)));
    const C b = gq + times(q, eval(s + adjoint_of(s)));
    return adjoint_of(divided_by_triangle(Form::upper, r, adjoint_of(b)));
  }
};

/// The columns that make orthonormal ones a whole basis. Any rotation of them would do, so their
/// derivative is the one in which they do not turn among themselves.
struct Complement {
  template <class T>
  static Tensor<T> value(const Tensor<T>& q) {
    return contiguous(householder(q, q.size(-1), q.size(-2) - q.size(-1)).Q);
  }

  template <class C>
  static C pushforward(First, const C& t, const C& y, const C& q) {
    return eval(-times(q, times(adjoint_of(t), y)));
  }

  template <class C>
  static C pullback(First, const C& g, const C& y, const C& q) {
    return eval(-times(y, times(adjoint_of(g), q)));
  }
};

template <class C>
C completed(const C& q) {
  return q.size(-1) == q.size(-2) ? q : cat({q, apply_primitive(Complement{}, q)}, -1);
}

template <class C>
QrFactors<C> qr_of(const C& a, std::string_view mode) {
  using T = ElementOf<C>;
  const int chosen = choice_of("qr", "mode", mode, {"reduced", "complete", "r"});
  const Int m = a.size(-2);
  const Int n = a.size(-1);
  auto [q, r] = apply_primitive(Qr{}, narrow(a, -1, 0, std::min(m, n)));
  if (n > m) r = cat({r, times(adjoint_of(q), narrow(a, -1, m, n - m))}, -1);
  if (chosen == 1 && m > n)
    return {completed(q),
            cat({r, convert_to<C>(zeros<T>(batch_shape(a.shape(), {m - n, n})))}, -2)};
  return {chosen == 2 ? convert_to<C>(zeros<T>(0)) : q, r};
}

}  // namespace detail

namespace linalg {

/// The QR decomposition of each matrix. It has derivatives where the first min(m, n) columns are
/// independent.
template <Operand X>
auto qr(X&& x, const QrOptions& options = {}) {
  using namespace detail;
  using T = ElementOf<X>;
  auto [q, r] = qr_of(matrices<T>("qr", WEFT_FORWARD(x)), options.mode);
  return QrFactors<ContainerFor<T, X>>{as_result<T>(std::move(q)), as_result<T>(std::move(r))};
}

}  // namespace linalg
}  // namespace weft::inline WEFT_TARGET
