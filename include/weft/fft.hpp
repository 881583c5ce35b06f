// Fourier transforms, the short-time transform, and windows.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/tensor.hpp"
#include "weft/ops/signal/frequencies.hpp"
#include "weft/ops/signal/stft.hpp"
#include "weft/ops/signal/windows.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
