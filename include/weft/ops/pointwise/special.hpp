// The error, gamma and Bessel functions.
#pragma once

#include <cstdint>
#include <numbers>

#include "weft/core/error.hpp"
#include "weft/expr/apply.hpp"
#include "weft/ops/pointwise/select.hpp"
#include "weft/simd/bessel.hpp"
#include "weft/simd/error_function.hpp"
#include "weft/simd/gamma.hpp"
#include "weft/simd/incomplete_gamma.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

struct Erf : RealRule {
  static auto value(auto x) { return simd::erf(x); }
  static constexpr auto slope(auto x, auto /*y*/) {
    return 2 * std::numbers::inv_sqrtpi * exp(-square(saturated(x, 30)));
  }
};

struct Erfc : RealRule {
  static auto value(auto x) { return simd::erfc(x); }
  static constexpr auto slope(auto x, auto y) { return -Erf::slope(x, y); }
};

struct Erfinv : RealRule {
  static auto value(auto x) { return simd::erfinv(x); }
  static constexpr auto slope(auto /*x*/, auto y) {
    return 0.5 / std::numbers::inv_sqrtpi * exp(y * y);
  }
};

struct Tgamma : RealRule {
  static auto value(auto x) { return simd::tgamma(x); }
  static constexpr auto slope(auto x, auto y) { return y * digamma(x); }
};

struct Lgamma : RealRule {
  static auto value(auto x) { return simd::lgamma(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return digamma(x); }
};

struct Polygamma : RealRule {
  static auto value(auto n, auto x) { return simd::polygamma(n, x); }
  static constexpr auto slope(Second, auto n, auto x, auto /*y*/) {
    return apply_rule("polygamma", Polygamma{}, n + 1, x);
  }
};

struct Digamma : RealRule {
  static auto value(auto x) { return simd::digamma(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return polygamma(1, x); }
};

/// Derivative `Order` of mvlgamma.
template <int Order>
struct Mvlgamma : RealRule {
  static auto value(auto x, auto p) { return simd::mvlgamma<Order>(x, p); }
  static constexpr auto slope(First, auto x, auto p, auto /*y*/) {
    return apply_rule("mvlgamma", Mvlgamma<Order + 1>{}, x, p);
  }
};

struct GammaDensity : RealRule {
  static auto value(auto a, auto x) { return simd::gamma_density(a, x); }
  // At 0, the first term of the power series decides.
  static constexpr auto slope(Second, auto a, auto x, auto y) {
    const auto level = x == 0 && (a == 1 || a >= 2);
    return where(level, where(a == 2, 1, -y), y * (a - x - 1) / where(level, 1, x));
  }
};

struct Igamma : RealRule {
  static auto value(auto a, auto x) { return simd::igamma(a, x); }
  static constexpr auto slope(Second, auto a, auto x, auto /*y*/) {
    return apply_rule("igamma", GammaDensity{}, a, x);
  }
};

struct Igammac : RealRule {
  static auto value(auto a, auto x) { return simd::igammac(a, x); }
  static constexpr auto slope(Second, auto a, auto x, auto y) {
    return -Igamma::slope(Second{}, a, x, y);
  }
};

/// The slope is the mean of the two neighbouring orders. Unlike I0 - I1 / x, that is defined at 0.
template <int N>
struct BesselI : RealRule {
  static auto value(auto x) { return simd::bessel_i<N>(x); }
  static constexpr auto slope(auto x, auto /*y*/) {
    if constexpr (N == 0) {
      return apply_rule("i0", BesselI<1>{}, x);
    } else {
      return 0.5 * apply_rule("i1", BesselI<N - 1>{}, x) +
             0.5 * apply_rule("i1", BesselI<N + 1>{}, x);
    }
  }
};

/// A count reaches its rule as a real number, so it must be one that a `float` holds exactly.
constexpr void require_count(const char* operation, const char* name, Int count, Int least) {
  constexpr Int most = Int{1} << 24;
  if (count < least || count > most) {
    fail(operation, name, " must be from ", least, " to ", most, ", not ", count);
  }
}

}  // namespace detail

/// The error function.
WEFT_UNARY(erf, Erf)
/// 1 - erf(x), accurate for large x.
WEFT_UNARY(erfc, Erfc)
/// The inverse of erf, for |x| <= 1.
WEFT_UNARY(erfinv, Erfinv)
/// The gamma function.
WEFT_UNARY(tgamma, Tgamma)
/// log |gamma(x)|.
WEFT_UNARY(lgamma, Lgamma)
/// The derivative of lgamma.
WEFT_UNARY(digamma, Digamma)
/// The regularized lower incomplete gamma function P(a, b). It has a derivative only in `b`.
WEFT_BINARY(igamma, Igamma)
/// 1 - igamma(a, b), accurate where that is tiny. It has a derivative only in `b`.
WEFT_BINARY(igammac, Igammac)
/// The modified Bessel function of the first kind and order 0.
WEFT_UNARY(i0, BesselI<0>)
/// The modified Bessel function of the first kind and order 1.
WEFT_UNARY(i1, BesselI<1>)

/// The `n`th derivative of digamma.
template <class X>
  requires detail::Arguments<X>
WEFT_INLINE constexpr auto polygamma(std::int64_t n, X&& x) {
  detail::require_count("polygamma", "n", n, 0);
  return detail::apply_rule("polygamma", detail::Polygamma{}, n, WEFT_FORWARD(x));
}

/// `polygamma(n, x)` with the arguments exchanged, which the member `x.polygamma(n)` calls.
template <class X>
  requires detail::Arguments<X>
WEFT_INLINE constexpr auto polygamma(X&& x, detail::Integer auto n) {
  return polygamma(n, WEFT_FORWARD(x));
}

/// The logarithm of the gamma function in `p` dimensions, for x > (p - 1) / 2.
template <class X>
  requires detail::Arguments<X>
WEFT_INLINE constexpr auto mvlgamma(X&& x, std::int64_t p) {
  detail::require_count("mvlgamma", "p", p, 1);
  return detail::apply_rule("mvlgamma", detail::Mvlgamma<0>{}, WEFT_FORWARD(x), p);
}

}  // namespace weft::inline WEFT_TARGET
