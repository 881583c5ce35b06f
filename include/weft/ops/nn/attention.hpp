// Attention. Most calls go to the kernel of tiled_attention.hpp. The formula here serves the rest:
// dropout, forward mode, tracked masks, and scores that overflow.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <optional>
#include <utility>

#include "weft/ops/linalg/matmul.hpp"
#include "weft/ops/nn/tiled_attention.hpp"
#include "weft/ops/random/dropout.hpp"
#include "weft/ops/reduce/softmax.hpp"
#include "weft/ops/shape/rearrange.hpp"
#include "weft/ops/shape/triangle.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `scaled_dot_product_attention`.
struct AttentionOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal dropout_p = 0;
  bool is_causal = false;  ///< whether query i sees only the keys up to i
  /// With `is_causal`, whether it is the last query that sees all keys, as a cache of keys needs.
  bool lower_right = false;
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

/// Attention with all its scores in memory. `C` has room for the tracking of the scores.
template <class C, class M>
auto attend_at_once(const char* name, const auto& queries, const auto& all_keys, const auto& values,
                    [[maybe_unused]] const M& mask, double scale, std::optional<Int> lead,
                    const AttentionOptions& options) {
  auto keys = convert_to<ContainerFor<ElementOf<C>, std::remove_cvref_t<decltype(all_keys)>>>(
      transpose(all_keys, -1, -2));
  const auto products = [&](double factor) {
    return convert_to<C>(matrix_product(name, queries * factor, keys));
  };
  C scores = products(scale);

  // If scores overflow, queries and keys are both scaled down. The scale is undone after the
  // greatest score of each row has been subtracted, which does not change the softmax.
  double shrink = 1;
  if (!simd::is_finite(sum(detached(scores)).item())) {
    shrink = shrinking_factor(detached(queries), detached(keys), scale);
    keys = keys * shrink;
    scores = products(scale * shrink);
  }
  if (lead)
    scores = where(tril(ones<Deferred<bool, C>>({scores.size(-2), scores.size(-1)}), *lead), scores,
                   -infinity());
  if constexpr (!Absent<M>) {
    expanded(name, Layout::dense(name, mask.shape()), scores.shape());
    if constexpr (std::same_as<ElementOf<M>, bool>) {
      scores = where(mask, scores, -infinity());
    } else {
      scores = scores + as_type<Promoted<ElementOf<C>, ElementOf<M>>>(mask) * shrink * shrink;
    }
  }
  const auto blind = all(scores == -infinity(), -1, {.keepdim = true});
  scores = where(blind, 0, scores);
  if (shrink < 1)
    scores = (scores - amax(detached(scores), -1, {.keepdim = true})) / shrink / shrink;
  scores = where(blind, 0, softmax(scores, -1));
  scores = dropout(scores, {.p = options.dropout_p, .generator = options.generator});
  return matrix_product(name, scores, values);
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
  if (options.lower_right && !options.is_causal) fail(name, "lower_right needs is_causal");
  const double scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(queries[-1])));
  std::optional<Int> lead;
  if (options.is_causal) lead = options.lower_right ? key.size(-2) - queries[-2] : 0;
  const auto q = convert_to<ContainerFor<T, Q>>(WEFT_FORWARD(query));
  const auto k = for_each_head(WEFT_FORWARD(key));
  const auto v = for_each_head(WEFT_FORWARD(value));
  const auto m = [&] {
    if constexpr (Absent<M>) return none;
    if constexpr (!Absent<M>) return as_container(name, WEFT_FORWARD(mask));
  }();
  std::optional<ContainerFor<T, Q, K, V, M>> y;
  if constexpr (suits_tiles<T, M, Q, K, V>()) {
    if (options.dropout_p == 0)
      y = attend_in_tiles<typename decltype(y)::value_type>(name, q, k, v, m, scale, lead);
  }
  if (!y) y = attend_at_once<ContainerFor<T, Q, K, M>>(name, q, k, v, m, scale, lead, options);
  return rounded_like<CommonElement<Q, K, V>>(std::move(*y));
}
WEFT_WITHOUT(scaled_dot_product_attention, AttentionOptions, 3)

}  // namespace weft::inline WEFT_TARGET
