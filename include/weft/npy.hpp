// NumPy's .npy files.
#pragma once

// clang-format off
#include "weft/core/macros_suspend.hpp"
#include "weft/tensor.hpp"
#include "weft/io/npy.hpp"
#include "weft/core/macros_restore.hpp"
// clang-format on
