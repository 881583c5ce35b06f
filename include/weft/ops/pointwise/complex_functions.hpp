// The elementary functions of complex numbers, on their principal branches. On a cut, the sign of
// the imaginary zero says which side is meant.
#pragma once

#include <algorithm>
#include <cstddef>
#include <numbers>

#include "weft/ops/pointwise/complex.hpp"
#include "weft/ops/pointwise/exponential.hpp"
#include "weft/ops/pointwise/floating.hpp"

namespace weft::detail {

/// a * b, except that a `b` of 0 gives 0 even for an infinite `a`. This keeps a function of a real
/// argument real when it overflows.
WEFT_INLINE auto scaled_part(const auto& a, const auto& b) {
  return where(b == 0, copysign(1, a), a) * b;
}

/// i z and z / i, which only exchange the parts.
WEFT_INLINE auto turned_left(const auto& z) { return from_parts(-parts(z).im, parts(z).re); }
WEFT_INLINE auto turned_right(const auto& z) { return from_parts(parts(z).im, -parts(z).re); }

WEFT_INLINE auto scaled_by(const auto& z, double factor) {
  return from_parts(parts(z).re * factor, parts(z).im * factor);
}

/// The larger part of the root is a sum of positive terms, which cannot cancel. The other part is y
/// divided by twice that.
template <class Z>
WEFT_INLINE auto on_complex(Sqrt, const Z& z) {
  const auto [x, y] = parts(z);
  using T = PartOf<ElementOf<Z>>;
  const auto root = where(maximum(abs(x), abs(y)) > 1, Single<T>(0.5), 0x1p27);
  const auto a = abs(x) * (root * root);
  const auto major = sqrt(0.5 * a + 0.5 * hypot(a, y * (root * root))) / root;
  const auto endless = isinf(y);
  const auto minor = abs(y) / where(major == 0 || endless, 1, 2 * major);
  return from_parts(where(x < 0, minor, where(endless, minor, major)),
                    copysign(where(x < 0 && !endless, major, minor), y));
}

/// `f(x)`, for an `f` that is proportional to exp(|x|) where `large` holds. That exponential may
/// overflow although both parts of `f` are in range, so there a factor exp(64) is applied last.
template <class X>
WEFT_INLINE auto with_late_factor(const X& x, const auto& large, const auto& f) {
  constexpr double exp_of_64 = 6.235149080811617e27;
  const auto [re, im] = parts(f(where(large, x - copysign(64, x), x)));
  const auto factor = where(large, Single<ElementOf<X>>(exp_of_64), 1);
  return from_parts(re * factor, im * factor);
}

WEFT_INLINE auto on_complex(Exp, const auto& z) {
  const auto y = parts(z).im;
  return with_late_factor(parts(z).re, parts(z).re > 88, [&](const auto& x) WEFT_LAMBDA {
    const auto size = exp(x);
    return from_parts(size * cos(y), scaled_part(size, sin(y)));
  });
}

WEFT_INLINE auto on_complex(Expm1, const auto& z) {
  const auto y = parts(z).im;
  const auto large = parts(z).re > 88;
  return with_late_factor(parts(z).re, large, [&](const auto& x) WEFT_LAMBDA {
    const auto size = exp(x);
    const auto c = cos(y);
    return from_parts(where(large, size * c, expm1(x) * c - 2 * square(sin(0.5 * y))),
                      scaled_part(size, sin(y)));
  });
}

/// log |1 + w| for w = x + i y, given also as `re` = 1 + x. Near the unit circle, |1 + w|^2 - 1
/// keeps the digits that the modulus would lose.
template <class X>
WEFT_INLINE auto log_modulus(const X& x, const X& re, const X& y) {
  using S = Single<ElementOf<X>>;
  constexpr double log_of_scale = 54 * std::numbers::ln2;
  const auto top = maximum(abs(re), abs(y));
  const auto scale = where(top < 0x1p-120, S(0x1p54), where(top > 0x1p120, S(0x1p-54), 1));
  const auto shift = where(scale > 1, S(-log_of_scale), where(scale < 1, S(log_of_scale), 0));
  const auto near_one = top > 0.5 && top < 1.5;
  const auto excess =
      where(near_one, x, 0) * where(near_one, x + 2, 0) + square(where(near_one, y, 0));
  return where(near_one, 0.5 * log1p(excess), log(hypot(re * scale, y * scale)) + shift);
}

WEFT_INLINE auto on_complex(Log, const auto& z) {
  const auto [x, y] = parts(z);
  return from_parts(log_modulus(x - 1, x, y), atan2(y, x));
}

WEFT_INLINE auto on_complex(Log1p, const auto& z) {
  const auto [x, y] = parts(z);
  return from_parts(log_modulus(x, x + 1, y), atan2(y, x + 1));
}

WEFT_INLINE auto on_complex(Pow, const auto& z, const auto& p) {
  const auto general = exp(p * log(where(z == 0, 1, z)));
  const auto of_zero = where(parts(p).re > 0, z, z + not_a_number<float>());
  return where(p == 0, 1, where(p == 1, z, where(p == 2, z * z, where(z == 0, of_zero, general))));
}

WEFT_INLINE auto on_complex(Sinh, const auto& z) {
  const auto y = parts(z).im;
  return with_late_factor(parts(z).re, abs(parts(z).re) > 88, [&](const auto& x) WEFT_LAMBDA {
    return from_parts(sinh(x) * cos(y), scaled_part(cosh(x), sin(y)));
  });
}

WEFT_INLINE auto on_complex(Cosh, const auto& z) {
  const auto y = parts(z).im;
  return with_late_factor(parts(z).re, abs(parts(z).re) > 88, [&](const auto& x) WEFT_LAMBDA {
    return from_parts(cosh(x) * cos(y), scaled_part(sinh(x), sin(y)));
  });
}

/// (sinh x cosh x + i sin y cos y) / (sinh^2 x + cos^2 y), which does not cancel near the poles.
/// Beyond 20, only the imaginary part still changes, by exp(-2|x|).
WEFT_INLINE auto on_complex(Tanh, const auto& z) {
  const auto [x, y] = parts(z);
  const auto moderate = clamp(x, -20, 20);
  const auto s = sinh(moderate);
  const auto c = cos(y);
  const auto size = s * s + c * c;
  return from_parts(s * cosh(moderate) / size,
                    sin(y) * c / size * exp(2 * (abs(moderate) - abs(x))));
}

// clang-format off
WEFT_INLINE auto on_complex(Rsqrt, const auto& z) { return 1 / sqrt(z); }
WEFT_INLINE auto on_complex(Exp2, const auto& z) { return exp(scaled_by(z, std::numbers::ln2)); }
WEFT_INLINE auto on_complex(Log2, const auto& z) { return scaled_by(log(z), std::numbers::log2e); }
WEFT_INLINE auto on_complex(Log10, const auto& z) { return scaled_by(log(z), std::numbers::log10e); }
WEFT_INLINE auto on_complex(Sin, const auto& z) { return turned_right(sinh(turned_left(z))); }
WEFT_INLINE auto on_complex(Cos, const auto& z) { return cosh(turned_left(z)); }
WEFT_INLINE auto on_complex(Tan, const auto& z) { return turned_right(tanh(turned_left(z))); }
// clang-format on

WEFT_INLINE auto on_complex(Sigmoid, const auto& z) {
  const auto negative = parts(z).re < 0;
  const auto e = exp(where(negative, z, -z));
  return where(negative, e, 1) / (1 + e);
}

WEFT_INLINE auto on_complex(SquaredSech, const auto& z) {
  const auto e = exp(scaled_by(where(parts(z).re < 0, z, -z), 2));
  return scaled_by(e, 4) / square(1 + e);
}

/// The standard library's function `f` of each element.
template <class T>
Single<T> each_element(const auto& f, const Single<T>& z) {
  return f(z.value);
}

template <class T, std::size_t N>
Pack<T, N> each_element(const auto& f, const Pack<T, N>& z) {
  constexpr std::size_t filled = std::max(N, simd::Register<T>::size);
  T lanes[filled];
  simd::store(lanes, z);
  for (T& lane : lanes) lane = f(lane);
  const Pack<T, filled> all = simd::load<T, filled>(lanes);
  Pack<T, N> result;
  std::copy_n(all.re.registers, all.count, result.re.registers);
  std::copy_n(all.im.registers, all.count, result.im.registers);
  return result;
}

#define WEFT_FROM_STD(Rule, name)                                \
  auto on_complex(Rule, const auto& z) {                         \
    return each_element([](auto w) { return std::name(w); }, z); \
  }
WEFT_FROM_STD(Asin, asin)
WEFT_FROM_STD(Acos, acos)
WEFT_FROM_STD(Atan, atan)
WEFT_FROM_STD(Asinh, asinh)
WEFT_FROM_STD(Acosh, acosh)
WEFT_FROM_STD(Atanh, atanh)
#undef WEFT_FROM_STD

}  // namespace weft::detail
