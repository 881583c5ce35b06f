// A transform calls its function on tracked values, whose types the function cannot name.
#pragma once

#include <type_traits>

#include "weft/core/refuse.hpp"

namespace weft::detail {

/// A function, or a lambda with no `auto` parameter.
template <class F>
concept Concrete = std::is_function_v<std::remove_pointer_t<std::decay_t<F>>> ||
                   requires { &std::decay_t<F>::operator(); };

template <class F>
concept Generic = !Concrete<F>;

}  // namespace weft::detail

namespace weft::inline WEFT_TARGET {

#define WEFT_NEEDS_GENERIC(name)                                                 \
  WEFT_REFUSE(#name "() needs a generic lambda; declare its parameters as auto", \
              (class..., detail::Concrete F, class... X), auto name(F&&, X&&...))

WEFT_NEEDS_GENERIC(grad)
WEFT_NEEDS_GENERIC(value_and_grad)
WEFT_NEEDS_GENERIC(vjp)
WEFT_NEEDS_GENERIC(jvp)
WEFT_NEEDS_GENERIC(jacobian)
WEFT_NEEDS_GENERIC(hessian)
WEFT_NEEDS_GENERIC(hvp)
WEFT_NEEDS_GENERIC(vmap)

#undef WEFT_NEEDS_GENERIC

}  // namespace weft::inline WEFT_TARGET
