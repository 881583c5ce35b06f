// Gradients derived on paper, and vectorized with Eigen into memory that is already there.
#include <Eigen/Core>

#include "contest.hpp"

namespace bench {
namespace {

void rosenbrock(Heat& heat) {
  constexpr Eigen::Index n = unknowns;
  Eigen::ArrayXd x(n);
  Eigen::ArrayXd gradient(n);
  draw(x.data(), n, 1);
  double value = 0;
  heat.time([&] {
    const auto head = x.head(n - 1);
    const auto valley = x.tail(n - 1) - head.square();
    value = (100 * valley.square() + (1 - head).square()).sum();
    gradient.head(n - 1) = -400 * head * valley - 2 * (1 - head);
    gradient(n - 1) = 0;
    gradient.tail(n - 1) += 200 * valley;
    hide(value);
  });
  heat.report(&value, 1);
  heat.report(gradient.data(), n);
}

void logsumexp(Heat& heat) {
  Eigen::ArrayXd x(unknowns);
  Eigen::ArrayXd gradient(unknowns);
  draw(x.data(), unknowns, 1);
  double value = 0;
  heat.time([&] {
    const double peak = x.maxCoeff();
    gradient = (x - peak).exp();
    const double total = gradient.sum();
    gradient *= 1 / total;
    value = std::log(total) + peak;
    hide(value);
  });
  heat.report(&value, 1);
  heat.report(gradient.data(), unknowns);
}

}  // namespace

std::vector<Entry> by_hand_entries() {
  return {{"rosenbrock", rosenbrock}, {"logsumexp", logsumexp}};
}

}  // namespace bench
