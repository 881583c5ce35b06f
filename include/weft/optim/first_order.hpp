// Optimizers that take one step for each gradient, with PyTorch's formulas and defaults.
//
//     Var<float> w(weights);
//     optim::Adam adam({w}, {.lr = 1e-2});
//     Var loss = sum(square(w * x - y));
//     loss.backward();
//     adam.step();       // writes the elements that `w` and `weights` share
//     adam.zero_grad();
//
// With plain tensors as the parameters, the caller passes their gradients to `step`. `Optimizer`
// holds the parameters and their state. A method, such as `AdamMethod`, holds only the formulas.
#pragma once

#include <array>
#include <cmath>
#include <initializer_list>
#include <optional>

#include "weft/optim/optimizer.hpp"

namespace weft::inline WEFT_TARGET {
namespace optim {

/// The options of `SGD`.
struct SGDOptions {
  detail::NamedOnly named_only = {};
  double lr = 1e-3;
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;
};

/// The options of `Adam`.
struct AdamOptions {
  detail::NamedOnly named_only = {};
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
};

/// The options of `AdamW`.
struct AdamWOptions {
  detail::NamedOnly named_only = {};
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 1e-2;
};

/// The options in which a group of parameters differs from its `SGD`.
struct SGDChanges {
  detail::NamedOnly named_only = {};
  std::optional<double> lr = none;
  std::optional<double> momentum = none;
  std::optional<double> dampening = none;
  std::optional<double> weight_decay = none;
  std::optional<bool> nesterov = none;
};

/// The options in which a group of parameters differs from its `Adam` or `AdamW`.
struct AdamChanges {
  detail::NamedOnly named_only = {};
  std::optional<double> lr = none;
  detail::Reals betas = {};
  std::optional<double> eps = none;
  std::optional<double> weight_decay = none;
};

}  // namespace optim

namespace detail {

inline void require_at_least_zero(const char* operation, const char* name, double value) {
  if (!(value >= 0)) fail(operation, name, " must be at least 0");
}

/// `gradient + decay * p`. Without decay, an infinite parameter must not give NaN.
struct Decayed : Composed<> {
  auto on_numbers(auto gradient, auto p) const {
    return decay == 0 ? gradient : gradient + decay * p;
  }

  double decay;
};

struct SgdMethod {
  using Options = optim::SGDOptions;
  using Changes = optim::SGDChanges;
  static constexpr const char* name = "SGD";
  static constexpr std::array states = {"momentum_buffer"};

  static void each_option(auto& o, const auto& visit) {
    visit("lr", o.lr), visit("momentum", o.momentum), visit("dampening", o.dampening);
    visit("weight_decay", o.weight_decay), visit("nesterov", o.nesterov);
  }

  static Options changed(const Options& o, const Changes& c) {
    return {.lr = c.lr.value_or(o.lr),
            .momentum = c.momentum.value_or(o.momentum),
            .dampening = c.dampening.value_or(o.dampening),
            .weight_decay = c.weight_decay.value_or(o.weight_decay),
            .nesterov = c.nesterov.value_or(o.nesterov)};
  }

  static void validate(const Options& o) {
    require_at_least_zero(name, "lr", o.lr);
    require_at_least_zero(name, "momentum", o.momentum);
    require_at_least_zero(name, "weight_decay", o.weight_decay);
    if (o.nesterov && (o.momentum == 0 || o.dampening != 0))
      fail(name, "nesterov needs momentum, and no dampening");
  }

  static void update(const Options& o, Int& steps, const auto& p, const auto& gradient,
                     const auto& state) {
    const auto g = [&] { return apply_rule(name, Decayed{{}, o.weight_decay}, gradient, p); };
    if (o.momentum == 0) {
      p -= o.lr * g();
      return;
    }
    const auto& [velocity] = state;
    velocity.copy_(o.momentum * velocity + (++steps == 1 ? 1 : 1 - o.dampening) * g());
    if (o.nesterov) {
      p -= o.lr * (g() + o.momentum * velocity);
    } else {
      p -= o.lr * velocity;
    }
  }
};

template <class Settings, bool Decoupled>
struct AdamMethod {
  using Options = Settings;
  using Changes = optim::AdamChanges;
  static constexpr const char* name = Decoupled ? "AdamW" : "Adam";
  static constexpr std::array states = {"exp_avg", "exp_avg_sq_root"};

