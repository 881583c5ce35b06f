// The operators of detectors: pooling boxes of an image, and choosing among boxes.
#include "weft/onnx/core/call.hpp"
#include "weft/ops/nn/pooling.hpp"

namespace weft::detail::runtime {
namespace {

void run_max_roi_pool(Call& c) {
  const Tensor images = converted(c[0], Type::float64).as<double>(),
               boxes = converted(c[1], Type::float64).as<double>();
  c.give(converted(roi_pool(images, boxes, c.node.integers("pooled_shape"),
                            {.spatial_scale = c.node.real("spatial_scale", 1)}),
                   c[0].type()));
}

/// The linear taps of the samples of so many `bins`, along one side of a box. Each sample has two.
struct BinTaps {
  BinTaps(double start, double length, Int bins, Int ratio, Int size) {
    const double wanted =
        ratio > 0 ? static_cast<double>(ratio) : std::ceil(length / static_cast<double>(bins));
    if (!simd::is_finite(start) || !(wanted <= 4096))
      refuse("a box is not finite, or needs more than 4096 samples across a bin");
    samples = static_cast<Int>(std::max(wanted, 0.0));
    const auto last = static_cast<double>(size - 1);
    for (Int i = 0; i < bins * samples; ++i) {
      const double x =
          start + (static_cast<double>(i) + 0.5) * length / static_cast<double>(bins * samples);
      const double inside = x >= -1 && x <= last + 1 ? 1 : 0,
                   at = inside > 0 ? std::clamp(x, 0.0, last) : 0;
      const auto below = static_cast<Int>(at);
      const double beyond = at - static_cast<double>(below);
      pixels.append(std::array{below, std::min(below + 1, size - 1)}),
          weights.append(std::array{inside * (1 - beyond), inside * beyond});
    }
  }

  /// Pools dimension `d` of [height, width, channel].
  Value pool(const Value& x, Int d, Int bins, Reduction how) const {
    const Value factors = converted(tensor<double>(std::span(weights)), x.type());
    const Value terms =
        taken(x, d, vector_of(pixels)) * reshaped(factors, channel_column(weights.count(), 2 - d));
    return reduced(how, reshaped(terms, splice(x.shape(), {d, d + 1}, {bins, 2 * samples})), d + 1,
                   false);
  }

  Int samples;  // in a bin
  List<Int> pixels;
  List<double> weights;
};

/// Both modes are separable. As specified, "max" takes the greatest of the weighted corners.
void run_roi_align(Call& c) {
  require_rank(c[0], 4, 4), require_rank(c[1], 2, 2);
  const Int count = c[1].size(0), height = c.node.integer("output_height", 1),
            width = c.node.integer("output_width", 1);
  require_shape("rois", c[1], {count, 4}), require_shape("batch_indices", c[2], count);
  const Shape image = spatial_sizes("roi_align", c[0].shape(), 2);
  for_each_dim("roi_align", "output size", {height, width}, 2, 1);
  const bool centres =
      c.node.opset >= 16 &&
      c.node.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == 0;
  const Reduction how =
      c.node.choice("mode", {"avg", "max"}) == 0 ? Reduction::sum : Reduction::greatest;
  const Value x = dense(converted(c[0], real_working_type(c[0].type())).permuted(channels_last(4)));
  const Value y = constant_of(x.type(), {count, height, width, x.size(3)}, 0);
  const List<double> corners =
      reals_of(converted(c[1], x.type()) * c.node.real("spatial_scale", 1));
  for (Int box = 0; const Int number : c.list(2)) {
    if (number < 0) refuse("image ", number, " is out of range");
    const auto side = [&](Int i, Int bins) {
      const double length = corners[4 * box + i + 2] - corners[4 * box + i];
      return BinTaps(corners[4 * box + i] - (centres ? 0.5 : 0),
                     centres ? length : std::max(length, 1.0), bins,
                     c.node.integer("sampling_ratio", 0), image[1 - i]);
    };
    BinTaps down = side(1, height), across = side(0, width);
    const Value result = y.selected(0, box++);
    if (down.samples == 0 || across.samples == 0) continue;
    const auto [left, right] = std::minmax_element(across.pixels.begin(), across.pixels.end());
    const Range columns{*left, *right + 1};
    for (Int& pixel : across.pixels) pixel -= columns.begin;
    const Value pooled = across.pool(
        down.pool(x.selected(0, number).narrowed(1, columns), 0, height, how), 1, width, how);
    copy(result, how == Reduction::sum ? pooled / static_cast<double>(down.samples * across.samples)
                                       : pooled);
  }
  c.give(converted(y.permuted({0, 3, 1, 2}), c[0].type()));
}

struct Box {
  Box(const float* numbers, bool by_centre) {
    for (const int d : {0, 1}) {
      low[d] = by_centre ? numbers[d] - numbers[d + 2] / 2 : std::min(numbers[d], numbers[d + 2]);
      high[d] = by_centre ? numbers[d] + numbers[d + 2] / 2 : std::max(numbers[d], numbers[d + 2]);
    }
  }

  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  /// The area of their intersection, over that of their union.
  float overlap(const Box& other) const {
    float shared = 1;
    for (const int d : {0, 1})
      shared *= std::max(std::min(high[d], other.high[d]) - std::max(low[d], other.low[d]), 0.F);
    return shared > 0 ? shared / (area() + other.area() - shared) : 0;
  }

  float low[2];
  float high[2];
};

void run_non_max_suppression(Call& c) {
  require_rank(c[1], 3, 3);
  const auto [batch, classes, count] = unpack<3>(c[1].shape());
  require_shape("boxes", c[0], {batch, count, 4});
  const Value boxes = dense(converted(c[0], Type::float32)),
              scores = dense(converted(c[1], Type::float32));
  const Int most = c.integer(2, 0);
  const double most_overlap = c.has(3) ? real_of(c[3]) : 0,
               least_score = c.has(4) ? real_of(c[4]) : -infinity();
  const bool by_centre = c.node.flag("center_point_box");
  List<Int> selected;
  for (Int row = 0; count > 0 && row < batch * classes; ++row) {
    const float* const score = scores.data<float>() + row * count;
    List<Int> candidates;
    for (Int i = 0; i < count; ++i) {
      if (score[i] > least_score) candidates.push_back(i);
    }
    std::sort(candidates.begin(), candidates.end(),
              [&](Int a, Int b) { return std::pair(score[b], a) < std::pair(score[a], b); });
    List<Box> kept;
    for (Int i = 0; i < candidates.count() && kept.count() < most; ++i) {
      const Box box(boxes.data<float>() + (row / classes * count + candidates[i]) * 4, by_centre);
      if (std::any_of(kept.begin(), kept.end(),
                      [&](const Box& other) { return box.overlap(other) > most_overlap; }))
        continue;
      kept.push_back(box), selected.append(std::array{row / classes, row % classes, candidates[i]});
    }
  }
  c.give(reshaped(vector_of(selected), {selected.count() / 3, 3}));
}

}  // namespace

std::span<const Operator> box_operators() {
  static constexpr Operator all[] = {
      {"MaxRoiPool", 1, 2, 2, run_max_roi_pool},
      {"RoiAlign", 10, 3, 3, run_roi_align},
      {"NonMaxSuppression", 10, 2, 5, run_non_max_suppression},
  };
  return all;
}

}  // namespace weft::detail::runtime
