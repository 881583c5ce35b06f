// Square systems of equations, inverses and powers.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "weft/kernels/linalg/lu.hpp"
#include "weft/ops/linalg/batch.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `solve`.
struct SolveOptions {
  detail::NamedOnly named_only = {};
  bool left = true;  ///< whether the system is `a x = b`, rather than `x a = b`
};

/// The options of `solve_triangular`.
struct SolveTriangularOptions {
  detail::NamedOnly named_only = {};
  std::optional<bool> upper = none;  ///< which triangle is read; it must be given
  bool left = true;
  bool unitriangular = false;  ///< whether the diagonal counts as ones
};

namespace detail {

/// x = a^-1 b, where the batch of `a` broadcasts to that of `b`. It holds the factors of `a`, so
/// that derivatives of every order use them again.
template <class T>
struct Solve {
  static Solve by_lu(const Tensor<T>& a) {
    Solve lu{Form::lu, by_columns(a), empty<Int>(batch_shape(a.shape(), a.size(-1)))};
    const Int n = a.size(-1);
    Tensor<T> given;
    const TriangularFactors<T> first = lu.first_factors();
    for_each_matrix(a, [&](Int i) {
      return factor_lu(submatrix_at(lu.factors, i), first.after(i).pivots), true;
    });
    for (Int i = 0, count = matrix_count(a); i < count; ++i) {
      const TriangularFactors<T> one = first.after(i);
      // An overflow or underflow during the elimination shows in the pivots. Such a matrix is
      // factored again with unbounded exponents.
      if (one.has_moderate_diagonal()) continue;
      if (given.numel() == 0) given = by_columns(a);
      const T* matrix = matrix_at(given, i).data();
      if (all_moderate(matrix, n * n, 2) || !all_finite(matrix, n * n)) continue;
      if (lu.exponents.numel() == 0) lu.exponents = flipped(zeros<Int>(a.shape()));
      lu.first_factors().after(i).factor_carefully(matrix);
    }
    return lu;
  }

  Tensor<T> value(const Tensor<T>& /*a*/, const Tensor<T>& b) const {
    const Layout sources = expanded("solve", Layout::dense("solve", batch_shape(factors.shape())),
                                    batch_shape(b.shape()));
    const Int n = factors.size(-1);
    const Int sides = b.size(-1);
    const bool together = std::floating_point<T> && sides >= 8;
    const Tensor<T> x = together ? clone(b) : by_columns(b);
    const TriangularFactors<T> first = first_factors();
    const auto ordinary = generate<bool>("solve", matrix_count(factors), [&](Int i) {
      return first.after(i).has_moderate_diagonal() &&
             all_finite(first.after(i).entries.data(), n * n);
    });
    const auto quickly = [&](Int i) {
      if (!data_of(ordinary)[sources.position_of(i)]) return false;
      const TriangularFactors<T> one = first.after(sources.position_of(i));
      T* const solutions = data_of(x) + i * n * sides;
      if constexpr (std::floating_point<T>) {
        if (together) one.substitute_together(form, Submatrix<T>::by_rows(solutions, n, sides));
      }
      if (!together) one.substitute(form, matrix_at(x, i));
      return all_finite(solutions, n * sides);
    };
    const std::optional<Int> failed = for_each_matrix(x, quickly);
    if (!failed) return contiguous(x);

    const Tensor<T> given = by_columns(b);
    const Tensor<T> mended = by_columns(x);
    for (Int i = *failed, count = matrix_count(x); i < count; ++i) {
      const Int source = sources.position_of(i);
      for (Int j = 0; j < sides; ++j) {
        T* const column = &matrix_at(mended, i)(0, j);
        if (!data_of(ordinary)[source] || !all_finite(column, n))
          first.after(source).substitute_carefully(form, &matrix_at(given, i)(0, j), column);
      }
    }
    return contiguous(mended);
  }

