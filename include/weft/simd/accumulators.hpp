// Several partial results in registers, for a loop that adds up or otherwise combines its terms.
#pragma once

#include "weft/core/config.hpp"
#include "weft/core/element.hpp"

namespace weft::detail {

/// Each term is combined with the `oldest` of four partial results. That hides the latency of the
/// operation without unrolling the loop.
template <class P>
class Accumulators {
 public:
  static constexpr Int size = 4;

  WEFT_INLINE explicit Accumulators(const P& start) : a_(start), b_(start), c_(start), d_(start) {}

  WEFT_INLINE const P& oldest() const { return a_; }

  /// Replaces the oldest.
  WEFT_INLINE void push(const P& next) { a_ = b_, b_ = c_, c_ = d_, d_ = next; }

  WEFT_INLINE P total(const auto& combine) const {
    return combine(combine(a_, b_), combine(c_, d_));
  }

 private:
  P a_, b_, c_, d_;
};

}  // namespace weft::detail
