// Attention and its gradients, a tile of scores at a time.
//
// A block of queries meets the keys in blocks. Each query keeps the greatest score that it has
// seen, its *peak*, and the *total* of its weights relative to that. When the peak rises, what has
// been added up so far is scaled down. The backward pass computes each tile's weights again from
// those two numbers, so nothing is ever as large as queries times keys.
#pragma once

#include <algorithm>
#include <atomic>
#include <numeric>
#include <optional>
#include <utility>

#include "weft/kernels/product/multiply.hpp"
#include "weft/simd/exponential.hpp"

namespace weft::detail {

/// A batch of matrices, with any strides.
template <class T>
struct Matrices {
  Matrix<T> operator[](Int i) const {
    const Int rank = layout.rank();
    return {data + part_of(layout, {0, rank - 2}).position_of(i), layout.stride(rank - 2),
            layout.stride(rank - 1)};
  }
  Int rows() const { return layout.size(layout.rank() - 2); }
  Int columns() const { return layout.size(layout.rank() - 1); }

  T* data = nullptr;
  Layout layout = {};
};

/// All have the same batch of *heads*, and no size is 0.
template <class T>
struct AttentionInputs {
  Int heads() const { return queries.layout.numel() / queries.rows() / queries.columns(); }

  Matrices<const T> queries;
  Matrices<const T> keys;
  Matrices<const T> values;
  Matrices<const bool> kept;  // a mask, or else
  Matrices<const T> added;    // terms for the scores, or neither
  T scale;
  std::optional<Int> lead;  // query i sees the keys up to i + lead
};

/// What the forward pass writes, all dense. There are two statistics for each query.
template <class T>
struct Attended {
  T* results;
  T* statistics;
};

template <class T>
struct AttentionGradients {
  const T* of_results;
  T* of_queries;
  T* of_keys;
  T* of_values;
};

/// One thread's work on some heads.
template <class T>
class AttentionTiles {
 public:
  static constexpr Int most_queries = 192;

  explicit AttentionTiles(const AttentionInputs<T>& inputs)
      : in_(inputs),
        queries_(inputs.queries.rows()),
        keys_(inputs.keys.rows()),
        depth_(inputs.keys.columns()),
        width_(inputs.values.columns()),
        block_(round_up(even_piece(keys_, most_depth<T>), lanes)),
        scores_(scratch_.take<T>(std::min(queries_, most_queries) * block_)) {}

  /// Returns false if a score or a result is not finite.
  bool attend(Int head, Range rows, const Attended<T>& out) {
    T* const results = out.results + (head * queries_ + rows.begin) * width_;
    T* const statistics = out.statistics + 2 * (head * queries_ + rows.begin);
    std::fill_n(results, rows.size() * width_, T(0));
    for (Int i = 0; i < rows.size(); ++i)
      statistics[2 * i] = -infinity<T>(), statistics[2 * i + 1] = 0;
    for (Int first = 0; first < seen_by(rows.end - 1); first += block_) {
      const Range keys{first, std::min(first + block_, seen_by(rows.end - 1))};
      if (!score(head, rows, keys)) return false;
      for (Int i = 0; i < rows.size(); ++i) {
        const T shrink =
            weigh(scores_ + i * block_, keys.size(), statistics[2 * i], statistics[2 * i + 1]);
        if (first > 0 && shrink != 1) scale_row(results + i * width_, shrink);
      }
      multiply_matrices<T, T>({rows.size(), width_, keys.size()}, {scores_, block_},
                              from_row(in_.values[head], first), {results, width_}, first > 0, {});
    }
    bool finite = true;
    for (Int i = 0; i < rows.size(); ++i)
      finite = scale_row(results + i * width_, share_of(statistics[2 * i + 1])) && finite;
    return finite;
  }

