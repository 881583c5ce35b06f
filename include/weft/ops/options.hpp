// How functions take options and lists of integers.
#pragma once

#include <algorithm>
#include <concepts>
#include <initializer_list>
#include <string_view>
#include <type_traits>

#include "weft/core/index.hpp"
#include "weft/core/refuse.hpp"

namespace weft::detail {

/// The first member of a struct of options. Nothing converts to it, so `{0, 2}` is never taken for
/// options, even by GCC 12, which ignores designators when it chooses an overload.
struct NamedOnly {};

/// An option that has another name in PyTorch, and is declared only to say so.
struct NumPyName {
  NumPyName() = default;
#define WEFT_ADVICE "NumPy's axis, keepdims and ddof are dim, keepdim and correction here"
#if defined(__clang__)  // which passes over options that need a deleted constructor
  template <Scalar X, class... Rest>
  __attribute__((unavailable("weft: " WEFT_ADVICE))) NumPyName(X, Rest...);
#else
  WEFT_REFUSE(WEFT_ADVICE, (Scalar X, class... Rest), NumPyName(X, Rest...))
#endif
#undef WEFT_ADVICE
};

/// A real number of any type, so that `{.alpha = n}` is no narrowing error.
struct AnyReal {
  template <Scalar S>
    requires(!Complex<S>)
  constexpr AnyReal(S x) : value(static_cast<double>(x)) {}

  constexpr operator double() const { return value; }

  double value;
};

/// One real number, or braces around one for each of some dimensions.
struct Reals {
  Reals() = default;
  Reals(Scalar auto one) : values{static_cast<double>(one)}, count(1) {}
  Reals(std::initializer_list<AnyReal> each) : count(std::ssize(each)) {
    std::copy_n(each.begin(), std::min<Int>(count, max_rank), values);
  }

  double values[max_rank] = {};
  Int count = 0;
};

/// One dimension: an integer, or `dim_c<D>`.
template <class D>
concept OneDim = Integer<D> || (std::is_empty_v<D> && std::convertible_to<D, Int>);

/// The position of the string `value`, given for `option`, among its `choices`.
inline int choice_of(const char* operation, const char* option, std::string_view value,
                     std::initializer_list<std::string_view> choices) {
  int position = 0;
  for (const std::string_view choice : choices) {
    if (choice == value) return position;
    ++position;
  }
  fail(operation, option, " \"", value, "\" is none of ", choices);
}

/// Checks that the number given for `option` is in the closed interval. NaN is in none.
inline void require_between(const char* operation, const char* option, double value, double low,
                            double high) {
  if (!(low <= value && value <= high)) {
    fail(operation, option, " is ", value, ", which is not between ", low, " and ", high);
  }
}

/// An argument that has no default, and may be given by position or by name.
inline Int given_once(const char* operation, const char* name, OptionalInteger positional,
                      OptionalInteger named) {
  if (positional && named) fail(operation, name, " is given twice");
  if (!positional && !named) fail(operation, name, " must be given");
  return positional ? *positional : *named;
}

}  // namespace weft::detail

namespace weft::inline WEFT_TARGET {

/// Names one dimension, as in `softmax(x, {.dim = 1})`.
struct DimOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger dim;
};

/// Names several dimensions, as in `flip(x, {.dims = {0, 1}})`.
struct DimsOptions {
  detail::NamedOnly named_only = {};
  Dims dims;
};

}  // namespace weft::inline WEFT_TARGET

/// Lets `name(x, {2, 3})` also be written `name(x, 2, 3)`, as PyTorch's members are.
#define WEFT_SPREAD_ARGUMENTS(name)                                                    \
  auto name(Operand auto&& x, detail::Integer auto first, detail::Integer auto second, \
            detail::Integer auto... rest) {                                            \
    return name(WEFT_FORWARD(x), Shape{first, second, rest...});                       \
  }

/// Lets `name(x, {.option = v})` also be written `name(x, v)`, as in PyTorch.
#define WEFT_FIRST_OPTION(name, Options, option)            \
  template <class X, detail::Scalar S>                      \
    requires detail::Arguments<X>                           \
  WEFT_INLINE constexpr auto name(X&& x, S value) {         \
    return name(WEFT_FORWARD(x), Options{.option = value}); \
  }

/// Lets `name(x, v)` also be written `name(x, {.option = v})`.
#define WEFT_BY_NAME(name, Options, option)             \
  auto name(Operand auto&& x, const Options& options) { \
    return name(WEFT_FORWARD(x), options.option);       \
  }

/// The same for `name(x, a, dim)`. Braces in the place of `a` are integers. GCC 12 also
/// takes the options for an optional `dim`, which means the same; `O` keeps that unambiguous.
#define WEFT_DIM_BY_NAME(name)                                                      \
  template <class A = detail::IntegerList, std::same_as<DimOptions> O = DimOptions> \
  auto name(Operand auto&& x, A&& a, const O& options) {                            \
    return name(WEFT_FORWARD(x), WEFT_FORWARD(a), options.dim.value);               \
  }
