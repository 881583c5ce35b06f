// Reading images at real coordinates.
//
// Along one dimension, a coordinate that falls at pixel 2.25 gives two linear *taps*: pixel 2 with
// weight 0.75, and pixel 3 with weight 0.25. A result is the sum over every choice of one tap for
// each dimension, of that pixel times the product of the weights. The weights are computed from the
// grid by ordinary operations, which gives the derivative with respect to the grid.
#pragma once

#include <string_view>
#include <utility>

#include "weft/ops/nn/interpolate.hpp"
#include "weft/ops/pointwise/activation.hpp"
#include "weft/ops/pointwise/division.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `grid_sample`.
struct GridSampleOptions {
  detail::NamedOnly named_only = {};
  std::string_view mode = "bilinear";       ///< or "nearest", or for two dimensions "bicubic"
  std::string_view padding_mode = "zeros";  ///< or "border", or "reflection"
  bool align_corners =
      false;  ///< whether -1 and 1 are the centres of the corner pixels, not their edges
};

/// The options of `affine_grid`.
struct AffineGridOptions {
  detail::NamedOnly named_only = {};
  bool align_corners = false;  ///< as for `grid_sample`
};

namespace detail {

/// Turns the coordinates along one dimension of an image, held in a container `C`, into taps.
template <class C>
class Sampler {
 public:
  struct Tap {
    Tensor<Deferred<Int, C>> pixel;  // or -1, outside the image
    C weight;
  };

  Sampler(const GridSampleOptions& options, Int rank)
      : taps_(1 << choice_of(name, "mode", options.mode, {"nearest", "bilinear", "bicubic"})),
        padding_(choice_of(name, "padding_mode", options.padding_mode,
                           {"zeros", "border", "reflection"})),
        aligned_(options.align_corners) {
    if (taps_ == 4 && rank != 2) fail(name, "mode \"bicubic\" takes images of 2 dimensions");
  }

  Int taps() const { return taps_; }

  void add_taps(Vector<Tap>& taps, const C& normalized, Int size) const {
    const auto last = static_cast<double>(size - 1);
    // Clamping changes no result. Coordinates this large lie outside the image, and are whole
    // periods of its reflection.
    C position = (clamp(normalized, -0x1p60, 0x1p60) * (aligned_ ? last : last + 1) + last) / 2;
    const auto add = [&](const C& pixel, const C& weight) {
      const auto whole = detached(pixel);
      taps.push_back({cast<Int>(where(whole >= 0 && whole <= last, whole, -1)), weight});
    };
    if (taps_ < 4) position = bounded(position, last);
    if (taps_ == 1) return add(round(position), copy_as<C>(ones_like(position)));
    const C below = floor(position);
    const C t = position - below;
    if (taps_ == 2) {
      add(below, 1 - t);
      add(below + 1, t);
      return;
    }
    for (const int k : {-1, 0, 1, 2}) {
      const C distance = (t - k) * (k > 0 ? -1 : 1);
      add(bounded(below + k, last),
          k == 0 || k == 1 ? C(cubic_inside(distance, -0.75)) : C(cubic_outside(distance, -0.75)));
    }
  }

 private:
  static constexpr const char* name = "grid_sample";

  C bounded(C position, double last) const {
    if (padding_ == 0) return position;
    const double low = aligned_ ? 0 : -0.5;
    const double span = last - 2 * low;
    if (padding_ == 2 && span > 0)
      position = span + low - abs(span - fmod(abs(position - low), 2 * span));
    return hardtanh(position, {.min_val = 0, .max_val = last});
  }

  Int taps_;
  int padding_;
  bool aligned_;
};

}  // namespace detail

/// Samples images of [batch, channel, height, width] at the points of a grid of
/// [batch, rows, columns, 2], whose x and y run from -1 to 1 across the image. Volumes work
/// likewise, with three coordinates.
template <Operand X, Operand G>
auto grid_sample(X&& x, G&& grid, const GridSampleOptions& options = {}) {
  using namespace detail;
  using T = Working<RealOf<CommonElement<X, G>>>;
  using Coordinates = ContainerFor<T, G>;
  const char* name = "grid_sample";
  const Int rank = x.dim() - 2;
  if ((rank != 2 && rank != 3) || grid.dim() != x.dim() || grid.size(-1) != rank ||
      grid.size(0) != x.size(0)) {
    fail(name, "a grid of shape ", grid.shape(), " does not fit images of shape ", x.shape());
  }
  const Shape image = spatial_sizes(name, x.shape(), rank);
  const Shape shape = splice(grid.shape(), {rank + 1, rank + 2}, x.size(1));
  const auto pixels =
      flatten(movedim(convert_to<ContainerFor<T, X>>(WEFT_FORWARD(x)), 1, -1), 0, rank);
  const auto points = convert_to<Coordinates>(WEFT_FORWARD(grid));
  const Sampler<Coordinates> sampler(options, rank);
  Vector<typename Sampler<Coordinates>::Tap> taps;
  Int corners = 1;
  for (Int d = 0; d < rank; ++d, corners *= sampler.taps())
    sampler.add_taps(taps, select(points, -1, rank - 1 - d), image[d]);

  auto total = convert_to<ContainerFor<T, X, G>>(filled<T>(name, shape, 0));
  for (Int corner = 0; corner < corners; ++corner) {
    auto row = view(arange<Deferred<Int, X>>(shape[0]), channel_column(shape[0], rank));
    auto weight = copy_as<Coordinates>(T{1});
    for (Int d = 0, rest = corner; d < rank; ++d, rest /= sampler.taps()) {
      const auto& tap = taps.data()[d * sampler.taps() + rest % sampler.taps()];
      row = where(row < 0 || tap.pixel < 0, -1, row * image[d] + tap.pixel);
      weight = weight * tap.weight;
    }
    const auto values = take_from(pixels, {name, pixels.shape(), {0, 1}, clamp_min(row, 0)});
    total = total + where(unsqueeze(row, -1) >= 0, values * unsqueeze(weight, -1), 0);
  }
  return rounded_like<CommonElement<X, G>>(contiguous(movedim(total, -1, 1)));
}

/// The grid for `grid_sample` that maps the points of images of shape `size` by the affine matrices
/// `theta`: [batch, 2, 3], or [batch, 3, 4] for volumes.
template <Operand X>
auto affine_grid(X&& theta, const Shape& size, const AffineGridOptions& options = {}) {
  using namespace detail;
  using T = Working<RealOf<ElementOf<X>>>;
  const char* name = "affine_grid";
  const Int rank = rank_of(size) - 2;
  if ((rank != 2 && rank != 3) || theta.shape() != Shape{size[0], rank, rank + 1})
    fail(name, "matrices of shape ", theta.shape(), " do not fit images of shape ", size);
  const Shape image = spatial_sizes(name, size, rank);
  const auto columns = view(convert_to<ContainerFor<T, X>>(WEFT_FORWARD(theta)),
                            splice({size[0], rank, rank + 1}, {1, 1}, with_rank(Shape{}, rank)));
  auto grid = select(columns, -1, rank);
  for (Int d = 0; d < rank; ++d) {
    const auto pixels = static_cast<double>(image[d]);
    const double reach = image[d] == 1 ? 0 : options.align_corners ? 1 : (pixels - 1) / pixels;
    grid = grid + select(columns, -1, rank - 1 - d) * view(linspace<T>(-reach, reach, image[d]),
                                                           channel_column(image[d], rank - d));
  }
  return rounded_like<X>(std::move(grid));
}

}  // namespace weft::inline WEFT_TARGET
