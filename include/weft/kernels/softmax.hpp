// The softmax of contiguous rows. It is the formula of ops/reduce/softmax.hpp with its three passes
// made in cache, and with each exponential computed once.
#pragma once

#include "weft/kernels/rows.hpp"
#include "weft/simd/exponential.hpp"
#include "weft/simd/logarithm.hpp"

namespace weft::detail {

/// Below this, a sum of weights has rounded away digits of all but the peak's, which is 1.
inline constexpr double dominated = 1.0625;

/// The weights are scaled by `exp_lift`, which keeps those that matter from being subnormal.
template <bool Logarithm, class T>
WEFT_KERNEL void softmax_rows(const T* x, T* y, Int width, Range some) {
  using R = simd::Register<T>;
  const Rows<T> rows(width);
  const R unlift(static_cast<T>(1 / simd::exp_lift));
  for (Int r = some.begin; r < some.end; ++r) {
    const T* in = x + r * width;
    T* out = y + r * width;
    const T* next = r + 1 < some.end ? in + width : in;
    const R peak = rows.greatest([&](Int i) WEFT_LAMBDA { return rows.load(in + i); });
    const auto shifted = [&](Int i) WEFT_LAMBDA { return simd::pinned(rows.load(in + i) - peak); };
    const R total = rows.sum([&](Int i) WEFT_LAMBDA {
      const R weight = simd::lifted_exp(shifted(i));
      WEFT_PREFETCH(next + i);
      weight.store_unaligned(out + i);
      return weight;
    });
    if constexpr (Logarithm) {
      R excess = simd::pinned(total * unlift) - R(1);
      if (xsimd::all(excess < R(static_cast<T>(dominated - 1)))) {
        excess = unlift * rows.sum([&](Int i) WEFT_LAMBDA {
          return xsimd::select(shifted(i) == R(0), R(0), rows.load(out + i));
        });
      }
      const R logarithm = simd::log1p(simd::pinned(excess));
      rows.store(out, [&](Int i) WEFT_LAMBDA { return shifted(i) - logarithm; });
    } else {
      const R share = simd::divide(R(1), total);
      rows.store(out, [&](Int i) WEFT_LAMBDA { return rows.load(out + i) * share; });
    }
  }
}

}  // namespace weft::detail
