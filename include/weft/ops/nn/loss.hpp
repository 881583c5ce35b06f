// Losses. Each gives the mean of its terms, or their sum, or the terms themselves.
#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>
#include <utility>

#include "weft/ops/index/gather.hpp"
#include "weft/ops/nn/arguments.hpp"
#include "weft/ops/pointwise/activation.hpp"
#include "weft/ops/reduce/softmax.hpp"

namespace weft::inline WEFT_TARGET {

struct LossOptions {
  detail::NamedOnly named_only = {};
  std::string_view reduction = "mean";  ///< or "sum", or "none"
};

struct HuberOptions {
  detail::NamedOnly named_only = {};
  std::string_view reduction = "mean";
  detail::AnyReal delta = 1;  ///< the distance at which the parabola becomes a line
};

struct SmoothL1Options {
  detail::NamedOnly named_only = {};
  std::string_view reduction = "mean";
  detail::AnyReal beta = 1;  ///< the same
};

struct KlDivOptions {
  detail::NamedOnly named_only = {};
  std::string_view reduction = "mean";  ///< also "batchmean": the sum over the size of dimension 0
  bool log_target = false;
};

struct NllOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger ignore_index = -100;  ///< a class whose samples do not count
  std::string_view reduction = "mean";
};

struct CrossEntropyOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger ignore_index = -100;
  std::string_view reduction = "mean";
  detail::AnyReal label_smoothing = 0;  ///< the share of the target that is spread over all classes
};

namespace detail {

/// The `terms`, their sum, or that over `total_weight`, in the precision of `X`.
template <class X, class Terms>
auto reduced_loss(const char* operation, const Terms& terms, std::string_view reduction,
                  const auto& total_weight) {
  using C = ContainerFor<ElementOf<Terms>, Terms, decltype(total_weight)>;
  const int mode = choice_of(operation, "reduction", reduction, {"none", "sum", "mean"});
  C loss = converted<C>(mode == 0 ? computed(terms)
                                  : sum_over(terms, {operation, terms.shape(), {}, false}));
  if (mode == 2) loss = loss / total_weight;
  return rounded_like<X>(std::move(loss));
}

/// The loss whose terms are `f(input, target)`.
template <class X, class Y>
auto pointwise_loss(const char* operation, X&& input, Y&& target, std::string_view reduction,
                    const auto& f) {
  const auto terms = f(working(held(operation, WEFT_FORWARD(input))),
                       working(held(operation, WEFT_FORWARD(target))));
  return reduced_loss<CommonElement<X, Y>>(operation, terms, reduction, terms.numel());
}

/// Each term is d^2 / 2 up to a distance of `knee`, and then goes on along its tangent.
struct Huber : Composed<> {
  auto on_numbers(auto difference) const {
    const auto within = clamp(difference, -knee, knee);
    return within * (difference - 0.5 * within);
  }

