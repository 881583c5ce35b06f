// What it takes to hand elements to another library's view. Not a public header.
#pragma once

#include <type_traits>

#include "weft/expr/fixed.hpp"

namespace weft::detail {

/// A container of plain elements, other than a temporary that holds them inline.
template <class X>
concept Lendable = Operand<X> && !Lazy<X> && requires(X& x) { x.data(); } &&
                   (is_fixed<std::remove_cvref_t<X>> ? std::is_lvalue_reference_v<X> : !Tracked<X>);

/// The elements of `X`, which are const if it may not write them.
template <class X>
using LentElement = std::remove_pointer_t<decltype(std::declval<X&>().data())>;

/// The first element. Whether a temporary Tensor takes it along is known only at run time: `x[0]`
/// does not, and `clone(x)` does.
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
