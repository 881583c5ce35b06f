// Applying a rule: lazily to tensors, and at once to numbers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "weft/expr/expression.hpp"

namespace weft::detail {

/// Stands in for a pack `P` at compile time, and records which values went into it, one bit each.
template <class P>
struct Reads {
  using value_type = typename P::value_type;

  constexpr Reads(Scalar auto /*constant*/) {}
  static constexpr Reads of(std::uint64_t which) {
    Reads result = 0;
    result.bits = which;
    return result;
  }

  std::uint64_t bits = 0;
};

template <class P>
struct Traits<Reads<P>> : Description<Role::number, typename P::value_type> {};

constexpr std::uint64_t bits_read(Scalar auto /*constant*/) { return 0; }
template <class P>
constexpr std::uint64_t bits_read(Reads<P> x) {
  return x.bits;
}

template <class X>
inline constexpr std::size_t lanes_of = 0;
template <class T, std::size_t N, class Lane>
inline constexpr std::size_t lanes_of<Pack<T, N, Lane>> = N;

template <class T, std::size_t N, class X>
WEFT_INLINE auto pack_of(const X& x) {
  if constexpr (Scalar<X>) {
    return Pack<T, N>(x);
  } else {
    return simd::convert<T>(x);
  }
}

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
    constexpr std::size_t lanes = std::max({lanes_of<X>...});
    if constexpr (lanes == 0) {
      return Reads<Pack<Result, 1>>::of((bits_read(x) | ...));
    } else {
      return compute<Result>(rule, pack_of<Argument<I, X>, lanes>(x)...);
    }
  }

  template <class... Y>
  WEFT_INLINE static auto lazily(const char* operation, const Rule& rule, Y&&... x) {
    static_assert(
        ((role_of<X> != Role::number) && ...),
        "weft: a lambda given to map() cannot use a tensor; pass it to map() as an argument");
    (require_fresh(operation, WEFT_FORWARD(x)), ...);
    using F = Call<Rule, Result, decltype(formula_of<Argument<I, X>>(x))...>;
    static_assert(F::inputs <= max_inputs,
                  "weft: a statement reads at most 64 tensors; name a part of it with eval()");
    Summary summary{~std::uint64_t{0}, 0};
    (summarize(summary, x), ...);
    auto result = make_expression(F{rule, {{formula_of<Argument<I, X>>(x)}...}}, summary,
                                  [&] { return concatenate(leaves_of(WEFT_FORWARD(x))...); });
    if constexpr ((int{Operand<X>} + ...) > 1) {
      if (summary.dense_key == 0) {
        const std::size_t counts[] = {leaf_count<X>...};
        require_broadcast(operation, layouts_of(result.leaves).data(), counts);
      }
    }
    return result;
  }
};

/// Applies `rule` to any mixture of scalars and either tensors or numbers.
template <class Rule, class... X>
WEFT_INLINE constexpr auto apply_rule(const char* operation, const Rule& rule, X&&... x) {
  using Here = Application<Rule, std::index_sequence_for<X...>, std::remove_cvref_t<X>...>;
  if constexpr (!(Operand<X> || ...)) {
    return Here::now(rule, x...);
  } else if constexpr (kind_of<typename Here::Result> < Kind::real && (Tracked<X> || ...)) {
    // Masks and integers have no derivative, so they read only the values.
    (require_fresh(operation, WEFT_FORWARD(x)), ...);
    return apply_rule(operation, rule, detached(x)...);
  } else {
    return Here::lazily(operation, rule, WEFT_FORWARD(x)...);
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

#define WEFT_UNARY(name, Rule) WEFT_UNARY_AS(name, #name, Rule)
#define WEFT_BINARY(name, Rule) WEFT_BINARY_AS(name, #name, Rule)

#define WEFT_UNARY_OPERATOR(name, symbol, Rule) \
  WEFT_UNARY(name, Rule) WEFT_UNARY_AS(operator symbol, #name, Rule)
#define WEFT_BINARY_OPERATOR(name, symbol, Rule) \
  WEFT_BINARY(name, Rule) WEFT_BINARY_AS(operator symbol, #name, Rule)
