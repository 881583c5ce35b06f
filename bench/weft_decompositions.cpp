// Weft's entries for large decompositions.
#include <weft/linalg.hpp>

#include "weft.hpp"

namespace bench {
namespace {

using Matrix = Tensor<double>;

Entry entry(const char* row, Matrix (*f)(const Matrix& general, const Matrix& symmetric)) {
  return {row, [f](Heat& heat) {
            const Matrix general = empty<double>({matrix_order, matrix_order}),
                         symmetric = empty_like(general);
            draw_regular(general.data(), symmetric.data());
            assign<double>(heat, [&] { return f(general, symmetric); });
          }};
}

}  // namespace

std::vector<Entry> weft_decomposition_entries() {
  using M = const Matrix&;
  return {entry("large_solve", [](M a, M b) { return linalg::solve(a, b); }),
          entry("large_cholesky", [](M, M s) { return linalg::cholesky(s); }),
          entry("large_qr", [](M a, M) { return linalg::qr(a).R; }),
          entry("large_eigh", [](M, M s) { return linalg::eigh(s).eigenvalues; }),
          entry("large_svd", [](M a, M) { return linalg::svd(a).S; }),
          entry("large_svdvals", [](M a, M) { return linalg::svdvals(a); })};
}

}  // namespace bench
