// Losses that draw like vectors together, and push unlike ones apart.
#pragma once

#include <string_view>

#include "weft/ops/nn/loss.hpp"
#include "weft/ops/reduce/norm.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `triplet_margin_loss`.
struct TripletOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal margin = 1;
  detail::AnyReal p = 2;  ///< with `eps`, as for `pairwise_distance`
  detail::AnyReal eps = 1e-6;
  bool swap = false;  ///< whether the negative's distance is from the nearer of the other two
  std::string_view reduction = "mean";
};

/// The options of `cosine_embedding_loss`.
struct CosineEmbeddingOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal margin = 0;
  std::string_view reduction = "mean";
};

/// How much nearer the negative is to the anchor than the positive's distance plus `margin`, or 0.
template <Operand A, Operand P, Operand N>
auto triplet_margin_loss(A&& anchor, P&& positive, N&& negative,
                         const TripletOptions& options = {}) {
  using namespace detail;
  using T = CommonElement<A, P, N>;
  using C = ContainerFor<Working<T>, A, P, N>;
  const char* name = "triplet_margin_loss";
  if (!(options.margin > 0)) fail(name, "margin ", options.margin.value, " is not positive");
  if (anchor.dim() != positive.dim() || anchor.dim() != negative.dim())
    fail(name, "shapes ", anchor.shape(), ", ", positive.shape(), " and ", negative.shape(),
         " differ in their numbers of dimensions");
  const C a = convert_to<C>(WEFT_FORWARD(anchor));
  const C like = convert_to<C>(WEFT_FORWARD(positive));
  const C unlike = convert_to<C>(WEFT_FORWARD(negative));
  const auto distance = [&](const C& x, const C& y) {
    return pairwise_distance(x, y, {.p = options.p, .eps = options.eps});
  };
  auto far = distance(a, unlike);
  if (options.swap) far = minimum(far, distance(like, unlike));
  const auto terms = eval(clamp_min(options.margin.value + distance(a, like) - far, 0));
  return reduced_loss<T>(
      name, [&](double share) { return terms * share; }, options.reduction, terms.numel());
}

/// For each pair of rows: 1 - cosine where the target is 1, and how far the cosine is above
/// `margin` where it is -1.
template <Operand A, Operand B>
auto cosine_embedding_loss(A&& a, B&& b, Operand auto&& target,
                           const CosineEmbeddingOptions& options = {}) {
  using namespace detail;
  using T = CommonElement<A, B>;
  using C = ContainerFor<Working<RealOf<T>>, A, B>;
  const char* name = "cosine_embedding_loss";
  if (target.dim() > 1 || a.dim() != target.dim() + 1 || b.dim() != a.dim())
    fail(name, "shapes ", a.shape(), " and ", b.shape(),
         " are not a row for each of the targets, of shape ", target.shape());
  const auto direction = [](const C& x) -> C {
    return x / hypot(frobenius_norm(x, -1, {.keepdim = true}), 1e-6);
  };
  const auto cosine = sum(
      direction(convert_to<C>(WEFT_FORWARD(a))) * direction(convert_to<C>(WEFT_FORWARD(b))), -1);
  const auto sign = dense_values<double>(name, WEFT_FORWARD(target));
  const auto terms = eval(where(sign == 1, 1 - cosine,
                                where(sign == -1, clamp_min(cosine - options.margin.value, 0), 0)));
  return reduced_loss<T>(
      name, [&](double share) { return terms * share; }, options.reduction, terms.numel());
}

}  // namespace weft::inline WEFT_TARGET
