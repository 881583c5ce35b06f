// Convolution and its transpose with packed filters, in any number of dimensions.
//
// With the channels of each pixel adjacent, it is a matrix product. The pixels of the result are
// the rows, the filters are the columns, and each tap is a run of terms. So blocks of filters lie
// in the SIMD lanes, whatever the size of the image.
//
// The work goes in *bands* along the first dimension of the image, which fit in the cache. A band's
// inputs are copied to a padded *box* in that layout, and its results are copied back, unless the
// tensors lie that way already.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <optional>

#include "weft/expr/view.hpp"
#include "weft/kernels/convolution/phases.hpp"
#include "weft/kernels/convolution/winograd.hpp"

namespace weft::detail {

/// The strides of [channel, ...] when the channels are innermost.
inline Layout channels_innermost(const char* operation, const Shape& image) {
  const Int rank = rank_of(image) - 1;
  const Layout dense =
      Layout::dense(operation, splice(splice(image, {0, 1}, {}), {rank, rank}, image[0]));
  return {image, splice(splice(dense.strides(), {rank, rank + 1}, {}), {}, 1), 0};
}

template <class T, class W>
inline constexpr bool may_use_winograd = std::same_as<T, float> && std::same_as<W, float>;

/// One convolution of [batch, channel, ...], none of whose sizes is 0.
template <class T, class W>
struct BlockedConvolution {
  const SlidingWindow& window;
  PackedFilters<W> filters;
  View<const T> x;
  View<T> y;
  Epilogue<T> epilogue;  // whose residual has the strides of `y`
};

/// How the results of a convolution are cut into bands. That depends on the shapes alone.
struct Bands {
  template <class T, class W>
  explicit Bands(const BlockedConvolution<T, W>& job) : height(job.y.size(2)) {
    const FilterLayout& layout = job.filters.layout;
    const Int images = job.y.size(0);
    const Int row = job.y.numel() / images / job.y.size(1) / height;  // its pixels
    const Shape ones{1, 1};
    // With fewer pixels, reading the larger filters takes longer than the multiplications saved.
    by_winograd = job.filters.winograd && job.window.stride == ones &&
                  job.window.dilation == ones && height >= 4 && row >= 4 && height * row >= 96;

    // A band has enough pixels to repay reading the filters.
    const Int pixel_bytes =
        (job.x.numel() / images / height / row + job.y.size(1)) * Int{sizeof(T)};
    const Int phases = layout.transposed ? std::min(job.window.stride[0], height) : 1;
    const Int pixels =
        std::max<Int>(Int{128} * 1024 / pixel_bytes, by_winograd ? 448 : 192 * phases);
    const Int unit = by_winograd ? 4 : 1;
    rows = unit * even_piece((height - 1) / unit + 1, (pixels - 1) / (unit * row) + 1);
    in_image = (height - 1) / rows + 1;
    count = images * in_image;
  }

  Int height;
  bool by_winograd;
  Int rows;      // of a band
  Int in_image;  // how many bands an image has
  Int count;
};

/// Computes bands of a convolution, one after the other.
template <class T, class W>
class BandConvolver {
 public:
  BandConvolver(const BlockedConvolution<T, W>& job, const Bands& bands)
      : job_(job), bands_(bands), layout_(job.filters.layout) {
    for (Int d = 0; d < rank(); ++d)
      phases_.push_back(phases_of(job.window, d, job.y.size(d + 2), layout_.transposed));
    if constexpr (may_use_winograd<T, W>) {
      if (bands.by_winograd)
        winograd_.emplace(job.filters.winograd, layout_.filters, layout_.channels);
    }
  }

