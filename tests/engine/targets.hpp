// What a file that is built for one instruction set offers to those that are built for others.
#pragma once

#include <cstddef>
#include <weft/fwd.hpp>

#define WEFT_TEST_TARGET(name)                                                        \
  namespace name {                                                                    \
  std::size_t register_bytes();                                                       \
  weft::Tensor<float> blend(const weft::Tensor<float>& a, weft::View<const float> b); \
  weft::Var<float> differences(const weft::Var<float>& x);                            \
  void backward(const weft::Var<float>& y);                                           \
  }

WEFT_TEST_TARGET(narrow)
WEFT_TEST_TARGET(wide)
