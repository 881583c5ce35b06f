// Jets in Eigen's fixed-size matrices, as Ceres' AutoDiffCostFunction runs them.
#include <ceres/jet.h>

#include <Eigen/Geometry>
#include <Eigen/LU>

#include "contest.hpp"

namespace bench {
namespace {

using Jet = ceres::Jet<double, 12>;
using Vec3 = Eigen::Matrix<Jet, 3, 1>;

/// Times `jacobian(inputs, slopes)`, which turns 12 numbers into `Rows` rows of 12 derivatives.
template <int Rows>
void differentiate(Heat& heat, std::array<double, 12> inputs, const auto& f) {
  Eigen::Matrix<double, Rows, 12, Eigen::RowMajor> slopes;
  heat.time([&] {
    hide(inputs);
    Eigen::Matrix<Jet, 12, 1> x;
    for (int i = 0; i < 12; ++i) x[i] = Jet(inputs.data()[i], i);
    const std::array<Jet, Rows> y = f(x);
    for (int i = 0; i < Rows; ++i) slopes.row(i) = y.data()[i].v;
    hide(slopes);
  });
  heat.report(slopes.data(), slopes.size());
}

void reprojection(Heat& heat) {
  differentiate<2>(heat, camera_and_point, [](const auto& x) {
    const Vec3 point = x.template tail<3>();
    const Jet angle = sqrt(x.template head<3>().squaredNorm());
    const Vec3 axis = x.template head<3>() * (1.0 / angle);
    const Jet cosine = cos(angle);
    const Vec3 p = point * cosine + axis.cross(point) * sin(angle) +
                   axis * (axis.dot(point) * (1.0 - cosine)) + x.template segment<3>(3);
    const Eigen::Matrix<Jet, 2, 1> flat = p.head<2>() * (-1.0 / p[2]);
    const Jet r2 = flat.squaredNorm();
    const Jet zoom = x[6] * (1.0 + r2 * (x[7] + x[8] * r2));
    return std::array{flat[0] * zoom, flat[1] * zoom};
  });
}

void tetrahedron(Heat& heat) {
  Eigen::Matrix<double, 3, 3, Eigen::RowMajor> rest(inverse_rest_shape.data());
  hide(rest);
  differentiate<1>(heat, corners, [&](const auto& x) {
    Eigen::Matrix<Jet, 3, 3> edges;
    for (Eigen::Index i = 0; i < 3; ++i)
      edges.row(i) = x.template segment<3>(3 * i + 3) - x.template head<3>();
    const Eigen::Matrix<Jet, 3, 3> f = rest.lazyProduct(edges);
    const Jet swelling = log(f.determinant());
    return std::array{0.5 * (f.squaredNorm() - 3.0) - swelling + 2.0 * swelling * swelling};
  });
}

}  // namespace

std::vector<Entry> ceres_entries() {
  return {{"reprojection", reprojection}, {"tetrahedron", tetrahedron}};
}

}  // namespace bench
