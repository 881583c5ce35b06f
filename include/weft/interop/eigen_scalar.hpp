// Dual as one of Eigen's scalars. Users include eigen.hpp.
#pragma once

#include <Eigen/Core>
#include <concepts>
#include <cstddef>
#include <type_traits>

#include "weft/autodiff/numbers/dual.hpp"

namespace weft::detail {

/// A constant that mixes with the Dual `D` without a conversion: the type of its value or, for
/// nested Duals, the innermost scalar.
template <class S, class D>
concept EigenConstantFor = role_of<D> == Role::dual && (std::same_as<S, ElementOf<D>> ||
                                                        std::same_as<S, typename D::value_type>);

template <class M>
using EigenTraits = Eigen::internal::traits<std::remove_cvref_t<M>>;

/// A product of Duals and constants, other than one that converts to a scalar.
template <class A, class B, class S = typename EigenTraits<A>::Scalar,
          class T = typename EigenTraits<B>::Scalar>
concept EigenMixedProduct =
    (EigenConstantFor<S, T> || EigenConstantFor<T, S>) &&
    (EigenTraits<A>::RowsAtCompileTime != 1 || EigenTraits<B>::ColsAtCompileTime != 1);

/// Solves a triangular system in place, by substitution.
template <class D, int Mode, int Order>
struct EigenSubstitution {
  static void run(Eigen::Index size, const D* a, Eigen::Index pitch, D* x) {
    constexpr bool lower = (Mode & Eigen::Lower) != 0;
    for (Eigen::Index step = 0; step < size; ++step) {
      const Eigen::Index i = lower ? step : size - 1 - step;
      for (Eigen::Index j = lower ? 0 : i + 1; j < (lower ? i : size); ++j)
        x[i] -= a[Order == Eigen::RowMajor ? i * pitch + j : j * pitch + i] * x[j];
      if constexpr ((Mode & Eigen::UnitDiag) == 0) x[i] /= a[i * pitch + i];
    }
  }
};

}  // namespace weft::detail

// NOLINTBEGIN(readability-identifier-naming): the names are Eigen's

template <class T, std::size_t N, class Tag>
struct Eigen::NumTraits<weft::Dual<T, N, Tag>> : Eigen::GenericNumTraits<weft::Dual<T, N, Tag>> {
  using Real = weft::Dual<T, N, Tag>;
  using Literal = weft::detail::ElementOf<Real>;
  static_assert(std::floating_point<Literal>, "weft: Eigen takes Duals of float or double");

  enum {
    ReadCost = (N + 1) * int{NumTraits<T>::ReadCost},
    AddCost = (N + 1) * int{NumTraits<T>::AddCost},
    MulCost = (2 * N + 1) * int{NumTraits<T>::MulCost} + N * int{NumTraits<T>::AddCost},
  };

  static constexpr Real dummy_precision() { return NumTraits<T>::dummy_precision(); }
};

template <class T, std::size_t N, class Tag,
          weft::detail::EigenConstantFor<weft::Dual<T, N, Tag>> S, class Operation>
struct Eigen::ScalarBinaryOpTraits<weft::Dual<T, N, Tag>, S, Operation> {
  using ReturnType = weft::Dual<T, N, Tag>;
};

template <class T, std::size_t N, class Tag,
          weft::detail::EigenConstantFor<weft::Dual<T, N, Tag>> S, class Operation>
struct Eigen::ScalarBinaryOpTraits<S, weft::Dual<T, N, Tag>, Operation> {
  using ReturnType = weft::Dual<T, N, Tag>;
};

// Eigen's blocked products mix only real with complex numbers, so these go entry by entry.
template <class A, class B>
  requires weft::detail::EigenMixedProduct<A, B>
struct Eigen::internal::product_type<A, B> {
  enum { value = CoeffBasedProductMode, ret = value };
};

// Eigen's own substitution skips entries that equal 0, which would lose their tangents.
#define WEFT_SUBSTITUTION(order)                                                                   \
  template <class T, std::size_t N, class Tag, class I, int Mode, bool Conjugate>                  \
  struct Eigen::internal::triangular_solve_vector<weft::Dual<T, N, Tag>, weft::Dual<T, N, Tag>, I, \
                                                  Eigen::OnTheLeft, Mode, Conjugate, order>        \
      : weft::detail::EigenSubstitution<weft::Dual<T, N, Tag>, Mode, order> {};
WEFT_SUBSTITUTION(Eigen::RowMajor)
WEFT_SUBSTITUTION(Eigen::ColMajor)
#undef WEFT_SUBSTITUTION

// NOLINTEND(readability-identifier-naming)
