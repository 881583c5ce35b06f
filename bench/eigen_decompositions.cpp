// Eigen's entries for large decompositions, by its blocked classes. They keep their work space from
// one run to the next, and the matrices lie by columns, as those prefer.
#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <Eigen/QR>

#include "contest.hpp"

namespace bench {
namespace {

using Eigen::MatrixXd;

template <class Decomposition>
Entry entry(const char* row, auto f) {
  return {row, [f](Heat& heat) {
            MatrixXd general(matrix_order, matrix_order), symmetric(matrix_order, matrix_order),
                y(matrix_order, matrix_order);
            draw_regular(general.data(), symmetric.data());
            general.transposeInPlace();
            Decomposition decomposition;
            heat.time([&] { f(decomposition, general, symmetric, y); });
            y.transposeInPlace();
            heat.report(y.data(), y.size());
          }};
}

}  // namespace

std::vector<Entry> eigen_decomposition_entries() {
  using M = const MatrixXd&;
  return {
      entry<Eigen::PartialPivLU<MatrixXd>>(
          "large_solve", [](auto& lu, M a, M b, MatrixXd& y) { y = lu.compute(a).solve(b); }),
      entry<Eigen::LLT<MatrixXd>>(
          "large_cholesky", [](auto& llt, M, M s, MatrixXd& y) { y = llt.compute(s).matrixL(); }),
      entry<Eigen::HouseholderQR<MatrixXd>>("large_qr", [](auto& qr, M a, M, MatrixXd& y) {
        y = qr.compute(a).householderQ();
        hide(y);
        y = qr.matrixQR().template triangularView<Eigen::Upper>();
      })};
}

}  // namespace bench
