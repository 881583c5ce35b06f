// Eigen's small decompositions and sparse matrices, and the loops that people write around them.
#include <Eigen/SparseCore>

#include "by_hand.hpp"

namespace bench {
namespace {

using Twelve = Eigen::Matrix<double, 12, 12>;
using Sparse = Eigen::SparseMatrix<double, Eigen::RowMajor>;
constexpr int both_sides = Eigen::ComputeFullU | Eigen::ComputeFullV;

void svd(Heat& heat) {
  std::vector<float> m = numbers(9 * vertices, 1, 2), u = m, s(3 * vertices), v = m;
  heat.time([&] {
    for (Index i = 0; i < vertices; ++i) {
      const Eigen::JacobiSVD<Eigen::Matrix3f> found(item<3, 3>(m, i), both_sides);
      item<3, 3>(u, i) = found.matrixU(), item<3, 3>(v, i) = found.matrixV();
      item<3>(s, i) = found.singularValues();
    }
  });
  heat.report(s.data(), std::ssize(s));
}

void rigid_gradient(Heat& heat) {
  Solid solid;
  std::vector<double> y(solid.x.size());
  heat.time([&] {
    std::fill(y.begin(), y.end(), 0.0);
    for (Index e = 0; e < Solid::elements; ++e) {
      const Deformation d(solid, e);
      const Eigen::JacobiSVD<Eigen::Matrix3d> found(d.f, both_sides);
      Eigen::Matrix3d u = found.matrixU();
      if (d.f.determinant() < 0) u.col(2) *= -1;
      const Small<double, 3, 3> stress = 2 * (d.f - u * found.matrixV().transpose());
      for (int a = 0; a < 4; ++a) item<3>(y, d.corners[a]) += d.shape.row(a) * stress;
    }
  });
  heat.report(y.data(), std::ssize(y));
}

Twelve projected(const Twelve& m) {
  const Eigen::SelfAdjointEigenSolver<Twelve> found(m);
  if (found.eigenvalues()[0] >= 0) return m;
  const Twelve weighted = found.eigenvectors() * found.eigenvalues().cwiseMax(0).asDiagonal();
  return weighted.lazyProduct(found.eigenvectors().transpose());
}

void project_psd(Heat& heat) {
  std::vector<double> m = numbers<double>(144 * spectra, 1, 2), y = m;
  heat.time([&] {
    for (Index i = 0; i < spectra; ++i)
      item<12, 12>(y, i) = projected((item<12, 12>(m, i) + item<12, 12>(m, i).transpose()) / 2);
  });
  heat.report(y.data(), std::ssize(y));
}

void assemble(Solid& solid, bool project, std::vector<Eigen::Triplet<double>>& triplets,
              Sparse& all) {
  triplets.clear();
  for (Index e = 0; e < Solid::elements; ++e) {
    const Deformation d(solid, e);
    Twelve h;
    d.hessian(h);
    if (project) h = projected(h);
    for (int i = 0; i < 12; ++i) {
      for (int j = 0; j < 12; ++j)
        triplets.emplace_back(3 * d.corners[i / 3] + i % 3, 3 * d.corners[j / 3] + j % 3, h(i, j));
    }
  }
  all.setFromTriplets(triplets.begin(), triplets.end());
}

template <bool Product>
void sparse_hessian(Heat& heat) {
  Solid solid;
  std::vector<Eigen::Triplet<double>> triplets;
  Sparse h(3 * Solid::points, 3 * Solid::points);
  if constexpr (Product) {
    assemble(solid, false, triplets, h);
    Eigen::VectorXd v(h.cols()), y(h.rows());
    draw(v.data(), v.size(), 1);
    heat.time([&] { y.noalias() = h * v; });
    heat.report(y.data(), y.size());
  } else {
    heat.time([&] { assemble(solid, true, triplets, h); });
    heat.report(h.valuePtr(), h.nonZeros());
  }
}

}  // namespace

std::vector<Entry> eigen_solver_entries() {
  return {{"svd", svd}, {"project_psd", project_psd}, {"sparse_product", sparse_hessian<true>}};
}

std::vector<Entry> solvers_by_hand_entries() {
  return {{"rigid_gradient", rigid_gradient}, {"assembly", sparse_hessian<false>}};
}

}  // namespace bench
