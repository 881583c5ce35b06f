// Weft's entries for small decompositions.
#include <weft/geometry.hpp>

#include "solid.hpp"

namespace bench {
namespace {

void svd(Heat& heat) {
  const Tensor m = input({vertices, 3, 3}, 1);
  const auto each = vmap<Fixed<float, 3, 3>>([](const auto& a) { return geometry::svd(a); });
  assign(heat, [&] { return each(m).S; });
}

void rigid_gradient(Heat& heat) {
  const SolidTensors solid;
  const auto strain = [](const auto& x, const auto& rest) {
    const auto f = matmul(rest, x[slice_c<1>] - x[0]);
    return sum(square(f - geometry::polar(f).R));
  };
  const auto gradient = grad([&](auto x) {
    return vmap_sum<Tetrahedron, Matrix>(strain)(indexed(x, solid.tetrahedra), solid.rest);
  });
  assign<double>(heat, [&] { return gradient(solid.x); });
}

void project_psd(Heat& heat) {
  const Tensor m = input<double>({spectra, 12, 12}, 1);
  const auto each =
      vmap<Fixed<double, 12, 12>>([](const auto& a) { return geometry::project_psd(a); });
  assign<double>(heat, [&] { return each(m); });
}

}  // namespace

std::vector<Entry> weft_geometry_entries() {
  return {{"svd", svd}, {"rigid_gradient", rigid_gradient}, {"project_psd", project_psd}};
}

}  // namespace bench
