// Total-variation denoising of a picture, by gradient descent on an energy that Weft
// differentiates.
//
//   denoise [input [output]]
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>
#include <weft/weft.hpp>

#include "image_files.hpp"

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

/// Denoises one channel. The descent runs in float, on a scale of its own. Only its correction is
/// added to the input, so the input's scale and precision are kept.
Tensor<double> denoise_channel(const Tensor<double>& noisy, std::int64_t channel) {
  const double sigma = noise_level(noisy);
  std::printf("channel %d: noise of about %.3g\n", static_cast<int>(channel), sigma);
  if (sigma == 0) return noisy;
  const Tensor scaled =
      cast<float>(clamp((noisy - ranked_value(clone(noisy), 0.5)) / sigma, -1e9, 1e9));
  return noisy + sigma * cast<double>(denoise(scaled) - scaled);
}

/// The channels of [height, width, channels] without the alpha, which is the last of 2 or 4.
Tensor<double> colours_of(const Tensor<double>& image) {
  return slice(image, 2, 0, image.size(2) < 3 ? 1 : 3);
}

/// The values that are drawn as black and as white.
struct Levels {
  double black;
  double white;
};

/// Levels that show all of an image, and that outliers do not set.
Levels levels_of(const Tensor<double>& image) {
  const double black = ranked_value(clone(colours_of(image)), 0.001);
  const double white = ranked_value(clone(colours_of(image)), 0.999);
  return {black, white > black ? white : black + 1};
}

Tensor<std::uint8_t> to_pixels(const Tensor<double>& image, Levels levels) {
  const double range = levels.white - levels.black;
  return cast<std::uint8_t>(clamp((image - levels.black) / range, 0, 1) * 255 + 0.5);
}

/// Before on the left and after on the right.
Tensor<std::uint8_t> side_by_side(const Tensor<double>& before, const Tensor<double>& after,
                                  Levels levels) {
  const std::int64_t width = before.size(1);
  Tensor picture = full<std::uint8_t>({before.size(0), 2 * width + 8, before.size(2)}, 255);
  picture[{Slice(), Slice(none, width)}] = to_pixels(before, levels);
  picture[{Slice(), Slice(-width, none)}] = to_pixels(after, levels);
  return picture;
}

void require_image(const Tensor<double>& x) {
  if (x.dim() != 2 && (x.dim() != 3 || x.size(2) > 4)) {
    std::ostringstream message;
    message << "the array has shape " << x.shape()
            << ", and must be [height, width], or [height, width, channels] with up to 4 channels";
    throw std::runtime_error(message.str());
  }
  if (x.numel() == 0) throw std::runtime_error("the array is empty");
  if (!std::isfinite(max(abs(x)).item()))
    throw std::runtime_error("the array holds NaN or infinity");
}

void run(const std::vector<fs::path>& paths) {
  const files::Image input = paths.empty() ? files::Image{make_image()} : files::read(paths[0]);
  require_image(input.values);
  const bool is_named = paths.size() > 1;
  fs::path output = is_named ? paths[1] : input.is_picture ? "denoised.png" : "denoised.npy";
  const files::Format format = files::format_to_write(output);
  if (!fs::is_directory(fs::absolute(output).parent_path()))
    files::fail(output, "its folder does not exist");

  const Tensor noisy = input.values.dim() == 2 ? unsqueeze(input.values, 2) : input.values;
  std::printf("%lld x %lld pixels\n", static_cast<long long>(noisy.size(0)),
              static_cast<long long>(noisy.size(1)));
  const Tensor result = clone(noisy);
  for (std::int64_t channel = 0; channel < colours_of(noisy).size(2); ++channel)
    select(result, 2, channel) = denoise_channel(clone(select(noisy, 2, channel)), channel);

  const Levels levels = input.white > 0 ? Levels{0, input.white} : levels_of(result);
  const auto save_result = [&](const fs::path& path) {
    if (format == files::Format::npy) return save_npy(path, view(result, input.values.shape()));
    // An alpha on an unknown scale cannot be drawn.
    const Tensor drawn = input.white > 0 ? result : colours_of(result);
    files::replace(path, files::encode(to_pixels(drawn, levels), format));
  };
  if (is_named) {
    save_result(output);
  } else {
    output = files::create(output, save_result);
  }
  std::printf("wrote %s\n", fs::absolute(output).string().c_str());

  const Levels shown = input.is_picture ? levels : levels_of(result);
  const Tensor both = side_by_side(colours_of(noisy), colours_of(result), shown);
  if (!files::can_encode(both)) {
    std::puts("before and after: too large for a picture");
    return;
  }
  const std::string comparison = files::encode(both, files::Format::png);
  fs::path beside = fs::path(output).replace_extension();
  beside += format == files::Format::npy ? ".png" : "-comparison.png";
  beside = files::create(beside, [&](const fs::path& path) { files::write(path, comparison); });
  std::printf("before and after: %s\n", fs::absolute(beside).string().c_str());
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view first = argc > 1 ? argv[1] : "";
  const bool wants_help = first == "-h" || first == "--help";
  if (wants_help || argc > 3) {
    std::fputs(
        "usage: denoise [input [output]]\n"
        "Removes noise from a picture in grey or colour, or from one of its own.\n"
        "input   a .npy array of [height, width] or [height, width, channels], a PNG or a JPEG\n"
        "output  a name that ends in .npy, .png or .jpg; by default denoised.npy or denoised.png\n"
        "Beside the output it writes a before-and-after PNG. It overwrites no file but the output\n"
        "that you name. Reading PNG, and all JPEG, need stb to have been there at build time.\n",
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
