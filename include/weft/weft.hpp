// The common parts of Weft. modules.hpp, minimize.hpp, sparse.hpp, geometry.hpp, npz.hpp,
// safetensors.hpp, onnx.hpp and the headers in interop/ are included separately.
#pragma once

#include "weft/autodiff.hpp"
#include "weft/fft.hpp"
#include "weft/linalg.hpp"
#include "weft/nn.hpp"
#include "weft/npy.hpp"
#include "weft/optim.hpp"
#include "weft/random.hpp"
#include "weft/tensor.hpp"
#include "weft/threads.hpp"
