// The layers and losses of neural networks.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/random.hpp"
#include "weft/ops/nn/attention.hpp"
#include "weft/ops/nn/convolution.hpp"
#include "weft/ops/nn/ctc.hpp"
#include "weft/ops/nn/embedding.hpp"
#include "weft/ops/nn/grid_sample.hpp"
#include "weft/ops/nn/interpolate.hpp"
#include "weft/ops/nn/likelihood_loss.hpp"
#include "weft/ops/nn/normalization.hpp"
#include "weft/ops/nn/packed_convolution.hpp"
#include "weft/ops/nn/patches.hpp"
#include "weft/ops/nn/recurrent.hpp"
#include "weft/ops/nn/similarity_loss.hpp"
#include "weft/ops/nn/unpooling.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
