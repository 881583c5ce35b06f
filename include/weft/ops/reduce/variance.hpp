// Variances, in two passes: the mean, and then the distances from it.
#pragma once

#include <algorithm>
#include <limits>
#include <utility>

#include "weft/ops/pointwise/complex.hpp"
#include "weft/ops/reduce/powers.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `var`, `std`, `var_mean` and `std_mean`.
struct VarOptions {
  detail::NamedOnly named_only = {};
  Dims dim = {};  ///< the dimensions, if they are not given by position
  detail::NumPyName axis = {};
  detail::AnyReal correction = 1;  ///< what is taken from the number of terms before dividing
  detail::NumPyName ddof = {};
  bool keepdim = false;
  detail::NumPyName keepdims = {};
};

/// The result of `var_mean`.
template <class Spread, class Mean>
struct VarAndMean {
  Spread var;
  Mean mean;
};

/// The result of `std_mean`.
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

/// Whether the sums of `terms` squared distances from the `means` are accurate: in range, and
/// either 0 or far above what the rounding of a mean adds to them.
template <class Part, class T>
bool fit_for_variances(const Tensor<Part>& sums, const Tensor<T>& means, Int terms) {
  const Part noise = 16 * std::numeric_limits<Part>::epsilon() * static_cast<Part>(terms);
  const Part* sum = data_of(sums);
  const T* mean = data_of(means);
  bool drowned = false;
  for (Int i = 0, count = sums.numel(); i < count; ++i) {
    const Part size = std::min(greater_part(mean[i]), eighths_of_range<Part>(3));
    drowned |= sum[i] != 0 && sum[i] < noise * size * size;
  }
  return !drowned && fit_for_roots(sums);
}

/// The distances of the terms from their means, held as `values * units` with a unit for each mean.
template <class C>
struct Deviations {
  using Part = PartOf<ElementOf<C>>;

  /// The `means` are rounded, so the distances from them have a small mean of their own, which is
  /// subtracted too. Where a mean exceeds 1 the unit is 4, since a distance may be twice the
  /// greatest finite number.
  Deviations(const C& x, const Tensor<ElementOf<C>>& means, const Reduced& reduced)
      : units(transformed(copy_as<Tensor<Part>>(abs(means)),
                          [](Part size) { return static_cast<Part>(size > 1 ? 4 : 1); })),
        values(centred(x / spread_back(units, reduced) - spread_back(eval(means / units), reduced),
                       reduced)) {}

  static C centred(const C& x, const Reduced& reduced) {
    return x - spread_back(mean_over(x, reduced), reduced);
  }

  /// Changes the units so that the greatest distance is near 1, but by a factor of `limit` at most.
  void rescale(const Reduced& reduced, double limit) {
    const Tensor<Part> step = transformed(units_over(values, reduced), [&](Part unit) {
      return static_cast<Part>(std::clamp<double>(unit, 1 / limit, limit));
    });
    values = eval(values / spread_back(step, reduced));
    units = eval(units * step);
  }

  Tensor<Part> units;
  C values;
};

/// The variances, or their roots, where the fast formula has failed.
template <bool Root, class C>
WEFT_NOINLINE auto careful_spread(const C& x, const Tensor<ElementOf<C>>& means,
                                  const Reduced& reduced, double freedom) {
  Deviations<C> deviations(x, means, reduced);
  if constexpr (Root) {
    return eval(careful_length(deviations.values, reduced, freedom) * deviations.units);
  } else {
    deviations.rescale(reduced, headroom_for(reduced.terms));
    return eval(sum_over(squared_size(deviations.values), reduced) *
                eval(square(deviations.units) / freedom));
  }
}

/// The variance, or with `Root` the standard deviation, and the mean, in a `Result`.
template <template <class, class> class Result, bool Root, class X>
auto moments_over(const X& x, const Reduced& reduced, double correction) {
  static_assert(kind_of<ElementOf<X>> >= Kind::real,
                "weft: a variance needs real elements; cast<float>() first");
  const auto centre = mean_over(working(X(x)), reduced);
  auto total = sum_of_squares(working(X(x)) - spread_back(centre, reduced), reduced);
  const double freedom = std::max(static_cast<double>(reduced.terms) - correction, 0.0);
  if (!fit_for_variances(detached(total), detached(centre), reduced.terms)) {
    using C = std::remove_const_t<decltype(centre)>;
    total = careful_spread<Root>(convert_to<C>(X(x)), detached(centre), reduced, freedom);
  } else if constexpr (Root) {
    total = apply_rule("std", Length{}, total / freedom);
  } else {
    total = total / freedom;
  }
  auto spread = rounded_like<X>(std::move(total));
  auto mean = rounded_like<X>(centre);
  return Result<decltype(spread), decltype(mean)>{std::move(spread), std::move(mean)};
}

auto var_over(const auto& x, const Reduced& reduced, double correction) {
  return moments_over<VarAndMean, false>(x, reduced, correction);
}

auto std_over(const auto& x, const Reduced& reduced, double correction) {
  return moments_over<StdAndMean, true>(x, reduced, correction);
}

}  // namespace detail

/// The variance over `dims`, or of all elements.
WEFT_REDUCTION_WITH(var, VarOptions, var_over(operand, reduced, options.correction).var)

/// The standard deviation, with slope 0 at 0. Write `weft::std(x)`, since `std` alone also
/// names the namespace.
WEFT_REDUCTION_WITH(std, VarOptions, std_over(operand, reduced, options.correction).std)

/// `[var, mean]`: the variance and the mean over `dims`, or of all elements.
WEFT_REDUCTION_WITH(var_mean, VarOptions, var_over(operand, reduced, options.correction))

/// `[std, mean]`: the standard deviation and the mean over `dims`, or of all elements.
WEFT_REDUCTION_WITH(std_mean, VarOptions, std_over(operand, reduced, options.correction))

}  // namespace weft::inline WEFT_TARGET
