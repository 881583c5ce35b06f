// Attention.
#pragma once

#include <cmath>
#include <concepts>
#include <optional>
#include <utility>

#include "weft/ops/nn/linear.hpp"
#include "weft/ops/random/dropout.hpp"
#include "weft/ops/shape/rearrange.hpp"
#include "weft/ops/shape/triangle.hpp"

namespace weft::inline WEFT_TARGET {

struct AttentionOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal dropout_p = 0;
  bool is_causal = false;              ///< whether query i sees only the keys up to i
  std::optional<double> scale = none;  ///< by default, one over the root of the size of a query
  bool enable_gqa = false;  ///< whether runs of query heads share a head of keys and values
  detail::AnyGenerator generator = {};
};

/// softmax(scale * query key^T + mask) value, for [..., queries, n], [..., keys, n] and [..., keys,
/// m]. A mask of `bool` says which keys take part. A query that sees none gives zeros.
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
    auto heads = converted<ContainerFor<T, X>>(WEFT_FORWARD(x));
    if (!options.enable_gqa || heads.size(-3) == queries[-3]) return heads;
    if (heads.size(-3) == 0 || queries[-3] % heads.size(-3) != 0)
      fail(name, queries[-3], " heads cannot share ", heads.size(-3));
    return repeat_interleave(heads, queries[-3] / heads.size(-3), -3);
  };
  const double scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(queries[-1])));
  const auto keys = transpose(for_each_head(WEFT_FORWARD(key)), -1, -2);
  auto scores = converted<ContainerFor<T, Q, K, M>>(
      matrix_product(name, as_type<T>(WEFT_FORWARD(query)) * scale, keys));
  if (options.is_causal)
    scores =
        where(tril(ones<Later<bool, Q>>({scores.size(-2), scores.size(-1)})), scores, -infinity());
  if constexpr (Absent<M>) {
    scores = softmax(scores, -1);
  } else {
    expanded(name, Layout::dense(name, mask.shape()), scores.shape());
    if constexpr (std::same_as<ElementOf<M>, bool>) {
      scores = where(WEFT_FORWARD(mask), scores, -infinity());
    } else {
      scores = scores + WEFT_FORWARD(mask);
    }
    const auto blind = all(scores == -infinity(), -1, {.keepdim = true});
    scores = where(blind, 0, softmax(where(blind, 0, scores), -1));
  }
  scores = dropout(scores, {.p = options.dropout_p, .generator = options.generator});
  return rounded_like<CommonElement<Q, K, V>>(
      matrix_product(name, scores, for_each_head(WEFT_FORWARD(value))));
}
WEFT_WITHOUT(scaled_dot_product_attention, AttentionOptions, 3)

}  // namespace weft::inline WEFT_TARGET
