// Containers, views, pointwise math, reductions and indexing.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/core/arena.hpp"
#include "weft/expr/borrow.hpp"
#include "weft/io/print.hpp"
#include "weft/ops/elsewhere.hpp"
#include "weft/ops/fixed/solve.hpp"
#include "weft/ops/index/subscript.hpp"
#include "weft/ops/lifetimes.hpp"
#include "weft/ops/pointwise/activation.hpp"
#include "weft/ops/pointwise/complex_functions.hpp"
#include "weft/ops/pointwise/division.hpp"
#include "weft/ops/pointwise/quantize.hpp"
#include "weft/ops/reduce/norm.hpp"
#include "weft/ops/reduce/quantile.hpp"
#include "weft/ops/reduce/running.hpp"
#include "weft/ops/reduce/search.hpp"
#include "weft/ops/shape/rearrange.hpp"
#include "weft/ops/shape/triangle.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
