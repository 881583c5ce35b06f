// A pointwise computation that has not run yet: a formula, and the tensors that are its inputs.
//
//     auto e = a * 2 + b;  // holds the formula, with its 2, and the *leaves* a and b
//     y = e;               // runs the formula's kernel on the elements of the leaves
//
// The leaves share their elements, so `e` may outlive `a` and `b`.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "weft/expr/formula.hpp"
#include "weft/expr/members.hpp"
#include "weft/loop/kernel.hpp"

namespace weft::detail {

template <class F, class... Leaves>
class Expression;

template <class F, class... Leaves>
struct Traits<Expression<F, Leaves...>> : TraitsOf<Role::expression, typename F::value_type,
                                                   typename CommonLevel<LevelOf<Leaves>...>::type> {
};

/// What an expression remembers about its leaves, so that it need not visit them again.
struct Summary {
  std::uint64_t dense_key;  // the one that all leaves have, or 0
  std::uint64_t versions;   // their sum, which changes whenever one does, since they only grow
};

#define WEFT_REFUSE_WRITE(parameters, ...)                                                     \
  WEFT_REFUSE("an expression has no elements to write; declare it as a Tensor, or use eval()", \
              parameters, __VA_ARGS__)

template <class F, class... Leaves>
class [[nodiscard]] Expression : public Members<Expression<F, Leaves...>> {
 public:
  using value_type = typename F::value_type;

  /// The leaves are those of the tuples `parts`, one after another.
  template <class... Parts>
  WEFT_INLINE Expression(const F& f, Summary about, Parts&&... parts)
      : formula(f),
        leaves(Concatenation<std::remove_cvref_t<Parts>...>::of(WEFT_FORWARD(parts)...)),
        summary(about) {}
  Expression(const Expression&) = default;
  Expression(Expression&&) = default;  // NOLINT(performance-noexcept-move-constructor)
  WEFT_INLINE ~Expression() = default;

  WEFT_REFUSE_WRITE((class X), void operator=(X&&))
  void operator=(const volatile Expression&) = delete;  // so that no implicit one hides that advice

  Shape shape() const { return broadcast_shape(layouts_of(leaves)); }
  std::int64_t numel() const { return Layout::dense("numel", shape()).numel(); }

  /// The only element.
  value_type item() const& { return eval(*this).item(); }
  value_type item() && { return eval(static_cast<Expression&&>(*this)).item(); }

  /// Computes a tracked scalar, and does as `Var::backward`.
  void backward() const& { eval(*this).backward(); }
  void backward() && { eval(static_cast<Expression&&>(*this)).backward(); }

  /// Computes one element.
  auto operator()(Integer auto... i) const& { return element(*this, i...); }
  auto operator()(Integer auto... i) && { return element(static_cast<Expression&&>(*this), i...); }

  F formula;
  Tuple<Leaves...> leaves;
  Summary summary;