  static void each_option(auto& o, const auto& visit) {
    visit("lr", o.lr), visit("beta1", o.betas[0]), visit("beta2", o.betas[1]), visit("eps", o.eps);
    visit(Decoupled ? "decoupled_weight_decay" : "weight_decay", o.weight_decay);
  }

  static Options changed(const Options& o, const Changes& c) {
    if (c.betas.count != 0 && c.betas.count != 2)
      fail(name, "there are 2 betas, not ", c.betas.count);
    return {
        .lr = c.lr.value_or(o.lr),
        .betas = c.betas.count == 0 ? o.betas : std::array{c.betas.values[0], c.betas.values[1]},
        .eps = c.eps.value_or(o.eps),
        .weight_decay = c.weight_decay.value_or(o.weight_decay)};
  }

  static void validate(const Options& o) {
    require_at_least_zero(name, "lr", o.lr);
    require_at_least_zero(name, "eps", o.eps);
    require_at_least_zero(name, "weight_decay", o.weight_decay);
    for (const double beta : o.betas) {
      if (!(beta >= 0 && beta < 1)) fail(name, "betas must be at least 0 and below 1");
    }
  }

  static void update(const Options& o, Int& steps, const auto& p, const auto& gradient,
                     const auto& state) {
    const auto g = [&] {
      return apply_rule(name, Decayed{{}, Decoupled ? 0 : o.weight_decay}, gradient, p);
    };
    static_assert(!Complex<ElementOf<decltype(p)>>,
                  "weft: Adam takes real parameters; keep the two parts in tensors of their own");
    // The second moment is kept as its root, which is in range whenever the gradients are.
    const auto& [first, root] = state;
    const auto step = static_cast<double>(++steps);
    const auto [beta1, beta2] = o.betas;
    first.copy_(beta1 * first + (1 - beta1) * g());
    root.copy_(hypot(std::sqrt(beta2) * root, std::sqrt(1 - beta2) * g()));
    const double first_bias = 1 - std::pow(beta1, step);
    const double root_bias = std::sqrt(1 - std::pow(beta2, step));
    p.copy_((Decoupled ? 1 - o.lr * o.weight_decay : 1) * p -
            o.lr * root_bias / first_bias * (first / (root + o.eps * root_bias)));
  }
};

}  // namespace detail

namespace optim {

#define WEFT_OPTIMIZER(Name, ...)                                                          \
  template <class T>                                                                       \
  class Name : public detail::Optimizer<T, __VA_ARGS__> {                                  \
   public:                                                                                 \
    using Name::Optimizer::Optimizer;                                                      \
  };                                                                                       \
  template <Operand X>                                                                     \
  Name(std::initializer_list<X>, const Name##Options& = {}) -> Name<detail::ElementOf<X>>; \
  template <class Range>                                                                   \
  Name(const Range&, const Name##Options& = {})                                            \
      -> Name<detail::ElementOf<typename Range::value_type>>;

/// Stochastic gradient descent, with optional momentum: `optim::SGD sgd({w, b}, {.lr = 0.1})`.
WEFT_OPTIMIZER(SGD, detail::SgdMethod)
/// Adam. Its weight decay is added to the gradient.
WEFT_OPTIMIZER(Adam, detail::AdamMethod<AdamOptions, false>)
/// Adam with a weight decay that shrinks the parameters directly.
WEFT_OPTIMIZER(AdamW, detail::AdamMethod<AdamWOptions, true>)

#undef WEFT_OPTIMIZER

}  // namespace optim
}  // namespace weft::inline WEFT_TARGET
