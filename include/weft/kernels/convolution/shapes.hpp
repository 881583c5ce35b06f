// The geometry of a convolution.
#pragma once

#include "weft/kernels/window.hpp"

namespace weft::detail {

/// Of [batch, channel, ...] and [filter, channel / groups, ...], giving [batch, filter, ...]. A
/// transposed convolution goes from the `output` to the `input`.
struct ConvolutionShapes {
  SlidingWindow window;
  Int groups;
  Shape input;
  Shape weight;
  Shape output;
};

}  // namespace weft::detail
