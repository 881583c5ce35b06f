// Products of plain matrices, and of batches of them: the choice among the kernels.
#pragma once

#include <algorithm>
#include <concepts>

#include "weft/core/index.hpp"
#include "weft/kernels/product/dots.hpp"
#include "weft/kernels/product/gemm.hpp"
#include "weft/simd/partial.hpp"

namespace weft::detail {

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

/// Multiplies matrices of the same sizes, none of which is 0, by the kernel that suits their
/// layout.
template <class T, class W>
class Multiplier {
 public:
  explicit Multiplier(ProductSizes sizes)
      : sizes_(sizes),
        // A matrix times a vector is that vector, as a row, times the transpose.
        turns_(std::same_as<T, W> && std::floating_point<T> && sizes.n == 1 && sizes.m > 1),
        gemm_(turns_ ? 1 : sizes.m, turns_ ? sizes.m : sizes.n, sizes.k) {}

  /// `c = a b`, with `c` in row-major order.
  void operator()(Matrix<const T> a, Matrix<const W> b, T* c) {
    if constexpr (std::same_as<T, W> && std::floating_point<T>) {
      if (sizes_.is_small<T>()) return multiply_small(sizes_, a, b, c);
      if (turns_) return run({1, sizes_.m, sizes_.k}, b.transposed(), a.transposed(), c);
    }
    run(sizes_, a, b, c);
  }

 private:
  void run(ProductSizes sizes, Matrix<const T> a, Matrix<const W> b, T* c) {
    if constexpr (std::floating_point<T>) {
      if (Dots<T, W>::suit(sizes, a, b))
        return Dots<T, W>{sizes, a, b, {c, sizes.n}, false, {}}.multiply();
    }
    gemm_(a, b, {c, sizes.n}, false);
  }

  ProductSizes sizes_;
  bool turns_;
  Gemm<T, W> gemm_;
};

/// `c = a b` or `c += a b`, and then an epilogue without scales. No size is 0.
template <class T, class W>
void multiply_matrices(ProductSizes sizes, const Matrix<const T>& a, const Matrix<const W>& b,
                       const Matrix<T>& c, bool adds, const Epilogue<T>& epilogue) {
  if constexpr (std::floating_point<T>) {
    if (Dots<T, W>::suit(sizes, a, b)) return Dots<T, W>{sizes, a, b, c, adds, epilogue}.multiply();
  }
  Gemm<T, W>(sizes.m, sizes.n, sizes.k)(a, b, c, adds, epilogue);
}

/// `c = a b` for each matrix of [..., m, k] and [..., k, n], with `c` in row-major order. The
/// batches have the same shape, and no size is 0.
template <class T, class W>
void multiply_batches(const T* a, const Layout& left, const W* b, const Layout& right, T* c) {
  const Int rank = left.rank();
  const ProductSizes sizes{left.size(rank - 2), right.size(rank - 1), left.size(rank - 1)};
  const Layout left_batch = part_of(left, {0, rank - 2});
  const Layout right_batch = part_of(right, {0, rank - 2});
  const Int count = left_batch.numel();
  parallel_for_items(count, cost_of({count * sizes.m, sizes.n, sizes.k}), [&](Range some) {
    Multiplier<T, W> multiply(sizes);
    for (Int i = some.begin; i < some.end; ++i) {
      multiply({a + left_batch.position_of(i), left.stride(rank - 2), left.stride(rank - 1)},
               {b + right_batch.position_of(i), right.stride(rank - 2), right.stride(rank - 1)},
               c + i * sizes.m * sizes.n);
    }
  });
}

#define WEFT_PRODUCT_KERNELS(prefix, T)                                                         \
  prefix void multiply_small(ProductSizes, const Matrix<const T>&, const Matrix<const T>&, T*); \
  prefix void multiply_matrices(ProductSizes, const Matrix<const T>&, const Matrix<const T>&,   \
                                const Matrix<T>&, bool, const Epilogue<T>&);                    \
  prefix void multiply_batches(const T*, const Layout&, const T*, const Layout&, T*);
WEFT_DECLARE_COMPILED(WEFT_PRODUCT_KERNELS)

}  // namespace weft::detail
