// Derivatives: Var, grad, value_and_grad and jvp.
#pragma once

// clang-format off
#include "weft/core/macros_suspend.hpp"
#include "weft/tensor.hpp"
#include "weft/autodiff/transforms.hpp"
#include "weft/core/macros_restore.hpp"
// clang-format on
