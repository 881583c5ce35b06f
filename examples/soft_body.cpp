// A rubber ring of 20304 tetrahedra falls on a floor, by implicit steps. It writes a frame for each
// step, and a picture, to the folder soft_body or, if that is taken, to soft_body-2 and so on.
//
// With --stiffness it hangs the ring up instead, and finds its stiffness from its sagged shape.
#include <cstdio>
#include <exception>
#include <string_view>
#include <thread>
#include <weft/minimize.hpp>
#include <weft/random.hpp>
#include <weft/threads.hpp>

#include "image_files.hpp"
#include "ring.hpp"

using namespace weft;

namespace {

using Vec = Fixed<double, 3>;
using Tet = Fixed<double, 4, 3>;
using Mat = Fixed<double, 3, 3>;
using Num = Fixed<double>;

constexpr double density = 1000;  // in SI units, as all is
constexpr double dt = 1.0 / 50;
constexpr auto cg = optim::LinearSolver::cg;

constexpr auto edges = [](auto x) { return x[slice_c<1>] - x[0]; };
constexpr auto neo_hookean = [](auto x, auto rest, auto volume, auto mu) {
  const auto f = matmul(rest, edges(x));
  const auto swelling = log(det(f));  // NaN if it is inverted, so that no step goes there
  return volume * mu * (0.5 * (sum(square(f)) - 3) - swelling + square(swelling));
};
constexpr auto gravity = [](auto x, auto mass) { return 9.81 * mass * x[2]; };
constexpr auto inertia = [](auto x, auto coasted, auto mass) {
  return mass * sum(square(x - coasted)) / (2 * dt * dt);
};
constexpr auto barrier = [](auto x) {
  const auto height = clamp_max(x[2] / 0.03, 1);
  return -10 * square(1 - height) * log(height);
};

struct Body : ring::Mesh {
  Body() : Mesh(94, 6), points(arange(x.size(0))) {
    std::tie(rest, volume) = vmap<Tet>([](auto p) {
      return std::tuple{inv(edges(p)), abs(det(edges(p))) / 6};
    })(indexed(x, tetrahedra));
    mass = index_add(zeros<double>(x.size(0)), 0, flatten(tetrahedra),
                     repeat_interleave(volume * density / 4, 4));
  }

  void add_to(auto& energy, const auto& mu) const {
    energy.template add<Tet, Mat, Num, Num>(neo_hookean, tetrahedra, rest, volume, mu);
    energy.template add<Vec, Num>(gravity, points, mass);
  }

  Tensor<std::int64_t> points;
  Tensor<double> rest, volume, mass;
};

/// Each step of backward Euler is the minimum of an energy. `show` gets it.
void drop(const Body& body, int steps, const auto& show) {
  const Tensor<double> x = body.x + Vec{0, 0, 2}, coasted = clone(x);
  optim::Energy<double> energy;
  body.add_to(energy, 2e5);
  energy.add<Vec, Vec, Num>(inertia, body.points, coasted, body.mass);
  energy.add<Vec>(barrier, body.points);
  for (int step = 0; step < steps; ++step) {
    const auto next = optim::newton(energy, x, {.solver = cg, .tolerance = 1e-4});
    coasted.copy_(2 * next.x - x), x.copy_(next.x);
    show(step, next);
  }
}

/// The shape of the ring when it hangs from its top, with its derivative in the stiffness.
Var<double> sagged(const Body& body, const Var<double>& mu) {
  const Tensor<bool> top = select(body.x, 1, 2) > 0.9;
  optim::Energy<double> energy;
  body.add_to(energy, mu);
  const auto found =
      optim::newton(energy, body.x, {.pinned = top, .solver = cg, .tolerance = 1e-6});
  if (!found.converged) throw std::runtime_error(describe(found.reason));
  return optim::implicit(energy, found.x, {.pinned = top, .solver = cg});
}

// The physics ends here.

int recover_stiffness(const Body& body) {
  constexpr double truth = 8e5;
  const Tensor<double> seen =
      sagged(body, Var(full<double>({}, truth))).value() + 1e-3 * randn<double>(body.x.shape());
  std::printf("the ring sags by %.0f mm, and is measured to within 1 mm\n",
              1e3 * max(abs(seen - body.x)).item());
  double found = 3e6;
  for (int step = 0; step < 5; ++step) {
    const Var<double> softness(full<double>({}, 1 / found));
    const Var<double> shape = sagged(body, 1 / softness);
    const Var<double> mismatch = sum(square(shape - seen));
    mismatch.backward();
    std::printf("with a shear modulus of %6.1f kPa, the squares add up to %.4f\n", found / 1e3,
                mismatch.item());
    std::fflush(stdout);
    // The sag is nearly proportional to the softness, which gives the curvature of the mismatch.
    const double curvature = 2 * found * found * sum(square(shape.value() - body.x)).item();
    found = 1 / (1 / found - softness.grad().item() / curvature);
  }
  std::printf("found %.1f kPa, which is %.3f%% from the true %.1f kPa\n", found / 1e3,
              100 * std::abs(found / truth - 1), truth / 1e3);
  return std::abs(found / truth - 1) < 0.01 ? 0 : 1;
}

int film(const Body& body) {
  constexpr int steps = 56;
  constexpr int moments = 8;
  constexpr int side = 300;
  std::filesystem::path folder = "soft_body";
  for (int n = 2; !std::filesystem::create_directory(folder); ++n)
    folder = "soft_body-" + std::to_string(n);

  const Tensor pictures = zeros({2, side, moments / 2, side, 3});
  bool converged = true;
  drop(body, steps, [&](int step, const auto& result) {
    std::printf("step %2d of %d: %2d iterations, and %s\n", step + 1, steps,
                static_cast<int>(result.iterations), describe(result.reason));
    std::fflush(stdout);
    converged = converged && result.converged;
    files::write(folder / ("frame_" + std::to_string(1000 + step).substr(1) + ".obj"),
                 body.to_obj(result.x));
    if (const int moment = step * moments / steps; (step + 1) % (steps / moments) == 0)
      body.draw(pictures[{moment / (moments / 2), Slice(), moment % (moments / 2)}], result.x);
  });
  const Tensor pixels = cast<std::uint8_t>(255 * view(pictures, {2 * side, -1, 3}));
  files::write(folder / "picture.png", files::encode(pixels, files::Format::png));
  std::printf("wrote the frames and picture.png to %s\n",
              std::filesystem::absolute(folder).string().c_str());
  return converged ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2 || (argc == 2 && argv[1] != std::string_view("--stiffness"))) {
    std::fputs("usage: soft_body [--stiffness]\n", stderr);
    return 2;
  }
  try {
    set_num_threads(static_cast<int>(std::clamp(std::thread::hardware_concurrency(), 1U, 8U)));
    return argc == 2 ? recover_stiffness(Body()) : film(Body());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "soft_body: %s\n", error.what());
    return 1;
  }
}
