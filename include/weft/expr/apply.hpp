// Applying a rule: lazily to tensors, and at once to numbers.
//
// `a * b` calls `apply_rule("mul", Mul{}, a, b)`, whatever `a` and `b` are. If either is a tensor,
// that checks the shapes and gives an `Expression`. If not, it gives the product: of two packs by
// `compute`, and of two `Fixed` values or duals by their `Arithmetic`, which comes back here for
// their parts.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "weft/expr/expression.hpp"
#include "weft/expr/number.hpp"

namespace weft::detail {

template <class X>
inline constexpr std::size_t leaf_count = Operand<X> ? 1 : 0;
template <class F, class... Leaves>
inline constexpr std::size_t leaf_count<Expression<F, Leaves...>> = sizeof...(Leaves);

/// Adds an argument to the summary of those before it. The first tensor meets a key of all ones.
template <class X>
WEFT_INLINE void summarize(Summary& total, const X& x) {
  if constexpr (Operand<X>) {
    Summary own;
    if constexpr (Lazy<X>) {
      own = x.summary;
    } else {
      own = {Internals::layout(x).dense_key(), Internals::version(x)};
    }
    const bool agrees = total.dense_key == own.dense_key || total.dense_key == ~std::uint64_t{0};
    total = {agrees ? own.dense_key : 0, total.versions + own.versions};
  }
}

template <class Rule, class... X>
constexpr auto apply_rule(const char* operation, const Rule& rule, X&&... x);

/// A scalar or a number as a number with elements of type `T`.
template <class T, class X>
WEFT_INLINE constexpr decltype(auto) as_number(const X& x) {
  if constexpr (Scalar<X>) {
    return Single<T>{convert_scalar<T>(x)};
  } else if constexpr (std::same_as<T, ElementOf<X>>) {
    return x;
  } else {
    return apply_rule("cast", Cast<T>{}, x);
  }
}

template <class Rule, class Indices, class... X>
struct Application;

template <class Rule, std::size_t... I, class... X>
struct Application<Rule, std::index_sequence<I...>, X...> {
  using Common = CommonElement<X...>;
  using Result = typename Rule::template Result<Common>;
  static_assert(Rule::template accepts<Common>,
                "weft: this operation is not defined for this element type; cast<T>() first");

  template <std::size_t K, class Y>
  using Argument = typename Rule::template Argument<K, Y, Common>;

  WEFT_INLINE static constexpr auto now(const Rule& rule, const X&... x) {
    constexpr Role role = std::max({Role::number, role_of<X>...});
    constexpr std::size_t lanes = std::max({lanes_of<X>...});
    if constexpr ((is_reads<X> || ...)) {
      return Reads<Pack<Result, 1>>{(bits_read(x) | ...)};
    } else if constexpr (role != Role::number && (role != Role::dual || !Rule::takes_numbers)) {
      return Arithmetic<role>::apply(rule, x...);
    } else if constexpr (lanes > 0 && role == Role::number) {
      return compute<Result>(rule, pack_of<Argument<I, X>, lanes>(x)...);
    } else if constexpr (Rule::takes_numbers) {
      const auto y = rule.on_numbers(as_number<Argument<I, X>>(x)...);
      if constexpr (role == Role::dual && kind_of<Result> < Kind::real) {
        return unwrap(as_number<Result>(y));
      } else {
        return as_number<Result>(y);
      }
    } else if constexpr (MeetsComplex<Rule, Result, Argument<I, X>...>) {
      return as_number<Result>(complex_value(rule, as_number<Argument<I, X>>(x)...));
    } else {
      return Single<Result>{
          convert_scalar<Result>(rule.value(convert_scalar<Argument<I, X>>(unwrap(x))...))};
    }
  }

