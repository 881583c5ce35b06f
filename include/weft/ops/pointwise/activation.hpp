// The activations of neural networks. At a kink, each has the slope that PyTorch gives it.
#pragma once

#include <cstdint>
#include <numbers>
#include <string_view>
#include <utility>

#include "weft/ops/containers.hpp"
#include "weft/ops/pointwise/complex.hpp"
#include "weft/ops/pointwise/logarithmic.hpp"
#include "weft/ops/pointwise/special.hpp"
#include "weft/ops/pointwise/trigonometric.hpp"
#include "weft/ops/shape/parts.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `leaky_relu`.
struct LeakyReluOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal negative_slope = 0.01;
};

/// The options of `hardtanh`.
struct HardtanhOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal min_val = -1;
  detail::AnyReal max_val = 1;
};

/// The options of `hardsigmoid`.
struct HardsigmoidOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal alpha = 1.0 / 6;  ///< the slope
  detail::AnyReal beta = 0.5;       ///< the value at 0
};

/// The options of `hardshrink` and `softshrink`.
struct ShrinkOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal lambd = 0.5;
};

/// The options of `softplus`.
struct SoftplusOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal beta = 1;
  detail::AnyReal threshold = 20;  ///< of beta * x, beyond which the result is `x`
};

/// The options of `gelu`.
struct GeluOptions {
  detail::NamedOnly named_only = {};
  std::string_view approximate = "none";  ///< or "tanh"
};

namespace detail {

struct Relu : NumberRule {
  template <class R>
  static constexpr R value(R x) {
    return simd::select(x < R(0), R(0), x);
  }
  static constexpr auto slope(auto x, auto /*y*/) { return !(x <= 0); }
};

struct Prelu : RealRule {
  template <class R>
  static constexpr R value(R x, R weight) {
    return x * simd::select(x > R(0), R(1), weight);
  }
  static constexpr auto slope(First, auto x, auto weight, auto /*y*/) {
    return where(x > 0, 1, weight);
  }
  static constexpr auto slope(Second, auto x, auto /*weight*/, auto /*y*/) {
    return where(x > 0, 0, x);
  }
};

/// Unlike `clamp`, this has slope 0 at the bounds themselves.
struct Hardtanh : NumberRule {
  static constexpr auto value(auto x, auto low, auto high) {
    return simd::minimum(simd::maximum(x, low), high);
  }
  static constexpr auto slope(First, auto x, auto low, auto high, auto /*y*/) {
    return x > low && x < high;
  }
};

struct Threshold : Composed<NumberRule> {
  static constexpr auto on_numbers(auto x, auto limit, auto value) {
    return where(x <= limit, value, x);
  }
};

struct Hardswish : Composed<> {
  static constexpr auto on_numbers(auto x) {
    const auto moderate = saturated(x, 3);
    return where(x >= 3, x, moderate * (moderate + 3) / 6);
  }
};

struct Hardshrink : Composed<> {
  static constexpr Hardshrink from(const ShrinkOptions& options) { return {{}, options.lambd}; }
  constexpr auto on_numbers(auto x) const { return where(abs(x) <= lambd, 0, x); }

  double lambd;
};

struct Softshrink : Composed<> {
  static Softshrink from(const ShrinkOptions& options) {
    require_between("softshrink", "lambd", options.lambd, 0, infinity());
    return {{}, options.lambd};
  }
  constexpr auto on_numbers(auto x) const { return x - clamp(x, -lambd, lambd); }

  double lambd;
};

struct Elu : Composed<> {
  static constexpr Elu from(const AlphaOptions& options) { return {{}, 1, options.alpha, 1}; }
  auto on_numbers(auto x) const {
    return where(x > 0, scale * x, depth * expm1(rate * clamp_max(x, 0)));
  }

  double scale;
  double depth;
  double rate;
};

struct Celu : Elu {
  static Celu from(const AlphaOptions& options) {
    if (options.alpha == 0) fail("celu", "alpha cannot be 0");
    return {{{}, 1, options.alpha, 1 / options.alpha}};
  }
};

struct Selu : Elu {
  constexpr Selu() : Elu{{}, 1.0507009873554805, 1.7580993408473769, 1} {}
};

struct LogSigmoid : Composed<> {
  static auto on_numbers(auto x) { return where(x < 0, x, 0) - log1p(exp(where(x < 0, x, -x))); }
};

struct Softplus : Composed<> {
  static constexpr Softplus from(const SoftplusOptions& options) {
    return {{}, options.beta, options.threshold};
  }
  auto on_numbers(auto x) const {
    return where(beta * x > limit, x, LogSigmoid::on_numbers(-beta * x) / -beta);
  }

