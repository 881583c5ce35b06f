// Complex numbers: their parts, and their arithmetic in terms of those.
//
// The slope s of a real function of a complex number is such that the change is Re(s dz).
#pragma once

#include <complex>
#include <cstddef>
#include <numbers>

#include "weft/ops/pointwise/classify.hpp"
#include "weft/ops/pointwise/trigonometric.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class X>
struct Cartesian {
  X re;
  X im;
};

template <class T, std::size_t N>
WEFT_INLINE Cartesian<Pack<T, N>> parts(const Pack<std::complex<T>, N>& z) {
  return {z.re, z.im};
}

template <class T>
WEFT_INLINE constexpr Cartesian<Single<T>> parts(const Single<std::complex<T>>& z) {
  return {z.value.real(), z.value.imag()};
}

template <class T, std::size_t N>
WEFT_INLINE Pack<std::complex<T>, N> from_parts(const Pack<T, N>& re, const Pack<T, N>& im) {
  return {re, im};
}

template <class T>
WEFT_INLINE constexpr Single<std::complex<T>> from_parts(const Single<T>& re, const Single<T>& im) {
  return std::complex<T>(re.value, im.value);
}

inline constexpr std::complex<float> imaginary_unit{0, 1};

/// The base of rules that take complex numbers and give real ones.
struct PartRule : RealRule {
  template <class Common>
  using Result = PartOf<RealOf<Common>>;
};

/// The base of rules that take two real numbers and give a complex one.
struct PairRule : RealRule {
  template <class Common>
  static constexpr bool accepts = !Complex<Common>;

  template <class Common>
  using Result = ComplexOf<Common>;
};

struct Imag : PartRule {
  template <class Common>
  static constexpr bool accepts = Complex<Common>;

  static constexpr auto slope(auto /*z*/, auto /*y*/) { return std::conj(imaginary_unit); }
};

struct Angle : PartRule {
  template <class R>
  static constexpr R value(R x) {
    constexpr auto pi = std::numbers::pi_v<xsimd::scalar_type_t<R>>;
    return simd::select(x < R(0), R(pi), simd::select(x == x, R(0), x));
  }

  template <class Z>
  static constexpr auto slope(Z z, auto /*y*/) {
    if constexpr (Complex<ElementOf<Z>>) {
      return only_where(z != 0, std::conj(imaginary_unit) / where(z != 0, z, 1));
    } else {
      return false;
    }
  }
};

struct FromParts : PairRule {
  static constexpr auto slope(First, auto /*re*/, auto /*im*/, auto /*z*/) { return 1; }
  static constexpr auto slope(Second, auto /*re*/, auto /*im*/, auto /*z*/) {
    return imaginary_unit;
  }
};

struct Polar : PairRule {
  static constexpr auto slope(First, auto /*size*/, auto turn, auto /*z*/) {
    return polar(1, turn);
  }
  static constexpr auto slope(Second, auto /*size*/, auto /*turn*/, auto z) {
    return imaginary_unit * z;
  }
};

/// Applies `rule` to the real parts and to the imaginary parts separately.
WEFT_INLINE constexpr auto by_parts(const auto& rule, const auto&... z) {
  return from_parts(apply_rule("", rule, parts(z).re...), apply_rule("", rule, parts(z).im...));
}

// clang-format off
WEFT_INLINE constexpr auto on_complex(FromParts, const auto& re, const auto& im) { return from_parts(re, im); }
WEFT_INLINE constexpr auto on_complex(Polar, const auto& size, const auto& turn) { return from_parts(size * cos(turn), size * sin(turn)); }
WEFT_INLINE constexpr auto on_complex(Imag, const auto& z) { return parts(z).im; }
WEFT_INLINE constexpr auto on_complex(Abs, const auto& z) { return hypot(parts(z).re, parts(z).im); }
WEFT_INLINE constexpr auto on_complex(Angle, const auto& z) { return atan2(parts(z).im, parts(z).re); }

WEFT_INLINE constexpr auto on_complex(Neg rule, const auto& z) { return by_parts(rule, z); }
WEFT_INLINE constexpr auto on_complex(Add rule, const auto& a, const auto& b) { return by_parts(rule, a, b); }
WEFT_INLINE constexpr auto on_complex(Sub rule, const auto& a, const auto& b) { return by_parts(rule, a, b); }
WEFT_INLINE constexpr auto on_complex(AddScaled rule, const auto& a, const auto& b, const auto& scale) {
  return by_parts(rule, a, b, from_parts(parts(scale).re, parts(scale).re));
}
WEFT_INLINE constexpr auto on_complex(Square, const auto& z) { return z * z; }
WEFT_INLINE constexpr auto on_complex(Reciprocal, const auto& z) { return 1 / z; }

