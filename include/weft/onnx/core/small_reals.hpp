// The real types of 8 and 4 bits, to and from their codes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string_view>

#include "weft/onnx/core/types.hpp"

namespace weft::detail::runtime {

/// What becomes of a number that a small type has no code for.
struct Rounding {
  bool saturates = true;
  std::string_view direction = "up";  // or "down" or "nearest", for float8_e8m0 alone
};

class SmallReal {
 public:
  explicit SmallReal(Type type) : type_(type) {
    const auto set = [&](int mantissa, int bias, int greatest, int nan) {
      mantissa_ = mantissa, bias_ = bias, greatest_ = greatest, nan_ = nan;
    };
    if (type == Type::float8_e4m3fn) set(3, 7, 0x7E, 0x7F);
    if (type == Type::float8_e4m3fnuz) set(3, 8, 0x7F, 0x80);
    if (type == Type::float8_e5m2) set(2, 15, 0x7B, 0x7E);
    if (type == Type::float8_e5m2fnuz) set(2, 16, 0x7F, 0x80);
    if (type == Type::float4_e2m1) set(1, 1, 7, 0), sign_ = 8;
  }

  float decode(int code) const {
    constexpr float nan = std::numeric_limits<float>::quiet_NaN();
    if (type_ == Type::float8_e8m0) return code == 255 ? nan : std::ldexp(1.F, code - 127);
    if (code == sign_ && nan_ == sign_) return nan;
    const int size = code & (sign_ - 1);
    const float magnitude = size <= greatest_    ? static_cast<float>(magnitude_of(size))
                            : size == infinite() ? infinity<float>()
                                                 : nan;
    return code & sign_ ? -magnitude : magnitude;
  }

  std::uint8_t encode(double x, const Rounding& rounding) const {
    if (type_ == Type::float8_e8m0)
      return static_cast<std::uint8_t>(power_of_two(std::abs(x), rounding));
    const int sign = std::signbit(x) ? sign_ : 0;
    int size = simd::is_nan(x) ? nan_ : nearest(std::abs(x));
    if (!simd::is_nan(x) && size > greatest_)
      size = rounding.saturates || type_ == Type::float4_e2m1 ? greatest_
             : infinite() > 0                                 ? infinite()
                                                              : nan_;
    // Where the code of -0 means NaN, zero has no sign.
    return static_cast<std::uint8_t>(size == 0 && nan_ == sign_ ? 0 : size | sign);
  }

 private:
  int infinite() const { return type_ == Type::float8_e5m2 ? greatest_ + 1 : -1; }

  double magnitude_of(int code) const {
    const int exponent = code >> mantissa_, fraction = code & ((1 << mantissa_) - 1);
    return std::ldexp(fraction + (exponent > 0 ? 1 << mantissa_ : 0),
                      std::max(exponent, 1) - bias_ - mantissa_);
  }

  /// Ties go to the even code. The result passes `greatest_` if the number is out of range.
  int nearest(double magnitude) const {
    if (magnitude >= magnitude_of(greatest_ + 1)) return greatest_ + 1;
    const int exponent = magnitude > 0 ? std::max(std::ilogb(magnitude), 1 - bias_) : 1 - bias_;
    const double steps = std::nearbyint(std::ldexp(magnitude, mantissa_ - exponent));
    return ((exponent + bias_ - 1) << mantissa_) + static_cast<int>(steps);
  }

  static int power_of_two(double x, const Rounding& rounding) {
    if (simd::is_nan(x)) return 255;
    if (x < 0x1p-127 || x > 0x1p127) return !rounding.saturates ? 255 : x < 1 ? 0 : 254;
    const int below = std::ilogb(x);
    const double fraction = std::ldexp(x, -below);
    const bool up = rounding.direction == "up" ? fraction > 1
                                               : rounding.direction == "nearest" && fraction >= 1.5;
    return below + 127 + (up ? 1 : 0);
  }

  Type type_;
  int mantissa_ = 0;  // its bits
  int bias_ = 0;
  int greatest_ = 0;  // the code of the greatest finite number
  int nan_ = 0;
  int sign_ = 0x80;
};

}  // namespace weft::detail::runtime
