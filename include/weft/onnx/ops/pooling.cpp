// Pooling, on Weft's loops along one dimension at a time.
#include "weft/ops/nn/pooling.hpp"
#include "weft/onnx/core/call.hpp"

namespace weft::detail::runtime {
namespace {

enum class Pooled : std::uint8_t { greatest, sum, mean };

/// The windows along each dimension of an image, and for a mean what each is divided by.
struct Windows {
  struct One {
    Selection taps;
    Int divisor;
  };

  Windows(const Node& node, const Shape& x) {
    const Shape image = spatial_sizes("pool", x, std::max<Int>(rank_of(x) - 2, 0));
    const SlidingWindow window = window_of(node, node.integers("kernel_shape"), image);
    // As in ONNX Runtime, a window that is less than a stride too large for the image is cut to
    // fit.
    Shape roomy = image;
    for (Int d = 0; d < window.rank(); ++d)
      roomy[d] = std::max(image[d], window.span(d) - window.before[d] - window.after[d]);
    counts =
        window.places(roomy, node.flag("ceil_mode") && !node.text("auto_pad").starts_with("SAME"));
    for (Int d = 0; d < window.rank(); ++d)
      counts[d] = roomy[d] - image[d] < window.stride[d] ? counts[d] : 0;
    const SlidingWindows sliding(window, image, counts);
    const bool counts_padding = node.flag("count_include_pad");
    for (Int d = 0; d < rank_of(image); ++d) {
      List<One>& list = along.emplace_back();
      list.reserve(static_cast<std::size_t>(counts[d]));
      for (Int i = 0; i < counts[d]; ++i)
        list.push_back(
            {sliding(d, i), counts_padding ? sliding.padded_size(d, i) : sliding(d, i).count});
    }
  }

  /// The rows of the image that some rows of windows cover.
  Range covered(Range rows) const {
    Range all{max_elements, 0};
    for (Int i = rows.begin; i < rows.end; ++i) {
      const Selection taps = along[0][i].taps;
      all = {std::min(all.begin, taps.start),
             std::max(all.end, taps.start + (taps.count - 1) * taps.step + 1)};
    }
    return all;
  }

