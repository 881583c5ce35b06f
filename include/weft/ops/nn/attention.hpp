// Attention.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <optional>
#include <utility>

#include "weft/ops/nn/linear.hpp"
#include "weft/ops/random/dropout.hpp"
#include "weft/ops/reduce/softmax.hpp"
#include "weft/ops/shape/rearrange.hpp"
#include "weft/ops/shape/triangle.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `scaled_dot_product_attention`.
struct AttentionOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal dropout_p = 0;
  bool is_causal = false;              ///< whether query i sees only the keys up to i
  std::optional<double> scale = none;  ///< by default, one over the root of the size of a query
  bool enable_gqa = false;  ///< whether runs of query heads share a head of keys and values
  detail::AnyGenerator generator = {};
};

namespace detail {

/// A power of 2 by which to multiply both `queries` and `keys`, so that no score overflows.
template <class Q>
double shrinking_factor(const Q& queries, const auto& keys, double scale) {
  const auto doublings = [](const auto& x) {
    return std::log2(std::max<double>(max(where(isfinite(x), abs(x), 0)).item(), 1));
  };
  const double terms = std::max(std::abs(scale) * static_cast<double>(queries.size(-1)), 1.0);
  if (queries.numel() == 0 || !simd::is_finite(terms)) return 1;
  const double excess = doublings(queries) + doublings(keys) + std::log2(terms) + 2 -
                        std::numeric_limits<ElementOf<Q>>::max_exponent;
  return std::exp2(-std::ceil(std::max(excess, 0.0) / 2));
}

}  // namespace detail

/// softmax(scale * query key^T + mask) value. The shapes of the three are [..., queries, n],
/// [..., keys, n] and [..., keys, m]. A mask of `bool` says which keys take part, and a query that
/// sees no key gives zeros.
template <Operand Q, Operand K, Operand V, detail::OptionalOperand M>
auto scaled_dot_product_attention(Q&& query, K&& key, V&& value, [[maybe_unused]] M&& mask,
                                  const AttentionOptions& options = {}) {
  using namespace detail;
  using T = Working<RealOf<CommonElement<Q, K, V>>>;
  const char* name = "scaled_dot_product_attention";
  const Shape queries = query.shape();
  if (std::min({query.dim(), key.dim(), value.dim()}) < (options.enable_gqa ? 3 : 2) ||
      key.size(-1) != queries[-1] || key.size(-2) != value.size(-2)) {
    fail(name, "queries, keys and values of shapes ", queries, ", ", key.shape(), " and ",
         value.shape(), " do not fit");
  }
  const auto for_each_head = [&]<class X>(X&& x) {
    auto heads = convert_to<ContainerFor<T, X>>(WEFT_FORWARD(x));
    if (!options.enable_gqa || heads.size(-3) == queries[-3]) return heads;
    if (heads.size(-3) == 0 || queries[-3] % heads.size(-3) != 0)
      fail(name, queries[-3], " heads cannot share ", heads.size(-3));
    return repeat_interleave(heads, queries[-3] / heads.size(-3), -3);
  };
  const double scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(queries[-1])));
  const auto whole_query = as_type<T>(as_container(name, WEFT_FORWARD(query)));
  auto keys = transpose(for_each_head(WEFT_FORWARD(key)), -1, -2);
  const auto products = [&](double factor) {
    return convert_to<ContainerFor<T, Q, K, M>>(matrix_product(name, whole_query * factor, keys));
  };
  auto scores = products(scale);

  // If scores overflow, queries and keys are both scaled down. The scale is undone after the
  // greatest score of each row has been subtracted, which does not change the softmax.
  double shrink = 1;
  if (!simd::is_finite(sum(detached(scores)).item())) {
    shrink = shrinking_factor(detached(whole_query), detached(keys), scale);
    keys = keys * shrink;
    scores = products(scale * shrink);
  }
  const auto weights_of = [&](auto shrunk) {
    if (shrink < 1)
      shrunk = (shrunk - amax(detached(shrunk), -1, {.keepdim = true})) / shrink / shrink;
    return softmax(shrunk, -1);
  };
  if (options.is_causal)
    scores = where(tril(ones<Deferred<bool, Q>>({scores.size(-2), scores.size(-1)})), scores,
                   -infinity());
  if constexpr (Absent<M>) {
    scores = weights_of(scores);
  } else {
    expanded(name, Layout::dense(name, mask.shape()), scores.shape());
    if constexpr (std::same_as<ElementOf<M>, bool>) {
      scores = where(WEFT_FORWARD(mask), scores, -infinity());
    } else {
      scores = scores + as_type<Promoted<T, ElementOf<M>>>(WEFT_FORWARD(mask)) * shrink * shrink;
    }
    const auto blind = all(scores == -infinity(), -1, {.keepdim = true});
    scores = where(blind, 0, weights_of(eval(where(blind, 0, scores))));
  }
  scores = dropout(scores, {.p = options.dropout_p, .generator = options.generator});
  return rounded_like<CommonElement<Q, K, V>>(
      matrix_product(name, scores, for_each_head(WEFT_FORWARD(value))));
}
WEFT_WITHOUT(scaled_dot_product_attention, AttentionOptions, 3)

}  // namespace weft::inline WEFT_TARGET
