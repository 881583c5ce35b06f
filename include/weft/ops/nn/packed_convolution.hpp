// Convolutions with packed weights.
#pragma once

#include <concepts>
#include <utility>

#include "weft/ops/nn/convolution.hpp"
#include "weft/ops/nn/linear.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class W, bool Transposed>
struct PackedConvolution : LinearPrimitive {
  Tensor<float> value(const auto& x) const { return apply(x, nullptr, following(), true); }

  /// `x` has a batch dimension, but the result and the residual have one only if `batched`.
  Tensor<float> apply(View<const float> x, const float* bias, const auto& then,
                      bool batched) const {
    const char* name = shapes.window.operation;
    const Shape& shape = Transposed ? shapes.input : shapes.output;
    Tensor<float> y = allocate_tensor<float>(name, shape);
    // As in PyTorch, the result keeps its channels innermost if the argument has them so.
    if (x.stride(1) == 1 && !x.is_contiguous() && y.numel() > 0) {
      const Layout image = channels_innermost(name, splice(shape, {0, 1}, {}));
      y = as_strided(y, shape, splice(image.strides(), {}, image.numel()), 0);
    }
    Tensor<float> result = batched ? y : select(y, 0, 0);
    then.require_shape(name, result.shape());
    if (y.numel() == 0) return result;
    if (x.numel() == 0) fail(name, "packed weights of shape ", shapes.weight, " have no channels");
    Tensor<float> kept;
    Epilogue<float> epilogue = then.epilogue(result, bias, kept);
    epilogue.scales = Internals::state(weight).scales_if_any();
    convolve_blocked<float, W>(
        {shapes.window, Internals::state(weight).filters(), x, view_of(y), epilogue});
    return result;
  }

  Tensor<float> pullback(First, const Tensor<float>& g) const {
    Internals::state(weight).require_unchanged(version);
    return Convolution<!Transposed>{{}, shapes}.value(g, weight.unpack());
  }

  ConvolutionShapes shapes;
  PackedWeight<W> weight;
  std::uint64_t version = Internals::version(Internals::state(weight).panels);
};

template <class X, class W, class B, class Options>
auto convolve_packed(const char* operation, Int rank, X&& x, const PackedWeight<W>& weight,
                     B&& bias, const Options& options, const auto& then) {
  static_assert(std::same_as<Promoted<float, ElementOf<X>>, float>,
                "weft: packed weights work in float; cast<float>() first");
  constexpr bool transposed = std::same_as<Options, ConvTransposeOptions>;
  if (weight.options().transposed != transposed || weight.options().groups != options.groups) {
    fail(operation, "the weights were not packed with {.groups = ", options.groups.value,
         ", .transposed = ", transposed ? "true}" : "false}");
  }
  const PackedConvolution<W, transposed> convolution{
      {}, shapes_for(operation, rank, x.shape(), weight.shape(), options), weight};
  const ConvolutionShapes& shapes = convolution.shapes;
  const Int channels = (transposed ? shapes.input : shapes.output)[1];
  require_bias(operation, bias, channels);
  const bool batched = x.dim() == rank + 2;
  auto images = eval(as_type<float>(as_container(operation, WEFT_FORWARD(x))));
  const auto batch = batched ? images : unsqueeze(images, 0);
  if constexpr (!Tracked<X> && PlainOrAbsent<B, float> &&
                std::remove_cvref_t<decltype(then)>::template suits<float>()) {
    return convolution.apply(batch, DenseArgument<float>(operation, WEFT_FORWARD(bias)).data(),
                             then, batched);
  } else {
    auto y = apply_primitive(convolution, batch);
    if (!batched) y = select(std::move(y), 0, 0);
    return then.applied_to(operation,
                           plus_channels(operation, std::move(y), WEFT_FORWARD(bias), rank));
  }
}

}  // namespace detail

#define WEFT_PACKED_CONVOLUTION(name, rank, Options)                                              \
  template <class W, class... Then>                                                               \
    requires detail::Follow<Then...>                                                              \
  auto name(Operand auto&& x, const PackedWeight<W>& weight, detail::OptionalOperand auto&& bias, \
            const Options& options = {}, Then && ... then) {                                      \
    return detail::convolve_packed(#name, rank, WEFT_FORWARD(x), weight, WEFT_FORWARD(bias),      \
                                   options, detail::following(WEFT_FORWARD(then)...));            \
  }                                                                                               \
  template <class W>                                                                              \
  auto name(Operand auto&& x, const PackedWeight<W>& weight, const Options& options = {}) {       \
    return name(WEFT_FORWARD(x), weight, none, options);                                          \
  }

/// The same with packed weights, in `float`. After the options may come a residual to add, and then
/// an activation. If the channels of `x` are innermost in memory, so are those of the result.
WEFT_PACKED_CONVOLUTION(conv1d, 1, ConvOptions)
/// The same with packed weights, as for `conv1d`.
WEFT_PACKED_CONVOLUTION(conv2d, 2, ConvOptions)
/// The same with packed weights, as for `conv1d`.
WEFT_PACKED_CONVOLUTION(conv3d, 3, ConvOptions)
/// The same with weights that were packed as `transposed`.
WEFT_PACKED_CONVOLUTION(conv_transpose1d, 1, ConvTransposeOptions)
/// The same with weights that were packed as `transposed`.
WEFT_PACKED_CONVOLUTION(conv_transpose2d, 2, ConvTransposeOptions)
/// The same with weights that were packed as `transposed`.
WEFT_PACKED_CONVOLUTION(conv_transpose3d, 3, ConvTransposeOptions)

#undef WEFT_PACKED_CONVOLUTION

}  // namespace weft::inline WEFT_TARGET
