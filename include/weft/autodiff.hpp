// Derivatives: Var, Dual, and the transforms from grad to vmap.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/tensor.hpp"
#include "weft/autodiff/transforms/custom_vjp.hpp"
#include "weft/autodiff/tensors/dot.hpp"
#include "weft/autodiff/transforms/gradcheck.hpp"
#include "weft/autodiff/transforms/blockwise.hpp"
#include "weft/autodiff/transforms/hessian.hpp"
#include "weft/autodiff/transforms/rollout.hpp"
#include "weft/autodiff/vmap/vmap.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
