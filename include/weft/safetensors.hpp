// Named tensors in safetensors files. Needs nlohmann/json, so weft.hpp leaves it out.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/tensor.hpp"
#include "weft/io/safetensors.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
