// The operators that reduce, sort, pool or resample.
// This is one of the four files of weft::onnx, whose sources share most of their instantiations.

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/onnx/ops/boxes.cpp"
#include "weft/onnx/ops/creation.cpp"
#include "weft/onnx/ops/normalization.cpp"
#include "weft/onnx/ops/order.cpp"
#include "weft/onnx/ops/pooling.cpp"
#include "weft/onnx/ops/reductions.cpp"
#include "weft/onnx/ops/resize.cpp"
#include "weft/onnx/ops/sampling.cpp"
#include "weft/onnx/ops/signal.cpp"
#include "weft/core/epilogue.hpp"
// clang-format on
