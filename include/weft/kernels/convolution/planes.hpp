// Convolution in any number of dimensions, and its two transposes, as matrix products.
//
// An image is padded, and split by the remainders of its coordinates modulo the strides into
// *planes*. In a flattened plane, what one tap of the kernel meets at all positions is one run of
// adjacent elements. Those runs are the rows of im2col's matrix, which therefore is never built:
// the scratch is about one image and one result. The price is that results are computed on the
// planes' wider grid, and cropped.
#pragma once

#include <algorithm>
#include <optional>

#include "weft/expr/view.hpp"
#include "weft/kernels/convolution/shapes.hpp"
#include "weft/kernels/product/gemm.hpp"

namespace weft::detail {

/// Which cells of the grid the gradient of the weights is summed over.
enum class Cells : bool { all, results };

/// Convolves some `images` of the batch, in some of the `groups`. No shape is empty.
template <class T>
class Convolver {
 public:
  Convolver(const ConvolutionShapes& shapes, Range images, Range groups)
      : shapes_(shapes),
        images_(images),
        groups_(groups),
        window_(shapes.window),
        channels_(shapes.weight[1]),
        filters_(shapes.weight[0] / shapes.groups) {
    lay_out_planes();
    const Int taps = part_of(Layout::dense(name(), shapes.weight), {2, rank() + 2}).numel();
    terms_ = channels_ * taps;
    offsets_ = scratch_.take<Int>(terms_);
    for (Int i = 0; i < terms_; ++i) offsets_[i] = i / taps * channel_size_ + offset_of(i % taps);

    const Int pieces = (length_ - 1) / most_piece + 1;
    piece_ = round_up((length_ - 1) / pieces + 1, lanes);
    pitch_ = round_up(pieces * piece_, few_registers * lanes);
    together_ = std::clamp<Int>(cached_elements / (channels_ * channel_size_), 1, groups.size());
    planes_ = cleared(together_ * channels_ * channel_size_ + pitch_);
    grid_ = cleared({together_ * filters_, pitch_});
  }

  /// The weights are contiguous, here and below.
  void forward(View<const T> x, const T* weights, View<T> y) {
    std::optional<Gemm<T>> gemm;
    if (filters_ > 2) gemm.emplace(filters_, round_up(length_, lanes), terms_);
    for_each_batch([&](Int image, Range groups) {
      load_planes(x, image, groups);
      for (Int g = groups.begin; g < groups.end; ++g) {
        const T* filters = weights + g * filters_ * terms_;
        if (!gemm) {
          for (Int f = 0; f < filters_; ++f)
            apply_filter(filters + f * terms_, planes_of(g), grid_of(g) + f * pitch_);
        } else {
          (*gemm)({filters, terms_}, {planes_of(g), 0, 1, offsets_}, {grid_of(g), pitch_}, false);
        }
      }
      store(name(), channels_of(y, image, groups, filters_), cropped_grid(groups));
    });
  }

  /// Writes the elements of `x` that the kernel reaches.
  void to_input(View<const T> y, const T* weights, View<T> x) {
    Gemm<T> gemm(terms_, piece_, filters_);
    T* rows = scratch_.take<T>(terms_ * piece_);
    const Tensor<T> kept = marks_of_results();
    for_each_batch([&](Int image, Range groups) {
      store(name(), cropped_grid(groups), channels_of(y, image, groups, filters_));
      std::fill_n(data_of(planes_), planes_.numel(), T{});
      for (Int g = groups.begin; g < groups.end; ++g) {
        for (Int done = 0; done < length_; done += piece_) {
          gemm({weights + g * filters_ * terms_, 1, terms_}, {grid_of(g) + done, pitch_},
               {rows, piece_}, false);
          for (Int i = 0; i < terms_; ++i)
            add_run(planes_of(g) + offsets_[i] + done, rows + i * piece_, data_of(kept) + done,
                    piece_);
        }
      }
      for_each_plane(channels_of(x, image, groups, channels_), [&](View<T> plane, View<T> part) {
        store(name(), part, View<const T>(plane));
      });
    });
  }