  double beta;
  double limit;
};

/// For |x| > 1 this is computed as sgn(x) minus a small term, so that its slope does not cancel.
struct Softsign : Composed<> {
  static constexpr auto on_numbers(auto x) {
    const auto large = abs(x) > 1;
    const auto quotient = where(large, sgn(x), x) / (1 + abs(x));
    return where(large, sgn(x) - quotient, quotient);
  }
};

/// Beyond plus or minus this, every gate of an activation is 1 or 0, even in `double`.
inline constexpr int gate_limit = 1000;

/// x * Gate(x), for a gate that rises from 0 to 1. At minus infinity the result is 0, not NaN.
template <class Gate>
struct SelfGated : RealRule {
  template <class R>
  static R value(R x) {
    return simd::floored(x, R(-gate_limit)) * Gate::value(x);
  }
  static constexpr auto slope(auto x, auto /*y*/) {
    const auto moderate = saturated(x, gate_limit);
    const auto gate = apply_rule("", Gate{}, moderate);
    return gate + moderate * Gate::slope(moderate, gate);
  }
};

struct Silu : Composed<> {
  template <class X>
  static auto on_numbers(X x) {
    if constexpr (Complex<ElementOf<X>>) {
      return x * sigmoid(x);
    } else {
      return apply_rule("silu", SelfGated<Sigmoid>{}, x);
    }
  }
};

struct Mish : Composed<> {
  static auto on_numbers(auto x) {
    const auto moderate = saturated(x, gate_limit);
    return where(x >= gate_limit, x, moderate * tanh(-LogSigmoid::on_numbers(-moderate)));
  }
};

/// Near 0 the difference cancels. There tanh(x) is x / (1 + u / f) with u = x^2 and Lambert's
/// continued fraction f = 3 + u / (5 + u / (7 + ...)), so the difference is x u / (f + u).
struct Tanhshrink : RealRule {
  template <class R>
  static R value(R x) {
    const auto central = simd::abs(x) < R(1);
    const R z = simd::select(central, x, R(0));
    const R u = z * z;
    R numerator(19);
    R denominator(1);
    for (int k = 17; k >= 3; k -= 2) {
      const R next = R(static_cast<xsimd::scalar_type_t<R>>(k)) * numerator + u * denominator;
      denominator = std::exchange(numerator, next);
    }
    return simd::select(central, z * u * simd::divide(denominator, numerator + u * denominator),
                        x - simd::tanh(x));
  }
  static constexpr auto slope(auto x, auto /*y*/) { return square(tanh(x)); }
};

WEFT_INLINE auto on_complex(Tanhshrink, const auto& z) { return z - tanh(z); }

struct NormalCdf : RealRule {
  static auto value(auto x) { return simd::normal_cdf(x); }
  static constexpr auto slope(auto x, auto /*y*/) {
    return std::numbers::inv_sqrtpi / std::numbers::sqrt2 * exp(-0.5 * x * x);
  }
};

/// 1 + tanh(u) is 2 sigmoid(2u), which does not cancel for negative u.
struct Gelu : Composed<> {
  static Gelu from(const GeluOptions& options) {
    return {{}, choice_of("gelu", "approximate", options.approximate, {"none", "tanh"}) == 1};
  }
  auto on_numbers(auto x) const {
    using namespace std::numbers;
    if (!approximate) return apply_rule("gelu", SelfGated<NormalCdf>{}, x);
    const auto moderate = saturated(x, gate_limit);
    const auto u = 2 * sqrt2 * inv_sqrtpi * moderate * (1 + 0.044715 * moderate * moderate);
    return where(x >= gate_limit, x, moderate * sigmoid(u));
  }

  bool approximate;
};

}  // namespace detail

/// max(x, 0), with slope 0 at 0.
WEFT_UNARY(relu, Relu)

/// `x` where it is positive, and negative_slope * x elsewhere.
template <class X>
  requires detail::Arguments<X>
constexpr auto leaky_relu(X&& x, const LeakyReluOptions& options = {}) {
  return detail::apply_rule("leaky_relu", detail::Prelu{}, WEFT_FORWARD(x),
                            options.negative_slope.value);
}
WEFT_FIRST_OPTION(leaky_relu, LeakyReluOptions, negative_slope)

/// `leaky_relu` with one slope for all, or one for each channel along dimension 1.
auto prelu(Operand auto&& x, Operand auto&& weight) {
  using namespace detail;
  const Int channels = x.dim() > 1 ? x.shape()[1] : 1;
  if (weight.dim() > 1 || (weight.numel() != 1 && weight.numel() != channels)) {
    fail("prelu", "weights of shape ", weight.shape(), " do not fit the ", channels,
         " channels of shape ", x.shape());
  }
  Shape column;
  for (Int d = 1; d < x.dim(); ++d) column.push_back(d == 1 ? weight.numel() : 1);
  return apply_rule("prelu", Prelu{}, WEFT_FORWARD(x),
                    view(as_container("prelu", WEFT_FORWARD(weight)), column));
}