 private:
  static auto element(auto&& self, auto... i) {
    const auto pick = [&](const Layout& layout) { return element_at(layout, {i...}); };
    return eval(restride("index", WEFT_FORWARD(self), pick)).item();
  }
};

WEFT_REFUSE_WRITE((Lazy E, class X), void operator+=(E&&, X&&))
WEFT_REFUSE_WRITE((Lazy E, class X), void operator-=(E&&, X&&))
WEFT_REFUSE_WRITE((Lazy E, class X), void operator*=(E&&, X&&))
WEFT_REFUSE_WRITE((Lazy E, class X), void operator/=(E&&, X&&))

#undef WEFT_REFUSE_WRITE

template <class F, class Leaves>
struct ExpressionWith;
template <class F, class Indices, class... Leaves>
struct ExpressionWith<F, Slots<Indices, Leaves...>> {
  using type = Expression<F, Leaves...>;
};

/// The expression whose leaves are those of the tuples `Parts`.
template <class F, class... Parts>
using ExpressionFor =
    typename ExpressionWith<F, typename Concatenation<std::remove_cvref_t<Parts>...>::Result>::type;

template <std::size_t... I, class... Leaves>
WEFT_INLINE auto layouts_of(const Slots<std::index_sequence<I...>, Leaves...>& leaves) {
  return std::array<const Layout*, sizeof...(I)>{
      &Internals::layout(static_cast<const Slot<I, Leaves>&>(leaves).value)...};
}

template <std::size_t... I, class... Leaves>
WEFT_INLINE std::uint64_t versions_of(const Slots<std::index_sequence<I...>, Leaves...>& leaves) {
  return (Internals::version(static_cast<const Slot<I, Leaves>&>(leaves).value) + ... + 0);
}

/// How many of the leaves have this very `layout`, as copies of one Tensor do.
template <std::size_t... I, class... Leaves>
WEFT_INLINE Int count_leaves(const Slots<std::index_sequence<I...>, Leaves...>& leaves,
                             const Layout& layout) {
  return (Int{&Internals::layout(static_cast<const Slot<I, Leaves>&>(leaves).value) == &layout} +
          ...);
}

// The next three let scalars, containers and expressions be treated alike.

/// The formula of `x`, converted to `T`.
template <class T, class X>
WEFT_INLINE auto formula_of(const X& x) {
  if constexpr (Scalar<X>) {
    return Constant<T>{convert_scalar<T>(x)};
  } else if constexpr (!std::same_as<T, ElementOf<X>>) {
    using Own = decltype(formula_of<ElementOf<X>>(x));
    return Call<Cast<T>, T, Own>{{}, {{formula_of<ElementOf<X>>(x)}}};
  } else if constexpr (Lazy<X>) {
    return x.formula;
  } else {
    return Input<T>{};
  }
}

/// A tuple of the containers that `x` reads, or of references to them.
template <class X>
WEFT_INLINE decltype(auto) leaves_of(X&& x) {
  if constexpr (Scalar<X>) {
    return Tuple<>{};
  } else if constexpr (Lazy<X>) {
    return (WEFT_FORWARD(x).leaves);
  } else {
    return Tuple<X&&>{{WEFT_FORWARD(x)}};
  }
}

/// Refuses a named expression whose tensors have changed: its reader surely means their old values.
/// A temporary is not checked. So code that has a checked argument by const reference passes on a
/// copy, `X(x)`, and a second check cannot refuse a lone statement.
template <class X>
WEFT_INLINE constexpr void require_fresh([[maybe_unused]] const char* operation,
                                         [[maybe_unused]] X&& x) {
  if constexpr (Lazy<X> && std::is_lvalue_reference_v<X>) {
    if (versions_of(x.leaves) != x.summary.versions) {
      fail(operation,
           "a tensor was written after this expression was named; an expression is computed where "
           "it is used, so keep its value with eval(), or declare it as a Tensor");
    }
  }
}

/// The same formula on other leaves, one made from each of `x`'s.
template <class X, class Transform>
auto transform_leaves(const X& x, const Transform& transform) {
  return unpack(leaves_of(x), [&](const auto&... leaves) {
    const auto formula = formula_of<ElementOf<X>>(x);
    Expression<std::remove_const_t<decltype(formula)>, decltype(transform(leaves))...> result(
        formula, {}, Tuple<decltype(transform(leaves))...>{{transform(leaves)}...});
    result.summary = {0, versions_of(result.leaves)};
    return result;
  });
}

/// A view of a container. For an expression, the same expression on that view of each leaf.
template <class X>
auto restride(const char* operation, X&& x, LayoutMap layout_map) {
  if constexpr (Lazy<X>) {
    require_fresh(operation, WEFT_FORWARD(x));
    const Shape shape = x.shape();
    const auto broadcast_first = [&](const Layout& layout) {
      return layout_map.apply(expanded(operation, layout, shape));
    };
    // Of a copy of each leaf, since the view of a Fixed would otherwise borrow from this
    // expression.
    return transform_leaves(
        x, [&](auto leaf) { return restride(operation, std::move(leaf), broadcast_first); });
  } else {
    return Internals::restride(attach_to_graph(WEFT_FORWARD(x)), layout_map);
  }
}

/// `x` without its tracking, sharing its elements.
template <class X>
WEFT_INLINE constexpr auto detached(const X& x) {
  if constexpr (!Tracked<X>) {
    return x;
  } else if constexpr (Lazy<X>) {
    return transform_leaves(x, [](const auto& leaf) { return detached(leaf); });
  } else if constexpr (role_of<X> == Role::dual) {
    return detached(x.value);
  } else if constexpr (is_fixed<X>) {
    return map_entries(x, [](const auto& entry) WEFT_LAMBDA { return detached(entry); });
  } else {
    return detached(Internals::state(x).value);
  }
}

}  // namespace weft::detail