  /// Adds to `transposed`, which is [group, channel and tap, filter]. The grid's other cells hold
  /// zeros, and so add nothing unless `x` is infinite there. `Cells::results` steps around them.
  void to_weights(View<const T> x, View<const T> y, T* transposed, Cells cells) {
    const Tensor<T> kept = cells == Cells::all ? Tensor<T>() : marks_of_results();
    const T* marks = data_of(kept);
    const Int run = marks ? std::find(marks, marks + length_, T{}) - marks : length_;
    Gemm<T> gemm(terms_, filters_, run);
    for_each_batch([&](Int image, Range groups) {
      load_planes(x, image, groups);
      store(name(), cropped_grid(groups), channels_of(y, image, groups, filters_));
      for (Int g = groups.begin; g < groups.end; ++g) {
        for (Int start = 0; start < length_;) {
          gemm({planes_of(g) + start, 0, 1, offsets_}, {grid_of(g) + start, 1, pitch_},
               {transposed + g * terms_ * filters_, filters_}, true);
          start += run;
          while (start < length_ && marks[start] == T{}) ++start;
        }
      }
    });
  }

 private:
  static constexpr Int lanes = simd::Register<T>::size;
  static constexpr Int few_registers = 4;
  static constexpr Int most_piece = 256;
  static constexpr Int cached_elements = 64 * 1024 / Int{sizeof(T)};

  using P = Pack<T, simd::Register<T>::size>;

  const char* name() const { return window_.operation; }
  Int rank() const { return window_.rank(); }
  Int places(Int d) const { return shapes_.output[d + 2]; }
  Int step(Int d) const { return places(d) > 1 ? window_.stride[d] : 1; }

  Tensor<T> cleared(const Shape& shape) const { return allocate_tensor<T>(name(), shape).zero_(); }

  /// The grid wastes nothing along its outermost dimension, so that is the one that would waste
  /// most.
  void lay_out_planes() {
    Int outermost = 0;
    for (Int d = 0; d < rank(); ++d) {
      phases_.push_back(std::min(step(d), window_.span(d)));
      cells_.push_back(places(d) + (window_.span(d) - 1) / step(d));
      if (cells_[d] / places(d) > cells_[outermost] / places(outermost)) outermost = d;
    }
    const Layout plane = Layout::dense(
        name(), splice(splice(cells_, {outermost, outermost + 1}, {}), {}, cells_[outermost]));
    for (Int d = 0; d < rank(); ++d) {
      cell_strides_.push_back(plane.stride(d == outermost ? 0 : d < outermost ? d + 1 : d));
      length_ += (places(d) - 1) * cell_strides_[d];
    }
    plane_size_ = plane.numel();
    channel_size_ = Layout::dense(name(), splice(phases_, {}, plane_size_)).numel();
    Layout::dense(name(), {shapes_.input[1], channel_size_});  // which refuses too large a size
  }

  /// Where the run of a tap starts among the planes of a channel.
  Int offset_of(Int tap) const {
    Int offset = 0;
    for (Int d = rank(), plane_stride = plane_size_; d-- > 0;
         tap /= window_.kernel[d], plane_stride *= phases_[d]) {
      const Int reach = tap % window_.kernel[d] * window_.dilation[d];
      offset += reach % step(d) * plane_stride + reach / step(d) * cell_strides_[d];
    }
    return offset;
  }

  /// Small groups go several at a time.
  void for_each_batch(const auto& run) const {
    for (Int image = images_.begin; image < images_.end; ++image) {
      for (Int g = groups_.begin; g < groups_.end; g += together_)
        run(image, Range{g, std::min(g + together_, groups_.end)});
    }
  }

