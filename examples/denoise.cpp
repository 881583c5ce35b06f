// Total-variation denoising of a 2-D array, by gradient descent on an energy that Weft
// differentiates.
//
//   denoise [input.npy [output.npy]]
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <limits>
#include <random>
#include <stdexcept>
#include <string_view>
#include <vector>
#include <weft/weft.hpp>

#include "png.hpp"

using namespace weft;
namespace fs = std::filesystem;

namespace {

const Slice head(none, -1);
const Slice tail(1, none);

/// Denoises an image whose noise has a standard deviation of 1, which fixes the constants.
Tensor<float> denoise(const Tensor<float>& noisy) {
  constexpr double weight = 0.8;     // of smoothness against fidelity
  constexpr double rounding = 0.03;  // of the corner of |gradient| at 0
  constexpr int steps = 100;

  // Pixels in the last row or column have a neighbour in one direction only.
  const auto energy = value_and_grad([&](auto u) {
    const auto length = [](const auto& squares) {
      return sum(sqrt(squares + rounding * rounding));
    };
    const auto here = u[{head, head}];
    return 0.5 * sum(square(u - noisy)) +
           weight * (length(square(u[{tail, head}] - here) + square(u[{head, tail}] - here)) +
                     length(square(u[{-1, tail}] - u[{-1, head}])) +
                     length(square(u[{tail, -1}] - u[{head, -1}])));
  });

  // The energy's curvature lies between 1 and `stiffness`, which gives Nesterov's step and
  // momentum.
  const double stiffness = 1 + 8 * weight / rounding;
  const double momentum = (std::sqrt(stiffness) - 1) / (std::sqrt(stiffness) + 1);
  Tensor u = clone(noisy);
  Tensor velocity = zeros_like(u);
  for (int step = 0; step <= steps; ++step) {
    const auto [value, gradient] = energy(u + momentum * velocity);
    velocity = momentum * velocity - gradient / stiffness;
    u += velocity;
    if (step % 10 == 0) {
      std::printf("step %3d of %d: energy per pixel %.4f\n", step, steps,
                  (value / u.numel()).item());
      std::fflush(stdout);
    }
  }
  return u;
}

/// The value that `fraction` of the elements lie below. It reorders them, and needs no full sort.
double ranked_value(Tensor<double> x, double fraction) {
  const auto nth = x.begin() + std::llround(fraction * static_cast<double>(x.numel() - 1));
  std::nth_element(x.begin(), nth, x.end());
  return *nth;
}

/// The standard deviation of the noise. Differences of differences hold little else, and their
/// median ignores the edges that remain. Pixels in flat or clipped areas say nothing, and are left
/// out.
double noise_level(const Tensor<double>& image) {
  Tensor<double> detail = image;
  for (const int d : {0, 1}) {
    if (detail.size(d) > 1) detail = (slice(detail, d, 1) - slice(detail, d, 0, -1)) / std::sqrt(2);
  }
  const double flat = mean(cast<double>(detail == 0)).item();
  if (image.numel() == 1 || flat > 0.9) return 0;
  return ranked_value(abs(detail), (1 + flat) / 2) / 0.6745;  // the median of |normal|
}

/// Discs and a square on a ramp, with noise.
Tensor<double> make_image() {
  const Tensor x = linspace<double>(-1, 1, 384);
  const Tensor y = unsqueeze(x, 1);
  const auto disc = [&](double cx, double cy, double r) {
    return square(x - cx) + square(y - cy) < r * r;
  };
  Tensor image = 110 + 40 * y + 90 * disc(-0.35, -0.3, 0.4) - 70 * disc(0.5, -0.45, 0.25) -
                 80 * (abs(x - 0.25) < 0.4 && abs(y - 0.45) < 0.25);
  std::mt19937 random;  // NOLINT(cert-msc*): the same picture every time
  std::normal_distribution noise(0.0, 25.0);
  for (double& pixel : image) pixel += noise(random);
  return image;
}

/// Before on the left and after on the right, on one scale of grey that outliers do not set.
void save_picture(const fs::path& path, const Tensor<double>& before, const Tensor<double>& after) {
  const double black = ranked_value(clone(after), 0.001);
  const double range = ranked_value(clone(after), 0.999) - black;
  const auto grey = [&](const Tensor<double>& x) {
    return cast<std::uint8_t>(clamp((x - black) / (range > 0 ? range : 1), 0, 1) * 255 + 0.5);
  };
  const std::int64_t width = before.size(1);
  const Tensor picture = full<std::uint8_t>({before.size(0), 2 * width + 8}, 255);
  picture[{Slice(), Slice(none, width)}] = grey(before);
  picture[{Slice(), Slice(-width, none)}] = grey(after);
  png::save(path, picture);
}

void require_image(const Tensor<double>& x) {
  if (x.dim() != 2)
    throw std::runtime_error("the array must have 2 dimensions, not " + std::to_string(x.dim()));
  if (x.numel() == 0) throw std::runtime_error("the array is empty");
  if (!std::isfinite(max(abs(x)).item()))
    throw std::runtime_error("the array holds NaN or infinity");
}

void run(const std::vector<fs::path>& paths) {
  const Tensor noisy = paths.empty() ? make_image() : load_npy<double>(paths[0]);
  require_image(noisy);
  const double sigma = noise_level(noisy);
  std::printf("%lld x %lld pixels, noise of about %.3g\n", static_cast<long long>(noisy.size(0)),
              static_cast<long long>(noisy.size(1)), sigma);

  // The descent runs in float, on a scale of its own. Only its correction is added to the input, so
  // the input's scale and precision are kept.
  Tensor result = noisy;
  if (sigma > 0) {
    const Tensor scaled =
        cast<float>(clamp((noisy - ranked_value(clone(noisy), 0.5)) / sigma, -1e9, 1e9));
    result = noisy + sigma * cast<double>(denoise(scaled) - scaled);
  }

  const fs::path output = paths.size() > 1 ? paths[1] : "denoised.npy";
  fs::path picture = output;
  if (output.extension() == ".npy") picture.replace_extension();
  picture += ".png";
  save_npy(output, result);
  save_picture(picture, noisy, result);
  std::printf("wrote %s\nbefore and after: %s\n", fs::absolute(output).string().c_str(),
              fs::absolute(picture).string().c_str());
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view first = argc > 1 ? argv[1] : "";
  const bool wants_help = first == "-h" || first == "--help";
  if (wants_help || argc > 3) {
    std::fputs(
        "usage: denoise [input.npy [output.npy]]\n"
        "Removes noise from a 2-D array of real numbers, or from a picture of its own.\n"
        "Writes output.npy (denoised.npy by default) and, beside it, a before-and-after PNG.\n",
        wants_help ? stdout : stderr);
    return wants_help ? 0 : 2;
  }
  try {
    run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "denoise: %s\n", error.what());
    return 1;
  }
}
