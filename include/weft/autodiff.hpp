// Derivatives: Var, Dual, and the transforms from grad to vmap.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/tensor.hpp"
#include "weft/autodiff/custom_vjp.hpp"
#include "weft/autodiff/dot.hpp"
#include "weft/autodiff/gradcheck.hpp"
#include "weft/autodiff/jacobian.hpp"
#include "weft/autodiff/rollout.hpp"
#include "weft/autodiff/vmap.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
