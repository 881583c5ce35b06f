// The geometry of a window that slides over an image, as in a convolution or a pooling.
#pragma once

#include "weft/core/layout.hpp"

namespace weft::detail {

/// The limit of every size of a window, which keeps their products within 64 bits.
inline constexpr Int most_window = Int{1} << 30;

/// One number, or one for each of `count` dimensions, as the latter.
inline Shape for_each_dim(const char* operation, const char* name, const Shape& given, Int count,
                          Int least) {
  if (given.size() != 1 && rank_of(given) != count)
    fail(operation, name, " ", given, " is not one number, or ", count);
  Shape each;
  for (Int d = 0; d < count; ++d) each.push_back(given[given.size() == 1 ? 0 : d]);
  for (const Int n : each) {
    if (n < least || n > most_window)
      fail(operation, name, " ", given, " is not between ", least, " and ", most_window);
  }
  return each;
}

/// A window that slides along each spatial dimension.
struct SlidingWindow {
  SlidingWindow(const char* name, Int count, const Shape& size, const Shape& step,
                const Shape& margin, const Shape& gap)
      : operation(name),
        kernel(for_each_dim(name, "kernel size", size, count, 1)),
        stride(for_each_dim(name, "stride", step, count, 1)),
        before(for_each_dim(name, "padding", margin, count, 0)),
        after(before),
        dilation(for_each_dim(name, "dilation", gap, count, 1)) {}

  Int rank() const { return rank_of(kernel); }
  Int span(Int d) const { return (kernel[d] - 1) * dilation[d] + 1; }

  /// How many places the window takes. With `ceil_mode` the last may overhang, but starts inside.
  Shape places(const Shape& image, bool ceil_mode = false) const {
    Shape counts = image;
    for (Int d = 0; d < rank(); ++d) {
      const Int room = before[d] + image[d] + after[d] - span(d) + (ceil_mode ? stride[d] - 1 : 0);
      if (room < 0)
        fail(operation, "a kernel of ", kernel, " does not fit images of ", image, " with padding ",
             before);
      counts[d] = room / stride[d] + 1;
      if (ceil_mode && (counts[d] - 1) * stride[d] >= before[d] + image[d]) --counts[d];
    }
    return counts;
  }

  const char* operation;
  Shape kernel;
  Shape stride;
  Shape before;
  Shape after;
  Shape dilation;
};

}  // namespace weft::detail
