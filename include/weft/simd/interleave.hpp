// Turning registers of small structs into one register for each member, and back.
//
//     x0 y0 z0 x1 | y1 z1 x2 y2 | z2 x3 y3 z3    interleaved, as in memory
//     x0 x1 x2 x3 | y0 y1 y2 y3 | z0 z1 z2 z3    separated, as a kernel wants them
//
// The registers hold `float` or `double`, but only their bits matter.
#pragma once

#include <cstddef>
#include <utility>

#include "weft/simd/pack.hpp"

namespace weft::detail::simd {

/// The register whose lane `i` is lane `source(i)` of `a` followed by `b`.
template <class R, class Source>
WEFT_INLINE R picked(R a, R b, Source /*source*/) {
  using Word = Unsigned<sizeof(typename R::value_type)>;
  return [&]<std::size_t... I>(std::index_sequence<I...>) WEFT_LAMBDA {
#if XSIMD_WITH_AVX512F
    // xsimd takes up to seven instructions for this one.
    const Register<Word> order(static_cast<Word>(Source{}(I))...);
    if constexpr (sizeof(Word) == 4) return R(_mm512_permutex2var_ps(a, order, b));
    if constexpr (sizeof(Word) == 8) return R(_mm512_permutex2var_pd(a, order, b));
#else
    return xsimd::shuffle(
        a, b, xsimd::batch_constant<Word, typename R::arch_type, Word{Source{}(I)}...>{});
#endif
  }(std::make_index_sequence<R::size>{});
}

/// Every other lane of `a`, from lane `First` on, and then the same of `b`.
template <unsigned First, class R>
WEFT_INLINE R every_other(R a, R b) {
  if constexpr (R::size == 8 && sizeof(R) == 32) {
    // AVX is quick within each half of a register, and with pairs of lanes across them.
    const R halves =
        picked(a, b, [](std::size_t i) { return i / 4 * 4 + i % 4 / 2 * 8 + i % 2 * 2 + First; });
    return xsimd::bitwise_cast<float>(
        xsimd::swizzle(xsimd::bitwise_cast<double>(halves),
                       xsimd::batch_constant<std::uint64_t, typename R::arch_type, 0, 2, 1, 3>{}));
  } else {
    return picked(a, b, [](std::size_t i) { return 2 * i + First; });
  }
}

/// The lanes of one half of `a` and of `b`, in turns.
template <unsigned Half, class R>
WEFT_INLINE R in_turns(R a, R b) {
  return picked(a, b, [](std::size_t i) { return Half * R::size / 2 + i / 2 + i % 2 * R::size; });
}

/// The register whose lane `i` is that of `v[which(i)]`.
template <class R, class Which>
WEFT_INLINE R blended(const R (&v)[3], Which /*which*/) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) WEFT_LAMBDA {
    using T = typename R::value_type;
    using Arch = typename R::arch_type;
    const R others =
        xsimd::select(xsimd::batch_bool_constant<T, Arch, (Which{}(I) == 1)...>{}, v[1], v[2]);
    return xsimd::select(xsimd::batch_bool_constant<T, Arch, (Which{}(I) == 0)...>{}, v[0], others);
  }(std::make_index_sequence<R::size>{});
}

/// Of three interleaved registers, exactly one has a given `member` in a given `lane`.
template <class R>
constexpr std::size_t holder_of(std::size_t member, std::size_t lane) {
  return lane % 3 == member ? 0 : (R::size + lane) % 3 == member ? 1 : 2;
}

template <std::size_t Member, class R>
WEFT_INLINE R member_of_three(const R (&v)[3]) {
  const R all = blended(v, [](std::size_t i) { return holder_of<R>(Member, i); });
  return picked(all, all, [](std::size_t i) { return (3 * i + Member) % R::size; });
}

/// Moves each lane of one member to the lane that it has when three are interleaved.
template <std::size_t Member, class R>
WEFT_INLINE R placed_among_three(R x) {
  return picked(x, x, [](std::size_t i) { return (holder_of<R>(Member, i) * R::size + i) / 3; });
}

template <std::size_t Number, class R>
WEFT_INLINE R register_of_three(const R (&placed)[3]) {
  return blended(placed, [](std::size_t i) { return (Number * R::size + i) % 3; });
}

/// Separates the members of structs of 2, 3 or 4.
template <class R, std::size_t Members>
WEFT_INLINE void separate(R (&v)[Members]) {
  if constexpr (Members == 2) {
    const R odd = every_other<1>(v[0], v[1]);
    v[0] = every_other<0>(v[0], v[1]), v[1] = odd;
  } else if constexpr (Members == 3) {
    const R all[] = {v[0], v[1], v[2]};
    v[0] = member_of_three<0>(all), v[1] = member_of_three<1>(all), v[2] = member_of_three<2>(all);
  } else {
    R even[] = {every_other<0>(v[0], v[1]), every_other<0>(v[2], v[3])};
    R odd[] = {every_other<1>(v[0], v[1]), every_other<1>(v[2], v[3])};
    separate(even), separate(odd);
    v[0] = even[0], v[1] = odd[0], v[2] = even[1], v[3] = odd[1];
  }
}

/// The inverse of `separate`.
template <class R, std::size_t Members>
WEFT_INLINE void interleave(R (&v)[Members]) {
  if constexpr (Members == 2) {
    const R second = in_turns<1>(v[0], v[1]);
    v[0] = in_turns<0>(v[0], v[1]), v[1] = second;
  } else if constexpr (Members == 3) {
    const R placed[] = {placed_among_three<0>(v[0]), placed_among_three<1>(v[1]),
                        placed_among_three<2>(v[2])};
    v[0] = register_of_three<0>(placed), v[1] = register_of_three<1>(placed);
    v[2] = register_of_three<2>(placed);
  } else {
    R even[] = {v[0], v[2]};
    R odd[] = {v[1], v[3]};
    interleave(even), interleave(odd);
    v[0] = in_turns<0>(even[0], odd[0]), v[1] = in_turns<1>(even[0], odd[0]);
    v[2] = in_turns<0>(even[1], odd[1]), v[3] = in_turns<1>(even[1], odd[1]);
  }
}

}  // namespace weft::detail::simd
