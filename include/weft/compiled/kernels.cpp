// The products, convolutions, attention, decompositions and Fourier transforms of `float` and
// `double`, for the target weft::compiled.

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/kernels/attention.hpp"
#include "weft/kernels/convolution/blocked.hpp"
#include "weft/kernels/convolution/planes.hpp"
#include "weft/kernels/linalg/singular.hpp"
#include "weft/kernels/linalg/symmetric.hpp"
#include "weft/kernels/product/multiply.hpp"
#include "weft/ops/signal/dft.hpp"
// clang-format on

namespace weft::detail {

#define WEFT_DEFINE(KERNELS) KERNELS(template, float) KERNELS(template, double)
WEFT_DEFINE(WEFT_PRODUCT_KERNELS)
WEFT_DEFINE(WEFT_CONVOLUTION_KERNELS)
WEFT_DEFINE(WEFT_BLOCKED_KERNELS)
WEFT_DEFINE(WEFT_ATTENTION_KERNELS)
WEFT_DEFINE(WEFT_TRIANGULAR_KERNELS)
WEFT_DEFINE(WEFT_QR_KERNELS)
WEFT_DEFINE(WEFT_SYMMETRIC_KERNELS)
WEFT_DEFINE(WEFT_SINGULAR_KERNELS)
WEFT_DEFINE(WEFT_FOURIER_KERNELS)
#undef WEFT_DEFINE

}  // namespace weft::detail
