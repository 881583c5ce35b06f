// Convolutions and their transposes.
#pragma once

#include <concepts>
#include <string_view>
#include <utility>

#include "weft/kernels/convolution/blocked.hpp"
#include "weft/kernels/convolution/planes.hpp"
#include "weft/ops/index/places.hpp"
#include "weft/ops/nn/arguments.hpp"
#include "weft/ops/pointwise/classify.hpp"
#include "weft/ops/reduce/logical.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// Widths, or "valid" for none, or "same" for those that keep the size of the image.
struct Padding {
  template <std::convertible_to<Shape> S>
    requires(!std::convertible_to<S, std::string_view>)
  Padding(const S& given) : widths(given) {}
  Padding(IntegerList given) : widths(given) {}
  Padding(const char* word) : same(choice_of("conv", "padding", word, {"valid", "same"}) == 1) {}

  Shape widths = 0;
  bool same = false;
};

}  // namespace detail

/// Each of the first three is one number, or has one for each dimension of the image.
struct ConvOptions {
  detail::NamedOnly named_only = {};
  Shape stride = 1;
  detail::Padding padding = 0;  ///< or "same", or "valid"
  Shape dilation = 1;
  detail::AnyInteger groups = 1;
};

/// The options of the transposed convolutions.
struct ConvTransposeOptions {
  detail::NamedOnly named_only = {};
  Shape stride = 1;
  Shape padding = 0;         ///< taken off both ends of the result
  Shape output_padding = 0;  ///< added to its far end
  detail::AnyInteger groups = 1;
  Shape dilation = 1;
};

/// The options of `conv_tbc`.
struct ConvTbcOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger pad = 0;
};

namespace detail {

/// The convolution, or with its input and output exchanged, its transpose.
template <bool Transposed>
struct Convolution : BilinearPrimitive {
  template <class X, class T = ElementOf<X>>
  Tensor<T> value(const X& x, const auto& weight) const {
    const char* name = shapes.window.operation;
    const Tensor<T> weights = dense_values<T>(name, weight);
    if (x.numel() == 0 || weights.numel() == 0)
      return filled<T>(name, Transposed ? shapes.input : shapes.output, 0);
    if constexpr (std::floating_point<T>) {
      if (Tensor<T> y = by_packing<T>(x, data_of(weights)); y.numel() > 0) return y;
    }
    Tensor<T> y =
        Transposed ? filled<T>(name, shapes.input, 0) : allocate_tensor<T>(name, shapes.output);
    if constexpr (Transposed) {
      convolve_to_input<T>(shapes, x, data_of(weights), view_of(y));
    } else {
      convolve<T>(shapes, x, data_of(weights), view_of(y));
    }
    return y;
  }

  /// The result from filters that are packed for this one call, or nothing if that would not pay.
  template <class T>
  WEFT_NOINLINE Tensor<T> by_packing(View<const T> x, const T* weights) const {
    const SlidingWindow& window = shapes.window;
    const FilterLayout layout(shapes.weight, shapes.groups, Transposed);
    const Int pixels = Layout::dense(window.operation, shapes.output).numel() / shapes.output[1];
    if (pixels < 256 || layout.filters < Panels<T, T>::lanes) return {};
    for (Int d = 0; d < window.rank(); ++d) {
      if (std::max(window.before[d], window.stride[d]) > window.span(d) + 1) return {};
    }
    const Tensor<T> panels = filled<T>(window.operation, layout.size<T>(), 0);
    bool finite = true;
    layout.for_each<T>([&, to = data_of(panels)](Int packed, Int given, Int /*filter*/) {
      to[packed] = weights[given];
      if constexpr (Transposed) finite &= simd::is_finite(weights[given]);
    });
    // That kernel pads the argument of a transposed convolution, and infinity times 0 is NaN.
    if (!finite) return {};
    Tensor<T> y = allocate_tensor<T>(window.operation, Transposed ? shapes.input : shapes.output);
    convolve_blocked<T, T>({window, {layout, data_of(panels)}, x, view_of(y), {}});
    return y;
  }

