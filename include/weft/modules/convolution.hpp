// Convolutions that hold their filters.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>

#include "weft/modules/linear.hpp"
#include "weft/ops/nn/packed_convolution.hpp"

namespace weft::inline WEFT_TARGET {
namespace nn {

/// The options of `Conv1d`, `Conv2d` and `Conv3d`.
struct ConvOptions {
  detail::NamedOnly named_only = {};
  Shape stride = 1;
  detail::Padding padding = 0;  ///< or "same", or "valid"
  Shape dilation = 1;
  detail::AnyInteger groups = 1;
  bool bias = true;
};

/// The options of the transposed convolutions.
struct ConvTransposeOptions {
  detail::NamedOnly named_only = {};
  Shape stride = 1;
  Shape padding = 0;
  Shape output_padding = 0;
  detail::AnyInteger groups = 1;
  bool bias = true;
  Shape dilation = 1;
};

}  // namespace nn

namespace detail {

inline ConvOptions functional(const nn::ConvOptions& o) {
  return {{}, o.stride, o.padding, o.dilation, o.groups};
}
inline ConvTransposeOptions functional(const nn::ConvTransposeOptions& o) {
  return {{}, o.stride, o.padding, o.output_padding, o.groups, o.dilation};
}

/// A convolution in `Rank` dimensions, with its filters and its bias.
template <class P, Int Rank, class Options>
class ConvolutionModule {
 public:
  /// `kernel_size` is one number, or has one for each dimension.
  ConvolutionModule(std::int64_t in_channels, std::int64_t out_channels, const Shape& kernel_size,
                    const Options& settings = {})
      : options(functional(settings)) {
    const Int groups = settings.groups;
    if (groups < 1 || in_channels % groups != 0 || out_channels % groups != 0)
      fail(name, in_channels, " and ", out_channels, " channels do not make ", groups, " groups");
    const Shape shape = splice(for_each_dim(name, "kernel size", kernel_size, Rank, 1), {},
                               transposed ? Shape{in_channels, out_channels / groups}
                                          : Shape{out_channels, in_channels / groups});
    const double bound = usual_bound(Layout::dense(name, splice(shape, {0, 1}, {})).numel());
    weight = uniform_parameter<P>(shape, bound,
                                  {.stride = settings.stride,
                                   .dilation = settings.dilation,
                                   .groups = groups,
                                   .transposed = transposed});
    if (settings.bias) bias = uniform_parameter<Unpacked<P>>(out_channels, bound);
  }

  /// A residual and an activation may follow `x`.
  auto operator()(Operand auto&& x, auto&&... then) const {
    const auto run = [&](const auto& offsets) {
      const auto rest = following(WEFT_FORWARD(then)...);
      if constexpr (is_packed_weight<P>) {
        return convolve_packed(name, Rank, WEFT_FORWARD(x), weight, offsets, options, rest);
      } else {
        return rest.applied_to(name,
                               convolve(name, Rank, WEFT_FORWARD(x), weight, offsets, options));
      }
    };
    return bias ? run(*bias) : run(none);
  }

  /// Lists its tensors.
  void parts(nn::Parts& list) { list("weight", weight), list("bias", bias); }

  P weight;
  std::optional<Unpacked<P>> bias;
  decltype(functional(Options{})) options;

 private:
  static constexpr bool transposed = std::same_as<Options, nn::ConvTransposeOptions>;
  static constexpr const char* name = transposed ? "ConvTranspose" : "Conv";
};

}  // namespace detail

namespace nn {

#define WEFT_CONVOLUTION_MODULE(Name, rank, Options)          \
  template <class P = Var<float>>                             \
  struct Name : detail::ConvolutionModule<P, rank, Options> { \
    using Name::ConvolutionModule::ConvolutionModule;         \
  };                                                          \
  Name(std::int64_t, std::int64_t, const Shape&, const Options& = {}) -> Name<>;

/// `conv1d`, with its filters: `nn::Conv1d<> conv(in_channels, out_channels, kernel_size, {...})`.
WEFT_CONVOLUTION_MODULE(Conv1d, 1, ConvOptions)
/// `conv2d`, with its filters.
WEFT_CONVOLUTION_MODULE(Conv2d, 2, ConvOptions)
/// `conv3d`, with its filters.
WEFT_CONVOLUTION_MODULE(Conv3d, 3, ConvOptions)
/// `conv_transpose1d`, with its filters.
WEFT_CONVOLUTION_MODULE(ConvTranspose1d, 1, ConvTransposeOptions)
/// `conv_transpose2d`, with its filters.
WEFT_CONVOLUTION_MODULE(ConvTranspose2d, 2, ConvTransposeOptions)
/// `conv_transpose3d`, with its filters.
WEFT_CONVOLUTION_MODULE(ConvTranspose3d, 3, ConvTransposeOptions)

#undef WEFT_CONVOLUTION_MODULE

}  // namespace nn
}  // namespace weft::inline WEFT_TARGET
