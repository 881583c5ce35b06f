// The members that write elements. Each container says how, in its private `write`.
#pragma once

#include <type_traits>

#include "weft/expr/expression.hpp"

namespace weft::detail {

/// Writes `x`, which was computed from the very elements of `target`.
template <class C, class X>
WEFT_INLINE constexpr void update(C&& target, const char* operation, X&& x) {
  static_assert(Tracked<C> || !Tracked<X>,
                "weft: this would drop a derivative; detach() the argument, or see track_like()");
  static_assert(kind_of<ElementOf<X>> <= kind_of<ElementOf<C>>,
                "weft: the result is of a higher kind than the elements that it would replace");
  if constexpr (Lazy<X>) {
    if (x.summary.dense_key == 0 && x.dim() > target.dim()) {
      fail(operation, "cannot write shape ", x.shape(), " into shape ", target.shape());
    }
  }
  Internals::write(WEFT_FORWARD(target), operation, WEFT_FORWARD(x));
}

/// Refuses to assign to a temporary that shares its elements with nothing.
template <class C>
WEFT_INLINE constexpr void require_visible([[maybe_unused]] const C& target,
                                           [[maybe_unused]] const char* operation) {
  if constexpr (Dynamic<C>) {
    if (Internals::is_private(target)) {
      fail(operation,
           "this writes into a temporary copy, where nobody could see it; reshape, flatten and "
           "contiguous copy a View, and a Tensor if its strides demand it. Say view(), or name the "
           "copy");
    }
  }
}

/// The same for the `_` functions. They may write a fresh temporary, as in `empty(3).uniform_()`,
/// so only one that stands for borrowed elements is refused.
template <class C>
WEFT_INLINE constexpr void require_original([[maybe_unused]] C&& target,
                                            [[maybe_unused]] const char* operation) {
  if constexpr (std::same_as<C, Tensor<ElementOf<C>>>) {
    const auto& header = Internals::state(target);
    if (header && header->storage->stand_in && header->storage->writes == 0)
      require_visible(target, operation);
  }
}

#define WEFT_REFUSE_LOSS(Container, ...)                                                       \
  WEFT_REFUSE(                                                                                 \
      "this would drop a derivative, or convert to a lower kind. Keep the first in a Var, in " \
      "auto or by track_like(); or say detach(x) or cast<T>(x)",                               \
      (detail::Exceeds<Container> X), __VA_ARGS__)

// A write returns its container: a named one by reference, and a temporary by value.
#define WEFT_WRITER_FOR(Result, qualifier, head, name, parameters, action) \
  head WEFT_INLINE constexpr Result name parameters qualifier {            \
    auto&& target = static_cast<Self qualifier>(*this);                    \
    WEFT_UNWRAP action;                                                    \
    return WEFT_FORWARD(target);                                           \
  }

#define WEFT_WRITER(head, name, parameters, action)                    \
  WEFT_WRITER_FOR(Self&, &, head, name, parameters, action)            \
  WEFT_WRITER_FOR(const Self&, const&, head, name, parameters, action) \
  WEFT_WRITER_FOR(Self, &&, head, name, parameters, action)

#define WEFT_UPDATER(head, name, parameters, arguments)           \
  WEFT_WRITER(head, name##_, parameters,                          \
              (require_original(WEFT_FORWARD(target), #name "_"); \
               update(WEFT_FORWARD(target), #name "_", target.name arguments)))
#define WEFT_UNARY_UPDATER(name) WEFT_UPDATER(, name, (), ())
#define WEFT_ANY_UPDATER(name) \
  WEFT_UPDATER(template <class... A>, name, (A && ... a), (static_cast<A&&>(a)...))
#define WEFT_OPTIONS_UPDATER(name, Options, count) \
  WEFT_UPDATER(, name, WEFT_PARAMETERS_##count(Options), WEFT_ARGUMENTS_##count)
#define WEFT_BRACED_WRITER(name, parameters, arguments) \
  WEFT_WRITER(, name, parameters,                       \
              (using lookup::name; name(WEFT_FORWARD(target), WEFT_UNWRAP arguments)))
#define WEFT_ANY_WRITER(name) WEFT_BRACED_WRITER(name, (auto&&... a), (WEFT_FORWARD(a)...))
#define WEFT_OPTIONS_WRITER(name, Options, count) \
  WEFT_BRACED_WRITER(name, WEFT_PARAMETERS_##count(Options), WEFT_ARGUMENTS_##count)
#define WEFT_COMPOUND_ASSIGNMENT(symbol, name)                             \
  WEFT_WRITER(template <WritableTo<Self> X>, operator symbol, (X && x),    \
              (if constexpr (std::is_rvalue_reference_v<decltype(target)>) \
                   require_visible(target, #name "_");                     \
               update(WEFT_FORWARD(target), #name "_", target.name(static_cast<X&&>(x)))))

template <class Self, class Base>
class Writes : public Base {
 public:
  /// Writes `x`, broadcast and converted, into the elements, as if all of `x` were read first.
  WEFT_WRITER(template <WritableTo<Self> X>, copy_, (X && x),
              (Internals::write(WEFT_FORWARD(target), "copy_", static_cast<X&&>(x))))

  /// Sets every element to a scalar, or to the value of a 0-d tensor.
  WEFT_WRITER(template <WritableTo<Self> X>, fill_, (X && x),
              (Internals::write(WEFT_FORWARD(target), "fill_", static_cast<X&&>(x))))
  /// Sets every element to 0.
  WEFT_WRITER(, zero_, (), (Internals::write(WEFT_FORWARD(target), "zero_", ElementOf<Self>{})))

  WEFT_UNARY_MEMBERS(WEFT_UNARY_UPDATER)
  WEFT_UPDATING_MEMBERS(WEFT_ANY_UPDATER)
  WEFT_UPDATING_OPTIONS(WEFT_OPTIONS_UPDATER)
  WEFT_WRITING_MEMBERS(WEFT_ANY_WRITER)
  WEFT_WRITING_OPTIONS(WEFT_OPTIONS_WRITER)
  WEFT_INDEX_PUT_FORMS(WEFT_BRACED_WRITER, index_put_)

  /// Updates the elements in place, as if all of the right side were read first.
  WEFT_COMPOUND_ASSIGNMENT(+=, add)
  WEFT_COMPOUND_ASSIGNMENT(-=, sub)
  WEFT_COMPOUND_ASSIGNMENT(*=, mul)
  WEFT_COMPOUND_ASSIGNMENT(/=, div)
  WEFT_COMPOUND_ASSIGNMENT(%=, remainder)
  WEFT_COMPOUND_ASSIGNMENT(<<=, bitwise_left_shift)
  WEFT_COMPOUND_ASSIGNMENT(>>=, bitwise_right_shift)
  WEFT_COMPOUND_ASSIGNMENT(&=, bitwise_and)
  WEFT_COMPOUND_ASSIGNMENT(|=, bitwise_or)
  WEFT_COMPOUND_ASSIGNMENT(^=, bitwise_xor)

  WEFT_REFUSE_LOSS(Self, void operator+=(X&&) const&)
  WEFT_REFUSE_LOSS(Self, void operator-=(X&&) const&)
  WEFT_REFUSE_LOSS(Self, void operator*=(X&&) const&)
  WEFT_REFUSE_LOSS(Self, void operator/=(X&&) const&)
};

#undef WEFT_COMPOUND_ASSIGNMENT
#undef WEFT_OPTIONS_WRITER
#undef WEFT_ANY_WRITER
#undef WEFT_BRACED_WRITER
#undef WEFT_OPTIONS_UPDATER
#undef WEFT_ANY_UPDATER
#undef WEFT_UNARY_UPDATER
#undef WEFT_UPDATER
#undef WEFT_WRITER
#undef WEFT_WRITER_FOR

}  // namespace weft::detail
