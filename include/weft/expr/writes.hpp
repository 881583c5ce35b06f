// The members that write elements. As with std::span, a const handle may still write them.
#pragma once

#include <type_traits>
#include <utility>

#include "weft/expr/container.hpp"

namespace weft::detail {

// A write returns its container: a named one by reference, and a temporary by value.
#define WEFT_WRITER(head, name, parameters, action) \
  head Self& name parameters& {                     \
    WEFT_UNWRAP action;                             \
    return static_cast<Self&>(*this);               \
  }                                                 \
  head const Self& name parameters const& {         \
    WEFT_UNWRAP action;                             \
    return this->self();                            \
  }                                                 \
  head Self name parameters&& {                     \
    WEFT_UNWRAP action;                             \
    return static_cast<Self&&>(*this);              \
  }

#define WEFT_IN_PLACE(name)                                 \
  WEFT_WRITER(template <class... A>, name##_, (A && ... a), \
              (update(#name "_", this->name(static_cast<A&&>(a)...))))
#define WEFT_IN_PLACE_WITH(name, Options) \
  WEFT_WRITER(, name##_, (const Options& a), (update(#name "_", this->name(a))))

#define WEFT_COMPOUND_ASSIGNMENT(symbol, name)         \
  template <class X>                                   \
    requires Storable<X, ElementOf<Self>>              \
  Self& operator symbol(X && x)& {                     \
    return name(static_cast<X&&>(x));                  \
  }                                                    \
  template <class X>                                   \
    requires Storable<X, ElementOf<Self>>              \
  const Self& operator symbol(X && x) const& {         \
    return name(static_cast<X&&>(x));                  \
  }                                                    \
  template <class X>                                   \
    requires Storable<X, ElementOf<Self>>              \
  Self operator symbol(X&& x)&& {                      \
    require_visible(#name);                            \
    return std::move(*this).name(static_cast<X&&>(x)); \
  }

template <class Self, class T>
class Writes : public Elements<Self, T> {
 public:
  /// Writes `x`, broadcast and converted, into the elements, as if all of `x` were read first.
  WEFT_WRITER(template <Storable<T> X>, copy_, (X && x), (write("copy_", static_cast<X&&>(x))))

  /// Sets every element to a scalar, or to the value of a 0-d tensor.
  WEFT_WRITER(template <Storable<T> X>, fill_, (X && x), (write("fill_", static_cast<X&&>(x))))
  WEFT_WRITER(, zero_, (), (write("zero_", T{})))

  WEFT_POINTWISE_MEMBERS(WEFT_IN_PLACE)
  WEFT_POINTWISE_OPTIONS(WEFT_IN_PLACE_WITH)

  WEFT_COMPOUND_ASSIGNMENT(+=, add_)
  WEFT_COMPOUND_ASSIGNMENT(-=, sub_)
  WEFT_COMPOUND_ASSIGNMENT(*=, mul_)
  WEFT_COMPOUND_ASSIGNMENT(/=, div_)
  WEFT_COMPOUND_ASSIGNMENT(&=, bitwise_and_)
  WEFT_COMPOUND_ASSIGNMENT(|=, bitwise_or_)
  WEFT_COMPOUND_ASSIGNMENT(^=, bitwise_xor_)

 protected:
  template <class X>
  WEFT_INLINE void write(const char* operation, X&& x) const {
    require_fresh(operation, WEFT_FORWARD(x));
    store(operation, this->self(), x);
    Internals::count_write(this->self());
  }

  /// Refuses to assign to a temporary that shares its elements with nothing.
  void require_visible(const char* operation) const {
    if (Internals::is_private(this->self())) {
      fail(operation,
           "this writes into a temporary copy, where nobody could see it; reshape, flatten and "
           "contiguous copy when they cannot give a view");
    }
  }

 private:
  /// Writes a result that was computed from these very elements.
  template <class X>
  WEFT_INLINE void update(const char* operation, X&& x) const {
    static_assert(!Tracked<X>, "weft: this would drop a derivative; detach() the argument");
    static_assert(kind_of<ElementOf<X>> <= kind_of<T>,
                  "weft: the result is of a higher kind than the elements that it would replace");
    if (x.summary.dense_key == 0 && x.dim() > this->dim()) {
      fail(operation, "cannot write shape ", x.shape(), " into shape ", this->shape());
    }
    write(operation, WEFT_FORWARD(x));
  }
};

#undef WEFT_COMPOUND_ASSIGNMENT
#undef WEFT_IN_PLACE_WITH
#undef WEFT_IN_PLACE
#undef WEFT_WRITER

}  // namespace weft::detail