  auto pullback(First, const auto& g, const auto& weight) const {
    return Convolution<!Transposed>{{}, shapes}.value(g, conjugated(weight));
  }

  template <class T>
  Tensor<T> pullback(Second, const Tensor<T>& g, const Tensor<T>& x) const {
    if (g.numel() == 0 || x.numel() == 0) return zeros<T>(shapes.weight);
    const Tensor<T> other = conjugated(x);
    const Int terms = Layout::dense("backward", shapes.weight).stride(0);
    Tensor<T> total;
    for (const Cells cells : {Cells::all, Cells::results}) {
      total = zeros<T>({shapes.groups, terms, shapes.weight[0] / shapes.groups});
      convolve_to_weights<T>(shapes, Transposed ? g : other, Transposed ? other : g, data_of(total),
                             cells);
      if (!any(isnan(total)).item()) break;
    }
    return reshape(transpose(total, 1, 2), shapes.weight);
  }

  ConvolutionShapes shapes;
};

/// Checks the channels, and gives the shapes with a batch dimension, and the image's twice.
inline ConvolutionShapes convolution_shapes(const SlidingWindow& window, const Shape& x,
                                            const Shape& weight, Int groups, bool transposed) {
  const Shape input = with_rank(x, window.rank() + 2);
  if (groups < 1 || groups > most_window || weight[0] % groups != 0 || input[1] % groups != 0 ||
      (transposed ? weight[0] : weight[1] * groups) != input[1]) {
    fail(window.operation, "weights of shape ", weight, " in ", groups, " groups do not fit the ",
         input[1], " channels of shape ", x);
  }
  Shape other = input;
  other[1] = transposed ? weight[1] * groups : weight[0];
  return {window, groups, transposed ? other : input, weight, transposed ? input : other};
}

inline Shape kernel_of(const char* operation, const Shape& weight, Int rank) {
  if (rank_of(weight) != rank + 2)
    fail(operation, "weights of shape ", weight, " do not have ", rank + 2, " dimensions");
  return splice(weight, {0, 2}, {});
}

inline ConvolutionShapes shapes_for(const char* operation, Int rank, const Shape& x,
                                    const Shape& weight, const ConvOptions& options) {
  const Shape image = spatial_sizes(operation, x, rank);
  SlidingWindow window(operation, rank, kernel_of(operation, weight, rank), options.stride,
                       options.padding.widths, options.dilation);
  for (Int d = 0; options.padding.same && d < rank; ++d) {
    if (window.stride[d] != 1) fail(operation, "padding \"same\" needs a stride of 1");
    window.before[d] = (window.span(d) - 1) / 2;
    window.after[d] = window.span(d) / 2;
  }
  ConvolutionShapes shapes = convolution_shapes(window, x, weight, options.groups, false);
  shapes.output = splice(shapes.output, {2, rank + 2}, window.places(image));
  return shapes;
}

inline ConvolutionShapes shapes_for(const char* operation, Int rank, const Shape& x,
                                    const Shape& weight, const ConvTransposeOptions& options) {
  const Shape image = spatial_sizes(operation, x, rank);
  const SlidingWindow window(operation, rank, kernel_of(operation, weight, rank), options.stride,
                             options.padding, options.dilation);
  const Shape extra = for_each_dim(operation, "output padding", options.output_padding, rank, 0);
  ConvolutionShapes shapes = convolution_shapes(window, x, weight, options.groups, true);
  for (Int d = 0; d < rank; ++d) {
    if (extra[d] >= std::max(window.stride[d], window.dilation[d])) {
      fail(operation, "output padding ", extra, " is not below the stride or the dilation");
    }
    Layout::dense(operation, {image[d], window.stride[d]});
    shapes.input[d + 2] =
        (image[d] - 1) * window.stride[d] + window.span(d) - 2 * window.before[d] + extra[d];
    if (shapes.input[d + 2] < 1)
      fail(operation, "padding ", window.before, " leaves nothing of images of ", image);
  }
  return shapes;
}

template <class B>
void require_bias([[maybe_unused]] const char* operation, [[maybe_unused]] const B& bias,
                  [[maybe_unused]] Int channels) {
  if constexpr (!Absent<B>) {
    if (bias.shape() != Shape{channels})
      fail(operation, "a bias of shape ", bias.shape(), " does not fit ", channels, " channels");
  }
}

/// `y` plus a bias, if any, for each channel of its images of this `rank`.
template <class Y, class B>
auto plus_channels([[maybe_unused]] const char* operation, Y y, [[maybe_unused]] B&& bias,
                   [[maybe_unused]] Int rank) {
  if constexpr (Absent<B>) {
    return y;
  } else {
    const Shape column = channel_column(bias.size(0), rank);
    return plus(std::move(y), view(as_container(operation, WEFT_FORWARD(bias)), column));
  }
}

template <class X, class W, class B, class Options>
auto convolve(const char* operation, Int rank, X&& x, W&& weight, B&& bias,
              const Options& options) {
  using T = CommonElement<X, W>;
  constexpr bool transposed = std::same_as<Options, ConvTransposeOptions>;
  static_assert(!std::same_as<T, bool>, "weft: masks have no convolution; cast<float>() first");
  const bool batched = x.dim() == rank + 2;
  const ConvolutionShapes shapes = shapes_for(operation, rank, x.shape(), weight.shape(), options);
  require_bias(operation, bias, (transposed ? shapes.input : shapes.output)[1]);
  const auto images = eval(as_type<Working<T>>(as_container(operation, WEFT_FORWARD(x))));
  auto y = apply_primitive(
      Convolution<transposed>{{}, shapes}, view(images, transposed ? shapes.output : shapes.input),
      eval(as_type<Working<T>>(as_container(operation, WEFT_FORWARD(weight)))));
  if (!batched) y = select(std::move(y), 0, 0);
  return eval(as_type<T>(plus_channels(operation, std::move(y), WEFT_FORWARD(bias), rank)));
}

}  // namespace detail

