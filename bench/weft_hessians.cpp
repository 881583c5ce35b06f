// Weft's entry for `hessian` under `vmap`. It has a file of its own, which compile_time.py times.
#include "solid.hpp"

namespace bench {
namespace {

void hessians(Heat& heat) {
  const SolidTensors solid;
  const auto each = [](const auto& x, const auto& rest) {
    return hessian([&](const auto& y) { return neo_hookean(y, rest); })(x);
  };
  assign<double>(heat, [&] {
    return vmap<Tetrahedron, Matrix>(each)(indexed(solid.x, solid.tetrahedra), solid.rest);
  });
}

}  // namespace

std::vector<Entry> weft_hessian_entries() { return {{"hessians", hessians}}; }

}  // namespace bench
