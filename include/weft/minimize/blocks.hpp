// Where the Hessian of each element goes in that of the whole.
//
// Unknown d * i + c is coordinate c of point i, for points of d coordinates. Two points that share
// an element have a dense d by d *block*, and every point has one with itself.
#pragma once

#include "weft/sparse/matrix.hpp"

namespace weft::detail {

template <class T>
WEFT_INLINE void add_coordinates(T* to, const T* from, Int count) {
  // So short a loop would cost more than its additions.
  if (count == 3) return unroll<3>([&](Int c) WEFT_LAMBDA { to[c] += from[c]; });
  for (Int c = 0; c < count; ++c) to[c] += from[c];
}

struct HessianBlocks {
  /// For a list of terms on an `x` of this shape.
  static HessianBlocks of(const char* operation, const auto& terms, const Shape& x) {
    const Int d = Layout::dense(operation, splice(x, {0, 1}, {})).numel();
    const auto for_each_pair = [](const auto& term, const auto& visit) {
      const Int* corners = data_of(term.corners);
      for (Int e = 0, n = term.corners_each; e < term.elements(); ++e, corners += n) {
        for (Int a = 0; a < n; ++a) {
          for (Int b = 0; b < n; ++b) visit(corners[a], corners[b]);
        }
      }
    };
    const Sparsity points = find_sparsity(operation, x[0], x[0], [&](const auto& visit) {
      for (Int i = 0; i < x[0]; ++i) visit(i, i);
      for (const auto& term : terms) for_each_pair(*term, visit);
    });

    HessianBlocks blocks{widened(operation, points, d), {}};
    for (const auto& term : terms) {
      auto& offsets = blocks.offsets.emplace_back();
      offsets.reserve(static_cast<std::size_t>(term->corners.numel() * term->corners_each));
      for_each_pair(*term, [&](Int i, Int j) {
        offsets.push_back(static_cast<SparseIndex>(d * (points.find(i, j) - points.row(i).begin)));
      });
    }
    return blocks;
  }

  /// Adds the `hessians` of some `elements` of term `k` to the rows of the points that are `own`.
  template <class T>
  WEFT_KERNEL void add(Int k, const auto& term, Range elements, Range own, const T* hessians,
                       T* values) const {
    const Int n = term.corners_each;
    const Int d = term.coordinates;
    const Int* const corners = data_of(term.corners);
    const SparseIndex* const starts = data_of(sparsity.starts);
    for (Int c = elements.begin * n; c < elements.end * n; ++c, hessians += d * n * d) {
      if (corners[c] < own.begin || corners[c] >= own.end) continue;
      const SparseIndex* const offset = offsets.data()[k].data() + c * n;
      for (Int r = 0; r < d; ++r) {
        T* const row = values + starts[corners[c] * d + r];
        for (Int b = 0; b < n; ++b) add_coordinates(row + offset[b], hessians + (r * n + b) * d, d);
      }
    }
  }

  Sparsity sparsity;
  Vector<Vector<SparseIndex>> offsets;  // for each term and pair of corners, within a row

 private:
  /// The sparsity with a block for each entry of `points`.
  static Sparsity widened(const char* operation, const Sparsity& points, Int d) {
    require_sparse_size(operation, "entries", points.size() * d * d);
    Sparsity all{points.rows * d, points.rows * d,
                 filled<SparseIndex>(operation, points.rows * d + 1, 0),
                 allocate_tensor<SparseIndex>(operation, points.size() * d * d)};
    SparseIndex size = 0;
    for (Int row = 0; row < all.rows; ++row) {
      for (auto [entry, end] = points.row(row / d); entry < end; ++entry) {
        for (Int c = 0; c < d; ++c)
          data_of(all.indices)[size++] = static_cast<SparseIndex>(points.column(entry) * d + c);
      }
      data_of(all.starts)[row + 1] = size;
    }
    return all;
  }
};

}  // namespace weft::detail
