// Losses. Each gives the mean of its terms, or their sum, or the terms themselves.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>
#include <utility>

#include "weft/ops/index/gather.hpp"
#include "weft/ops/nn/arguments.hpp"
#include "weft/ops/pointwise/activation.hpp"
#include "weft/ops/reduce/softmax.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of the losses that have only a reduction to choose.
struct LossOptions {
  detail::NamedOnly named_only = {};
  std::string_view reduction = "mean";  ///< or "sum", or "none"
};

/// The options of `huber_loss`.
struct HuberOptions {
  detail::NamedOnly named_only = {};
  std::string_view reduction = "mean";
  detail::AnyReal delta = 1;  ///< the distance at which the parabola becomes a line
};

/// The options of `smooth_l1_loss`.
struct SmoothL1Options {
  detail::NamedOnly named_only = {};
  std::string_view reduction = "mean";
  detail::AnyReal beta = 1;  ///< the distance at which the parabola becomes a line
};

/// The options of `kl_div`.
struct KlDivOptions {
  detail::NamedOnly named_only = {};
  std::string_view reduction = "mean";  ///< also "batchmean": the sum divided by the batch size
  bool log_target = false;
};

/// The options of `nll_loss`.
struct NllOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger ignore_index = -100;  ///< a class whose samples do not count
  std::string_view reduction = "mean";
};

/// The options of `cross_entropy`.
struct CrossEntropyOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger ignore_index = -100;
  std::string_view reduction = "mean";
  detail::AnyReal label_smoothing = 0;  ///< the share of the target that is spread over all classes
};

namespace detail {

/// Applies `reduction` to the terms of a loss, and rounds to the precision of `X`. The mean divides
/// by `total_weight`. `terms_times(share)` gives the terms times `share`, a power of 2, and must
/// scale early enough to overflow only where that product does.
template <class X>
auto reduced_loss(const char* operation, const auto& terms_times, std::string_view reduction,
                  const auto& total_weight) {
  using Terms = decltype(terms_times(1.0));
  using C = ContainerFor<ElementOf<Terms>, Terms, decltype(total_weight)>;
  const int mode = choice_of(operation, "reduction", reduction, {"none", "sum", "mean"});
  if (mode == 0) return rounded_like<X>(convert_to<C>(eval(terms_times(1.0))));
  const auto loss_times = [&](double share) {
    const auto terms = terms_times(share);
    C loss = convert_to<C>(sum_over(terms, {operation, terms.shape(), {}, false}));
    if (mode == 2) loss = loss / total_weight;
    return loss;
  };
  C loss = loss_times(1);
  // A term or a partial sum may have overflowed, although the loss does not.
  if (!unwrap(isfinite(number(detached(loss).item())))) loss = loss_times(0x1p-32) * 0x1p32;
  return rounded_like<X>(std::move(loss));
}

/// A loss whose terms, multiplied by `share`, are `f(input, target, share)`.
template <class X, class Y>
auto pointwise_loss(const char* operation, X&& input, Y&& target, std::string_view reduction,
                    const auto& f) {
  const auto x = working(as_container(operation, WEFT_FORWARD(input)));
  const auto y = working(as_container(operation, WEFT_FORWARD(target)));
  const auto terms_times = [&](double share) { return f(x, y, share); };
  return reduced_loss<CommonElement<X, Y>>(operation, terms_times, reduction,
                                           terms_times(1).numel());
}

/// weight * x, except that a weight of 0 gives 0 even for an infinite `x`. So a class of
/// probability 0 adds nothing to a loss.
struct TimesWeight : Mul {
  template <class R>
  static R value(R weight, R x) {
    return weight * simd::select((weight == R(0)) & Isinf::value(x), R(0), x);
  }
};

WEFT_INLINE auto on_complex(TimesWeight, const auto& weight, const auto& x) { return weight * x; }

auto weighted(const char* operation, auto&& weight, auto&& x) {
  return apply_rule(operation, TimesWeight{}, WEFT_FORWARD(weight), WEFT_FORWARD(x));
}

/// d^2 / 2 for a difference d of at most `knee`, continued along its tangent beyond that. The
/// result is divided by `divisor`.
struct Huber : Composed<> {
  auto on_numbers(auto difference) const {
    const auto within = clamp(difference, -knee, knee);
    return within / divisor * (difference - 0.5 * within);
  }

