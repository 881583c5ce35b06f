// The samples that need weft/geometry.hpp or weft/minimize.hpp. See samples.cpp.
#include <weft/geometry.hpp>
#include <weft/minimize.hpp>

#include "manual/samples.hpp"

namespace samples {

using namespace weft;
using test::Holds;

TEST_CASE("README, on simulation", "[manual]") {
  const Tensor x = tensor<double>({{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}});
  const Tensor tetrahedra = tensor<int>({{0, 1, 2, 3}});
  const Tensor rest_inverses = eye<double>(3);
  const Tensor anchors = tensor<bool>({true, true, true, false});
  const double stiffness = 20;
#include "readme/top"
  // The tip sinks until the rubber bears its weight.
  const double height = sagged(3, 2);
  CHECK(std::abs(stiffness * (height + (2 * std::log(height) - 1) / height) + 9.81) < 1e-7);
}

TEST_CASE("geometry.md", "[manual]") {
  const Tensor deformations = tensor<float>({{{2, 0, 0}, {0, 1, 0}, {0, 0, 1}}});
#include "geometry/decompositions"
  CHECK_THAT(stresses, Holds({2, 0, 0, 0, 0, 0, 0, 0, 0}).within(1e-6));
#include "geometry/rotations"
  CHECK_THAT(slopes, Holds({0, 0, 0, 0, 0, 1, 0, -1, 0}));
}

TEST_CASE("simulation.md", "[manual]") {
  const Tensor x = tensor<double>({{0, 0, 0}, {0, 0, -2}});
  const Tensor edges = tensor<int>({{0, 1}});
  const Tensor stiffness = tensor<double>({10});
#include "simulation/energies"
  CHECK((value == -5 && h.nnz() == 36));
  CHECK_THAT(slopes, Holds({0, 0, 15, 0, 0, -5}));
#include "simulation/newton_s_method"
  CHECK(result.x(1, 2) == -1.5);
#include "simulation/derivatives_of_a_solution"
  CHECK_THAT(k.grad(), Holds({5.0 / 400}).within(1e-12));

  const Tensor times = tensor<double>({0, 1, 2}), readings = tensor<double>({4, 2, 1});
#include "simulation/least_squares"
  CHECK_THAT(fit.x, Holds({4, std::log(2)}).within(1e-8));
  CHECK_THAT(errors, Holds({0, 0}).within(1e-8));
  const Tensor offsets = tensor<double>({{1, 2, 3}});
#include "simulation/least_squares_2"
  CHECK_THAT(survey.x, Holds({0, 0, 0, 1, 2, 3}).within(1e-8));

#include "simulation/sparse_matrices"
  CHECK_THAT(found.x, Holds({2.0 / 3, 1.6}).within(1e-9));
}

}  // namespace samples