  double knee;
};

/// log(p), but at least -100, as in PyTorch, so that a certain mistake costs a finite amount.
struct BoundedLog : RealRule {
  template <class R>
  static R value(R p) {
    return simd::maximum(simd::log(p), R(-100));
  }
  static constexpr auto slope(auto p, auto /*y*/) { return 1 / clamp_min(p, 1e-12); }
};

template <class W>
auto weight_or_one([[maybe_unused]] const char* operation, [[maybe_unused]] W&& weight,
                   [[maybe_unused]] const Shape& shape) {
  if constexpr (Absent<W>) {
    return 1;
  } else {
    expanded(operation, Layout::dense(operation, weight.shape()), shape);
    return working(held(operation, WEFT_FORWARD(weight)));
  }
}

inline void require_same_shape(const char* operation, const Shape& input, const Shape& target) {
  if (input != target)
    fail(operation, "a target of shape ", target, " does not fit an input of shape ", input);
}

/// The negative log-likelihood of classes, or of their probabilities. `X` is the type of the user's
/// input.
template <class X, class Y, class W>
auto class_loss(const char* operation, const auto& logs, Y&& target, W&& weight,
                const CrossEntropyOptions& options) {
  const Int dim = logs.dim() == 1 ? 0 : 1;
  const Int classes = logs.size(dim);
  const double smoothing = options.label_smoothing;
  const double spread = smoothing / static_cast<double>(classes);
  require_between(operation, "label_smoothing", smoothing, 0, 1);
  const auto weights = computed(parameter(operation, "weight", WEFT_FORWARD(weight), classes,
                                          channel_column(classes, logs.dim() - dim - 1), 1));
  if constexpr (kind_of<ElementOf<Y>> == Kind::real) {
    require_same_shape(operation, logs.shape(), target.shape());
    const auto terms =
        -sum(logs * (working(WEFT_FORWARD(target)) * (1 - smoothing) + spread) * weights, dim);
    return reduced_loss<X>(operation, terms, options.reduction, terms.numel());
  } else {
    auto labels = index_values(operation, WEFT_FORWARD(target));
    if (labels.shape() != splice(logs.shape(), {dim, dim + 1}, {})) {
      fail(operation, "classes of shape ", labels.shape(), " do not fit an input of shape ",
           logs.shape());
    }
    auto counted = eval(labels != options.ignore_index.value);
    labels = where(counted, labels, 0);
    for (const Int label : labels) {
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
    auto terms = eval(where(counted, -picked * own, 0));
    if (smoothing > 0)
      terms = (1 - smoothing) * terms - where(counted, spread * sum(logs * weights, dim), 0);
    return reduced_loss<X>(operation, terms, options.reduction, sum(own));
  }
}

}  // namespace detail

/// (input - target)^2.
auto mse_loss(Operand auto&& input, Operand auto&& target, const LossOptions& options = {}) {
  return detail::pointwise_loss("mse_loss", WEFT_FORWARD(input), WEFT_FORWARD(target),
                                options.reduction,
                                [](const auto& x, const auto& y) { return square(x - y); });
}

/// |input - target|.
auto l1_loss(Operand auto&& input, Operand auto&& target, const LossOptions& options = {}) {
  return detail::pointwise_loss("l1_loss", WEFT_FORWARD(input), WEFT_FORWARD(target),
                                options.reduction,
                                [](const auto& x, const auto& y) { return abs(x - y); });
}

/// Half the squared difference up to `delta`, and linear beyond.
auto huber_loss(Operand auto&& input, Operand auto&& target, const HuberOptions& options = {}) {
  using namespace detail;
  if (!(options.delta > 0)) fail("huber_loss", "delta ", options.delta.value, " is not positive");
  return pointwise_loss("huber_loss", WEFT_FORWARD(input), WEFT_FORWARD(target), options.reduction,
                        [&](const auto& x, const auto& y) {
                          return apply_rule("huber_loss", Huber{{}, options.delta}, x - y);
                        });
}

/// `huber_loss` over `beta`, whose lines thus have slope 1.
auto smooth_l1_loss(Operand auto&& input, Operand auto&& target,
                    const SmoothL1Options& options = {}) {
  using namespace detail;
  require_between("smooth_l1_loss", "beta", options.beta, 0, infinity());
  if (options.beta == 0)
    return l1_loss(WEFT_FORWARD(input), WEFT_FORWARD(target), {.reduction = options.reduction});
  return pointwise_loss("smooth_l1_loss", WEFT_FORWARD(input), WEFT_FORWARD(target),
                        options.reduction, [&](const auto& x, const auto& y) {
                          return apply_rule("smooth_l1_loss", Huber{{}, options.beta}, x - y) /
                                 options.beta.value;
                        });
}

/// -weight * (target log(input) + (1 - target) log(1 - input)), for probabilities.
auto binary_cross_entropy(Operand auto&& input, Operand auto&& target,
                          detail::OptionalOperand auto&& weight, const LossOptions& options = {}) {
  using namespace detail;
  const char* name = "binary_cross_entropy";
  require_same_shape(name, input.shape(), target.shape());
  return pointwise_loss(name, WEFT_FORWARD(input), WEFT_FORWARD(target), options.reduction,
                        [&](const auto& p, const auto& y) {
                          if (!all(p >= 0 && p <= 1 && y >= 0 && y <= 1).item())
                            fail(name, "inputs and targets must be between 0 and 1");
                          return ((y - 1) * apply_rule(name, BoundedLog{}, 1 - p) -
                                  y * apply_rule(name, BoundedLog{}, p)) *
                                 weight_or_one(name, WEFT_FORWARD(weight), p.shape());
                        });
}
WEFT_WITHOUT(binary_cross_entropy, LossOptions, 2)

/// The same for the logits of those probabilities. `pos_weight` scales the first of the two terms.
auto binary_cross_entropy_with_logits(Operand auto&& input, Operand auto&& target,
                                      detail::OptionalOperand auto&& weight,
                                      detail::OptionalOperand auto&& pos_weight,
                                      const LossOptions& options = {}) {
  using namespace detail;
  const char* name = "binary_cross_entropy_with_logits";
  require_same_shape(name, input.shape(), target.shape());
  return pointwise_loss(name, WEFT_FORWARD(input), WEFT_FORWARD(target), options.reduction,
                        [&](const auto& x, const auto& y) {
                          const auto emphasis =
                              1 +
                              (weight_or_one(name, WEFT_FORWARD(pos_weight), x.shape()) - 1) * y;
                          return ((1 - y) * x - emphasis * log_sigmoid(x)) *
                                 weight_or_one(name, WEFT_FORWARD(weight), x.shape());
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
  const auto x = working(held("kl_div", WEFT_FORWARD(input)));
  const auto y = working(held("kl_div", WEFT_FORWARD(target)));
  const auto reduce = [&](const auto& terms) {
    const Int count = !per_item ? terms.numel() : x.dim() > 0 ? x.size(0) : 1;
    return reduced_loss<CommonElement<X, Y>>("kl_div", terms, per_item ? "mean" : options.reduction,
                                             count);
  };
  return options.log_target ? reduce(exp(y) * (y - x)) : reduce(xlogy(y, y) - y * x);
}

/// -weight[target] * input[target], for log-probabilities of [batch, class, ...] or [class]. The
/// mean is over the total of those weights.
template <Operand X, Operand Y>
auto nll_loss(X&& input, Y&& target, detail::OptionalOperand auto&& weight,
              const NllOptions& options = {}) {
  using namespace detail;
  static_assert(Integer<ElementOf<Y>>, "weft: the target of nll_loss holds the numbers of classes");
  if (input.dim() == 0) fail("nll_loss", "a 0-d input has no classes");
  return class_loss<X>("nll_loss", working(held("nll_loss", WEFT_FORWARD(input))),
                       WEFT_FORWARD(target), WEFT_FORWARD(weight),
                       {.ignore_index = options.ignore_index, .reduction = options.reduction});
}
WEFT_WITHOUT(nll_loss, NllOptions, 2)

/// `nll_loss` of the `log_softmax` of logits. The target may also hold probabilities, in their
/// shape.
template <Operand X>
auto cross_entropy(X&& input, Operand auto&& target, detail::OptionalOperand auto&& weight,
                   const CrossEntropyOptions& options = {}) {
  using namespace detail;
  if (input.dim() == 0) fail("cross_entropy", "a 0-d input has no classes");
  const auto logits = working(held("cross_entropy", WEFT_FORWARD(input)));
  return class_loss<X>("cross_entropy", log_softmax(logits, logits.dim() == 1 ? 0 : 1),
                       WEFT_FORWARD(target), WEFT_FORWARD(weight), options);
}
WEFT_WITHOUT(cross_entropy, CrossEntropyOptions, 2)

}  // namespace weft::inline WEFT_TARGET
