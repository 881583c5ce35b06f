// Named tensors in NumPy's .npz files. Needs miniz, so weft.hpp leaves it out.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/tensor.hpp"
#include "weft/io/npz.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