/// `x` limited to [min_val, max_val], with slope 0 at both.
template <class X>
  requires detail::Arguments<X>
constexpr auto hardtanh(X&& x, const HardtanhOptions& options = {}) {
  using namespace detail;
  if (options.min_val > options.max_val) {
    fail("hardtanh", "min_val ", options.min_val.value, " is above max_val ",
         options.max_val.value);
  }
  return apply_rule("hardtanh", Hardtanh{}, WEFT_FORWARD(x),
                    bound_as<ElementOf<X>>(options.min_val.value, false),
                    bound_as<ElementOf<X>>(options.max_val.value, true));
}

/// `hardtanh` between 0 and 6.
template <class X>
  requires detail::Arguments<X>
constexpr auto relu6(X&& x) {
  return detail::apply_rule("relu6", detail::Hardtanh{}, WEFT_FORWARD(x), 0, 6);
}

/// alpha * x + beta, limited to [0, 1].
template <class X>
  requires detail::Arguments<X>
constexpr auto hardsigmoid(X&& x, const HardsigmoidOptions& options = {}) {
  return hardtanh(add(options.beta.value, WEFT_FORWARD(x), {.alpha = options.alpha}),
                  {.min_val = 0});
}

/// x * hardsigmoid(x).
WEFT_UNARY(hardswish, Hardswish)

/// `x` where it is above `limit`, and `value` elsewhere.
template <class X>
  requires detail::Arguments<X>
constexpr auto threshold(X&& x, detail::Scalar auto limit, detail::Scalar auto value) {
  return detail::apply_rule("threshold", detail::Threshold{}, WEFT_FORWARD(x), limit, value);
}

/// `x` where |x| is above lambd, and 0 elsewhere.
WEFT_UNARY_WITH(hardshrink, Hardshrink, ShrinkOptions)
WEFT_FIRST_OPTION(hardshrink, ShrinkOptions, lambd)

/// `x` moved towards 0 by lambd, and no further.
WEFT_UNARY_WITH(softshrink, Softshrink, ShrinkOptions)
WEFT_FIRST_OPTION(softshrink, ShrinkOptions, lambd)

/// x - tanh(x).
WEFT_UNARY(tanhshrink, Tanhshrink)

/// `x` where it is positive, and alpha * (exp(x) - 1) elsewhere.
WEFT_UNARY_WITH(elu, Elu, AlphaOptions)
WEFT_FIRST_OPTION(elu, AlphaOptions, alpha)

/// `x` where it is positive, and alpha * (exp(x / alpha) - 1) elsewhere.
WEFT_UNARY_WITH(celu, Celu, AlphaOptions)
WEFT_FIRST_OPTION(celu, AlphaOptions, alpha)

/// The `elu` whose constants keep a mean of 0 and a variance of 1.
WEFT_UNARY(selu, Selu)

/// log(sigmoid(x)), without underflow.
WEFT_UNARY(log_sigmoid, LogSigmoid)
/// Another name for `log_sigmoid`.
WEFT_UNARY(logsigmoid, LogSigmoid)

/// log(1 + exp(beta * x)) / beta.
WEFT_UNARY_WITH(softplus, Softplus, SoftplusOptions)
WEFT_FIRST_OPTION(softplus, SoftplusOptions, beta)

/// x / (1 + |x|).
WEFT_UNARY(softsign, Softsign)

/// x * sigmoid(x).
WEFT_UNARY(silu, Silu)

/// x * tanh(softplus(x)).
WEFT_UNARY(mish, Mish)

/// `x` times the standard normal distribution function at `x`.
WEFT_UNARY_WITH(gelu, Gelu, GeluOptions)

/// The first half along `dim`, times the sigmoid of the second.
template <Operand X>
auto glu(X&& x, std::int64_t dim = -1) {
  using namespace detail;
  const std::int64_t size = x.shape()[wrap_dim("glu", dim, x.dim())];
  if (size % 2 != 0) fail("glu", "dimension ", dim, " of shape ", x.shape(), " is odd");
  const auto both = as_container("glu", WEFT_FORWARD(x));
  return as_type<RealOf<ElementOf<X>>>(narrow(both, dim, 0, size / 2) *
                                       sigmoid(working(narrow(both, dim, size / 2, size / 2))));
}
WEFT_BY_NAME(glu, DimOptions, dim)

}  // namespace weft::inline WEFT_TARGET
