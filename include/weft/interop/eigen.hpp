// Eigen's dense objects as views, tensors as Eigen's maps, and Dual as one of its scalars.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include <Eigen/Core>
#include <concepts>
#include <type_traits>
#include <utility>

#include "weft/tensor.hpp"
#include "weft/interop/eigen_scalar.hpp"
#include "weft/interop/lend.hpp"
// clang-format on

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class M>
using EigenDerived = std::remove_cvref_t<decltype(std::declval<M&>().derived())>;

template <class M>
inline constexpr bool eigen_may_own = std::derived_from<M, Eigen::PlainObjectBase<M>>;
// A `Ref` to const elements holds a copy of any argument that does not have its layout.
template <class M, int Options, class Steps>
inline constexpr bool eigen_may_own<Eigen::Ref<const M, Options, Steps>> = true;

/// A dense object whose elements lie in memory, and stay there when the statement ends.
template <class M, class Derived = EigenDerived<M>>
concept EigenBorrowable =
    std::derived_from<Derived, Eigen::DenseBase<Derived>> && Element<typename Derived::Scalar> &&
    (Derived::Flags & Eigen::DirectAccessBit) != 0 &&
    (std::is_lvalue_reference_v<M> || !eigen_may_own<Derived>);

/// The Eigen matrix type for `X`. It has fixed sizes if `X` is a Fixed.
template <class X, class T = std::remove_const_t<LentElement<X>>>
auto eigen_matrix_for() {
  if constexpr (FixedShape<X>) {
    constexpr Extents own = extents_of<X>;
    static_assert(own.rank == 1 || own.rank == 2, "weft: Eigen takes 1 or 2 dimensions");
    constexpr int rows = own.sizes[0];
    constexpr int columns = own.count() / rows;
    constexpr int order = columns == 1 ? Eigen::ColMajor : Eigen::RowMajor;
    return std::type_identity<Eigen::Matrix<T, rows, columns, order>>{};
  } else {
    return std::type_identity<Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>{};
  }
}

struct EigenAxis {
  Int size = 1;
  Int stride = 0;
};

/// The stride to give Eigen for `axis`. `wanted` is the stride in Eigen's type: `Dynamic`, a fixed
/// number that is checked, or 0, which stands for `dense`.
inline Eigen::Index eigen_stride(const Layout& layout, EigenAxis axis, int wanted, Int dense) {
  const bool matters = axis.size > 1 && layout.numel() > 0;
  // Eigen::Ref would take a stride of 0 for the dense one, and read past the elements.
  if (matters && axis.stride == 0) {
    fail("as_eigen", "shape ", layout.shape(), " with strides ", layout.strides(),
         " is broadcast; contiguous() makes a copy that is not");
  }
  if (wanted == Eigen::Dynamic) return static_cast<Eigen::Index>(matters ? axis.stride : dense);
  if (matters && axis.stride != (wanted == 0 ? dense : wanted)) {
    fail("as_eigen", "shape ", layout.shape(), " with strides ", layout.strides(),
         " does not have this storage order and these strides");
  }
  return wanted;
}

template <class M, class Steps, class T>
auto eigen_map(T* data, const Layout& layout) {
  static_assert(std::same_as<typename M::Scalar, std::remove_const_t<T>>,
                "weft: as_eigen does not convert numbers");
  if (layout.rank() != 1 && layout.rank() != 2)
    fail("as_eigen", "shape ", layout.shape(), " does not have 1 or 2 dimensions");
  EigenAxis rows{layout.size(0), layout.stride(0)};
  EigenAxis columns;
  if (layout.rank() == 2) {
    columns = {layout.size(1), layout.stride(1)};
  } else if (M::RowsAtCompileTime == 1) {
    std::swap(rows, columns);
  }
  const auto require_size = [&](const char* what, Int size, int exactly, int most) {
    if (exactly != Eigen::Dynamic && size != exactly)
      fail("as_eigen", "shape ", layout.shape(), " does not have ", exactly, what);
    if (most != Eigen::Dynamic && size > most)
      fail("as_eigen", "shape ", layout.shape(), " has more than ", most, what);
  };
  require_size(" rows", rows.size, M::RowsAtCompileTime, M::MaxRowsAtCompileTime);
  require_size(" columns", columns.size, M::ColsAtCompileTime, M::MaxColsAtCompileTime);

  // `InnerStride` and `OuterStride` have different constructors, but their base always takes two.
  using Both = Eigen::Stride<Steps::OuterStrideAtCompileTime, Steps::InnerStrideAtCompileTime>;
  const EigenAxis inner = M::IsRowMajor ? columns : rows;
  const EigenAxis outer = M::IsRowMajor ? rows : columns;
  const Eigen::Index step = eigen_stride(layout, inner, Both::InnerStrideAtCompileTime, 1);
  const Eigen::Index pitch = eigen_stride(layout, outer, Both::OuterStrideAtCompileTime,
                                          inner.size * (step == 0 ? 1 : step));
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const M, M>, Eigen::Unaligned, Both>(
      data, static_cast<Eigen::Index>(rows.size), static_cast<Eigen::Index>(columns.size),
      Both(pitch, step));
}

}  // namespace detail

/// A view of an Eigen matrix, array, Map, Ref, block or transpose. It has 1 dimension if the type
/// is a vector and otherwise 2, and only reads if `m` does.
template <detail::EigenBorrowable M>
auto borrow(M&& m) {
  using Derived = detail::EigenDerived<M>;
  using Value = typename Derived::Scalar;
  auto& x = m.derived();
  using T = std::conditional_t<(Derived::Flags & Eigen::LvalueBit) != 0,
                               std::remove_pointer_t<decltype(x.data())>, const Value>;
  T* data = x.data();
  if constexpr (Derived::IsVectorAtCompileTime) {
    return borrow(data, {x.size()}, {x.innerStride()});
  } else {
    return borrow(data, {x.rows(), x.cols()}, {x.rowStride(), x.colStride()});
  }
}

/// The elements of a 1-D or 2-D Tensor, View or Fixed as an `Eigen::Map` of `M`. They must outlive
/// it. Eigen vectorizes only if `Steps`, which is checked, promises an inner stride of 1.
template <class M, class Steps = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>, detail::Lendable X>
auto as_eigen(X&& x) {
  return detail::eigen_map<M, Steps>(detail::lend("as_eigen", WEFT_FORWARD(x)),
                                     detail::Internals::layout(x));
}

/// The elements as a row-major `Eigen::Map`, in which a 1-D tensor is a column. The map of a Fixed
/// has fixed sizes.
template <detail::Lendable X>
auto as_eigen(X&& x) {
  constexpr int stride = detail::FixedShape<X> ? 0 : Eigen::Dynamic;
  using M = typename decltype(detail::eigen_matrix_for<X>())::type;
  return as_eigen<M, Eigen::Stride<stride, stride>>(WEFT_FORWARD(x));
}

}  // namespace weft::inline WEFT_TARGET

#include "weft/core/epilogue.hpp"
