// Products, solvers and decompositions.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/tensor.hpp"
#include "weft/ops/linalg/cholesky.hpp"
#include "weft/ops/linalg/covariance.hpp"
#include "weft/ops/linalg/determinant.hpp"
#include "weft/ops/linalg/eig.hpp"
#include "weft/ops/linalg/einsum.hpp"
#include "weft/ops/linalg/least_squares.hpp"
#include "weft/ops/linalg/matmul.hpp"
#include "weft/ops/linalg/matrix_exp.hpp"
#include "weft/ops/linalg/matrix_norm.hpp"
#include "weft/ops/linalg/multi_dot.hpp"
#include "weft/ops/linalg/polar.hpp"
#include "weft/ops/linalg/products.hpp"
#include "weft/ops/linalg/reporting.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
