// The greatest and the least element.
#pragma once

#include <limits>

#include "weft/expr/primitive.hpp"
#include "weft/ops/pointwise/compare.hpp"
#include "weft/ops/pointwise/map.hpp"
#include "weft/ops/pointwise/select.hpp"
#include "weft/ops/reduce/sum.hpp"

namespace weft::inline WEFT_TARGET {

/// The result of `aminmax`.
template <class X>
struct MinAndMax {
  X min;
  X max;
};

namespace detail {

struct Greatest {
  using Combine = Maximum;
  template <class T, class Limits = std::numeric_limits<T>>
  static constexpr T identity = Limits::has_infinity ? T(-Limits::infinity()) : Limits::lowest();
};

struct Least {
  using Combine = Minimum;
  template <class T, class Limits = std::numeric_limits<T>>
  static constexpr T identity = Limits::has_infinity ? Limits::infinity() : Limits::max();
};

/// Elements that tie for the extremum share its derivative equally. If the extremum is NaN, the
/// elements that are NaN share it.
template <class Reduction>
struct Extremum {
  template <class X>
  auto value(const X& x) const {
    return fold<Reduction, ElementOf<X>>(x, reduced);
  }

  auto pullback(First, const auto& g, const auto& y, const auto& x) const {
    return where(winners(y, x), spread_back(g / ties(y, x), reduced), 0);
  }

  auto pushforward(First, const auto& t, const auto& y, const auto& x) const {
    return sum_over(where(winners(y, x), working(t), 0), reduced) / ties(y, x);
  }

  auto winners(const auto& y, const auto& x) const {
    return x == spread_back(y, reduced) || x != x;
  }

  template <class X>
  auto ties(const auto& y, const X& x) const {
    return sum_over(cast<Working<ElementOf<X>>>(winners(y, x)), reduced);
  }

  Reduced reduced;
};

template <class Reduction>
auto extremum_over(const auto& x, const Reduced& reduced) {
  static_assert(!Complex<ElementOf<decltype(x)>>,
                "weft: complex numbers have no order; take abs()");
  reduced.require_terms();
  return apply_primitive(Extremum<Reduction>{reduced}, x);
}

auto both_extrema(const auto& x, const Reduced& reduced) {
  auto least = extremum_over<Least>(x, reduced);
  return MinAndMax<decltype(least)>{std::move(least), extremum_over<Greatest>(x, reduced)};
}

}  // namespace detail

/// The greatest element along `dims`, or of all; NaN if any is.
WEFT_REDUCTION(amax, extremum_over<Greatest>)
/// The least element along `dims`, or of all; NaN if any is.
WEFT_REDUCTION(amin, extremum_over<Least>)

/// `[min, max]`: `amin` and `amax`.
WEFT_REDUCTION(aminmax, both_extrema)

/// The greatest of all elements; NaN if any is.
auto max(Operand auto&& x) {
  detail::require_fresh("max", WEFT_FORWARD(x));
  return detail::extremum_over<detail::Greatest>(x, {"max", x.shape(), {}, false});
}

/// The least of all elements; NaN if any is.
auto min(Operand auto&& x) {
  detail::require_fresh("min", WEFT_FORWARD(x));
  return detail::extremum_over<detail::Least>(x, {"min", x.shape(), {}, false});
}

}  // namespace weft::inline WEFT_TARGET
