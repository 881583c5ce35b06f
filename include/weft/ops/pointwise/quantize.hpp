// Affine quantization: a real number stands as the integer round(x / scale) + zero_point.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "weft/ops/containers.hpp"
#include "weft/ops/pointwise/rounding.hpp"
#include "weft/ops/pointwise/select.hpp"

namespace weft::inline WEFT_TARGET {

/// Integers that stand for `(values - zero_point) * scale`. The scale and the zero point broadcast
/// to the shape of the values.
template <class T>
struct Quantized {
  Tensor<T> values;
  detail::Deferred<Tensor<float>, T> scale;
  Tensor<std::int64_t> zero_point;
};

namespace detail {

/// The slope is that of the identity within the range, as if there were no rounding.
struct FakeQuantize : RealRule {
  static auto value(auto x, auto scale, auto zero, auto low, auto high) {
    const auto level = simd::round(x * Reciprocal::value(scale)) + zero;
    return (simd::minimum(simd::maximum(level, low), high) - zero) * scale;
  }
  static constexpr auto slope(First, auto x, auto scale, auto zero, auto low, auto high,
                              auto /*y*/) {
    const auto level = round(x * (1 / scale)) + zero;
    return level >= low && level <= high;
  }
};

void require_levels(const char* operation, const auto& scale, const auto& zero_point, Int low,
                    Int high) {
  if (low > high) fail(operation, "quant_min ", low, " is above quant_max ", high);
  for (const double each : scale) {
    if (!(each > 0 && each < infinity()))
      fail(operation, "scale ", each, " is not positive and finite");
  }
  for (const Int each : zero_point) {
    if (each < low || each > high)
      fail(operation, "zero point ", each, " is not between ", low, " and ", high);
  }
}

/// One number for each slice of `shape` along `axis`, arranged to broadcast to it.
template <class T>
Tensor<T> per_channel(const char* operation, auto&& numbers, const Shape& shape, Int axis) {
  static_assert(!Tracked<decltype(numbers)>, "weft: scales have no derivative; detach() them");
  const Int d = wrap_dim(operation, axis, rank_of(shape));
  if (numbers.shape() != Shape{shape[d]}) {
    fail(operation, "scales and zero points of shape ", numbers.shape(), " do not fit dimension ",
         d, " of shape ", shape);
  }
  const Shape column = channel_column(shape[d], rank_of(shape) - d - 1);
  return view(clone(dense_values<T>(operation, WEFT_FORWARD(numbers))), column);
}

template <class T, class X>
Quantized<T> quantized(const char* operation, X&& x, auto scale, auto zero_point) {
  static_assert(Integer<T> && sizeof(T) <= 4, "weft: quantize to integers of 8 to 32 bits");
  static_assert(!Tracked<X>,
                "weft: quantization has no derivative; see fake_quantize, or detach()");
  constexpr Int low = std::numeric_limits<T>::min();  // NOLINT(bugprone-signed-char-misuse)
  constexpr Int high = std::numeric_limits<T>::max();
  require_levels(operation, view_of(scale), view_of(zero_point), low, high);
  const auto level = cast<double>(round(WEFT_FORWARD(x) * (1 / scale))) + zero_point;
  return {cast<T>(clamp(level, low, high)), std::move(scale), std::move(zero_point)};
}

}  // namespace detail

/// `x` quantized to [quant_min, quant_max] and back. Its derivative passes straight through, except
/// where `x` is out of range.
template <class X>
  requires detail::Arguments<X>
auto fake_quantize_per_tensor_affine(X&& x, double scale, std::int64_t zero_point,
                                     std::int64_t quant_min, std::int64_t quant_max) {
  using namespace detail;
  const char* name = "fake_quantize_per_tensor_affine";
  require_levels(name, std::array{scale}, std::array{zero_point}, quant_min, quant_max);
  return apply_rule(name, FakeQuantize{}, WEFT_FORWARD(x), scale, zero_point, quant_min, quant_max);
}

/// `fake_quantize_per_tensor_affine` with a scale and a zero point for each slice along `axis`.
template <Operand X>
auto fake_quantize_per_channel_affine(X&& x, Operand auto&& scales, Operand auto&& zero_points,
                                      std::int64_t axis, std::int64_t quant_min,
                                      std::int64_t quant_max) {
  using namespace detail;
  const char* name = "fake_quantize_per_channel_affine";
  const auto scale =
      per_channel<Working<RealOf<ElementOf<X>>>>(name, WEFT_FORWARD(scales), x.shape(), axis);
  const auto zero = per_channel<Int>(name, WEFT_FORWARD(zero_points), x.shape(), axis);
  require_levels(name, view_of(scale), view_of(zero), quant_min, quant_max);
  return as_type<RealOf<ElementOf<X>>>(
      apply_rule(name, FakeQuantize{}, WEFT_FORWARD(x), scale, zero, quant_min, quant_max));
}

/// `x` as integers of type `T`, saturating at the ends of its range.
template <class T>
Quantized<T> quantize_per_tensor(Operand auto&& x, double scale, std::int64_t zero_point) {
  return detail::quantized<T>("quantize_per_tensor", WEFT_FORWARD(x),
                              full<detail::Deferred<float, T>>({}, scale),
                              full<detail::Deferred<std::int64_t, T>>({}, zero_point));
}

/// `quantize_per_tensor` with a scale and a zero point for each slice along `axis`.
template <class T>
Quantized<T> quantize_per_channel(Operand auto&& x, Operand auto&& scales,
                                  Operand auto&& zero_points, std::int64_t axis) {
  using namespace detail;
  const char* name = "quantize_per_channel";
  const Shape shape = x.shape();
  return quantized<T>(name, WEFT_FORWARD(x),
                      per_channel<float>(name, WEFT_FORWARD(scales), shape, axis),
                      per_channel<Int>(name, WEFT_FORWARD(zero_points), shape, axis));
}

/// The `float`s that `x` stands for, as an expression.
template <class T>
auto dequantize(const Quantized<T>& x) {
  return (cast<std::int64_t>(x.values) - x.zero_point) * x.scale;
}

}  // namespace weft::inline WEFT_TARGET
