// Weft's entries for sparse Hessians and least squares.
#include <weft/minimize.hpp>

#include "solid.hpp"

namespace bench {
namespace {

/// Times the assembly, or else a product with its result.
template <bool Product>
void sparse_hessian(Heat& heat) {
  const SolidTensors solid;
  optim::Energy<double> energy;
  energy.add<Tetrahedron, Matrix>(neo_hookean, solid.tetrahedra, solid.rest);
  const Tensor v = input<double>(solid.x.numel(), 1);
  sparse::Matrix<double> h = energy.hessian(solid.x, {.project = !Product});
  if constexpr (Product) {
    assign<double>(heat, [&] { return matmul(h, v); });
  } else {
    heat.time([&] { h = energy.hessian(solid.x, {.project = true}); });
    heat.report(h.values().data(), h.nnz());
  }
}

void least_squares(Heat& heat) {
  const Decay decay;
  const Tensor<double> t = borrow(decay.t), y = borrow(decay.y), start = borrow(decay.start);
  const auto misfit = [&](auto b) { return b[0] * exp(-b[1] * t) + b[2] - y; };
  assign<double>(heat, [&] { return optim::least_squares(misfit, start).x; });
}

}  // namespace

std::vector<Entry> weft_solver_entries() {
  return {{"assembly", sparse_hessian<false>},
          {"sparse_product", sparse_hessian<true>},
          {"least_squares", least_squares}};
}

}  // namespace bench
