// What it takes to hand elements to another library's view. Not a public header.
#pragma once

#include <type_traits>

#include "weft/expr/fixed.hpp"

namespace weft::detail {

/// A container of plain elements, other than a temporary that holds them inline.
template <class X>
concept Lendable = Operand<X> && !Lazy<X> && requires(X& x) { x.data(); } &&
                   (is_fixed<std::remove_cvref_t<X>> ? std::is_lvalue_reference_v<X> : !Tracked<X>);

/// The element type of `X`, which is const if `X` does not allow writing.
template <class X>
using LentElement = std::remove_pointer_t<decltype(std::declval<X&>().data())>;

/// A pointer to the first element. It fails for a temporary Tensor that is the only owner of its
/// elements, which is known only at run time: `clone(x)` is, and `x[0]` is not.
template <Lendable X>
LentElement<X>* lend([[maybe_unused]] const char* operation, X&& x) {
  if constexpr (!std::is_lvalue_reference_v<X> && !Borrowed<X>) {
    const Header* header = Internals::state(static_cast<const Tensor<ElementOf<X>>&>(x)).get();
    if (header && header->owners() == 1 && header->storage->owners() == 1)
      fail(operation, "this temporary tensor is the only owner of its elements; give it a name");
  }
  return x.data();
}

}  // namespace weft::detail
