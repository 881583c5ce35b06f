// The eigenvalues of a symmetric Fixed, and the nearest one that has no negative ones.
#pragma once

#include "weft/expr/results.hpp"
#include "weft/geometry/eigen_change.hpp"
#include "weft/geometry/spectrum.hpp"

namespace weft::inline WEFT_TARGET {
namespace geometry {

/// The eigenvalues in ascending order, and the eigenvectors as the columns of an orthogonal matrix.
template <class Values, class Vectors>
struct Eigh {
  Values eigenvalues;
  Vectors eigenvectors;
};

}  // namespace geometry

namespace detail {

template <class Values, class Vectors>
inline constexpr bool is_struct_of_results<geometry::Eigh<Values, Vectors>> = true;

}  // namespace detail

namespace geometry {

/// `[eigenvalues, eigenvectors]` of the symmetric part of a square matrix. A matrix that is not
/// finite gives NaN.
template <detail::FixedShape M>
WEFT_INLINE auto eigh(const M& m) {
  using namespace detail;
  constexpr Int n = extents_of<M>.sizes[0];
  static_assert(is_real_array<M, n, n>(), "weft: eigh() takes a square matrix");
  const SortedSpectrum found(detached(fixed_of(m)));
  const auto change = [found]<class Order>(const auto& dm, Order /*order*/) WEFT_LAMBDA {
    const auto e = FixedAlgebra::seen_from(found.vectors, dm, found.vectors);
    const auto f = 0.5 * (e + t(e));
    const auto at = [&](const auto& d) WEFT_LAMBDA { return eigen_change<Order::value>(d, f); };
    const auto [values, z] = [&]() WEFT_LAMBDA {
      if constexpr (Order::value == 1) {
        return at(found.values);
      } else {
        return with_ties_broken(found.values, moved_apart(found.values), at);
      }
    }();
    return std::tuple{values, FixedAlgebra::times(found.vectors, z)};
  };
  const auto [values, vectors] =
      with_changes(std::tuple{found.values, found.vectors}, as_fixed(m), change);
  return Eigh<std::remove_const_t<decltype(values)>, std::remove_const_t<decltype(vectors)>>{
      values, vectors};
}

/// The nearest positive semidefinite matrix: the symmetric part without its negative eigenvalues.
/// It has no derivative.
template <detail::FixedShape M>
WEFT_INLINE auto project_psd(const M& m) {
  using namespace detail;
  constexpr Int n = extents_of<M>.sizes[0];
  static_assert(is_real_array<M, n, n>(), "weft: project_psd() takes a square matrix");
  static_assert(!Tracked<M>, "weft: project_psd() has no derivative; detach() its argument");
  auto result = detached(fixed_of(m));
  project_in_place<n>(result);
  return result;
}

}  // namespace geometry
}  // namespace weft::inline WEFT_TARGET
