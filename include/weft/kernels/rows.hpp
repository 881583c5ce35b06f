// Several passes over one row while it is in cache, for operations that reduce a row and then use
// the result on it. A composite would go through the whole tensor for each pass.
#pragma once

#include <concepts>
#include <cstddef>
#include <utility>

#include "weft/ops/reduce/extremum.hpp"

namespace weft::detail {

/// Rows of `width` adjacent elements. A ragged end is done as a pack that ends where the row does.
template <std::floating_point T>
class Rows {
 public:
  using P = Pack<T, simd::Register<T>::size>;

  /// Whether `reduced` takes the rows of a contiguous tensor, and they suit. In longer ones a sum's
  /// chain of roundings would grow.
  static bool suit(const Reduced& reduced) {
    const Int last = reduced.spread.rank() - 1;
    return reduced.terms >= lanes && reduced.terms <= 32 * run && reduced.reduced.contains(last) &&
           reduced.terms == reduced.spread.size(last);
  }

  explicit Rows(Int width) : last_(width - lanes), whole_(width & -lanes) {}

  WEFT_INLINE static P load(const T* from) { return simd::load<T, P::lanes>(from); }

  /// The total of the packs `f(i)`, in every lane.
  template <class Reduction>
  WEFT_INLINE P fold(const auto& f) const {
    const auto combine = [](const P& a, const P& b) WEFT_LAMBDA {
      return compute<T>(typename Reduction::Combine{}, a, b);
    };
    const P identity = simd::hidden(Reduction::template identity<T>);
    P total = identity;
    for (Int start = 0; start < whole_; start += run) {
      Accumulators<P> totals(identity);
      for (Int i = start; i < std::min(start + run, whole_); i += lanes)
        totals.pass(combine(totals.oldest(), f(i)));
      total = combine(total, totals.total(combine));
    }
    if (last_ + lanes > whole_)
      total = combine(total, where(numbers() < whole_ - last_, identity, f(last_)));
    const auto lanewise = [](auto a, auto b)
                              WEFT_LAMBDA { return Reduction::Combine::value(a, b); };
    return xsimd::reduce(lanewise, total.registers[0]);
  }

  /// Writes the packs `f(i)`, which may read what they replace.
  WEFT_INLINE void store(T* row, const auto& f) const {
    const P end = f(last_);
    for (Int i = 0; i < last_; i += lanes) simd::store(row + i, f(i));
    simd::store(row + last_, end);
  }

 private:
  static constexpr Int lanes = P::lanes;
  static constexpr Int run = Accumulators<P>::size * fold_run * lanes;

  WEFT_INLINE static P numbers() {
    P pack;
    pack.registers[0] = simd::lane_numbers<T>();
    return pack;
  }

  Int last_;   // where the last pack starts
  Int whole_;  // where the whole packs end
};

}  // namespace weft::detail
