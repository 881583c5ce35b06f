#include "pytorch_tables/table.hpp"

using namespace test;

// PyTorch's transforms refuse an empty batch, and Weft's take it. Hence "!empty".

TEST_CASE("Fourier transforms along one dimension", "[pytorch_tables.signal]") {
  const Table table("signal");
  ROW("12 12", fft::fft(complex(a, b)));
  ROW("7 7", fft::ifft(complex(a, b)));
  ROW("67 67", fft::fft(complex(a, b), {.norm = "forward"}));
  ROW("5x3 3 !empty", fft::fft(complex(a, b), {.n = 8, .dim = 0, .norm = "ortho"}));
  ROW("2x9 9 !empty", fft::ifft(complex(a, b), {.n = 5, .norm = "forward"}));
  ROW("10", fft::fft(a));
  ROW("9", fft::rfft(a));
  ROW("6x2", fft::rfft(a, {.dim = 0, .norm = "ortho"}));
  ROW("5 !empty", fft::rfft(a, 71));
  ROW("5 5", fft::irfft(complex(a, b)));
  ROW("5 5 !empty", fft::irfft(complex(a, b), 9));
  ROW("6x2 2 !empty", fft::irfft(complex(a, b), {.n = 4, .dim = 0}));
  ROW("3 3 !empty", fft::irfft(complex(a, b), {.n = 67, .norm = "forward"}));
  ROW("4", fft::irfft(a));
  ROW("4 4", fft::hfft(complex(a, b)));
  ROW("7", fft::ihfft(a));
}

TEST_CASE("Fourier transforms along several", "[pytorch_tables.signal]") {
  const Table table("signal");
  ROW("3x4 4", fft::fft2(complex(a, b)));
  ROW("2x3x2 2 !empty", fft::ifft2(complex(a, b), {.s = {3, 2}, .dim = {0, 1}}));
  ROW("2x3x4 !empty", fft::rfft2(a, {.norm = "ortho"}));
  ROW("3x4 4", fft::irfft2(complex(a, b)));
  ROW("2x3x2 2", fft::fftn(complex(a, b)));
  ROW("2x3x2 !empty", fft::ifftn(a, {.s = {-1, 3}}));
  ROW("4x2x3", fft::rfftn(a, {.dim = {2, 0}}));
  ROW("2x3x3 3", fft::irfftn(complex(a, b), {.s = {-1, 2, 5}, .norm = "ortho"}));
  ROW("3x3 3", fft::hfft2(complex(a, b)));
  ROW("3x4", fft::ihfft2(a));
  ROW("2x3 3", fft::hfftn(complex(a, b), {.norm = "forward"}));
  ROW("2x5", fft::ihfftn(a, {.norm = "ortho"}));
}

TEST_CASE("frequencies and windows", "[pytorch_tables.signal]") {
  const Table table("signal");
  ROW("3x4 !0d", fft::fftshift(a));
  ROW("3x5 !0d", fft::ifftshift(a));
  ROW("3x5", fft::fftshift(a, 1));
  ROW("3x2x5", fft::fftshift(a, {0, -1}));
  ROW("3x5", fft::ifftshift(a, {.dim = 0}));
  ROW_AS("1", "fft.fftfreq(6)", fft::fftfreq(6));
  ROW_AS("1", "fft.fftfreq(5, 0.1, dtype=torch.float64)", fft::fftfreq<double>(5, 0.1));
  ROW("1", fft::rfftfreq(6, {.d = 2}));
  ROW("1", fft::rfftfreq(7));
  ROW("1", hann_window<double>(6));
  ROW("1", hann_window(5, {.periodic = false}));
  ROW("1", hann_window(1));
  ROW("1", hann_window(0));
  ROW("1", hamming_window<double>(5));
  ROW("1", hamming_window(4, {.periodic = false, .alpha = 0.6, .beta = 0.3}));
  ROW("1", blackman_window<double>(7));
  ROW("1", blackman_window(6, {.periodic = false}));
  ROW("1", bartlett_window<double>(5));
  ROW("1", bartlett_window(6, {.periodic = false}));
}

TEST_CASE("the short-time transform", "[pytorch_tables.signal]") {
  const Table table("signal");
  ROW("11 8", stft(a, 8, b));
  ROW("9", stft(a, 5, {.hop_length = 3, .win_length = 2, .pad_mode = "circular"}));
  ROW("2x9 3 !empty",
      stft(a, 6, b, {.hop_length = 2, .win_length = 3, .center = false, .normalized = true}));
  ROW("7 4", stft(a, 4, b, {.hop_length = 5, .pad_mode = "constant", .onesided = false}));
  ROW("9 2",
      stft(a, 6, b, {.hop_length = 2, .win_length = 2, .center = false, .align_to_window = true}));
  ROW("4 4", stft(complex(a, b), 4, b, {.hop_length = 2, .pad_mode = "replicate"}));
  ROW("4 4", stft(a, 4, complex(b, a), {.hop_length = 3}));
  ROW("5x4 5x4", istft(complex(a, b), 8));
  ROW("2x3x5 5 !empty",
      istft(complex(a, b), 5, b, {.hop_length = 2, .center = false, .normalized = true}));
  ROW("4x3 3", istft(complex(a, b), 6, b, {.hop_length = 2, .win_length = 3, .length = 5}));
  ROW("4x4 4", istft(complex(a, b), 4, b, {.hop_length = 3, .length = 14}));
  ROW_AS("4x4 4", "istft(complex(a, b), 4, b, return_complex=True)",
         istft<std::complex<double>>(complex(a, b), 4, b));
}
