#pragma once

#include <weft/dispatch.hpp>
#include <weft/fwd.hpp>

/// The gradient of the sum of `x * exp(x)`.
extern const weft::Dispatched<weft::Tensor<double>(const weft::Tensor<double>& x)> slopes;