  double knee;
  double divisor;
};

auto huber_over(const char* operation, auto&& input, auto&& target, std::string_view reduction,
                double knee, double divisor) {
  return pointwise_loss(operation, WEFT_FORWARD(input), WEFT_FORWARD(target), reduction,
                        [&](const auto& x, const auto& y, double share) {
                          return apply_rule(operation, Huber{{}, knee * share, divisor * share},
                                            x * share - y * share);
                        });
}

/// -y log(p) - (1 - y) log(1 - p). As in PyTorch, each logarithm is at least -100, so that a wrong
/// prediction of exactly 0 or 1 has a finite loss.
struct BinaryCrossEntropy : RealRule {
  template <class R>
  static R value(R p, R y) {
    return (y - R(1)) * simd::maximum(simd::log1p(-p), R(-100)) -
           y * simd::maximum(simd::log(p), R(-100));
  }
  static constexpr auto slope(First, auto p, auto y, auto /*loss*/) {
    return (1 - y) / divisor(1 - p) - y / divisor(p);
  }
  static constexpr auto slope(Second, auto p, auto /*y*/, auto /*loss*/) {
    return clamp_min(log1p(-p), -100) - clamp_min(log(p), -100);
  }

  /// Where log(p) is cut off, or its slope would overflow, the slope is PyTorch's 1e12.
  template <class P>
  static constexpr auto divisor(P p) {
    constexpr double least = std::max<double>(3.72e-44, std::numeric_limits<ElementOf<P>>::min());
    return where(p < least, 1e-12, p);
  }
};

/// -no log(sigmoid(-x)) - yes log(sigmoid(x)), for the weights `no` and `yes`. The two logarithms
/// differ by `x`, so both come from log1p(exp(-|x|)), in which nothing cancels.
struct LogisticLoss : Composed<> {
  static auto on_numbers(auto x, auto no, auto yes) {
    return (no + yes) * log1p(exp(where(x < 0, x, -x))) + weighted("", where(x < 0, -yes, no), x);
  }
};

template <class W>
auto weight_or_one([[maybe_unused]] const char* operation, [[maybe_unused]] W&& weight,
                   [[maybe_unused]] const Shape& shape) {
  if constexpr (Absent<W>) {
    return 1;
  } else {
    expanded(operation, Layout::dense(operation, weight.shape()), shape);
    return working(as_container(operation, WEFT_FORWARD(weight)));
  }
}

inline void require_same_shape(const char* operation, const Shape& input, const Shape& target) {
  if (input != target)
    fail(operation, "a target of shape ", target, " does not fit an input of shape ", input);
}

/// The negative log-likelihood of a target that holds class numbers or class probabilities. `X` is
/// the type of the user's input, which decides the precision of the result.
template <class X, class Y, class W>
auto class_loss(const char* operation, const auto& logs, Y&& target, W&& weight,
                const CrossEntropyOptions& options) {
  const Int dim = logs.dim() == 1 ? 0 : 1;
  const Int classes = logs.size(dim);
  const double smoothing = options.label_smoothing;
  const double spread = smoothing / static_cast<double>(classes);
  require_between(operation, "label_smoothing", smoothing, 0, 1);
  const auto weights = eval(parameter(operation, "weight", WEFT_FORWARD(weight), classes,
                                      channel_column(classes, logs.dim() - dim - 1), 1));
  if constexpr (kind_of<ElementOf<Y>> == Kind::real) {
    require_same_shape(operation, logs.shape(), target.shape());
    const auto chances = working(WEFT_FORWARD(target)) * (1 - smoothing) + spread;
    const auto terms_times = [&](double share) {
      return -sum(weighted(operation, chances * share * weights, logs), dim);
    };
    const Shape samples = splice(logs.shape(), {dim, dim + 1}, {});
    return reduced_loss<X>(operation, terms_times, options.reduction,
                           Layout::dense(operation, samples).numel());
  } else {
    auto labels = index_values(operation, WEFT_FORWARD(target));
    if (labels.shape() != splice(logs.shape(), {dim, dim + 1}, {})) {
      fail(operation, "classes of shape ", labels.shape(), " do not fit an input of shape ",
           logs.shape());
    }
    auto counted = eval(labels != options.ignore_index.value);
    labels = where(counted, labels, 0);
    for (const Int label : view_of(labels)) {
      if (label < 0 || label >= classes)
        fail(operation, "there is no class ", label, " among ", classes);
    }
    const auto picked = select(weft::gather(logs, dim, unsqueeze(labels, dim)), dim, 0);
    const auto own = [&] {
      if constexpr (Absent<W>) {
        return counted;
      } else {
        return where(counted, take(weights, labels), 0);
      }
    }();
    const auto terms_times = [&](double share) {
      const auto scale =
          as_type<Working<RealOf<CommonElement<decltype(own), decltype(logs)>>>>(own);
      auto terms =
          eval(where(counted, weighted(operation, scale * (share * (1 - smoothing)), -picked), 0));
      if (smoothing > 0) {
        const auto others = sum(weighted(operation, weights * (share * spread), logs), dim);
        terms = terms - where(counted, others, 0);
      }
      return terms;
    };
    return reduced_loss<X>(operation, terms_times, options.reduction, sum(own));
  }
}

/// `log_softmax` has an absolute error of about one rounding of 1, which is too coarse for a
/// log-probability within this distance of 0.
inline constexpr double near_certainty = 0x1p-7;

/// `logs`, with each entry near 0 recomputed as log1p(-q), where q is the total probability of
/// the other classes.
template <class C>
C sharpened(const C& logs, Int dim) {
  const auto certain = eval(logs > -near_certainty);
  const auto doubt = sum(where(certain, 0, exp(logs)), dim, {.keepdim = true});
  return where(certain, eval(log1p(-clamp_max(doubt, 0.5))), logs);
}

}  // namespace detail

