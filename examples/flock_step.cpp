// This file is compiled once for each level of processor. Only its last line says so.
#include "flock_step.hpp"

#include <weft/autodiff.hpp>

using namespace weft;

namespace {

using Vec = Fixed<float, 3>;

float step(View<float> x, View<float> v, float dt) {
  // A bird takes on its neighbours' velocity, keeps near them, and shies from the nearest.
  const auto steer = [](auto here, auto heading, auto there, auto theirs) {
    const auto d = there - here;
    const auto squared = dot(d, d);
    return exp(-squared) * (theirs - heading + d * (0.2 - 0.05 / (squared + 0.01)));
  };
  const auto move = [dt](auto here, auto heading, auto urge) {
    const auto wanted = heading + dt * 0.05 * urge;
    const auto next = wanted * rsqrt(dot(wanted, wanted));
    return std::tuple{here + dt * next, next};
  };
  const Tensor urge =
      vmap_sum<Vec, Vec, Vec, Vec>(steer, 1)(unsqueeze(x, 1), unsqueeze(v, 1), x, v);
  vmap_into<Vec, Vec, Vec>(std::tie(x, v), move, x, v, urge);
  return sqrt(sum(square(mean(v, 0)))).item();
}

}  // namespace

WEFT_DISPATCH(fly, step);