  template <class U>
  static View<U> channels_of(View<U> x, Int image, Range groups, Int each) {
    return x[{image, Slice(groups.begin * each, groups.end * each)}];
  }

  Int slot_of(Int group) const { return (group - groups_.begin) % together_; }
  T* planes_of(Int group) const {
    return data_of(planes_) + slot_of(group) * channels_ * channel_size_;
  }
  T* grid_of(Int group) const { return data_of(grid_) + slot_of(group) * filters_ * pitch_; }

  View<T> cropped_grid(Range groups) const {
    return Internals::make<View<T>>(data_of(grid_),
                                    Layout(splice(shapes_.output, {0, 2}, groups.size() * filters_),
                                           splice(cell_strides_, {}, pitch_), 0));
  }

  /// The grid of one filter, with 1 in each part of a result, and 0 for a cell that is cropped.
  Tensor<T> marks_of_results() const {
    Tensor<T> marks = cleared(pitch_);
    const Layout results(splice(shapes_.output, {0, 2}, {}), cell_strides_, 0);
    T mark{1};
    if constexpr (Complex<T>) mark = {1, 1};
    store(name(), Internals::make<View<T>>(data_of(marks), results), mark);
    return marks;
  }

  /// Calls `visit(plane, part)` with each plane, less its padding, and the part of `image` that it
  /// holds.
  template <class U>
  void for_each_plane(View<U> image, const auto& visit) const {
    for (Int plane = 0; plane < channel_size_ / plane_size_; ++plane) {
      Shape shape = image.shape();
      Strides strides = image.strides();
      Int cell = plane * plane_size_;
      Int element = 0;
      for (Int d = rank(), rest = plane; d-- > 0; rest /= phases_[d]) {
        const Int origin = rest % phases_[d] - window_.before[d];
        const auto cells_before = [&](Int i) {
          return std::clamp<Int>((i - origin + step(d) - 1) / step(d), 0, cells_[d]);
        };
        cell += cells_before(0) * cell_strides_[d];
        element += (origin + cells_before(0) * step(d)) * strides[d + 1];
        shape[d + 1] = cells_before(shape[d + 1]) - cells_before(0);
        strides[d + 1] *= step(d);
      }
      const Layout part(shape, strides, 0);
      if (part.numel() == 0) continue;
      visit(Internals::make<View<T>>(data_of(planes_) + cell,
                                     Layout(shape, splice(cell_strides_, {}, channel_size_), 0)),
            Internals::make<View<U>>(image.data() + element, part));
    }
  }

  void load_planes(View<const T> x, Int image, Range groups) const {
    for_each_plane(channels_of(x, image, groups, channels_),
                   [&](View<T> plane, View<const T> part) { store(name(), plane, part); });
  }

  /// One filter alone, as in a depthwise convolution, which packing would not repay.
  WEFT_KERNEL void apply_filter(const T* filter, const T* planes, T* result) const {
    for (Int done = 0; done < length_; done += few_registers * lanes) {
      P sums[few_registers] = {0, 0, 0, 0};
      for (Int i = 0; i < terms_; ++i) {
        const P weight = filter[i];
        const T* run = planes + offsets_[i] + done;
        unroll<few_registers>([&](Int r) WEFT_LAMBDA {
          sums[r] = multiply_add(weight, simd::load<T, lanes>(run + r * lanes), sums[r]);
        });
      }
      unroll<few_registers>([&](Int r)
                                WEFT_LAMBDA { simd::store(result + done + r * lanes, sums[r]); });
    }
  }

