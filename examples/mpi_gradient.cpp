// Fits a decay curve to samples that are spread over MPI's ranks. The loss is a sum over samples,
// so its gradient is the sum of the ranks' gradients.
//
//   mpiexec -n 2 mpi_gradient
#include <mpi.h>

#include <cstdint>
#include <cstdio>
#include <weft/autodiff.hpp>

using namespace weft;

namespace {

constexpr std::int64_t samples = 1001;

/// The gradient of the squared error of `p[0] * exp(-p[1] * t)` on some of the samples. They come
/// from a formula here, where a real program would read its part of a file.
Tensor<double> gradient_on(std::int64_t first, std::int64_t last, const Tensor<double>& at) {
  const Tensor t = arange<double>(first, last) * (4.0 / samples);
  const Tensor measured = 2 * exp(-0.7 * t);
  return grad([&](auto p) { return sum(square(p[0] * exp(-p[1] * t) - measured)); })(at);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  const auto summed_gradient = [&](const Tensor<double>& p) {
    Tensor g = contiguous(gradient_on(samples * rank / ranks, samples * (rank + 1) / ranks, p));
    MPI_Allreduce(MPI_IN_PLACE, g.data(), static_cast<int>(g.numel()), MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
    return g;
  };

  Tensor p = ones<double>(2);
  const Tensor summed = summed_gradient(p);
  const Tensor whole = gradient_on(0, samples, p);
  const bool agree = all(abs(summed - whole) <= 1e-12 * abs(whole)).item();
  for (int step = 0; step < 200; ++step) p -= 0.5 / samples * summed_gradient(p);

  if (rank == 0) {
    std::printf("gradient over %d ranks:     %.6f %.6f\n", ranks, summed(0), summed(1));
    std::printf("gradient of the whole data: %.6f %.6f\n", whole(0), whole(1));
    std::printf("%s; fitted %.3f exp(-%.3f t)\n", agree ? "they agree" : "they differ", p(0), p(1));
  }
  MPI_Finalize();
  return agree ? 0 : 1;
}
