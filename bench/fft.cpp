// Weft's FFT against Eigen's, and its error against long double. fft.py times PyTorch's.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <numbers>
#include <vector>
#include <weft/weft.hpp>

// After Weft, which silences GCC 12's warnings about its own intrinsics.
#include <unsupported/Eigen/FFT>

using namespace weft;

namespace {

/// The best of as many runs as fit in half a second, and of at least three.
double microseconds(const auto& action) {
  using Clock = std::chrono::steady_clock;
  std::chrono::duration<double, std::micro> best = std::chrono::hours(1);
  const auto end = Clock::now() + std::chrono::milliseconds(500);
  for (int run = 0; run < 3 || Clock::now() < end; ++run) {
    const auto start = Clock::now();
    action();
    best = std::min<decltype(best)>(best, Clock::now() - start);
  }
  return best.count();
}

template <class T>
Tensor<std::complex<T>> noise(const Shape& shape) {
  return complex(randn<T>(shape), randn<T>(shape));
}

/// Eigen keeps its plan and its output between runs.
template <class E>
void race(const char* name, const Tensor<E>& x, const auto& transform) {
  using T = decltype(std::real(E()));
  const std::int64_t n = x.size(1);
  std::printf("%-16s %4d x %-8d Weft %9.1f us", name, static_cast<int>(x.size(0)),
              static_cast<int>(n), microseconds([&] { transform(x); }));
  if (n != 1000003) {  // which is 10^12 operations for Eigen
    Eigen::FFT<T> eigen;
    eigen.SetFlag(Eigen::FFT<T>::HalfSpectrum);
    const Tensor y = empty<std::complex<T>>(x.shape());
    std::printf("  Eigen %9.1f us", microseconds([&] {
                  for (std::int64_t at = 0; at < x.numel(); at += n)
                    eigen.fwd(y.data() + at, x.data() + at, n);
                }));
  }
  std::printf("\n");
}

/// The relative root-mean-square error of 200 elements.
template <class T>
double error(std::int64_t n) {
  using Exact = std::complex<long double>;
  const Tensor x = noise<T>({n});
  const Tensor y = fft::fft(x);
  std::vector<Exact> roots(static_cast<std::size_t>(n));
  for (std::int64_t j = 0; j < n; ++j)
    roots.data()[j] = std::polar(1.0L, -2 * std::numbers::pi_v<long double> * j / n);
  long double wrong = 0;
  long double size = 0;
  for (std::int64_t k = 1; k < n; k += n / 200 + 1) {
    Exact total = 0;
    for (std::int64_t j = 0; j < n; ++j) total += Exact(x.data()[j]) * roots.data()[j * k % n];
    wrong += std::norm(total - Exact(y(k)));
    size += std::norm(total);
  }
  return static_cast<double>(std::sqrt(wrong / size));
}

}  // namespace

int main() {
  const auto full = [](const auto& x) { return fft::fft(x); };
  const Shape shapes[] = {{1, 64},      {1, 1024},  {1, 65536},  {1, 1 << 20}, {1, 10007},
                          {1, 1000003}, {1024, 64}, {256, 1000}, {256, 1024},  {64, 4096}};
  for (const Shape& shape : shapes) race("complex<float>", noise<float>(shape), full);
  race("complex<double>", noise<double>({1, 1 << 20}), full);
  race("complex<double>", noise<double>({1, 1000003}), full);
  race("float", randn({256, 1024}), [](const auto& x) { return fft::rfft(x); });
  for (const int n : {1 << 20, 1000003})
    std::printf("error at %d: float %.2g, double %.2g\n", n, error<float>(n), error<double>(n));
}
