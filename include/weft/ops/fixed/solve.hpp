// Determinants, inverses and solutions for Fixed matrices of at most 4 by 4.
//
// Cofactors serve a well-conditioned matrix of ordinary size, and elimination all the others.
#pragma once

#include <type_traits>

#include "weft/ops/fixed/elimination.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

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

/// The entry `x`, with its derivatives, but with another value.
template <class T>
WEFT_INLINE constexpr T with_value(T x, const auto& value) {
  if constexpr (role_of<T> == Role::dual) {
    x.value = with_value(x.value, value);
    return x;
  } else {
    return value;
  }
}

struct Determinant {
  static constexpr bool on_fixed = true;

  template <class X>
  WEFT_INLINE static constexpr auto value(const X& x) {
    auto y = determinant_by_cofactors(x);
    if constexpr (kind_of<ElementOf<X>> >= Kind::real && order_of<X>() > 1) {
      // The derivatives are cofactors themselves, which lose no more than the matrix's condition.
      const auto quick = detached(y);
      const auto best =
          corrected(quick, cofactors_fail(x, y), [a = detached(x)] { return careful(a); });
      entry(y, 0) = with_value(entry(y, 0), entry(best, 0));
    }
    return y;
  }

  /// Where both methods agree, the cofactors' result is kept, since on small integers they are
  /// exact.
  template <class X>
  static constexpr auto careful(const X& x) {
    const Elimination system(x, Fixed<EntryOf<X>, order_of<X>(), 1>());
    const auto stable = system.determinant();
    const auto quick = determinant_by_cofactors(x);
    const auto agree =
        !overflows(stable) && abs(quick - stable) <= 2 * system.error() * abs(stable);
    return where(agree || any(x != x), quick, stable);
  }

  WEFT_INLINE static constexpr auto pullback(First, const auto& g, const auto& /*y*/,
                                             const auto& x) {
    return chain(g, cofactors(x));
  }
};

/// The solution by elimination. Under vmap one singular item cannot fail alone, so it gets
/// infinities or NaN instead.
template <class A, class B>
constexpr B eliminate(const char* operation, const A& a, const B& b) {
  const Elimination system(a, b);
  if constexpr (Scalar<EntryOf<decltype(system.is_singular())>>) {
    if (system.is_singular() && !any(a != a)) fail(operation, "the matrix is singular");
  }
  return system.solution();
}

/// `use(inverse)` where cofactors give a good inverse of `a`, and `careful()` elsewhere.
template <class A>
WEFT_INLINE constexpr auto by_cofactors_or(const A& a, const auto& use, const auto& careful) {
  static_assert(kind_of<ElementOf<A>> >= Kind::real,
                "weft: inv() and solve() need real elements; cast<float>() first");
  const auto determinant = determinant_by_cofactors(a);
  const auto fails = cofactors_fail(a, determinant);
  if constexpr (Scalar<EntryOf<decltype(fails)>>) {
    if (anywhere(fails)) [[unlikely]]
      return out_of_line(careful);
    return use(t(cofactors(a)) * (1 / determinant));
  } else {
    return corrected(use(t(cofactors(a)) * (1 / where(fails, 1, determinant))), fails, careful);
  }
}

struct Inverse {
  static constexpr bool on_fixed = true;

  template <class X>
  WEFT_INLINE static constexpr X value(const X& x) {
    return by_cofactors_or(
        x, [](const X& inverse) WEFT_LAMBDA { return inverse; }, [x] { return careful(x); });
  }

  /// Cofactors are also accurate for many matrices whose entries differ in size, such as rigid
  /// motions. So they are tried first, and their residual is checked.
  template <class X>
  static constexpr X careful(const X& x) {
    constexpr Int n = order_of<X>();
    const auto identity =
        tabulate<extents_of<X>>([](Int i) { return ElementOf<X>(i % (n + 1) == 0); });
    const auto determinant = determinant_by_cofactors(x);
    const auto useless = overflows(determinant) || abs(detached(determinant)) < LimitsOf<X>::min();
    const X quick = t(cofactors(x)) * (1 / where(useless, 1, determinant));

    const auto a = detached(x);
    const auto residual = abs(matmul(a, detached(quick)) - identity);
    const auto bound = matmul(abs(a), abs(detached(quick))) * (4 * LimitsOf<X>::epsilon());
    const auto fails = useless || !all(residual <= bound && bound < 0.5 / n);
    return anywhere(fails) ? X(where(fails, eliminate("inv", x, X(identity)), quick)) : quick;
  }

  WEFT_INLINE static constexpr auto pullback(First, const auto& g, const auto& y,
                                             const auto& /*x*/) {
    return -MatrixProduct::value(MatrixProduct::value(t(y), g), t(y));
  }
};

/// The solution of `a x = b`, for a matrix `b` of right sides.
struct Solution {
  static constexpr bool on_fixed = true;

  template <class A, class B>
  WEFT_INLINE static constexpr auto value(const A& a, const B& b) {
    using X = decltype(MatrixProduct::value(a, b));
    const auto careful = [a, b] { return eliminate("solve", a, X(b)); };
    if constexpr (order_of<A>() > 4) {
      return out_of_line(careful);
    } else {
      return by_cofactors_or(
          a, [&](const A& inverse) WEFT_LAMBDA { return MatrixProduct::value(inverse, b); },
          careful);
    }
  }

  WEFT_INLINE static constexpr auto pullback(First, const auto& g, const auto& y, const auto& a,
                                             const auto& /*b*/) {
    return -MatrixProduct::value(value(t(a), g), t(y));
  }

  WEFT_INLINE static constexpr auto pullback(Second, const auto& g, const auto& /*y*/,
                                             const auto& a, const auto& /*b*/) {
    return value(t(a), g);
  }
};

template <class A, class B>
WEFT_INLINE constexpr auto solve_fixed(const A& a, const B& b) {
  static_assert(kind_of<ElementOf<A>> >= Kind::real,
                "weft: inv() and solve() need real elements; cast<float>() first");
  if constexpr (B::dim() == 1) {
    return flatten(solve_fixed(a, unsqueeze(b, dim_c<1>)));
  } else {
    using T = CommonElement<A, B>;
    return as_type<T>(apply_primitive(Solution{}, as_type<Working<T>>(a), as_type<Working<T>>(b)));
  }
}

template <class X>
WEFT_INLINE constexpr auto in_closed_form(auto operation, const X& x) {
  if constexpr (Narrow<ElementOf<X>>) {
    return rounded_like<X>(apply_primitive(operation, working(x)));
  } else {
    return apply_primitive(operation, x);
  }
}

}  // namespace detail

/// The determinant of a matrix of at most 4 by 4.
template <detail::ClosedForm X>
WEFT_INLINE constexpr auto det(const X& x) {
  return detail::in_closed_form(detail::Determinant{}, x);
}

/// The inverse of a matrix of at most 4 by 4. A singular one is an error.
template <detail::ClosedForm X>
WEFT_INLINE constexpr auto inv(const X& x) {
  return detail::in_closed_form(detail::Inverse{}, x);
}

/// The `x` with `matmul(a, x) == b`, for an `a` of at most 4 by 4. A singular one is an error.
template <class A, class B>
  requires detail::ClosedSystem<A, B>
WEFT_INLINE constexpr auto solve(const A& a, const B& b) {
  return detail::solve_fixed(a, b);
}

/// PyTorch has these in a module of this name. weft/linalg.hpp adds the forms for tensors.
namespace linalg {
using weft::det;
using weft::inv;
using weft::solve;
}  // namespace linalg

}  // namespace weft::inline WEFT_TARGET
