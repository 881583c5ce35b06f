// Linear algebra on Fixed values, in closed form.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "weft/ops/fixed/reduce.hpp"
#include "weft/ops/pointwise/arithmetic.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The sum of `f(0)` to `f(Count - 1)`.
template <Int Count>
WEFT_INLINE constexpr auto add_up(const auto& f) {
  auto total = f(0);
  unroll<Count - 1>([&](Int i) WEFT_LAMBDA { total = total + f(i + 1); });
  return total;
}

struct MatrixProduct {
  template <class A, class B>
  WEFT_INLINE static constexpr auto value(const A& a, const B& b) {
    constexpr Int inner = extents_of<A>.sizes[1];
    constexpr Int columns = extents_of<B>.sizes[1];
    static_assert(inner == extents_of<B>.sizes[0],
                  "weft: the inner sizes of this product differ; the first needs as many columns "
                  "as the second has rows");
    return tabulate<extents<extents_of<A>.sizes[0], columns>>([&](Int i) WEFT_LAMBDA {
      return add_up<inner>([&](Int k) WEFT_LAMBDA {
        return term(entry(a, i / columns * inner + k)) * term(entry(b, k * columns + i % columns));
      });
    });
  }

  WEFT_INLINE static constexpr auto pullback(First, const auto& /*y*/, const auto& /*a*/,
                                             const auto& b) {
    return [kept = Held(b)](const auto& g) WEFT_LAMBDA { return value(g, t(kept.value)); };
  }
  WEFT_INLINE static constexpr auto pullback(Second, const auto& /*y*/, const auto& a,
                                             const auto& /*b*/) {
    return [kept = Held(a)](const auto& g) WEFT_LAMBDA { return value(t(kept.value), g); };
  }
};

struct CrossProduct {
  template <class A, class B>
  WEFT_INLINE static constexpr auto value(const A& a, const B& b) {
    static_assert(common_extents<A, B>.rank > 0 && A::size(-1) == 3 && B::size(-1) == 3,
                  "weft: cross() needs shapes that broadcast, with a last dimension of 3");
    return tabulate<common_extents<A, B>>([&](Int i) WEFT_LAMBDA {
      const Int j = i - i % 3 + (i + 1) % 3;
      const Int k = i - i % 3 + (i + 2) % 3;
      const auto at = [](const auto& x, Int n)
                          WEFT_LAMBDA { return number_at<common_extents<A, B>>(x, n); };
      return at(a, j) * at(b, k) - at(a, k) * at(b, j);
    });
  }

  WEFT_INLINE static constexpr auto pullback(First, const auto& /*y*/, const auto& /*a*/,
                                             const auto& b) {
    return [kept = Held(b)](const auto& g) WEFT_LAMBDA { return value(kept.value, g); };
  }
  WEFT_INLINE static constexpr auto pullback(Second, const auto& /*y*/, const auto& a,
                                             const auto& /*b*/) {
    return [kept = Held(a)](const auto& g) WEFT_LAMBDA { return value(g, kept.value); };
  }
};

/// A `Fixed` for which det and inv have closed forms, or a mistake for `order_of` to report. Larger
/// matrices and batches act as tensors.
template <class X>
concept ClosedForm = FixedShape<X> && extents_of<std::remove_cvref_t<X>>.rank <= 2 &&
                     (extents_of<std::remove_cvref_t<X>>.rank < 2 ||
                      extents_of<std::remove_cvref_t<X>>.sizes[0] <= 4 ||
                      extents_of<std::remove_cvref_t<X>>.sizes[1] <= 4);

template <class A, class B>
concept ClosedSystem =
    ClosedForm<A> && FixedShape<B> && extents_of<std::remove_cvref_t<B>>.rank <= 2;

template <class X>
constexpr Int order_of() {
  constexpr Extents shape = extents_of<X>;
  static_assert(shape.rank == 2 && shape.sizes[0] == shape.sizes[1],
                "weft: det, inv and solve take a square matrix");
  return shape.sizes[0];
}

