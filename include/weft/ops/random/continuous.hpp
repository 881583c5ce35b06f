// Distributions of real numbers.
#pragma once

#include <concepts>
#include <limits>
#include <numbers>
#include <utility>

#include "weft/ops/index/subscript.hpp"
#include "weft/ops/pointwise/complex.hpp"
#include "weft/ops/pointwise/exponential.hpp"
#include "weft/ops/random/draw.hpp"
#include "weft/ops/reduce/softmax.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class T>
constexpr void require_real() {
  static_assert(kind_of<T> == Kind::real,
                "weft: this distribution is of real numbers; see randint");
}

/// Fails unless `valid`, a mask of the parameters, is true throughout.
void require_all(const char* operation, const auto& valid, const char* demand) {
  bool holds = false;
  if constexpr (Scalar<decltype(valid)>) {
    holds = valid;
  } else {
    holds = all(valid).item();
  }
  if (!holds) fail(operation, demand);
}

/// The standard exponential distribution, which here is never 0 and never infinite.
template <class T, class W>
WEFT_INLINE auto exponential_from(const Bits<W>& bits) {
  if constexpr (std::same_as<T, float>) {
    const auto unit = Bits<W>::template leading<float, 31>(bits.high) + 0x1p-32;
    return -log(clamp_max(unit, 1 - 0x1p-24));
  } else {
    return -log(clamp_min(bits.template unit<T>(), 0x1p-54));
  }
}

/// Box and Muller's transform. A `float` needs only one block for both radius and angle.
template <class T>
Tensor<T> standard_normal(const char* operation, const Shape& shape, AnyGenerator generator) {
  const auto polar_part = [](const auto& radial, const auto& turns) {
    return sqrt(2 * exponential_from<T>(radial)) * cos(2 * std::numbers::pi * turns);
  };
  if constexpr (std::same_as<T, float>) {
    return draw<T, 1>(operation, shape, generator, [&]<class B>(const B& bits) {
      return polar_part(bits, B::template leading<float, 24>(bits.low));
    });
  } else {
    return draw<T, 2>(operation, shape, generator, [&](const auto& radial, const auto& angular) {
      return polar_part(radial, angular.template unit<T>());
    });
  }
}

template <class T>
Tensor<T> standard_exponential(const char* operation, const Shape& shape, AnyGenerator generator) {
  return draw<T, 1>(operation, shape, generator,
                    [](const auto& bits) { return exponential_from<T>(bits); });
}

/// The logarithms of gamma variates, which underflow themselves for small shapes. This is Marsaglia
/// and Tsang's method for shape + 1, which accepts over 95% of its proposals, times U^(1 / shape).
template <class X>
Tensor<double> log_of_gamma(const char* operation, X&& x, AnyGenerator generator) {
  require_real<ElementOf<X>>();
  static_assert(!Tracked<X>, "weft: gamma variates have no derivative; detach() the argument");
  using Real = Deferred<double, X>;
  const Tensor<Real> alpha = dense_values<Real>(operation, WEFT_FORWARD(x));
  require_all(operation, alpha > 0 && isfinite(alpha),
              "every concentration must be positive and finite");
  Tensor<Real> result =
      -standard_exponential<Real>(operation, alpha.shape(), generator) / clamp_min(alpha, 1e-300);
  for (Tensor<Deferred<Int, X>> pending = arange(alpha.numel()); pending.numel() > 0;) {
    const Tensor<Real> d = take(alpha, pending) + 2.0 / 3;
    const auto z = standard_normal<Real>(operation, d.shape(), generator);
    const auto e = standard_exponential<Real>(operation, d.shape(), generator);
    // The proposal is d v, with v = (1 + w)^3. Past the clamp it is never accepted.
    const Tensor<Real> w = clamp_min(z / (3 * sqrt(d)), -1 + 1e-15);
    const Tensor<Real> log_v = 3 * log1p(w);
    const Tensor<Deferred<bool, X>> accepted =
        0.5 * square(z) + d * (log_v - w * (3 + w * (3 + w))) + e > 0;
    index_add_(flatten(result), 0, pending, where(accepted, log(d) + log_v, 0));
    pending = masked_select(pending, !accepted);
  }
  return result;
}

/// exp of `logs` as `T`s, none of which is 0.
template <class T>
Tensor<T> positive_from(const auto& logs) {
  return clamp_min(exp(logs), std::numeric_limits<T>::min());
}

}  // namespace detail

/// Uniform in [0, 1).
template <Element T = float>
Tensor<T> rand(const Shape& shape, const RandomOptions& options = {}) {
  using namespace detail;
  require_real<T>();
  return draw<Working<T>, 1>("rand", shape, options.generator,
                             [](const auto& bits) { return bits.template unit<T>(); });
}

/// Normal, with mean 0 and variance 1. The parts of a complex number share that variance.
template <Element T = float>
Tensor<T> randn(const Shape& shape, const RandomOptions& options = {}) {
  using namespace detail;
  if constexpr (Complex<T>) {
    const auto re = randn<PartOf<T>>(shape, options);
    return complex(re, randn<PartOf<T>>(shape, options)) / std::numbers::sqrt2;
  } else {
    require_real<T>();
    return standard_normal<Working<T>>("randn", shape, options.generator);
  }
}

