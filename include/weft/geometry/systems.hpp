// Cholesky factors and linear systems, for Fixed matrices of any order.
#pragma once

#include "weft/geometry/one_step.hpp"
#include "weft/ops/fixed/solve.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

struct FixedCholesky {
  static constexpr bool on_fixed = true;

  /// Under vmap one item cannot fail alone, so it gets NaN instead.
  template <class A>
  WEFT_KERNEL static A value(const A& a) {
    A l;
    for (Int j = 0; j < order_of<A>(); ++j) {
      for (Int i = j; i < order_of<A>(); ++i) {
        auto rest = a[i][j];
        if (i != j) rest = 0.5 * rest + 0.5 * a[j][i];
        for (Int k = 0; k < j; ++k) rest = rest - l[i][k] * l[j][k];
        if (i == j) {
          const auto positive = detached(rest) > 0;
          if constexpr (Scalar<EntryOf<decltype(positive)>>) {
            if (!positive) {
              fail("cholesky",
                   "the matrix is not positive definite, from its leading minor of order ", j + 1);
            }
          }
          l[j][j] = sqrt(where(positive, rest, LimitsOf<A>::quiet_NaN()));
        } else {
          l[i][j] = rest / l[j][j];
        }
      }
    }
    return l;
  }

  /// The symmetric part of l⁻ᵀ p l⁻¹, where p is the lower triangle of lᵀ g with half its diagonal.
  template <class A>
  WEFT_KERNEL static auto pullback(First, const auto& g, const A& l, const A& /*a*/) {
    constexpr Int n = order_of<A>();
    auto p = MatrixProduct::value(t(l), g);
    for (Int i = 0; i < n; ++i) {
      for (Int j = i; j < n; ++j) p[i][j] = where(Fixed<bool>(i == j), 0.5 * p[i][j], 0);
    }
    WEFT_UNROLL(1)
    for (int side = 0; side < 2; ++side, p = t(p)) {
      for (Int i = n; i-- > 0;) {
        for (Int k = i + 1; k < n; ++k) p[i] = p[i] - l[k][i] * p[k];
        p[i] = p[i] / l[i][i];
      }
    }
    return 0.5 * (p + t(p));
  }
};

}  // namespace detail

namespace geometry {

/// The lower triangle L for which L Lᵀ is the symmetric part of `m`. If that is not positive
/// definite, it is an error, or NaN under `vmap`.
template <detail::FixedShape M>
WEFT_INLINE auto cholesky(const M& m) {
  constexpr std::int64_t n = detail::extents_of<M>.sizes[0];
  static_assert(detail::is_real_array<M, n, n>(), "weft: cholesky() takes a square matrix");
  return detail::apply_primitive(detail::FixedCholesky{}, m);
}

/// The `x` with `matmul(a, x) == b`, for a vector or a matrix `b`, by elimination with pivoting. A
/// singular `a` is an error, or gives infinities or NaN under `vmap`.
template <class A, class B>
// The first alternative lets `weft::solve`, which does the same, win where a call sees both.
  requires(detail::ClosedSystem<A, B> || (detail::FixedShape<A> && detail::FixedShape<B>))
WEFT_INLINE auto solve(const A& a, const B& b) {
  return detail::solve_fixed(a, b);
}

}  // namespace geometry
}  // namespace weft::inline WEFT_TARGET
