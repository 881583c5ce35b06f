// The LU decomposition with exchanges of rows, and solving with its factors.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "weft/ops/linalg/solve.hpp"
#include "weft/ops/reduce/sort.hpp"
#include "weft/ops/revalued.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `lu_solve`.
struct LuSolveOptions {
  detail::NamedOnly named_only = {};
  bool left = true;  ///< whether the system is `a x = b`, rather than `x a = b`
  bool adjoint =
      false;  ///< whether its matrix is the conjugate transpose of the one that was factored
};

/// The result of `lu_factor`.
template <class X>
struct PackedLu {
  X LU;                         ///< U on and above the diagonal, and L below it
  Tensor<std::int32_t> pivots;  ///< step k exchanged row k with this one; they count from 1
};

/// `a = P L U`, where P is a permutation, L is lower triangular with ones on its diagonal, and U is
/// upper triangular.
template <class X>
struct LuFactors {
  X P;
  X L;
  X U;
};

namespace detail {

template <class C>
C unit_lower(const C& lu) {
  return eval(tril(lu, -1) + identities<ElementOf<C>>(lu.shape()));
}

/// For each row of `L U`, the one among the `rows` of the matrix that it equals, as a column.
template <class I>
I order_of_rows(const char* operation, const I& pivots, Int rows) {
  const Int steps = pivots.size(-1);
  const I order = clone(expand(arange<ElementOf<I>>(rows),
                               splice(pivots.shape(), {pivots.dim() - 1, pivots.dim()}, rows)));
  for (Int i = 0; i < pivots.numel(); ++i) {
    const Int other = data_of(pivots)[i];
    if (other < 1 || other > rows) fail(operation, "pivot ", other, " is not from 1 to ", rows);
    Int* const own = data_of(order) + i / steps * rows;
    std::swap(own[i % steps], own[other - 1]);
  }
  return unsqueeze(order, -1);
}

/// The packed factors of square matrices whose rows are already in order. L^-1 da U^-1 is the sum
/// of L^-1 dL, which is strictly lower triangular, and dU U^-1, which is upper triangular.
template <class T>
struct SquareLu {
  Tensor<T> value(const Tensor<T>& /*a*/) const { return clone(factors); }

  template <class C>
  static C pushforward(First, const C& t, const C& lu, const C& /*a*/) {
    const C l = unit_lower(lu);
    const C u = triu(lu);
    const C f = flipped(divided_by_triangle(Form::lower, flipped(u),
                                            flipped(divided_by_triangle(Form::lower, l, t))));
    return eval(times(l, tril(f, -1)) + times(triu(f), u));
  }

  template <class C>
  static C pullback(First, const C& g, const C& lu, const C& /*a*/) {
    const C l = adjoint_of(unit_lower(lu));
    const C u = triu(lu);
    const C f = tril(times(l, g), -1) + triu(times(g, adjoint_of(u)));
    return adjoint_of(
        divided_by_triangle(Form::upper, u, adjoint_of(divided_by_triangle(Form::upper, l, f))));
  }

  Tensor<T> factors;
};

template <class C, class T = ElementOf<C>>
PackedLu<C> packed_lu(const char* operation, const C& a) {
  const Int m = a.size(-2);
  const Int n = a.size(-1);
  const Int k = std::min(m, n);
  const Tensor<T> factors = by_columns(values_of(a));
  Tensor<Deferred<Int, T>> pivots = empty<Int>(batch_shape(a.shape(), k));
  for_each_matrix(
      a, [&](Int i) { return factor_lu(submatrix_at(factors, i), data_of(pivots) + i * k), true; });
  pivots += 1;
  // What lies beside or below the leading square is a triangular solve with one of its factors.
  const auto from_square = [&](const auto& given) {
    const C rows = take_along_dim(given, order_of_rows(operation, pivots, m), -2);
    const auto corner = [&](const auto& x) { return narrow(narrow(x, -2, 0, k), -1, 0, k); };
    const C lu = apply_primitive(SquareLu<T>{corner(factors)}, corner(rows));
    if (m < n)
      return cat({lu, divided_by_triangle(Form::lower, unit_lower(lu), slice(rows, -1, k))}, -1);
    return cat({lu, flipped(divided_by_triangle(Form::lower, flipped(triu(lu)),
                                                flipped(slice(rows, -2, k))))},
               -2);
  };
  return {with_derivatives_of(contiguous(factors), from_square, a), pivots};
}

/// For each matrix, the number of the first 0 on the diagonal of U, counting from 1, or else 0.
template <class T>
Tensor<std::int32_t> zero_pivots(const char* operation, const Tensor<T>& lu, bool refused) {
  const Tensor<T> diagonals = clone(diagonal(lu, 0, -2, -1));
  const Int k = diagonals.size(-1);
  Tensor<std::int32_t> info = zeros<Deferred<std::int32_t, T>>(batch_shape(lu.shape()));
  for (Int i = 0; i < info.numel(); ++i) {
    const T* const first = data_of(diagonals) + i * k;
    const Int at = std::find(first, first + k, T(0)) - first;
    if (at < k && refused) fail_at(operation, lu.shape(), i, " is singular");
    data_of(info)[i] = static_cast<std::int32_t>(at < k ? at + 1 : 0);
  }
  return info;
}

template <class I>
auto checked_pivots(const char* operation, const Shape& lu, I&& pivots) {
  if (pivots.shape() != batch_shape(lu, std::min(lu[-2], lu[-1])))
    fail(operation, "pivots of shape ", pivots.shape(), " do not fit factors of shape ", lu);
  return order_of_rows(operation, index_values(operation, WEFT_FORWARD(pivots)), lu[-2]);
}

}  // namespace detail