  /// Adds to the gradients of one head.
  void pull_back(Int head, const Attended<const T>& out, const AttentionGradients<T>& g) {
    if (!slopes_) slopes_ = scratch_.take<T>(std::min(queries_, most_queries) * block_);
    // The blocks are those of the forward pass, so that each score has the same rounding again.
    for (Int row = 0, each = even_piece(queries_, most_queries); row < queries_; row += each) {
      const Range rows{row, std::min(row + each, queries_)};
      const Int at = head * queries_ + row;
      const Matrix<const T> cotangents{g.of_results + at * width_, width_};
      T means[most_queries];
      for (Int i = 0; i < rows.size(); ++i)
        means[i] = std::inner_product(cotangents.row(i), cotangents.row(i + 1),
                                      out.results + (at + i) * width_, T(0));
      for (Int first = 0; first < seen_by(rows.end - 1); first += block_) {
        const Int m = rows.size();
        const Int n = std::min(block_, seen_by(rows.end - 1) - first);
        score(head, rows, {first, first + n});
        for (Int i = 0; i < m; ++i)
          R(0).store_unaligned(slopes_ + i * block_ + round_up(n, lanes) - lanes);
        multiply_matrices<T, T>({m, n, width_}, cotangents,
                                from_row(in_.values[head], first).transposed(), {slopes_, block_},
                                false, {});
        for (Int i = 0; i < m; ++i)
          differentiate(scores_ + i * block_, slopes_ + i * block_, n,
                        out.statistics + 2 * (at + i), means[i]);
        const Int key = head * keys_ + first;
        multiply_matrices<T, T>({n, width_, m}, {scores_, 1, block_}, cotangents,
                                {g.of_values + key * width_, width_}, true, {});
        multiply_matrices<T, T>({n, depth_, m}, {slopes_, 1, block_},
                                from_row(in_.queries[head], row),
                                {g.of_keys + key * depth_, depth_}, true, {});
        multiply_matrices<T, T>({m, depth_, n}, {slopes_, block_}, from_row(in_.keys[head], first),
                                {g.of_queries + at * depth_, depth_}, true, {});
      }
    }
  }

 private:
  using R = simd::Register<T>;
  static constexpr Int lanes = R::size;

  template <class U>
  static Matrix<U> from_row(Matrix<U> m, Int row) {
    return m.data += row * m.row_stride, m;
  }

  /// How many keys a query sees.
  Int seen_by(Int query) const {
    return in_.lead ? std::clamp<Int>(query + *in_.lead + 1, 0, keys_) : keys_;
  }

  /// A query that sees no key gives zeros.
  static T share_of(T total) { return total == 0 ? 0 : 1 / total; }
  static T reference_for(T peak) { return peak == -infinity<T>() ? 0 : peak; }

  /// Fills whole registers of each row, with minus infinity for a key that takes no part.
  bool score(Int head, Range rows, Range keys) const {
    const Int n = keys.size();
    const Int end = round_up(n, lanes);
    for (Int i = 0; i < rows.size(); ++i) R(0).store_unaligned(scores_ + i * block_ + end - lanes);
    multiply_matrices<T, T>({rows.size(), n, depth_}, from_row(in_.queries[head], rows.begin),
                            from_row(in_.keys[head], keys.begin).transposed(), {scores_, block_},
                            false, {});
    const R hidden(-infinity<T>());
    R total(0);
    for (Int i = 0; i < rows.size(); ++i) {
      T* const row = scores_ + i * block_;
      const R seen(static_cast<T>(std::min(seen_by(rows.begin + i) - keys.begin, n)));
      for (Int j = 0; j < end; j += lanes) {
        const R s = R::load_unaligned(row + j) * R(in_.scale);
        total += s;
        xsimd::select(simd::lane_numbers<T>() + R(static_cast<T>(j)) < seen, s, hidden)
            .store_unaligned(row + j);
      }
    }
    if (!xsimd::all(simd::is_finite(total))) return false;
    if (in_.kept.data)
      apply(in_.kept[head], rows, keys,
            [](T s, bool kept) WEFT_LAMBDA { return kept ? s : -infinity<T>(); });
    if (in_.added.data)
      apply(in_.added[head], rows, keys, [](T s, T term) WEFT_LAMBDA { return s + term; });
    return true;
  }

  template <class U>
  WEFT_INLINE void apply(Matrix<const U> mask, Range rows, Range keys, const auto& combine) const {
    // Bytes vectorize, where `bool`s do not.
    using Entry = std::conditional_t<std::same_as<U, bool>, unsigned char, U>;
    const Int n = keys.size();
    for (Int i = 0; i < rows.size(); ++i) {
      T* const row = scores_ + i * block_;
      const auto* const from = reinterpret_cast<const Entry*>(mask.row(rows.begin + i) +
                                                              keys.begin * mask.column_stride);
      for (Int j = 0; mask.column_stride == 1 && j < n; ++j) row[j] = combine(row[j], from[j]);
      for (Int j = 0; mask.column_stride != 1 && j < n; ++j)
        row[j] = combine(row[j], from[j * mask.column_stride]);
    }
  }

