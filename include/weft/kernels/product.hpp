// Batches of matrix products. Small ones are done in place, and the others by `Gemm`.
#pragma once

#include <algorithm>
#include <concepts>

#include "weft/core/index.hpp"
#include "weft/kernels/gemm.hpp"
#include "weft/simd/partial.hpp"

namespace weft::detail {

/// The sizes of a product of [m, k] and [k, n].
struct ProductSizes {
  /// Whether packing would cost more than the product. Its sums are also short enough to be
  /// accurate without a tree.
  template <class T>
  bool is_small() const {
    constexpr Int most = 2048;
    return std::floating_point<T> && k > 0 && k <= 64 && m <= most && n <= most &&
           m * n * k <= most;
  }

  Int m;
  Int n;
  Int k;
};

/// `c = a b` for a small product, with `c` in row-major order.
template <class T>
WEFT_NOINLINE void multiply_small(ProductSizes sizes, const Matrix<const T>& a,
                                  const Matrix<const T>& b, T* c) {
  using R = simd::Register<T>;
  constexpr Int lanes = R::size;
  const auto [m, n, k] = sizes;
  for (Int i = 0; i < m; ++i, c += n) {
    const T* left = a.data + i * a.row_stride;
    if (b.column_stride == 1 && n > 2) {
      // A row of c is a weighted sum of the rows of b. Spare lanes repeat the last column.
      for (Int j = 0; j < n; j += lanes) {
        const Int count = std::min(lanes, n - j);
        R total(0);
        for (Int p = 0; p < k; ++p) {
          const T* right = b.data + p * b.row_stride + j;
          total = xsimd::fma(R(left[p * a.column_stride]),
                             simd::load_first(right, count, R(right[count - 1])), total);
        }
        simd::store_first(c + j, count, total);
      }
      continue;
    }
    // Each element is an inner product.
    for (Int j = 0; j < n; ++j) {
      const T* right = b.data + j * b.column_stride;
      T total = 0;
      if (a.column_stride == 1 && b.row_stride == 1 && k > 3) {
        R totals(0);
        Int p = 0;
        for (; p + lanes <= k; p += lanes)
          totals = xsimd::fma(R::load_unaligned(left + p), R::load_unaligned(right + p), totals);
        if (p < k)
          totals = xsimd::fma(simd::load_first(left + p, k - p, R(0)),
                              simd::load_first(right + p, k - p, R(0)), totals);
        total = xsimd::reduce_add(totals);
      } else {
        WEFT_UNROLL(1)
        for (Int p = 0; p < k; ++p) total += left[p * a.column_stride] * right[p * b.row_stride];
      }
      c[j] = total;
    }
  }
}

/// `c = a b` for each matrix of [..., m, k] and [..., k, n], with `c` in row-major order. The
/// batches have the same shape, and no size is 0.
template <class T>
void multiply_batches(const T* a, const Layout& left, const T* b, const Layout& right, T* c) {
  const Int rank = left.rank();
  const ProductSizes sizes{left.size(rank - 2), right.size(rank - 1), left.size(rank - 1)};
  const auto matrix = [rank](const T* data, const Layout& layout) {
    return Matrix<const T>{data, layout.stride(rank - 2), layout.stride(rank - 1)};
  };
  const Layout left_batch = part_of(left, {0, rank - 2});
  const Layout right_batch = part_of(right, {0, rank - 2});
  const auto for_each_product = [&](Range some, auto&& multiply) {
    for (Int i = some.begin; i < some.end; ++i) {
      multiply(matrix(a + left_batch.position_of(i), left),
               matrix(b + right_batch.position_of(i), right), c + i * sizes.m * sizes.n);
    }
  };
  const Int count = left_batch.numel();
  parallel_for_items(count, cost_of_products({count, sizes.m, sizes.n, sizes.k}), [&](Range some) {
    if constexpr (std::floating_point<T>) {
      if (sizes.is_small<T>())
        return for_each_product(some,
                                [&](auto x, auto y, T* z) { multiply_small(sizes, x, y, z); });
    }
    Gemm<T> gemm(sizes.m, sizes.n, sizes.k);
    for_each_product(some, [&](auto x, auto y, T* z) { gemm(x, y, {z, sizes.n}, false); });
  });
}

#define WEFT_PRODUCT_KERNELS(prefix, T)                                                         \
  prefix void multiply_small(ProductSizes, const Matrix<const T>&, const Matrix<const T>&, T*); \
  prefix void multiply_batches(const T*, const Layout&, const T*, const Layout&, T*);
WEFT_DECLARE_COMPILED(WEFT_PRODUCT_KERNELS)

}  // namespace weft::detail
