#include "slopes.hpp"

#include <weft/autodiff.hpp>

WEFT_DISPATCH(slopes, [](const weft::Tensor<double>& x) {
  return weft::grad([](auto p) { return sum(p * exp(p)); })(x);
});
