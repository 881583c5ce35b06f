// Fourier transforms and their windows. A last dimension of 1 or 2 holds real or complex numbers.
#include <numbers>

#include "weft/onnx/core/call.hpp"
#include "weft/ops/signal/dft.hpp"

namespace weft::detail::runtime {
namespace {

/// The first `kept` terms of the transform of order `n`, as pairs of `double`s.
Value transformed(const Value& given, Int axis, Int n, Int kept, bool inverse) {
  using Z = std::complex<double>;
  if (given.size(-1) != 1 && given.size(-1) != 2)
    refuse("shape ", given.shape(), " holds neither real nor complex numbers");
  if (n < 1 || n > most_window) refuse("its length cannot be ", n);
  const Value x = dense(
      padded(converted(given.narrowed(axis, {0, n}), Type::float64), -1, 0, 2 - given.size(-1)));
  const auto numbers = Internals::make<View<const Z>>(
      x.data<Z>(), Layout::dense("dft", sizes_between(x.shape(), 0, x.rank() - 1)));
  const Tensor y = Dft<Z, Z>{{},      "dft",        axis,
                             n,       x.size(axis), kept,
                             inverse, false,        inverse ? 1 / static_cast<double>(n) : 1}
                       .value(numbers);
  return cloned(Value::borrowed(Type::float64, data_of(y),
                                Layout::dense("dft", splice(y.shape(), {y.dim(), y.dim()}, 2))));
}

void run_dft(Call& c) {
  require_rank(c[0], 2);
  const Int axis = c[0].axis(c.node.opset < 20 ? c.node.integer("axis", 1) : c.integer(2, -2)),
            size = c[0].size(axis);
  if (axis == c[0].rank() - 1) refuse("it cannot transform the last dimension");
  const bool inverse = c.node.flag("inverse"), one_sided = c.node.flag("onesided");
  const Int n = c.integer(1, inverse && one_sided ? 2 * (size - 1) : size);
  if (!(inverse && one_sided))
    return c.give(
        converted(transformed(c[0], axis, n, one_sided ? n / 2 + 1 : n, inverse), c[0].type()));
  // In half a spectrum, each term counts twice unless it is its own mirror image.
  const Value half =
      converted(c[0].narrowed(axis, {0, std::max<Int>(n, 0) / 2 + 1}), Type::float64);
  const Value counts(Type::float64, line_along(axis, half.rank(), half.size(axis)));
  for (Int k = 0; k < counts.numel(); ++k) counts.data<double>()[k] = k == 0 || 2 * k == n ? 1 : 2;
  c.give(converted(transformed(half * counts, axis, n, n, true).narrowed(-1, {0, 1}), c[0].type()));
}

void run_stft(Call& c) {
  require_rank(c[0], 2, 3);
  const Value x = converted(c[0].rank() == 2 ? c[0].unsqueezed(2) : c[0], Type::float64);
  const Int length = c.integer(3, c.has(2) ? c[2].numel() : x.size(1));
  Value frames = x.with(unfolded(x.layout(), 1, length, integer_of(c[1]))).transposed(2, 3);
  if (c.has(2))
    require_shape("its window", c.alike(2), length),
        frames = frames * converted(c[2], Type::float64).unsqueezed(1);
  c.give(converted(transformed(frames, 2, length,
                               c.node.flag("onesided", true) ? length / 2 + 1 : length, false),
                   c[0].type()));
}

/// a - b cos(t) + c cos(2t), over one turn of t.
void cosine_window(Call& call, double a, double b, double c) {
  const Value window(Type::float64, integer_of(call[0]));
  const Int period = std::max<Int>(window.numel() - (call.node.flag("periodic", true) ? 0 : 1), 1);
  for (double n = 0; double& weight : window.elements<double>()) {
    const double t = 2 * std::numbers::pi * n++ / static_cast<double>(period);
    weight = a - b * std::cos(t) + c * std::cos(2 * t);
  }
  call.give(converted(window, call.node.type("output_datatype", Type::float32)));
}

void run_hamming_window(Call& c) {
  const double alpha = c.node.opset < 29 ? 25.0 / 46 : 0.54F,
               beta = c.node.opset < 29 ? 21.0 / 46 : 0.46F;
  cosine_window(c, c.node.real("alpha", alpha), c.node.real("beta", beta), 0);
}

/// Triangles whose corners are evenly spaced on the mel scale, and rounded down to whole bins.
void run_mel_weight_matrix(Call& c) {
  const Int bands = integer_of(c[0]), length = integer_of(c[1]), bins = length / 2 + 1;
  const Value y = constant_of(Type::float64, {bins, bands}, 0);
  const auto mel = [](double hertz) { return 2595 * std::log10(1 + hertz / 700); };
  const double lowest = mel(real_of(c[3])),
               step = (mel(real_of(c[4])) - lowest) / static_cast<double>(bands + 2);
  const auto corner = [&](Int i) {
    const double hertz = 700 * (std::pow(10, (lowest + static_cast<double>(i) * step) / 2595) - 1);
    const double bin = std::floor((static_cast<double>(length) + 1) * hertz / real_of(c[2]));
    if (!(bin >= 0 && bin < static_cast<double>(bins)))
      refuse("the frequency ", hertz, " is out of range");
    return static_cast<Int>(bin);
  };
  for (Int band = 0; band < bands; ++band) {
    const Int low = corner(band), peak = corner(band + 1), high = corner(band + 2);
    for (Int bin = low; bin <= high; ++bin) {
      const Int foot = bin < peak ? low : high;
      y.data<double>()[bin * bands + band] =
          bin == peak ? 1 : static_cast<double>(bin - foot) / static_cast<double>(peak - foot);
    }
  }
  c.give(converted(y, c.node.type("output_datatype", Type::float32)));
}

}  // namespace

std::span<const Operator> signal_operators() {
  static constexpr Operator all[] = {
      {"DFT", 17, 1, 3, run_dft},
      {"STFT", 17, 2, 4, run_stft},
      {"HannWindow", 17, 1, 1, [](Call& c) { cosine_window(c, 0.5, 0.5, 0); }},
      {"BlackmanWindow", 17, 1, 1, [](Call& c) { cosine_window(c, 0.42, 0.5, 0.08); }},
      {"HammingWindow", 17, 1, 1, run_hamming_window},
      {"MelWeightMatrix", 17, 5, 5, run_mel_weight_matrix},
  };
  return all;
}

}  // namespace weft::detail::runtime
