// Sums of products over labelled dimensions, as a series of matrix products.
//
// For `einsum("ij,jk,k->i", a, b, v)`, each operand is added as a factor with its labels. Factors
// are then multiplied in pairs, the cheapest pair first. With large square matrices, that is
//
//     b[jk] v[k] -> t[j]    k is summed, since no other factor has it, nor the output
//     a[ij] t[j] -> y[i]
//
// Each step is one batched matrix product. A label of both factors is a batch dimension if it is
// still needed afterwards, and is summed otherwise. The other labels are the rows and the columns.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "weft/ops/linalg/matmul.hpp"
#include "weft/ops/reduce/sum.hpp"
#include "weft/ops/shape/parts.hpp"

namespace weft::detail {

/// A label for each dimension: the ASCII code of a letter, or a smaller number if it has no letter.
using Labels = Shape;

/// What is known of each label.
class LabelTable {
 public:
  struct Entry {
    Int size = 1;
    Int uses = 0;
  };

  Entry& operator[](Int label) { return entries_[static_cast<std::size_t>(label)]; }

 private:
  Entry entries_[128];
};

/// The first position of `label`, or the number of labels if it is absent.
inline Int place_of(const Labels& labels, Int label) {
  return std::find(labels.begin(), labels.end(), label) - labels.begin();
}

inline bool has_label(const Labels& labels, Int label) {
  return place_of(labels, label) < rank_of(labels);
}

/// The product of containers `C`, summed over all labels that the output lacks. The sizes of one
/// label must broadcast, and within one factor be equal.
template <class C>
class Contraction {
 public:
  Contraction(const char* operation, const Labels& output)
      : operation_(operation), output_(output) {
    for (const Int label : output) ++about_[label].uses;
  }

  /// Adds a factor. A repeated label takes a diagonal. Dimensions of size 1 are dropped, which is
  /// how they broadcast.
  void add(const C& x, const Labels& labels) {
    Labels kept;
    for (Int d = 0; d < x.dim(); ++d) {
      if (x.size(d) == 1 || has_label(kept, labels[d])) continue;
      kept.push_back(labels[d]);
      about_[labels[d]].size = x.size(d);
    }
    const auto distinct = [&](const Layout& layout) {
      LayoutBuilder result(operation_, layout);
      for (const Int label : kept) {
        Int stride = 0;
        for (Int d = 0; d < layout.rank(); ++d) stride += labels[d] == label ? layout.stride(d) : 0;
        result.add(about_[label].size, stride);
      }
      return result.finish();
    };
    push({restride(operation_, x, distinct), kept});
  }

  C result() {
    const bool alone = factors_.size() == 1;
    for (Factor& factor : factors_) sum_own_labels(factor);
    while (factors_.size() > 1) {
      const auto [i, j] = cheapest_pair();
      const Factor right = pop(j);
      push(product(pop(i), right));
    }
    const C whole = permute(factors_[0].value, order_of(factors_[0], output_));
    return view(alone ? clone(whole) : contiguous(whole), shape_of(output_));
  }

 private:
  struct Factor {
    C value;
    Labels labels;
  };

  /// The cost of storing and rereading one element of an intermediate result, in multiplications.
  static constexpr double cost_of_element = 8;

  void push(Factor factor) {
    for (const Int label : factor.labels) ++about_[label].uses;
    factors_.push_back(std::move(factor));
  }

  Factor pop(std::size_t i) {
    Factor factor = factors_[i];
    factors_.erase(factors_.begin() + static_cast<std::ptrdiff_t>(i));
    for (const Int label : factor.labels) --about_[label].uses;
    return factor;
  }

  Shape shape_of(Labels labels) {
    for (Int& label : labels) label = about_[label].size;
    return labels;
  }

  /// The dimensions of `factor` in the order of `labels`, of which it may lack some.
  static Dims order_of(const Factor& factor, const Labels& labels) {
    Dims order;
    for (const Int label : labels) {
      if (has_label(factor.labels, label)) order.push_back(place_of(factor.labels, label));
    }
    return order;
  }

  void sum_own_labels(Factor& factor) {
    Labels own;
    Labels shared;
    for (const Int label : factor.labels) (about_[label].uses == 1 ? own : shared).push_back(label);
    if (!own.empty()) factor = {convert_to<C>(sum(factor.value, order_of(factor, own))), shared};
  }

  /// The two factors whose product costs least, counting its multiplications and the size of its
  /// result. Pairs that share no label come last.
  std::pair<std::size_t, std::size_t> cheapest_pair() {
    std::pair<std::size_t, std::size_t> best{0, 1};
    std::pair<bool, double> least{true, infinity()};
    for (std::size_t j = 1; j < factors_.size(); ++j) {
      for (std::size_t i = 0; i < j; ++i) {
        bool outer = true;
        auto work = static_cast<double>(factors_[i].value.numel());
        double summed = 1;
        for (const Int label : factors_[j].labels) {
          const bool shared = has_label(factors_[i].labels, label);
          const auto size = static_cast<double>(about_[label].size);
          outer = outer && !shared;
          work *= shared ? 1 : size;
          summed *= shared && about_[label].uses == 2 ? std::max(size, 1.0) : 1;
        }
        work += cost_of_element * work / summed;
        if (std::pair(outer, work) < least) least = {outer, work}, best = {i, j};
      }
    }
    return best;
  }

  /// Multiplies two factors that have been popped. A label that they share is summed if neither the
  /// output nor another factor uses it.
  Factor product(const Factor& a, const Factor& b) {
    Labels batch;
    Labels rows;
    Labels summed;
    Labels columns;
    for (const Int label : a.labels)
      (!has_label(b.labels, label) ? rows
       : about_[label].uses > 0    ? batch
                                   : summed)
          .push_back(label);
    for (const Int label : b.labels) {
      if (!has_label(a.labels, label)) columns.push_back(label);
    }
    const auto with_batch = [&](const Labels& first, const Labels& second) {
      const Range end{rank_of(batch), rank_of(batch)};
      return splice(splice(batch, end, second), end, first);
    };
    const auto count = [&](const Labels& labels) {
      return Layout::dense(operation_, shape_of(labels)).numel();
    };
    const auto matrices = [&](const Factor& x, const Labels& down, const Labels& across) {
      return reshape(permute(x.value, order_of(x, with_batch(down, across))),
                     {count(batch), count(down), count(across)});
    };
    const Labels labels = with_batch(rows, columns);
    return {
        view(matrix_product(operation_, matrices(a, rows, summed), matrices(b, summed, columns)),
             shape_of(labels)),
        labels};
  }

  const char* operation_;
  Labels output_;
  LabelTable about_;  // whose uses are those by the factors and the output
  Vector<Factor> factors_;
};

}  // namespace weft::detail
