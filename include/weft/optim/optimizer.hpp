// What the optimizers of first_order.hpp share: their parameters, their groups, and their state.
//
// Every check is done before anything is written. docs/models.md describes the layout of the
// state that is saved. If that changes, raise `version`, and go on reading the earlier ones.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <list>
#include <span>
#include <string>
#include <utility>

#include "weft/autodiff/tensors/var.hpp"
#include "weft/ops/pointwise/floating.hpp"
#include "weft/ops/state_dict.hpp"
#include "weft/optim/schedules.hpp"

namespace weft::detail {

/// The base of `SGD`, `Adam` and `AdamW`. `Method` supplies the `Options`, their validation, the
/// names of the state tensors of a parameter, and the update.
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
    append(parameters, settings, 0);
  }

  Optimizer(std::initializer_list<Tensor<T>> parameters, const Options& settings = {})
      : Optimizer(std::span(parameters), settings) {
    forgive_temporaries(0);
  }
  Optimizer(std::initializer_list<Var<T>> parameters, const Options& settings = {})
      : Optimizer(std::span(parameters), settings) {}

  /// An optimizer can be moved but not copied, since a copy would share its state tensors.
  Optimizer(Optimizer&&) noexcept = default;

  /// The options that a group has of its own, such as `AdamChanges`.
  using Changes = typename Method::Changes;

  /// Adds parameters whose options are the optimizer's, but for these `changes`. They come after
  /// the others in `step`.
  template <class Range>
  void add_param_group(const Range& parameters, const Changes& changes = {}) {
    const Options settings = Method::changed(options, changes);
    append(parameters, settings, std::ssize(groups_) + 1);
    groups_.push_back(settings);
  }
  void add_param_group(std::initializer_list<Tensor<T>> parameters, const Changes& changes = {}) {
    add_param_group(std::span(parameters), changes);
    forgive_temporaries(parameters_.size() - parameters.size());
  }
  void add_param_group(std::initializer_list<Var<T>> parameters, const Changes& changes = {}) {
    add_param_group(std::span(parameters), changes);
  }

  /// The options of a group, which may be changed. Those of group 0 are `options`.
  Options& param_group(std::int64_t number) {
    if (number < 0 || number > std::ssize(groups_))
      fail(Method::name, "there is no group ", number, " among ", groups_.size() + 1);
    return number == 0 ? options : *std::next(groups_.begin(), number - 1);
  }

  /// One step along `gradients`, which has a tensor for each parameter.
  template <class Range = std::initializer_list<Tensor<T>>>
  void step(const Range& gradients) {
    const double factor = checked_factor();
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
    for (Parameter& parameter : parameters_) update(parameter, *gradient++, factor);
    ++steps_;
  }

  /// One step along the `grad()` of each Var. As in PyTorch, one that no backward pass has
  /// reached since `zero_grad()` is left alone.
  void step() {
    if (leaves_.size() != parameters_.size())
      fail(Method::name, "these parameters are plain tensors, so step() needs their gradients");
    const double factor = checked_factor();
    for (std::size_t i = 0; i < leaves_.size(); ++i) {
      const HistoryHandle& history = Internals::state(leaves_[i]).history;
      if (leaf_of(leaves_[i]).reached()) {
        history.forget_rebinding();
      } else if (history.was_left_behind()) {
        fail_as_rebound(parameters_[i]);
      }
    }
    for (std::size_t i = 0; i < leaves_.size(); ++i) {
      if (leaf_of(leaves_[i]).reached()) update(parameters_[i], leaves_[i].grad(), factor);
    }
    ++steps_;
  }

  /// Clears the gradient of every parameter that is a Var.
  void zero_grad() const {
    for (const Var<T>& leaf : leaves_) leaf.zero_grad();
  }

  /// How many steps have been taken, those of a loaded state included.
  std::int64_t steps() const { return steps_; }

  /// A copy of all that the next steps depend on, except the parameters and the `schedule`.
  StateDict state_dict() const {
    StateDict all;
    all.add("version", full<Int>({}, version));
    const auto add = [&]<class X>(const std::string& name, const X& x) {
      if constexpr (Operand<X>) all.add(name, x);
      if constexpr (!Operand<X>) all.add(name, full<X>({}, x));
    };
    each_entry(steps_, options, groups_, parameters_, add);
    return all;
  }

  /// Takes such a state from a `Safetensors`, an `Npz` or a `StateDict`. If it does not fit these
  /// groups and parameters, that is an error, which changes nothing.
  void load_state_dict(const StateSource auto& source, const LoadOptions& how = {}) {
    const std::string key = how.prefix + "version";
    if (source.contains(key) && source.shape(key).empty()) {
      if (const Int found = source.template load<Int>(key).item(); found != version)
        fail("load_state_dict", "the state has version ", found, ", and this Weft reads version ",
             version);
    }
    ExpectedShapes expected{{"version", Shape{}}};
    each_entry(steps_, options, groups_, parameters_,
               [&]<class X>(const std::string& name, [[maybe_unused]] const X& x) {
                 if constexpr (Operand<X>) expected[name] = x.shape();
                 if constexpr (!Operand<X>) expected[name] = {};
               });
    compare_entries(source, expected, {.prefix = how.prefix});

    auto [steps, first, others, parameters] = std::tuple{steps_, options, groups_, parameters_};
    each_entry(steps, first, others, parameters, [&]<class X>(const std::string& name, X& x) {
      if constexpr (Operand<X>) {
        x = source.template load<G>(how.prefix + name);
      } else {
        const auto number =
            source.template load<std::conditional_t<std::integral<X>, Int, X>>(how.prefix + name)
                .item();
        if (std::integral<X> && (number < 0 || number > max_elements))
          fail("load_state_dict", how.prefix + name, " is ", number);
        x = static_cast<X>(number);
      }
    });
    Method::validate(first);
    for (const Options& each : others) Method::validate(each);
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (parameters[i].group_number != parameters_[i].group_number)
        fail("load_state_dict", "parameter ", i, " was in group ", parameters[i].group_number,
             ", and is now in group ", parameters_[i].group_number);
    }
    steps_ = steps, options = first, parameters_ = std::move(parameters);
    std::copy(others.begin(), others.end(), groups_.begin());
  }

  /// The options of the first parameters. They may be changed between steps.
  Options options;
  /// If there is one, it gives a factor on the learning rate of every group.
  optim::Schedule schedule = nullptr;

 private:
  /// For 16-bit reals, the state and a copy of the parameter are kept in `float`, so that small
  /// steps add up.
  struct Parameter {
    Tensor<T> value;
    Tensor<G> precise = {};
    std::array<Tensor<G>, Method::states.size()> state = {};
    Int steps = 0;  // the number of steps that have gone into the state
    bool was_shared = false;
    Int group_number = 0;
  };

  static constexpr Int version = 1;  // of the layout of the state

  /// Calls `visit(name, x)` for each number and tensor of the state.
  static void each_entry(auto& steps, auto& first, auto& others, auto& parameters,
                         const auto& visit) {
    visit("steps", steps);
    Int group = 0;
    const auto visit_group = [&](auto& settings) {
      const std::string prefix = text_from("param_groups.", group++, ".");
      Method::each_option(settings, [&](const char* name, auto& x) { visit(prefix + name, x); });
    };
    visit_group(first);
    for (auto& settings : others) visit_group(settings);
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const std::string prefix = text_from("state.", i, ".");
      visit(prefix + "group", parameters[i].group_number),
          visit(prefix + "step", parameters[i].steps);
      for (std::size_t k = 0; k < Method::states.size(); ++k)
        visit(prefix + Method::states[k], parameters[i].state[k]);
      if constexpr (Narrow<T>) visit(prefix + "precise", parameters[i].precise);
    }
  }

  void append(const auto& parameters, const Options& settings, Int group) {
    Method::validate(settings);
    Vector<Parameter> added;
    Vector<Var<T>> leaves;
    for (const auto& parameter : parameters) {
      if constexpr (Tracked<decltype(parameter)>) {
        if (!parameter.is_leaf())
          fail(Method::name, "a parameter must be a leaf, and this Var was computed");
        leaves.push_back(Internals::state(parameter).history ? Var<T>(parameter) : Var<T>());
        Internals::state(leaves.back()).history.forget_rebinding();
      }
      Parameter& p =
          added.emplace_back(Parameter{.value = detach(parameter), .group_number = group});
      p.was_shared = Owning<decltype(parameter)> && p.value.numel() > 0;
      for (Tensor<G>& state : p.state) state = zeros<G>(parameter.shape());
      if constexpr (Narrow<T>) p.precise = p.value.template to<G>();
      for (const Parameter& other : parameters_) {
        if (p.value.numel() > 0 && data_of(other.value) == data_of(p.value))
          fail(Method::name, "a parameter of shape ", p.value.shape(), " is in group ",
               other.group_number, " already");
      }
    }
    std::move(added.begin(), added.end(), std::back_inserter(parameters_));
    std::move(leaves.begin(), leaves.end(), std::back_inserter(leaves_));
  }

  /// A tensor that only the braces and this optimizer own was a temporary. Nobody can rebind it, so
  /// `step` must not report that.
  void forgive_temporaries(std::size_t first) {
    for (Parameter& each : std::span(parameters_).subspan(first))
      each.was_shared = each.was_shared && !is_private(*Internals::state(each.value), 2);
  }

  /// Checks all the options, and gives the schedule's factor for the next step.
  double checked_factor() const {
    Method::validate(options);
    for (const Options& each : groups_) Method::validate(each);
    const double factor = schedule ? schedule(steps_) : 1;
    if (!(factor >= 0))
      fail(Method::name, "the schedule gives ", factor, " after ", steps_, " steps");
    return factor;
  }

  void update(Parameter& p, const auto& gradient, double factor) {
    Options settings = param_group(p.group_number);
    settings.lr *= factor;
    const auto& state = p.state;
    if constexpr (Narrow<T>) {
      p.precise.copy_(unrounded(p.value, p.precise));
      Method::update(settings, p.steps, std::as_const(p.precise), gradient, state);
      p.value.copy_(p.precise);
    } else {
      Method::update(settings, p.steps, std::as_const(p.value), gradient, state);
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
  // The options of the groups after the first, which stay where they are.
  std::list<Options, Allocator<Options>> groups_;
  Int steps_ = 0;
};

}  // namespace weft::detail
