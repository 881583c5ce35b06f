// Rigid motions. One is a `Fixed<T, 7>`: a unit quaternion, and the translation that follows it.
// A *twist* is a `Fixed<T, 6>`: an angular velocity, and then a linear one.
#pragma once

#include "weft/geometry/quaternion.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class... X>
constexpr void require_motions() {
  static_assert((is_real_array<X, 7>() && ...), "weft: a rigid motion is a Fixed of 7 elements");
}

WEFT_INLINE constexpr auto rotation_of(const auto& motion) { return motion[slice_c<0, 4>]; }
WEFT_INLINE constexpr auto translation_of(const auto& motion) { return motion[slice_c<4, 7>]; }

}  // namespace detail

namespace geometry::rigid {

/// The point `p`, rotated and then translated.
template <detail::FixedShape X, detail::FixedShape P>
WEFT_INLINE constexpr auto apply(const X& motion, const P& p) {
  using namespace detail;
  require_motions<X>();
  const auto formula = [](const auto& x, const auto& point) WEFT_LAMBDA {
    return quaternion::rotate(rotation_of(x), point) + translation_of(x);
  };
  return in_one_step(formula, motion, p);
}

/// The motion `b`, and then `a`.
template <detail::FixedShape A, detail::FixedShape B>
WEFT_INLINE constexpr auto compose(const A& a, const B& b) {
  using namespace detail;
  require_motions<A, B>();
  const auto formula = [](const auto& x, const auto& y) WEFT_LAMBDA {
    return end_to_end(quaternion::multiply(rotation_of(x), rotation_of(y)),
                      rigid::apply(x, translation_of(y)));
  };
  return in_one_step(formula, a, b);
}

/// The motion that undoes this one.
template <detail::FixedShape X>
WEFT_INLINE constexpr auto inverse(const X& motion) {
  using namespace detail;
  require_motions<X>();
  const auto formula = [](const auto& x) WEFT_LAMBDA {
    const auto back = quaternion::conjugate(rotation_of(x));
    return end_to_end(back, -quaternion::rotate(back, translation_of(x)));
  };
  return in_one_step(formula, motion);
}

/// The screw motion that results from one unit of time at the velocities of a `twist`: three
/// angular ones, and then three linear ones.
template <detail::FixedShape X>
WEFT_INLINE auto exp(const X& twist) {
  using namespace detail;
  static_assert(is_real_array<X, 6>(), "weft: a twist is a Fixed of 6 elements");
  const auto formula = [](const auto& x) WEFT_LAMBDA {
    const auto w = first_three(x);
    const auto v = x[slice_c<3, 6>];
    const auto angle_squared = sum(square(w));
    const auto sideways = stumpff<2>(angle_squared) * v + stumpff<3>(angle_squared) * cross(w, v);
    return end_to_end(quaternion::exp(w), v + cross(w, sideways));
  };
  return in_one_step(formula, twist);
}

/// The twist of a motion, whose angle is at most pi.
template <detail::FixedShape X>
WEFT_INLINE auto log(const X& motion) {
  using namespace detail;
  require_motions<X>();
  const auto twist = [](const auto& w, const auto& p) WEFT_LAMBDA {
    // This is (1 - h cot(h)) / (2 h)², for half the angle h.
    const auto h2 = 0.25 * sum(square(w));
    const auto bend = (stumpff<2>(h2) - stumpff<3>(h2)) / (4 * stumpff<1>(h2));
    return end_to_end(w, p + cross(w, bend * cross(w, p) - 0.5 * p));
  };
  const auto formula = [twist](const auto& x) WEFT_LAMBDA {
    return in_one_step(twist, quaternion::log(rotation_of(x)), translation_of(x));
  };
  return in_one_step(formula, motion);
}

}  // namespace geometry::rigid
}  // namespace weft::inline WEFT_TARGET
