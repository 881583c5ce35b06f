// Reverse mode on a tape, and forward mode for whole Jacobians and Hessians.
#include "autodiff/differences.hpp"

using namespace test;

namespace {

using State = Fixed<double, 6>;

/// A loop that reassigns, writes elements, reuses values and chooses.
constexpr auto swing = [](auto x) {
  auto v = x * 0.1;
  for (int step = 0; step < 20; ++step) {
    v -= 0.1 * sin(x) * (1 + x[step % 6] * v[(step + 1) % 6]);
    x = where(v > 0, x + 0.1 * v, x + 0.05 * v / sqrt(1 + dot(v, v)));
    x[0] = x[1] * 0.9;
  }
  return sum(x * v);
};

State some_state(Dice& dice) { return State(dice.reals(6, -1, 1)); }

/// Central differences of a function of a State that gives a Fixed, as the rows of a Jacobian.
Numbers differences(const auto& f, const State& x) {
  Numbers slopes(numbers_of(f(x)).size() * 6);
  for (std::size_t j = 0; j < 6; ++j) {
    State step;
    step(j) = 1e-6;
    const Numbers above = numbers_of(f(x + step)), below = numbers_of(f(x - step));
    for (std::size_t i = 0; i < above.size(); ++i) slopes[i * 6 + j] = (above[i] - below[i]) / 2e-6;
  }
  return slopes;
}

}  // namespace

