// Two galaxies collide. Every star pulls on every other, yet nothing is stored for any pair.
//
// It writes a picture of six moments to galaxy.png or, if that is taken, to galaxy-2.png and so on.
#include <cstdio>
#include <exception>
#include <numbers>
#include <weft/autodiff.hpp>
#include <weft/random.hpp>

#include "image_files.hpp"

using namespace weft;

namespace {

using Vec = Fixed<float, 3>;
using Mass = Fixed<float>;

constexpr int stars = 1500;  // in each galaxy
constexpr int moments = 6;
constexpr int steps = 90;  // from one moment to the next
constexpr int side = 320;  // of a moment's picture
constexpr float dt = 0.02F;
constexpr float softening = 0.01F;

struct Stars {
  Tensor<float> x;
  Tensor<float> v;
  Tensor<float> mass;
};

/// Light stars on circles around a heavy one.
Stars disc(const Vec& centre, const Vec& drift) {
  const Tensor radius = 0.25 + 0.85 * rand({stars, 1}),
               angle = 2 * std::numbers::pi * rand({stars, 1});
  const Tensor c = cos(angle), s = sin(angle), depth = 0.02 * randn({stars, 1});
  const Tensor speed = radius * pow(square(radius) + softening, -0.75);
  Stars all{centre + radius * cat({c, s, depth}, 1),
            drift + speed * cat(std::tuple{-s, c, 0 * c}, 1), full(stars, 0.02 / stars)};
  all.x[0] = centre, all.v[0] = drift, all.mass[0] = 1;
  return all;
}

/// One step of the leapfrog method.
void advance(const Stars& all) {
  const auto pull = [](auto here, auto there, auto mass) {
    const auto d = there - here;
    return d * (mass * pow(dot(d, d) + softening, -1.5));
  };
  const auto leap = [](auto x, auto v, auto a) {
    const auto next = v + dt * a;
    return std::tuple{x + dt / 2 * next, next};
  };
  all.x += dt / 2 * all.v;
  const Tensor a = vmap_sum<Vec, Vec, Mass>(pull, 1)(unsqueeze(all.x, 1), all.x, all.mass);
  map_into(std::tie(all.x, all.v), leap, all.x, all.v, a);
}

double energy_of(const Stars& all) {
  const auto potential = [](auto x, auto m, auto y, auto n) {
    const auto squared = sum(square(x - y));
    return where(squared > 0, -0.5 * m * n * rsqrt(squared + softening), 0);
  };
  const Tensor m = unsqueeze(all.mass, 1);
  return (0.5 * sum(m * square(all.v)) +
          vmap_sum<Vec, Mass, Vec, Mass>(potential)(unsqueeze(all.x, 1), m, all.x, all.mass))
      .item();
}

/// Adds the light of stars of one colour to a `picture` of the region from -5 to 5.
void draw(const Tensor<float>& picture, const Tensor<float>& x, const Vec& colour) {
  const Tensor pixel = cast<int>(floor((x[{Slice(), Slice(0, 2)}] / 10 + 0.5) * side));
  const Tensor seen = pixel[all(pixel >= 0 && pixel < side, 1)];
  for (std::int64_t i = 0; i < seen.size(0); ++i) picture[{seen(i, 1), seen(i, 0)}] += colour;
}

int run() {
  const Stars a = disc({-2.5, -1, 0}, {0.35, 0, 0}), b = disc({2.5, 1, 0}, {-0.35, 0, 0});
  const Stars all{cat({a.x, b.x}), cat({a.v, b.v}), cat({a.mass, b.mass})};
  const Tensor light = zeros({2, side, moments / 2, side, 3});
  const double start = energy_of(all);
  double drift = 0;
  for (int moment = 0; moment < moments; ++moment) {
    for (int step = 0; moment > 0 && step < steps; ++step) advance(all);
    const Tensor picture = light[{moment / (moments / 2), Slice(), moment % (moments / 2)}];
    draw(picture, all.x[Slice(0, stars)], {1.2, 0.8, 0.4});
    draw(picture, all.x[Slice(stars, none)], {0.4, 0.8, 1.4});
    drift = energy_of(all) / start - 1;
    std::printf("step %3d of %d: the energy has changed by %+.2f%%\n", moment * steps,
                (moments - 1) * steps, 100 * drift);
    std::fflush(stdout);
  }

  const Tensor pixels = cast<std::uint8_t>(255 * tanh(view(light, {2 * side, -1, 3})));
  const std::string png = files::encode(pixels, files::Format::png);
  const auto path = files::create("galaxy.png", [&](const auto& name) { files::write(name, png); });
  std::printf("wrote %s\n", std::filesystem::absolute(path).string().c_str());
  return std::abs(drift) < 0.05 ? 0 : 1;
}

}  // namespace

int main() {
  try {
    return run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "galaxy: %s\n", error.what());
    return 1;
  }
}