/// `[P, L, U]`, from the result of `linalg::lu_factor`.
template <Operand X>
auto lu_unpack(X&& factors, Operand auto&& pivots) {
  using namespace detail;
  using T = ElementOf<X>;
  const auto lu = matrices<T>("lu_unpack", WEFT_FORWARD(factors));
  const auto order = checked_pivots("lu_unpack", lu.shape(), WEFT_FORWARD(pivots));
  const Int k = std::min(lu.size(-2), lu.size(-1));
  return LuFactors<ContainerFor<T, X>>{
      copy_as<ContainerFor<T, X>>(flipped(order) ==
                                  unsqueeze(arange<Deferred<Int, X>>(lu.size(-2)), 1)),
      as_result<T>(unit_lower(narrow(lu, -1, 0, k))), as_result<T>(triu(narrow(lu, -2, 0, k)))};
}

namespace linalg {

/// `[LU, pivots]` of each matrix, for `lu_solve`. A pivot of exactly 0 is an error.
template <Operand X>
auto lu_factor(X&& x) {
  using namespace detail;
  using T = ElementOf<X>;
  auto [lu, pivots] = packed_lu("lu_factor", matrices<T>("lu_factor", WEFT_FORWARD(x)));
  zero_pivots("lu_factor", values_of(lu), true);
  return PackedLu<ContainerFor<T, X>>{as_result<T>(std::move(lu)), pivots};
}

/// `[P, L, U]` of each matrix, of any shape and rank. They have derivatives at full rank.
template <Operand X>
auto lu(X&& x) {
  using namespace detail;
  using T = ElementOf<X>;
  auto [factors, pivots] = packed_lu("lu", matrices<T>("lu", WEFT_FORWARD(x)));
  return lu_unpack(as_result<T>(std::move(factors)), pivots);
}

/// `solve` for matrices `b`, given the `lu_factor` of `a`.
template <Operand F, Operand B>
auto lu_solve(F&& factors, Operand auto&& pivots, B&& b, const LuSolveOptions& options = {}) {
  using namespace detail;
  using T = CommonElement<F, B>;
  const char* name = "lu_solve";
  const auto lu = square_matrices<T>(name, WEFT_FORWARD(factors));
  const auto order = checked_pivots(name, lu.shape(), WEFT_FORWARD(pivots));
  require_system(name, lu.shape(), b.shape(), options.left);
  auto x = convert_to<ContainerFor<Working<T>, F, B>>(matrices<T>(name, WEFT_FORWARD(b)));
  // x a = b is a^H x^H = b^H.
  if (!options.left) x = adjoint_of(x);
  const auto reorder = [&](const auto& rows) {
    const Int rank = std::max(x.dim(), rows.dim());
    x = take_along_dim(view(x, with_rank(x.shape(), rank)),
                       view(rows, with_rank(rows.shape(), rank)), -2);
  };
  if (options.adjoint != options.left) {
    reorder(order);
    x = divided_by_triangle(Form::upper, triu(lu),
                            divided_by_triangle(Form::lower, unit_lower(lu), x));
  } else {
    x = divided_by_triangle(Form::upper, adjoint_of(unit_lower(lu)),
                            divided_by_triangle(Form::lower, adjoint_of(triu(lu)), x));
    reorder(argsort(order, {.dim = -2}));
  }
  return as_result<T>(options.left ? x : adjoint_of(x));
}

}  // namespace linalg
}  // namespace weft::inline WEFT_TARGET
