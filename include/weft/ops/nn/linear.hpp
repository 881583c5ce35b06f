// The fully connected layer.
#pragma once

#include <utility>

#include "weft/ops/linalg/matmul.hpp"
#include "weft/ops/nn/arguments.hpp"

namespace weft::inline WEFT_TARGET {

/// `matmul(x, t(weight)) + bias`, for weights of [outputs, inputs].
template <Operand X, Operand W, detail::OptionalOperand B = const std::nullopt_t&>
auto linear(X&& x, W&& weight, B&& bias = none) {
  using namespace detail;
  if (x.dim() == 0 || weight.dim() == 0 || weight.dim() > 2 || x.size(-1) != weight.size(-1)) {
    fail("linear", "weights of shape ", weight.shape(), " do not fit inputs of shape ", x.shape());
  }
  using T = CommonElement<X, W>;
  if constexpr (Absent<B>) {
    return matrix_product("linear", WEFT_FORWARD(x),
                          t(as_container("linear", WEFT_FORWARD(weight))));
  } else if constexpr (Narrow<T>) {
    // The product is not rounded to 16 bits before the bias is added.
    using Result =
        decltype(plus(std::declval<ContainerFor<T, X, W>>(), as_container("", WEFT_FORWARD(bias))));
    return eval(
        as_type<ElementOf<Result>>(linear(as_type<float>(as_container("linear", WEFT_FORWARD(x))),
                                          WEFT_FORWARD(weight), WEFT_FORWARD(bias))));
  } else {
    auto y =
        matrix_product("linear", WEFT_FORWARD(x), t(as_container("linear", WEFT_FORWARD(weight))));
    const Shape shape = y.shape();
    return plus(std::move(y), restride("linear", WEFT_FORWARD(bias), [&](const Layout& layout) {
                  return expanded("linear", layout, shape);
                }));
  }
}

}  // namespace weft::inline WEFT_TARGET
