// Layers that are random while a network is trained. Otherwise dropout passes `x` through.
#pragma once

#include <cmath>
#include <concepts>
#include <utility>

#include "weft/ops/pointwise/activation.hpp"
#include "weft/ops/random/discrete.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `dropout` and its forms for whole channels.
struct DropoutOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal p = 0.5;  ///< the probability of dropping
  bool training = true;
  detail::AnyGenerator generator = {};
};

/// The options of `alpha_dropout` and `feature_alpha_dropout`.
struct AlphaDropoutOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal p = 0.5;
  bool training = false;  ///< off unless it is turned on, as in PyTorch
  detail::AnyGenerator generator = {};
};

/// The options of `rrelu`.
struct RreluOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal lower = 1.0 / 8;
  detail::AnyReal upper = 1.0 / 3;
  bool training = false;
  detail::AnyGenerator generator = {};
};

namespace detail {

/// Dropout that makes one choice for each position in the first `dims` dimensions. The alpha form
/// sets what it drops to the lower bound of `selu`, and then restores a mean of 0 and a
/// variance of 1.
template <class X, class Options>
auto dropped(const char* operation, X&& x, Int dims, const Options& options) {
  constexpr bool ordinary = std::same_as<Options, DropoutOptions>;
  using Result = ContainerFor<ElementOf<X>, X>;
  require_real<ElementOf<X>>();
  const double p = options.p;
  require_between(operation, "p", p, 0, 1);
  if (dims > x.dim()) fail(operation, "shape ", x.shape(), " has no channels");
  if (!options.training || p == 0) return convert_to<Result>(WEFT_FORWARD(x));

  Shape slices = x.shape();
  std::fill(slices.begin() + dims, slices.end(), 1);
  const Tensor<bool> drops = chosen(operation, slices, p, options.generator);
  const double depth = ordinary ? 0 : Selu().depth;
  const double scale = p == 1     ? 0
                       : ordinary ? 1 / (1 - p)
                                  : 1 / std::sqrt((depth * depth * p + 1) * (1 - p));
  return copy_as<Result>(where(drops, -depth, working(WEFT_FORWARD(x))) * scale +
                         depth * p * scale);
}

}  // namespace detail

// `name`, and `name_`, which writes the result into `x`.
#define WEFT_DROPOUT(name, Options, dims)                                                  \
  auto name(Operand auto&& x, const Options& options = {}) {                               \
    return detail::dropped(#name, WEFT_FORWARD(x), dims, options);                         \
  }                                                                                        \
  auto name(Operand auto&& x, detail::Scalar auto p, bool training = Options().training) { \
    return name(WEFT_FORWARD(x), {.p = p, .training = training});                          \
  }                                                                                        \
  void name##_(Operand auto&& x, const Options& options = {}) {                            \
    auto result = name(x, options);                                                        \
    detail::Internals::write(WEFT_FORWARD(x), #name "_", std::move(result));               \
  }

/// Zeroes each element with probability `p`, and scales the others by 1 / (1 - p).
WEFT_DROPOUT(dropout, DropoutOptions, x.dim())

/// `dropout` of whole channels of [batch, channel, ...].
WEFT_DROPOUT(feature_dropout, DropoutOptions, 2)
/// `dropout` of whole channels of [batch, channel, length] or [channel, length].
WEFT_DROPOUT(dropout1d, DropoutOptions, x.dim() == 2 ? 1 : 2)
/// `dropout` of whole channels of [batch, channel, height, width]. As in PyTorch, three dimensions
/// are also read as [batch, channel, ...].
WEFT_DROPOUT(dropout2d, DropoutOptions, 2)
/// `dropout` of whole channels of [batch, channel, depth, height, width], or of one such item.
WEFT_DROPOUT(dropout3d, DropoutOptions, x.dim() == 4 ? 1 : 2)

/// The dropout for `selu` networks, which keeps a mean of 0 and a variance of 1.
WEFT_DROPOUT(alpha_dropout, AlphaDropoutOptions, x.dim())
/// `alpha_dropout` of whole channels of [batch, channel, ...].
WEFT_DROPOUT(feature_alpha_dropout, AlphaDropoutOptions, 2)

#undef WEFT_DROPOUT

/// `leaky_relu` with slopes that are drawn from [lower, upper) in training. Otherwise the slope is
/// the middle of that interval.
template <Operand X>
auto rrelu(X&& x, const RreluOptions& options = {}) {
  using namespace detail;
  using T = RealOf<ElementOf<X>>;
  if (!(options.lower <= options.upper))
    fail("rrelu", "lower ", options.lower.value, " is above upper ", options.upper.value);
  const Tensor<T> slopes = options.training
                               ? uniform_real<T>(options.lower, options.upper, x.shape(),
                                                 {.generator = options.generator})
                               : full<T>({}, (options.lower + options.upper) / 2);
  return eval(apply_rule("rrelu", Prelu{}, WEFT_FORWARD(x), slopes));
}

/// Writes `rrelu(x)` into `x`.
void rrelu_(Operand auto&& x, const RreluOptions& options = {}) {
  auto result = rrelu(x, options);
  detail::Internals::write(WEFT_FORWARD(x), "rrelu_", std::move(result));
}

}  // namespace weft::inline WEFT_TARGET
