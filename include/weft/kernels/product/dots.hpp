// A few rows times a matrix whose columns have adjacent elements, as a layer's plain weights do.
//
// Each result is an inner product, taken a register at a time. The registers of as many results as
// there are lanes are then added up together, which leaves one register of results.
#pragma once

#include <algorithm>

#include "weft/core/unroll.hpp"
#include "weft/kernels/product/terms.hpp"
#include "weft/loop/parallel_for.hpp"
#include "weft/simd/partial.hpp"

namespace weft::detail {

/// The register whose lane `i` is the total of `all[i]`.
template <class R, class T = typename R::value_type>
WEFT_INLINE R totals_of(const R (&all)[R::size]) {
#if XSIMD_WITH_AVX512F
  // For AVX-512, xsimd's `haddp` gives the totals in another order.
  const auto evens = xsimd::to_int(simd::lane_numbers<T>() * T(2));
  const auto pick = [](R a, auto lanes, R b) WEFT_LAMBDA -> R {
    if constexpr (sizeof(T) == 4) return _mm512_permutex2var_ps(a, lanes, b);
    if constexpr (sizeof(T) == 8) return _mm512_permutex2var_pd(a, lanes, b);
  };
  R tree[2 * R::size - 1];
  unroll<Int{2 * R::size - 1}>([&](Int i) WEFT_LAMBDA {
    const Int pair = 2 * (i - Int{R::size});
    tree[i] = pair < 0 ? all[i]
                       : pick(tree[pair], evens, tree[pair + 1]) +
                             pick(tree[pair], evens + 1, tree[pair + 1]);
  });
  return tree[2 * R::size - 2];
#else
  return xsimd::haddp(all);
#endif
}

template <std::floating_point T, class W>
struct Dots {
  using R = simd::Register<T>;
  static constexpr Int lanes = R::size;
  static constexpr Int most_rows = register_count == 32 ? 4 : 3;

  /// More rows than these repay packing, and longer sums must go in pieces.
  static bool suit(ProductSizes sizes, const Matrix<const T>& a, const Matrix<const W>& b) {
    return a.column_stride == 1 && b.row_stride == 1 && sizes.k >= lanes &&
           sizes.k <= most_kernel_terms && sizes.m <= std::min<Int>(sizes.k / 4, 32);
  }

  void multiply() const {
    parallel_for((sizes.n - 1) / lanes + 1, cost_of(sizes), [&](Range some) {
      const Range columns{some.begin * lanes, std::min(some.end * lanes, sizes.n)};
      // The weights of a strip are read from memory once, and then from the cache.
      const Int strip = sizes.m <= most_rows ? columns.size() : lanes;
      const Int each = even_piece(sizes.m, most_rows);
      for (Int column = columns.begin; column < columns.end; column += strip) {
        for (Int row = 0; row < sizes.m; row += each)
          choose_kernel(row, std::min(each, sizes.m - row),
                        {column, std::min(column + strip, columns.end)});
      }
      for (Int row = 0; epilogue.activation && row < sizes.m; ++row)
        epilogue.activate(c.row(row) + columns.begin, columns.size());
    });
  }

  ProductSizes sizes;
  Matrix<const T> a;
  Matrix<const W> b;
  Matrix<T> c;
  bool adds;
  const Epilogue<T>& epilogue;  // without scales

 private:
  template <Int Rows = most_rows>
  void choose_kernel(Int row, Int rows, Range columns) const {
    if constexpr (Rows > 1) {
      if (rows < Rows) return choose_kernel<Rows - 1>(row, rows, columns);
    }
    kernel<Rows>(row, columns);
  }

  template <Int Rows>
  WEFT_KERNEL void kernel(Int row, Range columns) const {
    constexpr Int together = std::min<Int>(Rows == 1 ? 8 : 4, lanes);
    for (Int column = columns.begin; column < columns.end; column += lanes) {
      const Int count = std::min(lanes, columns.end - column);
      R sums[Rows][lanes];
      WEFT_UNROLL(1)
      for (Int j = 0; j < lanes; j += together) {
        R some[Rows * together];
        unroll<Rows * together>([&](Int i) WEFT_LAMBDA { some[i] = R(0); });
        if (j < count) add_up<Rows, together>(row, {column + j, columns.end}, some);
        unroll<Rows * together>(
            [&](Int i) WEFT_LAMBDA { sums[i / together][j + i % together] = some[i]; });
      }
      WEFT_UNROLL(1)
      for (Int r = 0; r < Rows; ++r) finish(totals_of(sums[r]), c.offset(row + r), column, count);
    }
  }

  /// Columns beyond the last repeat it.
  template <Int Rows, Int Columns>
  WEFT_INLINE void add_up(Int row, Range columns, R* sums) const {
    const T* left[Rows];
    const W* right[Columns];
    unroll<Rows>([&](Int r) WEFT_LAMBDA { left[r] = a.row(row + r); });
    unroll<Columns>([&](Int j) WEFT_LAMBDA {
      right[j] = b.data + std::min(columns.begin + j, columns.end - 1) * b.column_stride;
    });
    const auto add = [&](Int at, const auto& kept) WEFT_LAMBDA {
      R x[Rows];
      unroll<Rows>([&](Int r)
                       WEFT_LAMBDA { x[r] = in_register(kept(R::load_unaligned(left[r] + at))); });
      unroll<Columns>([&](Int j) WEFT_LAMBDA {
        const R w = in_register(kept(simd::load_as<T>(right[j] + at).registers[0]));
        unroll<Rows>([&](Int r) WEFT_LAMBDA {
          sums[r * Columns + j] = xsimd::fma(x[r], w, sums[r * Columns + j]);
        });
      });
    };
    const Int k = sizes.k;
    for (Int at = 0; at + lanes <= k; at += lanes) add(at, [](R x) WEFT_LAMBDA { return x; });
    if (k % lanes == 0) return;
    // The last register ends with the row, and so begins with terms that were counted already.
    const auto counted = simd::lane_numbers<T>() < R(static_cast<T>(lanes - k % lanes));
    add(k - lanes, [&](R x) WEFT_LAMBDA { return xsimd::select(counted, R(0), x); });
  }

  WEFT_INLINE void finish(R y, Int row, Int column, Int count) const {
    const auto load = [&](const T* from) WEFT_LAMBDA {
      return count == lanes ? R::load_unaligned(from) : simd::load_first(from, count, R(0));
    };
    if (epilogue.negates) y = -y;
    if (adds) y += load(c.data + row + column);
    if (epilogue.bias) y += load(epilogue.bias + column);
    if (epilogue.residual) y += load(epilogue.residual + row + column);
    if (epilogue.rectifies) y = rectified(y);
    if (count == lanes) return y.store_unaligned(c.data + row + column);
    simd::store_first(c.data + row + column, count, y);
  }
};

}  // namespace weft::detail
