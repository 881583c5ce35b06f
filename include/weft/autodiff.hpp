// Derivatives: Var, grad, value_and_grad and jvp.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/tensor.hpp"
#include "weft/autodiff/transforms.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
