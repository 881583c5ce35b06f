// Powers and roots. In pow, exp(y log x) magnifies the error of the logarithm by up to 700, so that
// is computed with half as many digits again.
#pragma once

#include <cmath>

#include "weft/simd/arithmetic.hpp"
#include "weft/simd/exponential.hpp"
#include "weft/simd/logarithm.hpp"

namespace weft::detail::simd {

/// The unevaluated sum `high + low`. Only exact products feed a cancellation, so it does not matter
/// whether the compiler fuses a multiply and an add.
template <class R>
struct Wide {
  WEFT_INLINE Wide(R large, R rest = R(0)) : high(pinned(large)), low(pinned(rest)) {}

  /// The same number, with so few digits in `high` that a product of two is exact.
  WEFT_INLINE Wide halved() const {
    using F = Real<R>;
    constexpr int dropped = (F::fraction_bits + 2) / 2;
    const R top = F::from_bits(F::bits(high) >> dropped << dropped);
    return {top, pinned(high - top) + low};
  }

  WEFT_INLINE friend Wide operator+(Wide a, Wide b) {
    const R sum = pinned(a.high + b.high);
    const R from_b = pinned(sum - a.high);
    const R from_a = pinned(sum - from_b);
    return {sum, pinned(a.high - from_a) + pinned(b.high - from_b) + (a.low + b.low)};
  }

  WEFT_INLINE friend Wide operator*(Wide a, Wide b) {
    const Wide p = a.halved();
    const Wide q = b.halved();
    return {p.high * q.high, simd::fma(p.high, q.low, p.low * (b.high + b.low))};
  }

  /// The same number, with `low` below the last digit of `high`.
  WEFT_INLINE Wide normalized() const {
    const R sum = pinned(high + low);
    return {sum, low - pinned(sum - high)};
  }

