// Transforms on numbers and Fixed values.
#include "support.hpp"

using namespace test;

namespace {

using Vec3 = Fixed<double, 3>;
using Mat3 = Fixed<double, 3, 3>;

const Mat3 some{{2, 0.3, -1}, {0.5, 1.5, 0.2}, {-0.4, 0.7, 3}};

/// Reverse mode against finite differences, and forward mode against reverse mode.
template <class X>
void check_both_modes(const auto& f, const X& x) {
  const GradcheckResult result = gradcheck(f, x, {.atol = 1e-7, .rtol = 1e-7});
  CHECK(result);
  CHECK_THAT(jacobian(f)(x), Holds(numbers_of(grad(f)(x))).within(1e-13));
}

}  // namespace

static_assert(grad([](auto x) { return x * x * x; })(2.0) == 12);
static_assert(hessian([](auto x) { return x * x * x; })(2.0) == 12);

TEST_CASE("gradients are of the kind of their arguments", "[autodiff.fixed]") {
  const auto f = [](auto k, auto v, auto /*unused*/) { return k * sum(v * v); };
  const auto [value, gradients] = value_and_grad(f)(2.0F, Vec3{1, 2, 3}, 5);
  static_assert(std::same_as<decltype(gradients), const std::tuple<float, Vec3, double>>);
  CHECK((value == 28 && std::get<0>(gradients) == 14 && std::get<2>(gradients) == 0));
  CHECK_THAT(std::get<1>(gradients), Holds({4, 8, 12}));

  const auto [y, slope] = jvp([](auto x) { return sin(x); }, 0.0, 3.0);
  static_assert(std::same_as<decltype(y), const double>);
  CHECK((y == 0 && slope == 3));
  CHECK(grad([](auto /*x*/) { return 1.0; })(2.0) == 0);
}

TEST_CASE("every operation on Fixed values has its derivative", "[autodiff.fixed]") {
  check_both_modes([](auto m) { return det(m) * trace(matmul(inv(m), t(m))); }, some);
  check_both_modes(
      [](auto m) { return dot(cross(m[0], normalize(m[1])), solve(m, m[2])) + norm(m); }, some);
  check_both_modes(
      [](auto m) { return sum(outer(amax(m, dim_c<0>), mean(m[slice_c<1>], dim_c<1>)) * m(0, 1)); },
      some);
  check_both_modes([](auto m) { return sum(tanh(m - m[1]) / stack(m(0, 0), 2, exp(m[2][2]))); },
                   some);
  check_both_modes(
      [](auto m) { return sum(map([](auto a, auto b) { return a * sin(b); }, m, m[0])); }, some);
  check_both_modes([](auto m) { return det(m); }, Fixed<double, 4, 4>(Dice(1).reals({4, 4})));
}

TEST_CASE("cat joins Fixed values, and has their derivatives", "[autodiff.fixed]") {
  static_assert(cat(Fixed{1, 2}, Fixed{3})(2) == 3);
  static_assert(std::same_as<decltype(cat(Fixed{1, 2}, Fixed{0.5})), Vec3>);
  CHECK_THAT(cat(Fixed<double, 1, 3>{{7, 8, 9}}, some[slice_c<1>]),
             Holds({3, 3}, {7, 8, 9, 0.5, 1.5, 0.2, -0.4, 0.7, 3}));

  const auto f = [](auto v) { return dot(cat(v[slice_c<1>], stack(4), v), cat(v, v * v)); };
  CHECK(f(Vec3{1, 2, 3}) == 2 + 6 + 12 + 1 + 8 + 27);
  check_both_modes(f, some[0]);
  check_both_modes(taped(f), some[0]);
  check_both_modes([](auto m) { return det(cat(sin(m[slice_c<1>]), m[slice_c<0, 1>])); }, some);
  CHECK_THAT(jacobian(grad(f))(Vec3{1, 2, 3}), Holds({3, 3}, {6, 1, 0, 1, 12, 1, 0, 1, 18}));
  CHECK_THAT(vmap<Vec3>(grad(f))(tensor<double>({{1, 2, 3}})), Holds({1, 3}, {5, 16, 33}));
}

