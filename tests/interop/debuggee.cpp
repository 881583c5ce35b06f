// The variables that in_gdb.py prints.
#include <complex>
#include <cstdint>
#include <cstring>
#include <weft/autodiff.hpp>

using namespace weft;

namespace {

void stop_here(const auto&... /*variables*/) {}

}  // namespace

int main() {
  const Tensor large = empty<float>({100, 100});
  for (int i = 0; i < 10000; ++i) large.data()[i] = static_cast<float>(i);
  const Tensor<float> nothing;
  const Tensor corner = t(large)[{Slice(0, 2), Slice(2, none, -1)}];
  const Tensor<float>& reference = corner;
  const Tensor scalar = large[{1, 2}];
  const Var<float> tracked(scalar);

  const std::int8_t bytes[] = {-1, 65};
  const bool flags[] = {true, false};
  const std::complex<float> numbers[] = {{1, -2}, {0, 0.5}};
  const half halves[] = {0.5, -65504};
  const View byte_view = borrow(bytes);
  const View flag_view = borrow(flags);
  const View complex_view = borrow(numbers);
  const View half_view = borrow(halves);
  const View deep = borrow(bytes, {6, 6, 6, 6, 6, 6, 6, 6}, {0, 0, 0, 0, 0, 0, 0, 0});

  const Shape shape{2, 3};
  const bfloat16 brain = -2.5;
  const Dual<double, 2> dual{3, {1, 0.25}};
  const Fixed<float, 2, 2> matrix{{1, 2}, {3, 0.1F}};
  const Fixed<Dual<float>, 1> duals{Dual<float>(1, 2)};

  // What a variable may hold before its constructor has run.
  alignas(View<float>) unsigned char junk[sizeof(View<float>)];
  std::memset(junk, 0xab, sizeof junk);
  const void* const to_junk = junk;
  const auto* junk_shape = reinterpret_cast<const Shape*>(junk);
  const auto* junk_view = reinterpret_cast<const View<float>*>(junk);
  const auto* junk_tensor = reinterpret_cast<const Tensor<float>*>(junk);
  const auto* stale_tensor = reinterpret_cast<const Tensor<float>*>(&to_junk);
  const auto* stale_var = reinterpret_cast<const Var<float>*>(&to_junk);

  stop_here(nothing, reference, tracked, byte_view, flag_view, complex_view, half_view, deep, shape,
            brain, dual, matrix, duals, junk_shape, junk_view, junk_tensor, stale_tensor,
            stale_var);
}