/// The loss whose terms are (input - target)^2.
auto mse_loss(Operand auto&& input, Operand auto&& target, const LossOptions& options = {}) {
  return detail::pointwise_loss("mse_loss", WEFT_FORWARD(input), WEFT_FORWARD(target),
                                options.reduction, [](const auto& x, const auto& y, double share) {
                                  return square((x - y) * std::sqrt(share));
                                });
}

/// The loss whose terms are |input - target|.
auto l1_loss(Operand auto&& input, Operand auto&& target, const LossOptions& options = {}) {
  return detail::pointwise_loss(
      "l1_loss", WEFT_FORWARD(input), WEFT_FORWARD(target), options.reduction,
      [](const auto& x, const auto& y, double share) { return abs(x * share - y * share); });
}

/// Half the squared difference up to `delta`, and linear beyond.
auto huber_loss(Operand auto&& input, Operand auto&& target, const HuberOptions& options = {}) {
  using namespace detail;
  if (!(options.delta > 0)) fail("huber_loss", "delta ", options.delta.value, " is not positive");
  return huber_over("huber_loss", WEFT_FORWARD(input), WEFT_FORWARD(target), options.reduction,
                    options.delta, 1);
}

/// `huber_loss` with a `delta` of `beta`, divided by `beta`, so that its linear parts have slope 1.
auto smooth_l1_loss(Operand auto&& input, Operand auto&& target,
                    const SmoothL1Options& options = {}) {
  using namespace detail;
  require_between("smooth_l1_loss", "beta", options.beta, 0, infinity());
  if (options.beta == 0)
    return l1_loss(WEFT_FORWARD(input), WEFT_FORWARD(target), {.reduction = options.reduction});
  return huber_over("smooth_l1_loss", WEFT_FORWARD(input), WEFT_FORWARD(target), options.reduction,
                    options.beta, options.beta);
}

/// -weight * (target log(input) + (1 - target) log(1 - input)), for probabilities.
auto binary_cross_entropy(Operand auto&& input, Operand auto&& target,
                          detail::OptionalOperand auto&& weight, const LossOptions& options = {}) {
  using namespace detail;
  const char* name = "binary_cross_entropy";
  require_same_shape(name, input.shape(), target.shape());
  const auto p = as_container(name, WEFT_FORWARD(input));
  const auto y = as_container(name, WEFT_FORWARD(target));
  if (!all(working(p) >= 0 && working(p) <= 1 && working(y) >= 0 && working(y) <= 1).item())
    fail(name, "inputs and targets must be between 0 and 1");
  const auto scale = weight_or_one(name, WEFT_FORWARD(weight), p.shape());
  return pointwise_loss(
      name, p, y, options.reduction, [&](const auto& chance, const auto& label, double share) {
        return apply_rule(name, BinaryCrossEntropy{}, chance, label) * (scale * share);
      });
}
WEFT_WITHOUT(binary_cross_entropy, LossOptions, 2)

