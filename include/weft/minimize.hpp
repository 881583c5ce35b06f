// Energies on meshes, Newton's method, least squares, and derivatives through their solutions.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/sparse.hpp"
#include "weft/minimize/implicit.hpp"
#include "weft/minimize/least_squares.hpp"
#include "weft/minimize/newton.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
