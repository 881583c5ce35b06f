// Finite differences, as the referee of the derivatives of a function of a Fixed.
#pragma once

#include <weft/geometry.hpp>

#include "support.hpp"

namespace test {

/// `f`, summed with weights that hide no entry.
auto weighted(const auto& f) {
  return [f](const auto& x) {
    const auto y = f(x);
    decltype(detail::fixed_zeros<double, detail::extents_of<decltype(y)>>()) weights;
    for (Int i = 0; i < weights.numel(); ++i)
      weights.data()[i] = std::cos(static_cast<double>(3 * i + 1));
    return sum(y * weights);
  };
}

/// The derivatives of `f` in each entry of `x`, one after the other, to fourth order in the step.
template <class X>
Numbers differences_of(const auto& f, const X& x) {
  constexpr double step = 3e-4;
  Numbers all;
  for (Int i = 0; i < x.numel(); ++i) {
    const auto at = [&](double steps) {
      X y = x;
      y.data()[i] += steps * step;
      return numbers_of(f(y));
    };
    const Numbers a = at(-2), b = at(-1), c = at(1), d = at(2);
    for (std::size_t k = 0; k < a.size(); ++k)
      all.push_back((a[k] - d[k] + 8 * (c[k] - b[k])) / (12 * step));
  }
  return all;
}

/// Checks the scalar `f` in reverse mode, in forward mode, and to second order.
template <class X>
void check_two_orders(const auto& f, std::initializer_list<X> points) {
  for (const X& x : points) {
    CAPTURE(x);
    const Numbers slopes = differences_of(f, x);
    CHECK_THAT(grad(f)(x), Holds(slopes).within(1e-8));
    CHECK_THAT(jacobian(f)(x), Holds(slopes).within(1e-8));
    CHECK_THAT(hessian(f)(x), Holds(differences_of(jacobian(f), x)).within(1e-6));
  }
}

/// The same under `vmap`, where the points lie in neighbouring lanes.
template <class X>
void check_in_lanes(const auto& f, std::initializer_list<X> points) {
  const Tensor<double> x = stack(std::vector<Tensor<double>>(points.begin(), points.end()));
  const auto [slopes, curvatures] =
      vmap<X>([&](const auto& y) { return std::tuple{grad(f)(y), hessian(f)(y)}; })(x);
  for (Int k = 0; const X& point : points) {
    CAPTURE(point);
    CHECK_THAT(slopes[k], Holds(differences_of(f, point)).within(1e-8));
    CHECK_THAT(curvatures[k++], Holds(differences_of(grad(f), point)).within(1e-6));
  }
}

}  // namespace test
