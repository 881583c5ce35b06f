// Activations as objects, for a `Sequential` or for a layer to apply on its way out.
#pragma once

#include <string_view>

#include "weft/ops/pointwise/activation.hpp"

namespace weft::inline WEFT_TARGET {
namespace nn {

/// `relu`. A layer that is given this applies it in registers.
struct ReLU {
  /// The activation of `x`.
  WEFT_INLINE auto operator()(auto&& x) const { return relu(WEFT_FORWARD(x)); }
};

/// `leaky_relu`.
struct LeakyReLU {
  /// The activation of `x`.
  WEFT_INLINE auto operator()(auto&& x) const {
    return leaky_relu(WEFT_FORWARD(x), negative_slope);
  }

  double negative_slope = 0.01;
};

/// `gelu`.
struct GELU {
  /// The exact form.
  GELU() : GELU("none") {}

  /// `approximate` is "none" or "tanh".
  explicit GELU(std::string_view approximate)
      : rule_(detail::Gelu::from({.approximate = approximate})) {}

  /// The activation of `x`.
  WEFT_INLINE auto operator()(auto&& x) const {
    return detail::apply_rule("gelu", rule_, WEFT_FORWARD(x));
  }

 private:
  detail::Gelu rule_;
};

/// `silu`.
struct SiLU {
  /// The activation of `x`.
  WEFT_INLINE auto operator()(auto&& x) const { return silu(WEFT_FORWARD(x)); }
};

/// `sigmoid`.
struct Sigmoid {
  /// The activation of `x`.
  WEFT_INLINE auto operator()(auto&& x) const { return sigmoid(WEFT_FORWARD(x)); }
};

/// `tanh`.
struct Tanh {
  /// The activation of `x`.
  WEFT_INLINE auto operator()(auto&& x) const { return tanh(WEFT_FORWARD(x)); }
};

}  // namespace nn
}  // namespace weft::inline WEFT_TARGET
