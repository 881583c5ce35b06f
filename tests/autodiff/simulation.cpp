// Writes, checkpoints, rollouts and the user's own rules.
#include "autodiff/differences.hpp"

using namespace test;

namespace {

const Slice inside(1, -1);

/// A chain of oscillators that is kicked at one end.
constexpr auto oscillate = [](Int i, const auto& state, const auto& k) {
  const auto& [x, v] = state;
  auto faster = eval(v - 0.01 * k * sin(x));
  faster[0] += 0.001 * static_cast<double>(i % 3);
  return std::tuple{x + 0.01 * faster, faster};
};

Int peak_of(const auto& action) {
  const Int before = current_memory_allocated();
  reset_peak_memory_stats();
  action();
  return peak_memory_allocated() - before;
}

}  // namespace

TEST_CASE("writes are differentiable, through any alias", "[autodiff.simulation]") {
  Dice dice(1);
  check_derivatives(
      [](auto a, auto b) {
        auto u = clone(a);
        auto row = u[1];
        u[0] = b * 2;
        row *= u[2];
        u[{Slice(), -1}] = 0.5;
        u[inside] += b[0] * (u[Slice(2, none)] - square(u[Slice(none, -2)]));
        t(u)[0].tanh_();
        u -= u[3];
        return u * row;
      },
      dice.reals({4, 5}), dice.reals(5));
}

TEST_CASE("a write that would give a wrong gradient is refused", "[autodiff.simulation]") {
  const Var w(ones(3));
  CHECK_FAILS("a leaf", w[0] = 1);
  Var u = w * 2;
  CHECK_FAILS("elements repeat", unfold(u, 0, 2, 1) += 1);
  CHECK_FAILS("cannot write shape [2]", u.copy_(w[Slice(1, none)]));
  CHECK_FAILS("temporary copy", clone(u)[0] = 1);
  const Var before = sum(u * u);
  u[0] = 0;
  before.backward();
  CHECK_THAT(w.grad(), Holds({8, 8, 8}));
  w.zero_grad();
  sum(u).backward();
  CHECK_THAT(w.grad(), Holds({0, 2, 2}));
}

TEST_CASE("writing a slice costs the slice", "[autodiff.simulation]") {
  // Were each step to touch the whole tensor, this would move 160 gigabytes.
  const auto f = [](auto k) {
    auto u = track_like(k, zeros(4'000'000));
    auto total = track_like(k, tensor(0));
    for (int i = 1; i < 10000; ++i) {
      u[i] = u[i - 1] + k;
      total = total + u[i] - u[i - 1];
    }
    return total;
  };
  CHECK(peak_of([&] { CHECK(grad(f)(tensor(1)).item() == 9999); }) < 60'000'000);
}

TEST_CASE("a checkpoint changes no derivative", "[autodiff.simulation]") {
  Dice dice(2);
  const Tensor constant = dice.reals(3);
  check_derivatives(
      [&](auto a, auto b) {
        const auto stage = [](auto p, auto q, auto c, int n) {
          return std::tuple{sin(p) * q * n, p, sum(q * c)};
        };
        const auto [first, same, unused] = checkpoint(stage, a * b, b, constant, 2);
        return checkpoint([](auto p) { return exp(p); }, first) + same;
      },
      dice.reals({2, 3}), dice.reals(3));
}

TEST_CASE("a replay repeats random draws, or is an error", "[autodiff.simulation]") {
  const Var w(ones<double>(1));
  const auto noisy = [random = std::mt19937(1)](auto x) mutable { return x * random(); };
  const Var y = checkpoint(noisy, w);
  y.backward();
  CHECK(w.grad().item() == y.item());

  const auto jitter = [random = std::mt19937(1)](Int /*i*/, auto x) mutable {
    return x * (1 + random() % 3);
  };
  const auto shaken = [&](auto x) { return rollout(jitter, x, 10); };
  CHECK(grad(shaken)(ones<double>(1)).item() == shaken(ones<double>(1)).item());

  double scale = 2;
  const Var z = checkpoint([&](auto x) { return x * scale; }, w);
  scale = 3;
  CHECK_FAILS("gave another result", z.backward());
}

