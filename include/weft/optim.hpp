// Optimizers: SGD, Adam, AdamW and L-BFGS.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/autodiff.hpp"
#include "weft/optim/clip.hpp"
#include "weft/optim/first_order.hpp"
#include "weft/optim/lbfgs.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
