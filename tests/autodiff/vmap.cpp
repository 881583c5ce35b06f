#include "autodiff/differences.hpp"

using namespace test;

namespace {

using Vec3 = Fixed<double, 3>;
using Tetrahedron = Fixed<double, 4, 3>;

constexpr auto energy = [](auto corners, auto pull) {
  const auto edges = corners[slice_c<1>] - corners[0];
  return square(det(edges)) + sum(sin(matmul(edges, pull)));
};

}  // namespace

TEST_CASE("vmap gives what a loop over the items gives", "[autodiff.vmap]") {
  Dice dice(1);
  const Vec3 pull{0.5, -1, 2};
  const auto slope = [&](auto corners) {
    return grad([&](auto c) { return energy(c, pull); })(corners);
  };
  for (const Int count : {0, 1, 9, 64, 201}) {
    const Tensor x = transpose(dice.reals({count, 3, 4}), 1, 2);
    const Tensor energies = vmap<Tetrahedron, Vec3>(energy)(x, pull);
    const Tensor slopes = vmap<Tetrahedron>(slope)(x);
    REQUIRE((energies.shape() == Shape{count} && slopes.shape() == x.shape()));
    for (Int i = 0; i < count; ++i) {
      REQUIRE(close(energies(i), energy(Tetrahedron(x[i]), pull), 1e-13));
      REQUIRE_THAT(
          slopes[i],
          Holds(numbers_of(jacobian([&](auto c) { return energy(c, pull); })(Tetrahedron(x[i]))))
              .within(1e-12));
    }
  }
}

TEST_CASE("batch dimensions broadcast, and types mix", "[autodiff.vmap]") {
  const auto above =
      vmap<Fixed<float, 2>, Fixed<double>>([](auto v, auto limit) { return v > limit; });
  CHECK_THAT(above(iota({2, 1, 2}), tensor({0.5, 2.5})),
             Holds({2, 2, 2}, {0, 1, 0, 0, 1, 1, 0, 1}));
  CHECK_FAILS("shape [2, 3] does not end in the item's shape [2]", above(zeros({2, 3}), zeros(2)));
  CHECK_FAILS("batch shapes [3] and [2]", above(zeros({3, 2}), zeros(2)));
}

TEST_CASE("vmap is differentiable, also for shared arguments and twice", "[autodiff.vmap]") {
  Dice dice(2);
  check_derivatives(vmap<Tetrahedron, Vec3>(energy), dice.reals({70, 4, 3}, -1, 1), dice.reals(3));

  const auto cubes = [](auto x) {
    return sum(vmap<Fixed<double, 2>>([](auto v) { return v[0] * v[0] * v[1]; })(x));
  };
  CHECK_THAT(hvp(cubes, tensor<double>({{1, 2}, {3, 4}}), ones<double>({2, 2})),
             Holds({6, 2, 14, 6}));
}