TEST_CASE("a long rollout needs a twentieth of the memory, for the same gradient",
          "[autodiff.simulation]") {
  const Tensor start = linspace<double>(0, 1, 64);
  const Tensor rest = zeros_like(start);
  constexpr Int steps = 10000;
  const auto plain = [&](auto k) {
    std::tuple state{track_like(k, start), track_like(k, rest)};
    for (Int i = 0; i < steps; ++i) state = oscillate(i, state, k);
    return sum(square(std::get<0>(state)));
  };
  const auto saving = [&](auto k) {
    return sum(square(std::get<0>(rollout(oscillate, std::tuple{start, rest}, steps, k))));
  };

  const Tensor k = linspace<double>(1, 2, 64);
  Tensor<double> expected;
  Tensor<double> found;
  const Int plain_peak = peak_of([&] { expected = grad(plain)(k); });
  const Int saving_peak = peak_of([&] { found = grad(saving)(k); });
  CHECK(saving_peak * 20 < plain_peak);
  CHECK_THAT(found, Holds(numbers_of(expected)).within(1e-11));
  CHECK(saving(k).item() == plain(k).item());
}

TEST_CASE("a rollout takes any mode, any parameters and any number of steps",
          "[autodiff.simulation]") {
  const Tensor start = tensor<double>({1, 2});
  for (const int steps : {0, 1, 7}) {
    const auto f = [&](auto k) {
      const auto grow = [](Int /*i*/, auto u, auto rate, double bonus) {
        u *= rate;
        return u + bonus;
      };
      return sum(rollout(grow, start, steps, k, 0.0));
    };
    const double expected = 3 * steps * std::pow(1.5, steps - 1);
    CHECK(close(grad(f)(1.5), expected, 1e-14));
    CHECK(close(jvp(f, 1.5, 1.0).tangent.item(), expected, 1e-14));
  }
  CHECK_THAT(start, Holds({1, 2}));
  CHECK_FAILS("cannot take -1 steps", rollout(oscillate, std::tuple{start, start}, -1, 1.0));
}

TEST_CASE("custom_vjp supplies a rule, and gradcheck judges it", "[autodiff.simulation]") {
  const auto opaque = [](const auto& x, const auto& scale) {
    auto y = clone(x);
    for (auto& element : y) element = element * element * scale.item();
    return y;
  };
  const auto right = custom_vjp(opaque, [](auto g, auto y, auto x, auto s) {
    return std::tuple{2 * g * x * s, sum(g * y) / s};
  });
  const auto wrong = custom_vjp(
      opaque, [](auto g, auto y, auto x, auto s) { return std::tuple{2 * g * x * s, sum(g * y)}; });
  const std::tuple arguments{tensor<double>({1, 2}), tensor<double>(3)};
  CHECK(gradcheck(right, arguments));
  CHECK(gradcheck(right, std::tuple{Fixed{1.0, 2.0}, 3.0}));
  const GradcheckResult verdict = gradcheck(wrong, arguments);
  CHECK((!verdict && verdict.argument == 1 && verdict.analytic == 3 &&
         close(verdict.numeric, 1, 1e-6)));

  const auto misshapen =
      custom_vjp([](auto x) { return sum(x); }, [](auto g, auto /*y*/, auto /*x*/) { return g; });
  CHECK_FAILS("has shape [], and the value [2]", grad(misshapen)(ones(2)));
}

TEST_CASE("a lambda given to map is differentiated", "[autodiff.simulation]") {
  const auto polynomial = [](auto a, auto b) {
    auto total = a;
    for (int i = 0; i < 3; ++i) total = where(total > 0, total * b, sin(total) + a);
    return total;
  };
  Dice dice(3);
  check_derivatives([&](auto a, auto b) { return map(polynomial, a, b); }, dice.reals({3, 7}),
                    dice.reals(7));
  const auto with_root = [](auto x) {
    return sum(map([](auto a, auto b) { return a + sqrt(b); }, x, zeros(2)));
  };
  CHECK_THAT(grad(with_root)(ones(2)), Holds({1, 1}));
}
