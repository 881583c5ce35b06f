// The two ways to solve a small system: by cofactors, which is quick, and by Gaussian elimination,
// which is backward stable. Both work on any entries, packs too.
#pragma once

#include <utility>

#include "weft/ops/fixed/careful.hpp"
#include "weft/ops/fixed/linalg.hpp"

namespace weft::detail {

template <class X>
constexpr Int order_of() {
  constexpr Extents shape = extents_of<X>;
  static_assert(shape.rank == 2 && shape.sizes[0] == shape.sizes[1],
                "weft: det, inv and solve take a square matrix");
  return shape.sizes[0];
}

/// The signed determinant of what is left without the row and the column of entry `i`. With the
/// other rows and columns taken cyclically, the sign is negative only in matrices of even order.
template <class X>
WEFT_INLINE constexpr auto cofactor(const X& x, Int i) {
  constexpr Int n = order_of<X>();
  const auto at = [&](Int r, Int c)
                      WEFT_LAMBDA { return term(entry(x, (i / n + r) % n * n + (i + c) % n)); };
  const auto two_by_two = [&](Int r, Int c, Int d) WEFT_LAMBDA {
    return at(r, c) * at(r + 1, d) - at(r, d) * at(r + 1, c);
  };
  if constexpr (n == 1) {
    return term(convert_number<EntryOf<X>>(1));
  } else if constexpr (n == 2) {
    return (i / n + i) % 2 == 0 ? at(1, 1) : -at(1, 1);
  } else if constexpr (n == 3) {
    return two_by_two(1, 1, 2);
  } else {
    const auto size = at(1, 1) * two_by_two(2, 2, 3) + at(1, 2) * two_by_two(2, 3, 1) +
                      at(1, 3) * two_by_two(2, 1, 2);
    return (i / n + i) % 2 == 0 ? size : -size;
  }
}

template <class X>
WEFT_INLINE constexpr auto cofactors(const X& x) {
  return tabulate<extents_of<X>>([&](Int i) WEFT_LAMBDA { return cofactor(x, i); });
}

template <class X>
WEFT_INLINE constexpr auto determinant_by_cofactors(const X& x) {
  return fixed_of(
      add_up<order_of<X>()>([&](Int i) WEFT_LAMBDA { return term(entry(x, i)) * cofactor(x, i); }));
}

/// Whether cofactors may have lost the `determinant` of `x` to cancellation, or to the ends of the
/// range. They have not if it is within a factor of 16 of that of an orthogonal matrix of this
/// size.
template <class X>
WEFT_INLINE constexpr auto cofactors_fail(const X& x, const auto& determinant) {
  constexpr Int n = order_of<X>();
  constexpr double limit = sizeof(PartOf<ElementOf<X>>) == 4 ? 0x1p28 : 0x1p240;
  constexpr double allowance[] = {256, 256 * 4, 256 * 27, 256 * 256};  // 16^2 n^n

  const auto squares = sum(squared_size(detached(x)));
  const auto in_range = squares < limit;
  const auto size = where(in_range, squares, limit);
  auto power = size;
  unroll<n - 1>([&](Int /*i*/) WEFT_LAMBDA { power = power * size; });
  return !(squared_size(where(in_range, detached(determinant), 0)) * allowance[n - 1] > power);
}

/// Powers of two for the rows and the columns of a matrix that give each an entry of a size near 1,
/// and none greater.
template <class Scales>
struct Balance {
  template <class A>
  static constexpr Balance of(const A& a) {
    const auto sizes = abs(detached(a));
    const Scales rows = inverse_power_of_two(amax(sizes, dim_c<1>));
    return {rows, inverse_power_of_two(amax(sizes * unsqueeze(rows, dim_c<1>), dim_c<0>))};
  }

  /// The columns come first, since they only grow.
  constexpr auto applied_to(const auto& a) const { return a * columns * unsqueeze(rows, dim_c<1>); }

  Scales rows;
  Scales columns;
};

template <class A>
using BalanceOf = Balance<decltype(amax(abs(detached(std::declval<A>())), dim_c<1>))>;

/// The system `a x = b` in upper triangular form. It is balanced first, so that neither the choice
/// of pivots nor the range depends on the units of the equations and the unknowns.
template <class A, class B>
class Elimination {
  static constexpr Int n = order_of<A>();
  static constexpr Int columns = extents_of<B>.sizes[1];
  using Size = Unwrapped<decltype(size_of_entry(EntryOf<A>()))>;

 public:
  constexpr Elimination(const A& a, const B& b)
      : balance_(BalanceOf<A>::of(a)),
        a_(balance_.applied_to(a)),
        b_(b * unsqueeze(balance_.rows, dim_c<1>)) {
    [[maybe_unused]] const auto scaled = detached(a_);
    for (Int k = 0; k + 1 < n; ++k) {
      for (Int i = k + 1; i < n; ++i) raise_if_greater(i, k);
      for (Int i = k + 1; i < n; ++i) subtract(i, k);
    }
    // Rounding hides that a matrix such as one of small integers is singular. Cofactors do not.
    if constexpr (n <= 4) {
      const auto doubtful = 16 * error() >= 1;
      if (anywhere(doubtful)) {
        const auto singular = doubtful && determinant_by_cofactors(scaled) == 0;
        a_[n - 1][n - 1] = where(singular, 0, a_[n - 1][n - 1]);
      }
    }
  }

  constexpr auto pivots() const { return gather<Pattern{extents<n>, {n + 1}}>(a_); }
  constexpr auto is_singular() const { return any(detached(pivots()) == 0); }

  /// An estimate of the relative error of the determinant.
  constexpr auto error() const {
    constexpr auto noise = 2 * LimitsOf<A>::epsilon();
    const auto sizes = abs(detached(pivots()));
    return sum(where(sizes > noise, noise, 1) / where(sizes > noise, sizes, 1));
  }

  constexpr auto determinant() const {
    Fixed<EntryOf<A>, 3, n> factors;
    factors[0] = pivots();
    factors[1] = 1 / balance_.rows;
    factors[2] = 1 / balance_.columns;
    return fixed_of(balanced_product(factors)) * sign_;
  }

  constexpr B solution() const {
    B x = b_;
    for (Int k = n; k-- > 0;) {
      for (Int j = k + 1; j < n; ++j) x[k] = x[k] - a_[k][j] * x[j];
      x[k] = x[k] / a_[k][k];
    }
    return x * unsqueeze(balance_.columns, dim_c<1>);
  }

 private:
  /// Exchanges rows `i` and `k` where the former has the greater entry in column `k`.
  constexpr void raise_if_greater(Int i, Int k) {
    const auto greater = size_of_entry(a_(i, k)) > size_of_entry(a_(k, k));
    if (!anywhere(greater)) return;
    for (Int j = k; j < n; ++j) exchange_where(greater, a_(i, j), a_(k, j));
    for (Int j = 0; j < columns; ++j) exchange_where(greater, b_(i, j), b_(k, j));

    sign_ = where(greater, -sign_, sign_);
  }

  /// Clears column `k` of row `i`. Below a pivot of 0 there is nothing to clear.
  constexpr void subtract(Int i, Int k) {
    const auto factor = a_[i][k] / where(a_[k][k] == 0, 1, a_[k][k]);
    for (Int j = k + 1; j < n; ++j) a_[i][j] = a_[i][j] - factor * a_[k][j];
    b_[i] = b_[i] - factor * b_[k];
  }

  BalanceOf<A> balance_;
  A a_;
  B b_;

  Fixed<Size> sign_{1};
};

}  // namespace weft::detail
