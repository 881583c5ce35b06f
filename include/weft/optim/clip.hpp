// Limits the length of a step's gradient.
#pragma once

#include <cmath>
#include <initializer_list>
#include <limits>
#include <span>
#include <utility>

#include "weft/autodiff/tensors/var.hpp"
#include "weft/ops/reduce/norm.hpp"
#include "weft/ops/shape/join.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `clip_grad_norm_`.
struct ClipGradNormOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal max_norm;
  detail::AnyReal norm_type = 2;
};

/// Scales gradients in place so that their joint norm is at most `max_norm`, and gives the norm
/// that they had. The list holds leaf Vars, or the gradients themselves.
template <detail::OperandList List>
auto clip_grad_norm_(const List& list, const ClipGradNormOptions& options) {
  using namespace detail;
  if (!(options.max_norm >= 0)) fail("clip_grad_norm_", "max_norm must be at least 0");
  const auto gradient_of = []<class X>(const X& x) {
    if constexpr (Tracked<X>) {
      return x.grad();
    } else {
      return x;
    }
  };
  using T = ElementOf<decltype(norm(detached(std::declval<CommonContainer<List>>())))>;
  using Wide = Tensor<Working<T>>;
  const auto norm_times = [&](double share) -> Wide {
    Vector<Wide> norms;
    for_each_of(list, [&](const auto& x) {
      if (x.numel() > 0)
        norms.push_back(norm(working(gradient_of(x)) * share, {.p = options.norm_type}));
    });
    return norms.empty() ? zeros<Working<T>>({}) : norm(stack(norms), {.p = options.norm_type});
  };
  const Wide wide = norm_times(1);
  Tensor<T> total = wide;

  // If the norm overflows, it is computed again from gradients that are scaled down by `share`.
  const double share = simd::is_finite(wide.item()) ? 1 : 0x1p-64;
  const double length = (share == 1 ? wide : norm_times(share)).item() + 1e-6 * share;
  const double scale = options.max_norm * share / length;
  if (scale >= 1) return total;

  // A scale that would underflow is applied as its root, twice.
  const bool twice = scale < std::numeric_limits<Working<T>>::min();
  const double factor = twice ? std::sqrt(options.max_norm * share) / std::sqrt(length) : scale;
  for_each_of(list, [&](const auto& x) {
    auto gradient = gradient_of(x);
    gradient.mul_(factor);
    if (twice) gradient.mul_(factor);
  });
  return total;
}

auto clip_grad_norm_(const detail::OperandList auto& list, detail::Scalar auto max_norm) {
  return clip_grad_norm_(list, {.max_norm = max_norm});
}

template <Operand X, class Limit = ClipGradNormOptions>
auto clip_grad_norm_(std::initializer_list<X> list, const Limit& limit) {
  return clip_grad_norm_(std::span(list), limit);
}

}  // namespace weft::inline WEFT_TARGET
