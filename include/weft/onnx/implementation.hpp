// The whole ONNX runtime, for a program that does not link weft::onnx. Include it in exactly one
// file.
#pragma once

#include "weft/onnx.hpp"
#include "weft/onnx/parts/loading.cpp"
#include "weft/onnx/parts/networks.cpp"
#include "weft/onnx/parts/pointwise.cpp"
#include "weft/onnx/parts/reductions.cpp"
