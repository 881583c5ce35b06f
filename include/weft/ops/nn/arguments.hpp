// What layers take: tensors that may be `none`, and a number for each spatial dimension.
#pragma once

#include <cstdint>
#include <utility>

#include "weft/ops/containers.hpp"
#include "weft/ops/pointwise/select.hpp"

namespace weft::detail {

template <class X>
concept OptionalOperand = Operand<X> || Absent<X>;

/// A parameter that must have the `expected` shape, seen in the shape `arranged`; or, if it is
/// absent, the scalar `otherwise`.
template <class X>
auto parameter([[maybe_unused]] const char* operation, [[maybe_unused]] const char* name,
               [[maybe_unused]] X&& x, [[maybe_unused]] const Shape& expected,
               [[maybe_unused]] const Shape& arranged, [[maybe_unused]] int otherwise) {
  if constexpr (Absent<X>) {
    return otherwise;
  } else {
    if (x.shape() != expected)
      fail(operation, "the ", name, " has shape ", x.shape(), ", where ", expected, " is needed");
    return working(view(as_container(operation, WEFT_FORWARD(x)), arranged));
  }
}

/// `y + bias`, in the elements of the new result `y` where they can hold it.
template <class Y, class B>
auto plus(Y y, const B& bias) {
  if constexpr (!Tracked<Y> && WritableTo<B, Y>) {
    y += bias;
    return y;
  } else {
    return eval(std::move(y) + bias);
  }
}

/// The shape in which a vector of `channels` broadcasts over so many later dimensions.
inline Shape channel_column(Int channels, Int later) {
  Shape column{channels};
  for (Int d = 0; d < later; ++d) column.push_back(1);
  return column;
}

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

/// The last `count` sizes of [batch, channel, ...] or [channel, ...], none of which may be 0.
inline Shape spatial_sizes(const char* operation, const Shape& shape, Int count) {
  const Int outer = rank_of(shape) - count;
  if (outer != 1 && outer != 2) {
    fail(operation, "shape ", shape, " is not [batch, channel] or [channel] followed by ", count,
         " more dimensions");
  }
  const Shape sizes = splice(shape, {0, outer}, {});
  for (const Int size : sizes) {
    if (size == 0) fail(operation, "the images of shape ", shape, " are empty");
  }
  return sizes;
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

/// The form of `name` that takes only its first `count` arguments, and `none` for the next.
#define WEFT_WITHOUT(name, Options, count)                       \
  auto name(WEFT_LEADING_##count, const Options& options = {}) { \
    return name(WEFT_PASSED_##count, none, options);             \
  }
#define WEFT_LEADING_1 Operand auto&& a
#define WEFT_LEADING_2 WEFT_LEADING_1, detail::OptionalOperand auto&& b
#define WEFT_LEADING_3 WEFT_LEADING_2, detail::OptionalOperand auto&& c
#define WEFT_LEADING_4 WEFT_LEADING_3, detail::OptionalOperand auto&& d
#define WEFT_PASSED_1 WEFT_FORWARD(a)
#define WEFT_PASSED_2 WEFT_PASSED_1, WEFT_FORWARD(b)
#define WEFT_PASSED_3 WEFT_PASSED_2, WEFT_FORWARD(c)
#define WEFT_PASSED_4 WEFT_PASSED_3, WEFT_FORWARD(d)