WEFT_INLINE constexpr auto on_complex(Eq, const auto& a, const auto& b) { return parts(a).re == parts(b).re && parts(a).im == parts(b).im; }
WEFT_INLINE constexpr auto on_complex(Ne, const auto& a, const auto& b) { return !(a == b); }
WEFT_INLINE constexpr auto on_complex(Isnan, const auto& z) { return isnan(parts(z).re) || isnan(parts(z).im); }
WEFT_INLINE constexpr auto on_complex(Isinf, const auto& z) { return isinf(parts(z).re) || isinf(parts(z).im); }
WEFT_INLINE constexpr auto on_complex(Isfinite, const auto& z) { return isfinite(parts(z).re) && isfinite(parts(z).im); }
// clang-format on

WEFT_INLINE constexpr auto on_complex(Where, const auto& mask, const auto& a, const auto& b) {
  return from_parts(where(mask, parts(a).re, parts(b).re), where(mask, parts(a).im, parts(b).im));
}

WEFT_INLINE constexpr auto on_complex(Mul, const auto& z, const auto& w) {
  const auto [a, b] = parts(z);
  const auto [c, d] = parts(w);
  return from_parts(a * c - b * d, a * d + b * c);
}

/// z / w by Smith's method: both are divided by the larger part of `w`, so that nothing is squared.
/// Before that, both are scaled away from whichever end of the range they may be near.
template <class Z>
WEFT_INLINE constexpr auto on_complex(Div, const Z& z, const Z& w) {
  const auto [a, b] = parts(z);
  const auto [c, d] = parts(w);
  const auto wide = abs(c) >= abs(d);
  const auto major = where(wide, c, d);
  const auto low = abs(a) < 1 && abs(b) < 1 && abs(major) < 1;
  const auto scale = where(low, Single<PartOf<ElementOf<Z>>>(0x1p54), 0.5);
  const auto ratio = where(wide, d, c) / where(major == 0, 1, major);
  const auto size = scale * major + scale * where(wide, d, c) * ratio;
  const auto p = scale * where(wide, a, b);
  const auto q = scale * where(wide, b, a);
  const auto twist = (q - p * ratio) / size;
  return from_parts((p + q * ratio) / size, where(wide, twist, -twist));
}

}  // namespace detail

/// re + i im.
WEFT_BINARY(complex, FromParts)

/// The complex number of size `a` at angle `b`.
WEFT_BINARY(polar, Polar)

/// The real part. Unlike PyTorch's, it is an expression, and cannot be written.
template <class X>
  requires detail::Arguments<X>
WEFT_INLINE constexpr auto real(X&& x) {
  return cast<detail::PartOf<detail::ElementOf<X>>>(WEFT_FORWARD(x));
}

/// The imaginary part of complex numbers.
WEFT_UNARY(imag, Imag)

/// The angle from the positive real axis, in [-pi, pi].
WEFT_UNARY(angle, Angle)

/// The complex conjugate. Numbers that are not complex are returned unchanged.
template <class X>
  requires detail::Arguments<X>
WEFT_INLINE constexpr auto conj(X&& x) {
  if constexpr (detail::Complex<detail::ElementOf<X>>) {
    return complex(real(x), -imag(x));
  } else {
    return positive(WEFT_FORWARD(x));
  }
}

/// x / |x|, and 0 at 0. For real numbers it is `sign`.
template <class X>
  requires detail::Arguments<X>
WEFT_INLINE constexpr auto sgn(X&& x) {
  if constexpr (detail::Complex<detail::ElementOf<X>>) {
    return complex(detail::apply_rule("sgn", detail::DirectionCosine{}, real(x), imag(x)),
                   detail::apply_rule("sgn", detail::DirectionCosine{}, imag(x), real(x)));
  } else {
    return sign(WEFT_FORWARD(x));
  }
}

namespace detail {

/// `conj`, for scalars too, and with nothing to compute unless `x` is complex.
template <class X>
WEFT_INLINE constexpr auto conjugated(const X& x) {
  if constexpr (!Complex<ElementOf<X>>) {
    return x;
  } else {
    return conj(x);
  }
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
