// Pointwise kernels without their types, for the driver that all of Weft's statements share.
#pragma once

#include <concepts>
#include <span>
#include <string_view>

#include "weft/onnx/core/call.hpp"

namespace weft::detail::runtime {

/// A kernel whose `formula` is its `Coefficients`.
struct Loop {
  explicit operator bool() const { return run != nullptr; }

  void (*run)(const void* coefficients, const Stream* streams, Int rows, Int packs) = nullptr;
  Int lanes = 0;
};

/// A lambda of packs, which may take the coefficients first.
template <class F>
struct WithCoefficients {
  template <class... X>
  WEFT_INLINE auto operator()(const X&... x) const {
    if constexpr (std::invocable<F, Coefficients, X...>) {
      return F()(coefficients, x...);
    } else {
      return F()(x...);
    }
  }

  Coefficients coefficients;
};

/// The loop that gives `Y`s by the lambda `F`, from inputs of the types `X`.
template <class F, class Y, class... X>
constexpr Loop loop_of() {
  using Formula = detail::Call<Map<WithCoefficients<F>, Y>, Y, Input<X>...>;
  const auto run = [](const void* coefficients, const Stream* streams, Int rows, Int packs) {
    const Formula formula{{{}, {*static_cast<const Coefficients*>(coefficients)}}, {}};
    pointwise_loop<Formula>(&formula, streams, rows, packs);
  };
  return {run, lanes_for<Formula, Y>};
}

/// An attribute that gives a coefficient.
struct Setting {
  std::string_view name = {};
  double otherwise = 0;
};

/// The loops of an operator whose inputs all have one type. Other types are converted to one of
/// these.
struct Pointwise {
  Coefficients coefficients_of(const Node& node) const {
    return {alpha.name.empty() ? 0 : node.real(alpha.name, alpha.otherwise),
            beta.name.empty() ? 0 : node.real(beta.name, beta.otherwise)};
  }

  Int arity = 0;
  bool gives_mask = false;
  bool divides = false;  // so that an integer divisor of 0 is an error
  Loop floats = {};
  Loop doubles = {};
  Loop integers = {};
  Loop naturals = {};  // for uint64, where it differs from int64
  Loop masks = {};
  Setting alpha = {};
  Setting beta = {};
};

/// The most tensors that one loop reads.
inline constexpr Int most_loop_inputs = 12;

/// Writes the `result`, to which the `inputs` broadcast. A kernel with no formula gets the
/// `coefficients`.
void run_loop(const Kernel& kernel, Coefficients coefficients, std::span<const Value> inputs,
              const Value& result, Jobs jobs);

/// Room for the result of a loop, laid out as its inputs are. It is one of those, if that is
/// private and fits.
Value result_for(Type type, std::span<const Value> inputs);

/// The loop that converts one type to another, if there is a direct one.
Loop conversion(Type from, Type to);

}  // namespace weft::detail::runtime
