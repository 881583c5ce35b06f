// Modified Bessel functions of the first kind, an element at a time.
#pragma once

#include <cmath>
#include <numbers>

#include "weft/simd/scalar.hpp"

namespace weft::detail::simd {

/// The power series, whose terms are all positive.
template <class T>
T bessel_series(int n, T x) {
  T term = 1;
  for (int k = 1; k <= n; ++k) term *= x / (2 * k);
  T sum = 0;
  for (int k = 1; pinned(sum + term) > sum; ++k) {
    sum += term;
    term *= x / (2 * k) * (x / (2 * (k + n)));
  }
  return sum;
}

/// The asymptotic series, whose least term is about exp(-2x). As in PyTorch, infinity gives NaN.
template <class T>
T bessel_asymptote(int n, T x) {
  T sum = 1;
  for (int k = 32; k > 0; --k)
    sum = 1 + sum * (((2 * k - 1) * (2 * k - 1) - 4 * n * n) / x / (8 * k));
  const T root = pinned(std::exp(x / 2));
  return pinned(root / std::sqrt(x) * sum * (std::numbers::inv_sqrtpi / std::numbers::sqrt2)) *
         root;
}

/// Order `N`, which is small.
template <int N, class R>
WEFT_INLINE R bessel_i(R x) {
  const auto of_lane = [](auto lane) {
    const auto size = std::abs(lane);
    const auto y = size < 19 ? bessel_series(N, size) : bessel_asymptote(N, size);
    return N % 2 == 0 ? y : std::copysign(y, lane);
  };
  return each_lane_in_double(of_lane, x);
}

}  // namespace weft::detail::simd
