// The greatest element, the mean or a norm of each window of an image.
//
// Pooling is separable, so it runs along one dimension at a time. `max_pool2d(x, 2)` does
//
//     1 5 2 0
//     3 4 8 6   -- down -->   3 5 8 6   -- across -->   5 8
//
// `windows(d, i)` gives the start, count and step of the `i`th window along dimension `d`, clipped
// to the image. Sliding and adaptive pooling differ only in that function. Maxima carry their
// positions along when those are asked for, and the derivative is a `gather` at those positions.
// Means are weighted sums, which resample.hpp computes.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "weft/ops/index/gather.hpp"
#include "weft/ops/nn/arguments.hpp"
#include "weft/ops/nn/resample.hpp"
#include "weft/ops/nn/scaling.hpp"
#include "weft/ops/reduce/arg.hpp"
#include "weft/ops/reduce/norm.hpp"
#include "weft/ops/shape/join.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `max_pool1d` to `max_pool3d`, with or without indices.
struct MaxPoolOptions {
  detail::NamedOnly named_only = {};
  Shape kernel_size = {};  ///< if it is not given by position
  Shape stride = {};       ///< by default, the kernel's size
  Shape padding = 0;
  Shape dilation = 1;
  bool ceil_mode = false;  ///< whether a last window may overhang
};

/// The options of `avg_pool1d`, `avg_pool2d` and `avg_pool3d`.
struct AvgPoolOptions {
  detail::NamedOnly named_only = {};
  Shape kernel_size = {};  ///< if it is not given by position
  Shape stride = {};
  Shape padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;
  detail::OptionalInteger divisor_override = none;
};

/// The options of `lp_pool1d`, `lp_pool2d` and `lp_pool3d`.
struct LpPoolOptions {
  detail::NamedOnly named_only = {};
  Shape kernel_size = {};  ///< if it is not given by position
  Shape stride = {};
  bool ceil_mode = false;
};

/// The options of `roi_pool`.
struct RoiPoolOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal spatial_scale = 1;  ///< from the boxes' coordinates to the image's
};

namespace detail {

/// Windows of one size, a stride apart. `windows(d, i)` is the part of the image that the `i`th
/// window along dimension `d` covers.
struct SlidingWindows {
  SlidingWindows(const char* operation, Int rank, const Shape& x, const Shape& kernel,
                 const MaxPoolOptions& options)
      : window(operation, rank, kernel, options.stride.empty() ? kernel : options.stride,
               options.padding, options.dilation),
        image(spatial_sizes(operation, x, rank)),
        counts(window.places(image, options.ceil_mode)) {
    for (Int d = 0; d < rank; ++d) {
      if (2 * window.before[d] > window.kernel[d])
        fail(operation, "padding ", window.before, " is more than half the kernel ", window.kernel);
    }
  }

  /// For a window whose padding may differ from side to side, at so many `places`.
  SlidingWindows(const SlidingWindow& given, const Shape& sizes, const Shape& places)
      : window(given), image(sizes), counts(places) {}

  Selection operator()(Int d, Int i) const {
    const Int gap = window.dilation[d];
    const Int origin = i * window.stride[d] - window.before[d];
    const auto taps_before = [&](Int end) {
      return std::clamp<Int>((end - origin + gap - 1) / gap, 0, window.kernel[d]);
    };
    const Int count = taps_before(image[d]) - taps_before(0);
    if (count == 0)
      fail(window.operation, "with dilation ", window.dilation, ", a window meets only padding");
    return {origin + taps_before(0) * gap, count, gap};
  }

  /// The size of the `i`th window along `d`, counting the padding that it covers.
  Int padded_size(Int d, Int i) const {
    const Int room = window.before[d] + image[d] + window.after[d] - i * window.stride[d];
    return std::min(window.kernel[d], (room - 1) / window.dilation[d] + 1);
  }

  SlidingWindow window;
  Shape image;
  Shape counts;
};

/// The `i`th of `count` windows that divide `size` elements as evenly as whole ones can.
constexpr Selection share_of(Int size, Int count, Int i) {
  const auto below = [&](Int n, Int round) {
    return size / count * n + (size % count * n + round) / count;
  };
  return {below(i, 0), below(i + 1, count - 1) - below(i, 0), 1};
}

struct AdaptiveWindows {
  AdaptiveWindows(const char* operation, Int rank, const Shape& x, const Shape& sizes)
      : image(spatial_sizes(operation, x, rank)),
        counts(for_each_dim(operation, "output size", sizes, rank, 0)) {}

