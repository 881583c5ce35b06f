// Linear algebra on matrices that are ill-conditioned, badly scaled or not finite.
#include "relative.hpp"

using namespace test;

TEST_CASE("least squares leave a small residual, whatever the condition", "[linalg.stability]") {
  const Tensor points = linspace<double>(0, 1, 50);
  const Tensor powers = pow(unsqueeze(points, 1), arange<double>(16));
  const Tensor values = exp(points);
  const Tensor fit = linalg::lstsq(powers, values).solution;
  CHECK(norm(matmul(powers, fit) - values).item() < 1e-12);
}

TEST_CASE("least squares have derivatives at every rank", "[linalg.stability]") {
  Dice dice(5);
  const Tensor side = dice.reals({2, 4, 2});
  const Tensor weights = dice.reals({2, 3, 2});
  const Tensor narrowing = dice.reals({2, 3});
  const auto loss = [&](auto left) {
    return sum(linalg::lstsq(matmul(left, narrowing), side, {.rcond = 1e-9}).solution * weights);
  };
  const Tensor x = dice.reals({4, 2});
  const Tensor along = dice.reals({4, 2});
  const auto at = [&](double step) { return eval(x + along * step); };
  const double slope = (loss(at(1e-6)).item() - loss(at(-1e-6)).item()) / 2e-6;
  CHECK_THAT(sum(grad(loss)(x) * along), Near({slope}));
  CHECK_THAT(hvp(loss, x, along),
             Near(numbers_of((grad(loss)(at(1e-5)) - grad(loss)(at(-1e-5))) / 2e-5), 1e-5));
}

TEST_CASE("singular values need not be in range themselves", "[linalg.stability]") {
  const Tensor a = tensor({{1, 1}, {1, -1}, {1, 0}});
  const Tensor b = tensor({0.75, -0.25, 0.25});
  for (const double s : {3e38, 0x1p-140}) {
    CHECK_THAT(linalg::lstsq(eval(a * s), eval(b * s)).solution, Near({0.25, 0.5}));
    CHECK(linalg::matrix_rank(eval(a * s)).item() == 2);
  }
  CHECK(linalg::matrix_rank(full({2, 2}, 3e38), {.hermitian = true}).item() == 1);
  CHECK_THAT(pulled_back(OF_X(linalg::pinv(x)), tensor({{1e-25}, {0}}), 1e-25),
             Near({-1e25, 1e25}));
  CHECK_THAT(linalg::matrix_norm(tensor({{3e20, 0}, {0, 4e20}})), Near({5e20}));
  CHECK_THAT(abs(linalg::qr(tensor({{1, 1}, {0, 3e-25}, {0, 4e-25}})).R), Near({1, 1, 0, 5e-25}));
}

TEST_CASE("NaN spreads through a solve, also past zeros", "[linalg.stability]") {
  const double nan = not_a_number;
  CHECK_THAT(
      linalg::solve_triangular(tensor({{1, 0}, {nan, 1}}), tensor({{0}, {1}}), {.upper = false}),
      Near({0, nan}));
  CHECK_THAT(linalg::solve_triangular(tensor({{nan, 0}, {0, 1}}), zeros({2, 1}), {.upper = true}),
             Near({nan, 0}));
  CHECK_THAT(cholesky_solve(zeros({2, 1}), tensor({{1, 0}, {nan, 1}})), Near({nan, nan}));
  CHECK_THAT(inv(tensor({{0, 1}, {nan, 1}})), Near(Numbers(4, nan)));
  CHECK_THAT(inv(tensor({{0, nan}, {0, 1}})), Near(Numbers(4, nan)));
  CHECK_THAT(solve(tensor({{1, nan}, {0, 1}}), tensor({1, 0})), Near({nan, nan}));
  CHECK_THAT(
      linalg::solve_triangular(tensor({{0, 0}, {1, 2}}), tensor({{0}, {1}}), {.upper = false}),
      Near({0, 0.5}));
}

