// Views that outlive their elements. Clang must warn at the marked lines, and at no others.
#include <weft/tensor.hpp>

using namespace weft;

float of_a_copy(View<float> borrowed) {
  const View<float> flat = reshape(borrowed, {6});  // expected-warning {{temporary}}
  return flat(0);
}

auto in_an_expression(const Tensor<float>& x) {
  const Fixed<float, 3> local{1, 2, 3};
  return x + unsqueeze(local, 1);  // expected-warning {{stack memory}}
}

View<float> of_a_local(bool whole) {
  Fixed<float, 3> local{1, 2, 3};
  if (whole) return local;       // expected-warning {{stack memory}}
  return local[Slice(1, none)];  // expected-warning {{stack memory}}
}

auto all_sound(const Tensor<float>& x, View<float> borrowed, const Fixed<float, 3>& lasting) {
  const View<float> row = View(x)[0];
  const auto first = x + borrowed[0] * row;
  const Fixed<float, 3> local{1, 2, 3};
  const Tensor y = x + unsqueeze(local, 1);
  return first + y + unsqueeze(lasting, 1) + local + unsqueeze(local * 2, 1);
}
