// The product of a chain of matrices, in the order that takes the fewest operations.
#pragma once

#include <initializer_list>
#include <span>

#include "weft/ops/linalg/batch.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// Finds the cheapest way to multiply each run of the matrices, from the shorter runs within it.
template <class C>
class ProductOrder {
 public:
  explicit ProductOrder(const Vector<C>& matrices)
      : matrices_(matrices.data()),
        count_(std::ssize(matrices)),
        plans_(matrices.size() * matrices.size()) {
    for (Int first = count_; first-- > 0;) {
      for (Int last = first + 1; last < count_; ++last) {
        Plan& best = plan(first, last) = {infinity(), first};
        const auto ends = static_cast<double>(matrices_[first].size(0)) *
                          static_cast<double>(matrices_[last].size(1));
        for (Int cut = first; cut < last; ++cut) {
          const double cost = plan(first, cut).cost + plan(cut + 1, last).cost +
                              ends * static_cast<double>(matrices_[cut].size(1));
          if (cost < best.cost) best = {cost, cut};
        }
      }
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): at most as deep as the chain is long
  C product(Int first, Int last) {
    if (first == last) return matrices_[first];
    const Int cut = plan(first, last).cut;
    return times(product(first, cut), product(cut + 1, last));
  }

 private:
  struct Plan {
    double cost = 0;
    Int cut = 0;  // the last matrix of the left factor
  };

  Plan& plan(Int first, Int last) { return plans_.data()[first * count_ + last]; }

  const C* matrices_;
  Int count_;
  Vector<Plan> plans_;
};

}  // namespace detail

namespace linalg {

/// The product of two or more matrices, of which the first and the last may be vectors.
template <detail::OperandList List>
auto multi_dot(const List& list) {
  using namespace detail;
  using C = CommonContainer<List>;
  Vector<C> chain;
  for_each_of(list, [&](const auto& x) { chain.push_back(convert_to<C>(x)); });
  if (chain.size() < 2) fail("multi_dot", "a chain has at least 2 matrices, not ", chain.size());
  const bool from_vector = chain.front().dim() == 1;
  const bool to_vector = chain.back().dim() == 1;
  if (from_vector) chain.front() = unsqueeze(chain.front(), 0);
  if (to_vector) chain.back() = unsqueeze(chain.back(), 1);
  for (std::size_t i = 0; i < chain.size(); ++i) {
    if (chain[i].dim() != 2 || (i > 0 && chain[i].size(0) != chain[i - 1].size(1)))
      fail("multi_dot", "tensor ", i, ", of shape ", chain[i].shape(),
           ", is no matrix that continues the chain");
  }
  C y = ProductOrder<C>(chain).product(0, std::ssize(chain) - 1);
  if (to_vector) y = squeeze(y, 1);
  return from_vector ? squeeze(y, 0) : y;
}

template <Operand X>
auto multi_dot(std::initializer_list<X> list) {
  return multi_dot(std::span(list));
}

WEFT_REFUSE_MIXED_BRACES(multi_dot, ...)

}  // namespace linalg
}  // namespace weft::inline WEFT_TARGET