struct Determinant {
  /// The signed determinant of what is left without the row and the column of entry `i`. With the
  /// other rows and columns taken cyclically, the sign is negative only in matrices of even order.
  template <class X>
  WEFT_INLINE static constexpr auto cofactor(const X& x, Int i) {
    constexpr Int n = order_of<X>();
    const auto at = [&](Int r, Int c)
                        WEFT_LAMBDA { return term(entry(x, (i / n + r) % n * n + (i + c) % n)); };
    const auto two_by_two = [&](Int r, Int c, Int d) WEFT_LAMBDA {
      return at(r, c) * at(r + 1, d) - at(r, d) * at(r + 1, c);
    };
    if constexpr (n == 1) {
      return term(lift<EntryOf<X>>(1));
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
  WEFT_INLINE static constexpr auto cofactors(const X& x) {
    return tabulate<extents_of<X>>([&](Int i) WEFT_LAMBDA { return cofactor(x, i); });
  }

  template <class X>
  WEFT_INLINE static constexpr auto value(const X& x) {
    return fixed_of(add_up<order_of<X>()>(
        [&](Int i) WEFT_LAMBDA { return term(entry(x, i)) * cofactor(x, i); }));
  }

  WEFT_INLINE static constexpr auto pullback(First, const auto& /*y*/, const auto& x) {
    return [slope = Held(cofactors(x))](const auto& g) WEFT_LAMBDA { return g * slope.value; };
  }
};

struct Inverse {
  template <class X>
  WEFT_INLINE static constexpr auto value(const X& x) {
    static_assert(kind_of<ElementOf<X>> >= Kind::real,
                  "weft: inv() and solve() need real elements; cast<float>() first");
    const auto determinant = Determinant::value(x);
    // Under vmap there is no branching on one item, which gets infinities instead.
    if constexpr (Scalar<EntryOf<decltype(determinant == 0)>>) {
      if (!has_reciprocal(detached(determinant))) [[unlikely]]
        return rescaled(x);
    }
    return t(Determinant::cofactors(x)) * (1 / determinant);
  }

  template <class X>
  WEFT_INLINE static constexpr bool has_reciprocal(const X& x) {
    constexpr auto least = std::numeric_limits<PartOf<ElementOf<X>>>::min();
    return (abs(x) >= least && abs(x) <= 1 / least).item();
  }

  /// The determinant of a regular matrix of very small or great entries may be out of range. That
  /// of its rows, each divided by its greatest entry, is not.
  template <class X>
  WEFT_COLD static constexpr auto rescaled(X x) {
    const auto sizes = amax(abs(detached(x)), dim_c<1>);
    const auto rows = x / unsqueeze(where(sizes == 0, 1, sizes), dim_c<1>);
    const auto determinant = Determinant::value(rows);
    if (determinant == 0) fail("inv", "the matrix is singular");
    return t(Determinant::cofactors(rows)) / determinant / sizes;
  }

  WEFT_INLINE static constexpr auto pullback(First, const auto& y, const auto& /*x*/) {
    return [turned = Held(t(y))](const auto& g) WEFT_LAMBDA {
      return -MatrixProduct::value(MatrixProduct::value(turned.value, g), turned.value);
    };
  }
};

template <class X>
WEFT_INLINE constexpr auto in_closed_form(auto operation, const X& x) {
  if constexpr (Narrow<ElementOf<X>>) {
    return rounded_like<X>(apply_fixed(operation, working(x)));
  } else {
    return apply_fixed(operation, x);
  }
}

}  // namespace detail

/// The product of matrices or vectors.
template <detail::FixedShape A, detail::FixedShape B>
WEFT_INLINE constexpr auto matmul(const A& a, const B& b) {
  using namespace detail;
  static_assert(
      A::dim() >= 1 && A::dim() <= 2 && B::dim() >= 1 && B::dim() <= 2,
      "weft: matmul() of Fixed values takes vectors and matrices; see vmap() for batches");
  if constexpr (A::dim() == 1) {
    return select(matmul(unsqueeze(a, dim_c<0>), b), dim_c<0>, 0);
  } else if constexpr (B::dim() == 1) {
    return flatten(matmul(a, unsqueeze(b, dim_c<1>)));
  } else {
    return apply_fixed(MatrixProduct{}, a, b);
  }
}

/// The inner product of two vectors.
template <detail::FixedShape A, detail::FixedShape B>
WEFT_INLINE constexpr auto dot(const A& a, const B& b) {
  static_assert(A::dim() == 1 && B::dim() == 1, "weft: dot() takes two vectors");
  return matmul(a, b);
}

/// The matrix of the products `a[i] * b[j]`.
template <detail::FixedShape A, detail::FixedShape B>
WEFT_INLINE constexpr auto outer(const A& a, const B& b) {
  static_assert(A::dim() == 1 && B::dim() == 1, "weft: outer() takes two vectors");
  return unsqueeze(a, dim_c<1>) * b;
}

namespace linalg {

/// The cross product along the last dimension, which has size 3.
WEFT_INLINE constexpr auto cross(const detail::FixedShape auto& a,
                                 const detail::FixedShape auto& b) {
  return detail::apply_fixed(detail::CrossProduct{}, a, b);
}

}  // namespace linalg

/// The same, where no other dimension has size 3. PyTorch would take the first that has.
template <detail::FixedShape A, detail::FixedShape B>
WEFT_INLINE constexpr auto cross(const A& a, const B& b) {
  constexpr detail::Extents shape = detail::common_extents<A, B>;
  static_assert(std::count(shape.sizes, shape.sizes + shape.rank, 3) <= 1,
                "weft: several dimensions have size 3; linalg::cross() takes the last");
  return linalg::cross(a, b);
}

/// The sum of the diagonal of a matrix.
template <detail::FixedShape X>
WEFT_INLINE constexpr auto trace(const X& x) {
  using namespace detail;
  static_assert(X::dim() == 2, "weft: trace() takes a matrix");
  return sum(gather<Pattern{extents<std::min(X::size(0), X::size(1))>, {X::size(1) + 1}}>(x));
}

/// The root of the sum of squares: of all elements, or along `dim_c<D>`. Its slope at 0 is 0.
template <detail::FixedShape X, std::int64_t... D>
WEFT_INLINE constexpr auto norm(const X& x, detail::DimConstant<D>... dim) {
  using namespace detail;
  static_assert(kind_of<ElementOf<X>> >= Kind::real,
                "weft: a norm needs real elements; cast<float>() first");
  return rounded_like<X>(apply_rule("norm", Length{}, sum(squared_size(working(x)), dim...)));
}

/// A vector, or each row, scaled to unit length. A length below 1e-12 counts as that.
template <detail::FixedShape X>
WEFT_INLINE constexpr auto normalize(const X& x) {
  constexpr auto dim = dim_c<(X::dim() > 1 ? 1 : 0)>;
  const auto whole = detail::working(x);
  return detail::rounded_like<X>(whole / unsqueeze(clamp_min(norm(whole, dim), 1e-12), dim));
}

/// The determinant of a matrix of at most 4 by 4.
template <detail::ClosedForm X>
WEFT_INLINE constexpr auto det(const X& x) {
  return detail::in_closed_form(detail::Determinant{}, x);
}

/// The inverse of a matrix of at most 4 by 4, by cofactors. A singular one is an error.
template <detail::ClosedForm X>
WEFT_INLINE constexpr auto inv(const X& x) {
  return detail::in_closed_form(detail::Inverse{}, x);
}

/// The `x` with `matmul(a, x) == b`, through the inverse of `a`.
template <class A, class B>
  requires detail::ClosedSystem<A, B>
WEFT_INLINE constexpr auto solve(const A& a, const B& b) {
  return matmul(inv(a), b);
}

/// PyTorch has these in a module of this name. weft/linalg.hpp adds the forms for tensors.
namespace linalg {
using weft::det;
using weft::inv;
using weft::matmul;
using weft::norm;
using weft::solve;
}  // namespace linalg

}  // namespace weft::inline WEFT_TARGET
