// The elastic solid, as Weft's entries see it.
#pragma once

#include <weft/autodiff.hpp>

#include "scenes.hpp"
#include "weft.hpp"

namespace bench {

using Tetrahedron = Fixed<double, 4, 3>;
using Matrix = Fixed<double, 3, 3>;

inline constexpr auto neo_hookean = [](const auto& x, const auto& rest) {
  const auto f = matmul(rest, x[slice_c<1>] - x[0]);
  const auto swelling = log(det(f));
  return 0.5 * (sum(square(f)) - 3) - swelling + 2 * square(swelling);
};

struct SolidTensors {
  explicit SolidTensors(const Solid& solid = {})
      : x(view(borrow(solid.x), {-1, 3})),
        tetrahedra(view(borrow(solid.tetrahedra), {-1, 4})),
        rest(view(borrow(solid.rest), {-1, 3, 3})),
        ends(view(borrow(solid.ends), {-1, 2})) {}

  Tensor<double> x;
  Tensor<int> tetrahedra;
  Tensor<double> rest;
  Tensor<int> ends;
};

}  // namespace bench
