// Weighted sums of the slices along one dimension.
//
// Average pooling of [a, b, c, d] by windows of 2 is the list of taps
//
//     to 0 from 0 by 0.5,   to 0 from 1 by 0.5,   to 1 from 2 by 0.5,   to 1 from 3 by 0.5,
//
// which is a sparse matrix. The pullback is its transpose: the same taps, with `to` and `from`
// exchanged. Average pooling and interpolation are separable, so each is one such list for
// every spatial dimension.
#pragma once

#include <utility>

#include "weft/expr/primitive.hpp"
#include "weft/kernels/strips.hpp"
#include "weft/ops/containers.hpp"

namespace weft::detail {

/// One term: `weight` times slice `from` of the source is added to slice `to` of the result.
struct Tap {
  Int to;
  Int from;
  double weight;
};

template <class T>
struct Resample : LinearPrimitive {
  Resample(const char* name, const Shape& source, Int d, Int count)
      : operation(name), dim(d), from_size(source[d]), to_size(count) {
    Layout::dense(name, splice(source, {d, d + 1}, count));
    taps.reserve(static_cast<std::size_t>(count));
  }

  /// A tap of weight 0 is left out, since it would turn an infinity in the source into NaN.
  void add(Int to, Int from, double weight) {
    if (weight != 0) taps.push_back({to, from, weight});
  }

  Tensor<T> value(const auto& x) const {
    return apply(dense_values<T>(operation, x), &Tap::to, &Tap::from, to_size);
  }
  Tensor<T> pullback(First, const Tensor<T>& g) const {
    return apply(g, &Tap::from, &Tap::to, from_size);
  }

  /// Terms are added one by one, so long sums are taken in `double`. In `float` their error would
  /// grow, and small terms would at last be lost altogether.
  Tensor<T> apply(const Tensor<T>& x, Int Tap::* target, Int Tap::* source, Int count) const {
    if (std::ssize(taps) / 256 <= count) return add_up<T>(x, target, source, count);
    return add_up<Promoted<T, double>>(x, target, source, count);
  }

  template <class Total>
  Tensor<Total> add_up(const Tensor<T>& x, Int Tap::* target, Int Tap::* source, Int count) const {
    const SplitShape around(x.shape(), dim);
    Tensor<Total> y = filled<Total>(operation, splice(x.shape(), {dim, dim + 1}, count), 0);
    const Int width = around.width;
    const auto add_strip = [&](Range blocks, Range columns) {
      for (Int o = blocks.begin; o < blocks.end; ++o) {
        add_taps(data_of(x) + o * around.size * width + columns.begin,
                 data_of(y) + o * count * width + columns.begin, width, columns.size(), target,
                 source);
      }
    };
    around.for_each_strip(around.outer * std::ssize(taps) * width, add_strip);
    return y;
  }

  /// Slices lie `pitch` apart, and the first `width` elements of each are used.
  template <class Total>
  WEFT_NOINLINE void add_taps(const T* __restrict in, Total* __restrict out, Int pitch, Int width,
                              Int Tap::* target, Int Tap::* source) const {
    if (pitch == 1) {
      for (const auto& tap : taps)
        out[tap.*target] += static_cast<PartOf<Total>>(tap.weight) * Total{in[tap.*source]};
      return;
    }
    for (const auto& tap : taps) {
      const auto weight = static_cast<PartOf<Total>>(tap.weight);
      for (Int c = 0; c < width; ++c)
        out[tap.*target * pitch + c] += weight * Total{in[tap.*source * pitch + c]};
    }
  }

  const char* operation;
  Int dim;
  Int from_size;
  Int to_size;
  Vector<Deferred<Tap, T>> taps;
};

/// Resamples the last dimensions of `x` to `sizes`. `weigh(d, i, add)` calls `add(from, weight)`
/// for each term of slice `i` along the `d`th of them.
template <class T, class X>
auto resampled(const char* operation, X&& x, const Shape& sizes, const auto& weigh) {
  auto y = convert_to<ContainerFor<T, X>>(WEFT_FORWARD(x));
  const Int first = y.dim() - rank_of(sizes);
  // The pass along the last dimension is not vectorized, so it runs when the tensor is smallest:
  // first if the image grows, and last if it shrinks.
  const bool grows =
      Layout::dense(operation, splice(y.shape(), {first, y.dim()}, sizes)).numel() > y.numel();
  for (Int step = 0; step < rank_of(sizes); ++step) {
    const Int d = grows ? rank_of(sizes) - 1 - step : step;
    Resample<T> resample(operation, y.shape(), first + d, sizes[d]);
    for (Int i = 0; i < sizes[d]; ++i)
      weigh(d, i, [&](Int from, double weight) { resample.add(i, from, weight); });
    y = apply_primitive(resample, y);
  }
  return y;
}

}  // namespace weft::detail
