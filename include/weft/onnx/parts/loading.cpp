// Reading, optimizing and running a graph, and the operators that move elements.
// This is one of the four files of weft::onnx, whose sources share most of their instantiations.

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/onnx/file/read_model.cpp"
#include "weft/onnx/file/read_tensor.cpp"
#include "weft/onnx/graph/chains.cpp"
#include "weft/onnx/graph/editor.cpp"
#include "weft/onnx/graph/flatten.cpp"
#include "weft/onnx/graph/fold.cpp"
#include "weft/onnx/graph/pack.cpp"
#include "weft/onnx/graph/recognize.cpp"
#include "weft/onnx/graph/schedule.cpp"
#include "weft/onnx/ops/codes.cpp"
#include "weft/onnx/ops/control.cpp"
#include "weft/onnx/ops/indexing.cpp"
#include "weft/onnx/ops/ngrams.cpp"
#include "weft/onnx/ops/registry.cpp"
#include "weft/onnx/ops/shapes.cpp"
#include "weft/onnx/run/load.cpp"
#include "weft/onnx/run/session.cpp"
#include "weft/core/epilogue.hpp"
// clang-format on
