// Quaternions and rigid motions, against Eigen's quaternions and finite differences.
#include <Eigen/Geometry>
#include <numbers>

#include "geometry/differences.hpp"

namespace test::rotations {
namespace {

namespace quaternion = geometry::quaternion;
namespace rigid = geometry::rigid;
using Vec = Fixed<double, 3>;
using Quat = Fixed<double, 4>;
using Twist = Fixed<double, 6>;
using Motion = Fixed<double, 7>;

constexpr double pi = std::numbers::pi;
constexpr Vec axis{2.0 / 7, -3.0 / 7, 6.0 / 7};
constexpr Vec point{0.4, 1.5, -2};

Holds like(const auto& m) { return Holds(Numbers(m.data(), m.data() + m.size())).within(2e-15); }

Eigen::Quaterniond turn(double angle, const Vec& about) {
  return Eigen::Quaterniond(Eigen::AngleAxisd(angle, Eigen::Vector3d(about.data())));
}

TEST_CASE("quaternions agree with Eigen's at all angles", "[geometry.rotations]") {
  Dice dice(1);
  for (const double angle : {0.0, 1e-200, 1e-9, 1e-3, 0.69, 0.71, 1.99, 2.01, 3.0, pi - 1e-9, pi}) {
    CAPTURE(angle);
    const Vec about = normalize(Vec{dice.real(-1, 1), dice.real(-1, 1), dice.real(-1, 1)});
    const Eigen::Quaterniond a = turn(angle, about);
    const Eigen::Quaterniond b = turn(2.5, axis);
    const Quat p = quaternion::exp(angle * about);
    const Quat q = quaternion::exp(2.5 * axis);
    CHECK_THAT(p, like(a.coeffs()));
    CHECK_THAT(quaternion::multiply(p, q), like((a * b).coeffs()));
    CHECK_THAT(quaternion::conjugate(p), like(a.conjugate().coeffs()));
    CHECK_THAT(quaternion::rotate(p, point), like(a * Eigen::Vector3d(point.data())));
    CHECK_THAT(t(quaternion::to_matrix(p)), like(a.toRotationMatrix()));
    CHECK_THAT(quaternion::rotate(quaternion::slerp(p, q, 0.3), point),
               like(a.slerp(0.3, b) * Eigen::Vector3d(point.data())).within(1e-14));
    CHECK(std::abs(std::abs(dot(quaternion::from_matrix(quaternion::to_matrix(p)), p).item()) - 1) <
          1e-15);
    if (angle == pi) continue;  // where both directions are right
    CHECK(amax(abs(quaternion::log(p) - angle * about)).item() <= 1e-15 * angle);
    CHECK(amax(abs(quaternion::log(-3 * p) - angle * about)).item() <= 1e-15 * angle);
  }
  CHECK_THAT(abs(quaternion::log(Quat{0, 1, 0, 0})), Holds({0, pi, 0}).within(1e-15));
}

TEST_CASE("a twist is the limit of many small motions", "[geometry.rotations]") {
  for (const double angle : {0.0, 1e-8, 0.5, 1.5, 3.1}) {
    CAPTURE(angle);
    const Vec w = angle * axis;
    const Twist twist{w[0].item(), w[1].item(), w[2].item(), 1, -2, 0.5};
    const Motion motion = rigid::exp(twist);
    // The series of the exponential of p -> w x p + v.
    Vec term = cross(w, point) + Vec{1, -2, 0.5};
    Vec moved = point;
    for (int k = 2; k < 40; ++k) moved += term, term = cross(w, term) / k;
    CHECK_THAT(rigid::apply(motion, point), Holds(numbers_of(moved)).within(1e-14));
    CHECK_THAT(rigid::log(motion), Holds(numbers_of(twist)).within(1e-14));
    CHECK_THAT(rigid::apply(rigid::inverse(motion), moved), Holds(numbers_of(point)).within(1e-14));
    const Motion other = rigid::exp(Twist{1, 0, 2, 3, 4, 5});
    CHECK_THAT(rigid::apply(rigid::compose(other, motion), point),
               Holds(numbers_of(rigid::apply(other, moved))).within(1e-14));
  }
}

TEST_CASE("rotations have two derivatives at the angles 0 and pi", "[geometry.rotations]") {
  const auto turned =
      weighted([](const auto& w) { return quaternion::rotate(quaternion::exp(w), point); });
  check_two_orders(turned, {Vec{}, 1e-9 * axis, 2 * axis, pi * axis});
  check_in_lanes(turned, {Vec{}, 1e-9 * axis, 2 * axis, pi * axis});
  check_two_orders(
      weighted([](const auto& q) { return quaternion::log(q); }),
      {Quat{0, 0, 0, 1}, Quat{0, 0, 0, -1}, Quat{0.1, 0.2, 0.3, 0.9}, Quat{0.6, 0, 0.8, 0.01}});
  const auto round_trip = weighted(
      [](const auto& q) { return square(quaternion::from_matrix(quaternion::to_matrix(q))); });
  check_two_orders(round_trip, {Quat{0, 0, 0, 1}, Quat{0.6, 0, 0.8, 0}});
  const auto between =
      weighted([](const auto& q) { return quaternion::slerp(Quat{0.6, 0, 0, 0.8}, q, q[0]); });
  for (const Quat& q : {Quat{0.6, 0, 0, 0.8}, Quat{0, 0.6, 0, 0.8}})
    CHECK_THAT(grad(between)(q), Holds(differences_of(between, q)).within(1e-8));
}

TEST_CASE("rigid motions have two derivatives at the angle 0", "[geometry.rotations]") {
  const Motion fixed{0, 0, 0, 1, 1, 2, 3};
  const auto error = weighted([&](const auto& twist) {
    return rigid::log(rigid::compose(fixed, rigid::inverse(rigid::exp(twist))));
  });
  check_two_orders(error, {Twist{}, Twist{0, 0, 0, 1, 2, 3}, Twist{1, -2, 0.5, 1, 2, 3}});
}

}  // namespace
}  // namespace test::rotations
