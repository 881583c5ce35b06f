// Weft's entries for energies on a mesh, and for their gradients.
#include "solid.hpp"

namespace bench {
namespace {

template <bool Gradient>
void elastic(Heat& heat) {
  const SolidTensors solid;
  const auto energy = [&](auto x) {
    return vmap_sum<Tetrahedron, Matrix>(neo_hookean)(indexed(x, solid.tetrahedra), solid.rest);
  };
  assign<double>(heat, [&] {
    if constexpr (Gradient) return grad(energy)(solid.x);
    if constexpr (!Gradient) return energy(solid.x);
  });
}

void springs(Heat& heat) {
  const SolidTensors solid;
  const auto stretch = [](const auto& ends) { return 0.5 * square(norm(ends[1] - ends[0]) - 1); };
  const auto gradient =
      grad([&](auto x) { return vmap_sum<Fixed<double, 2, 3>>(stretch)(indexed(x, solid.ends)); });
  assign<double>(heat, [&] { return gradient(solid.x); });
}

}  // namespace

std::vector<Entry> weft_solid_entries() {
  return {{"elastic", elastic<false>}, {"elastic_gradient", elastic<true>}, {"springs", springs}};
}

}  // namespace bench