  Selection operator()(Int d, Int i) const { return share_of(image[d], counts[d], i); }

  Shape image;
  Shape counts;
};

/// Replaces `best` by the maximum of each window along `dim`, or by the window's last NaN. With
/// `Tracks`, the position of each maximum is kept too, and a tie goes to the earlier position.
template <bool Tracks, class T>
void pool_along(const char* operation, ValuesAndIndices<Tensor<T>>& best, Int dim, Int count,
                const auto& window_at) {
  const SplitShape around(best.values.shape(), dim);
  const Shape shape = splice(best.values.shape(), {dim, dim + 1}, count);
  const ValuesAndIndices<Tensor<T>> source =
      std::exchange(best, {allocate_tensor<T>(operation, shape),
                           Tracks ? allocate_tensor<Int>(operation, shape) : Tensor<Int>()});
  if (best.values.numel() == 0) return;
  Scratch<4096> scratch;
  auto* windows = scratch.take<Selection>(count);
  for (Int i = 0; i < count; ++i) windows[i] = window_at(i);

  const T* values = data_of(source.values);
  const Int* positions = data_of(source.indices);
  T* out = data_of(best.values);
  Int* found = data_of(best.indices);
  const auto run = [=](Range some, auto width) {
    for (Int o = some.begin / count, to = some.begin * width; o * count < some.end; ++o) {
      const Int end = std::min(count, some.end - o * count);
      for (Int i = std::max<Int>(some.begin - o * count, 0); i < end; ++i, to += width) {
        const Selection window = windows[i];
        Int from = (o * around.size + window.start) * width;
        for (Int c = 0; c < width; ++c) out[to + c] = values[from + c];
        for (Int c = 0; Tracks && c < width; ++c) found[to + c] = positions[from + c];
        for (Int left = window.count - 1; left > 0; --left) {
          from += window.step * width;
          for (Int c = 0; c < width; ++c) {
            const T x = values[from + c];
            const T top = out[to + c];
            if constexpr (Tracks) {
              const bool wins =
                  (x > top) | (x != x) | ((x == top) & (positions[from + c] < found[to + c]));
              found[to + c] = wins ? positions[from + c] : found[to + c];
            }
            const T greater = x > top ? x : top;
            out[to + c] = x != x ? x : greater;
          }
        }
      }
    }
  };
  parallel_for(around.outer * count, source.values.numel(), [&](Range some) {
    around.width == 1 ? run(some, std::integral_constant<Int, 1>{}) : run(some, around.width);
  });
}

/// `[values, indices]` of the maxima, where an index counts within one channel. The indices may be
/// left out unless `Tracks` is set.
template <bool Tracks, class X>
auto pool_maxima(const char* operation, X&& x, const Shape& counts, const auto& windows) {
  using T = ElementOf<X>;
  static_assert(!Complex<T>, "weft: complex numbers have no order; take abs()");
  const auto whole = as_container(operation, WEFT_FORWARD(x));
  const Int first = whole.dim() - rank_of(counts);
  ValuesAndIndices<Tensor<T>> best{dense_values<T>(operation, whole), {}};
  const Shape image = splice(whole.shape(), {0, first}, {});
  if constexpr (Tracks || Tracked<X>) {
    best.indices =
        clone(expand(view(arange<Deferred<Int, X>>(Layout::dense(operation, image).numel()), image),
                     whole.shape()));
  }
  for (Int d = 0; d < rank_of(counts); ++d) {
    pool_along<Tracks || Tracked<X>>(operation, best, first + d, counts[d],
                                     [&](Int i) { return windows(d, i); });
  }
  if constexpr (Tracked<X>) {
    auto values = view(weft::gather(flatten(whole, first), -1, flatten(best.indices, first)),
                       best.indices.shape());
    return ValuesAndIndices<decltype(values)>{std::move(values), std::move(best.indices)};
  } else {
    return best;
  }
}

/// The sum of each window, divided by the product of `divisor(d, i, window)` over the dimensions.
template <class X>
auto pool_means(const char* operation, X&& x, const auto& windows, const auto& divisor) {
  const auto weigh = [&](Int d, Int i, const auto& add) {
    const Selection window = windows(d, i);
    const double weight = 1 / static_cast<double>(divisor(d, i, window));
    for (Int k = 0; k < window.count; ++k) add(window.start + k, weight);
  };
  return rounded_like<X>(
      resampled<Working<RealOf<ElementOf<X>>>>(operation, WEFT_FORWARD(x), windows.counts, weigh));
}

auto sliding_means(const char* operation, Int rank, auto&& x, const Shape& kernel,
                   const AvgPoolOptions& options) {
  const SlidingWindows windows(
      operation, rank, x.shape(), kernel,
      {.stride = options.stride, .padding = options.padding, .ceil_mode = options.ceil_mode});
  if (options.divisor_override && *options.divisor_override == 0)
    fail(operation, "the divisor cannot be 0");
  return pool_means(operation, WEFT_FORWARD(x), windows,
                    [&](Int d, Int i, Selection window) -> Int {
                      if (options.divisor_override)
                        return d == 0 ? options.divisor_override->value : 1;
                      return options.count_include_pad ? windows.padded_size(d, i) : window.count;
                    });
}

auto adaptive_means(const char* operation, Int rank, auto&& x, const Shape& sizes) {
  const AdaptiveWindows windows(operation, rank, x.shape(), sizes);
  return pool_means(operation, WEFT_FORWARD(x), windows,
                    [](Int /*d*/, Int /*i*/, Selection window) { return window.count; });
}

/// The p-norm of each window, for values whose powers would leave the range: each window is first
/// divided by its dominant element. A window that overhangs the image counts as a full one with the
/// same mean power.
template <class X>
auto scaled_norms(const char* operation, const X& x, double p, const SlidingWindows& windows) {
  using T = PartOf<ElementOf<X>>;
  auto terms = convert_to<ContainerFor<ElementOf<X>, X>>(x);
  const Int first = terms.dim() - windows.window.rank();
  Tensor<T> weight = ones<T>({});
  Dims taps;
  for (Int d = 0; d < windows.window.rank(); ++d) {
    const Int kernel = windows.window.kernel[d];
    const Shape shape{windows.counts[d], std::min(kernel, windows.image[d])};
    const auto for_each_tap = [&]<class U>(U /*type*/, const auto& f) {
      return generate<U>(operation, shape[0] * shape[1],
                         [&](Int i) { return f(windows(d, i / shape[1]), i % shape[1]); });
    };
    const auto positions = for_each_tap(Int{}, [](Selection window, Int k) {
      return window.start + std::min(k, window.count - 1);
    });
    const auto shares = for_each_tap(T{}, [&](Selection window, Int k) {
      return k < window.count ? static_cast<T>(kernel) / static_cast<T>(window.count) : 0;
    });
    terms = unflatten(index_select(terms, first + 2 * d, positions), first + 2 * d, shape);
    weight = unsqueeze(unsqueeze(weight, -1), -1) * view(shares, shape);
    taps.push_back(first + 2 * d + 1);
  }
  const auto sizes = abs(detached(terms));
  Tensor<T> peak =
      p > 0 ? amax(sizes, taps, {.keepdim = true}) : amin(sizes, taps, {.keepdim = true});
  peak = where(peak > 0 && isfinite(peak), peak, 1);
  const auto total = sum(where(weight > 0, weight * pow(terms / peak, p), 0), taps);
  return eval(apply_rule(operation, SizePower{}, total, 1 / p) * view(peak, total.shape()));
}

template <class X>
auto sliding_norms(const char* operation, Int rank, X&& x, double p, const Shape& kernel,
                   const LpPoolOptions& options) {
  if (!(simd::is_finite(p) && p != 0)) fail(operation, "p cannot be ", p);
  const auto whole = working(as_container(operation, WEFT_FORWARD(x)));
  if (powers_leave_range(whole, p, true)) {
    const SlidingWindows windows(operation, rank, whole.shape(), kernel,
                                 {.stride = options.stride, .ceil_mode = options.ceil_mode});
    return rounded_like<X>(scaled_norms(operation, whole, p, windows));
  }
  const auto means = sliding_means(operation, rank, pow(whole, p), kernel,
                                   {.stride = options.stride, .ceil_mode = options.ceil_mode});
  const Int volume =
      Layout::dense(operation, for_each_dim(operation, "kernel size", kernel, rank, 1)).numel();
  return rounded_like<X>(apply_rule(operation, SizePower{}, means * volume, 1 / p));
}

inline Dims image_dims(const char* operation, const Shape& shape) {
  if (shape.size() < 3) fail(operation, "shape ", shape, " is not [batch, channel, ...]");
  return dims_between(2, rank_of(shape));
}

inline Shape kernel_of(const char* operation, const Shape& positional, const Shape& named) {
  if (!positional.empty() && !named.empty()) fail(operation, "kernel_size is given twice");
  return named.empty() ? positional : named;
}

}  // namespace detail

