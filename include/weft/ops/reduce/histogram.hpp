// Counting real numbers in bins. The last bin includes its upper edge, and NaN is in no bin.
#pragma once

#include <algorithm>
#include <utility>

#include "weft/ops/reduce/running.hpp"
#include "weft/ops/reduce/search.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `histc`.
struct HistcOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger bins = 100;
  detail::AnyReal min = 0;  ///< if it equals `max`, both come from the elements
  detail::AnyReal max = 0;
};

/// The options of `histogram`.
struct HistogramOptions {
  detail::NamedOnly named_only = {};
  detail::Reals range =
      {};                ///< the two outer edges; by default, the least and the greatest element
  bool density = false;  ///< whether the result is scaled so that its integral is 1
};

/// The result of `histogram`.
template <class X>
struct Histogram {
  X hist;
  Tensor<detail::ElementOf<X>> bin_edges;  ///< one more than there are bins
};

namespace detail {

template <class X>
auto counted_values(const char* operation, X&& x) {
  static_assert(kind_of<ElementOf<X>> == Kind::real,
                "weft: a histogram needs real elements; see bincount(), or cast<float>() first");
  return flatten(dense_values<Working<ElementOf<X>>>(operation, WEFT_FORWARD(x)));
}

/// Checks the outer edges of `bins`. If they are equal, each moves `margin` away.
inline std::pair<double, double> outer_edges(const char* operation, Int bins, double low,
                                             double high, double margin) {
  if (bins < 1 || bins >= max_elements) fail(operation, "there cannot be ", bins, " bins");
  if (!simd::is_finite(low) || !simd::is_finite(high) || low > high)
    fail(operation, "the range from ", low, " to ", high, " is not finite and ascending");
  return low == high ? std::pair(low - margin, high + margin) : std::pair(low, high);
}

template <class T, class V, class W>
auto histogram_between(const V& values, const V& edges, [[maybe_unused]] const Shape& shape,
                       [[maybe_unused]] W&& weight, bool density) {
  const Int count = edges.numel() - 1;
  if (edges.dim() != 1 || count < 1 || !all(diff(edges) >= 0).item())
    fail("histogram", "the edges, of shape ", edges.shape(),
         ", are no ascending vector of at least 2");
  // What is in none of the bins goes to one before or after them.
  const auto bins =
      eval(where(values == edges[-1], count, searchsorted(edges, values, {.right = true})));
  const auto weights = [&] {
    if constexpr (Absent<W>) {
      return ones<Deferred<double, T>>({});
    } else {
      if (weight.shape() != shape)
        fail("histogram", "weights of shape ", weight.shape(), " do not fit shape ", shape);
      return flatten(convert_to<ContainerFor<double, W>>(WEFT_FORWARD(weight)));
    }
  }();
  auto totals = narrow(binned(bins, weights, count + 2), 0, 1, count);
  if (density) totals = totals / sum(totals) / diff(edges);
  auto hist = clone(as_type<T>(totals));
  return Histogram<decltype(hist)>{std::move(hist), clone(as_type<T>(edges))};
}

}  // namespace detail

/// How many elements lie in each of `bins` equal parts of the range from `min` to `max`.
template <Operand X>
Tensor<detail::ElementOf<X>> histc(X&& x, const HistcOptions& options = {}) {
  using namespace detail;
  using T = Working<ElementOf<X>>;
  const auto values = counted_values("histc", WEFT_FORWARD(x));
  const bool own = options.min == options.max && values.numel() > 0;
  const Int bins = options.bins;
  const auto [first, last] =
      outer_edges("histc", bins, own ? amin(values).item() : options.min.value,
                  own ? amax(values).item() : options.max.value, 1);
  // The formula is PyTorch's, so that a number on an edge goes to the same bin. The unit is a power
  // of 2, and only keeps it from overflowing.
  const double unit = unit_for(std::max(std::abs(first), std::abs(last)));
  const auto scaled = [&](double number) { return static_cast<T>(number / unit); };
  const T low = scaled(first);
  const T high = scaled(last);
  Tensor<Deferred<Int, X>> counts = filled<Int>("histc", bins, 0);
  for (const T value : view_of(values)) {
    if (simd::is_nan(value) || value < static_cast<T>(first) || value > static_cast<T>(last))
      continue;
    const T at = std::clamp(scaled(value), low, high);
    const Int bin =
        low == high ? bins / 2 : static_cast<Int>((at - low) * static_cast<T>(bins) / (high - low));
    ++data_of(counts)[std::min(bin, bins - 1)];
  }
  return counts;
}

auto histc(Operand auto&& x, detail::Integer auto bins, double min = 0, double max = 0) {
  return histc(WEFT_FORWARD(x), {.bins = bins, .min = min, .max = max});
}

/// `[hist, bin_edges]`: the number of elements in each bin, or the sum of their `weight`. `bins` is
/// how many equal ones there are, or a vector of their edges.
template <Operand X, class B, detail::OptionalOperand W>
  requires(Operand<B> || detail::Integer<std::remove_cvref_t<B>>)
auto histogram(X&& x, B&& bins, W&& weight, const HistogramOptions& options = {}) {
  using namespace detail;
  using T = Working<ElementOf<X>>;
  const char* name = "histogram";
  const Shape shape = x.shape();
  const auto values = counted_values(name, WEFT_FORWARD(x));
  const Reals& range = options.range;
  Tensor<T> edges;
  if constexpr (Operand<B>) {
    if (range.count != 0) fail(name, "give the edges or a range, not both");
    edges = dense_values<T>(name, WEFT_FORWARD(bins));
  } else {
    if (range.count != 0 && range.count != 2)
      fail(name, "a range has 2 numbers, not ", range.count);
    std::pair ends(range.count == 0 ? 0 : range.values[0], range.count == 0 ? 1 : range.values[1]);
    if (range.count == 0 && values.numel() > 0) ends = {amin(values).item(), amax(values).item()};
    const Int count = AnyInteger(bins);
    ends = outer_edges(name, count, ends.first, ends.second, 0.5);
    edges = linspace<T>(ends.first, ends.second, count + 1);
  }
  return histogram_between<ElementOf<X>>(values, edges, shape, WEFT_FORWARD(weight),
                                         options.density);
}

template <class B>
  requires(Operand<B> || detail::Integer<std::remove_cvref_t<B>>)
auto histogram(Operand auto&& x, B&& bins, const HistogramOptions& options = {}) {
  return histogram(WEFT_FORWARD(x), WEFT_FORWARD(bins), none, options);
}

auto histogram(Operand auto&& x, const HistogramOptions& options = {}) {
  return histogram(WEFT_FORWARD(x), 100, options);
}

}  // namespace weft::inline WEFT_TARGET
