// Products, solvers and decompositions.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/tensor.hpp"
#include "weft/ops/linalg/matmul.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
