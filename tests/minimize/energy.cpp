// Energy and newton.
#include "heap.hpp"
#include "minimize/meshes.hpp"

namespace test::energies {
namespace {

/// The central differences of `f` in each element of `x`, one after the other.
Numbers differences_in(const auto& f, const Tensor<double>& x) {
  Numbers all;
  for (Int i = 0; i < x.numel(); ++i) {
    const Tensor<double> unit = zeros_like(x);
    unit.data()[i] = 1;
    const Numbers slopes = numbers_of((f(moved(x, unit, 1e-6)) - f(moved(x, unit, -1e-6))) / 2e-6);
    all.insert(all.end(), slopes.begin(), slopes.end());
  }
  return all;
}

void check_energy(const optim::Energy<double>& energy, const Tensor<double>& x) {
  const auto value = [&](const Tensor<double>& y) { return full<double>({}, energy.value(y)); };
  const auto gradient = [&](const Tensor<double>& y) { return energy.gradient(y); };
  CHECK_THAT(energy.gradient(x), Holds(x.shape(), differences_in(value, x)).within(1e-6));
  CHECK_THAT(to_dense(energy.hessian(x)),
             Holds({x.numel(), x.numel()}, differences_in(gradient, x)).within(1e-6));
}

optim::Energy<double> solid(const Block& block, double mu = 1) {
  optim::Energy<double> energy;
  energy.add<Tetrahedron, Square, Number>(rubber, block.tetrahedra, block.rest, mu);
  return energy;
}

TEST_CASE("an energy's derivatives agree with finite differences", "[minimize.energy]") {
  const Block block(2, 1, 1);
  const Tensor<double> x = block.x + Dice(1).reals(block.x.shape(), -0.2, 0.2);
  optim::Energy<double> energy = solid(block);
  energy.add<Segment, Number>(spring, links(12), Dice(2).reals(11, 1, 2));
  energy.add<Point, Number>(load, arange(12), 0.5);
  energy.add<Segment, Number>(spring, zeros<Int>({0, 2}), zeros<double>(0));
  check_energy(energy, x);

  optim::Energy<double> springs;
  springs.add<Segment, Number>(spring, links(3), tensor<double>({2, 4}));
  CHECK(springs.value(tensor<double>({{0, 0, 0}, {3, 0, 0}, {3, 0, 0.5}})) == 4.5);
}

TEST_CASE("terms may have many points, repeated ones, or points that are numbers",
          "[minimize.energy]") {
  const auto ripple = [](const auto& x) { return sin(sum(x * x[0])) * sum(square(x[1])); };
  optim::Energy<double> wide;
  wide.add<Fixed<double, 8, 3>>(ripple, at({{0, 1, 2, 3, 4, 5, 6, 7}, {8, 2, 2, 1, 0, 8, 5, 4}}));
  check_energy(wide, Dice(1).reals({10, 3}, -0.5, 0.5));
  optim::Energy<double> field;
  field.add<Fixed<double, 66>>(ripple, unsqueeze(arange(66), 0));
  check_energy(field, Dice(1).reals(66, -0.5, 0.5));
}

TEST_CASE("the projected Hessian is the sum of the elements' projections", "[minimize.energy]") {
  // A compressed spring has the curvature k along itself, and a negative one across.
  optim::Energy<double> energy;
  energy.add<Segment, Number>(spring, links(3), 2.0);
  const Tensor<double> x = tensor<double>({{0, 0, 0}, {0.5, 0, 0}, {2.5, 0, 0}});
  const Tensor<double> h = to_dense(energy.hessian(x, {.project = true}));
  CHECK_THAT(diagonal(h), Holds({2, 0, 0, 4, 1, 1, 2, 1, 1}).within(1e-14));
  CHECK_THAT(diagonal(h, {.offset = 3}), Holds({-2, 0, 0, -2, -1, -1}).within(1e-14));
  CHECK(to_dense(energy.hessian(x))(1, 1) == -2);
}

TEST_CASE("a term sees later writes to its tensors", "[minimize.energy]") {
  const Tensor<Int> ends = at({{0, 1}});
  const Tensor<float> stiffness = tensor<float>({2});
  const Tensor<double> x = tensor<double>({{0, 0, 0}, {2, 0, 0}, {4, 0, 0}});
  optim::Energy<double> energy;
  energy.add<Segment, Number>(spring, ends, stiffness);
  const auto first = energy.hessian(x);
  stiffness.fill_(6);
  CHECK(energy.value(x) == 3);
  CHECK(energy.hessian(x).col_indices().data() == first.col_indices().data());
  ends(0, 1) = 2;
  CHECK(energy.value(x) == 27);
  check_energy(energy, x);
}

TEST_CASE("assembly allocates only its result, and threads do not change its bits",
          "[minimize.energy]") {
  const Block block(9, 4, 1);
  const Tensor<double> x = block.x + Dice(1).reals(block.x.shape(), -0.2, 0.2);
  const optim::Energy<double> energy = solid(block);
  const auto all = [&] {
    return std::tuple{energy.value(x), numbers_of(energy.gradient(x)),
                      numbers_of(energy.hessian(x, {.project = true}).values())};
  };
  const auto alone = all();
  const Int before = system_allocations();
  const auto h = energy.hessian(x, {.project = true});
  CHECK(system_allocations() - before <= 1);
  set_num_threads(3);
  CHECK((all() == alone));
  set_num_threads(1);
}

TEST_CASE("a bad term or start is named", "[minimize.energy]") {
  optim::Energy<double> energy;
  energy.add<Point, Number>(load, arange(3), 1.0);
  CHECK_FAILS("indices of term 1",
              energy.add<Segment, Number>(spring, arange(6).view({2, 3}), 1.0));
  CHECK_FAILS("term 1 has 2 elements",
              energy.add<Segment, Number>(spring, links(3), ones<double>(3)));
  energy.add<Segment, Number>(spring, links(4), tensor<double>({1, 1, not_a_number}));
  CHECK_FAILS("element 2 of term 1 has the index 3", energy.value(ones<double>({3, 3})));
  CHECK_FAILS("term 0 takes points of shape [3]", energy.gradient(ones<double>({4, 2})));
  const Tensor<double> x = Dice(1).reals({4, 3});
  CHECK_FAILS("value of element 2 of term 1", optim::newton(energy, x));
  CHECK_FAILS("mask has shape [3]", optim::newton(energy, x, {.pinned = ones<bool>(3)}));
  x(2, 1) = inf;
  CHECK_FAILS("row 2 of the start", optim::newton(energy, x));
}

TEST_CASE("a cantilever approaches beam theory", "[minimize.energy]") {
  // The tip of a square beam of side 1 sinks by F (L³ / 3EI + L / kGA), after Timoshenko.
  constexpr double length = 6, mu = 1e6,
                   expected = 4 * length * length * length / (2 * mu) + 1.2 * length / mu;
  double last_error = 1;
  for (const Int across : {1, 2, 4}) {
    const Block beam(6 * across, across, 1.0 / static_cast<double>(across));
    const Tensor<Int> tip = flatten(nonzero(select(beam.x, 1, 0) > length - 1e-9));
    optim::Energy<double> energy = solid(beam, mu);
    energy.add<Point, Number>(load, tip, 1.0 / static_cast<double>(tip.numel()));
    const auto found = optim::newton(energy, beam.x, {.pinned = select(beam.x, 1, 0) == 0});
    REQUIRE((found.converged && found.iterations < 8));
    const double error = 1 - mean(select(beam.x - found.x, 1, 2)[tip]).item() / expected;
    CHECK((error > 0 && error < 0.8 * last_error));
    last_error = error;
  }
  CHECK(last_error < 0.25);
}

TEST_CASE("newton undoes a violent deformation, by both solvers", "[minimize.energy]") {
  const Block block(3, 2, 1);
  const Tensor<bool> base = select(block.x, 1, 0) == 0;
  const Tensor<double> start =
      block.x * tensor<double>({0.05, 1, 1}) + narrow(block.x, 1, 0, 1) * tensor<double>({0, 2, 1});
  for (const auto solver : {optim::LinearSolver::direct, optim::LinearSolver::cg}) {
    const auto found = optim::newton(solid(block), start, {.pinned = base, .solver = solver});
    CHECK((found.converged && found.iterations < 40));
    CHECK_THAT(found.x, Holds(numbers_of(block.x)).within(1e-8));
    // Without pins, the Hessian is singular.
    const auto floating = optim::newton(solid(block), start, {.solver = solver});
    CHECK((floating.converged && floating.value < 1e-13));
  }
}

TEST_CASE("newton backs away from a barrier, and is not fooled by it", "[minimize.energy]") {
  optim::Energy<double> energy;
  energy.add<Point, Number>(
      [](const auto& p, const auto& push) { return p[2] - push * log(p[2] - 1); }, arange(2),
      tensor<double>({1e-3, 2}));
  for (const double height : {50.0, 1 + 1e-12}) {
    const auto found = optim::newton(energy, tensor<double>({{0, 0, height}, {9, 0, height}}));
    CHECK(found.converged);
    CHECK_THAT(found.x, Holds({0, 0, 1.001, 9, 0, 3}).within(1e-9));
  }
}

TEST_CASE("a distant point does not loosen newton's tolerance", "[minimize.energy]") {
  optim::Energy<double> energy;
  energy.add<Point, Number>(
      [](const auto& p, const auto& push) { return p[2] - push * log(p[2] - 1); }, arange(1), 2.0);
  CHECK(close(optim::newton(energy, tensor<double>({{0, 0, 2}, {1e12, 0, 0}})).x(0, 2), 3, 1e-9));
}

TEST_CASE("newton says when it has not converged", "[minimize.energy]") {
  optim::Energy<double> falling;
  falling.add<Point, Number>(load, arange(2), 1.0);
  const auto fallen = optim::newton(falling, zeros<double>({2, 3}), {.max_iter = 30});
  CHECK((!fallen.converged && fallen.reason == StopReason::iterations && fallen.iterations == 30));
  CHECK(!optim::newton(falling, zeros<double>({2, 3}), {.max_iter = 2000}).converged);
  optim::Energy<double> kink;
  kink.add<Point>([](const auto& p) { return abs(p[2] - 0.3) + 0.5 * p[2] + 1; }, arange(1));
  CHECK(optim::newton(kink, ones<double>({1, 3})).reason != StopReason::tolerance);
  CHECK(optim::newton(optim::Energy<double>(), ones<double>({0, 3})).converged);
}

TEST_CASE("a minimum has derivatives in the parameters of its terms", "[minimize.energy]") {
  const Tensor<double> start = iota<double>({5, 1}) * tensor<double>({1.1, 0.1, 0});
  const Tensor<bool> ends = arange(5) % 4 == 0;
  for (const auto solver : {optim::LinearSolver::direct, optim::LinearSolver::cg}) {
    const auto hanging = [&]<class C>(const C& stiffness, const C& force) {
      optim::Energy<double, C> energy;
      energy.template add<Segment, Number>(spring, links(5), stiffness);
      energy.template add<Point, Number>(load, arange(5), force);
      return optim::implicit(energy, optim::newton(energy, start, {.pinned = ends}).x,
                             {.pinned = ends, .solver = solver});
    };
    const Var<double> stiffness(Dice(1).reals(4, 5, 9));
    const Var<double> force(full<double>({}, 0.5));
    const Tensor<double> weights = Dice(2).reals({5, 3});
    sum(hanging(stiffness, force) * weights).backward();
    const auto loss = [&](const Tensor<double>& k, const Tensor<double>& f) {
      return sum(hanging(Var<double>(k), Var<double>(f)).value() * weights);
    };
    CHECK_THAT(stiffness.grad(),
               Holds(differences_in([&](const auto& k) { return loss(k, force.value()); },
                                    stiffness.value()))
                   .within(1e-7));
    CHECK_THAT(force.grad(),
               Holds(differences_in([&](const auto& f) { return loss(stiffness.value(), f); },
                                    force.value()))
                   .within(1e-7));
  }
  optim::Energy<double> loose;
  loose.add<Segment, Number>(spring, links(5), Var<double>(ones<double>(4)));
  CHECK_FAILS("not positive definite, at row", optim::implicit(loose, start));
}

TEST_CASE("a root has derivatives in its parameters", "[minimize.energy]") {
  const auto cubic = [](const auto& x, const auto& a, const auto& b) {
    return x * x * x + a * flip(x, 0) - b;
  };
  const auto root = [&](const auto& a, const auto& b) {
    Tensor<double> x = ones<double>(3);
    for (int i = 0; i < 200; ++i) x = x - 0.1 * cubic(x, detach(a), detach(b));
    return optim::implicit(cubic, x, a, b);
  };
  check_derivatives(root, Dice(1).reals(3, 0, 1), Dice(2).reals(3, 2, 3));

  const auto square_root = [](const auto& p) {
    return optim::implicit([](const auto& x, const auto& q) { return x * x - q; }, 2.0, p);
  };
  CHECK(grad(square_root)(4.0) == 0.25);
  CHECK(hessian(square_root)(4.0) == -1.0 / 32);
  CHECK_FAILS("singular", optim::implicit(cubic, zeros<double>(3), zeros<double>(3),
                                          Var<double>(zeros<double>(3))));
}

}  // namespace
}  // namespace test::energies
