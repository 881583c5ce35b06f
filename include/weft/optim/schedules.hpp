// Schedules of the learning rate. Each is a function of the number of steps that have been taken,
// so it has no state of its own to save.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numbers>
#include <utility>

#include "weft/core/error.hpp"

namespace weft::inline WEFT_TARGET {
namespace optim {

/// The factor on the learning rate of a step, given how many came before it.
using Schedule = std::function<double(std::int64_t)>;

/// Multiplies by `gamma` after every `step_size` steps, as PyTorch's `StepLR` does.
inline Schedule step_schedule(std::int64_t step_size, double gamma = 0.1) {
  if (step_size < 1 || !(gamma >= 0))
    detail::fail("step_schedule", "step_size must be at least 1, and gamma at least 0");
  return [=](std::int64_t step) {
    const std::int64_t drops = step / step_size;
    return std::pow(gamma, static_cast<double>(drops));
  };
}

/// Falls from 1 to `last` along half a wave of a cosine, and stays there after so many `steps`.
inline Schedule cosine_schedule(std::int64_t steps, double last = 0) {
  if (steps < 1 || !(last >= 0))
    detail::fail("cosine_schedule", "steps must be at least 1, and last at least 0");
  return [=](std::int64_t step) {
    const double share = static_cast<double>(std::min(step, steps)) / static_cast<double>(steps);
    return last + (1 - last) * (1 + std::cos(std::numbers::pi * share)) / 2;
  };
}

/// Rises evenly to 1 over the first `steps`. After those, the schedule `then` starts, if there is
/// one.
inline Schedule warmup_schedule(std::int64_t steps, Schedule then = nullptr) {
  if (steps < 0) detail::fail("warmup_schedule", "steps must be at least 0");
  return [steps, then = std::move(then)](std::int64_t step) {
    if (step < steps) return static_cast<double>(step + 1) / static_cast<double>(steps);
    return then ? then(step - steps) : 1;
  };
}

}  // namespace optim
}  // namespace weft::inline WEFT_TARGET
