// Parts of one matrix, and the products and vector operations that factorizations are made of.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "weft/kernels/product/multiply.hpp"
#include "weft/simd/accumulators.hpp"

namespace weft::detail {

/// Either its rows or its columns have adjacent elements.
template <class T>
struct Submatrix {
  static Submatrix by_columns(T* data, Int rows, Int columns) {
    return {data, rows, columns, 1, rows};
  }
  static Submatrix by_rows(T* data, Int rows, Int columns) {
    return {data, rows, columns, columns, 1};
  }

  T& operator()(Int i, Int j) const { return data[i * down + j * across]; }
  T* at(Int i, Int j) const { return data + i * down + j * across; }
  Submatrix transposed() const { return {data, columns, rows, across, down}; }
  Submatrix part(Range r, Range c) const {
    return {at(r.begin, c.begin), r.size(), c.size(), down, across};
  }
  Submatrix some_rows(Range r) const { return part(r, {0, columns}); }
  Submatrix some_columns(Range c) const { return part({0, rows}, c); }

  T* data;
  Int rows;
  Int columns;
  Int down;
  Int across;
};

enum class Into : std::uint8_t { replace, subtract };

/// `c = a b`, or `c -= a b`.
template <class T>
void multiply_into(Into how, Submatrix<T> c, Submatrix<T> a, Submatrix<T> b) {
  if (c.across != 1) c = c.transposed(), a = std::exchange(b, a.transposed()).transposed();
  if (c.rows == 0 || c.columns == 0 || a.columns == 0) return;
  multiply_matrices<T, T>({c.rows, c.columns, a.columns}, {a.data, a.down, a.across},
                          {b.data, b.down, b.across}, {c.data, c.down}, how == Into::subtract,
                          {.negates = how == Into::subtract});
}

/// Where a recursion cuts `n` in two. The first part is a whole number of panels or registers.
constexpr Int split_point(Int n) { return round_up(n / 2, n > 128 ? 32 : n > 16 ? 8 : 1); }

/// y -= factor * x, for any kind of number.
template <class N>
WEFT_INLINE void subtract_multiple(N* y, N factor, const N* x, Int count) {
  Int i = 0;
  if constexpr (Scalar<N>) {
    constexpr Int lanes = simd::Register<N>::size;
    for (const Pack<N, lanes> minus(-factor); i + lanes <= count; i += lanes)
      simd::store(y + i, multiply_add(minus, simd::load_as<N>(x + i), simd::load_as<N>(y + i)));
  }
  WEFT_UNROLL(1)
  for (; i < count; ++i) y[i] = y[i] - factor * x[i];
}

template <std::floating_point T>
WEFT_KERNEL T dot_of(const T* x, const T* y, Int count) {
  using R = simd::Register<T>;
  constexpr Int lanes = R::size;
  Accumulators<R> sums(R(0));
  Int i = 0;
  for (; i + lanes <= count; i += lanes)
    sums.push(xsimd::fma(R::load_unaligned(x + i), R::load_unaligned(y + i), sums.oldest()));
  if (i < count)
    sums.push(xsimd::fma(simd::load_first(x + i, count - i, R(0)),
                         simd::load_first(y + i, count - i, R(0)), sums.oldest()));
  return xsimd::reduce_add(sums.total([](R a, R b) WEFT_LAMBDA { return a + b; }));
}

/// The greatest size among finite numbers.
template <std::floating_point T>
WEFT_KERNEL T greatest_of(const T* x, Int count) {
  using R = simd::Register<T>;
  constexpr Int lanes = R::size;
  R most(0);
  Int i = 0;
  for (; i + lanes <= count; i += lanes)
    most = xsimd::max(most, xsimd::abs(R::load_unaligned(x + i)));
  if (i < count) most = xsimd::max(most, xsimd::abs(simd::load_first(x + i, count - i, R(0))));
  return xsimd::reduce_max(most);
}

/// `count` zeros that start on a cache line.
template <class T>
T* take_zeros(auto& scratch, Int count) {
  return std::fill_n(scratch.template take<T>(count), count, T(0)) - count;
}

}  // namespace weft::detail
