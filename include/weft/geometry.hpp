// Decompositions of small matrices, rotations and rigid motions, on Fixed values and under vmap.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/autodiff.hpp"
#include "weft/geometry/eigh.hpp"
#include "weft/geometry/rigid.hpp"
#include "weft/geometry/svd.hpp"
#include "weft/geometry/systems.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
