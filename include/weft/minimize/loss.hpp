// Robust losses, which keep outliers from ruling a fit.
#pragma once

#include <cstdint>

#include "weft/ops/pointwise/logarithmic.hpp"
#include "weft/ops/pointwise/select.hpp"

namespace weft::inline WEFT_TARGET {
namespace optim {

/// What a residual r costs, for a `scale` c. All are r² / 2 for small ones.
enum class Loss : std::uint8_t {
  squared,  ///< r² / 2
  huber,    ///< c |r| - c² / 2 beyond c
  soft_l1,  ///< c² (sqrt(1 + r² / c²) - 1)
  cauchy,   ///< c² log(1 + r² / c²) / 2
};

}  // namespace optim

namespace detail {

/// A loss as a function of the square `s` of a residual, which is a 0-d `Fixed`.
struct RobustLoss {
  template <class X>
  WEFT_INLINE X cost(const X& s) const {
    const double c2 = scale * scale;
    if (kind == optim::Loss::squared) return s / 2;
    if (kind == optim::Loss::huber) return where(s > c2, scale * sqrt(s) - c2 / 2, s / 2);
    if (kind == optim::Loss::soft_l1) return s / (1 + sqrt(1 + s / c2));
    return c2 / 2 * log1p(s / c2);
  }

  /// The factor by which the loss changes the gradient of s / 2.
  template <class X>
  WEFT_INLINE X weight(const X& s) const {
    const double c2 = scale * scale;
    if (kind == optim::Loss::squared) return X(1);
    if (kind == optim::Loss::huber) return sqrt(c2 / clamp_min(s, c2));
    if (kind == optim::Loss::soft_l1) return 1 / sqrt(1 + s / c2);
    return 1 / (1 + s / c2);
  }

  optim::Loss kind = optim::Loss::squared;
  double scale = 1;
};

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
