// What the table in pytorch_tables/signal.cpp cannot see.
#include <complex>

#include "autodiff/differences.hpp"
#include "support.hpp"

using namespace test;

namespace {

using Exact = std::complex<long double>;
using Wide = std::complex<double>;

template <class E>
Tensor<E> noise(Dice& dice, const Shape& shape) {
  Tensor x = empty<E>(shape);
  std::generate_n(x.data(), x.numel(), [&] {
    return detail::convert_scalar<E>(Wide{dice.real(-1, 1), dice.real(-1, 1)});
  });
  return x;
}

/// The worst error of the rows of `y` against the definition, in units of the rounding of a typical
/// element. Long rows are sampled.
template <class In, class T>
double error_of(const Tensor<In>& x, const Tensor<std::complex<T>>& y, Int n, Dice& dice) {
  std::vector<Exact> roots(static_cast<std::size_t>(n));
  for (Int j = 0; j < n; ++j) roots.data()[j] = std::polar(1.0L, -2 * std::acos(-1.0L) * j / n);
  const Int size = std::min(n, x.size(1));
  const Int step = x.stride(1);
  long double worst = 0;
  for (Int row = 0; row < x.size(0); ++row) {
    const In* line = &x(row, 0);
    for (Int trial = 0; trial < std::min<Int>(y.size(1), 6); ++trial) {
      const Int k = trial == 0 ? y.size(1) - 1 : dice.between(0, y.size(1) - 1);
      Exact total = 0;
      for (Int j = 0; j < size; ++j) total += Exact(line[j * step]) * roots.data()[j * k % n];
      const long double error = std::abs(total - Exact(y(row, k)));
      if (std::isnan(error)) return inf;
      worst = std::max(worst, error);
    }
  }
  return static_cast<double>(worst / std::sqrt(size) / std::numeric_limits<T>::epsilon());
}

}  // namespace

TEMPLATE_TEST_CASE("a transform of any length, batch and layout meets its definition",
                   "[behaviour.signal]", float, double) {
  using Z = std::complex<TestType>;
  Dice dice(1);
  std::vector<Int> lengths{127, 255, 256, 7 * 61, 4 * 67, 1000, 1009, 2048, 2187, 61 * 61, 4099};
  for (Int n = 1; n <= 70; ++n) lengths.push_back(n);
  for (const Int n : lengths) {
    for (const Int rows : {1, 19}) {
      CAPTURE(n, rows);
      const Tensor z = noise<Z>(dice, {rows, n});
      CHECK(error_of(z, fft::fft(z), n, dice) < 8);
      const Tensor columns = noise<Z>(dice, {dice.between(1, 2 * n), rows});
      CHECK(error_of(t(columns), t(fft::fft(columns, {.n = n, .dim = 0})), n, dice) < 8);
      const Tensor x = t(noise<TestType>(dice, {n, rows}));
      const Tensor spectrum = fft::rfft(x);
      CHECK(error_of(x, spectrum, n, dice) < 8);
      CHECK((spectrum(0, 0).imag() == 0 && spectrum(0, n % 2 == 0 ? -1 : 0).imag() == 0));
      CHECK_THAT(t(fft::irfft(t(spectrum), {.n = n, .dim = 0})),
                 Holds(numbers_of(x)).within(16 * std::numeric_limits<TestType>::epsilon()));
    }
  }
}

TEST_CASE("a long prime length is as accurate", "[behaviour.signal]") {
  Dice dice(2);
  const Tensor z = noise<Wide>(dice, {1, 100003});
  CHECK(error_of(z, fft::fft(z), 100003, dice) < 8);
}

