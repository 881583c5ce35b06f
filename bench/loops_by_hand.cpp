// Plain loops over vertices and elements, with derivatives that were worked out on paper. They use
// Eigen's small matrices, and write into memory that is already there.
#include <algorithm>
#include <cmath>

#include "by_hand.hpp"

namespace bench {
namespace {

void rotate(Heat& heat) {
  std::vector<float> q = numbers(4 * vertices, 1), v = numbers(3 * vertices, 2), y(v.size());
  heat.time([&] {
    for (Index i = 0; i < vertices; ++i) {
      const Eigen::Vector3f axis = item<4>(q, i).head<3>(), p = item<3>(v, i);
      const Eigen::Vector3f twice = 2 * axis.cross(p);
      item<3>(y, i) = p + item<4>(q, i).w() * twice + axis.cross(twice);
    }
  });
  heat.report(y.data(), std::ssize(y));
}

template <bool Gradient>
void skin(Heat& heat) {
  std::vector<float> poses = numbers(12 * bones, 1), weights = numbers(4 * vertices, 2, 0.1, 0.25),
                     v = numbers(3 * vertices, 3), y(Gradient ? poses.size() : v.size());
  const std::vector<int> all_ids = bone_numbers();
  heat.time([&, ids = all_ids.data(), w = weights.data()] {
    if (Gradient) std::fill(y.begin(), y.end(), 0.F);
    for (Index i = 0; i < vertices; ++i) {
      Small<float, 3, 4> blend = w[4 * i] * item<3, 4>(poses, ids[4 * i]);
      for (Index k = 4 * i + 1; k < 4 * i + 4; ++k) blend += w[k] * item<3, 4>(poses, ids[k]);
      const Eigen::Vector4f p = item<3>(v, i).homogeneous();
      const Eigen::Vector3f placed = blend * p;
      if constexpr (Gradient) {
        const Small<float, 3, 4> slope = 0.01F * placed * p.transpose();
        for (Index k = 4 * i; k < 4 * i + 4; ++k) item<3, 4>(y, ids[k]) += w[k] * slope;
      } else {
        item<3>(y, i) = placed;
      }
    }
  });
  heat.report(y.data(), std::ssize(y));
}

void elastic(Heat& heat) {
  Solid solid;
  double total = 0;
  heat.time([&] {
    total = 0;
    for (Index e = 0; e < Solid::elements; ++e) {
      const Deformation d(solid, e);
      total += 0.5 * (d.f.squaredNorm() - 3) - d.swelling + 2 * d.swelling * d.swelling;
    }
    hide(total);
  });
  heat.report(&total, 1);
}

void elastic_gradient(Heat& heat) {
  Solid solid;
  std::vector<double> y(solid.x.size());
  heat.time([&] {
    std::fill(y.begin(), y.end(), 0.0);
    for (Index e = 0; e < Solid::elements; ++e) {
      const Deformation d(solid, e);
      const Small<double, 3, 3> stress = d.f + (4 * d.swelling - 1) * d.f.inverse().transpose();
      for (int a = 0; a < 4; ++a) item<3>(y, d.corners[a]) += d.shape.row(a) * stress;
    }
  });
  heat.report(y.data(), std::ssize(y));
}

void hessians(Heat& heat) {
  Solid solid;
  std::vector<double> y(144 * Solid::elements);
  heat.time([&] {
    for (Index e = 0; e < Solid::elements; ++e) Deformation(solid, e).hessian(item<12, 12>(y, e));
  });
  heat.report(y.data(), std::ssize(y));
}

void springs(Heat& heat) {
  Solid solid;
  std::vector<double> y(solid.x.size());
  heat.time([&, ends = solid.ends.data()] {
    std::fill(y.begin(), y.end(), 0.0);
    for (Index s = 0; s < 2 * Solid::springs; s += 2) {
      const Eigen::Vector3d d = item<3>(solid.x, ends[s + 1]) - item<3>(solid.x, ends[s]);
      const Eigen::Vector3d pull = d * (1 - 1 / d.norm());
      item<3>(y, ends[s + 1]) += pull;
      item<3>(y, ends[s]) -= pull;
    }
  });
  heat.report(y.data(), std::ssize(y));
}

/// Keeps every state, and then runs the adjoint wave backwards.
void ripples(Heat& heat) {
  using Grid = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  constexpr Index n = pond - 2;
  const auto inside = [](auto& u, Index i, Index shift = 0) {
    return u.row(i).segment(1 + shift, n);
  };
  const auto laplacian = [&](const Grid& u, Index i) {
    return inside(u, i - 1) + inside(u, i + 1) + inside(u, i, -1) + inside(u, i, 1) -
           4 * inside(u, i);
  };
  Grid start(pond, pond);
  draw(start.data(), start.size(), 1, 0.1);
  const Grid speed = Grid::Constant(n, n, 0.2F);
  std::vector<Grid> states(pond_steps + 2, start);
  Grid gradient(n, n), later(pond, pond), now(pond, pond), pushed = Grid::Zero(pond, pond);
  heat.time([&, u = states.data()] {
    for (int t = 1; t <= pond_steps; ++t) {
      for (Index i = 1; i <= n; ++i) {
        inside(u[t + 1], i) =
            2 * inside(u[t], i) - inside(u[t - 1], i) + speed.row(i - 1) * laplacian(u[t], i);
      }
    }
    gradient.setZero(), later.setZero();
    now = 0.01F * u[pond_steps + 1];
    for (int t = pond_steps; t >= 1; --t, now.swap(later)) {
      for (Index i = 1; i <= n; ++i) {
        gradient.row(i - 1) += inside(now, i) * laplacian(u[t], i);
        inside(pushed, i) = speed.row(i - 1) * inside(now, i);
      }
      for (Index i = 1; i <= n; ++i)
        inside(later, i) = 2 * inside(now, i) - inside(later, i) + laplacian(pushed, i);
    }
  });
  heat.report(gradient.data(), gradient.size());
}

}  // namespace

std::vector<Entry> loops_by_hand_entries() {
  return {{"rotate", rotate},
          {"skin", skin<false>},
          {"skin_gradient", skin<true>},
          {"elastic", elastic},
          {"elastic_gradient", elastic_gradient},
          {"hessians", hessians},
          {"springs", springs},
          {"ripples", ripples}};
}

}  // namespace bench
