// A result whose values come from one computation, and whose derivatives come from another.
#pragma once

#include "weft/expr/primitive.hpp"
#include "weft/ops/containers.hpp"

namespace weft::detail {

template <class T>
struct Revalued {
  Tensor<T> value(const auto& /*model*/) const { return values; }
  static auto pullback(First, const auto& g, const auto& /*y*/, const auto& /*model*/) { return g; }
  static auto pushforward(First, const auto& t, const auto& /*y*/, const auto& /*model*/) {
    return clone(t);
  }

  Tensor<T> values;
};

/// The new, contiguous `values`, with the derivatives of `model(x...)`, which has their shape. The
/// generic lambda `model` is compiled only if one of the `x` is tracked.
template <class T, class... X>
ContainerFor<T, X...> with_derivatives_of(Tensor<T> values, const auto& model, const X&... x) {
  if constexpr ((Tracked<X> || ...)) {
    return apply_primitive(Revalued<T>{std::move(values)},
                           convert_to<ContainerFor<T, X...>>(model(x...)));
  } else {
    return values;
  }
}

}  // namespace weft::detail
