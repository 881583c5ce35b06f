// Overloads that tell a compiler which results borrow from which arguments, so that it warns of
//
//     return x + unsqueeze(local_fixed, 1);
//
// The general functions cannot say so, since for a Tensor their results borrow nothing. Each
// overload only passes its arguments on, and compilers without the attribute do without them.
#pragma once

#include <cstdint>
#include <type_traits>

#include "weft/ops/pointwise/arithmetic.hpp"
#include "weft/ops/shape/axes.hpp"
#include "weft/ops/shape/parts.hpp"
#include "weft/ops/shape/reshape.hpp"

#if defined(__clang__)

namespace weft::inline WEFT_TARGET {

// A view of a Fixed, by arguments that are known only at run time.
#define WEFT_VIEW_OF_FIXED(name, parameters, arguments)                         \
  template <class X>                                                            \
    requires(detail::is_fixed<std::remove_const_t<X>> && !detail::Tracked<X> && \
             Element<typename X::value_type>)                                   \
  auto name(X& x WEFT_LIFETIMEBOUND, WEFT_UNWRAP parameters) {                  \
    return name(View(x), WEFT_UNWRAP arguments);                                \
  }
WEFT_VIEW_OF_FIXED(unsqueeze, (std::int64_t dim), (dim))
WEFT_VIEW_OF_FIXED(select, (std::int64_t dim, std::int64_t index), (dim, index))
WEFT_VIEW_OF_FIXED(transpose, (std::int64_t dim0, std::int64_t dim1), (dim0, dim1))
WEFT_VIEW_OF_FIXED(narrow, (std::int64_t dim, std::int64_t start, std::int64_t length),
                   (dim, start, length))
WEFT_VIEW_OF_FIXED(expand, (const Shape& shape), (shape))
WEFT_VIEW_OF_FIXED(permute, (const Dims& dims), (dims))
#undef WEFT_VIEW_OF_FIXED

// Arithmetic on a View, which is taken by value since the expression refers to its elements.
#define WEFT_ARITHMETIC_ON_VIEW(symbol, name)                             \
  template <class A, class T>                                             \
    requires(detail::Arguments<A, View<T>> && !detail::Borrowed<A>)       \
  WEFT_INLINE auto operator symbol(A&& a, View<T> b WEFT_LIFETIMEBOUND) { \
    return name(WEFT_FORWARD(a), b);                                      \
  }                                                                       \
  template <class T, class B>                                             \
    requires detail::Arguments<View<T>, B>                                \
  WEFT_INLINE auto operator symbol(View<T> a WEFT_LIFETIMEBOUND, B&& b) { \
    return name(a, WEFT_FORWARD(b));                                      \
  }
WEFT_ARITHMETIC_ON_VIEW(+, add)
WEFT_ARITHMETIC_ON_VIEW(-, sub)
WEFT_ARITHMETIC_ON_VIEW(*, mul)
WEFT_ARITHMETIC_ON_VIEW(/, div)
#undef WEFT_ARITHMETIC_ON_VIEW

}  // namespace weft::inline WEFT_TARGET

#endif
