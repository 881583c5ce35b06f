// Running ONNX models. The operators are compiled elsewhere, once: link weft::onnx, or include
// weft/onnx/implementation.hpp in one file.
#pragma once

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/tensor.hpp"
#include "weft/onnx/session.hpp"
#include "weft/core/epilogue.hpp"
// clang-format on
