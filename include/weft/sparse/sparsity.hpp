// Where the entries of a sparse matrix lie.
//
//     | a . b |    starts  = 0, 2, 2, 3
//     | . . . |    indices = 0, 2, 1
//     | . c . |    values  = a, b, c
//
// Row i has the entries from starts[i] up to starts[i + 1]. Their columns ascend, and none repeats.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>

#include "weft/ops/containers.hpp"

namespace weft::detail {

using SparseIndex = std::int32_t;

inline void require_sparse_size(const char* operation, const char* what, Int count) {
  if (count > std::numeric_limits<SparseIndex>::max())
    fail(operation, count, " ", what, " are too many for the 32-bit indices of a sparse matrix");
}

/// Once it is built it is never written, so that matrices may share it.
struct Sparsity {
  Int size() const { return indices.numel(); }
  Shape shape() const { return {rows, columns}; }
  Range row(Int i) const { return {data_of(starts)[i], data_of(starts)[i + 1]}; }
  Int column(Int entry) const { return data_of(indices)[entry]; }

  /// The number of the entry in row `i` and column `j`, or -1.
  Int find(Int i, Int j) const {
    const SparseIndex* const all = data_of(indices);
    const SparseIndex* const found = std::lower_bound(all + row(i).begin, all + row(i).end, j);
    return found != all + row(i).end && *found == j ? found - all : -1;
  }

  /// Calls `f(entry, i, j)` for each entry in turn.
  void for_each(const auto& f) const {
    for (Int i = 0; i < rows; ++i) {
      for (auto [entry, end] = row(i); entry < end; ++entry) f(entry, i, column(entry));
    }
  }

  bool operator==(const Sparsity& other) const {
    const auto same = [](const Tensor<SparseIndex>& a, const Tensor<SparseIndex>& b) {
      return a.numel() == b.numel() && (data_of(a) == data_of(b) ||
                                        std::equal(data_of(a), data_of(a) + a.numel(), data_of(b)));
    };
    return shape() == other.shape() && same(starts, other.starts) && same(indices, other.indices);
  }

  Int rows = 0;
  Int columns = 0;
  Tensor<SparseIndex> starts;
  Tensor<SparseIndex> indices;
};

/// The sparsity that has the positions `(i, j)` on which `positions(visit)` calls `visit`. It is
/// called twice. The positions are in range, and may repeat.
Sparsity find_sparsity(const char* operation, Int rows, Int columns, const auto& positions) {
  require_sparse_size(operation, "rows", rows);
  require_sparse_size(operation, "columns", columns);
  Vector<Int> ends(static_cast<std::size_t>(rows + 1));
  positions([&](Int i, Int /*j*/) { ++ends.data()[i + 1]; });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Vector<SparseIndex> found(static_cast<std::size_t>(ends.back()));
  positions([&](Int i, Int j) { found.data()[ends.data()[i]++] = static_cast<SparseIndex>(j); });

  const auto starts = allocate_tensor<SparseIndex>(operation, rows + 1);
  data_of(starts)[0] = 0;
  Int size = 0;
  for (Int i = 0, begin = 0; i < rows; begin = ends.data()[i++]) {
    SparseIndex* const first = found.data() + begin;
    std::sort(first, found.data() + ends.data()[i]);
    std::for_each(first, std::unique(first, found.data() + ends.data()[i]),
                  [&](SparseIndex j) { found.data()[size++] = j; });
    require_sparse_size(operation, "entries", size);
    data_of(starts)[i + 1] = static_cast<SparseIndex>(size);
  }
  const auto indices = allocate_tensor<SparseIndex>(operation, size);
  std::copy_n(found.data(), size, data_of(indices));
  return {rows, columns, starts, indices};
}

}  // namespace weft::detail
