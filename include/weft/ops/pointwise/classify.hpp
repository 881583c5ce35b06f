// Infinities, NaN and closeness.
#pragma once

#include <concepts>
#include <limits>
#include <optional>
#include <utility>

#include "weft/expr/fixed.hpp"
#include "weft/ops/pointwise/compare.hpp"
#include "weft/ops/pointwise/select.hpp"
#include "weft/ops/reduce/logical.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `nan_to_num`.
struct NanToNumOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal nan = 0;
  std::optional<double> posinf = none;  ///< by default, the greatest finite number
  std::optional<double> neginf = none;  ///< by default, the least
};

/// The options of `isclose` and `allclose`.
struct CloseOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal rtol = 1e-5;
  detail::AnyReal atol = 1e-8;
  bool equal_nan = false;
};

namespace detail {

template <class R>
WEFT_INLINE constexpr R infinite() {
  return R(infinity<xsimd::scalar_type_t<R>>());
}

// clang-format off
struct Isnan : ClassificationRule { static constexpr auto value(auto x) { return simd::is_nan(x); } };
struct Isinf : ClassificationRule { template <class R> static constexpr auto value(R x) { return simd::abs(x) == infinite<R>(); } };
struct Isposinf : ClassificationRule { template <class R> static constexpr auto value(R x) { return x == infinite<R>(); } };
struct Isneginf : ClassificationRule { template <class R> static constexpr auto value(R x) { return x == -infinite<R>(); } };
struct Isfinite : ClassificationRule { template <class R> static constexpr auto value(R x) { return simd::is_finite(x); } };
// clang-format on

struct NanToNum : Composed<ArithmeticRule> {
  template <class X>
  constexpr auto on_numbers(X x) const {
    if constexpr (std::integral<ElementOf<X>>) {
      return x;
    } else if constexpr (Complex<ElementOf<X>>) {
      return complex(on_numbers(real(x)), on_numbers(imag(x)));
    } else {
      return where(isnan(x), nan, where(isposinf(x), above, where(isneginf(x), below, x)));
    }
  }

  double nan;
  double above;
  double below;
};

struct Isclose : Composed<ClassificationRule> {
  constexpr auto on_numbers(auto a, auto b) const {
    const auto finite = isfinite(a) && isfinite(b);
    const auto reference = where(finite, b, 0);
    const auto within = abs(where(finite, a, 0) - reference) <= atol + rtol * abs(reference);
    return a == b || (finite && within) || (isnan(a) && isnan(b) && equal_nan);
  }

  double rtol;
  double atol;
  bool equal_nan;
};

}  // namespace detail

// Microsoft's C runtime declares `template <class T> bool isnan(T)` and the like, which would be
// ambiguous with the usual `X&&`. So the first overload also takes its argument by value, and wins
// by its constraint. Expressions have overloads of their own, which keep track of whether they are
// temporaries and win by being more specialized.
#define WEFT_CLASSIFICATION(name, Rule)                              \
  template <class X>                                                 \
    requires(detail::Arguments<X> && !detail::Lazy<X>)               \
  WEFT_INLINE constexpr auto name(X x) {                             \
    return detail::apply_rule(#name, detail::Rule{}, std::move(x));  \
  }                                                                  \
  template <class F, class... Leaves>                                \
  WEFT_INLINE auto name(const detail::Expression<F, Leaves...>& x) { \
    return detail::apply_rule(#name, detail::Rule{}, x);             \
  }                                                                  \
  template <class F, class... Leaves>                                \
  WEFT_INLINE auto name(detail::Expression<F, Leaves...>&& x) {      \
    return detail::apply_rule(#name, detail::Rule{}, std::move(x));  \
  }

/// Where `x` is NaN. A complex number is NaN if either part is.
WEFT_CLASSIFICATION(isnan, Isnan)
/// Where `x` is infinite. A complex number is infinite if either part is.
WEFT_CLASSIFICATION(isinf, Isinf)
/// Where `x` is neither infinite nor NaN.
WEFT_CLASSIFICATION(isfinite, Isfinite)
/// Where `x` is plus infinity.
WEFT_UNARY(isposinf, Isposinf)
/// Where `x` is minus infinity.
WEFT_UNARY(isneginf, Isneginf)

#undef WEFT_CLASSIFICATION

/// `x`, with finite numbers for NaN and the infinities.
template <class X>
  requires detail::Arguments<X>
constexpr auto nan_to_num(X&& x, const NanToNumOptions& options = {}) {
  using namespace detail;
  const auto most = static_cast<double>(std::numeric_limits<PartOf<ElementOf<X>>>::max());
  const NanToNum rule{
      {}, options.nan, options.posinf.value_or(most), options.neginf.value_or(-most)};
  return apply_rule("nan_to_num", rule, WEFT_FORWARD(x));
}
WEFT_FIRST_OPTION(nan_to_num, NanToNumOptions, nan)

/// Where |a - b| <= atol + rtol * |b|, or the two are the same infinity.
template <class A, class B>
  requires detail::Arguments<A, B>
auto isclose(A&& a, B&& b, const CloseOptions& options = {}) {
  using namespace detail;
  require_between("isclose", "rtol", options.rtol, 0, infinity());
  require_between("isclose", "atol", options.atol, 0, infinity());
  return apply_rule("isclose", Isclose{{}, options.rtol, options.atol, options.equal_nan},
                    WEFT_FORWARD(a), WEFT_FORWARD(b));
}

/// Whether `isclose` holds everywhere.
template <class A, class B>
  requires(detail::Arguments<A, B> && (Operand<A> || Operand<B>))
bool allclose(A&& a, B&& b, const CloseOptions& options = {}) {
  return all(isclose(WEFT_FORWARD(a), WEFT_FORWARD(b), options)).item();
}

/// Whether two tensors have the same shape and equal elements.
template <Operand A, Operand B>
constexpr bool equal(A&& a, B&& b) {
  if constexpr (detail::FixedShape<A> && detail::FixedShape<B> &&
                detail::extents_of<A> != detail::extents_of<B>) {
    return false;
  } else {
    return a.shape() == b.shape() && all(WEFT_FORWARD(a) == WEFT_FORWARD(b)).item();
  }
}

}  // namespace weft::inline WEFT_TARGET
