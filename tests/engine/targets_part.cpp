// Built twice, with different flags, as PART.
#include <weft/autodiff.hpp>

#include "targets.hpp"

using namespace weft;

std::size_t PART::register_bytes() { return detail::simd::register_bytes; }

Tensor<float> PART::blend(const Tensor<float>& a, View<const float> b) {
  Tensor<float> y = b;
  y += t(a) * 2;
  return sum(y, 1);
}

Var<float> PART::differences(const Var<float>& x) {
  return x[{Slice(), Slice(1, none)}] * x[{Slice(), Slice(none, -1)}];
}

void PART::backward(const Var<float>& y) { sum(y).backward(); }