  template <class... Y>
  WEFT_INLINE static auto lazily(const char* operation, const Rule& rule, Y&&... x) {
    static_assert(
        (!Number<X> && ...),
        "weft: a lambda given to map() cannot use a tensor; pass it to map() as an argument");
    (require_fresh(operation, WEFT_FORWARD(x)), ...);
    using F = Call<Rule, Result, decltype(formula_of<Argument<I, X>>(x))...>;
    static_assert(F::inputs <= max_inputs,
                  "weft: a statement reads at most 64 tensors; name a part of it with eval()");
    Summary summary{~std::uint64_t{0}, 0};
    (summarize(summary, x), ...);
    ExpressionFor<F, decltype(leaves_of(WEFT_FORWARD(x)))...> result(
        F{rule, {{formula_of<Argument<I, X>>(x)}...}}, summary, leaves_of(WEFT_FORWARD(x))...);
    if constexpr ((int{Operand<X>} + ...) > 1) {
      if (summary.dense_key == 0) {
        const std::size_t counts[] = {leaf_count<X>...};
        require_broadcast(operation, layouts_of(result.leaves).data(), counts);
      }
    }
    return result;
  }
};

/// Applies `rule` to any mixture of scalars and tensors or numbers.
template <class Rule, class... X>
WEFT_INLINE constexpr auto apply_rule(const char* operation, const Rule& rule, X&&... x) {
  using Here = Application<Rule, std::index_sequence_for<X...>, std::remove_cvref_t<X>...>;
  if constexpr (!(Dynamic<X> || ...)) {
    return Here::now(rule, x...);
  } else if constexpr (kind_of<typename Here::Result> < Kind::real && (Tracked<X> || ...)) {
    // Masks and integers have no derivative, so they read only the values.
    (require_fresh(operation, WEFT_FORWARD(x)), ...);
    return apply_rule(operation, rule, detached(x)...);
  } else if constexpr (((Tracked<X> && !Dynamic<X>) || ...)) {
    return apply_rule(operation, rule, attach_to_graph(WEFT_FORWARD(x))...);
  } else {
    return Here::lazily(operation, rule, WEFT_FORWARD(x)...);
  }
}

/// `x` with elements of type `T`: itself, if it has them.
template <class T, class X>
WEFT_INLINE constexpr auto as_type(X&& x) {
  if constexpr (Scalar<X>) {
    return convert_scalar<T>(x);
  } else if constexpr (std::same_as<ElementOf<X>, T>) {
    require_fresh("cast", WEFT_FORWARD(x));
    return Underlying<X>(WEFT_FORWARD(x));
  } else {
    return apply_rule("cast", Cast<T>{}, WEFT_FORWARD(x));
  }
}

}  // namespace weft::detail

// The public function or operator `name`, which applies `Rule` and is called `label` in errors.

#define WEFT_UNARY_AS(name, label, Rule)                                   \
  template <class X>                                                       \
    requires detail::Arguments<X>                                          \
  WEFT_INLINE constexpr auto name(X&& x) {                                 \
    return detail::apply_rule(label, detail::Rule{}, static_cast<X&&>(x)); \
  }

#define WEFT_BINARY_AS(name, label, Rule)                                                       \
  template <class A, class B>                                                                   \
    requires detail::Arguments<A, B>                                                            \
  WEFT_INLINE constexpr auto name(A&& a, B&& b) {                                               \
    return detail::apply_rule(label, detail::Rule{}, static_cast<A&&>(a), static_cast<B&&>(b)); \
  }

// The same for a rule that holds options, and is made from them by `Rule::from`.
#define WEFT_UNARY_WITH(name, Rule, Options)                                            \
  template <class X>                                                                    \
    requires detail::Arguments<X>                                                       \
  WEFT_INLINE constexpr auto name(X&& x, const Options& options = {}) {                 \
    return detail::apply_rule(#name, detail::Rule::from(options), static_cast<X&&>(x)); \
  }

#define WEFT_UNARY(name, Rule) WEFT_UNARY_AS(name, #name, Rule)
#define WEFT_BINARY(name, Rule) WEFT_BINARY_AS(name, #name, Rule)

#define WEFT_UNARY_OPERATOR(name, symbol, Rule) \
  WEFT_UNARY(name, Rule) WEFT_UNARY_AS(operator symbol, #name, Rule)
#define WEFT_BINARY_OPERATOR(name, symbol, Rule) \
  WEFT_BINARY(name, Rule) WEFT_BINARY_AS(operator symbol, #name, Rule)
