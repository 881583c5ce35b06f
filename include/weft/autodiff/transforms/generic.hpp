// Refusing functions that are not generic. A transform calls its function on tracked values, whose
// types a lambda cannot name.
#pragma once

#include <concepts>
#include <type_traits>

#include "weft/core/refuse.hpp"
#include "weft/expr/operand.hpp"

namespace weft::detail {

/// A number, a container of numbers, or a user's `Var`: types that a transform never passes.
template <class X>
concept Ordinary = Scalar<X> || (Operand<X> && Element<typename X::value_type> &&
                                 (!Tracked<X> || std::same_as<LevelOf<X>, Reverse<void>>));

template <class R, class... A>
  requires(Ordinary<std::remove_cvref_t<A>> && ...)
void takes_ordinary(R (*)(A...));

template <class R, class F, class... A>
  requires(Ordinary<std::remove_cvref_t<A>> && ...)
void takes_ordinary(R (F::*)(A...) const);

/// A function or a lambda all of whose parameters have `Ordinary` types.
template <class F>
concept Concrete = requires(std::decay_t<F> f) { detail::takes_ordinary(f); } ||
                   requires { detail::takes_ordinary(&std::decay_t<F>::operator()); };

template <class F>
concept Generic = !Concrete<F>;

struct WithCallOperator {
  void operator()();
};

/// In this class the name of the call operator is ambiguous if `F` has one, even a template.
template <class F>
struct WithTwoCallOperators : F, WithCallOperator {};

/// A generic lambda or the like. Unlike `Generic`, it excludes what a host might pass to a function
/// of its own that has the name of a transform.
template <class F>
concept GenericFunction =
    std::is_class_v<F> && Generic<F> && role_of<F> == Role::foreign &&
    (std::is_final_v<F> || !requires { &WithTwoCallOperators<F>::operator(); });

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
