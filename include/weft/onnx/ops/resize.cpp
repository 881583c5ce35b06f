// Resizing, one dimension at a time. ONNX has more ways than PyTorch to place the pixels, so this
// lists the taps, and Weft's `Resample` adds them up.
#include "weft/onnx/core/call.hpp"
#include "weft/ops/nn/interpolate.hpp"

namespace weft::detail::runtime {
namespace {

struct ResizedAxis {
  Int dim;
  Int from;
  Int to;
  double scale;
  bool has_exact_scale;  // whether that is `to / from`
  double start = 0;      // of the region of interest
  double end = 1;
};

class Resizer {
 public:
  explicit Resizer(const Node& node)
      : node_(node),
        is_old_(node.opset < 11 || node.is("Upsample")),
        radius_(node.choice("mode", {"nearest", "linear", "cubic", "bilinear"})),
        placement_(is_old_ ? asymmetric
                           : static_cast<Placement>(
                                 node.choice("coordinate_transformation_mode",
                                             {"half_pixel", "half_pixel_symmetric",
                                              "pytorch_half_pixel", "align_corners", "asymmetric",
                                              "tf_half_pixel_for_nn", "tf_crop_and_resize"}))) {
    if (radius_ == 3) radius_ = 1;
  }

  bool crops() const { return placement_ == crop_and_resize; }
  bool is_nearest() const { return radius_ == 0; }

  /// The coordinate in the source of result `i`.
  double source_of(const ResizedAxis& axis, Int i) const {
    const auto at = static_cast<double>(i), from = static_cast<double>(axis.from),
               to = static_cast<double>(axis.to);
    // A scale is a `float`, and so is the quotient, whose rounding may decide which pixel is
    // nearest.
    const auto rounded = [&](double x) { return is_nearest() ? static_cast<float>(x) : x; };
    const auto shrunk = [&](double x) {
      return axis.has_exact_scale ? x * from / to : rounded(x / axis.scale);
    };
    switch (placement_) {
      case half_pixel: return shrunk(at + 0.5) - 0.5;
      case symmetric: return rounded((from - 1) / 2 + (at + 0.5 - to / 2) / axis.scale);
      case pytorch: return axis.to > 1 ? shrunk(at + 0.5) - 0.5 : 0;
      case align_corners: return axis.to > 1 ? at * (from - 1) / (to - 1) : 0;
      case asymmetric: return shrunk(at);
      case half_pixel_for_nearest: return shrunk(at + 0.5);
      default:
        return (from - 1) * (axis.to > 1 ? axis.start + at * (axis.end - axis.start) / (to - 1)
                                         : (axis.start + axis.end) / 2);
    }
  }

  Value along(const ResizedAxis& axis, const Value& x) const {
    if (is_nearest()) return taken(x, axis.dim, nearest(axis));
    const Dims order = memory_order(x.layout());
    const Value stored = dense(x.permuted(order));
    const Value y = dispatch<float, double>(x.type(), [&]<class T>(T /*type*/) -> Value {
      Resample<T> sums("resize", stored.shape(), inverse_of(order)[axis.dim], axis.to);
      for (const Tap& tap : taps_along(axis)) sums.add(tap.to, tap.from, tap.weight);
      return sums.value(stored.as<T>());
    });
    return y.permuted(inverse_of(order));
  }

 private:
  enum Placement : std::uint8_t {
    half_pixel,
    symmetric,
    pytorch,
    align_corners,
    asymmetric,
    half_pixel_for_nearest,
    crop_and_resize
  };

  double bounded_source_of(const ResizedAxis& axis, Int i) const {
    const double source = source_of(axis, i);
    return source > -1 ? std::min(source, static_cast<double>(axis.from)) : -1;
  }

  Value nearest(const ResizedAxis& axis) const {
    const Int mode = is_old_ ? (axis.scale < 1 ? 3 : 2)
                             : node_.choice("nearest_mode", {"round_prefer_floor",
                                                             "round_prefer_ceil", "floor", "ceil"});
    const Value indices(Type::int64, axis.to);
    for (Int i = 0; i < axis.to; ++i) {
      const double x = bounded_source_of(axis, i);
      const double pixel = mode == 0   ? std::ceil(x - 0.5)
                           : mode == 1 ? std::floor(x + 0.5)
                           : mode == 2 ? std::floor(x)
                                       : std::ceil(x);
      indices.data<Int>()[i] = std::clamp<Int>(static_cast<Int>(pixel), 0, axis.from - 1);
    }
    return indices;
  }

  List<Tap> taps_along(const ResizedAxis& axis) const {
    List<Tap> all;
    for (Int i = 0; i < axis.to; ++i) add_taps(axis, i, all);
    return all;
  }