/// `binary_cross_entropy` of `sigmoid(input)`, computed stably. `pos_weight` scales the term of
/// the positive class.
auto binary_cross_entropy_with_logits(Operand auto&& input, Operand auto&& target,
                                      detail::OptionalOperand auto&& weight,
                                      detail::OptionalOperand auto&& pos_weight,
                                      const LossOptions& options = {}) {
  using namespace detail;
  const char* name = "binary_cross_entropy_with_logits";
  require_same_shape(name, input.shape(), target.shape());
  const auto emphasis = weight_or_one(name, WEFT_FORWARD(pos_weight), input.shape());
  const auto scale = weight_or_one(name, WEFT_FORWARD(weight), input.shape());
  return pointwise_loss(name, WEFT_FORWARD(input), WEFT_FORWARD(target), options.reduction,
                        [&](const auto& x, const auto& y, double share) {
                          return apply_rule(name, LogisticLoss{}, x, (1 - y) * (scale * share),
                                            y * emphasis * (scale * share));
                        });
}
WEFT_WITHOUT(binary_cross_entropy_with_logits, LossOptions, 3)
WEFT_WITHOUT(binary_cross_entropy_with_logits, LossOptions, 2)

/// target * (log(target) - input), where the input holds logarithms of probabilities.
template <Operand X, Operand Y>
auto kl_div(X&& input, Y&& target, const KlDivOptions& options = {}) {
  using namespace detail;
  const bool per_item = choice_of("kl_div", "reduction", options.reduction,
                                  {"batchmean", "none", "sum", "mean"}) == 0;
  const auto x = working(as_container("kl_div", WEFT_FORWARD(input)));
  const auto y = working(as_container("kl_div", WEFT_FORWARD(target)));
  const auto reduce = [&](const auto& terms_times) {
    const Int count = !per_item ? terms_times(1).numel() : x.dim() > 0 ? x.size(0) : 1;
    return reduced_loss<CommonElement<X, Y>>("kl_div", terms_times,
                                             per_item ? "mean" : options.reduction, count);
  };
  if (options.log_target) {
    return reduce([&](double share) { return exp(y) * share * where(isneginf(y), 0, y - x); });
  }
  return reduce(
      [&](double share) { return xlogy(y * share, y) - weighted("kl_div", y * share, x); });
}

/// -weight[target] * input[target], for log-probabilities of [batch, class, ...] or [class]. The
/// mean divides by the total of those weights.
template <Operand X, Operand Y>
auto nll_loss(X&& input, Y&& target, detail::OptionalOperand auto&& weight,
              const NllOptions& options = {}) {
  using namespace detail;
  static_assert(Integer<ElementOf<Y>>, "weft: the target of nll_loss holds the numbers of classes");
  if (input.dim() == 0) fail("nll_loss", "a 0-d input has no classes");
  return class_loss<X>("nll_loss", working(as_container("nll_loss", WEFT_FORWARD(input))),
                       WEFT_FORWARD(target), WEFT_FORWARD(weight),
                       {.ignore_index = options.ignore_index, .reduction = options.reduction});
}
WEFT_WITHOUT(nll_loss, NllOptions, 2)

/// `nll_loss` of the `log_softmax` of logits. The target holds class numbers, or class
/// probabilities in the shape of the input.
template <Operand X>
auto cross_entropy(X&& input, Operand auto&& target, detail::OptionalOperand auto&& weight,
                   const CrossEntropyOptions& options = {}) {
  using namespace detail;
  if (input.dim() == 0) fail("cross_entropy", "a 0-d input has no classes");
  const Int dim = input.dim() == 1 ? 0 : 1;
  const auto logs = log_softmax(working(as_container("cross_entropy", WEFT_FORWARD(input))), dim);
  const auto labels = as_container("cross_entropy", WEFT_FORWARD(target));
  require_fresh("cross_entropy", WEFT_FORWARD(weight));
  auto loss = class_loss<X>("cross_entropy", logs, labels, weight, options);
  if (any(detached(loss) < near_certainty).item())
    loss = class_loss<X>("cross_entropy", sharpened(logs, dim), labels, weight, options);
  return loss;
}
WEFT_WITHOUT(cross_entropy, CrossEntropyOptions, 2)

}  // namespace weft::inline WEFT_TARGET
