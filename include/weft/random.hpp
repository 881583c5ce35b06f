// Random numbers and dropout.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/tensor.hpp"
#include "weft/ops/random/discrete.hpp"
#include "weft/ops/random/dropout.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