TEST_CASE("a tape differentiates loops", "[autodiff.taped]") {
  Dice dice(1);
  for (int round = 0; round < 10; ++round) {
    const State x = some_state(dice);
    const auto [value, gradient] = value_and_grad(taped(swing))(x);
    static_assert(std::same_as<decltype(gradient), const State>);
    REQUIRE(close(value, swing(x), 1e-14));
    REQUIRE_THAT(gradient, Holds(differences(swing, x)).within(1e-7));
  }

  const auto powers = [](auto a, auto b) {
    for (int i = 0; i < 100'000; ++i) a = a * b;
    return a > 0 ? a : a * 0;
  };
  const auto [da, db] = grad(taped(powers))(2.0, 1.0F);
  static_assert(std::same_as<decltype(da), const double> &&
                std::same_as<decltype(db), const float>);
  CHECK((da == 1 && db == 200'000));
  CHECK(grad(taped([](auto /*a*/) { return 3.0; }))(1.0) == 0);

  const auto in_a_list = [](const auto& list) { return square(list[0](1)) * list[1](0); };
  const auto slopes = grad(taped(in_a_list))(std::vector{Fixed{1.0F, 2.0F}, Fixed{3.0F, 4.0F}});
  CHECK_THAT(stack(slopes[0], slopes[1]), Holds({0, 12, 4, 0}));

  const auto untaken = [](auto p) { return where(p[0] > 0, sqrt(p[0] * p[1]), p[1]); };
  CHECK_THAT(grad(taped(untaken))(Fixed{-1.0, 2.0}), Holds({0, 1}));
}

TEST_CASE("a tape comes from the memory resource", "[autodiff.taped]") {
  const Int before = current_memory_allocated();
  grad(taped(swing))(State());
  CHECK(current_memory_allocated() == before);
  const MemoryScope scope(std::pmr::null_memory_resource());
  CHECK_FAILS("out of memory", grad(taped(swing))(State()));
}

TEST_CASE("a taped function works in every transform", "[autodiff.taped]") {
  Dice dice(2);
  const State x = some_state(dice), v = some_state(dice);
  const auto f = taped(swing);
  const Numbers slopes = differences(swing, x), curvature = differences(grad(f), x);
  CHECK_THAT(vjp(f, x).pullback(Fixed<double>(1)), Holds(slopes).within(1e-7));
  CHECK_THAT(grad([&](auto y) { return f(y * 1) + 0 * y[0]; })(x), Holds(slopes).within(1e-7));
  CHECK_THAT(hessian(f)(x), Holds({6, 6}, curvature).within(1e-6));

  const auto along = [&](auto y) { return dot(grad(f)(y), v); };
  const Numbers product = differences(along, x);
  CHECK_THAT(hvp(f, x, v), Holds(product).within(1e-6));
  CHECK_THAT(grad(taped(along))(x), Holds(product).within(1e-6));

  // The inner transform must not see the outer one's perturbation: d/da [a d/db (a + b)] is 1.
  const auto outer = [](auto a) { return a * grad(taped([&](auto b) { return a + b; }))(1.0); };
  CHECK(grad(taped(outer))(1.0) == 1);
  CHECK(jvp(outer, 1.0, 1.0).tangent == 1);
}

TEST_CASE("a taped function works under vmap", "[autodiff.taped]") {
  Dice dice(3);
  const Tensor x = dice.reals({19, 6}, -1, 1);
  const Tensor inside = vmap<State>(grad(taped(swing)))(x);
  const Tensor around = grad(vmap_sum<State>(taped(swing)))(x);
  for (Int i = 0; i < 19; ++i) {
    const Numbers slopes = differences(swing, State(x[i]));
    REQUIRE_THAT(inside[i], Holds(slopes).within(1e-7));
    REQUIRE_THAT(around[i], Holds(slopes).within(1e-7));
  }
}

TEST_CASE("second derivatives in many directions", "[autodiff.taped]") {
  const auto f = [](auto x) {
    return sin(x[0] * x[1]) * sum(square(x)) + x[2] * x[5] / (2 + x[4]);
  };
  Dice dice(4);
  const Tensor x = dice.reals({9, 6}, -1, 1);
  const Tensor by_duals = vmap<State>(hessian(f))(x), by_both = vmap<State>(jacobian(grad(f)))(x);
  for (Int i = 0; i < 9; ++i) {
    const Numbers expected = differences(grad(f), State(x[i]));
    REQUIRE_THAT(by_duals[i], Holds({6, 6}, expected).within(1e-7));
    REQUIRE_THAT(by_both[i], Holds({6, 6}, expected).within(1e-7));
  }

  // Under vmap the function may be any code, may give several numbers, and may hold a transform.
  const auto twisted = [](auto y) {
    return jvp([](auto z) { return z * z[1] * exp(z[0]); }, y, y).tangent[slice_c<1, 3>];
  };
  const Tensor of_loops = vmap<State>(hessian(swing))(x),
               of_vectors = vmap<State>(hessian(twisted))(x);
  const State last(x[8]);
  CHECK_THAT(of_loops[8], Holds(differences(jacobian(swing), last)).within(1e-6));
  CHECK_THAT(of_vectors[8], Holds({2, 6, 6}, differences(jacobian(twisted), last)).within(1e-6));
  const auto untaken = [](auto y) { return where(y[0] > 5, sqrt(y[0] * y[1] - 9), y[0] * y[0]); };
  Numbers corner(36);
  corner[0] = 2;
  CHECK_THAT(vmap<State>(hessian(untaken))(x)[0], Holds(corner));

  const auto g = [](auto a, auto b) { return sum(a * a * b); };
  const auto check = [](const auto& blocks) {
    const auto& [of_a, of_b] = blocks;
    CHECK_THAT(std::get<0>(of_a), Holds({2, 2}, {6, 0, 0, 6}));
    CHECK_THAT(std::get<1>(of_a), Holds({2, 1}, {2, 4}));
    CHECK_THAT(std::get<0>(of_b), Holds({1, 2}, {2, 4}));
    CHECK_THAT(std::get<1>(of_b), Holds({1, 1}, {0}));
  };
  check(hessian(g)(Fixed{1.0, 2.0}, Fixed<double, 1>(3)));
  check(hessian(g)(tensor({1.0, 2.0}), tensor({3.0})));
}

TEST_CASE("jacfwd gives the Jacobian by columns", "[autodiff.taped]") {
  const Tensor t = iota<double>({2, 2});
  const auto residual = [&](auto b) { return b[0] * exp(b[1] * t); };
  Numbers expected;
  for (const double time : {0, 1, 2, 3})
    expected.insert(expected.end(), {std::exp(-time), 2 * time * std::exp(-time)});
  CHECK_THAT(jacfwd(residual)(tensor<double>({2, -1})), Holds({2, 2, 2}, expected).within(1e-14));
  CHECK_THAT(jacfwd(residual)(Fixed{2.0, -1.0}), Holds({2, 2, 2}, expected).within(1e-14));
  CHECK_THAT(jacfwd([&](auto b) { return b * t; })(2.0), Holds({2, 2}, {0, 1, 2, 3}));
  CHECK_THAT(jacfwd([](auto b) { return b * b[0]; })(Fixed{2.0, 3.0}), Holds({4, 0, 3, 2}));
  CHECK_THAT(jacfwd([&](auto b) { return sum(b) + t; })(zeros<double>(0)), Holds({2, 2, 0}, {}));

  Dice dice(5);
  check_derivatives([&](auto b, auto k) { return eval(jacfwd(residual)(b) * k); },
                    dice.reals(2, -1, 1), dice.reals(2));
}
