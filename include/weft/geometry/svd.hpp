// The singular value and the polar decomposition of a 2x2, 3x3 or 3x2 Fixed.
//
// A 3x2 matrix gets a third column of zeros. The derivatives of U and V are those of the polar
// factor, followed by those of the eigenvectors of the stretch. So the product U Vh has the
// derivatives of a rotation even where U and V have none.
#pragma once

#include "weft/geometry/eigen_change.hpp"
#include "weft/geometry/jacobi.hpp"
#include "weft/ops/linalg/polar_factors.hpp"

namespace weft::inline WEFT_TARGET {
namespace geometry {

/// `m = U diag(S) Vh`, where S is descending and not negative.
template <class Left, class Values, class Right>
struct Svd {
  Left U;
  Values S;
  Right Vh;
};

}  // namespace geometry

namespace detail {

template <class Left, class Values, class Right>
inline constexpr bool is_struct_of_results<geometry::Svd<Left, Values, Right>> = true;

template <class M>
WEFT_INLINE auto as_square(const M& m) {
  static_assert(
      is_real_array<M, 2, 2>() || is_real_array<M, 3, 3>() || is_real_array<M, 3, 2>(),
      "weft: geometry::svd() and polar() take 2x2, 3x3 and 3x2 matrices; see linalg for others");
  if constexpr (is_real_array<M, 3, 2>()) {
    return padded<extents<3, 3>>(m);
  } else {
    return as_fixed(m);
  }
}

template <Int Rows, Int Columns, class M>
WEFT_INLINE auto top_left(const M& m) {
  return gather<Pattern{extents<Rows, Columns>, {M::size(1), 1}}>(m);
}

template <int Order, class D>
WEFT_INLINE auto rotation_change(const D& d, const auto& e) {
  constexpr Int n = D::numel();
  auto over_sums = reciprocal_unless_noise(d + unsqueeze(d, dim_c<1>), d[0]);
  unroll<n>([&](Int i) WEFT_LAMBDA { over_sums[i][i] = 0; });
  return polar_change<Order, FixedAlgebra>(d, over_sums, e);
}

/// The changes of the singular values of D + E, and of its left and right singular vectors.
template <int Order>
WEFT_INLINE auto singular_change(const auto& d, const auto& e) {
  const auto x = rotation_change<Order>(d, e);
  if constexpr (Order == 1) {
    const auto c = e + t(x) * d;
    const auto z = std::get<1>(eigen_change<1>(d, 0.5 * (c + t(c))));
    return std::tuple{diagonal_of(e), x + z, z};
  } else {
    const auto c = e + t(x) * d + FixedAlgebra::times(t(x), e);
    const auto [values, z] = eigen_change<Order>(d, 0.5 * (c + t(c)));
    return std::tuple{values, x + z + FixedAlgebra::times(x, z), z};
  }
}

template <class X>
WEFT_INLINE auto reversed(const X& x) {
  return gather<Pattern{extents<X::numel()>, {-1}, X::numel() - 1}>(x);
}

}  // namespace detail

namespace geometry {

/// `[U, S, Vh]` of a 2x2, 3x3 or 3x2 matrix, where U has the shape of the matrix. One that is not
/// finite gives NaN. For a rotation use `polar`, since U and Vh have no derivatives of their own at
/// equal singular values.
template <detail::FixedShape M>
WEFT_INLINE auto svd(const M& m) {
  using namespace detail;
  constexpr Int rows = extents_of<M>.sizes[0];
  constexpr Int columns = extents_of<M>.sizes[1];
  const auto square = as_square(m);
  SignedSvd found(detached(square));
  const auto inverted = found.s[rows - 1] < 0;
  found.s[rows - 1] = abs(found.s[rows - 1]);
  unroll<rows>([&](Int i) WEFT_LAMBDA {
    found.u[i][rows - 1] = where(inverted, 0 - found.u[i][rows - 1], found.u[i][rows - 1]);
  });

  const auto change = [found]<class Order>(const auto& dm, Order /*order*/) WEFT_LAMBDA {
    const auto e = FixedAlgebra::seen_from(found.u, dm, found.v);
    const auto at = [&](const auto& d) WEFT_LAMBDA { return singular_change<Order::value>(d, e); };
    const auto [values, left, right] = [&]() WEFT_LAMBDA {
      if constexpr (Order::value == 1) {
        return at(found.s);
      } else {
        return with_ties_broken(found.s, reversed(moved_apart(reversed(found.s))), at);
      }
    }();
    return std::tuple{FixedAlgebra::times(found.u, left), values,
                      FixedAlgebra::times(found.v, right)};
  };
  const auto [u, s, v] = with_changes(std::tuple{found.u, found.s, found.v}, square, change);
  return Svd<decltype(top_left<rows, columns>(u)), decltype(s[slice_c<0, columns>]),
             decltype(t(top_left<columns, columns>(v)))>{
      top_left<rows, columns>(u), s[slice_c<0, columns>], t(top_left<columns, columns>(v))};
}

/// `[R, S]` of a 2x2, 3x3 or 3x2 matrix. For a square one R is a rotation, so if the matrix is
/// inverted, its least stretch is negative. The derivatives are finite. Where two stretches add up
/// to 0, that term of them is 0.
template <detail::FixedShape M>
WEFT_INLINE auto polar(const M& m) {
  using namespace detail;
  const auto square = as_square(m);
  const SignedSvd found(detached(square));
  const auto change = [found]<class Order>(const auto& dm, Order /*order*/) WEFT_LAMBDA {
    const auto x =
        rotation_change<Order::value>(found.s, FixedAlgebra::seen_from(found.u, dm, found.v));
    return std::tuple{FixedAlgebra::seen_from(t(found.u), x, t(found.v))};
  };
  const auto [r] = with_changes(std::tuple{matmul(found.u, t(found.v))}, square, change);
  const auto symmetric_part = [](const auto& a) WEFT_LAMBDA { return 0.5 * a + 0.5 * t(a); };
  const auto s = in_one_step(symmetric_part, FixedAlgebra::times(t(r), square));
  constexpr Int rows = extents_of<M>.sizes[0];
  constexpr Int columns = extents_of<M>.sizes[1];
  return PolarFactors<decltype(top_left<rows, columns>(r)),
                      decltype(top_left<columns, columns>(s))>{top_left<rows, columns>(r),
                                                               top_left<columns, columns>(s)};
}

}  // namespace geometry
}  // namespace weft::inline WEFT_TARGET
