// Layers that hold their weights, and the functions that train, save and load a model made of them.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/autodiff.hpp"
#include "weft/nn.hpp"
#include "weft/modules/attention.hpp"
#include "weft/modules/convolution.hpp"
#include "weft/modules/init.hpp"
#include "weft/modules/model.hpp"
#include "weft/modules/normalization.hpp"
#include "weft/modules/recurrent.hpp"
#include "weft/modules/sequential.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
