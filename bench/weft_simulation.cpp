// Weft's entries for Fixed values and for gradients through time.
#include <cmath>
#include <weft/autodiff.hpp>

#include "weft.hpp"

namespace bench {
namespace {

/// Times `f(x...)` on values that the compiler cannot see.
void time_small(Heat& heat, const auto& f, auto... x) {
  decltype(f(x...)) y;
  heat.time([&] {
    (hide(x), ...);
    y = f(x...);
    hide(y);
  });
  heat.report(y.data(), y.numel());
}

/// Times `f` on each of many values, or pairs of them.
template <class X>
void time_each(Heat& heat, const auto& f) {
  std::vector<X> x(small_values + 1);
  std::vector<X> y(small_values);
  draw_small(x[0].data(), std::ssize(x), X::numel());
  heat.time([&] {
    for (std::size_t i = 0; i < y.size(); ++i) y[i] = f(x[i], x[i + 1]);
  });
  heat.report(y[0].data(), std::ssize(y) * X::numel());
}

template <class X>
X fixed_from(const auto& numbers) {
  return X(view(borrow(numbers), X::shape()));
}

/// The camera of "Bundle Adjustment in the Large": rotation, translation, focal length, distortion.
constexpr auto project = [](const auto& x) {
  const auto point = x[slice_c<9, 12>];
  const auto angle = norm(x[slice_c<0, 3>]);
  const auto axis = x[slice_c<0, 3>] * (1 / angle);
  const auto cosine = cos(angle);
  const auto p = point * cosine + cross(axis, point) * sin(angle) +
                 axis * (dot(axis, point) * (1 - cosine)) + x[slice_c<3, 6>];
  const auto flat = p[slice_c<0, 2>] * (-1 / p[2]);
  const auto r2 = sum(square(flat));
  return flat * (x[6] * (1 + r2 * (x[7] + x[8] * r2)));
};

template <class T>
auto neo_hookean_forces() {
  auto rest = fixed_from<Fixed<T, 3, 3>>(inverse_rest_shape);
  hide(rest);
  return grad([rest](const auto& x) {
    const auto f = matmul(rest, x[slice_c<1>] - x[0]);
    const auto swelling = log(det(f));
    return 0.5 * (sum(square(f)) - 3) - swelling + 2 * square(swelling);
  });
}

Tensor<float> mesh() {
  return input({tetrahedra, 4, 3}, 1, 0.1) + fixed_from<Fixed<float, 4, 3>>(corners);
}

void time_tensor(Heat& heat, const auto& f, const Tensor<float>& x) {
  heat.time([&] { benchmark::DoNotOptimize(f(x)); });
  const Tensor y = f(x);
  heat.report(y.data(), y.numel());
}

void mesh_by_loop(Heat& heat) {
  using Tetrahedron = Fixed<float, 4, 3>;
  const auto forces = neo_hookean_forces<float>();
  std::vector<Tetrahedron> x(tetrahedra);
  std::vector<Tetrahedron> y(tetrahedra);
  borrow(x) = mesh();
  heat.time([&] {
    for (std::size_t i = 0; i < x.size(); ++i) y[i] = forces(x[i]);
  });
  heat.report(y[0].data(), tetrahedra * 12);
}

const Slice inside(1, -1), head(none, -1), tail(1, none), low(none, -2), high(2, none);

constexpr auto spring_chain = [](auto stiffness) {
  auto x = track_like(stiffness, square(linspace(0, 1, 250)));
  auto v = track_like(stiffness, zeros(250));
  for (int step = 0; step < 1000; ++step) {
    const auto tension = eval(stiffness * (x[tail] - x[head] - 1.0 / 249));
    v[inside] += 0.05 * (tension[tail] - tension[head]);
    x = x + 0.05 * v;
  }
  return sum(square(x));
};

constexpr auto wave = [](auto speed) {
  const Slice& i = inside;
  auto before = track_like(speed, zeros({60, 60, 60}));
  auto now = before;
  for (int step = 0; step < 100; ++step) {
    const auto here = now[{i, i, i}];
    const auto laplacian =
        eval(now[{low, i, i}] + now[{high, i, i}] + now[{i, low, i}] + now[{i, high, i}] +
             now[{i, i, low}] + now[{i, i, high}] - 6 * here);
    auto after = track_like(speed, zeros({60, 60, 60}));
    after[{i, i, i}] = 2 * here - before[{i, i, i}] + speed * laplacian;
    after[{30, 30, 30}] += std::sin(0.3 * step);
    after[0] = after[1];
    before = std::exchange(now, after);
  }
  return sum(square(now));
};

}  // namespace

std::vector<Entry> weft_simulation_entries() {
  using Vec3 = Fixed<float, 3>;
  using Sixteen = Fixed<float, 16>;
  return {
      {"fixed_arithmetic",
       [](Heat& heat) {
         time_each<Sixteen>(heat, [](const auto& a, const auto& b) { return a * a + a * b - 0.5; });
       }},
      {"fixed_product",
       [](Heat& heat) {
         time_each<Fixed<float, 4, 4>>(heat,
                                       [](const auto& a, const auto& b) { return matmul(a, b); });
       }},
      {"fixed_inverse",
       [](Heat& heat) {
         time_each<Fixed<float, 3, 3>>(heat, [](const auto& a, const auto&) { return inv(a); });
       }},
      {"fixed_cross",
       [](Heat& heat) {
         time_each<Vec3>(heat, [](const auto& a, const auto& b) { return cross(a, b); });
       }},
      {"fixed_normalize",
       [](Heat& heat) {
         time_each<Vec3>(heat, [](const auto& a, const auto&) { return normalize(a); });
       }},
      {"reprojection",
       [](Heat& heat) {
         time_small(heat, jacobian(project), fixed_from<Fixed<double, 12>>(camera_and_point));
       }},
      {"tetrahedron",
       [](Heat& heat) {
         time_small(heat, neo_hookean_forces<double>(), fixed_from<Fixed<double, 4, 3>>(corners));
       }},
      {"mesh",
       [](Heat& heat) {
         time_tensor(heat, vmap<Fixed<float, 4, 3>>(neo_hookean_forces<float>()), mesh());
       }},
      {"chain", [](Heat& heat) { time_tensor(heat, grad(spring_chain), linspace(1, 2, 249)); }},
      {"wave", [](Heat& heat) { time_tensor(heat, grad(wave), full({58, 58, 58}, 0.2)); }}};
}

std::vector<Entry> fixed_loop_entries() { return {{"mesh", mesh_by_loop}}; }

}  // namespace bench