  R high;
  R low;
};

template <class R>
WEFT_INLINE Wide<R> wide_log(R x) {
  using F = Real<R>;
  using W = Wide<R>;
  const auto [f, exponent] = Octave<R>(x);
  const R inverse = divide(R(1), f + R(2));
  const R top = W{f * inverse}.halved().high;
  const W parts = W{f}.halved();
  const R left = simd::fnma(top, parts.low, simd::fnma(top, parts.high, f - (top + top)));
  const W s{top, left * inverse};
  const W z = s * s;
  const R rounded = z.high + z.low;
  const W two_thirds{R(F::pick(2.0 / 3, 2.0 / 3)), R(F::pick(-0x1p-24 / 3, 0x1p-53 / 3))};
  const W rest{rounded * series<log_coefficient, (F::single ? 7 : 14), 2>(rounded)};
  const W tail = (s * z) * (two_thirds + rest);
  const W fraction = (W{top + top, s.low + s.low} + tail).normalized();
  return (W{exponent * R(ln2_high<R>), exponent * R(ln2_low<R>)} + fraction).normalized();
}

template <class R>
WEFT_INLINE R wide_exp(Wide<R> x) {
  const R high = within(x.high, exp_limit<R>);
  const R low = xsimd::select(high == x.high, x.low, R(0));
  const R n = doublings(high);
  const Wide r =
      Wide<R>{simd::fma(n, R(-ln2_high<R>), high)} + Wide<R>{simd::fma(n, R(-ln2_low<R>), low)};
  const Wide y = Wide<R>{R(1), exp_curvature(r.high) * (r.high * r.high)} + r;
  return scale(y.high + y.low, n);
}

template <class R>
WEFT_INLINE R general_pow(R x, R y) {
  using F = Real<R>;
  const auto whole = nearest(y) == y;
  const auto zero = x == R(0);
  const auto usual = (xsimd::abs(x) < F::infinite()) & (xsimd::abs(y) < R(F::shifter)) &
                     ((x > R(0)) | whole | zero) & ~(zero & (y <= R(0)));
  const R base = xsimd::select(usual & ~zero, xsimd::abs(x), R(1));
  const R exponent = xsimd::select(usual, y, R(0));
  const R size = wide_exp((wide_log(base) * Wide<R>{exponent}).normalized());

  const R half = exponent * R(0.5F);
  const R sign = xsimd::select(whole & (nearest(half) != half), xsimd::bitofsign(x), R(0));
  const R result = xsimd::select(zero, R(0), size) | sign;
  if (xsimd::all(usual)) return result;
  return patch(result, ~usual, [](auto a, auto b) { return std::pow(a, b); }, x, y);
}

/// Up to this size, and down to its reciprocal, the fourth power of a number is normal.
template <class R>
inline constexpr auto moderate_base = Real<R>::pick(0x1p31, 0x1p255);

/// Whole and half exponents from -4 to 4 are products, a root and a quotient, whatever the other
/// lanes hold. Except for the exponents 0 to 3, the base must be so moderate that no step leaves
/// the range.
template <RealRegister R>
WEFT_INLINE R pow(R x, R y) {
  const auto plain = (y == R(0)) | (y == R(1)) | (y == R(2)) | (y == R(3));
  const R degree = xsimd::abs(y);
  const auto multiplied = [&](R product, const R& base) WEFT_LAMBDA {
    for (const R least : {R(1), R(2), R(3), R(4)})
      product = pinned(product * guard(xsimd::select(degree >= least, base, R(1))));
    return product;
  };
  if (xsimd::all(plain)) return multiplied(R(1), x);

  constexpr auto limit = moderate_base<R>;
  const R halves = R(2) * guard(xsimd::select(degree <= R(4), degree, R(0.25F)));
  const auto has_root = nearest(degree) != degree;
  const R size = xsimd::select(has_root, x, xsimd::abs(x));
  const auto moderate = (size < R(limit)) & ((size > R(1 / limit)) | ((x == R(0)) & (y > R(0))));
  const auto quick = plain | ((nearest(halves) == halves) & moderate);
  R result(1);
  if (xsimd::any(quick)) {
    const R base = xsimd::select(quick, xsimd::select(has_root, xsimd::abs(x), x), R(1));
    if (xsimd::any(has_root)) result = simd::sqrt(xsimd::select(has_root, base, R(1)));
    result = multiplied(result, base);
    const auto inverted = y < R(0);
    if (xsimd::any(inverted))
      result = xsimd::select(inverted, divide(R(1), guard(xsimd::select(inverted, result, R(1)))),
                             result);
    if (xsimd::all(quick)) return result;
  }
  return xsimd::select(quick, result, general_pow(xsimd::select(quick, R(1), x), y));
}

/// The same bits, where every lane of `y` is known to be `halves / 2`, from -4 to 4.
template <RealRegister R>
WEFT_INLINE R pow_by_halves(R x, R y, int halves) {
  const bool has_root = halves % 2 != 0;
  const R size = has_root ? x : xsimd::abs(x);
  if (halves == 0 || !xsimd::all((size < R(moderate_base<R>)) & (size > R(1 / moderate_base<R>))))
    return simd::pow(x, y);
  R result = has_root ? simd::sqrt(x) : x;
  for (int left = (std::abs(halves) - 1) / 2; left > 0; --left) result = pinned(result * x);
  return halves < 0 ? divide(R(1), result) : result;
}

/// Integers, by squaring. A negative exponent truncates the quotient: 0 unless the base is 1 or -1.
template <class R>
WEFT_INLINE R pow(R x, R y) {
  const auto vanishes = (y < R(0)) & (xsimd::abs(x) != R(1));
  R result = xsimd::select(vanishes, R(0), R(1));
  for (y = xsimd::select(y < R(0), y & R(1), y); xsimd::any(y != R(0)); y = y >> 1) {
    result = multiply(result, xsimd::select((y & R(1)) == R(0), R(1), x));
    x = multiply(x, x);
  }
  return result;
}

/// |x| = m 8^n. A rough exp(log(m) / 3) is good to 2%, and each of Halley's steps cubes the error.
template <class R>
WEFT_INLINE R cbrt(R x) {
  using T = typename R::value_type;
  const auto ordinary = (x != R(0)) & (xsimd::abs(x) < Real<R>::infinite());
  const auto [f, exponent] = Octave<R>(xsimd::select(ordinary, xsimd::abs(x), R(1)));
  const R n = nearest(exponent * R(T{1} / 3));
  const R left = simd::fnma(n, R(3), exponent);
  const R m = pinned(f + R(1)) * power_of_two(left);
  const R rough_log = simd::fma(left, R(ln2_high<R>), simd::fnma(f * R(0.5F), f, f));
  R y = series<inverse_factorial, 3>(rough_log * R(T{1} / 3));
  for (int step = 0; step < 2; ++step) {
    const R square = y * y;
    y = simd::fnma(y, divide(simd::fms(square, y, m), simd::fma(square, y + y, m)), y);
  }
  return xsimd::select(ordinary, (y * power_of_two(n)) | xsimd::bitofsign(x), x);
}

/// Very large and very small arguments are scaled, so that their squares stay in range.
template <class R>
WEFT_INLINE R hypot(R a, R b) {
  using F = Real<R>;
  constexpr auto limit = F::pick(0x1p50, 0x1p400);
  constexpr auto factor = F::pick(0x1p100, 0x1p700);
  a = xsimd::abs(a);
  b = xsimd::abs(b);
  const R greater = xsimd::max(a, b);
  const R shrink = xsimd::select(greater > R(limit), R(1 / factor),
                                 xsimd::select(greater < R(1 / limit), R(factor), R(1)));
  const R restore = F::from_bits(F::bits(R(1)) + F::bits(R(1)) - F::bits(shrink));
  const auto infinite = (a == F::infinite()) | (b == F::infinite());
  a = pinned(a * shrink);
  b = pinned(b * shrink);
  return xsimd::select(infinite, F::infinite(), simd::sqrt(simd::fma(a, a, b * b)) * restore);
}

}  // namespace weft::detail::simd
