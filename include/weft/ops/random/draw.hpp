// Filling a tensor from a generator.
//
// A generator is a seed and an offset into a stream of 64-bit blocks, where block k is
// `threefry(seed, k)`. Drawing 3 elements that need 2 blocks each, at offset 10, uses
//
//     element         0    1    2
//     first block    10   11   12
//     second block   13   14   15
//
// and leaves the offset at 16. No block depends on another, so the values are the same however many
// lanes or threads compute them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "weft/core/generator.hpp"
#include "weft/ops/containers.hpp"
#include "weft/ops/options.hpp"
#include "weft/ops/pointwise/compare.hpp"
#include "weft/simd/threefry.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// A generator that the caller named, or else the default one.
class AnyGenerator {
 public:
  AnyGenerator() = default;
  AnyGenerator(Generator& generator) : named_(&generator) {}

  Generator& get() const { return named_ ? *named_ : default_generator(); }

 private:
  Generator* named_ = nullptr;
};

using Words = Pack<std::uint32_t, simd::Register<std::uint32_t>::size>;

/// One block of 64 random bits for each lane of `W`.
template <class W>
struct Bits {
  WEFT_INLINE Bits(std::uint64_t key, std::uint64_t first_counter) {
    using R = typename W::register_type;
    const R lanes = []<std::uint32_t... I>(std::integer_sequence<std::uint32_t, I...>) {
      return R(I...);
    }(std::make_integer_sequence<std::uint32_t, R::size>{});
    R& lower = low.registers[0] = R(static_cast<std::uint32_t>(first_counter)) + lanes;
    R& upper = high.registers[0] = R(static_cast<std::uint32_t>(first_counter >> 32));
    upper += xsimd::select(lower < lanes, R(1), R(0));
    simd::threefry(key, lower, upper);
  }

  /// A uniform `T` in [0, 1), which is a multiple of 2^-digits. No step rounds, so all instruction
  /// sets give the same result.
  template <class T>
  WEFT_INLINE auto unit() const {
    constexpr int digits = std::numeric_limits<T>::digits;
    if constexpr (digits < 32) {
      return leading<float, digits>(high);
    } else {
      return leading<double, 26>(high) + leading<double, digits - 26>(low) * 0x1p-26;
    }
  }

  /// A uniform `T` in [0, 1), made from the top `Count` bits of one word.
  template <class T, int Count>
  WEFT_INLINE static auto leading(W words) {
    words.registers[0] >>= 32 - Count;
    return cast<T>(cast<std::int32_t>(words)) * (1.0 / (Int{1} << Count));
  }

  W low;
  W high;
};

template <class T, class F, std::size_t... Block>
WEFT_KERNEL void draw_loop(const F& f, std::uint64_t key, std::uint64_t first, T* out, Int count,
                           Range some) {
  constexpr Int lanes = Words::lanes;
  for (Int i = some.begin; i < some.end; i += lanes) {
    const auto counter = [&](std::uint64_t block) {
      return first + block * static_cast<std::uint64_t>(count) + static_cast<std::uint64_t>(i);
    };
    T last[Words::lanes];
    const bool whole = i + lanes <= some.end;
    simd::store(whole ? out + i : last, simd::convert<T>(f(Bits<Words>(key, counter(Block))...)));
    if (!whole) std::copy_n(last, some.end - i, out + i);
  }
}

/// A tensor in which each element is `f` of its own `Blocks` random blocks, which `f` receives as
/// `Bits`. `T` is at least 32 bits wide.
template <class T, std::size_t Blocks, class F>
Tensor<T> draw(const char* operation, const Shape& shape, AnyGenerator source, const F& f) {
  Tensor<T> result = allocate_tensor<T>(operation, shape);
  Generator& generator = source.get();
  const std::uint64_t first =
      generator.advance(Blocks * static_cast<std::uint64_t>(result.numel()));
  [&]<std::size_t... Block>(std::index_sequence<Block...>) {
    parallel_for(result.numel(), result.numel(), [&, key = generator.initial_seed()](Range some) {
      draw_loop<T, F, Block...>(f, key, first, data_of(result), result.numel(), some);
    });
  }(std::make_index_sequence<Blocks>{});
  return result;
}

}  // namespace detail

/// The generator that a random function draws from.
struct RandomOptions {
  detail::NamedOnly named_only = {};
  detail::AnyGenerator generator = {};  ///< a `Generator`; by default, `default_generator()`
};

}  // namespace weft::inline WEFT_TARGET