  void run(Int number, Pace& pace) {
    const Int image = number / bands_.in_image;
    const Int top = number % bands_.in_image * bands_.rows;
    const Range band{top, std::min(top + bands_.rows, bands_.height)};
    for (Int d = 0; d < rank(); ++d) {
      results_.data()[d] = d == 0 ? band : Range{0, job_.y.size(d + 2)};
      Range covered = results_.data()[d];
      if (winograd_) covered.end = covered.begin + round_up(covered.size(), 4);
      inputs_.data()[d] = inputs_for(phases_.data()[d], covered);
    }
    pace.step([&] { loaded_.rebind(load_box(job_.x[image])); });
    if (pace.stopped()) return;
    const View<T> target = job_.y[{image, Slice(), Slice(band.begin, band.end)}];
    Epilogue<T> epilogue = job_.epilogue;
    if (epilogue.residual) epilogue.residual += target.data() - job_.y.data();
    if (target.stride(0) == 1) return compute(loaded_, target, epilogue, pace);

    const Layout layout = channels_innermost(name(), target.shape());
    const View<T> staged = Internals::make<View<T>>(room(staged_, 2 * layout.numel()), layout);
    if (epilogue.residual) {
      T* const copy = staged.data() + layout.numel();
      pace.step([&] {
        store(name(), Internals::make<View<T>>(copy, layout),
              Internals::make<View<const T>>(epilogue.residual,
                                             Layout(target.shape(), target.strides(), 0)));
      });
      epilogue.residual = copy;
    }
    compute(loaded_, staged, epilogue, pace);
    pace.step([&] { store(name(), target, View<const T>(staged)); });
  }

 private:
  const char* name() const { return job_.window.operation; }
  Int rank() const { return job_.window.rank(); }

  T* room(Tensor<T>& memory, Int elements) const {
    if (memory.numel() < elements) memory = allocate_tensor<T>(name(), elements);
    return data_of(memory);
  }

  View<const T> load_box(const View<const T>& image) {
    Shape whole{image.size(0)};
    Shape inside = whole;
    Shape margins;
    Int skipped = 0;
    for (Int d = 0; d < rank(); ++d) {
      const auto [begin, end] = inputs_.data()[d];
      const Int first = std::clamp<Int>(begin, 0, image.size(d + 1));
      whole.push_back(end - begin), margins.push_back(first - begin);
      inside.push_back(std::clamp<Int>(end, 0, image.size(d + 1)) - first);
      skipped += inside[d + 1] > 0 ? first * image.stride(d + 1) : 0;
    }
    const auto part =
        Internals::make<View<const T>>(image.data() + skipped, Layout(inside, image.strides(), 0));
    // A depthwise kernel reads whole registers.
    const Int slack = layout_.depthwise() ? round_up(whole[0], Panels<T, W>::lanes) - whole[0] : 0;
    if (inside == whole && image.stride(0) == 1 && slack == 0) return part;

    const Layout layout = channels_innermost(name(), whole);
    T* const box = room(box_, layout.numel() + slack);
    // The margins are still 0 if the last band had the same.
    const Shape signature{whole[1], inside[1], margins[0]};
    if (signature != std::exchange(cleared_for_, signature) && (inside != whole || slack > 0))
      std::fill_n(box, layout.numel() + slack, T(0));
    if (part.numel() > 0) {
      Int start = 0;
      for (Int d = 0; d < rank(); ++d) start += margins[d] * layout.stride(d + 1);
      store(name(), Internals::make<View<T>>(box + start, Layout(inside, layout.strides(), 0)),
            part);
    }
    return Internals::make<View<const T>>(box, layout);
  }

  void compute(const View<const T>& box, const View<T>& y, const Epilogue<T>& epilogue,
               Pace& pace) {
    if constexpr (may_use_winograd<T, W>) {
      if (winograd_ && winograd_->run({box.data(), box.stride(1), box.stride(2)},
                                      {y.data(), y.stride(1), y.stride(2)}, y.size(1), y.size(2),
                                      epilogue, pace))
        return;
    }
    Int combinations = 1;
    for (const auto& each : phases_) combinations *= std::ssize(each);
    for (Int number = 0; number < combinations && !pace.stopped(); ++number) {
      const Int length = lay_out_phase(number, box.strides(), y.strides());
      for (Int g = 0; g < layout_.matrices() && !from_.empty(); ++g) {
        const LeftFactor<T> pixels{{box.data() + g * layout_.channels, 0, 1, from_.data()},
                                   std::ssize(from_),
                                   length,
                                   runs_};
        const Panels<T, W> panels = layout_.matrix<T>(job_.filters.panels, g);
        const Matrix<T> results{y.data() + g * layout_.filters, 0, 1, to_.data()};
        if (layout_.depthwise()) {
          multiply_panels<Lanewise>(pixels, panels, results, epilogue, pace);
        } else {
          multiply_panels(pixels, panels, results, epilogue.from(g * layout_.filters), pace);
        }
      }
    }
  }

