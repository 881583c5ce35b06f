// Windows, which taper a frame of a signal.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "weft/ops/create.hpp"
#include "weft/ops/options.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `hann_window`, `blackman_window` and `bartlett_window`.
struct WindowOptions {
  detail::NamedOnly named_only = {};
  bool periodic = true;  ///< the symmetric window one longer, without its last element
};

/// The options of `hamming_window`.
struct HammingWindowOptions {
  detail::NamedOnly named_only = {};
  bool periodic = true;  ///< the symmetric window one longer, without its last element
  detail::AnyReal alpha = 0.54;
  detail::AnyReal beta = 0.46;
};

namespace detail {

/// A window whose elements are `profile(t)`, where t goes from 0 at either end to pi in the middle.
template <class T>
Tensor<T> window_of(const char* operation, Int length, bool periodic, const auto& profile) {
  static_assert(kind_of<T> == Kind::real, "weft: a window holds real numbers");
  if (length < 0) fail(operation, "a window cannot have length ", length);
  if (length == 1) return ones<T>(1);
  const Int period = periodic ? length : length - 1;
  return generate<T>(operation, length, [&](Int i) {
    const auto steps = static_cast<double>(2 * std::min(i, period - i));
    return profile(std::numbers::pi * (steps / static_cast<double>(period)));
  });
}

/// 1 - cos t, without the cancellation near 0.
inline double versine(double t) {
  return t < 1 ? 2 * std::sin(t / 2) * std::sin(t / 2) : 1 - std::cos(t);
}

}  // namespace detail

/// The Hann window: (1 - cos t) / 2, for t from 0 to 2 pi.
template <Element T = float>
Tensor<T> hann_window(std::int64_t window_length, const WindowOptions& options = {}) {
  return detail::window_of<T>("hann_window", window_length, options.periodic,
                              [](double t) { return detail::versine(t) / 2; });
}

/// The Hamming window: alpha - beta cos t, for t from 0 to 2 pi.
template <Element T = float>
Tensor<T> hamming_window(std::int64_t window_length, const HammingWindowOptions& options = {}) {
  return detail::window_of<T>("hamming_window", window_length, options.periodic,
                              [&](double t) { return options.alpha - options.beta * std::cos(t); });
}

/// The Blackman window: 0.42 - 0.5 cos t + 0.08 cos 2t, for t from 0 to 2 pi.
template <Element T = float>
Tensor<T> blackman_window(std::int64_t window_length, const WindowOptions& options = {}) {
  // Factored, so that the ends are 0 and not slightly below.
  return detail::window_of<T>("blackman_window", window_length, options.periodic, [](double t) {
    return detail::versine(t) * (0.34 - 0.16 * std::cos(t));
  });
}

/// The Bartlett window: a triangle, from 0 up to 1 and back.
template <Element T = float>
Tensor<T> bartlett_window(std::int64_t window_length, const WindowOptions& options = {}) {
  return detail::window_of<T>("bartlett_window", window_length, options.periodic,
                              [](double t) { return t / std::numbers::pi; });
}

}  // namespace weft::inline WEFT_TARGET
