// Adding up the terms of an energy, and of its gradient and its Hessian.
//
// The elements are taken in *rounds*, whose results fit in the cache. First each thread computes
// its share of a round. Then each adds the results of the whole round to the points that are its
// own. So every sum runs in the order of the elements, however many threads there are.
#pragma once

#include <algorithm>
#include <list>
#include <memory_resource>
#include <mutex>
#include <optional>

#include "weft/minimize/blocks.hpp"
#include "weft/minimize/tally.hpp"
#include "weft/minimize/term.hpp"

namespace weft::detail {

/// What is kept from call to call comes from the resource that was current at the start.
template <class T>
class Assembly : public Shared {
 public:
  Int size() const { return std::ssize(terms_); }
  const EnergyTerm<T>& term(Int k) const { return *terms_.data()[k]; }

  /// `make(number)` gives the term.
  void add(const auto& make) {
    const MemoryScope scope(resource());
    terms_.push_back(make(size()));
    points_ = -1;
  }

  Tally value(const char* operation, const Tensor<T>& x, const TermSettings& settings) {
    const auto lock = prepare(operation, x);
    Tally total;
    for_each_round(0, settings, x, [&](Int /*term*/, Range elements, const T* values) {
      for (Int e = 0; e < elements.size(); ++e) total.add(values[e]);
    });
    return total.settled();
  }

  Tensor<T> gradient(const char* operation, const Tensor<T>& x, const TermSettings& settings) {
    const auto lock = prepare(operation, x);
    Tensor<T> total = filled<T>(operation, x.shape(), 0);
    for_each_round(1, settings, x, [&](Int k, Range elements, const T* slopes) {
      const Int d = term(k).coordinates;
      const Int* const corners = data_of(term(k).corners) + elements.begin * term(k).corners_each;
      T* const to = data_of(total);
      for (Int c = 0, count = elements.size() * term(k).corners_each; c < count; ++c)
        add_coordinates(to + corners[c] * d, slopes + c * d, d);
    });
    return total;
  }

  sparse::Matrix<T> hessian(const char* operation, const Tensor<T>& x,
                            const TermSettings& settings) {
    const auto lock = prepare(operation, x);
    if (!blocks_) {
      const MemoryScope scope(resource());
      blocks_ = HessianBlocks::of(operation, terms_, x.shape());
    }
    const Tensor<T> values = filled<T>(operation, blocks_->sparsity.size(), 0);
    for_each_round(2, settings, x, [&](Int k, Range elements, const T* hessians) {
      parallel_for(points_, 4 * elements.size() * term(k).results(2), [&](Range own) {
        blocks_->add(k, term(k), elements, own, hessians, data_of(values));
      });
    });
    return sparse_matrix(blocks_->sparsity, values);
  }

  /// Fails, and names the first element that is not finite in its derivatives of this order.
  [[noreturn]] void fail_at_start(const char* operation, int order, const Tensor<T>& x,
                                  const TermSettings& settings) {
    const char* const what = order == 0 ? "value" : order == 1 ? "gradient" : "Hessian";
    const auto lock = prepare(operation, x);
    for_each_round(order, settings, x, [&](Int k, Range elements, const T* results) {
      for (Int i = 0, each = term(k).results(order); i < elements.size() * each; ++i) {
        if (!simd::is_finite(results[i]))
          fail(operation, "at the start, the ", what, " of element ", elements.begin + i / each,
               " of term ", k, " is ", results[i]);
      }
    });
    fail(operation, "at the start, the ", what, " overflows");
  }

  /// Brings the terms up to date and checks them against `x`. They are the caller's until it lets
  /// go.
  [[nodiscard]] std::unique_lock<std::mutex> prepare(const char* operation, const Tensor<T>& x) {
    std::unique_lock lock(mutex_);
    if (x.dim() == 0) fail(operation, "a 0-d tensor has no points");
    const MemoryScope scope(resource());
    for (Int k = 0; k < size(); ++k) {
      if (terms_.data()[k]->refresh()) points_ = -1;
      if (!std::equal(x.shape().begin() + 1, x.shape().end(), term(k).point.begin(),
                      term(k).point.end()))
        fail(operation, "term ", k, " takes points of shape ", term(k).point, ", but x has shape ",
             x.shape());
    }
    if (points_ != x.size(0) || size() == 0) {
      for (Int k = 0; k < size(); ++k) require_corners(operation, k, x.size(0));
      blocks_.reset(), points_ = x.size(0);
    }
    return lock;
  }

 private:
  void require_corners(const char* operation, Int k, Int points) const {
    const Int* const corners = data_of(term(k).corners);
    for (Int c = 0; c < term(k).corners.numel(); ++c) {
      if (corners[c] < 0 || corners[c] >= points)
        fail(operation, "element ", c / term(k).corners_each, " of term ", k, " has the index ",
             corners[c], ", but there are ", points, " points");
    }
  }

  /// Calls `collect(term, elements, results)` for each round.
  void for_each_round(int order, const TermSettings& settings, const Tensor<T>& x,
                      const auto& collect) {
    for (Int k = 0; k < size(); ++k) {
      const Int each = term(k).results(order);
      const Int work = 8 * term(k).results(std::max(order, 1));
      const Int threads = threads_for(term(k).elements() * work);
      const Int share = std::max<Int>(share_bytes / Int{sizeof(T)} / each / 64, 1) * 64;
      make_room(threads, std::min(threads * share, term(k).elements()) * each);
      for (Int first = 0; first < term(k).elements(); first += threads * share) {
        const Int count = std::min(threads * share, term(k).elements() - first);
        parallel_for(threads, count * work, [&](Range tasks) {
          const MemoryScope scope(&*std::next(tapes_.begin(), tasks.begin));
          const Int begin = portion(count, threads, tasks.begin).begin;
          const Int end = portion(count, threads, tasks.end - 1).end;
          term(k).evaluate(order, settings, x, {first + begin, first + end},
                           results_.data() + begin * each);
        });
        collect(k, Range{first, first + count}, results_.data());
      }
    }
  }

  void make_room(Int threads, Int results) {
    if (std::ssize(results_) < results) results_.resize(static_cast<std::size_t>(results));
    while (std::ssize(tapes_) < threads)
      tapes_.emplace_back(std::pmr::pool_options{1, 1 << 22}, resource());
  }

  static constexpr Int share_bytes = Int{256} * 1024;

  std::mutex mutex_;
  Vector<Ref<EnergyTerm<T>>> terms_;
  Int points_ = -1;  // that the corners were checked against
  std::optional<HessianBlocks> blocks_;
  Vector<T> results_;
  // Each task keeps the memory of its tapes, which a Hessian would ask for again and again.
  std::list<std::pmr::unsynchronized_pool_resource,
            Allocator<std::pmr::unsynchronized_pool_resource>>
      tapes_;
};

}  // namespace weft::detail