  Tensor<T> pullback(Second, const Tensor<T>& g, const auto& /*x*/, const Tensor<T>& a,
                     const auto& /*b*/) const {
    const auto other = static_cast<Form>(static_cast<int>(form) ^ 1);
    const Tensor<Int> turned = exponents.numel() == 0 ? exponents : by_columns(flipped(exponents));
    return Solve{other, by_columns(adjoint_of(factors)), pivots, turned}.value(a, g);
  }
  Tensor<T> pullback(First, const auto& g, const auto& x, const auto& a, const auto& b) const {
    return times(eval(-pullback(Second{}, g, x, a, b)), adjoint_of(x));
  }

  auto pushforward(Second, const auto& t, const auto& /*x*/, const auto& a,
                   const auto& /*b*/) const {
    return apply_primitive(*this, a, t);
  }
  auto pushforward(First, const auto& t, const auto& x, const auto& a, const auto& /*b*/) const {
    return apply_primitive(*this, a, eval(-times(t, x)));
  }

  /// Solves a x = b, where `a` is the matrix that was factored. The batches broadcast.
  auto operator()(const auto& a, const auto& b) const { return apply_solver(*this, a, b); }

  auto inverse_of(const auto& a) const {
    return apply_primitive(*this, a, identities<T>(a.shape()));
  }

  /// The number of the first pivot of matrix `i` that is 0, counting from 1, or else 0.
  Int zero_pivot(Int i) const {
    const Mapped<T> lu = matrix_at(factors, i);
    for (Int k = 0; k < lu.rows(); ++k) {
      if (lu(k, k) == T(0))
        return all_finite(lu.data(), lu.size()) ? k + 1 : 0;  // NaN spreads instead
    }
    return 0;
  }

  const Solve& require_regular(const char* operation, const char* consequence = "") const {
    for (Int i = 0, count = matrix_count(factors); i < count; ++i) {
      if (zero_pivot(i) != 0) fail_at(operation, factors.shape(), i, " is singular", consequence);
    }
    return *this;
  }

  TriangularFactors<T> first_factors() const {
    return {matrix_at(factors, 0), pivots.numel() == 0 ? nullptr : data_of(pivots),
            exponents.numel() == 0 ? nullptr : data_of(exponents)};
  }

  Form form;
  Tensor<T> factors;  // by columns
  Tensor<Int> pivots = {};
  Tensor<Int> exponents = {};  // laid out like the factors, if any of those is out of range
};

template <class C>
auto lu_of(const C& a) {
  return Solve<ElementOf<C>>::by_lu(values_of(a));
}

/// a^-1 b, where `a` holds zeros outside the triangle that `form` names.
template <class A>
auto divided_by_triangle(Form form, const A& a, const auto& b) {
  return Solve<ElementOf<A>>{form, by_columns(values_of(a))}(a, b);
}

/// Checks that `b` can be the right side of `a x = b`, or of `x a = b`.
inline void require_system(const char* operation, const Shape& a, const Shape& b, bool left) {
  Shape batch = batch_shape(a);
  if (rank_of(b) < 2 || b[left ? -2 : -1] != a[-2] || !broadcast_into(batch, batch_shape(b))) {
    fail(operation, "shapes ", a, " and ", b, " make no system ", left ? "a x = b" : "x a = b");
  }
}

/// Whether the right side `b` is one vector, or one for each matrix of `a`.
inline bool holds_vectors(const Shape& a, const Shape& b) {
  return rank_of(b) == 1 || b == batch_shape(a, a[-2]);
}

/// The right side as matrices, in which vectors are columns.
template <class T, class B>
auto right_side(const char* operation, B&& b, bool vectors) {
  const auto whole = as_container(operation, WEFT_FORWARD(b));
  return matrices<T>(operation, vectors ? unsqueeze(whole, -1) : whole);
}

template <class C>
C checked_inverse(const char* operation, const C& a) {
  return lu_of(a).require_regular(operation).inverse_of(a);
}

/// `solve`, which shows the factors to `inspect` before it uses them.
template <class A, class B>
auto solve_with(const char* operation, A&& a, B&& b, bool left, const auto& inspect) {
  using T = CommonElement<A, B>;
  auto matrix = square_matrices<T>(operation, WEFT_FORWARD(a));
  const bool vectors = holds_vectors(matrix.shape(), b.shape());
  auto side = right_side<T>(operation, WEFT_FORWARD(b), vectors);
  require_system(operation, matrix.shape(), side.shape(), left || vectors);
  const bool turns = !left && !vectors;
  if (!left) matrix = flipped(matrix);
  const auto lu = lu_of(matrix);
  inspect(lu);
  const auto x = lu(matrix, turns ? flipped(side) : side);
  return as_result<T>(vectors ? squeeze(x, -1) : turns ? flipped(x) : x);
}

}  // namespace detail

