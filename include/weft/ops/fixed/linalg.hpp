// Products and lengths of Fixed values.
#pragma once

#include <algorithm>
#include <cstdint>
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

struct MatrixProduct : BilinearPrimitive {
  static constexpr bool on_fixed = true;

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

  WEFT_INLINE static constexpr auto pullback(First, const auto& g, const auto& b) {
    return value(g, t(b));
  }
  WEFT_INLINE static constexpr auto pullback(Second, const auto& g, const auto& a) {
    return value(t(a), g);
  }
};

struct CrossProduct : BilinearPrimitive {
  static constexpr bool on_fixed = true;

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

  WEFT_INLINE static constexpr auto pullback(First, const auto& g, const auto& b) {
    return value(b, g);
  }
  WEFT_INLINE static constexpr auto pullback(Second, const auto& g, const auto& a) {
    return value(g, a);
  }
};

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
    return apply_primitive(MatrixProduct{}, a, b);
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
  return detail::apply_primitive(detail::CrossProduct{}, a, b);
}

}  // namespace linalg

/// The cross product along the last dimension, where no other has size 3. PyTorch would take the
/// first that has.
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
WEFT_INLINE constexpr auto norm(const X& x, detail::DimConstant<D>... /*dim*/) {
  using namespace detail;
  static_assert(kind_of<ElementOf<X>> >= Kind::real,
                "weft: a norm needs real elements; cast<float>() first");
  return rounded_like<X>(apply_primitive(FixedNorm<Folding<X, D...>>{}, working(x)));
}

/// A vector, or each row, scaled to unit length. A length below 1e-12 counts as that.
template <detail::FixedShape X>
WEFT_INLINE constexpr auto normalize(const X& x) {
  using namespace detail;
  constexpr auto dim = dim_c<(X::dim() > 1 ? 1 : 0)>;
  const auto whole = working(x);
  const auto unit = [=](const auto& v, const auto& length)
                        WEFT_LAMBDA { return v / unsqueeze(clamp_min(length, 1e-12), dim); };
  // Squares that underflow belong to a length that does not count, so only overflow matters.
  constexpr double shrink = sizeof(PartOf<ElementOf<decltype(whole)>>) == 4 ? 0x1p-70 : 0x1p-520;
  const auto plain_length = [=](const auto& v) WEFT_LAMBDA {
    return apply_rule("normalize", Length{}, sum(squared_size(v), dim));
  };
  if constexpr (role_of<X> == Role::traced) {
    const auto fails = unsqueeze(overflows(plain_length(detached(whole))), dim);
    const auto v = whole * where(fails, Fixed<PartOf<ElementOf<decltype(whole)>>>(shrink), 1);
    return rounded_like<X>(unit(v, plain_length(v)));
  } else {
    const auto length = plain_length(whole);
    const auto careful = [=] { return unit(whole * shrink, plain_length(whole * shrink)); };
    return rounded_like<X>(
        corrected(unit(whole, length), unsqueeze(overflows(length), dim), careful));
  }
}

/// PyTorch has these in a module of this name. weft/linalg.hpp adds the forms for tensors.
namespace linalg {

using weft::matmul;
using weft::norm;

}  // namespace linalg

}  // namespace weft::inline WEFT_TARGET
