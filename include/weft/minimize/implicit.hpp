// Derivatives through a solve, by the implicit function theorem. sparse/root.hpp has the method.
#pragma once

#include <optional>
#include <type_traits>
#include <utility>

#include "weft/autodiff/transforms/jacobian.hpp"
#include "weft/minimize/energy.hpp"
#include "weft/minimize/system.hpp"
#include "weft/ops/fixed/solve.hpp"
#include "weft/sparse/solve.hpp"

namespace weft::inline WEFT_TARGET {
namespace optim {

/// The options of `implicit`, which mean what they do for `newton`.
struct ImplicitOptions {
  detail::NamedOnly named_only = {};
  std::optional<Tensor<bool>> pinned = {};
  LinearSolver solver = LinearSolver::direct;
};

}  // namespace optim

namespace detail {

/// The factors of the Jacobian of `residual`, which is found column by column.
template <class T>
Ref<LinearSystem<T>> factor_jacobian(const auto& residual, const Tensor<T>& root) {
  const Int n = root.numel();
  const Tensor<T> unit = zeros<T>(root.shape());
  Vector<Int> rows;
  Vector<Int> columns;
  Vector<T> values;
  for (Int j = 0; j < n; ++j) {
    data_of(unit)[j] = 1;
    const Tensor<T> column = dense_values<T>("implicit", jvp(residual, root, unit).tangent);
    data_of(unit)[j] = 0;
    if (column.numel() != n)
      fail("implicit", "the residual has shape ", column.shape(), ", and the root ", root.shape());
    for (Int i = 0; i < n; ++i) {
      if (data_of(column)[i] != 0)
        rows.push_back(i), columns.push_back(j), values.push_back(data_of(column)[i]);
    }
  }
  return Factorizer<T>("implicit")
      .factor(
          sum_triplets("implicit", rows.data(), columns.data(), Tensor<T>(borrow(values)), {n, n}));
}

/// The steps of root.hpp on numbers and `Fixed` values, where each has a type of its own.
template <int Steps>
WEFT_INLINE auto follow_fixed_root(const auto& x, const auto& residual, const auto& jacobian) {
  if constexpr (Steps == 0) {
    return x;
  } else {
    const auto r = flatten(as_fixed(residual(x)));
    const auto step = solve_fixed(jacobian, r - detached(r));
    using X = std::remove_cvref_t<decltype(x)>;
    return follow_fixed_root<Steps - 1>(x - gather<Pattern::dense(extents_of<X>)>(step), residual,
                                        jacobian);
  }
}

}  // namespace detail

namespace optim {

/// `root`, with the derivatives in the `parameters` that keep `residual(root, parameters...)` at 0.
/// It does not matter how the root was found. There are as many residuals as unknowns, and a
/// singular Jacobian is an error. For a tensor, `residual` runs once for each unknown.
template <detail::GenericFunction F, class X, class... P>
  requires(detail::role_of<X> != detail::Role::foreign)
auto implicit(const F& residual, X&& root, const P&... parameters) {
  using namespace detail;
  using T = RealFor<std::remove_cvref_t<X>>;
  const auto at = [&](const auto& x) { return owned_result(residual(x, parameters...)); };
  if constexpr (Dynamic<X>) {
    Tensor<T> plain = clone(dense_values<T>("implicit", WEFT_FORWARD(root)));
    using C = ContainerFor<T, decltype(at(plain))>;
    if constexpr (Tracked<C>) {
      require_finite_start("implicit", plain);
      const auto system = factor_jacobian<T>(
          [&](const auto& x) { return residual(x, detached(parameters)...); }, plain);
      return follow_root<C>(
          plain, [&](const auto& x) { return reshape(at(x), plain.shape()); }, system);
    } else {
      return plain;
    }
  } else {
    const auto plain = cast<T>(detached(fixed_of(root)));
    constexpr Int n = decltype(plain)::numel();
    static_assert(!Dynamic<decltype(at(plain))>,
                  "weft: where the residual is a tensor, pass the root as one");
    static_assert(extents_of<decltype(at(plain))>.count() == n,
                  "weft: there must be as many residuals as unknowns");
    const auto slopes = jacobian(
        [&](const auto& x) { return as_fixed(residual(x, detached(parameters)...)); })(plain);
    const auto x = follow_fixed_root<derivative_order<decltype(at(plain))>()>(
        plain, at, gather<Pattern::dense(extents<n, n>)>(detached(fixed_of(slopes))));
    return number_if<!Operand<X>>(x);
  }
}

/// The minimum `x` of an energy, with its derivatives in those parameters of the terms that are
/// tracked. They come from the unprojected Hessian, and it is an error if that is not positive
/// definite. Pinned points have none.
template <class T, class Result, Operand X>
Result implicit(const Energy<T, Result>& energy, X&& x, const ImplicitOptions& options = {}) {
  using namespace detail;
  constexpr const char* name = "implicit";
  Assembly<T>& terms = assembly_of(energy);
  const Tensor<T> minimum = clone(dense_values<T>(name, WEFT_FORWARD(x)));
  const Pins pins(name, options.pinned, minimum.shape());
  require_finite_start(name, minimum);
  const sparse::Matrix<T> h = pins.isolated(terms.hessian(name, minimum, {}));
  if (!simd::is_finite(greatest_size(h.values()))) terms.fail_at_start(name, 2, minimum, {});

  Ref<LinearSystem<T>> system;
  if (options.solver == LinearSolver::direct) {
    const auto factors = Ref<SparseCholesky<T>>::make();
    if (const std::optional<Int> row = factors->factor(h, pivot_noise<T>(h.size(0)))) {
      fail(name, "the Hessian is not positive definite, at row ", *row, " of point ",
           *row / (minimum.numel() / minimum.size(0)),
           "; x is no minimum, or the energy lets it move freely");
    }
    system = factors;
  } else {
    system = Ref<ConjugateGradients<T>>::make(name, h, sparse::CgOptions<T>{});
  }
  const auto gradient = [&](const auto& at) {
    const auto lock = terms.prepare(name, minimum);
    Result total = copy_as<Result>(zeros_like(minimum));
    for (Int k = 0; k < terms.size(); ++k)
      static_cast<const TrackedTerm<T, Result>&>(terms.term(k))
          .add_gradient(total, convert_to<Result>(at));
    return eval(where(pins.mask(), 0, total));
  };
  return follow_root<Result>(minimum, gradient, system);
}

}  // namespace optim
}  // namespace weft::inline WEFT_TARGET
