// Functions of logarithms that the plain formulas would get wrong at the edges.
#pragma once

#include <numbers>
#include <optional>

#include "weft/ops/pointwise/classify.hpp"
#include "weft/ops/pointwise/exponential.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `logit`.
struct LogitOptions {
  detail::NamedOnly named_only = {};
  std::optional<double> eps = none;  ///< if given, `x` is first limited to [eps, 1 - eps]
};

namespace detail {

/// log(exp(a) + exp(b)). Both terms choose by the same mask, so every derivative is right at a tie.
WEFT_INLINE auto log_of_sum(const auto& a, const auto& b, const auto& log_of_one_plus_exp) {
  const auto high = where(a < b, b, a);
  const auto low = where(a < b, a, b);
  const auto endless = isinf(high) && low == high;
  return high + log_of_one_plus_exp(where(endless, 0, low) - where(endless, 0, high));
}

struct Logaddexp : Composed<> {
  static auto on_numbers(auto a, auto b) {
    return log_of_sum(a, b, [](auto gap) { return log1p(exp(gap)); });
  }
};

struct Logaddexp2 : Composed<> {
  static auto on_numbers(auto a, auto b) {
    return log_of_sum(a, b, [](auto gap) { return log1p(exp2(gap)) * std::numbers::log2e; });
  }
};

/// x log(y), which is 0 where `x` is 0, even if the logarithm is infinite or not real.
struct Xlogy : RealRule {
  template <class R>
  static R value(R x, R y) {
    const auto ignored = (x == R(0)) & ((y <= R(0)) | (y == infinite<R>()));
    return x * simd::log(simd::select(ignored, R(1), y)) + R(0);
  }
  static constexpr auto slope(First, auto x, auto y, auto /*z*/) { return log(argument(x, y)); }
  static constexpr auto slope(Second, auto x, auto y, auto /*z*/) {
    return only_where(!ignores(x, y), x / argument(x, y));
  }

  static constexpr auto ignores(auto x, auto y) { return x == 0 && (y <= 0 || isinf(y)); }
  static constexpr auto argument(auto x, auto y) { return where(ignores(x, y), 1, y); }
};

/// log(p / (1 - p)). Near p = 1/2 the odds are near 1, so there it is log1p of the odds minus 1.
struct LogOdds : RealRule {
  template <class R>
  static R value(R p) {
    const auto low = p < R(0.25F);
    const R quotient = simd::divide(simd::select(low, p, p + p - R(1)), R(1) - p);
    return simd::select(low, simd::log(simd::select(low, quotient, R(1))), simd::log1p(quotient));
  }
  static constexpr auto times_slope(First, auto d, auto p, auto /*y*/) { return d / (p * (1 - p)); }
};

struct Logit : Composed<> {
  static Logit from(const LogitOptions& options) { return {{}, options.eps.value_or(-infinity())}; }

  auto on_numbers(auto x) const { return apply_rule("logit", LogOdds{}, clamp(x, eps, 1 - eps)); }

  double eps;
};

}  // namespace detail

/// log(exp(a) + exp(b)), without overflow.
WEFT_BINARY(logaddexp, Logaddexp)

/// log2(2^a + 2^b), without overflow.
WEFT_BINARY(logaddexp2, Logaddexp2)

/// a * log(b), and 0 where `a` is 0 and `b` is not NaN.
WEFT_BINARY(xlogy, Xlogy)

/// log(x / (1 - x)), the inverse of `sigmoid`.
WEFT_UNARY_WITH(logit, Logit, LogitOptions)
WEFT_FIRST_OPTION(logit, LogitOptions, eps)

/// `pow` in `double`, whatever the arguments are.
template <class A, class B>
  requires detail::Arguments<A, B>
auto float_power(A&& a, B&& b) {
  using namespace detail;
  using T = Promoted<CommonElement<A, B>, double>;
  return pow(as_type<T>(WEFT_FORWARD(a)), as_type<T>(WEFT_FORWARD(b)));
}

}  // namespace weft::inline WEFT_TARGET
