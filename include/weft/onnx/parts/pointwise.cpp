// The pointwise operators.
// This is one of the four files of weft::onnx, whose sources share most of their instantiations.

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/onnx/ops/chain.cpp"
#include "weft/onnx/ops/conversion.cpp"
#include "weft/onnx/ops/loops.cpp"
#include "weft/onnx/ops/pointwise.cpp"
#include "weft/core/epilogue.hpp"
// clang-format on
