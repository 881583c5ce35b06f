// Products of 8-bit integers, with sums of 32 bits.
//
// Processors have instructions that multiply two or four small integers in each 32-bit *word* by
// those in another, and add all the products to a sum. So both factors are first packed into words
// along the inner dimension. The rest is the ordinary product of words, with that instruction.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "weft/kernels/product/gemm.hpp"

namespace weft::detail {

struct WordTerms {
  using R = simd::Register<std::int32_t>;
  static constexpr bool lanewise = false;

  // `Left` and `Right` are the types of the numbers in a word.
#if XSIMD_WITH_AVX512F && defined(__AVX512VNNI__)
  using Left = std::uint8_t;
  using Right = std::int8_t;
  WEFT_INLINE static R dot(R a, R b, R total) { return _mm512_dpbusd_epi32(total, a, b); }
#elif !XSIMD_WITH_AVX512F && defined(__AVXVNNI__)
  using Left = std::uint8_t;
  using Right = std::int8_t;
  WEFT_INLINE static R dot(R a, R b, R total) { return _mm256_dpbusd_avx_epi32(total, a, b); }
#elif XSIMD_WITH_NEON64 && !XSIMD_WITH_SVE && defined(__ARM_FEATURE_DOTPROD)
  using Left = std::int8_t;
  using Right = std::int8_t;
  WEFT_INLINE static R dot(R a, R b, R total) {
    return vdotq_s32(total, vreinterpretq_s8_s32(a), vreinterpretq_s8_s32(b));
  }
#elif XSIMD_WITH_AVX512BW || (!XSIMD_WITH_AVX512F && XSIMD_WITH_AVX2) || \
    (!XSIMD_WITH_AVX && XSIMD_WITH_SSE2)
  using Left = std::int16_t;
  using Right = std::int16_t;
  WEFT_INLINE static R dot(R a, R b, R total) {
#if XSIMD_WITH_AVX512BW
    return total + R(_mm512_madd_epi16(a, b));
#elif XSIMD_WITH_AVX2
    return total + R(_mm256_madd_epi16(a, b));
#else
    return total + R(_mm_madd_epi16(a, b));
#endif
  }
#else
  using Left = std::int32_t;
  using Right = std::int32_t;
  WEFT_INLINE static R dot(R a, R b, R total) { return total + a * b; }
#endif

  static constexpr Int in_word = 4 / Int{sizeof(Left)};

  template <class P>
  WEFT_INLINE static P add(const P& a, const P& b, P total) {
    total.registers[0] = dot(a.registers[0], b.registers[0], total.registers[0]);
    return total;
  }
};

/// Writes each of so many `rows` of `x` as `words`, of `Part`s that are greater by `shift`.
template <class Part, class X>
void pack_words(Matrix<const X> x, Int rows, Int k, int shift, Matrix<std::int32_t> words) {
  constexpr Int each = WordTerms::in_word;
  const auto pack = [&](Int r, Int w, Int count, Int row_stride, Int column_stride) WEFT_LAMBDA {
    std::uint32_t word = 0;
    for (Int i = 0; i < count; ++i) {
      const int value = x.data[r * row_stride + (w * each + i) * column_stride] + shift;
      word |= std::uint32_t{static_cast<std::make_unsigned_t<Part>>(value)} << (i * 32 / each);
    }
    return static_cast<std::int32_t>(word);
  };
  // Both loops that are spelled out with a stride of 1 vectorize.
  if (x.row_stride == 1 && words.row_stride == 1) {
    for (Int w = 0; w < k / each; ++w) {
      for (Int r = 0; r < rows; ++r)
        words.data[w * words.column_stride + r] = pack(r, w, each, 1, x.column_stride);
    }
  } else {
    for (Int r = 0; r < rows; ++r) {
      std::int32_t* const to = words.row(r);
      for (Int w = 0; x.column_stride == 1 && w < k / each; ++w)
        to[w] = pack(r, w, each, x.row_stride, 1);
      for (Int w = 0; x.column_stride != 1 && w < k / each; ++w)
        to[w] = pack(r, w, each, x.row_stride, x.column_stride);
    }
  }
  for (Int r = 0; k % each != 0 && r < rows; ++r)
    words.row(r)[k / each * words.column_stride] =
        pack(r, k / each, k % each, x.row_stride, x.column_stride);
}

/// `c = a b`, with `c` in row-major order. `A` is a signed or an unsigned byte, and no size is 0.
template <class A>
void multiply_bytes(ProductSizes sizes, Matrix<const A> a, Matrix<const std::int8_t> b,
                    std::int32_t* c) {
  using Word = std::int32_t;
  const auto [m, n, k] = sizes;
  const Int words = (k - 1) / WordTerms::in_word + 1;
  // Where the instruction wants the other kind of byte on the left, `a` is shifted to become that.
  constexpr int shift =
      sizeof(WordTerms::Left) > 1
          ? 0
          : 128 * (int{std::is_signed_v<A>} - int{std::is_signed_v<WordTerms::Left>});
  Scratch<4096> scratch;
  Word* const left = scratch.take<Word>((m + 1) * words);
  Word* const right = scratch.take<Word>(n * words);
  pack_words<WordTerms::Left>(a, m, k, shift, {left, words});
  const Matrix<Word> columns =
      b.column_stride == 1 ? Matrix<Word>{right, 1, n} : Matrix<Word>{right, words};
  pack_words<WordTerms::Right>(b.transposed(), n, k, 0, columns);

  const Matrix<const Word> packed{right, columns.column_stride, columns.row_stride};
  if constexpr (shift != 0) {
    // The shift adds the same to every row: itself, times the sums of the columns of `b`.
    std::fill_n(left + m * words, words, 0x01010101);
    Gemm<Word, Word, WordTerms>(1, n, words)({left + m * words, words}, packed, {c, n}, false);
    for (Int j = 0; j < n; ++j) c[j] = static_cast<Word>(Int{c[j]} * -shift);
    for (Int i = 1; i < m; ++i) std::copy_n(c, n, c + i * n);
  }
  Gemm<Word, Word, WordTerms>(m, n, words)({left, words}, packed, {c, n}, shift != 0);
}

}  // namespace weft::detail
