// Sums of powers and their roots, at any scale.
//
// In `float`, the 2-norm of {3e20, 4e20} overflows in the squares. It equals
// u * sqrt(sum((x / u)^2)) for a constant *unit* u near the greatest element. But the derivative of
// that formula multiplies a cotangent by u and divides it again, which could overflow instead. So
// the rules here change units in the same step that takes the power, and the sum is held in a
// second unit that is as near to u as its range allows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <utility>

#include "weft/kernels/range.hpp"
#include "weft/ops/pointwise/complex.hpp"
#include "weft/ops/pointwise/exponential.hpp"
#include "weft/ops/reduce/extremum.hpp"

namespace weft::detail {

/// x^2, but 0 only if `x` is. So a sum of these tells zeros from numbers whose squares underflow.
struct NonzeroSquare : Square {
  template <class R>
  static R value(R x) {
    constexpr auto least = std::numeric_limits<xsimd::scalar_type_t<R>>::min();
    if constexpr (Scalar<R>) {
      return x * x + simd::minimum(simd::abs(x), least);
    } else {
      return simd::add(simd::multiply(x, x), simd::at_most(simd::abs(x), least));
    }
  }
};

/// The base of rules whose arguments after the first are constant scales, which have no slope.
struct InUnits : RealRule {
  template <std::size_t I>
    requires(I > 0)
  static constexpr bool slope(Wrt<I>, auto... /*values*/) {
    return false;
  }
};

/// to * (x / from)^2.
struct ScaledSquare : InUnits {
  using InUnits::slope;

  static auto value(auto x, auto from, auto to) {
    return simd::multiply(to, Square::value(simd::divide(x, from)));
  }
  static constexpr auto slope(First, auto x, auto from, auto to, auto /*y*/) {
    return 2 * (to / from) * (x / from);
  }
};

/// to * sqrt(x / from), with slope 0 at 0.
struct ScaledRoot : InUnits {
  using InUnits::slope;

  static auto value(auto x, auto from, auto to) {
    return simd::multiply(to, Sqrt::value(simd::divide(x, from)));
  }
  static constexpr auto slope(First, auto x, auto from, auto to, auto /*y*/) {
    return only_where(x != 0, 0.5 * (to / from) / sqrt(where(x != 0, x / from, 1)));
  }
};

/// to * (x / from)^p, with slope 0 at 0.
struct ScaledPower : InUnits {
  using InUnits::slope;

  static auto value(auto x, auto from, auto to, auto p) {
    return simd::multiply(to, simd::pow(simd::divide(x, from), p));
  }
  static constexpr auto slope(First, auto x, auto from, auto to, auto p, auto /*y*/) {
    return only_where(x != 0, p * (to / from) * pow(where(x != 0, x / from, 1), p - 1));
  }
};

/// `f(x)` of a real `x`, or the sum of `f` of each part of a complex one.
template <class X>
auto added_over_parts(const X& x, const auto& f) {
  if constexpr (Complex<ElementOf<X>>) {
    return f(real(X(x))) + f(imag(X(x)));
  } else {
    return f(X(x));
  }
}

/// The sums of |x|^2, by the fast formula. Where they are `fit_for_roots`, they are accurate.
auto sum_of_squares(const auto& x, const Reduced& reduced) {
  const auto squares = [&](auto part) {
    return apply_rule(reduced.operation, NonzeroSquare{}, std::move(part));
  };
  return sum_over(added_over_parts(x, squares), reduced);
}

/// Whether these sums are far enough from both ends of the range for their roots, and for the first
/// two derivatives of those.
bool fit_for_roots(const auto& sums) { return all_moderate(detached(sums), 4); }

/// `f` of each element of a contiguous tensor.
template <class T>
Tensor<T> transformed(const Tensor<T>& x, const auto& f) {
  Tensor<T> y = allocate_tensor<T>("clone", x.shape());
  std::transform(data_of(x), data_of(x) + x.numel(), data_of(y), f);
  return y;
}

/// A power of 2 for each result of the reduction, near the largest real or imaginary part of its
/// terms, or near `least` if that is larger.
template <class X, class T = PartOf<ElementOf<X>>>
Tensor<T> units_over(const X& x, const Reduced& reduced, double least = 0) {
  const auto sizes = []<class V>(const V& values) {
    if constexpr (Complex<ElementOf<X>>) {
      return maximum(abs(real(V(values))), abs(imag(V(values))));
    } else {
      return abs(V(values));
    }
  };
  return transformed(fold<Greatest, T>(sizes(detached(x)), reduced),
                     [&](T peak) { return unit_for(std::max(peak, static_cast<T>(least))); });
}

/// The units in which sums are held, given those of their terms.
template <class T>
Tensor<T> units_of_sums(const Tensor<T>& units) {
  return transformed(units, [](T unit) {
    return std::clamp(unit, eighths_of_range<T>(-5), eighths_of_range<T>(5));
  });
}

/// sqrt(sum(|x|^2) / divisor), at any scale.
template <class X>
auto careful_length(const X& x, const Reduced& reduced, double divisor = 1) {
  using T = PartOf<ElementOf<X>>;
  const Tensor<T> from = units_over(x, reduced);
  const Tensor<T> to = units_of_sums(from);
  const auto squares = [&](auto part) {
    return apply_rule(reduced.operation, ScaledSquare{}, std::move(part),
                      spread_back(from, reduced), spread_back(to, reduced));
  };
  return eval(
      apply_rule(reduced.operation, ScaledRoot{}, sum_over(added_over_parts(x, squares), reduced),
                 transformed(to, [&](T unit) { return unit * static_cast<T>(divisor); }), from));
}

/// sum(sizes^p)^(1 / p), at any scale. The unit is the size whose power is the greatest. For `p`
/// between -1/4 and 1 it is 1, since terms of very different sizes then all contribute.
template <class X>
auto root_of_powers(const X& sizes, const Reduced& reduced, double p) {
  using T = ElementOf<X>;
  const char* name = reduced.operation;
  const Tensor<T> leading = p > 1        ? fold<Greatest, T>(detached(sizes), reduced)
                            : p <= -0.25 ? fold<Least, T>(detached(sizes), reduced)
                                         : filled<T>(name, reduced.result, 1);
  const Tensor<T> from =
      transformed(leading, [](T size) { return simd::is_finite(size) && size > 0 ? size : 1; });
  const Tensor<T> to = units_of_sums(from);
  const auto powers = apply_rule(name, ScaledPower{}, X(sizes), spread_back(from, reduced),
                                 spread_back(to, reduced), p);
  return eval(apply_rule(name, ScaledPower{}, sum_over(powers, reduced), to, from, 1 / p));
}

}  // namespace weft::detail
