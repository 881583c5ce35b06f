// Resizing images.
//
// `Interpolation` says which pixels each pixel of the result is made of, along one dimension at a
// time, and resample.hpp does the sums. Doubling [a, b] linearly, result 1 lies at position
// (1 + 0.5) / 2 - 0.5 = 0.25 of the source, and so is 0.75 a + 0.25 b.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <string_view>

#include "weft/ops/nn/pooling.hpp"
#include "weft/ops/pointwise/rounding.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `interpolate`.
struct InterpolateOptions {
  detail::NamedOnly named_only = {};
  Shape size = {};                  ///< the spatial sizes of the result
  detail::Reals scale_factor = {};  ///< in place of `size`: its ratio to that of the image
  std::string_view mode =
      "nearest";  ///< or "nearest-exact", "area", "linear", "bilinear", "trilinear" or "bicubic"
  bool align_corners =
      false;  ///< whether the centres of the corner pixels stay, rather than their edges
  bool recompute_scale_factor = false;  ///< whether the ratio comes from the rounded size
  bool antialias = false;               ///< whether the filter widens when the image shrinks
};

namespace detail {

/// Keys' cubic filter, at a distance of at most 1 and of 1 to 2.
WEFT_INLINE auto cubic_inside(const auto& t, double a) {
  return ((a + 2) * t - (a + 3)) * t * t + 1;
}
WEFT_INLINE auto cubic_outside(const auto& t, double a) { return a * (((t - 5) * t + 8) * t - 4); }

class Interpolation {
 public:
  Interpolation(const Shape& shape, const InterpolateOptions& options)
      : options_(options),
        mode_(static_cast<Mode>(choice_of(
            name, "mode", options.mode,
            {"linear", "bilinear", "trilinear", "bicubic", "nearest", "nearest-exact", "area"}))) {
    const Int rank = rank_of(shape) - 2;
    const Int wanted = mode_ == Mode::bicubic  ? 2
                       : mode_ < Mode::bicubic ? static_cast<Int>(mode_) + 1
                                               : rank;
    if (rank < 1 || rank > 3 || rank != wanted)
      fail(name, "mode \"", options.mode, "\" does not take shape ", shape);
    if (mode_ > Mode::bicubic && (options.align_corners || options.antialias)) {
      fail(name, "mode \"", options.mode, "\" takes neither align_corners nor antialias");
    }
    const Reals& factors = options.scale_factor;
    if (options.size.empty() == (factors.count == 0))
      fail(name, "give either size or scale_factor");
    if (factors.count > 1 && factors.count != rank)
      fail(name, factors.count, " scale factors do not fit shape ", shape);
    image_ = spatial_sizes(name, shape, rank);
    sizes_ = options.size;
    for (Int d = 0; factors.count > 0 && d < rank; ++d) {
      const double size = static_cast<double>(image_[d]) * factor(d);
      require_between(name, "the scaled size", size, 1, most_window);
      sizes_.push_back(static_cast<Int>(size));
    }
    sizes_ = for_each_dim(name, "size", sizes_, rank, 1);
  }

  const Shape& sizes() const { return sizes_; }

  void operator()(Int d, Int i, const auto& add) const {
    const Int last = image_[d] - 1;
    const auto at = static_cast<double>(i);
    if (mode_ == Mode::area) {
      const Selection window = share_of(image_[d], sizes_[d], i);
      for (Int k = 0; k < window.count; ++k)
        add(window.start + k, 1 / static_cast<double>(window.count));
    } else if (mode_ > Mode::bicubic) {
      // This is computed in float, as in PyTorch, since the rounding decides which pixel is chosen.
      const float source =
          static_cast<float>(mode_ == Mode::nearest ? at : at + 0.5) * static_cast<float>(ratio(d));
      add(std::min(static_cast<Int>(source), last), 1);
    } else if (options_.antialias) {
      const double spread = std::max(ratio(d), 1.0);
      const double centre = ratio(d) * (at + 0.5);
      const Int begin = std::max<Int>(std::llround(centre - radius() * spread), 0);
      const Int end = std::min<Int>(std::llround(centre + radius() * spread), image_[d]);
      const auto weight = [&](Int k) {
        return filter((static_cast<double>(k) + 0.5 - centre) / spread, -0.5);
      };
      double total = 0;
      for (Int k = begin; k < end; ++k) total += weight(k);
      for (Int k = begin; k < end; ++k) add(k, weight(k) / total);
    } else if (mode_ != Mode::bicubic && sizes_[d] == image_[d]) {
      add(i, 1);
    } else {
      const double source = options_.align_corners ? ratio(d) * at : ratio(d) * (at + 0.5) - 0.5;
      const auto below = static_cast<Int>(std::floor(source));
      for (Int k = below + 1 - radius(); k <= below + radius(); ++k) {
        add(std::clamp<Int>(k, 0, last), filter(source - static_cast<double>(k), -0.75));
      }
    }
  }

 private:
  enum class Mode : std::uint8_t {
    linear,
    bilinear,
    trilinear,
    bicubic,
    nearest,
    nearest_exact,
    area
  };

  static constexpr const char* name = "interpolate";

  int radius() const { return mode_ == Mode::bicubic ? 2 : 1; }
  double factor(Int d) const {
    return options_.scale_factor.values[options_.scale_factor.count > 1 ? d : 0];
  }

  /// How many pixels of the image correspond to one of the result, along dimension `d`.
  double ratio(Int d) const {
    const auto from = static_cast<double>(image_[d]);
    const auto to = static_cast<double>(sizes_[d]);
    if (options_.align_corners) return to > 1 ? (from - 1) / (to - 1) : 0;
    return options_.scale_factor.count > 0 && !options_.recompute_scale_factor ? 1 / factor(d)
                                                                               : from / to;
  }

  double filter(double offset, double a) const {
    const double t = std::abs(offset);
    if (t >= radius()) return 0;
    return radius() == 1 ? 1 - t : t < 1 ? cubic_inside(t, a) : cubic_outside(t, a);
  }

  const InterpolateOptions& options_;
  Mode mode_;
  Shape image_;
  Shape sizes_;
};

}  // namespace detail

/// Resizes the 1 to 3 spatial dimensions of [batch, channel, ...]. Integer results are rounded, and
/// saturate at the ends of their range.
template <Operand X>
auto interpolate(X&& x, const InterpolateOptions& options) {
  using namespace detail;
  using T = ElementOf<X>;
  const Interpolation interpolation(x.shape(), options);
  if constexpr (std::integral<T>) {
    const auto y =
        resampled<double>("interpolate", WEFT_FORWARD(x), interpolation.sizes(), interpolation);
    return eval(
        cast<T>(clamp(round(y), std::numeric_limits<T>::min(), std::numeric_limits<T>::max())));
  } else {
    return rounded_like<X>(resampled<Working<T>>("interpolate", WEFT_FORWARD(x),
                                                 interpolation.sizes(), interpolation));
  }
}

}  // namespace weft::inline WEFT_TARGET
