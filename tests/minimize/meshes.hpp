// Meshes and energies that the tests of the solvers share.
#pragma once

#include <weft/minimize.hpp>

#include "autodiff/differences.hpp"

namespace test {

using Point = Fixed<double, 3>;
using Number = Fixed<double>;
using Segment = Fixed<double, 2, 3>;
using Tetrahedron = Fixed<double, 4, 3>;
using Square = Fixed<double, 3, 3>;

/// A block of cubes, each cut into six tetrahedra.
struct Block {
  Block(Int length, Int across, double side) {
    const Int steps[] = {(across + 1) * (across + 1), across + 1, 1};
    x = empty<double>({(length + 1) * steps[0], 3});
    std::vector<int> corners;
    std::vector<double> inverses;
    for (Int p = 0; p < x.size(0); ++p) {
      const Int place[] = {p / steps[0], p / steps[1] % steps[1], p % steps[1]};
      for (Int d = 0; d < 3; ++d) x(p, d) = side * static_cast<double>(place[d]);
      if (place[0] == length || place[1] == across || place[2] == across) continue;
      // Each walks across its cube along the three axes, in one of their orders.
      std::array<int, 3> order{0, 1, 2};
      do {
        Square inverse;
        corners.push_back(static_cast<int>(p));
        for (int edge = 0; const int axis : order) {
          corners.push_back(corners.back() + static_cast<int>(steps[axis]));
          inverse(axis, edge) = 1 / side;
          if (edge++ > 0) inverse(axis, edge - 2) = -1 / side;
        }
        inverses.insert(inverses.end(), inverse.data(), inverse.data() + 9);
      } while (std::ranges::next_permutation(order).found);
    }
    tetrahedra = view(borrow(corners), {-1, 4}), rest = view(borrow(inverses), {-1, 3, 3});
  }

  Tensor<double> x;
  Tensor<int> tetrahedra;
  Tensor<double> rest;  // the inverse of each one's edges
};

/// A neo-Hookean material whose Poisson's ratio is 0, and whose Young's modulus is 2 `mu`.
inline constexpr auto rubber = [](const auto& x, const auto& rest, const auto& mu) {
  const auto f = matmul(rest, x[slice_c<1>] - x[0]);
  return mu * (0.5 * (sum(square(f)) - 3) - log(det(f))) / (6 * abs(det(rest)));
};

inline constexpr auto spring = [](const auto& ends, const auto& stiffness) {
  return 0.5 * stiffness * square(norm(ends[1] - ends[0]) - 1);
};

inline constexpr auto load = [](const auto& p, const auto& force) { return force * p[2]; };

inline Tensor<Int> links(Int points) { return unsqueeze(arange(points - 1), 1) + at({0, 1}); }

}  // namespace test
