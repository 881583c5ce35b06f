// Transforms that are made from `grad` and `jvp`.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/autodiff/transforms/generic.hpp"
#include "weft/autodiff/transforms/grad.hpp"
#include "weft/autodiff/transforms/second_order.hpp"

namespace weft::inline WEFT_TARGET {

/// The result of `vjp`.
template <class Value, class Pullback>
struct ValueAndPullback {
  Value value;
  Pullback pullback;
};

namespace detail {

/// The inner product of the result of `f` and a constant.
template <class F, class C>
struct Weighted {
  constexpr auto operator()(const auto&... x) const {
    const auto y = owned_result(f(x...));
    if constexpr (Dynamic<decltype(y)>) {
      const auto cotangent = convert_to<ContainerFor<ElementOf<decltype(y)>, C>>(weights);
      if (cotangent.shape() != y.shape())
        fail("vjp", "the cotangent has shape ", cotangent.shape(), ", and the value ", y.shape());
      return sum(y * cotangent);
    } else {
      static_assert(extents_of<decltype(y)> == extents_of<C>,
                    "weft: a cotangent has the shape of the value");
      return sum(Fixed<bool>(true) * y * weights);
    }
  }

  F f;
  C weights;
};

template <class X>
struct IsTensor : std::bool_constant<Dynamic<X>> {};

template <class X>
struct IsNoPlainTensor : std::bool_constant<!Dynamic<X> || Tracked<X>> {};

/// A number as a 0-d `Fixed`, which all of Weft's functions take.
struct AsOperand {
  template <class X>
  constexpr auto operator()(const X& x) const {
    if constexpr (Scalar<X>) {
      return Fixed<RealFor<X>>(x);
    } else {
      return owned_result(x);
    }
  }
};

/// Copies an argument, so that later writes to it do not change the pullback.
struct AsSnapshot {
  template <class X>
  constexpr auto operator()(const X& x) const {
    if constexpr (Dynamic<X>) {
      return copy_to_tensor("vjp", x);
    } else {
      return owned_result(x);
    }
  }
};

/// The tensor of shape `outer` + `inner` whose rows are `row_for(unit)`, for each unit tensor of
/// shape `outer`.
template <class T>
auto stack_rows(const Shape& outer, const Shape& inner, const auto& row_for) {
  using Row = decltype(row_for(Tensor<T>()));
  const Int count = Layout::dense("jacobian", outer).numel();
  auto rows = copy_as<Row>(zeros<ElementOf<Row>>(splice(inner, {}, count)));
  for (Int i = 0; i < count; ++i) {
    const Tensor<T> unit = zeros<T>(outer);
    data_of(unit)[i] = 1;
    rows[i] = row_for(unit);
  }
  return view(std::move(rows), splice(inner, {}, outer));
}

}  // namespace detail

/// `[value, pullback]`: `f` at the arguments, and a function from a cotangent of that value to
/// their gradients. The pullback may be called many times. For plain tensors it keeps the graph,
/// and for other arguments it keeps a copy of `f` and runs that again.
template <detail::Generic F, class... X>
constexpr auto vjp(F f, X&&... arguments) {
  using namespace detail;
  (require_fresh("vjp", WEFT_FORWARD(arguments)), ...);
  const std::tuple<const std::remove_cvref_t<X>&...> given(arguments...);
  constexpr bool tensors = any_leaf<IsTensor, std::remove_const_t<decltype(given)>>;
  [[maybe_unused]] std::conditional_t<tensors, Draws, bool> draws{};
  const auto first_run = [&](const auto& run) {
    if constexpr (tensors) return draws.record(run);
    if constexpr (!tensors) return run();
  };
  const auto again = [&](auto value) {
    const auto x = map_tree(AsSnapshot{}, given);
    const auto run = [f, x]<class C>(const C& cotangent) {
      return std::apply(
          grad(Weighted<F, decltype(owned_result(cotangent))>{f, owned_result(cotangent)}), x);
    };
    auto pullback = [&] {
      const auto repeated = [&] {
        if constexpr (tensors) return repeating(draws, run);
        if constexpr (!tensors) return run;
      };
      if constexpr (SelfContained<F>) {
        return repeated();
      } else {
        return witnessed("vjp", repeated(), [like = detached(value)](const auto& pull) {
          return pull(probe_like(like));
        });
      }
    }();
    return ValueAndPullback<decltype(value), decltype(pullback)>{std::move(value),
                                                                 std::move(pullback)};
  };

  if constexpr (any_leaf<IsNoPlainTensor, std::remove_const_t<decltype(given)>>) {
    constexpr bool numbers = !any_leaf<IsOperand, std::remove_const_t<decltype(given)>>;
    return again(number_if<numbers>(
        first_run([&] { return owned_result(std::apply(f, map_tree(AsOperand{}, given))); })));
  } else {
    auto parameters = map_tree(AsParameter<F>{}, given);
    const auto y = first_run([&] { return call_on(f, parameters); });
    using Y = std::remove_const_t<decltype(y)>;
    if constexpr (std::same_as<LevelOf<Y>, Reverse<F>>) {
      auto pullback = [y, parameters](const auto& cotangent) {
        return one_or_all(
            pull_back(y, convert_to<Tensor<Working<ElementOf<Y>>>>(cotangent), parameters));
      };
      return ValueAndPullback<Tensor<ElementOf<Y>>, decltype(pullback)>{detached(y),
                                                                        std::move(pullback)};
    } else {
      return again(untracked<F>(y));
    }
  }
}

/// The product of the Hessian of `f` at `x` with `v`, without forming the Hessian.
template <detail::Generic F>
constexpr auto hvp(F f, auto&& x, auto&& v) {
  return jvp(grad(std::move(f)), WEFT_FORWARD(x), WEFT_FORWARD(v)).tangent;
}

namespace detail {

template <class F>
inline constexpr bool is_gradient = false;
template <class F>
inline constexpr bool is_gradient<Gradient<F>> = true;

/// The result of `F` as a 0-d value, which `grad` also accepts in shapes such as [1].
template <class F>
struct AsOneNumber {
  WEFT_INLINE constexpr auto operator()(const auto& x) const {
    static_assert(extents_of<decltype(f(x))>.count() == 1,
                  "weft: the function must give one number; see jacobian()");
    return sum(as_fixed(f(x)));
  }

