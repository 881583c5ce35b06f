// Reductions that leave out the elements that are NaN.
#pragma once

#include <concepts>
#include <utility>

#include "weft/ops/reduce/sort.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class X>
auto nansum_over(const X& x, const Reduced& reduced) {
  if constexpr (std::integral<ElementOf<X>>) {
    return sum_over(x, reduced);
  } else {
    return sum_over(where(isnan(X(x)), 0, X(x)), reduced);
  }
}

template <class X>
auto nanmean_over(const X& x, const Reduced& reduced) {
  static_assert(kind_of<ElementOf<X>> >= Kind::real,
                "weft: nanmean() needs real elements; cast<float>() first");
  const auto terms = working(as_container(reduced.operation, X(x)));
  const auto counts =
      eval(cast<PartOf<ElementOf<decltype(terms)>>>(sum_over(!isnan(terms), reduced)));
  const auto mean_times = [&](double scale) {
    return eval(sum_over(where(isnan(terms), 0, terms * scale), reduced) / counts);
  };
  auto y = mean_times(1);
  // A sum may have overflowed, although the mean does not.
  if (!all_finite(detached(y))) {
    const double headroom = headroom_for(reduced.terms);
    y = where(isfinite(y), y, mean_times(1 / headroom) * headroom);
  }
  return rounded_like<X>(std::move(y));
}

auto middle_number(auto&& x, const Reduced& reduced) {
  return pick_terms(WEFT_FORWARD(x), reduced, [&](const auto& rows) -> Tensor<Int> {
    // NaN ranks last, so the middle number is in the first half.
    const auto ranked =
        ranked_columns(reduced.operation, rows, {0, (reduced.terms + 1) / 2}, false);
    const auto numbers = sum(!isnan(rows), 1, {.keepdim = true});
    return weft::gather(ranked, 1, clamp_min(numbers - 1, 0) >> 1);
  });
}

}  // namespace detail

/// `sum`, in which NaN counts as 0.
WEFT_REDUCTION(nansum, nansum_over)

/// The mean of the elements that are not NaN. If there are none, it is NaN.
WEFT_REDUCTION(nanmean, nanmean_over)

/// `[values, indices]` of the `median` of the elements along `dim` that are not NaN.
WEFT_PICK(nanmedian, middle_number(WEFT_FORWARD(x), reduced))

#undef WEFT_PICK

/// The median of all elements that are not NaN.
auto nanmedian(Operand auto&& x) {
  if (x.numel() == 0) return median(WEFT_FORWARD(x));
  return detail::middle_number(WEFT_FORWARD(x), {"nanmedian", x.shape(), {}, false}).values;
}

}  // namespace weft::inline WEFT_TARGET
