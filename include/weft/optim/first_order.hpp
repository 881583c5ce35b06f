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
// holds the parameters and their state, and does every check before it writes any of them. A
// method, such as `AdamMethod`, holds only the formulas.
#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>

#include "weft/autodiff/tensors/var.hpp"
#include "weft/ops/pointwise/floating.hpp"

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

}  // namespace optim

namespace detail {

inline void require_at_least_zero(const char* operation, const char* name, double value) {
  if (!(value >= 0)) fail(operation, name, " must be at least 0");
}

/// What all these optimizers share. `Method` supplies the `Options`, their validation, the number
/// of state tensors for each parameter, and the update.
template <class T, class Method>
class Optimizer {
  using G = Working<T>;

 public:
  /// The optimizer's struct of options, such as `AdamOptions`.
  using Options = typename Method::Options;

  /// The parameters are Tensors or leaf Vars, in braces or a range. Their elements are
  /// updated in place.
  template <class Range>
  explicit Optimizer(const Range& parameters, const Options& settings = {}) : options(settings) {
    Method::validate(options);
    for (const auto& parameter : parameters) {
      if constexpr (Tracked<decltype(parameter)>) {
        if (!parameter.is_leaf())
          fail(Method::name, "a parameter must be a leaf, and this Var was computed");
        leaves_.push_back(Internals::state(parameter).history ? Var<T>(parameter) : Var<T>());
        Internals::state(leaves_.back()).history.forget_rebinding();
      }
      Parameter& added = parameters_.emplace_back(Parameter{detach(parameter)});
      added.was_shared = Owning<decltype(parameter)> && added.value.numel() > 0;
      for (Tensor<G>& state : added.state) state = zeros<G>(parameter.shape());
      if constexpr (Narrow<T>) added.precise = added.value.template to<G>();
    }
  }

  Optimizer(std::initializer_list<Tensor<T>> parameters, const Options& settings = {})
      : Optimizer(std::span(parameters), settings) {
    // A tensor that only the braces and this optimizer own was a temporary. Nobody can rebind it,
    // so `step` must not report that.
    for (Parameter& each : parameters_)
      each.was_shared = each.was_shared && !is_private(*Internals::state(each.value), 2);
  }
  Optimizer(std::initializer_list<Var<T>> parameters, const Options& settings = {})
      : Optimizer(std::span(parameters), settings) {}

  /// An optimizer can be moved but not copied, since a copy would share its state tensors.
  Optimizer(Optimizer&&) noexcept = default;

  /// One step along `gradients`, which has a tensor for each parameter.
  template <class Range = std::initializer_list<Tensor<T>>>
  void step(const Range& gradients) {
    Method::validate(options);
    if (std::size(gradients) != parameters_.size()) {
      fail(Method::name, std::size(gradients), " gradients were given for ", parameters_.size(),
           " parameters");
    }
    auto gradient = std::begin(gradients);
    for (const Parameter& parameter : parameters_) {
      const Shape& shape = (gradient++)->shape();
      if (shape != parameter.value.shape()) {
        fail(Method::name, "a gradient has shape ", shape, ", and its parameter ",
             parameter.value.shape());
      }
      if (parameter.was_shared && Internals::is_private(parameter.value))
        fail_as_rebound(parameter);
    }
    gradient = std::begin(gradients);
    for (Parameter& parameter : parameters_) update(parameter, *gradient++);
  }

  /// One step along the `grad()` of each Var. As in PyTorch, one that no backward pass has
  /// reached since `zero_grad()` is left alone.
  void step() {
    if (leaves_.size() != parameters_.size())
      fail(Method::name, "these parameters are plain tensors, so step() needs their gradients");
    Method::validate(options);
    for (std::size_t i = 0; i < leaves_.size(); ++i) {
      const HistoryHandle& history = Internals::state(leaves_[i]).history;
      if (leaf_of(leaves_[i]).reached()) {
        history.forget_rebinding();
      } else if (history.was_left_behind()) {
        fail_as_rebound(parameters_[i]);
      }
    }
    for (std::size_t i = 0; i < leaves_.size(); ++i) {
      if (leaf_of(leaves_[i]).reached()) update(parameters_[i], leaves_[i].grad());
    }
  }

  /// Clears the gradient of every parameter that is a Var.
  void zero_grad() const {
    for (const Var<T>& leaf : leaves_) leaf.zero_grad();
  }

  /// The options may be changed between steps, for example to schedule the learning rate.
  Options options;

 private:
  /// For 16-bit reals, the state and a copy of the parameter are kept in `float`, so that small
  /// steps add up.
  struct Parameter {
    Tensor<T> value;
    Tensor<G> precise = {};
    std::array<Tensor<G>, Method::states> state = {};
    Int steps = 0;  // the number of steps that have gone into the state
    bool was_shared = false;
  };

  void update(Parameter& p, const auto& gradient) const {
    const auto& state = p.state;
    if constexpr (Narrow<T>) {
      p.precise.copy_(unrounded(p.value, p.precise));
      Method::update(options, p.steps, std::as_const(p.precise), gradient, state);
      p.value.copy_(p.precise);
    } else {
      Method::update(options, p.steps, std::as_const(p.value), gradient, state);
    }
  }

  [[noreturn]] void fail_as_rebound(const Parameter& parameter) const {
    fail(Method::name, "parameter ", &parameter - parameters_.data(), ", of shape ",
         parameter.value.shape(),
         ", was rebound by an assignment, so the model would not see this step; write its elements "
         "with detach(w).copy_(values), or make the optimizer afterwards");
  }

  Vector<Parameter> parameters_;
  Vector<Var<T>> leaves_;
};

/// `gradient + decay * p`. Without decay, an infinite parameter must not give NaN.
struct Decayed : Composed<> {
  auto on_numbers(auto gradient, auto p) const {
    return decay == 0 ? gradient : gradient + decay * p;
  }

  double decay;
};

struct SgdMethod {
  using Options = optim::SGDOptions;
  static constexpr const char* name = "SGD";
  static constexpr std::size_t states = 1;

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
  static constexpr const char* name = Decoupled ? "AdamW" : "Adam";
  static constexpr std::size_t states = 2;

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
