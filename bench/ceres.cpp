// Ceres' solver, and its Jets in Eigen's fixed-size matrices, as AutoDiffCostFunction runs them.
#include <ceres/autodiff_cost_function.h>
#include <ceres/problem.h>
#include <ceres/solver.h>

#include <Eigen/Geometry>
#include <Eigen/LU>

#include "scenes.hpp"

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

struct Misfit {
  template <class T>
  bool operator()(const T* b, T* r) const {
    for (std::size_t i = 0; i < data.t.size(); ++i)
      r[i] = b[0] * exp(-b[1] * data.t[i]) + b[2] - data.y[i];
    return true;
  }

  Decay data;
};

/// One block holds all the residuals, which is Ceres' quickest way. It stops where Weft does.
void least_squares(Heat& heat) {
  Misfit misfit;
  ceres::AutoDiffCostFunction<Misfit, ceres::DYNAMIC, 3> cost(&misfit, readings,
                                                              ceres::DO_NOT_TAKE_OWNERSHIP);
  std::array<double, 3> b{};
  ceres::Problem::Options borrowed;
  borrowed.cost_function_ownership = ceres::DO_NOT_TAKE_OWNERSHIP;
  ceres::Problem problem(borrowed);
  problem.AddResidualBlock(&cost, nullptr, b.data());
  ceres::Solver::Options settings;
  settings.linear_solver_type = ceres::DENSE_QR;
  settings.logging_type = ceres::SILENT;
  settings.function_tolerance = 1e-15;
  settings.parameter_tolerance = 1e-9;
  heat.time([&] {
    b = misfit.data.start;
    ceres::Solver::Summary summary;
    ceres::Solve(settings, &problem, &summary);
  });
  heat.report(b.data(), 3);
}

}  // namespace

std::vector<Entry> ceres_solver_entries() { return {{"least_squares", least_squares}}; }

std::vector<Entry> ceres_entries() {
  return {{"reprojection", reprojection}, {"tetrahedron", tetrahedron}};
}

}  // namespace bench
