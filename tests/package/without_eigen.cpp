// A program that uses no linear algebra, and so builds where there is no Eigen.
#include <weft/autodiff.hpp>
#include <weft/fft.hpp>
#include <weft/nn.hpp>
#include <weft/npy.hpp>
#include <weft/optim.hpp>
#include <weft/threads.hpp>

int main() {
  const auto slope = weft::grad([](auto x) { return sum(square(x)); });
  return slope(weft::full({2}, 3.0))(1) == 6 ? 0 : 1;
}
