// Weights that are laid out once for the kernels.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>

#include "weft/kernels/convolution/winograd.hpp"
#include "weft/kernels/range.hpp"
#include "weft/ops/containers.hpp"
#include "weft/ops/options.hpp"

namespace weft::inline WEFT_TARGET {

/// What the layout of a convolution's `PackedWeight` depends on.
struct PackOptions {
  detail::NamedOnly named_only = {};
  Shape stride =
      1;  ///< Another one may still be used. This only tells which forms are worth keeping.
  Shape dilation = 1;  ///< likewise
  detail::AnyInteger groups = 1;
  bool transposed = false;  ///< whether it is for `conv_transpose1d` and its like
  /// Whether 3x3 filters of `float` may also be kept in Winograd's form. That takes four times the
  /// memory, is about twice as quick, and has a few times the rounding error.
  bool winograd = true;
};

/// A constant copy of the weight of a `linear` or of a convolution, laid out for the kernel. `W` is
/// `float`, `half`, `bfloat16`, or `std::int8_t` with a scale for each output. The layer computes
/// in `float` whichever it is. Copies share the memory, and many threads may use one. Only code
/// with registers of the same width can read it.
template <class W>
class PackedWeight {
  static_assert(std::same_as<W, float> || detail::simd::SmallWeight<W>,
                "weft: a PackedWeight holds float, half, bfloat16 or std::int8_t");

 public:
  /// The type in which the weights are stored.
  using weight_type = W;

  /// A weight of shape [0, 0].
  PackedWeight() : state_{{0, 0}, {}, {{0, 0}, 1, false}} {}

  /// `weight` is [outputs, inputs], or has the shape that its convolution takes. It is an error if
  /// `W` has no room for one of its numbers.
  template <Operand X>
  explicit PackedWeight(X&& weight, const PackOptions& options = {})
      : state_{weight.shape(), options, layout_for(weight.shape(), options)} {
    using namespace detail;
    const Tensor<float> rounded = dense_values<float>(name, weight);
    if constexpr (std::same_as<ElementOf<X>, double>) {
      if (!all_finite(rounded) && all_finite(dense_values<double>(name, weight)))
        fail(name, "a weight is beyond the range of float");
    }
    pack(rounded);
  }

  /// The shape of the weight that it was made from.
  const Shape& shape() const { return state_.shape; }
  /// The options that it was made with.
  const PackOptions& options() const { return state_.options; }

  /// The weight as the layer sees it, after its rounding.
  Tensor<float> unpack() const {
    using namespace detail;
    Tensor weight = allocate_tensor<float>(name, shape());
    state_.layout.template for_each<float>(
        [to = data_of(weight), from = state_.readable_panels(), scales = data_of(state_.scales)](
            Int packed, Int given, Int filter) {
          to[given] = static_cast<float>(from[packed]) * (std::integral<W> ? scales[filter] : 1);
        });
    return weight;
  }

 private:
  friend detail::Internals;
  static constexpr const char* name = "PackedWeight";

  struct State {
    /// The layout depends on the registers, and a file with other flags may have made it.
    const W* readable_panels() const {
      if (register_bytes != detail::simd::register_bytes)
        detail::fail(name, "it was packed for registers of ", register_bytes,
                     " bytes, but this code has ", detail::simd::register_bytes,
                     "; pack it in code that is built for the same instructions");
      return detail::data_of(panels);
    }

    detail::PackedFilters<W> filters() const {
      return {layout, readable_panels(),
              winograd.numel() > 0 ? detail::data_of(winograd) : nullptr};
    }
    const float* scales_if_any() const {
      return std::integral<W> ? detail::data_of(scales) : nullptr;
    }

    /// Loading a checkpoint writes the memory that all copies share.
    void overwrite(const auto& other) const {
      panels.copy_(other.panels), scales.copy_(other.scales), winograd.copy_(other.winograd);
    }

    /// A backward pass calls this with the `version` of the panels that its forward pass used.
    void require_unchanged(std::uint64_t version) const {
      if (detail::Internals::version(panels) != version)
        detail::fail("backward", "a packed weight that it needs has been loaded anew");
    }

    Shape shape;
    PackOptions options;
    detail::FilterLayout layout;
    Tensor<W> panels = {};
    Tensor<float> scales = {};
    Tensor<float> winograd = {};
    std::size_t register_bytes = detail::simd::register_bytes;
  };

  static detail::FilterLayout layout_for(const Shape& shape, const PackOptions& options) {
    using namespace detail;
    if (shape.size() < 2 || shape.size() > 5 ||
        (shape.size() == 2 && (options.groups != 1 || options.transposed)))
      fail(name, "shape ", shape,
           " is not that of the weight of a linear layer, or of such a convolution");
    if (options.groups < 1 || shape[0] % options.groups != 0)
      fail(name, "weights of shape ", shape, " do not make ", options.groups.value, " groups");
    return {shape, options.groups, options.transposed};
  }

  void pack(const Tensor<float>& weight) {
    using namespace detail;
    const FilterLayout& layout = state_.layout;
    const float* const from = data_of(weight);
    state_.panels = filled<W>(name, layout.size<float>(), 0);
    W* const to = data_of(state_.panels);
    if constexpr (std::integral<W>) {
      state_.scales = filled<float>(name, layout.groups * layout.filters, 0);
      float* const scales = data_of(state_.scales);
      layout.for_each<float>([&](Int /*packed*/, Int given, Int filter) {
        if (!simd::is_finite(from[given])) fail_to_hold(from[given], filter);
        scales[filter] = std::max(scales[filter], std::abs(from[given]) / 127);
      });
      layout.for_each<float>([&](Int packed, Int given, Int filter) {
        if (scales[filter] > 0)
          to[packed] =
              static_cast<W>(std::clamp(std::rint(from[given] / scales[filter]), -127.F, 127.F));
      });
    } else {
      layout.for_each<float>([&](Int packed, Int given, Int filter) {
        to[packed] = from[given];
        // The kernel pads the argument of a transposed convolution, and infinity times 0 is NaN.
        if (layout.transposed && !simd::is_finite(from[given])) fail_to_hold(from[given], filter);
        if (Narrow<W> && !simd::is_finite(float{to[packed]}) && simd::is_finite(from[given]))
          fail_to_hold(from[given], filter);
      });
    }
    if constexpr (std::same_as<W, float>) {
      const PackOptions& o = options();
      const auto is_one = [](const Shape& steps) {
        return std::count(steps.begin(), steps.end(), 1) == std::ssize(steps);
      };
      if (o.winograd && !o.transposed && o.groups == 1 && is_one(o.stride) && is_one(o.dilation) &&
          Winograd<W>::suits(shape())) {
        state_.winograd =
            allocate_tensor<float>(name, {Winograd<W>::points, layout.channels, layout.filters});
        Winograd<W>::transform_filters(from, layout.filters, layout.channels,
                                       data_of(state_.winograd));
      }
    }
  }

  [[noreturn]] static void fail_to_hold(float weight, std::int64_t output) {
    detail::fail(name, "output ", output, " has the weight ", weight, ", which cannot be packed");
  }

  State state_;
};

namespace detail {

template <class X>
inline constexpr bool is_packed_weight = false;
template <class W>
inline constexpr bool is_packed_weight<PackedWeight<W>> = true;

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