TEST_CASE("kinks, ties and branches not taken", "[autodiff.fixed]") {
  const auto branch = [](auto x) { return sum(where(x > 0, sqrt(x), x * x)); };
  const Fixed x{-1.0, -4.0};
  CHECK_THAT(grad(branch)(x), Holds({-2, -8}));
  CHECK_THAT(jacobian(branch)(x), Holds({-2, -8}));
  CHECK_THAT(hvp(branch, x, Fixed{1.0, 3.0}), Holds({2, 6}));
  CHECK_THAT(grad([](auto v) { return max(v); })(Fixed{2.0, 2.0, 1.0, 2.0}),
             Holds({1 / 3.0, 1 / 3.0, 0, 1 / 3.0}));
  CHECK_THAT(grad([](auto v) { return norm(v); })(Vec3{}), Holds({0, 0, 0}));
  CHECK(grad([](auto v) { return v * (v > 0 ? 2 : 3); })(-1.0) == 3);
  const auto power = [](auto v) { return 4.3 * pow(v, 2.0); };
  CHECK((grad(power)(0.0) == 0 && grad(grad(power))(0.0) == 8.6));
}

TEST_CASE("Jacobians, Hessians and their products", "[autodiff.fixed]") {
  const auto f = [](auto v) { return stack(v[0] * v[1], v[2] * v[2] * v[0]); };
  const Vec3 x{1, 2, 3};
  CHECK_THAT(jacobian(f)(x), Holds({2, 3}, {2, 1, 0, 9, 0, 6}));
  CHECK_THAT(jvp(f, x, Vec3{1, 0, -1}).tangent, Holds({2, 3}));
  const auto [value, pullback] = vjp(f, x);
  CHECK_THAT(value, Holds({2, 9}));
  CHECK_THAT(pullback(Fixed{1.0, 10.0}), Holds({92, 1, 60}));

  const auto g = [&](auto v) { return sum(f(v)); };
  CHECK_THAT(hessian(g)(x), Holds({3, 3}, {0, 1, 6, 1, 0, 0, 6, 0, 2}));
  CHECK_THAT(jacobian(grad(g))(x), Holds({3, 3}, {0, 1, 6, 1, 0, 0, 6, 0, 2}));
  CHECK_THAT(hvp(g, x, Vec3{1, 1, 0}), Holds({1, 1, 6}));
}

TEST_CASE("run-time loops go through jacobian, or through track_like", "[autodiff.fixed]") {
  const auto compound = [](auto rate) {
    auto money = track_like(rate, Fixed{1.0, 2.0});
    for (int year = 0; year < 10; ++year) money += money * rate;
    return sum(money);
  };
  CHECK(close(jacobian(compound)(0.5), 30 * std::pow(1.5, 9), 1e-14));
  CHECK(close(grad(compound)(0.5), 30 * std::pow(1.5, 9), 1e-14));
  CHECK(close(hessian(compound)(0.5), 270 * std::pow(1.5, 8), 1e-14));
}

TEST_CASE("a scalar argument meets tensors in a loop", "[autodiff.fixed]") {
  const auto decay = [](auto k, auto gain) {
    auto u = track_like(k, ones<double>(3));
    for (int i = 0; i < 20; ++i) u = u - 0.5 * k * u;
    return sum(u * gain);
  };
  const auto [dk, dgain] = grad(decay)(0.2, Vec3{1, 2, 3});
  CHECK(close(dk, -60 * std::pow(0.9, 19), 1e-14));
  CHECK_THAT(dgain, Holds(Numbers(3, std::pow(0.9, 20))).within(1e-14));
  CHECK(close(jvp(decay, std::tuple{0.2, Vec3{1, 2, 3}}, std::tuple{1.0, Vec3{}}).tangent.item(),
              dk, 1e-14));
}
