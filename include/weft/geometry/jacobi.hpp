// The singular value decomposition of plain 2x2 and 3x3 matrices, by one-sided Jacobi rotations.
//
// Pairs of columns are rotated until all are orthogonal, which gives V. Givens rotations then make
// the matrix diagonal, which gives a U that is orthogonal whatever the rank. The matrix is never
// squared, so small singular values are as accurate as the great ones, in absolute terms.
#pragma once

#include "weft/geometry/lanes.hpp"
#include "weft/ops/fixed/linalg.hpp"

namespace weft::detail {

template <class R, Int N>
class JacobiSvd {
 public:
  /// Takes the entries in row-major order.
  WEFT_KERNEL explicit JacobiSvd(const R* entries) {
    unroll<N * N>([&](Int i) WEFT_LAMBDA {
      b_[i] = entries[i];
      u[i] = v[i] = R(i % (N + 1) == 0 ? 1 : 0);
    });
    const Scaling<R> scaling(b_, N * N);
    // Five sweeps are usual. The limit only ends a cycle of rounding errors.
    for (int sweep = 0, turned = 1; sweep < 30 && turned != 0; ++sweep) {
      turned = 0;
      for_each_pair([&](Int p, Int q) WEFT_LAMBDA { turned += int{orthogonalize(p, q)}; });
    }
    for_each_pair([&](Int p, Int q) WEFT_LAMBDA { put_longer_first(p, q); });
    for_each_pair([&](Int p, Int q) WEFT_LAMBDA { clear_below(p, q); });

    // Rounding may have put equal values out of order.
    s[0] = b_[0];
    unroll<N - 1>([&](Int k) WEFT_LAMBDA {
      s[k + 1] = simd::maximum(simd::minimum(b_[(k + 1) * (N + 1)], s[k]), -s[k]);
    });
    for (R& each : s) each = scaling.length(each);
    for (R& each : u) each = scaling.direction(each);
    for (R& each : v) each = scaling.direction(each);
  }

  // Both u and v are rotations. The sizes of s descend, and only the last may be negative.
  R u[N * N];
  R s[N];
  R v[N * N];

 private:
  WEFT_INLINE static void for_each_pair(const auto& f) {
    f(0, 1);
    if constexpr (N == 3) f(0, 2), f(1, 2);
  }

  WEFT_INLINE R inner(Int p, Int q) const {
    return add_up<N>([&](Int i) WEFT_LAMBDA { return b_[i * N + p] * b_[i * N + q]; });
  }

  WEFT_INLINE void turn_columns(const PlaneRotation<R>& turn, Int p, Int q) {
    unroll<N>([&](Int i) WEFT_LAMBDA {
      turn(b_[i * N + p], b_[i * N + q]);
      turn(v[i * N + p], v[i * N + q]);
    });
  }

  /// Returns whether there was anything to do. Columns that are mere noise need not be orthogonal.
  WEFT_INLINE bool orthogonalize(Int p, Int q) {
    constexpr auto noise = epsilon_of<R> * epsilon_of<R>;
    const R first = inner(p, p);
    const R second = inner(q, q);
    const R found = inner(p, q);
    const auto oblique = found * found > 4 * noise * first * second + noise * noise;
    if (!in_any_lane(oblique)) return false;
    const R overlap = simd::select(oblique, found, R(1));
    const R half_gap = (first - second) * R(0.5);
    const R adjacent = simd::abs(half_gap) + simd::sqrt(half_gap * half_gap + overlap * overlap);
    const R unit = simd::divide(R(1), simd::sqrt(adjacent * adjacent + overlap * overlap));
    turn_columns({simd::select(oblique, adjacent * unit, R(1)),
                  simd::select(oblique, signed_like(overlap * unit, half_gap), R(0))},
                 p, q);
    return true;
  }

  /// An exchange of columns is a quarter turn, so that V stays a rotation.
  WEFT_INLINE void put_longer_first(Int p, Int q) {
    const auto longer = inner(q, q) > inner(p, p);
    turn_columns({simd::select(longer, R(0), R(1)), simd::select(longer, R(1), R(0))}, p, q);
  }

  /// Clears column `p` of row `q`, and leaves a diagonal entry that is not negative.
  WEFT_INLINE void clear_below(Int p, Int q) {
    const R size = simd::maximum(simd::abs(b_[p * N + p]), simd::abs(b_[q * N + p]));
    const R factor = InversePowerOfTwo::value(size);
    const R x = simd::select(size > R(0), b_[p * N + p] * factor, R(1));
    const R y = b_[q * N + p] * factor;
    const R length = simd::sqrt(x * x + y * y);
    const PlaneRotation<R> turn{simd::divide(x, length), simd::divide(y, length)};
    unroll<N>([&](Int i) WEFT_LAMBDA {
      turn(b_[p * N + i], b_[q * N + i]);
      turn(u[i * N + p], u[i * N + q]);
    });
  }

  R b_[N * N];
};

/// m = u diag(s) vᵀ, for rotations u and v.
template <class Entry, Int N>
struct SignedSvd {
  WEFT_INLINE explicit SignedSvd(const Fixed<Entry, N, N>& m) {
    for_each_register<Entry>([&](const auto& part) WEFT_LAMBDA {
      typename RegisterOf<Entry>::type entries[N * N];
      unroll<N * N>([&](Int i) WEFT_LAMBDA { entries[i] = part(entry(m, i)); });
      const JacobiSvd<typename RegisterOf<Entry>::type, N> found(entries);
      unroll<N>([&](Int i) WEFT_LAMBDA { part(entry(s, i)) = found.s[i]; });
      unroll<N * N>([&](Int i) WEFT_LAMBDA {
        part(entry(u, i)) = found.u[i];
        part(entry(v, i)) = found.v[i];
      });
    });
  }

  Fixed<Entry, N, N> u;
  Fixed<Entry, N> s;
  Fixed<Entry, N, N> v;
};

}  // namespace weft::detail
