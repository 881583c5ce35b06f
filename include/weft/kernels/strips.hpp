// How work along one dimension of a contiguous tensor is shared among threads.
#pragma once

#include <algorithm>

#include "weft/loop/parallel_for.hpp"

namespace weft::detail {

/// The shape of a contiguous tensor as [outer, size, width], where `size` is that of `dim`.
struct SplitShape {
  static constexpr Int strip = 1024;

  SplitShape(const Shape& shape, Int dim) {
    for (Int d = 0; d < rank_of(shape); ++d)
      (d < dim ? outer : d == dim ? size : width) *= shape[d];
  }

  /// Calls `f(blocks, columns)` on ranges that make up `outer` and `width`. The columns are cut at
  /// multiples of `strip`, however many threads there are.
  void for_each_strip(Int cost, const auto& f) const {
    const Int strips = (width + strip - 1) / strip;
    parallel_for(outer * strips, cost, [&](Range some) {
      if (strips == 1) return f(some, Range{0, width});
      for (Int i = some.begin; i < some.end; ++i) {
        const Int first = i % strips * strip;
        f(Range{i / strips, i / strips + 1}, Range{first, std::min(first + strip, width)});
      }
    });
  }

  Int outer = 1;
  Int size = 1;
  Int width = 1;
};

}  // namespace weft::detail
