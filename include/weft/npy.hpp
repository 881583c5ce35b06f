// NumPy's .npy files.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/tensor.hpp"
#include "weft/io/npy.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
