// The statistics that all normalizations divide by.
//
// The plain formulas fail on a group such as the floats {1e7, 1e7 + 1}, whose mean is rounded by as
// much as its spread, and on one whose squares leave the range. But a normalization does not change
// when a group is shifted, or when it is scaled together with `eps`. So such a group is first moved
// to 0, here to {0, 1}, and scaled to a spread near 1. The shift and the scale are constants to
// every derivative, and the results of the other groups stay the same to the bit.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "weft/ops/fixed/careful.hpp"
#include "weft/ops/reduce/extremum.hpp"
#include "weft/ops/reduce/logical.hpp"
#include "weft/ops/reduce/variance.hpp"
#include "weft/ops/shape/parts.hpp"

namespace weft::detail {

/// Whether the spread of a group is measured from its mean, or from 0.
enum class Centre : bool { zero, mean };

template <Centre From>
auto deviation(const auto& x, [[maybe_unused]] const auto& centre) {
  if constexpr (From == Centre::mean) {
    return working(x) - centre;
  } else {
    return working(x);
  }
}

/// `[var, mean]` of each group; the variance is the biased one.
template <Centre From, class X>
auto statistics(const X& x, const Reduced& groups) {
  const auto average = [&](const auto& terms) {
    auto total = sum_over(terms, groups);
    total = total / std::max<Int>(groups.terms, 1);  // 0 / 0 would trap, though nothing needs it
    return total;
  };
  auto centre = [&] {
    if constexpr (From == Centre::mean) {
      return average(working(x));
    } else {
      return zeros<Working<RealOf<ElementOf<X>>>>({});
    }
  }();
  auto variance = average(squared_size(deviation<From>(x, centre)));
  return VarAndMean<decltype(variance), decltype(centre)>{std::move(variance), std::move(centre)};
}

/// Whether a group's statistics can be used without shifting or scaling. The bounds keep the second
/// derivative of `rsqrt` within `float`, and the rounding of the mean within a few ULP
/// of the result.
struct Dependable : Composed<ClassificationRule> {
  auto on_numbers(auto variance, auto offset) const {
    return variance + eps >= 0x1p-44 && variance + eps <= 0x1p44 && offset <= 16 * sqrt(variance);
  }

  double eps;
};

/// The first element of each group.
template <class X>
X first_of_groups(X x, const Dims& dims) {
  for (const Int d : dims) x = narrow(x, d, 0, 1);
  return x;
}

/// Normalizes the container `x` over `dims`, and returns `finish(deviation, factor, moments)`. The
/// normalized values are `deviation * factor`, where `factor` has one element for each group.
/// `moments()` gives the untracked `[var, mean]` of the groups.
template <Centre From, class X>
auto standardized(const char* operation, const X& x, const Dims& dims, double eps,
                  const auto& finish) {
  using T = Working<RealOf<ElementOf<X>>>;
  using Real = Tensor<PartOf<T>>;
  const Reduced groups(operation, x.shape(), dims, true);

  // `values` is (x - origin) * scale, and has the statistics `found`.
  const auto finished = [&](const auto& values, const auto& found, const Tensor<T>& origin,
                            const Real& scale) {
    const auto moments = [&] {
      return VarAndMean<Real, Tensor<T>>{detached(found.var) / scale / scale,
                                         origin + detached(found.mean) / scale};
    };
    return finish(deviation<From>(values, found.mean), eval(rsqrt(found.var + eps * scale * scale)),
                  moments);
  };

  const auto plain = statistics<From>(x, groups);
  const auto dependable = eval(
      apply_rule(operation, Dependable{{}, eps}, detached(plain.var), abs(detached(plain.mean))));
  Tensor<T> origin = zeros<T>({});
  if (x.numel() == 0 || all(dependable).item())
    return finished(x, plain, origin, ones<PartOf<T>>({}));

  const Tensor<T> values = dense_values<T>(operation, x);
  if (From == Centre::mean) origin = where(dependable, 0, first_of_groups(values, dims));
  const Real reach = amax(abs(0.5 * values - 0.5 * origin), dims, {.keepdim = true});
  const Real scale =
      where(dependable, 1, inverse_power_of_two(clamp_min(reach, std::sqrt(std::abs(eps)))));
  // Shrinking comes before the subtraction and growing after it, so that neither overflows.
  const Real shrink = clamp_max(scale, 1);
  const auto moved = eval((working(x) * shrink - origin * shrink) * clamp_min(scale, 1));
  return finished(moved, statistics<From>(moved, groups), origin, scale);
}

}  // namespace weft::detail