  /// Cropped cells are left out, since their zeros would turn an infinite weight into NaN.
  WEFT_KERNEL static void add_run(T* totals, const T* terms, const T* marks, Int count) {
    using Part = simd::LaneOf<T>;
    using R = simd::Register<Part>;
    constexpr Int parts = Complex<T> ? 2 : 1;
    const auto load = [](const T* from, Int i) WEFT_LAMBDA {
      return R::load_unaligned(reinterpret_cast<const Part*>(from) + i);
    };
    for (Int i = 0; i < count * parts; i += lanes) {
      (load(totals, i) + xsimd::select(load(marks, i) != R(0), load(terms, i), R(0)))
          .store_unaligned(reinterpret_cast<Part*>(totals) + i);
    }
  }

  Scratch<2048> scratch_;
  const ConvolutionShapes& shapes_;
  Range images_;
  Range groups_;
  const SlidingWindow& window_;
  Int channels_;  // of a group
  Int filters_;   // of a group
  Shape phases_;  // how many planes each dimension is split into
  Shape cells_;   // the shape of a plane
  Strides cell_strides_;
  Int plane_size_ = 0;
  Int channel_size_ = 0;
  Int length_ = 1;    // of a run: from the first result on the grid to the last
  Int piece_ = 0;     // the part of a run that `to_input` takes at once
  Int pitch_ = 0;     // between filters on the grid
  Int terms_ = 0;     // of each result: channels times taps
  Int together_ = 1;  // groups in the scratch
  Int* offsets_ = nullptr;
  Tensor<T> planes_;
  Tensor<T> grid_;
};

/// The gradient of the weights is a sum over the images, whose order must not change.
enum class Images : bool { in_order, apart };

/// Calls `work` with a Convolver for each thread's share of the groups or the images.
template <class T>
void with_convolvers(const ConvolutionShapes& shapes, Images order, const auto& work) {
  const Range images{0, shapes.input[0]};
  const Range groups{0, shapes.groups};
  const bool by_image = order == Images::apart && images.size() > groups.size();
  // However few terms it has, a result costs as much as an element of a pointwise loop.
  const Int terms = Layout::dense("conv", shapes.weight).stride(0);
  const Int cost = cost_of_products({Layout::dense("conv", shapes.output).numel(), terms + 16});
  parallel_for_items(by_image ? images.size() : groups.size(), cost, [&](Range some) {
    Convolver<T> convolver(shapes, by_image ? some : images, by_image ? groups : some);
    work(convolver);
  });
}

/// Writes the convolution of `x` with the contiguous `weights` to `y`.
template <class T>
void convolve(const ConvolutionShapes& shapes, const View<const T>& x, const T* weights,
              const View<T>& y) {
  with_convolvers<T>(shapes, Images::apart,
                     [&](Convolver<T>& convolver) { convolver.forward(x, weights, y); });
}

/// Its transpose, which writes the elements of `x` that the kernel reaches.
template <class T>
void convolve_to_input(const ConvolutionShapes& shapes, const View<const T>& y, const T* weights,
                       const View<T>& x) {
  with_convolvers<T>(shapes, Images::apart,
                     [&](Convolver<T>& convolver) { convolver.to_input(y, weights, x); });
}

/// Its other transpose, which adds to weights that lie as [group, channel and tap, filter].
template <class T>
void convolve_to_weights(const ConvolutionShapes& shapes, const View<const T>& x,
                         const View<const T>& y, T* weights, Cells cells) {
  with_convolvers<T>(shapes, Images::in_order,
                     [&](Convolver<T>& convolver) { convolver.to_weights(x, y, weights, cells); });
}

#define WEFT_CONVOLUTION_KERNELS(prefix, T)                                                       \
  prefix void convolve(const ConvolutionShapes&, const View<const T>&, const T*, const View<T>&); \
  prefix void convolve_to_input(const ConvolutionShapes&, const View<const T>&, const T*,         \
                                const View<T>&);                                                  \
  prefix void convolve_to_weights(const ConvolutionShapes&, const View<const T>&,                 \
                                  const View<const T>&, T*, Cells);
WEFT_DECLARE_COMPILED(WEFT_CONVOLUTION_KERNELS)

}  // namespace weft::detail