/// The inverse of each matrix. A pivot of exactly 0 is an error.
template <Operand X>
  requires(!detail::ClosedForm<X>)
auto inv(X&& x) {
  using namespace detail;
  return rounded_like<X>(
      checked_inverse("inv", square_matrices<ElementOf<X>>("inv", WEFT_FORWARD(x))));
}

/// Another name of `inv`.
constexpr auto inverse(Operand auto&& x) { return inv(WEFT_FORWARD(x)); }

/// The `x` with `matmul(a, x) == b`. `b` is one vector, one for each matrix, or else matrices whose
/// batch broadcasts with that of `a`. A pivot of exactly 0 is an error.
template <Operand A, Operand B>
auto solve(A&& a, B&& b, const SolveOptions& options) {
  return detail::solve_with("solve", WEFT_FORWARD(a), WEFT_FORWARD(b), options.left,
                            [](const auto& lu) { lu.require_regular("solve"); });
}

template <Operand A, Operand B>
  requires(!detail::ClosedSystem<A, B>)
auto solve(A&& a, B&& b) {
  return solve(WEFT_FORWARD(a), WEFT_FORWARD(b), SolveOptions{});
}

/// Each matrix multiplied by itself `n` times. A negative `n` does that to the inverse.
template <Operand X>
auto matrix_power(X&& x, std::int64_t n) {
  using namespace detail;
  using T = ElementOf<X>;
  using C = ContainerFor<Working<T>, X>;
  require_square("matrix_power", x.shape());
  C base = convert_to<C>(WEFT_FORWARD(x));
  if constexpr (kind_of<T> >= Kind::real) {
    if (n < 0) base = checked_inverse("matrix_power", base);
  } else if (n < 0) {
    fail("matrix_power", "a matrix of integers has no power ", n, "; cast<float>() first");
  }
  std::optional<C> power;
  for (std::int64_t left = n; left != 0; left /= 2) {
    if (left % 2 != 0) power = power ? times(*power, base) : base;
    if (left / 2 != 0) base = times(base, base);
  }
  return as_result<T>(power ? *power : convert_to<C>(identities<Working<T>>(base.shape())));
}

namespace linalg {

using weft::inv;
using weft::matrix_power;
using weft::solve;

/// `solve`, reading one triangle of `a`. As in PyTorch, a 0 on its diagonal is no error.
template <Operand A, Operand B>
auto solve_triangular(A&& a, B&& b, const SolveTriangularOptions& options) {
  using namespace detail;
  using T = CommonElement<A, B>;
  const char* name = "solve_triangular";
  if (!options.upper) fail(name, "say which triangle to read, with .upper");
  auto matrix = square_matrices<T>(name, WEFT_FORWARD(a));
  require_system(name, matrix.shape(), b.shape(), options.left);
  const auto side = matrices<T>(name, WEFT_FORWARD(b));
  const Int skipped = options.unitriangular ? 1 : 0;
  matrix = *options.upper ? triu(matrix, skipped) : tril(matrix, -skipped);
  if (options.unitriangular) matrix = eval(matrix + identities<Working<T>>(matrix.shape()));
  const Form form = *options.upper == options.left ? Form::upper : Form::lower;
  return as_result<T>(options.left
                          ? divided_by_triangle(form, matrix, side)
                          : flipped(divided_by_triangle(form, flipped(matrix), flipped(side))));
}

}  // namespace linalg
}  // namespace weft::inline WEFT_TARGET