  Shape counts;
  List<List<One>> along;
};

/// Some `rows` of windows of the dense [outer, ..., inner], which begins with row `top` of the
/// image.
template <class T>
Tensor<T> pool_band(Pooled how, Tensor<T> x, const Windows& windows, Range rows, Int top) {
  for (Int d = 0; d < windows.along.count(); ++d) {
    const Range own = d == 0 ? rows : Range{0, windows.counts[d]};
    const auto window_at = [&](Int i) {
      Selection taps = windows.along[d][own.begin + i].taps;
      return taps.start -= d == 0 ? top : 0, taps;
    };
    if (how == Pooled::greatest) {
      ValuesAndIndices<Tensor<T>> best{std::move(x), {}};
      pool_along<false>("pool", best, d + 1, own.size(), window_at);
      x = std::move(best.values);
      continue;
    }
    Resample<T> sums("pool", x.shape(), d + 1, own.size());
    for (Int i = 0; i < own.size(); ++i) {
      const Selection taps = window_at(i);
      const double weight = how == Pooled::mean
                                ? 1 / static_cast<double>(windows.along[d][own.begin + i].divisor)
                                : 1;
      for (Int k = 0; k < taps.count; ++k) sums.add(i, taps.start + k * taps.step, weight);
    }
    x = sums.value(x);
  }
  return x;
}

/// Large images go in bands of rows, and small ones several at a time.
Value pooled(Pooled how, const Value& given, const Node& node, Jobs jobs) {
  const auto windows = make<Windows>(node, given.shape());
  const Type working = real_working_type(given.type());
  const Dims order = memory_order(given.layout())[-1] == 1 ? channels_last(given.rank())
                                                           : dims_between(0, given.rank());
  const Value y =
      allocate_in_order(working, splice(given.shape(), {2, given.rank()}, windows->counts), order);
  const auto arranged = [&](const Value& all) {
    const Int inner = order[-1] == 1 ? all.size(1) : 1;
    Shape shape = splice(all.shape(), {0, 2}, all.size(0) * all.size(1) / inner);
    shape.push_back(inner);
    return reshaped(dense(all.permuted(order), jobs), shape);
  };
  if (y.numel() == 0) return converted(y, given.type());
  const Value from = arranged(converted(given, working, jobs)), to = arranged(y);
  const Int height = to.size(1), in_image = from.numel() / from.size(0) > piece_cost ? height : 1;
  jobs.add_blocks(from.size(0) * in_image, from.numel() / from.size(0) / in_image, [=](Range some) {
    for (Int at = some.begin; at < some.end;) {
      const Range images = in_image == 1 ? some : Range{at / height, at / height + 1};
      const Range rows = in_image == 1
                             ? Range{0, height}
                             : Range{at % height, std::min(height, at % height + some.end - at)};
      const Range covered = in_image == 1 ? Range{0, from.size(1)} : windows->covered(rows);
      const Value band = from.narrowed(0, images).narrowed(1, covered);
      dispatch<float, double>(working, [&]<class T>(T /*type*/) {
        copy(to.narrowed(0, images).narrowed(1, rows),
             pool_band(how, band.as<T>(), *windows, rows, covered.begin));
      });
      at += in_image == 1 ? some.size() : rows.size();
    }
  });
  return converted(y, given.type(), jobs);
}

/// The indices count through the whole tensor.
void run_max_pool(Call& c) {
  require_rank(c[0], 3);
  if (!c.wants(1)) return c.give(pooled(Pooled::greatest, c[0], c.node, c.jobs));
  const Windows windows(c.node, c[0].shape());
  const Value positions = reshaped(counting(c[0].numel()), c[0].shape());
  ValuesAndIndices<Tensor<double>> best{dense(converted(c[0], Type::float64)).as<double>(),
                                        positions.as<Int>()};
  for (Int d = 0; d < windows.along.count(); ++d)
    pool_along<true>("pool", best, d + 2, windows.counts[d],
                     [&](Int i) { return windows.along[d][i].taps; });
  c.give(converted(best.values, c[0].type()));
  if (!c.node.flag("storage_order")) return c.give(best.indices, 1);
  Dims order = dims_between(0, c[0].rank());
  std::reverse(order.begin() + 2, order.end());
  const Value by_columns = reshaped(positions, positions.permuted(order).shape()).permuted(order);
  c.give(taken(reshaped(by_columns, c[0].numel()), 0, best.indices), 1);
}

void run_average_pool(Call& c) {
  require_rank(c[0], 3);
  c.give(pooled(Pooled::mean, c[0], c.node, c.jobs));
}

template <bool Global>
void run_lp_pool(Call& c) {
  require_rank(c[0], 3);
  const Value p = scalar(Type::float64, c.node.real("p", 2));
  const Value powers = pointwise("Pow", {pointwise("Abs", {converted(c[0], Type::float64)}), p});
  const Value totals = Global ? reduced(Reduction::sum, powers, dims_between(2, powers.rank()))
                              : pooled(Pooled::sum, powers, c.node, {});
  c.give(converted(pointwise("Pow", {totals, pointwise("Reciprocal", {p})}), c[0].type()));
}

}  // namespace

std::span<const Operator> pooling_operators() {
  static constexpr Operator all[] = {
      {"MaxPool", 1, 1, 1, run_max_pool, 2},
      {"AveragePool", 1, 1, 1, run_average_pool},
      {"LpPool", 1, 1, 1, run_lp_pool<false>},
      {"GlobalLpPool", 1, 1, 1, run_lp_pool<true>},
  };
  return all;
}

}  // namespace weft::detail::runtime