  void add_taps(const ResizedAxis& axis, Int i, List<Tap>& all) const {
    const double spread = node_.flag("antialias") ? std::max(1 / axis.scale, 1.0) : 1,
                 a = node_.real("cubic_coeff_a", -0.75);
    const double centre = bounded_source_of(axis, i), reach = static_cast<double>(radius_) * spread;
    const bool excludes = node_.flag("exclude_outside");
    const auto weight = [&](Int k) {
      const double t = std::abs(static_cast<double>(k) - centre) / spread;
      if (t >= static_cast<double>(radius_) || (excludes && (k < 0 || k >= axis.from))) return 0.0;
      return radius_ == 1 ? 1 - t : t < 1 ? cubic_inside(t, a) : cubic_outside(t, a);
    };
    const Range taps{static_cast<Int>(std::floor(centre - reach)),
                     static_cast<Int>(centre + reach) + 1};
    double total = 0;
    for (Int k = taps.begin; k < taps.end; ++k) total += weight(k);
    for (Int k = taps.begin; k < taps.end && total != 0; ++k)
      all.push_back({i, std::clamp<Int>(k, 0, axis.from - 1), weight(k) / total});
  }

  const Node& node_;
  bool is_old_;
  Int radius_;  // of the filter
  Placement placement_;
};

List<ResizedAxis> resized_axes(const Call& c, bool crops) {
  const Dims dims = c.node.integers("axes", dims_between(0, c[0].rank()));
  [[maybe_unused]] const DimSet each_once("resize", dims, c[0].rank());
  const auto numbers = [&](Int i) { return c.has(i) ? reals_of(c[i]) : List<double>(); };
  const Attribute* const fixed = c.node.find("scales");
  const List<double> scales = fixed ? List<double>(fixed->reals.begin(), fixed->reals.end())
                                    : numbers(c.count() == 2 ? 1 : 2);
  const List<double> sizes = numbers(3), region = crops ? numbers(1) : List<double>();
  const Int count = rank_of(dims);
  if ((sizes.empty() ? scales : sizes).count() != count ||
      (!region.empty() && region.count() != 2 * count))
    refuse("its scales, sizes or region do not fit shape ", c[0].shape());

  const Int policy = sizes.empty() ? 0
                                   : c.node.choice("keep_aspect_ratio_policy",
                                                   {"stretch", "not_larger", "not_smaller"});
  double common = policy == 1 ? infinity() : 0;
  for (Int i = 0; i < sizes.count(); ++i) {
    const double ratio = sizes[i] / static_cast<double>(c[0].size(dims[i]));
    common = policy == 1 ? std::min(common, ratio) : std::max(common, ratio);
  }
  List<ResizedAxis> axes;
  for (Int i = 0; i < count; ++i) {
    const auto from = static_cast<double>(c[0].size(dims[i]));
    const double scale = sizes.empty() ? scales[i] : policy != 0 ? common : sizes[i] / from;
    const double to = sizes.empty()
                          ? (scale == 1 ? from : std::floor(static_cast<float>(scale * from)))
                      : policy != 0 ? std::floor(scale * from + 0.5)
                                    : sizes[i];
    if (!(to >= 0 && to <= most_window) || (from == 0 && to > 0))
      refuse("it cannot resize ", from, " to ", to);
    axes.push_back({c[0].axis(dims[i]), c[0].size(dims[i]), static_cast<Int>(to), scale,
                    !sizes.empty() && policy == 0});
    if (!region.empty()) axes[i].start = region[i], axes[i].end = region[count + i];
  }
  return axes;
}

void run_resize(Call& c) {
  const Resizer resizer(c.node);
  List<ResizedAxis> axes = resized_axes(c, resizer.crops());
  std::erase_if(axes, [](const ResizedAxis& axis) {
    return axis.from == axis.to && (axis.scale == 1 || axis.to == 0) && axis.start == 0 &&
           axis.end == 1;
  });
  const Type type = c[0].type();
  Value y = converted(c[0], resizer.is_nearest() ? type : real_working_type(type));
  // The innermost dimension is the slowest to resize, so it goes first if it grows.
  if (!axes.empty() && axes.back().scale > 1) std::reverse(axes.begin(), axes.end());
  for (const ResizedAxis& axis : axes) y = resizer.along(axis, y);
  for (const ResizedAxis& axis : axes) {
    for (Int i = 0; resizer.crops() && i < axis.to; ++i) {
      const double source = resizer.source_of(axis, i);
      if (source < 0 || source > static_cast<double>(axis.from - 1))
        copy(y.selected(axis.dim, i), scalar(y.type(), c.node.real("extrapolation_value", 0)));
    }
  }
  const auto [low, high] = range_of(type);
  if (!is_real(type) && y.type() != type)
    y = pointwise("Clip", {pointwise("Round", {y})}, {}, {low, high});
  c.give(converted(y, type));
}

}  // namespace

std::span<const Operator> resize_operators() {
  static constexpr Operator all[] = {{"Resize", 10, 1, 4, run_resize},
                                     {"Upsample", 7, 1, 2, run_resize}};
  return all;
}

}  // namespace weft::detail::runtime
