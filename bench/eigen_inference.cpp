// Eigen's entries for small networks. The sizes are dynamic, and results go into buffers that last.
#include <Eigen/Core>
#include <cmath>

#include "contest.hpp"

namespace bench {
namespace {

using Eigen::Index;
using Eigen::MatrixXf;
using Eigen::VectorXf;

struct Dense {
  Dense(Index in, Index out, int seed) : bias(out) {
    MatrixXf by_rows(in, out);
    draw(by_rows.data(), by_rows.size(), seed, 1 / std::sqrt(static_cast<double>(in)));
    draw(bias.data(), out, seed, 0.1);
    weight = by_rows.transpose();
  }

  MatrixXf weight;  // by columns, which is Eigen's quicker way
  VectorXf bias;
};

template <int Batch>
void policy(Heat& heat) {
  using Columns = std::conditional_t<Batch == 1, VectorXf, MatrixXf>;
  const Dense first(64, 256, 2), second(256, 256, 3), third(256, 16, 4);
  Columns x(64, Batch), a(256, Batch), b(256, Batch), y(16, Batch);
  draw(x.data(), x.size(), 1, 1);
  heat.time([&] {
    a.noalias() = first.weight * x, a = (a.colwise() + first.bias).cwiseMax(0);
    b.noalias() = second.weight * a, b = (b.colwise() + second.bias).cwiseMax(0);
    y.noalias() = third.weight * b, y.colwise() += third.bias;
  });
  heat.report(y.data(), y.size());
}

void gru_step(Heat& heat) {
  const Dense of_input(64, 192, 2), of_state(64, 192, 3);
  VectorXf x(64), h(64), a(192), b(192);
  Eigen::ArrayXf gates(128), candidate(64), y(64);
  draw(x.data(), 64, 1, 1), draw(h.data(), 64, 4, 1);
  heat.time([&] {
    a = of_input.bias, a.noalias() += of_input.weight * x;
    b = of_state.bias, b.noalias() += of_state.weight * h;
    gates = (a.head(128) + b.head(128)).array().logistic();
    candidate = (a.tail(64).array() + gates.head(64) * b.tail(64).array()).tanh();
    y = candidate + gates.tail(64) * (h.array() - candidate);
  });
  heat.report(y.data(), y.size());
}

}  // namespace

std::vector<Entry> eigen_inference_entries() {
  return {{"policy_1", policy<1>}, {"policy_packed_1", policy<1>},
          {"policy_2", policy<2>}, {"policy_packed_2", policy<2>},
          {"policy_3", policy<3>}, {"policy_packed_3", policy<3>},
          {"policy_8", policy<8>}, {"policy_packed_8", policy<8>},
          {"gru_step", gru_step}};
}

}  // namespace bench
