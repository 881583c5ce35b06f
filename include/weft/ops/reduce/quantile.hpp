// Quantiles, which lie on or between the sorted elements.
#pragma once

#include <cmath>
#include <string_view>

#include "weft/ops/pointwise/classify.hpp"
#include "weft/ops/reduce/sort.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `quantile`.
struct QuantileOptions {
  detail::NamedOnly named_only = {};
  Dims dim = {};  ///< by default, all
  bool keepdim = false;
  std::string_view interpolation = "linear";  ///< or "lower", "higher", "midpoint" or "nearest"
};

namespace detail {

/// The position of the quantile `q` among `terms` sorted elements. It is fractional if the quantile
/// lies between two of them.
inline double rank_at(double q, Int terms, std::string_view interpolation) {
  require_between("quantile", "q", q, 0, 1);
  const double rank = q * static_cast<double>(terms - 1);
  const double ranks[] = {rank, std::floor(rank), std::ceil(rank),
                          (std::floor(rank) + std::ceil(rank)) / 2, std::nearbyint(rank)};
  return ranks[choice_of("quantile", "interpolation", interpolation,
                         {"linear", "lower", "higher", "midpoint", "nearest"})];
}

/// `lerp` with a weight below 1, for ends that may be infinite, or further apart than
/// the greatest number.
struct Between : Composed<> {
  static constexpr auto on_numbers(auto low, auto high, auto weight) {
    const auto near = abs(high * 0.5 - low * 0.5) < eighths_of_range<ElementOf<decltype(low)>>(7);
    const auto far = (1 - weight) * low + weight * high;
    return where(weight == 0, low,
                 where(near, lerp(where(near, low, 0), where(near, high, 0), weight), far));
  }
};

}  // namespace detail

/// The value below which the fraction `q` of the elements lies; NaN if any element is. If `q` is a
/// tensor, its dimensions come first in the result.
template <Operand X, class Q>
  requires(Operand<Q> || detail::Scalar<Q>)
auto quantile(X&& x, Q&& q, const QuantileOptions& options = {}) {
  using namespace detail;
  static_assert(kind_of<ElementOf<X>> == Kind::real,
                "weft: a quantile needs real elements; cast<float>() first");
  static_assert(!Tracked<Q>, "weft: a quantile has no derivative in q; detach() it");
  const char* name = "quantile";
  const Reduced reduced(name, x.shape(), options.dim, options.keepdim);
  if (x.numel() == 0) fail(name, "shape ", x.shape(), " has no elements");
  const auto shares = convert_to<Tensor<Deferred<double, X>>>(WEFT_FORWARD(q));
  const auto at_ranks = [&]<class F>(F f) {
    return generate<decltype(f(0.0))>(name, shares.numel(), [&](Int i) {
      return f(rank_at(view_of(shares).begin()[i], reduced.terms, options.interpolation));
    });
  };
  using T = Working<ElementOf<X>>;
  const auto below = at_ranks([](double rank) { return static_cast<Int>(rank); });
  const auto above = at_ranks([](double rank) { return static_cast<Int>(std::ceil(rank)); });
  const auto weight = at_ranks([](double rank) { return static_cast<T>(rank - std::floor(rank)); });

  require_fresh(name, WEFT_FORWARD(x));
  const auto sorted = t(sort(rows_of_terms(attach_to_graph(x), reduced)).values);
  const auto low = index_select(sorted, 0, below);
  const auto between =
      apply_rule(name, Between{}, low, index_select(sorted, 0, above), unsqueeze(weight, 1));
  const auto y = where(isnan(sorted[-1]), sorted[-1], between);
  return view(rounded_like<X>(y), splice(reduced.result, {0, 0}, shares.shape()));
}

auto quantile(Operand auto&& x, auto&& q, detail::Integer auto dim) {
  return quantile(WEFT_FORWARD(x), WEFT_FORWARD(q), {.dim = dim});
}

}  // namespace weft::inline WEFT_TARGET