TEST_CASE("rows and columns may have any scale", "[linalg.stability]") {
  const Tensor rows = tensor({{1e30, 1e30}, {1e-30, 2e-30}});
  CHECK_THAT(det(stack({rows, t(rows), eye(2)})), Near({1, 1, 1}));
  CHECK_THAT(inv(rows), Near({2e-30, -1e30, -1e-30, 1e30}));
  CHECK_THAT(pulled_back(OF_X(det(x)), rows), Near({2e-30, -1e-30, -1e30, 1e30}));
  CHECK_THAT(pulled_back(OF_X(logdet(x)), rows), Near({2e-30, -1e-30, -1e30, 1e30}));
  // With x = (1, 1), the gradient is -(a^-T 1) x^T.
  CHECK_THAT(
      pulled_back(OF_X(solve(x, tensor({2e30, 5e-30}))), tensor({{1e30, 1e30}, {2e-30, 3e-30}}))[0],
      Near({-1e-30, -1e-30}, 1e-5));

  const Tensor huge = tensor({{3e38, 3e38}, {-3e38, 3e38}});
  CHECK_THAT(solve(huge, tensor({3e38, 3e38})), Near({0, 1}));
  CHECK_THAT(logdet(huge), Near({std::log(18e76)}));
  CHECK_THAT(solve(tensor({{4, 4}, {-4, 4}}), tensor({3e38, 3e38})), Near({0, 7.5e37}));
  CHECK_THAT(logdet(tensor({{1, 1e-30}, {-1e-30, 0}})), Near({std::log(1e-60)}));

  const Tensor steps = diag(cat({full({40}, 16.0), full({40}, 0.0625)}));
  CHECK_THAT(det(steps), Near({1}));
  CHECK_THAT(pulled_back(OF_X(det(x)), steps)[-1][-1], Near({16}));
}

TEST_CASE("the logarithm of a Fixed's determinant holds at every scale", "[linalg.stability]") {
  using Matrix = Fixed<float, 3, 3>;
  const auto logarithm = [](auto m) { return logdet(m); };
  const Matrix unit{{2, 1, 0}, {1, 2, 0}, {0, 0, 1}};
  static_assert(std::same_as<decltype(logdet(unit)), Fixed<float>>);
  for (const double s : {1e-16, 1.0, 1e30}) {
    const Matrix m = unit * s;
    const double expected = std::log(3.0) + 3 * std::log(s);
    CHECK_THAT(logdet(m), Near({expected}));
    CHECK_THAT(slogdet(m).logabsdet, Near({expected}));
    CHECK_THAT(vmap<Matrix>(logarithm)(stack({Tensor(m), eye(3)})), Near({expected, 0}));
    CHECK_THAT(grad(logarithm)(m) * s,
               Holds({2 / 3.0, -1 / 3.0, 0, -1 / 3.0, 2 / 3.0, 0, 0, 0, 1}).within(1e-6));
    CHECK_THAT(jvp(logarithm, m, m).tangent, Near({3}));
  }
  CHECK_THAT(logdet(Fixed<float, 2, 2>{{1e30F, 1e-30F}, {1e30F, 3e-30F}}), Near({std::log(2.0)}));
  CHECK_THAT(logdet(Fixed<float, 2, 2>{{1e30F, 1e30F}, {1e30F, 1e30F}}), Near({-inf}));
  CHECK_THAT(logdet(cast<half>(unit * 256)), Near({std::log(3.0 * 0x1p24)}, 1e-3));
}

TEST_CASE("covariances hold at every scale, and far from 0", "[linalg.stability]") {
  const Tensor rows = tensor({{1, 2, 3}, {1, 3, 2}});
  for (const double s : {1e38, 1e-30}) CHECK_THAT(corrcoef(eval(rows * s)), Near({1, 0.5, 0.5, 1}));
  CHECK_THAT(cov(eval(rows * tensor({{1.8e19}, {1e-18}}))), Near({3.24e38, 9, 9, 1e-36}));
  CHECK_THAT(cov(tensor({0x1p23, 0x1p23, 0x1p23 + 1})), Near({1.0 / 3}));
  CHECK_THAT(cov(full({7}, 1.1e30)), Near({0}));
}

TEST_CASE("a cross product of 16-bit numbers is taken in float", "[linalg.stability]") {
  CHECK_THAT(cross(tensor<half>({300, 300, 0}), tensor<half>({300, 301, 0})), Near({0, 0, 300}));
}

TEST_CASE("a contraction keeps its intermediate results small", "[linalg.stability]") {
  const Tensor a = ones({100, 100});
  for (const char* equation : {"bi,bj,ij->b", "bi,ij,bj->b", "ij,bi,bj->b"}) {
    const Int before = current_memory_allocated();
    reset_peak_memory_stats();
    CHECK_THAT(einsum(equation, a, a, a), Near(Numbers(100, 10000)));
    CHECK(peak_memory_allocated() - before < 1000000);  // all three labels would take 4 MB
  }
}
