// Containers, views, pointwise math and reductions.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/expr/borrow.hpp"
#include "weft/io/print.hpp"
#include "weft/ops/create.hpp"
#include "weft/ops/fixed/linalg.hpp"
#include "weft/ops/pointwise/arithmetic.hpp"
#include "weft/ops/pointwise/cmath.hpp"
#include "weft/ops/pointwise/compare.hpp"
#include "weft/ops/pointwise/exponential.hpp"
#include "weft/ops/pointwise/floating.hpp"
#include "weft/ops/pointwise/map.hpp"
#include "weft/ops/pointwise/select.hpp"
#include "weft/ops/pointwise/special.hpp"
#include "weft/ops/pointwise/trigonometric.hpp"
#include "weft/ops/reduce/extremum.hpp"
#include "weft/ops/reduce/sum.hpp"
#include "weft/ops/shape/axes.hpp"
#include "weft/ops/shape/parts.hpp"
#include "weft/ops/shape/reshape.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
