// Inverse kinematics of a four-jointed arm, by damped least squares. All of it is on the stack.
#include <cstdio>
#include <weft/autodiff.hpp>

using namespace weft;

namespace {

using Vec3 = Fixed<double, 3>;

struct Joint {
  Vec3 axis;
  Vec3 link;  // to the next joint, or to the hand
};

constexpr Joint arm[] = {{{0, 0, 1}, {0, 0, 0.4}},
                         {{0, 1, 0}, {0.8, 0, 0}},
                         {{0, 1, 0}, {0.6, 0, 0}},
                         {{0, 0, 1}, {0.2, 0, 0}}};

/// Rodrigues' formula.
auto rotate(const auto& v, const Vec3& axis, const auto& angle) {
  return v * cos(angle) + cross(axis, v) * sin(angle) + axis * (dot(axis, v) * (1 - cos(angle)));
}

constexpr auto hand = [](const auto& angles) {
  auto position = track_like(angles, Vec3{});
  for (int j = 3; j >= 0; --j) position = rotate(position + arm[j].link, arm[j].axis, angles[j]);
  return position;
};

}  // namespace

int main() {
  constexpr Vec3 target{0.3, 0.9, 1.1};
  constexpr Fixed<double, 3, 3> identity{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  Fixed<double, 4> angles{0.1, -0.2, 0.4, 0};

  for (int step = 0; step < 50; ++step) {
    const Vec3 error = target - hand(angles);
    const double distance = norm(error);
    std::printf("step %2d: %.2e from the target\n", step, distance);
    if (distance < 1e-9) {
      std::printf("reached with angles %.3f %.3f %.3f %.3f\n", angles(0), angles(1), angles(2),
                  angles(3));
      return 0;
    }
    // Damping keeps steps short far from the target, and where the arm is stretched out.
    const Fixed<double, 3, 4> j = jacobian(hand)(angles);
    angles += matmul(t(j), solve(matmul(j, t(j)) + 0.5 * distance * distance * identity, error));
  }
  std::puts("the target is out of reach");
  return 1;
}