// The kernel's type is a template parameter because, for a `Shape` parameter, GCC 12 would read
// `{.stride = 2}` as a kernel size of 2.
#define WEFT_KERNEL_TYPE template <std::convertible_to<Shape> K = detail::IntegerList>
#define WEFT_KERNEL_SIZE(name, n) detail::kernel_of(#name #n "d", kernel_size, options.kernel_size)
#define WEFT_KERNEL_BY_NAME(name, Options)              \
  auto name(Operand auto&& x, const Options& options) { \
    return name(WEFT_FORWARD(x), Shape(), options);     \
  }
#define WEFT_MAX_POOL(head, name, Windows, parameters, arguments)                              \
  head auto name(Operand auto&& x, WEFT_UNWRAP parameters) {                                   \
    const detail::Windows windows(#name, WEFT_UNWRAP arguments);                               \
    return detail::pool_maxima<false>(#name, WEFT_FORWARD(x), windows.counts, windows).values; \
  }                                                                                            \
  head auto name##_with_indices(Operand auto&& x, WEFT_UNWRAP parameters) {                    \
    const detail::Windows windows(#name, WEFT_UNWRAP arguments);                               \
    return detail::pool_maxima<true>(#name, WEFT_FORWARD(x), windows.counts, windows);         \
  }
#define WEFT_POOLS(n)                                                                           \
  WEFT_MAX_POOL(WEFT_KERNEL_TYPE, max_pool##n##d, SlidingWindows,                               \
                (const K& kernel_size, const MaxPoolOptions& options = {}),                     \
                (n, x.shape(), WEFT_KERNEL_SIZE(max_pool, n), options))                         \
  WEFT_MAX_POOL(, adaptive_max_pool##n##d, AdaptiveWindows, (const Shape& output_size),         \
                (n, x.shape(), output_size))                                                    \
  WEFT_KERNEL_TYPE auto avg_pool##n##d(Operand auto&& x, const K& kernel_size,                  \
                                       const AvgPoolOptions& options = {}) {                    \
    return detail::sliding_means("avg_pool" #n "d", n, WEFT_FORWARD(x),                         \
                                 WEFT_KERNEL_SIZE(avg_pool, n), options);                       \
  }                                                                                             \
  auto adaptive_avg_pool##n##d(Operand auto&& x, const Shape& output_size) {                    \
    return detail::adaptive_means("adaptive_avg_pool" #n "d", n, WEFT_FORWARD(x), output_size); \
  }                                                                                             \
  WEFT_KERNEL_TYPE auto lp_pool##n##d(Operand auto&& x, double p, const K& kernel_size,         \
                                      const LpPoolOptions& options = {}) {                      \
    return detail::sliding_norms("lp_pool" #n "d", n, WEFT_FORWARD(x), p,                       \
                                 WEFT_KERNEL_SIZE(lp_pool, n), options);                        \
  }                                                                                             \
  WEFT_KERNEL_BY_NAME(max_pool##n##d, MaxPoolOptions)                                           \
  WEFT_KERNEL_BY_NAME(max_pool##n##d_with_indices, MaxPoolOptions)                              \
  WEFT_KERNEL_BY_NAME(avg_pool##n##d, AvgPoolOptions)                                           \
  auto lp_pool##n##d(Operand auto&& x, double p, const LpPoolOptions& options) {                \
    return lp_pool##n##d(WEFT_FORWARD(x), p, Shape(), options);                                 \
  }

/// Pooling of [batch, channel, length] or [channel, length], by windows of a given size or, in the
/// adaptive forms, to a given size. The `_with_indices` forms give `[values, indices]`, where an
/// index counts within one channel.
WEFT_POOLS(1)
/// The same kinds of pooling as in one dimension, over the height and width of images.
WEFT_POOLS(2)
/// The same kinds of pooling as in one dimension, over the depth, height and width of volumes.
WEFT_POOLS(3)

#undef WEFT_POOLS
#undef WEFT_MAX_POOL
#undef WEFT_KERNEL_BY_NAME
#undef WEFT_KERNEL_SIZE
#undef WEFT_KERNEL_TYPE

/// The mean of each channel of [batch, channel, ...]. The pooled dimensions stay, with size 1.
auto global_avg_pool(Operand auto&& x) {
  return mean(WEFT_FORWARD(x), detail::image_dims("global_avg_pool", x.shape()), {.keepdim = true});
}

/// The maximum of each channel, in the shape that `global_avg_pool` gives.
auto global_max_pool(Operand auto&& x) {
  return amax(WEFT_FORWARD(x), detail::image_dims("global_max_pool", x.shape()), {.keepdim = true});
}

/// The p-norm of each channel, in the shape that `global_avg_pool` gives.
auto global_lp_pool(Operand auto&& x, double p = 2) {
  return norm(WEFT_FORWARD(x),
              {.p = p, .dim = detail::image_dims("global_lp_pool", x.shape()), .keepdim = true});
}

/// Adaptive max pooling of boxes, which are rows of (image, x1, y1, x2, y2) with both corners
/// inside. A window that misses the image gives 0.
template <Operand X>
auto roi_pool(X&& x, Operand auto&& boxes, const Shape& output_size,
              const RoiPoolOptions& options = {}) {
  using namespace detail;
  const char* name = "roi_pool";
  const auto images = as_container(name, WEFT_FORWARD(x));
  const auto rows = dense_values<double>(name, WEFT_FORWARD(boxes));
  if (images.dim() != 4 || rows.dim() != 2 || rows.size(1) != 5) {
    fail(name, "shapes ", images.shape(), " and ", rows.shape(),
         " are not a batch of images and rows of 5");
  }
  const AdaptiveWindows whole(name, 2, images.shape(), output_size);
  auto result = uninitialized<ContainerFor<ElementOf<X>, X>>(
      name, {rows.size(0), images.size(1), whole.counts[0], whole.counts[1]});
  for (Int r = 0; r < rows.size(0); ++r) {
    const auto number = [&](Int column, double scale) {
      require_between(name, "a coordinate", view_of(rows)(r, column) * scale, -most_window,
                      most_window);
      return static_cast<Int>(std::round(view_of(rows)(r, column) * scale));
    };
    const auto clipped = [&](Int d, Int i) {
      const Int start = number(2 - d, options.spatial_scale);
      const Selection part = share_of(
          std::max<Int>(number(4 - d, options.spatial_scale) - start + 1, 1), whole.counts[d], i);
      return Range{std::clamp<Int>(start + part.start, 0, whole.image[d]),
                   std::clamp<Int>(start + part.start + part.count, 0, whole.image[d])};
    };
    const auto window = [&](Int d, Int i) {
      return clipped(d, i).size() == 0 ? Selection{0, 1, 1}
                                       : Selection{clipped(d, i).begin, clipped(d, i).size(), 1};
    };
    const auto hits = [&](Int d) {
      return generate<bool>(name, whole.counts[d], [&](Int i) { return clipped(d, i).size() > 0; });
    };
    require_between(name, "the number of an image", view_of(rows)(r, 0), 0,
                    static_cast<double>(images.size(0) - 1));
    const auto pooled = pool_maxima<false>(name, images[number(0, 1)], whole.counts, window).values;
    result[r] = where(unsqueeze(hits(0), 1) && hits(1), pooled, ElementOf<X>{});
  }
  return result;
}

}  // namespace weft::inline WEFT_TARGET
