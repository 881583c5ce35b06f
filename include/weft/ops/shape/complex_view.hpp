// Complex numbers seen as pairs of real ones, and the reverse.
//
// The result borrows the elements as a host would, through `data()`, and a `Tensor` keeps its
// source alive. A tracked tensor gives a copy, since a graph's aliases have one element type.
#pragma once

#include <complex>
#include <type_traits>

#include "weft/expr/borrow.hpp"
#include "weft/ops/pointwise/complex.hpp"
#include "weft/ops/shape/join.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The memory of the plain container `x`, as elements `T` with this shape and these strides.
template <class T, class X>
auto reinterpreted(const X& x, const Shape& shape, const Strides& strides) {
  using Seen =
      std::conditional_t<std::is_const_v<std::remove_pointer_t<decltype(x.data())>>, const T, T>;
  if constexpr (IsA<X, Tensor<ElementOf<X>>>) {
    return from_blob(reinterpret_cast<T*>(x.data()), shape, strides, [x](T* /*data*/) {});
  } else {
    return borrow(reinterpret_cast<Seen*>(x.data()), shape, strides);
  }
}

}  // namespace detail

/// A view of complex numbers that has their two parts along a new last dimension.
template <Operand X>
auto view_as_real(X&& x) {
  using namespace detail;
  static_assert(Complex<ElementOf<X>>, "weft: view_as_real() takes complex elements");
  const auto whole = as_container("view_as_real", WEFT_FORWARD(x));
  if constexpr (Tracked<X>) {
    return stack({eval(real(whole)), eval(imag(whole))}, -1);
  } else {
    Shape shape = whole.shape();
    Strides strides = whole.strides();
    for (Int& stride : strides) stride *= 2;
    shape.push_back(2);
    strides.push_back(1);
    return reinterpreted<PartOf<ElementOf<X>>>(whole, shape, strides);
  }
}

/// The inverse of `view_as_real`. The two parts of each number must be adjacent.
template <Operand X>
auto view_as_complex(X&& x) {
  using namespace detail;
  static_assert(std::floating_point<ElementOf<X>>,
                "weft: view_as_complex() takes float or double elements");
  const char* name = "view_as_complex";
  const auto whole = as_container(name, WEFT_FORWARD(x));
  if (whole.dim() == 0 || whole.size(-1) != 2)
    fail(name, "shape ", whole.shape(), " does not end in 2");
  if constexpr (Tracked<X>) {
    return eval(weft::complex(select(whole, -1, 0), select(whole, -1, 1)));
  } else {
    bool paired = whole.stride(-1) == 1;
    Strides strides;
    for (Int d = 0; d < whole.dim() - 1; ++d) {
      paired = paired && (whole.stride(d) % 2 == 0 || whole.size(d) == 1);
      strides.push_back(whole.stride(d) / 2);
    }
    if (!paired && whole.numel() > 0)
      fail(name, "strides ", whole.strides(),
           " do not keep the parts in pairs; say contiguous() first");
    return reinterpreted<std::complex<ElementOf<X>>>(
        whole, splice(whole.shape(), {whole.dim() - 1, whole.dim()}, {}), strides);
  }
}

}  // namespace weft::inline WEFT_TARGET