TEST_CASE("transforms take every kind of operand", "[behaviour.signal]") {
  const auto check = [](const Tensor<std::complex<float>>& y) {
    CHECK(std::vector(y.begin(), y.end()) == std::vector<std::complex<float>>{6, {-2, 2}, -2});
  };
  const std::array<float, 4> backwards{3, 2, 1, 0};
  check(fft::rfft(iota<int>(4)));
  check(fft::rfft(iota<half>(4)));
  check(fft::rfft(Fixed<float, 4>{0, 1, 2, 3}));
  check(fft::rfft(borrow(backwards)[Slice(none, none, -1)]));
  check(fft::rfft(3 - borrow(backwards)));
  check(stft(iota<std::int16_t>(4), 4, {.center = false})[{Slice(), 0}]);
  CHECK(fft::fft(expand(ones(1), {4}))(0) == 4.0F);
  CHECK(fft::rfft2(zeros({0, 3, 4})).shape() == Shape{0, 3, 3});
  CHECK(fft::rfft(zeros({0}), 4)(2) == 0.0F);
  CHECK(stft(zeros({0, 2, 9}), 4).shape() == Shape{0, 2, 3, 10});
  CHECK_THAT(fft::fftshift(tensor<float>(2)), Holds({}, {2}));
}

TEST_CASE("a NaN stays in its own line", "[behaviour.signal]") {
  for (const Int n : {8, 67, 4096}) {
    const Tensor x = ones({3, n});
    x(1, 1) = std::numeric_limits<float>::quiet_NaN();
    const Tensor y = fft::rfft(x);
    CHECK(std::isnan(y(1, 0).real()));
    CHECK(close(y(0, 0).real() + y(2, 0).real(), static_cast<double>(2 * n), 1e-6));
  }
}

TEST_CASE("istft undoes stft", "[behaviour.signal]") {
  const Tensor x = Dice(3).reals<float>({2, 3, 500});
  const Tensor window = hann_window(50);
  const Tensor spectrum = stft(x, 64, window, {.hop_length = 10, .win_length = 50});
  CHECK_THAT(istft(spectrum, 64, window, {.hop_length = 10, .win_length = 50, .length = 500}),
             Holds(x.shape(), numbers_of(x)).within(2e-6));
}

// make_data.py prints the expected values.
TEST_CASE("real losses of spectra have PyTorch's gradients", "[behaviour.signal]") {
  const Tensor signal = tensor<double>({0.3, -1.2, 0.8, 2.0, -0.5, 1.1, 0.4});
  const Tensor window = tensor<double>({0.6, 1.0, 0.9, 0.2});
  const auto near_to = [](const Numbers& numbers) { return Holds(numbers).within(1e-9); };
  Var<double> x(signal);
  Var<double> w(window);
  sum(abs(stft(x, 4, w, {.hop_length = 2}))).backward();
  CHECK_THAT(x.grad(), near_to({0.81580562258, -4.1290122929, 2.4938647707, 3.0758168022,
                                -0.77676879549, 3.2627363307, 0.54}));
  CHECK_THAT(w.grad(), near_to({1.3454850613, 13.561907449, 2.2632520714, 5.667754356}));

  x.zero_grad();
  w.zero_grad();
  const auto spectrum = stft(x, 4, w, {.hop_length = 2});
  sum(square(istft(spectrum * abs(spectrum), 4, w, {.hop_length = 2}))).backward();
  CHECK_THAT(x.grad(), near_to({4.3301663704, -16.222487221, 12.082716375, 34.808059293,
                                -6.494116447, 7.3912366122, 0.37564491273}));
  CHECK_THAT(w.grad(), near_to({5.0484908092, 46.151704522, 4.8771590849, 11.088795892}));

  Var<Wide> z(eval(complex(signal[Slice(0, 4)], window)));
  sum(abs(fft::fft(z, 5))).backward();
  CHECK_THAT(real(z.grad()), near_to({1.174294027, -2.4610389003, 1.1233160366, 3.436901891}));
  CHECK_THAT(imag(z.grad()), near_to({1.3627899215, 1.2975159796, 0.72589413664, 0.25468460839}));

  z.zero_grad();
  sum(exp(fft::irfft(z))).backward();
  CHECK_THAT(real(z.grad()), near_to({1.1891814226, -0.37637497295, 0.18641478789, 0.28480417918}));
  CHECK_THAT(imag(z.grad()), near_to({0, 0.20575947626, 0.15347514241, 0}));
}