#define WEFT_CONVOLUTION(name, rank, Options)                                             \
  auto name(Operand auto&& x, Operand auto&& weight, detail::OptionalOperand auto&& bias, \
            const Options& options = {}) {                                                \
    return detail::convolve(#name, rank, WEFT_FORWARD(x), WEFT_FORWARD(weight),           \
                            WEFT_FORWARD(bias), options);                                 \
  }                                                                                       \
  WEFT_WITHOUT(name, Options, 2)

/// The cross-correlation of [batch, channel, ...] or [channel, ...] with filters of
/// [filter, channel / groups, ...], plus a bias for each filter.
WEFT_CONVOLUTION(conv1d, 1, ConvOptions)
/// The convolution of images, as `conv1d` describes it.
WEFT_CONVOLUTION(conv2d, 2, ConvOptions)
/// The convolution of volumes, as `conv1d` describes it.
WEFT_CONVOLUTION(conv3d, 3, ConvOptions)

/// The transpose of `conv1d`, with filters of [channel, filter / groups, ...].
WEFT_CONVOLUTION(conv_transpose1d, 1, ConvTransposeOptions)
/// The transpose of `conv2d`.
WEFT_CONVOLUTION(conv_transpose2d, 2, ConvTransposeOptions)
/// The transpose of `conv3d`.
WEFT_CONVOLUTION(conv_transpose3d, 3, ConvTransposeOptions)

#undef WEFT_CONVOLUTION

/// `conv1d` of [time, batch, channel] with filters of [time, channel, filter].
auto conv_tbc(Operand auto&& x, Operand auto&& weight, Operand auto&& bias,
              const ConvTbcOptions& options = {}) {
  if (x.dim() != 3 || weight.dim() != 3)
    detail::fail("conv_tbc", "shapes ", x.shape(), " and ", weight.shape(),
                 " do not both have 3 dimensions");
  const auto y = detail::convolve("conv_tbc", 1, permute(WEFT_FORWARD(x), 1, 2, 0),
                                  permute(WEFT_FORWARD(weight), 2, 1, 0), WEFT_FORWARD(bias),
                                  ConvOptions{.padding = options.pad.value});
  return clone(permute(y, 2, 0, 1));
}

}  // namespace weft::inline WEFT_TARGET
