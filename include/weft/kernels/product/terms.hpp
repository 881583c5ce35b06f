// What all the kernels of products share: their operands, their arithmetic, and what follows it.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <initializer_list>

#include "weft/loop/kernel.hpp"
#include "weft/simd/arithmetic.hpp"
#include "weft/simd/widen.hpp"

namespace weft::detail {

template <class T>
struct Matrix {
  Int offset(Int r) const { return row_offsets ? row_offsets[r] : r * row_stride; }
  T* row(Int r) const { return data + offset(r); }
  /// For evenly spaced rows.
  Matrix transposed() const { return {data, column_stride, row_stride}; }

  T* data;
  Int row_stride;
  Int column_stride = 1;
  const Int* row_offsets = nullptr;  // where rows of adjacent elements start, if not evenly spaced
};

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

/// What becomes of a product of real numbers on its way to memory, in this order. Any part may be
/// absent.
template <class T>
struct Epilogue {
  /// The same for the columns from this one on.
  Epilogue from(Int column) const {
    const auto moved = [column](const T* part) { return part ? part + column : nullptr; };
    return {moved(scales), moved(bias), moved(residual), rectifies, activation, context, negates};
  }

  /// What each piece of a long sum gets but the last.
  Epilogue of_pieces() const { return {.scales = scales, .negates = negates}; }

  void activate(T* row, Int count) const { activation(context, row, count); }

  const T* scales = nullptr;    // for each column
  const T* bias = nullptr;      // for each column
  const T* residual = nullptr;  // laid out as the result is, and apart from it
  bool rectifies = false;
  /// Any other activation. It gets pieces of rows, just after they were stored.
  void (*activation)(const void* context, T* row, Int count) = nullptr;
  const void* context = nullptr;
  bool negates = false;  // the product, before all else
};

/// How many registers the processor has for numbers.
#if XSIMD_WITH_AVX512F || XSIMD_WITH_NEON64
inline constexpr Int register_count = 32;
#else
inline constexpr Int register_count = 16;
#endif

template <class T, std::size_t N>
WEFT_INLINE Pack<T, N> multiply_add(const Pack<T, N>& a, const Pack<T, N>& b, Pack<T, N> total) {
  if constexpr (Complex<T>) {
    total.re = multiply_add(a.re, b.re, total.re);
    total.re.registers[0] =
        xsimd::fnma(a.im.registers[0], b.im.registers[0], total.re.registers[0]);
    total.im = multiply_add(a.im, b.re, multiply_add(a.re, b.im, total.im));
  } else if constexpr (std::floating_point<T>) {
    total.registers[0] = xsimd::fma(a.registers[0], b.registers[0], total.registers[0]);
  } else {
    total.registers[0] += simd::multiply(a.registers[0], b.registers[0]);
  }
  return total;
}

template <class T, std::size_t N>
WEFT_INLINE Pack<T, N> add_packs(Pack<T, N> a, const Pack<T, N>& b) {
  if constexpr (Complex<T>) {
    return {add_packs(a.re, b.re), add_packs(a.im, b.im)};
  } else {
    a.registers[0] += b.registers[0];
    return a;
  }
}

/// Keeps `x` in a register. GCC would rather load it again for each use.
template <class R>
WEFT_INLINE R in_register(R x) {
#if defined(__GNUC__) && XSIMD_WITH_AVX
  __asm__("" : "+v"(x.data));
#endif
  return x;
}

/// As `relu` does, this keeps a NaN.
template <class R>
WEFT_INLINE R rectified(R x) {
  return xsimd::select(x < R(0), R(0), x);
}

/// The work of so many products of numbers, as `parallel_for` counts it.
inline Int cost_of_products(std::initializer_list<Int> factors) {
  double cost = 1.0 / 16;
  for (const Int factor : factors) cost *= static_cast<double>(factor);
  return static_cast<Int>(std::min(cost, static_cast<double>(max_elements)));
}

/// A product of few rows takes as long as reading its right factor does.
inline Int cost_of(ProductSizes sizes) {
  return cost_of_products({std::max<Int>(sizes.m, 4), sizes.n, sizes.k});
}

/// Beyond this many terms, a product with a vector goes to the fused sum, whose error grows more
/// slowly, and any other is added up in long pieces.
inline constexpr Int most_kernel_terms = 8192;

/// The size of each of the fewest equal pieces of `total` that are no greater than `most`.
constexpr Int even_piece(Int total, Int most) {
  return total <= most ? total : (total - 1) / ((total - 1) / most + 1) + 1;
}

}  // namespace weft::detail
