// The derivatives of eigenvalues and eigenvectors, in the manner of ops/linalg/frame.hpp.
//
// For a symmetric F, the eigenvectors of D + F are the columns of I + Z. To first order the values
// change by the diagonal of F, and Z[i, j] = F[i, j] / (d[j] - d[i]).
//
// Equal values have no vectors of their own, and there that term counts as 0. But the second
// derivatives of the values need it. In those of an energy such as sum(square(S - 1)) it is divided
// into a difference of two slopes, and the quotient has a limit. So for them, values that nearly
// meet are first moved apart, by about the root of the rounding error.
#pragma once

#include <cmath>
#include <tuple>

#include "weft/geometry/one_step.hpp"
#include "weft/ops/fixed/linalg.hpp"
#include "weft/ops/linalg/frame.hpp"

namespace weft::detail {

/// Duals make long code, so their products are loops, which are compiled once.
template <class A, class B>
WEFT_KERNEL auto product_in_loops(const A& a, const B& b) {
  constexpr Int n = extents_of<A>.sizes[0];
  const auto product = [&](Int i, Int k) WEFT_LAMBDA {
    return number(entry(a, i / n * n + k)) * number(entry(b, k * n + i % n));
  };
  FixedLike<decltype(product(0, 0)), A> c;
  WEFT_UNROLL(1)
  for (Int i = 0; i < n * n; ++i) {
    entry(c, i) = product(i, 0);
    WEFT_UNROLL(1)
    for (Int k = 1; k < n; ++k) entry(c, i) = entry(c, i) + product(i, k);
  }
  return c;
}

/// For square matrices.
struct FixedAlgebra {
  template <class A, class B>
  WEFT_INLINE static auto times(const A& a, const B& b) {
    if constexpr (is_fixed<A> && is_fixed<B> && (Tracked<A> || Tracked<B>)) {
      return product_in_loops(a, b);
    } else {
      return matmul(a, b);
    }
  }
  WEFT_INLINE static auto adjoint(const auto& a) { return t(a); }

  /// `leftᵀ a right`.
  WEFT_INLINE static auto seen_from(const auto& left, const auto& a, const auto& right) {
    return times(times(t(left), a), right);
  }
};

template <class X>
WEFT_INLINE auto diagonal_of(const X& x) {
  return gather<Pattern{extents<X::size(0)>, {X::size(0) + 1}}>(x);
}

/// The changes of the eigenvalues of D + F, and Z. `over_gaps` is 1 / (d[j] - d[i]).
template <int Order>
WEFT_INLINE auto eigen_change(const auto& d, const auto& over_gaps, const auto& f) {
  if constexpr (Order == 1) {
    return std::tuple{diagonal_of(f), f * over_gaps};
  } else {
    const auto [values, z] = eigen_change<Order - 1>(d, over_gaps, f);
    const auto c = f + FixedAlgebra::times(f, z) - z * values;
    const auto skew = c * over_gaps;
    // The symmetric part follows from orthogonality, which thus holds for equal values too.
    return std::tuple{diagonal_of(c), 0.5 * (skew - t(skew) - FixedAlgebra::times(t(z), z))};
  }
}

template <int Order>
WEFT_INLINE auto eigen_change(const auto& d, const auto& f) {
  return eigen_change<Order>(d, reciprocal_unless_noise(d - unsqueeze(d, dim_c<1>), amax(abs(d))),
                             f);
}

/// The ascending values `d`, each raised until it is well apart from the one before.
template <class D>
WEFT_KERNEL D moved_apart(D d) {
  using Limits = LimitsOf<D>;
  const auto root = std::sqrt(Limits::epsilon());
  const auto size = amax(abs(d));
  const auto greatest = where(size > Limits::min() / Limits::epsilon(), size, 1);
  for (Int k = 1; k < D::numel(); ++k) {
    // A small value is moved less, unless it is 0 but for rounding.
    const auto share = abs(d[k]) / greatest;
    const auto gap = greatest * root * sqrt(where(share > root * std::sqrt(root), share, 1));
    d[k] = maximum(d[k], d[k - 1] + gap);
  }
  return d;
}

/// `changes_at(d)`, a tuple that starts with the changes of the values. Those are instead taken at
/// the values `apart`, wherever any of them differs.
template <class D>
WEFT_KERNEL auto with_ties_broken(const D& d, const D& apart, const auto& changes_at) {
  const auto tied = any(d != apart);
  decltype(changes_at(d)) changes;
  // The loop spares a second copy of the formulas.
  const int passes = anywhere(tied) ? 2 : 1;
  WEFT_UNROLL(1)
  for (int pass = 0; pass < passes; ++pass) {
    const auto found = changes_at(pass == 0 ? d : apart);
    if (pass == 0) changes = found;
    if (pass == 1)
      std::get<0>(changes) = where(tied, apart - d + std::get<0>(found), std::get<0>(changes));
  }
  return changes;
}

}  // namespace weft::detail
