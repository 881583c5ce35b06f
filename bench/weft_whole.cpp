// Weft's entries for whole computations over particles, vertices and grids.
#include <weft/autodiff.hpp>

#include "scenes.hpp"
#include "weft.hpp"

namespace bench {
namespace {

using Number = Fixed<float>;
using Vec = Fixed<float, 3>;

void report_all(Heat& heat, const auto& tensors) {
  std::apply([&](const auto&... y) { (heat.report(y.data(), y.numel()), ...); }, tensors);
}

void black_scholes(Heat& heat) {
  const Tensor spot = input(options, 1, 0.5) + 1, strike = input(options, 2, 0.5) + 1,
               years = input(options, 3, 0.5) + 1;
  const auto price = [](auto s, auto k, auto t) {
    const auto cdf = [](auto d) { return 0.5 + 0.5 * erf(d * 0.70710678); };
    const auto spread = 0.3 * sqrt(t);
    const auto d = (log(s / k) + 0.065 * t) / spread;
    const auto discounted = k * exp(-0.02 * t);
    const auto delta = cdf(d);
    const auto call = s * delta - discounted * cdf(d - spread);
    return std::tuple{call, call - s + discounted, delta};
  };
  report_all(heat, map(price, spot, strike, years));
  heat.time([&] { benchmark::DoNotOptimize(map(price, spot, strike, years)); });
}

void updates(Heat& heat) {
  const Tensor p = input(oscillators, 1, 1), v = input(oscillators, 2, 1),
               power = input(oscillators, 3, 1);
  const auto step = [](auto x, auto speed, auto mean) {
    const auto force = -x * (1 + x * x);
    const auto next = speed + 0.01 * force;
    return std::tuple{x + 0.01 * next, next, 0.9 * mean + force * next};
  };
  const auto run = [&] { map_into(std::tie(p, v, power), step, p, v, power); };
  run();
  report_all(heat, std::tie(p, v, power));
  heat.time(run);
}

void small_update(Heat& heat) {
  const Tensor a = input(16, 1), b = input(16, 2), y = zeros(16);
  heat.time([&] { map_into(y, [](auto u, auto v) { return u * v - 2; }, a, b); });
  report_all(heat, std::tie(y));
}

void gravity(Heat& heat) {
  const Tensor x = input({bodies, 3}, 1, 10), mass = input(bodies, 2, 0.5) + 1;
  const auto pull = [](auto here, auto there, auto m) {
    const auto d = there - here;
    const auto inverse = rsqrt(dot(d, d) + softening);
    return d * (m * inverse * inverse * inverse);
  };
  assign(heat, [&] { return vmap_sum<Vec, Vec, Number>(pull, 1)(unsqueeze(x, 1), x, mass); });
}

void gravity_by_broadcasts(Heat& heat) {
  const Tensor x = input({bodies, 3}, 1, 10), mass = input(bodies, 2, 0.5) + 1;
  assign(heat, [&] {
    const auto d = x - unsqueeze(x, 1);
    const Tensor weights = mass * pow(sum(square(d), -1) + softening, -1.5);
    return sum(d * unsqueeze(weights, 2), 1);
  });
}

template <std::int64_t Dimensions>
void nearest_centres(Heat& heat) {
  using Point = Fixed<float, Dimensions>;
  const Tensor x = input({particles, 1, Dimensions}, 1, 1), c = input({centres, Dimensions}, 2, 1);
  const auto distance = [](auto a, auto b) { return sum(square(a - b)); };
  assign(heat, [&] { return vmap_min<Point, Point>(distance, 1)(x, c).values; });
}

void rotate(Heat& heat) {
  const Tensor q = input({vertices, 4}, 1, 1), v = input({vertices, 3}, 2, 1);
  const auto turn = [](const auto& r, const auto& p) {
    const auto axis = r[slice_c<0, 3>];
    const auto twice = 2 * cross(axis, p);
    return p + r[3] * twice + cross(axis, twice);
  };
  assign(heat, [&] { return vmap<Fixed<float, 4>, Vec>(turn)(q, v); });
}

template <bool Gradient>
void skin(Heat& heat) {
  const Tensor poses = input({bones, 3, 4}, 1, 1), weights = input({vertices, 4}, 2, 0.1) + 0.25,
               v = input({vertices, 3}, 3, 1);
  const std::vector<int> ids = bone_numbers();
  const auto place = [](const auto& m, const auto& w, const auto& p) {
    const auto blend = m[0] * w[0] + m[1] * w[1] + m[2] * w[2] + m[3] * w[3];
    return matmul(slice(blend, dim_c<1>, slice_c<0, 3>), p) + select(blend, dim_c<1>, 3);
  };
  const auto skinned = [&](auto m) {
    return vmap<Fixed<float, 4, 3, 4>, Fixed<float, 4>, Vec>(place)(
        indexed(m, view(borrow(ids), {vertices, 4})), weights, v);
  };
  if constexpr (Gradient) {
    assign(heat,
           [&] { return grad([&](auto m) { return 0.005 * sum(square(skinned(m))); })(poses); });
  } else {
    assign(heat, [&] { return skinned(poses); });
  }
}

void ripples(Heat& heat) {
  const Slice i(1, -1), low(none, -2), high(2, none);
  const Tensor start = input({pond, pond}, 1, 0.1), speed = full({pond - 2, pond - 2}, 0.2);
  const auto gradient = grad([&](auto c) {
    auto before = track_like(c, start);
    auto now = before;
    for (int step = 0; step < pond_steps; ++step) {
      const auto here = now[{i, i}];
      auto after = track_like(c, clone(start));
      after[{i, i}] =
          2 * here - before[{i, i}] +
          c * (now[{low, i}] + now[{high, i}] + now[{i, low}] + now[{i, high}] - 4 * here);
      before = std::exchange(now, after);
    }
    return 0.005 * sum(square(now));
  });
  assign(heat, [&] { return gradient(speed); });
}

template <bool Jacobian>
void residuals(Heat& heat) {
  const Tensor t = input<double>(vertices, 1), y = input<double>(vertices, 2),
               b = tensor<double>({2, -0.5});
  const auto residual = [&](auto p) { return p[0] * exp(p[1] * t) - y; };
  if constexpr (Jacobian) {
    report_all(heat, std::tuple{eval(b[0] * jacfwd(residual)(b)[{Slice(), 0}] - y)});
    heat.time([&] { benchmark::DoNotOptimize(jacfwd(residual)(b)); });
  } else {
    assign<double>(heat, [&] { return residual(b); });
  }
}

}  // namespace

std::vector<Entry> weft_whole_entries() {
  return {{"black_scholes", black_scholes},
          {"updates", updates},
          {"small_update", small_update},
          {"gravity", gravity},
          {"gravity_broadcasts", gravity_by_broadcasts},
          {"nearest_3", nearest_centres<3>},
          {"nearest_16", nearest_centres<16>},
          {"rotate", rotate},
          {"skin", skin<false>},
          {"skin_gradient", skin<true>},
          {"ripples", ripples},
          {"residuals", residuals<true>}};
}

std::vector<Entry> residual_entries() { return {{"residuals", residuals<false>}}; }

}  // namespace bench
