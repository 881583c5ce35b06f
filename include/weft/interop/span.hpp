// Tensors as std::span. The other direction is borrow(range).
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include <cstddef>
#include <span>

#include "weft/tensor.hpp"
#include "weft/interop/lend.hpp"
// clang-format on

namespace weft::inline WEFT_TARGET {

/// The elements of a contiguous Tensor, View or Fixed, in row-major order. They must outlive the
/// span. That of a Fixed has a static extent.
template <detail::Lendable X>
auto as_span(X&& x) {
  using namespace detail;
  if (!x.is_contiguous()) {
    fail("as_span", "shape ", x.shape(), " with strides ", x.strides(),
         " is not contiguous; contiguous() makes a copy that is");
  }
  constexpr std::size_t extent =
      FixedShape<X> ? static_cast<std::size_t>(extents_of<X>.count()) : std::dynamic_extent;
  return std::span<LentElement<X>, extent>(lend("as_span", WEFT_FORWARD(x)),
                                           static_cast<std::size_t>(x.numel()));
}

}  // namespace weft::inline WEFT_TARGET

#include "weft/core/epilogue.hpp"
