// The singular value decomposition.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "weft/kernels/linalg/singular.hpp"
#include "weft/ops/linalg/eigh.hpp"
#include "weft/ops/linalg/qr.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `linalg::svd`.
struct LinalgSvdOptions {
  detail::NamedOnly named_only = {};
  bool full_matrices = true;  ///< whether U and Vh are square
};

/// The options of `svd`.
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
struct SvdFactorsV {
  Vectors U;
  Values S;
  Vectors V;
};

namespace detail {

/// U and V, for matrices that are not wide. In U^H da V, the Hermitian part turns U and V alike,
/// and the skew part turns them apart.
template <class T>
struct SingularVectors {
  /// Unless the vectors are `wanted`, it may find only the values.
  SingularVectors(const char* operation, const Tensor<T>& given, const Shape& shown,
                  [[maybe_unused]] bool wanted = true)
      : values(empty<PartOf<T>>(batch_shape(given.shape(), {1, given.size(-1)}))) {
    if constexpr (Complex<T>) {
      find_complex(operation, given, shown);
    } else {
      const Tensor<T> a = by_columns(given);
      require_finite(operation, a, shown);
      const Int count = wanted ? a.size(-1) : 0;
      const Tensor<T> u = flipped(empty<T>(batch_shape(a.shape(), {count, a.size(-2)})));
      const Tensor<T> v = flipped(empty<T>(batch_shape(a.shape(), {count, count})));
      until_converged(operation, a, shown, [&](Int i) {
        return find_singular(submatrix_at(a, i), data_of(values) + i * a.size(-1),
                             submatrix_at(u, i), submatrix_at(v, i));
      });
      vectors = {contiguous(u), contiguous(v)};
    }
  }

  /// Jacobi rotations alone are accurate but slow. The eigenvectors of a^H a are fast to find, and
  /// make the columns of `a` so nearly orthogonal that little is left to rotate.
  void find_complex(const char* operation, const Tensor<T>& given, const Shape& shown) {
    const Int n = given.size(-1);
    const Int area = given.size(-2) * n;
    const Int count = matrix_count(given);
    const Tensor<T> a = clone(given);
    require_finite(operation, a, shown);
    const auto scales = generate<PartOf<T>>(
        operation, count, [&](Int i) { return rescale(data_of(a) + i * area, area); });

    const Tensor<T> rough = Eigenvectors<T>(operation, -times(adjoint_of(a), a), true).columns;
    const auto [q, r] = householder(times(a, rough), 0, n);
    const Tensor<T> u = by_columns(r);
    const Tensor<T> v = flipped(empty<T>(r.shape()));
    until_converged(operation, u, shown, [&](Int i) {
      return rotate_to_diagonal(matrix_at(u, i), data_of(values) + i * n, matrix_at(v, i)), true;
    });
    for (Int i = 0; i < count * n; ++i) data_of(values)[i] *= data_of(scales)[i / n];
    vectors = {times(q, u), times(rough, v)};
  }

  auto value(const Tensor<T>& /*a*/) const { return vectors; }

  static auto sides(const auto& y) { return y; }

  template <class C>
  std::tuple<C, C> pushforward(First, const C& t, const std::tuple<C, C>& y, const C& a) const {
    const auto& [u, v] = y;
    const auto s = spectrum_of(*this, a);
    const C tv = times(t, v);
    const C p = times(adjoint_of(u), tv);
    const C alike = over_gaps(hermitian_part(p), s);
    const C apart = over_sums(p, s);
    return {with_outside(times(u, eval(alike + apart)), tv, u, p, s),
            times(v, eval(alike - apart))};
  }

  Tensor<T> pullback(First, const auto& g, const auto& y, const Tensor<T>& /*a*/) const {
    const auto& [u, v] = y;
    const auto& [gu, gv] = g;
    const Tensor<T> left = times(adjoint_of(u), gu);
    const Tensor<T> right = times(adjoint_of(v), gv);
    const Tensor<T> p =
        over_gaps(skew_part(eval(left + right)), values) + over_sums(eval(left - right), values);
    return times(with_outside(times(u, p), gu, u, left, values), adjoint_of(v));
  }

  /// The skew part of `x`, over s[i] + s[j]. A real one has 0 on its diagonal, whatever `s` is.
  template <class C>
  static C over_sums(const C& x, const auto& s) {
    if constexpr (Complex<T>) {
      return eval(skew_part(x) / (s + flipped(s)));
    } else {
      return eval(skew_part(x) / (s + flipped(s) + identities<T>(x.shape())));
    }
  }

  /// Adds the part of `x` that is outside the columns of `u`, over `s`. `within` is u^H x.
  template <class C>
  static C with_outside(const C& total, const C& x, const C& u, const C& within, const auto& s) {
    return u.size(-2) == u.size(-1) ? total : eval(total + (x - times(u, within)) / s);
  }

  Tensor<PartOf<T>> values;
  std::tuple<Tensor<T>, Tensor<T>> vectors;
};

/// The decomposition of matrices of any shape, with min(m, n) vectors on each side.
template <class C>
class Svd {
 public:
  /// Unless the vectors are `wanted`, only `values` may be called.
  Svd(const char* operation, const C& a, bool wanted = true)
      : wide_(a.size(-1) > a.size(-2)),
        tall_(wide_ ? adjoint_of(a) : a),
        known_(operation, values_of(tall_), a.shape(), wanted || Tracked<C>) {}

  auto values() const { return squeeze(spectrum_of(known_, tall_), -2); }

  /// U and V.
  std::pair<C, C> vectors() const {
    const auto [u, v] = apply_primitive(known_, tall_);
    return {wide_ ? v : u, wide_ ? u : v};
  }

 private:
  bool wide_;
  C tall_;
  SingularVectors<ElementOf<C>> known_;
};

}  // namespace detail

/// The older form of `linalg::svd`, which gives V itself, and by default no more than min(m, n)
/// columns.
template <Operand X>
auto svd(X&& x, const SvdOptions& options = {}) {
  using namespace detail;
  using T = ElementOf<X>;
  const Svd thin("svd", matrices<T>("svd", WEFT_FORWARD(x)));
  const auto [u, v] = thin.vectors();
  const auto finished = [&]<class C>(const C& q) {
    if (options.compute_uv) return as_result<T>(options.some ? q : completed(q));
    return convert_to<ContainerFor<T, C>>(
        zeros<T>(batch_shape(q.shape(), {q.size(-2), q.size(-2)})));
  };
  return SvdFactorsV<ContainerFor<T, X>, ContainerFor<PartOf<T>, X>>{
      finished(u), as_result<T>(thin.values()), finished(v)};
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
  return as_result<T>(Svd("svdvals", matrices<T>("svdvals", WEFT_FORWARD(x)), false).values());
}

}  // namespace linalg
}  // namespace weft::inline WEFT_TARGET