/// Uniform numbers in the shape of `x` and, unless one is named, its element type.
template <class T = void, Operand X>
auto rand_like(const X& x, const RandomOptions& options = {}) {
  return rand<detail::NamedOr<T, detail::ElementOf<X>>>(x.shape(), options);
}

/// Standard normal numbers in the shape of `x`.
template <class T = void, Operand X>
auto randn_like(const X& x, const RandomOptions& options = {}) {
  return randn<detail::NamedOr<T, detail::ElementOf<X>>>(x.shape(), options);
}

/// Uniform in [low, high).
template <Element T = float>
Tensor<T> uniform_real(double low, double high, const Shape& shape,
                       const RandomOptions& options = {}) {
  using namespace detail;
  require_real<T>();
  const auto most = static_cast<double>(std::numeric_limits<T>::max());
  if (!(-most <= low && low <= high && high <= most)) {
    fail("uniform", "the interval from ", low, " to ", high,
         " is empty, or too wide for the element type");
  }
  const double unit = high / 2 - low / 2 > most / 4 ? 2 : 1;  // the width itself may overflow
  Tensor<T> result =
      (rand<Working<T>>(shape, options) * (high / unit - low / unit) + low / unit) * unit;
  result = where(result < high, result, low);  // what was rounded up to the end wraps around
  return result;
}

/// Normal, with a mean and a standard deviation that broadcast. It is mean + deviation * randn, and
/// has that derivative.
template <class M, class S>
  requires(detail::Arguments<M, S> && (Operand<M> || Operand<S>))
auto normal(M&& mean, S&& deviation, const RandomOptions& options = {}) {
  using namespace detail;
  require_all("normal", deviation >= 0, "a standard deviation cannot be negative or NaN");
  const Shape shape = (mean + deviation).shape();
  return eval(addcmul(WEFT_FORWARD(mean), WEFT_FORWARD(deviation),
                      randn<RealOf<CommonElement<M, S>>>(shape, options)));
}

template <Element T = float>
Tensor<T> normal(double mean, double deviation, const Shape& shape,
                 const RandomOptions& options = {}) {
  detail::require_between("normal", "the standard deviation", deviation, 0, detail::infinity());
  Tensor values = randn<detail::Working<T>>(shape, options);
  // A product that overflows may be brought back by the mean.
  const auto most =
      static_cast<double>(std::numeric_limits<detail::PartOf<detail::Working<T>>>::max());
  const double unit = deviation > most / 16 ? 16 : 1;
  values = (values * (deviation / unit) + mean / unit) * unit;
  return values;
}

/// Gamma variates of scale 1 and these shapes, which PyTorch calls concentrations.
template <Operand X>
auto standard_gamma(X&& concentration, const RandomOptions& options = {}) {
  using namespace detail;
  return positive_from<ElementOf<X>>(
      log_of_gamma("standard_gamma", WEFT_FORWARD(concentration), options.generator));
}

/// Points on the simplex, along the last dimension of the concentrations.
template <Operand X>
auto sample_dirichlet(X&& concentration, const RandomOptions& options = {}) {
  using namespace detail;
  return positive_from<ElementOf<X>>(log_softmax(
      log_of_gamma("sample_dirichlet", WEFT_FORWARD(concentration), options.generator), -1));
}

/// Fills `x` with uniform numbers. Like `normal_` and `exponential_`, it is also a member.
template <Operand X>
void uniform_(X&& x, double low, double high, const RandomOptions& options = {}) {
  detail::Internals::write(WEFT_FORWARD(x), "uniform_",
                           uniform_real<detail::ElementOf<X>>(low, high, x.shape(), options));
}

/// Fills `x` with normal numbers.
template <Operand X>
void normal_(X&& x, double mean, double deviation, const RandomOptions& options = {}) {
  detail::Internals::write(WEFT_FORWARD(x), "normal_",
                           normal<detail::ElementOf<X>>(mean, deviation, x.shape(), options));
}

/// Fills `x` with exponential numbers of this `rate`.
template <Operand X>
void exponential_(X&& x, double rate = 1, const RandomOptions& options = {}) {
  using namespace detail;
  require_real<ElementOf<X>>();
  if (!(rate > 0)) fail("exponential_", "the rate ", rate, " is not positive");
  Internals::write(
      WEFT_FORWARD(x), "exponential_",
      standard_exponential<Working<ElementOf<X>>>("exponential_", x.shape(), options.generator) /
          rate);
}

void uniform_(Operand auto&& x, const RandomOptions& options = {}) {
  uniform_(WEFT_FORWARD(x), 0, 1, options);
}
void normal_(Operand auto&& x, const RandomOptions& options = {}) {
  normal_(WEFT_FORWARD(x), 0, 1, options);
}

}  // namespace weft::inline WEFT_TARGET
