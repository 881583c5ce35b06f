// Several passes over one row while it is in cache, for operations that reduce a row and then use
// the result on it. A composite would go through the whole tensor for each pass.
//
//     const Rows<float> rows(width);
//     const auto total = rows.sum([&](Int i) { return rows.load(in + i); });
//     rows.store(out, [&](Int i) { return rows.load(in + i) / total; });
#pragma once

#include <algorithm>
#include <concepts>

#include "weft/loop/drivers.hpp"
#include "weft/simd/accumulators.hpp"
#include "weft/simd/strict.hpp"

namespace weft::detail {

/// Rows of `width` adjacent elements. A ragged end is done as a register that ends where the row
/// does.
template <std::floating_point T>
class Rows {
 public:
  using R = simd::Register<T>;

  /// Whether rows of this width suit. In longer ones a sum's chain of roundings would grow.
  static bool suit(Int width) { return width >= lanes && width <= 32 * run; }

  explicit Rows(Int width) : last_(width - lanes), whole_(width & -lanes) {}

  WEFT_INLINE static R load(const T* from) { return R::load_unaligned(from); }

  /// The total of the registers `f(i)`, in every lane.
  WEFT_INLINE R sum(const auto& f) const {
    return fold(0, [](auto a, auto b) WEFT_LAMBDA { return simd::pinned(a + b); }, f);
  }

  /// The greatest of them. A NaN may be lost.
  WEFT_INLINE R greatest(const auto& f) const {
    return fold(-infinity<T>(), [](auto a, auto b) WEFT_LAMBDA { return xsimd::max(a, b); }, f);
  }

  /// Writes the registers `f(i)`, which may read what they replace.
  WEFT_INLINE void store(T* row, const auto& f) const {
    const R end = f(last_);
    for (Int i = 0; i < last_; i += lanes) f(i).store_unaligned(row + i);
    end.store_unaligned(row + last_);
  }

 private:
  static constexpr Int lanes = R::size;
  static constexpr Int run = Accumulators<R>::size * fold_run * lanes;

  WEFT_INLINE R fold(const T& start, const auto& combine, const auto& f) const {
    const R identity(start);
    R total = identity;
    for (Int first = 0; first < whole_; first += run) {
      Accumulators<R> totals(identity);
      for (Int i = first; i < std::min(first + run, whole_); i += lanes)
        totals.push(combine(totals.oldest(), f(i)));
      total = combine(total, totals.total(combine));
    }
    if (last_ + lanes > whole_) {
      const auto counted = simd::lane_numbers<T>() < R(static_cast<T>(whole_ - last_));
      total = combine(total, xsimd::select(counted, identity, f(last_)));
    }
    return R(xsimd::reduce(combine, total));
  }

  Int last_;   // where the last register starts
  Int whole_;  // where the whole registers end
};

}  // namespace weft::detail
