// Rotations as unit quaternions. One is a `Fixed<T, 4>` in the order x, y, z, w.
#pragma once

#include "weft/geometry/angles.hpp"
#include "weft/geometry/one_step.hpp"
#include "weft/ops/fixed/linalg.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class... Q>
constexpr void require_quaternions() {
  static_assert((is_real_array<Q, 4>() && ...), "weft: a quaternion is a Fixed of 4 elements");
}

template <class V>
constexpr void require_vector() {
  static_assert(is_real_array<V, 3>(),
                "weft: a point or a rotation vector is a Fixed of 3 elements");
}

WEFT_INLINE constexpr auto first_three(const auto& x) { return x[slice_c<0, 3>]; }

template <class Q>
WEFT_INLINE constexpr auto conjugate_of(const Q& q) {
  return q * Fixed<ElementOf<Q>, 4>{-1, -1, -1, 1};
}

struct QuaternionProduct : BilinearPrimitive {
  static constexpr bool on_fixed = true;

  WEFT_INLINE static constexpr auto value(const auto& a, const auto& b) {
    const auto u = first_three(a);
    const auto v = first_three(b);
    return end_to_end(a[3] * v + b[3] * u + cross(u, v), flatten(a[3] * b[3] - dot(u, v)));
  }
  WEFT_INLINE static constexpr auto pullback(First, const auto& g, const auto& b) {
    return value(g, conjugate_of(b));
  }
  WEFT_INLINE static constexpr auto pullback(Second, const auto& g, const auto& a) {
    return value(conjugate_of(a), g);
  }
};

}  // namespace detail

namespace geometry::quaternion {

/// The rotation by `b`, and then by `a`.
template <detail::FixedShape A, detail::FixedShape B>
WEFT_INLINE constexpr auto multiply(const A& a, const B& b) {
  detail::require_quaternions<A, B>();
  return detail::apply_primitive(detail::QuaternionProduct{}, a, b);
}

/// The opposite rotation.
template <detail::FixedShape Q>
WEFT_INLINE constexpr auto conjugate(const Q& q) {
  detail::require_quaternions<Q>();
  return detail::conjugate_of(q);
}

/// The vector `v`, rotated by the unit quaternion `q`.
template <detail::FixedShape Q, detail::FixedShape V>
WEFT_INLINE constexpr auto rotate(const Q& q, const V& v) {
  using namespace detail;
  require_quaternions<Q>(), require_vector<V>();
  const auto formula = [](const auto& r, const auto& p) WEFT_LAMBDA {
    const auto twice = 2 * cross(first_three(r), p);
    return p + r[3] * twice + cross(first_three(r), twice);
  };
  return in_one_step(formula, q, v);
}

/// The rotation about the vector `w`, by an angle that is its length.
template <detail::FixedShape W>
WEFT_INLINE auto exp(const W& w) {
  using namespace detail;
  require_vector<W>();
  const auto formula = [](const auto& v) WEFT_LAMBDA {
    const auto half_angle_squared = 0.25 * sum(square(v));
    return end_to_end(v * (0.5 * stumpff<1>(half_angle_squared)),
                      flatten(stumpff<0>(half_angle_squared)));
  };
  return in_one_step(formula, w);
}

/// The rotation vector of `q`, whose length is at most pi. It is the same for any multiple of `q`.
template <detail::FixedShape Q>
WEFT_INLINE auto log(const Q& q) {
  using namespace detail;
  require_quaternions<Q>();
  const auto formula = [](const auto& r) WEFT_LAMBDA {
    // The length of this vector is the tangent of a quarter of the angle, which is at most 1.
    const auto side = where(r[3] < 0, Fixed<ElementOf<Q>>(-1), 1);
    const auto v = first_three(r) / (side * norm(r) + r[3]);
    return v * (4 * apply_rule("", ArctangentRatio{}, sum(square(v))));
  };
  return in_one_step(formula, q);
}

/// The rotation that lies the fraction `t` of the shorter way from `a` to `b`.
template <detail::FixedShape A, detail::FixedShape B, class T>
  requires(detail::Arguments<A, T> && !detail::Dynamic<T> && detail::extents_of<T>.rank == 0)
WEFT_INLINE auto slerp(const A& a, const B& b, const T& t) {
  const auto way = quaternion::log(quaternion::multiply(quaternion::conjugate(a), b));
  return quaternion::multiply(a, quaternion::exp(t * way));
}

/// The 3x3 matrix that rotates column vectors as the unit quaternion `q` does.
template <detail::FixedShape Q>
WEFT_INLINE constexpr auto to_matrix(const Q& q) {
  detail::require_quaternions<Q>();
  const auto formula = [](const auto& r) WEFT_LAMBDA {
    const auto twice = [&](int i, int j) WEFT_LAMBDA { return 2 * r[i] * r[j]; };
    const auto kept = [&](int i, int j) WEFT_LAMBDA { return 1 - twice(i, i) - twice(j, j); };
    return stack(stack(kept(1, 2), twice(0, 1) - twice(2, 3), twice(0, 2) + twice(1, 3)),
                 stack(twice(0, 1) + twice(2, 3), kept(0, 2), twice(1, 2) - twice(0, 3)),
                 stack(twice(0, 2) - twice(1, 3), twice(1, 2) + twice(0, 3), kept(0, 1)));
  };
  return detail::in_one_step(formula, q);
}

/// The unit quaternion of a rotation matrix. Of the two, it is the one whose w is not negative.
template <detail::FixedShape M>
WEFT_INLINE auto from_matrix(const M& m) {
  using namespace detail;
  static_assert(is_real_array<M, 3, 3>(), "weft: from_matrix() takes a 3x3 matrix");
  // The entries of 4 q qᵀ are sums of those of the matrix, and each of its columns is a multiple of
  // q. The one with the greatest diagonal entry is far from 0.
  const auto plain = detached(fixed_of(m));
  const auto diagonal = stack(plain[0][0], plain[1][1], plain[2][2], trace(plain));
  const auto pick = cast<ElementOf<M>>(argmax(diagonal) == Fixed<std::int64_t, 4>{0, 1, 2, 3});
  const auto column = [pick](const auto& r) WEFT_LAMBDA {
    const auto u = first_three(pick);
    const auto axis = stack(r[2][1] - r[1][2], r[0][2] - r[2][0], r[1][0] - r[0][1]);
    return end_to_end(matmul(r + t(r), u) + (1 - trace(r)) * u + pick[3] * axis,
                      flatten(dot(axis, u) + pick[3] * (1 + trace(r))));
  };
  const auto unit = [](const auto& q) WEFT_LAMBDA {
    return q / (where(q[3] < 0, Fixed<ElementOf<M>>(-1), 1) * norm(q));
  };
  return in_one_step(unit, in_one_step(column, m));
}

}  // namespace geometry::quaternion
}  // namespace weft::inline WEFT_TARGET
