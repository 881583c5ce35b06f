// How functions take options and lists of integers.
#pragma once

#include "weft/core/shape.hpp"

namespace weft::detail {

/// The first member of a struct of options. Nothing converts to it, so `{0, 2}` is never taken for
/// options, even by GCC 12, which ignores designators when it chooses an overload.
struct NamedOnly {};

}  // namespace weft::detail

/// Lets `name(x, {2, 3})` also be written `name(x, 2, 3)`, as PyTorch's members are.
#define WEFT_SPREAD_ARGUMENTS(name)                                                    \
  auto name(Operand auto&& x, detail::Integer auto first, detail::Integer auto second, \
            detail::Integer auto... rest) {                                            \
    return name(WEFT_FORWARD(x), Shape{first, second, rest...});                       \
  }