  /// Lists the pixels and the runs of one phase of each dimension. Returns the length of a run.
  Int lay_out_phase(Int number, const Strides& box, const Strides& y) {
    from_.assign(1, 0), to_.assign(1, 0), runs_.assign(1, Run{0, 0});
    Int length = layout_.channels;
    for (Int d = 0; d < rank(); number /= std::ssize(phases_.data()[d++])) {
      const Phase& phase = phases_.data()[d].data()[number % std::ssize(phases_.data()[d])];
      const Range own = phase.within(results_.data()[d]);
      spread(from_, own.size(),
             [&](Int outer, Int j) { return outer + j * phase.input_step * box[d + 1]; });
      spread(to_, own.size(), [&](Int outer, Int j) {
        return outer +
               (phase.first + (own.begin + j) * phase.result_step - results_.data()[d].begin) *
                   y[d + 1];
      });
      // The taps of the last dimension may follow each other without a gap, and so be one run.
      const bool joined = d + 1 == rank() && !layout_.transposed && job_.window.dilation[d] == 1 &&
                          layout_.groups == 1 && box[d + 1] == layout_.channels;
      if (joined) length *= job_.window.kernel[d];
      spread(runs_, joined ? 1 : std::ssize(phase.taps), [&](Run outer, Int k) {
        const Phase::Tap tap = phase.taps.data()[k];
        return Run{
            outer.left +
                (tap.offset + own.begin * phase.input_step - inputs_.data()[d].begin) * box[d + 1],
            outer.row * job_.window.kernel[d] + tap.number * layout_.channels};
      });
    }
    return length;
  }

  /// Replaces each entry of `list` by `inner(entry, j)`, for so many values of `j`.
  static void spread(auto& list, Int count, const auto& inner) {
    const Int before = std::ssize(list);
    list.resize(static_cast<std::size_t>(before * count));
    for (Int i = count == 0 ? 0 : before; i-- > 0;) {
      const auto outer = list.data()[i];
      for (Int j = 0; j < count; ++j) list.data()[i * count + j] = inner(outer, j);
    }
  }

  const BlockedConvolution<T, W>& job_;
  Bands bands_;
  const FilterLayout& layout_;
  Vector<Vector<Phase>> phases_;  // of each dimension
  std::optional<Winograd<T>> winograd_;

  // For each dimension, the results of the band, and the inputs of its box.
  std::array<Range, max_rank> results_;
  std::array<Range, max_rank> inputs_;
  Tensor<T> box_;
  View<const T> loaded_;  // that box, or the inputs themselves
  Shape cleared_for_;
  Tensor<T> staged_;

  // Where the pixels of a phase lie in the box, and in the result.
  Vector<Int> from_;
  Vector<Int> to_;
  Vector<Run> runs_;
};

template <class T, class W>
void convolve_blocked(const BlockedConvolution<T, W>& job) {
  const FilterLayout& layout = job.filters.layout;
  const Bands bands(job);
  const Int cost = cost_of_products({job.y.numel(), layout.taps * layout.channels + 16});
  parallel_for_items(bands.count, cost, [&](Range some) {
    BandConvolver<T, W> convolver(job, bands);
    Pace unlimited;
    for (Int i = some.begin; i < some.end; ++i) convolver.run(i, unlimited);
  });
}

#define WEFT_BLOCKED_KERNELS(prefix, T) \
  prefix void convolve_blocked(const BlockedConvolution<T, T>&);
WEFT_DECLARE_COMPILED(WEFT_BLOCKED_KERNELS)

}  // namespace weft::detail
