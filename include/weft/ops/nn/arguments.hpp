// What layers take: tensors that may be `none`, and a number for each spatial dimension.
#pragma once

#include <utility>

#include "weft/kernels/window.hpp"
#include "weft/ops/containers.hpp"
#include "weft/ops/pointwise/select.hpp"

namespace weft::detail {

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