  const F& f;
};

template <class F>
struct Jacobian {
  template <class X>
  constexpr auto operator()(X&& x) const {
    if constexpr (Dynamic<X>) {
      const Shape shape = x.shape();
      const auto both = vjp(f, WEFT_FORWARD(x));
      return stack_rows<ElementOf<decltype(both.value)>>(both.value.shape(), shape, both.pullback);
    } else if constexpr (is_gradient<F> && extents_of<X>.count() > 4 && lanes_within<X> > 0) {
      constexpr Extents square = extents_of<X>.then(extents_of<X>);
      return second_derivatives<square>(AsOneNumber<decltype(f.both.f)>{f.both.f}, x);
    } else {
      return number_if<!Operand<X>>(value_and_jacobian<Jacobian, false>(f, x).second);
    }
  }

  F f;
};

template <class F>
struct ForwardJacobian {
  template <class X>
  constexpr auto operator()(X&& argument) const {
    const auto x = eval(WEFT_FORWARD(argument));
    if constexpr (!Dynamic<decltype(jvp(f, x, x).tangent)>) {
      return Jacobian<F>{f}(x);
    } else {
      return by_columns(x);
    }
  }

  template <class X>
  auto by_columns(const X& x) const {
    using T = RealFor<X>;
    const Shape shape = AsOperand{}(x).shape();
    const Int count = Layout::dense("jacfwd", shape).numel();
    const auto column = [&](Int i) {
      if constexpr (Dynamic<X>) {
        const Tensor<T> unit = zeros<T>(shape);
        if (i < count) data_of(unit)[i] = 1;
        return jvp(f, x, unit).tangent;
      } else {
        return jvp(f, x, tabulate<extents_of<X>>([i](Int j) { return T(i == j); })).tangent;
      }
    };
    Draws draws;
    const auto first = draws.record([&] { return column(0); });
    const Range end{first.dim(), first.dim()};
    auto all = uninitialized<std::remove_const_t<decltype(first)>>(
        "jacfwd", splice(first.shape(), end, count));
    for (Int i = 0; i < count; ++i)
      select(all, -1, i) = i == 0 ? first : draws.repeat([&] { return column(i); });
    return view(std::move(all), splice(first.shape(), end, shape));
  }

  F f;
};

}  // namespace detail

/// The function that gives all derivatives of `f(x)`, in the shape of the result followed by that
/// of `x`. For a number or a `Fixed`, `f` runs on duals, and may be any code. For a tensor,
/// there is a backward pass for each element of the result.
template <detail::Generic F>
constexpr auto jacobian(F f) {
  return detail::Jacobian<F>{std::move(f)};
}

/// `jacobian` by forward mode. `f` runs once for each element of `x`, which suits many results of
/// few parameters. A number or a `Fixed` argument may meet tensors.
template <detail::GenericFunction F>
constexpr auto jacfwd(F f) {
  return detail::ForwardJacobian<F>{std::move(f)};
}

}  // namespace weft::inline WEFT_TARGET
