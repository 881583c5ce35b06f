// The weights of a layer, as panels for kernels/product/panels.hpp.
//
// Each group is a matrix with a column for each filter, and a row for each tap and channel, where
// the channels of a tap are adjacent. A linear layer has one group and one tap. The groups of a
// depthwise convolution are the columns of a single matrix.
#pragma once

#include <algorithm>

#include "weft/kernels/product/panels.hpp"

namespace weft::detail {

struct FilterLayout {
  /// `weight` is [filter, channel / groups, ...], or [channel, filter / groups, ...] if transposed.
  FilterLayout(const Shape& weight, Int group_count, bool is_transposed)
      : groups(group_count),
        channels(is_transposed ? weight[0] / groups : weight[1]),
        filters(is_transposed ? weight[1] : weight[0] / groups),
        taps(Layout::dense("conv", splice(weight, {0, 2}, {})).numel()),
        transposed(is_transposed) {}

  bool depthwise() const { return groups > 1 && channels == 1 && filters == 1; }
  Int matrices() const { return depthwise() ? 1 : groups; }

  template <class T, class W>
  Panels<T, W> matrix(const W* data, Int number) const {
    Panels<T, W> panels{data, taps * channels, depthwise() ? groups : filters};
    if (number > 0) panels.data += number * panels.size();
    return panels;
  }

  template <class T>
  Int size() const {
    return matrices() * matrix<T, T>(nullptr, 0).size();
  }

  /// Calls `visit(packed, given, filter)` for each weight, with its two positions and its filter.
  template <class T>
  WEFT_INLINE void for_each(const auto& visit) const {
    const Panels<T, T> panels = matrix<T, T>(nullptr, 0);
    const Int channel_step = transposed ? filters * taps : taps;
    const Int filter_step = transposed ? taps : channels * taps;
    for (Int g = 0; g < matrices(); ++g) {
      for (Int column = 0; column < panels.n; column += panels.width) {
        for (Int c = 0; c < channels; ++c) {
          for (Int tap = 0; tap < taps; ++tap) {
            const Int packed = g * panels.size() + panels.position(tap * channels + c, column);
            const Int given =
                g * channels * filters * taps + c * channel_step + column * filter_step + tap;
            for (Int j = 0, count = std::min(panels.width, panels.n - column); j < count; ++j)
              visit(packed + j, given + j * filter_step, g * filters + column + j);
          }
        }
      }
    }
  }

  Int groups;
  Int channels;  // of a group
  Int filters;   // of a group
  Int taps;
  bool transposed;
};

template <class W>
struct PackedFilters {
  FilterLayout layout;
  const W* panels;
  const float* winograd = nullptr;  // the same filters after the transform of winograd.hpp, if any
};

}  // namespace weft::detail
