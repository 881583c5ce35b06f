// Variances, in two passes: the mean, and then the distances from it.
#pragma once

#include <algorithm>
#include <utility>

#include "weft/ops/pointwise/complex.hpp"
#include "weft/ops/reduce/sum.hpp"

namespace weft::inline WEFT_TARGET {

struct VarOptions {
  detail::NamedOnly named_only = {};
  Dims dim = {};  ///< the dimensions, if they are not given by position
  detail::NumPyName axis = {};
  detail::AnyReal correction = 1;  ///< what is taken from the number of terms before dividing
  detail::NumPyName ddof = {};
  bool keepdim = false;
  detail::NumPyName keepdims = {};
};

template <class Spread, class Mean>
struct VarAndMean {
  Spread var;
  Mean mean;
};

template <class Spread, class Mean>
struct StdAndMean {
  Spread std;
  Mean mean;
};

namespace detail {

/// |x|^2, with no root taken.
template <class X>
WEFT_INLINE constexpr auto squared_size(const X& x) {
  if constexpr (Complex<ElementOf<X>>) {
    return square(real(X(x))) + square(imag(X(x)));
  } else {
    return square(X(x));
  }
}

/// `finish` of the variance, and the mean, as a `Result`.
template <template <class, class> class Result, class X>
auto moments_over(const X& x, const Reduced& reduced, double correction, const auto& finish) {
  static_assert(kind_of<ElementOf<X>> >= Kind::real,
                "weft: a variance needs real elements; cast<float>() first");
  const auto centre = mean_over(working(X(x)), reduced);
  const auto total = sum_over(squared_size(working(X(x)) - spread_back(centre, reduced)), reduced);
  const double freedom = std::max(static_cast<double>(reduced.terms) - correction, 0.0);
  auto spread = rounded_like<X>(finish(total / freedom));
  auto mean = rounded_like<X>(centre);
  return Result<decltype(spread), decltype(mean)>{std::move(spread), std::move(mean)};
}

auto var_over(const auto& x, const Reduced& reduced, double correction) {
  return moments_over<VarAndMean>(x, reduced, correction, [](auto variance) { return variance; });
}

auto std_over(const auto& x, const Reduced& reduced, double correction) {
  return moments_over<StdAndMean>(x, reduced, correction, [](auto variance) {
    return apply_rule("std", Length{}, std::move(variance));
  });
}

}  // namespace detail

/// The variance over `dims`, or of all elements.
WEFT_REDUCTION_WITH(var, VarOptions, var_over(operand, reduced, options.correction).var)

/// Its root, with slope 0 at 0. Write `weft::std(x)`, since the name alone is also the namespace's.
WEFT_REDUCTION_WITH(std, VarOptions, std_over(operand, reduced, options.correction).std)

/// `[var, mean]`.
WEFT_REDUCTION_WITH(var_mean, VarOptions, var_over(operand, reduced, options.correction))

/// `[std, mean]`.
WEFT_REDUCTION_WITH(std_mean, VarOptions, std_over(operand, reduced, options.correction))

}  // namespace weft::inline WEFT_TARGET
