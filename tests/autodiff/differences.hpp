// Finite differences, as the referee of both modes.
#pragma once

#include "support.hpp"

namespace test {

inline double inner_sum(const Tensor<double>& a, const Tensor<double>& b) {
  const Numbers as = numbers_of(a);
  return std::inner_product(as.begin(), as.end(), numbers_of(b).begin(), 0.0);
}

/// `x + step * direction`.
inline Tensor<double> moved(const Tensor<double>& x, const Tensor<double>& direction, double step) {
  Tensor result = empty<double>(x.shape());
  std::transform(x.begin(), x.end(), direction.begin(), result.data(),
                 [&](double a, double b) { return a + step * b; });
  return result;
}

/// Checks a randomly weighted sum of `f(x, y)`, along random directions.
void check_derivatives(const auto& f, const Tensor<double>& x, const Tensor<double>& y) {
  Dice dice(7);
  const Tensor weights = dice.reals(f(x, y).shape());
  const Tensor dx = dice.reals(x.shape());
  const Tensor dy = dice.reals(y.shape());
  const auto loss = [&](auto a, auto b) { return sum(f(a, b) * weights); };
  const auto at = [&](double step) { return loss(moved(x, dx, step), moved(y, dy, step)).item(); };
  const double expected = (at(1e-6) - at(-1e-6)) / 2e-6;

  const auto [value, gradients] = value_and_grad(loss)(x, y);
  const auto& [gx, gy] = gradients;
  CHECK(close(value.item(), at(0), 1e-12));
  REQUIRE((gx.shape() == x.shape() && gy.shape() == y.shape()));
  const double reverse = inner_sum(gx, dx) + inner_sum(gy, dy);
  const double forward = jvp(loss, std::tuple{x, y}, std::tuple{dx, dy}).tangent.item();
  CAPTURE(expected, reverse, forward);
  CHECK(close(reverse, expected, 1e-6));
  CHECK(close(forward, reverse, 1e-11));
}

}  // namespace test
