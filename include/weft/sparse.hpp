// Sparse matrices, their products, and direct and iterative solvers.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/autodiff.hpp"
#include "weft/sparse/cg.hpp"
#include "weft/sparse/solve.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
