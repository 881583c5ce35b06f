// The forms that end in `_ex`. They report a matrix that cannot be factored, where their namesakes
// fail, so a host without exceptions can carry on.
//
// `info` has a number for each matrix. It is 0 on success, and otherwise counts from 1 to the first
// pivot that was 0 or, for `cholesky_ex`, not positive. The result for such a matrix means nothing,
// and the others are not affected.
#pragma once

#include <cstdint>
#include <utility>

#include "weft/ops/linalg/cholesky.hpp"
#include "weft/ops/linalg/lu.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `inv_ex` and `lu_factor_ex`.
struct ExOptions {
  detail::NamedOnly named_only = {};
  bool check_errors = false;  ///< whether a failure is an error after all
};

/// The options of `cholesky_ex`.
struct CholeskyExOptions {
  detail::NamedOnly named_only = {};
  bool upper = false;
  bool check_errors = false;
};

/// The options of `solve_ex`.
struct SolveExOptions {
  detail::NamedOnly named_only = {};
  bool left = true;
  bool check_errors = false;
};

/// The result of `cholesky_ex`.
template <class X>
struct CholeskyAndInfo {
  X L;
  Tensor<std::int32_t> info;
};

/// The result of `inv_ex`.
template <class X>
struct InverseAndInfo {
  X inverse;
  Tensor<std::int32_t> info;
};

/// The result of `solve_ex`.
template <class X>
struct SolutionAndInfo {
  X result;
  Tensor<std::int32_t> info;
};

/// The result of `lu_factor_ex`.
template <class X>
struct LuAndInfo {
  X LU;
  Tensor<std::int32_t> pivots;
  Tensor<std::int32_t> info;
};

namespace detail {

template <class T>
Tensor<std::int32_t> info_of(const char* operation, const Solve<T>& lu, bool checks) {
  if (checks) lu.require_regular(operation);
  const Shape batch = batch_shape(lu.factors.shape());
  return view(
      generate<Deferred<std::int32_t, T>>(operation, Layout::dense(operation, batch).numel(),
                                          [&](Int i) { return lu.zero_pivot(i); }),
      batch);
}

}  // namespace detail

namespace linalg {

/// `[L, info]`: `cholesky`, and for each matrix 0 or the order of its first leading minor that is
/// not positive definite.
template <Operand X>
auto cholesky_ex(X&& x, const CholeskyExOptions& options = {}) {
  auto [l, info] = detail::cholesky_of(WEFT_FORWARD(x), options.upper, options.check_errors);
  return CholeskyAndInfo<decltype(l)>{std::move(l), std::move(info)};
}

/// `[inverse, info]`: `inv`, and for each matrix 0 or the number of its first pivot that is 0.
template <Operand X>
auto inv_ex(X&& x, const ExOptions& options = {}) {
  using namespace detail;
  const auto a = square_matrices<ElementOf<X>>("inv_ex", WEFT_FORWARD(x));
  const auto factors = lu_of(a);
  auto info = info_of("inv_ex", factors, options.check_errors);
  return InverseAndInfo<ContainerFor<ElementOf<X>, X>>{rounded_like<X>(factors.inverse_of(a)),
                                                       std::move(info)};
}

/// `[result, info]`: `solve`, and the `info` of `inv_ex`.
template <Operand A, Operand B>
auto solve_ex(A&& a, B&& b, const SolveExOptions& options = {}) {
  Tensor<detail::Deferred<std::int32_t, A>> info;
  auto x = detail::solve_with("solve_ex", WEFT_FORWARD(a), WEFT_FORWARD(b), options.left,
                              [&](const auto& factors) {
                                info = detail::info_of("solve_ex", factors, options.check_errors);
                              });
  return SolutionAndInfo<decltype(x)>{std::move(x), std::move(info)};
}

/// `[LU, pivots, info]`: `lu_factor`, and for each matrix 0 or the number of its first pivot that
/// is 0.
template <Operand X>
auto lu_factor_ex(X&& x, const ExOptions& options = {}) {
  using namespace detail;
  using T = ElementOf<X>;
  auto [factors, pivots] = packed_lu("lu_factor_ex", matrices<T>("lu_factor_ex", WEFT_FORWARD(x)));
  auto info = zero_pivots("lu_factor_ex", values_of(factors), options.check_errors);
  return LuAndInfo<ContainerFor<T, X>>{as_result<T>(std::move(factors)), pivots, std::move(info)};
}

}  // namespace linalg
}  // namespace weft::inline WEFT_TARGET