TEST_CASE("transforms have second derivatives", "[behaviour.signal]") {
  Dice dice(4);
  const Tensor x = dice.reals(7, 0.5, 1);
  const Tensor v = dice.reals(7);
  const auto loss = [](auto p) {
    return sum(exp(fft::irfft(fft::ifft(fft::rfft(p))))) +
           sum(exp(istft(stft(p * p, 4), 4, p[Slice(0, 4)])));
  };
  const Tensor expected = (grad(loss)(moved(x, v, 1e-5)) - grad(loss)(moved(x, v, -1e-5))) / 2e-5;
  CHECK_THAT(hvp(loss, x, v), Holds(numbers_of(expected)).within(1e-6));
}

TEST_CASE("a transform that cannot be done says why", "[behaviour.signal]") {
  Tensor x = ones({2, 8});
  constexpr Int huge = std::numeric_limits<Int>::max();
  CHECK_FAILS("fft: a signal cannot have length -1", fft::fft(x, -1));
  CHECK_FAILS("irfft: a signal cannot have length 0", fft::irfft(ones(1)));
  CHECK_FAILS("too many elements", fft::rfft(x, huge));
  CHECK_FAILS("too many elements", fft::irfft(x, huge));
  CHECK_FAILS("dimension 2 is out of range", fft::fft(x, {.dim = 2}));
  CHECK_FAILS("norm \"unit\" is none of", fft::fft(x, {.norm = "unit"}));
  CHECK_FAILS("appears twice", fft::fft2(x, {.dim = {1, -1}}));
  CHECK_FAILS("do not match", fft::fft2(x, {.s = {4}}));
  CHECK_FAILS("too many for shape [2, 8]", fft::fftn(x, {.s = {1, 2, 3}}));
  CHECK_FAILS("hann_window: a window cannot have length -1", hann_window(-1));
  CHECK_FAILS("fftfreq: a signal cannot have length -1", fft::fftfreq(-1));

  CHECK_FAILS("stft: n_fft cannot be", stft(x, huge));
  CHECK_FAILS("hop_length is 0", stft(x, 3));
  CHECK_FAILS("win_length is 5", stft(x, 4, {.win_length = 5}));
  CHECK_FAILS("window has shape [3], but win_length is 4", stft(x, 4, ones(3)));
  CHECK_FAILS("too short for n_fft 16 and pad_mode \"reflect\"", stft(x, 16));
  CHECK_FAILS("too short for n_fft 9", stft(x, 9, {.center = false}));
  CHECK_FAILS("stft: pad_mode \"mirror\"", stft(x, 4, {.pad_mode = "mirror"}));
  CHECK_FAILS("align_to_window", stft(x, 4, {.align_to_window = true}));
  const Tensor z = stft(x, 4);
  CHECK_FAILS("no one-sided spectrum", stft(z, 4, {.onesided = true}));
  CHECK_FAILS("overlap-add is zero at sample 0", istft(z, 4, hann_window(4), {.center = false}));
  CHECK_FAILS("overlap-add is zero at sample 2", istft(z, 4, hann_window(4), {.hop_length = 4}));
  CHECK_FAILS("overlap-add is zero between frames", istft(z, 4, {.hop_length = 5}));
  CHECK_FAILS("the 5 frequencies of a one-sided", istft(z, 8));
  CHECK_FAILS("length cannot be", istft(z, 4, {.length = huge}));

  const auto stale = 3 - x;
  x.zero_();
  CHECK_FAILS("eval()", fft::fft(stale));
  CHECK_FAILS("eval()", stft(stale, 4));
}
