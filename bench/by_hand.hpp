// What the loops by hand share: Eigen's small matrices, and the derivatives of a tetrahedron.
#pragma once

#include <Eigen/Dense>
#include <cmath>

#include "scenes.hpp"

namespace bench {

using Eigen::Index;

template <class T, int Rows, int Columns>
using Small = Eigen::Matrix<T, Rows, Columns, Columns == 1 ? Eigen::ColMajor : Eigen::RowMajor>;

/// Matrix number `i` of an array of them.
template <int Rows, int Columns = 1, class T>
auto item(std::vector<T>& all, Index i) {
  return Eigen::Map<Small<T, Rows, Columns>>(all.data() + i * Rows * Columns);
}

/// The deformation of one tetrahedron. Row `a` of `shape` is how it changes with corner `a`.
struct Deformation {
  Deformation(Solid& solid, Index element) : corners(solid.tetrahedra.data() + 4 * element) {
    Small<double, 3, 3> edges;
    for (int a = 0; a < 3; ++a)
      edges.row(a) = item<3>(solid.x, corners[a + 1]) - item<3>(solid.x, corners[0]);
    const auto rest = item<3, 3>(solid.rest, element);
    f = rest * edges;
    swelling = std::log(f.determinant());
    shape << -rest.rowwise().sum().transpose(), rest.transpose();
  }

  /// The Hessian of the neo-Hookean energy.
  void hessian(auto&& out) const {
    const Small<double, 4, 3> h = shape * f.inverse().transpose();
    for (Index a = 0; a < 4; ++a) {
      for (Index b = 0; b < 4; ++b) {
        Small<double, 3, 3> block = (1 - 4 * swelling) * h.row(b).transpose() * h.row(a) +
                                    4 * h.row(a).transpose() * h.row(b);
        block.diagonal().array() += shape.row(a).dot(shape.row(b));
        out.template block<3, 3>(3 * a, 3 * b) = block;
      }
    }
  }

  const int* corners;
  Small<double, 3, 3> f;
  Small<double, 4, 3> shape;
  double swelling;
};

}  // namespace bench
