// The operators that run on the kernels of products.
// This is one of the four files of weft::onnx, whose sources share most of their instantiations.

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/onnx/ops/attention.cpp"
#include "weft/onnx/ops/convolution.cpp"
#include "weft/onnx/ops/products.cpp"
#include "weft/onnx/ops/quantized.cpp"
#include "weft/onnx/ops/recurrent.cpp"
#include "weft/core/epilogue.hpp"
// clang-format on