  /// Turns scores into weights, and updates the statistics. Returns the factor for earlier weights.
  WEFT_KERNEL static T weigh(T* row, Int n, T& peak, T& total) {
    R greatest(peak);
    for (Int j = 0; j < n; j += lanes) greatest = xsimd::max(greatest, R::load_unaligned(row + j));
    const T before = std::exchange(peak, xsimd::reduce_max(greatest));
    const R reference(reference_for(peak));
    R sum(0);
    for (Int j = 0; j < n; j += lanes) {
      const R weight = simd::exp(R::load_unaligned(row + j) - reference);
      weight.store_unaligned(row + j), sum += weight;
    }
    const T shrink = total == 0 || before == peak ? 1 : simd::exp(R(before) - reference).get(0);
    total = total * shrink + xsimd::reduce_add(sum);
    return shrink;
  }

  /// Turns scores into weights, and the cotangents of those into the cotangents of the products.
  WEFT_KERNEL void differentiate(T* scores, T* slopes, Int n, const T* statistics, T mean) const {
    const R reference(reference_for(statistics[0]));
    const R share(share_of(statistics[1]));
    for (Int j = 0; j < n; j += lanes) {
      const R weight = simd::exp(R::load_unaligned(scores + j) - reference) * share;
      weight.store_unaligned(scores + j);
      (weight * (R::load_unaligned(slopes + j) - R(mean)) * R(in_.scale))
          .store_unaligned(slopes + j);
    }
  }

  /// Returns whether the row is finite.
  WEFT_INLINE bool scale_row(T* row, T factor) const {
    R total(0);
    for (Int j = 0; j < width_; j += lanes) {
      const Int count = std::min(lanes, width_ - j);
      const R y = R(factor) * (count == lanes ? R::load_unaligned(row + j)
                                              : simd::load_first(row + j, count, R(0)));
      count == lanes ? y.store_unaligned(row + j) : simd::store_first(row + j, count, y);
      total += y;
    }
    return xsimd::all(simd::is_finite(total));
  }

  Scratch<4096> scratch_;
  const AttentionInputs<T>& in_;
  Int queries_;
  Int keys_;
  Int depth_;  // of a query or a key
  Int width_;  // of a value
  Int block_;  // the most keys in a tile
  T* scores_;
  T* slopes_ = nullptr;
};

template <class T>
Int cost_of_attention(const AttentionInputs<T>& in) {
  return cost_of({in.heads() * in.queries.rows(), in.keys.rows(),
                  in.keys.columns() + in.values.columns() + 32});
}

/// How many blocks of queries all the heads have.
template <class T>
Int query_blocks(const AttentionInputs<T>& in) {
  const Int queries = in.queries.rows();
  return in.heads() * ((queries - 1) / even_piece(queries, AttentionTiles<T>::most_queries) + 1);
}

/// Computes the results of the blocks that are `wanted`. Returns false, with those unfinished, if a
/// score or a result is not finite.
template <class T>
bool attend(const AttentionInputs<T>& in, const Attended<T>& out, Range wanted) {
  const Int queries = in.queries.rows();
  const Int block = even_piece(queries, AttentionTiles<T>::most_queries);
  const Int blocks = (queries - 1) / block + 1;
  std::atomic<bool> finite{true};
  const Int cost = cost_of_attention(in) / query_blocks(in) * wanted.size();
  parallel_for(wanted.size(), cost, [&](Range some) {
    AttentionTiles<T> tiles(in);
    for (Int i = wanted.begin + some.begin; i < wanted.begin + some.end && finite; ++i) {
      const Int first = i % blocks * block;
      if (!tiles.attend(i / blocks, {first, std::min(first + block, queries)}, out)) finite = false;
    }
  });
  return finite;
}

/// Adds to the gradients, after `attend` has returned true.
template <class T>
void attend_backwards(const AttentionInputs<T>& in, const Attended<const T>& out,
                      const AttentionGradients<T>& g) {
  parallel_for_items(in.heads(), 2 * cost_of_attention(in), [&](Range some) {
    AttentionTiles<T> tiles(in);
    for (Int head = some.begin; head < some.end; ++head) tiles.pull_back(head, out, g);
  });
}

#define WEFT_ATTENTION_KERNELS(prefix, T)                                           \
  prefix bool attend(const AttentionInputs<T>&, const Attended<T>&, Range);         \
  prefix void attend_backwards(const AttentionInputs<T>&, const Attended<const T>&, \
                               const AttentionGradients<T>&);
WEFT_DECLARE_COMPILED(WEFT_ATTENTION_KERNELS)

}  // namespace weft::detail
