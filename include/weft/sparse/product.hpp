// Products of a sparse matrix and a dense one.
#pragma once

#include <algorithm>
#include <numeric>

#include "weft/expr/primitive.hpp"
#include "weft/loop/parallel_for.hpp"
#include "weft/sparse/matrix.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The `rows` of y = a x, for a vector `x`. Four sums keep the additions from waiting on each
/// other.
template <class T>
WEFT_KERNEL void sparse_times_vector(const Sparsity& a, const T* values, const T* x, T* y,
                                     Range rows) {
  const SparseIndex* const starts = data_of(a.starts);
  const SparseIndex* const columns = data_of(a.indices);
  for (Int i = rows.begin; i < rows.end; ++i) {
    T sums[4] = {};
    Int entry = starts[i];
    const Int end = starts[i + 1];
    for (; entry + 4 <= end; entry += 4)
      unroll<4>([&](Int k) WEFT_LAMBDA { sums[k] += values[entry + k] * x[columns[entry + k]]; });
    unroll<3>([&](Int k) WEFT_LAMBDA {
      if (entry + k < end) sums[k] += values[entry + k] * x[columns[entry + k]];
    });
    y[i] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
}

/// y = a x, where `x` and `y` are dense and have so many columns.
template <class T>
void sparse_times_dense(const Sparsity& a, const T* values, const T* x, T* y, Int width) {
  parallel_for(a.rows, 2 * (a.size() + a.rows) * width, [&](Range rows) {
    if (width == 1) return sparse_times_vector(a, values, x, y, rows);
    std::fill(y + rows.begin * width, y + rows.end * width, T(0));
    for (Int i = rows.begin; i < rows.end; ++i) {
      for (auto [entry, end] = a.row(i); entry < end; ++entry) {
        const T value = values[entry];
        const T* const from = x + a.column(entry) * width;
        for (Int k = 0; k < width; ++k) y[i * width + k] += value * from[k];
      }
    }
  });
}

/// The product of a matrix, or of its transpose, with the columns of a dense one. Its arguments are
/// the values of the first, and the second.
template <class T>
struct SparseProduct : BilinearPrimitive {
  Tensor<T> value(const auto& entries, const auto& dense) const {
    const Tensor<T> values = dense_values<T>("matmul", entries);
    const Tensor<T> x = dense_values<T>("matmul", dense);
    const Int width = x.dim() == 1 ? 1 : x.size(1);
    const auto y =
        allocate_tensor<T>("matmul", splice(x.shape(), {0, 1}, transposed ? a.columns : a.rows));
    if (transposed) {
      std::fill_n(data_of(y), y.numel(), T(0));
      a.for_each(
          [&, from = data_of(x), to = data_of(y), v = data_of(values)](Int entry, Int i, Int j) {
            for (Int k = 0; k < width; ++k) to[j * width + k] += v[entry] * from[i * width + k];
          });
    } else {
      sparse_times_dense(a, data_of(values), data_of(x), data_of(y), width);
    }
    return y;
  }

  /// The entries of g xᵀ that are stored.
  Tensor<T> pullback(First, const Tensor<T>& g, const Tensor<T>& dense) const {
    const Tensor<T> x = dense_values<T>("matmul", dense);
    const Int width = x.dim() == 1 ? 1 : x.size(1);
    const T* const left = data_of(transposed ? x : g);
    const T* const right = data_of(transposed ? g : x);
    const auto total = allocate_tensor<T>("matmul", a.size());
    a.for_each([&, to = data_of(total)](Int entry, Int i, Int j) {
      to[entry] =
          std::inner_product(left + i * width, left + (i + 1) * width, right + j * width, T(0));
    });
    return total;
  }

  Tensor<T> pullback(Second, const Tensor<T>& g, const Tensor<T>& values) const {
    return SparseProduct{{}, a, !transposed}.value(values, g);
  }

  Sparsity a;
  bool transposed;
};

/// `x` as a container with elements of type `T`, and with its own tracking.
template <class T, class X>
auto container_of(X&& x) {
  return convert_to<ContainerFor<T, std::remove_cvref_t<X>>>(WEFT_FORWARD(x));
}

/// Fails unless `dense` is a vector or a matrix, whose dimension `d` has the given size.
inline void require_operand(const char* operation, const Sparsity& a, const Shape& dense, Int d,
                            Int size) {
  if (dense.size() != 1 && dense.size() != 2)
    fail(operation, "shape ", dense, " is not that of a vector or a matrix");
  if ((d == 0 ? dense[0] : dense.end()[-1]) != size)
    fail(operation, "the sparse shape ", a.shape(), " and the dense shape ", dense, " do not fit");
}

}  // namespace detail

namespace sparse {

/// The product with a dense vector or matrix on the right. It is differentiable in both.
template <class T, class Values, Operand X>
auto matmul(const Matrix<T, Values>& a, X&& x) {
  using namespace detail;
  using U = CommonElement<Values, X>;
  static_assert(std::floating_point<U>, "weft: a sparse matrix multiplies real numbers");
  const auto dense = container_of<U>(WEFT_FORWARD(x));
  require_operand("matmul", sparsity_of(a), dense.shape(), 0, a.size(1));
  return apply_primitive(SparseProduct<U>{{}, sparsity_of(a), false}, container_of<U>(a.values()),
                         dense);
}

/// The same with the dense operand on the left.
template <Operand X, class T, class Values>
auto matmul(X&& x, const Matrix<T, Values>& a) {
  using namespace detail;
  using U = CommonElement<Values, X>;
  static_assert(std::floating_point<U>, "weft: a sparse matrix multiplies real numbers");
  const auto dense = container_of<U>(WEFT_FORWARD(x));
  require_operand("matmul", sparsity_of(a), dense.shape(), -1, a.size(0));
  return t(apply_primitive(SparseProduct<U>{{}, sparsity_of(a), true}, container_of<U>(a.values()),
                           t(dense)));
}

}  // namespace sparse
}  // namespace weft::inline WEFT_TARGET
