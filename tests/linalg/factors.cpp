// Solvers and decompositions: their defining equations, their refusals, and hard derivatives.
#include "support.hpp"

using namespace test;

namespace {

using detail::adjoint_of;

/// The greatest difference, which is NaN if any is.
template <class T>
double gap(const Tensor<T>& a, const Tensor<T>& b) {
  return amax(abs(a - b)).item();
}

template <class C>
C squared(const C& x) {
  return matmul(x, adjoint_of(x));
}

using Plain = Tensor<double>;

/// Checks `hvp` of a weighted sum of `f` against the differences of its gradient.
struct Curvature {
  using Nested = detail::DualTensor<Var<double>, Curvature>;

  Nested operator()(const Nested& x) const { return nested(x); }

  Nested (*nested)(const Nested&);
};

void check_curvature(Var<double> (*first)(const Var<double>&), Curvature second, const Plain& x) {
  Dice dice(3);
  const Plain along = dice.reals(x.shape());
  const Plain weights = dice.reals(first(Var(x)).shape());
  const auto gradient = [&](const auto& f, double step) {
    const Var<double> at(eval(x + along * step));
    sum(f(at) * weights).backward();
    return at.grad();
  };
  const Plain expected = (gradient(first, 1e-5) - gradient(first, -1e-5)) / 2e-5;
  const Plain found =
      gradient([&](const Var<double>& at) { return jvp(second, at, along).tangent; }, 0);
  CHECK_THAT(found, Holds(numbers_of(expected)).within(1e-6));
  CHECK(gap(expected, zeros_like(x)) > 1e-3);
}

#define CHECK_CURVATURE(x, ...)                                          \
  do {                                                                   \
    INFO(#__VA_ARGS__);                                                  \
    const auto f = []<class C>(const C& a) -> C { return __VA_ARGS__; }; \
    check_curvature(f, {f}, x);                                          \
  } while (false)

}  // namespace

TEST_CASE("factors multiply back", "[linalg.factors]") {
  using T = float;
  const double tolerance = 3000 * std::numeric_limits<T>::epsilon();
  Dice dice(2);
  for (const Shape& shape : {Shape{1, 1}, Shape{2, 7, 3}, Shape{4, 9}, Shape{37, 37}}) {
    CAPTURE(shape);
    const Int m = shape[-2];
    const Tensor<T> a = dice.reals<T>(shape);
    const Tensor<T> one = eye<T>(m);
    const Tensor<T> h = squared(a) / shape[-1] + one;

    const auto [q, r] = linalg::qr(a, {.mode = "complete"});
    CHECK(gap(matmul(q, triu(r)), a) < tolerance);
    CHECK(gap(squared(q), one) < tolerance);
    const auto [u, s, vh] = linalg::svd(a, false);
    CHECK(gap(matmul(u * unsqueeze(s, -2), vh), a) < tolerance);
    CHECK(gap(squared(vh), eye<T>(s.size(-1))) < tolerance);
    CHECK(gap(squared(adjoint_of(u)), eye<T>(s.size(-1))) < tolerance);
    const auto [w, v] = linalg::eigh(h, {.UPLO = "U"});
    CHECK(gap(matmul(v * unsqueeze(w, -2), adjoint_of(v)), h) < tolerance);
    CHECK(gap(squared(v), one) < tolerance);
    const Tensor<T> l = linalg::cholesky(h, {.upper = true});
    CHECK(gap(squared(adjoint_of(l)), h) < tolerance);
    CHECK(gap(matmul(h, cholesky_solve(a, l, {.upper = true})), a) < tolerance);
    CHECK(gap(matmul(h, linalg::solve(h, a)), a) < tolerance);
    CHECK(gap(matmul(a, matmul(linalg::pinv(a), a)), a) < tolerance);
    CHECK(gap(slogdet(h).logabsdet, sum(log(w), -1)) < tolerance);
  }
}

TEST_CASE("no square of a large or small element is taken", "[linalg.factors]") {
  for (const float scale : {1e30F, 1e-30F}) {
    const Tensor a = tensor<float>({{3, 4}, {4, -3}}) * scale;
    CHECK_THAT(linalg::svdvals(a) / scale, Holds({5, 5}).within(1e-6));
    CHECK_THAT(linalg::eigvalsh(a) / scale, Holds({-5, 5}).within(1e-6));
    CHECK_THAT(abs(linalg::qr(a).R) / scale, Holds({5, 0, 0, 5}).within(1e-6));
    CHECK(close(slogdet(a).logabsdet.item(), std::log(25.0) + 2 * std::log(double{scale}), 1e-6));
  }
}

TEST_CASE("matrices without elements have factors", "[linalg.factors]") {
  CHECK_THAT(det(zeros({2, 0, 0})), Holds({1, 1}));
  CHECK_THAT(linalg::svd(zeros({2, 0})).U, Holds({2, 2}, {1, 0, 0, 1}));
  CHECK(linalg::pinv(zeros({2, 0})).shape() == Shape{0, 2});
  CHECK(linalg::svdvals(zeros({Int{1} << 40, 0, 0})).shape() == Shape{Int{1} << 40, 0});
}

TEST_CASE("a bad matrix is named by its place in the batch", "[linalg.factors]") {
  const Tensor a = repeat(eye(2), {2, 3, 1, 1});
  a(1, 2, 1, 1) = 0;
  CHECK_FAILS("inv: batch element [1, 2] of shape [2, 3, 2, 2] is singular", inv(a));
  CHECK_FAILS("solve: the matrix of shape [2, 2] is singular", solve(a[{1, 2}], ones(2)));
  CHECK_FAILS("[1, 2] of shape [2, 3, 2, 2] is not positive definite", linalg::cholesky(a));
  CHECK_THAT(slogdet(a[1]).sign, Holds({1, 1, 0}));
  CHECK_THAT(slogdet(full<float>({1, 1}, -inf)).sign, Holds({-1}));
  CHECK_THAT(logdet(a[1]), Holds({0, 0, -inf}));
  for (const double bad : {inf, not_a_number}) {
    a(1, 2, 1, 0) = static_cast<float>(bad);
    CHECK_FAILS("svdvals: batch element [1, 2]", linalg::svdvals(a));
    CHECK_FAILS("eigh: batch element [1, 2]", linalg::eigh(a));
    CHECK_FAILS("holds NaN or an infinity", linalg::pinv(a));
    CHECK_FAILS("minor of order 2", linalg::cholesky(a));
    CHECK_THAT(linalg::eigvalsh(a[{1, 2}], {.UPLO = "U"}), Holds({0, 1}));
    CHECK(!std::isfinite(linalg::qr(a).R(1, 2, 0, 0)));
  }
  CHECK(std::isnan(det(a)(1, 2)));
  CHECK_FAILS("det: shape [2, 3] is no square matrix", det(ones({2, 3})));
  CHECK_FAILS("make no system a x = b", solve(eye(2), ones(3)));
  CHECK_FAILS("say which triangle", linalg::solve_triangular(a, a, {}));
  CHECK_FAILS("mode \"full\" is none of", linalg::qr(a, {.mode = "full"}));
  CHECK_FAILS("no norm of order 3", linalg::matrix_norm(a, 3));
}

TEST_CASE("a Fixed has closed forms up to 4 by 4, and acts as a tensor beyond",
          "[linalg.factors]") {
  const Fixed<float, 2, 2> small{{2, 0}, {0, 4}};
  const Fixed<float, 5, 5> large(eye(5) * 2);
  static_assert(std::same_as<decltype(linalg::inv(small)), Fixed<float, 2, 2>>);
  static_assert(std::same_as<decltype(small.inverse()), Fixed<float, 2, 2>>);
  static_assert(std::same_as<decltype(linalg::solve(small, small)), Fixed<float, 2, 2>>);
  static_assert(std::same_as<decltype(linalg::norm(small)), decltype(logdet(small))>);
  CHECK_THAT(linalg::det(large), Holds({}, {32}));
  CHECK_THAT(solve(large, large[0]), Holds({1, 0, 0, 0, 0}));
  CHECK_THAT(linalg::solve(small, ones(2)), Holds({0.5, 0.25}));
}

TEST_CASE("gradients hold at singular matrices and at equal values", "[linalg.factors]") {
  const auto gradient = [](Var<double> (*f)(const Var<double>&), const Plain& x) {
    const Var<double> a(x);
    sum(f(a)).backward();
    return a.grad();
  };
  const auto determinant = [](const auto& a) { return det(a); };
  const Plain rank_two = tensor<double>({{0, 1, 2}, {0, 3, 4}, {0, 5, 7}});
  CHECK_THAT(gradient(determinant, rank_two), Holds({1, 0, 0, 3, 0, 0, -2, 0, 0}).within(1e-14));
  CHECK_THAT(gradient(determinant, tensor<double>({{1, 2}, {2, 4}})), Holds({4, -2, -2, 1}));
  CHECK_THAT(gradient(determinant, ones<double>({3, 3})), Holds(Numbers(9, 0)));
  CHECK_THAT(gradient(determinant, zeros<double>({1, 1})), Holds({1}));

  const Plain one = eye<double>(2);
  CHECK_THAT(gradient([](const auto& a) { return linalg::eigh(a).eigenvalues; }, one),
             Holds({1, 0, 0, 1}));
  CHECK_THAT(gradient([](const auto& a) { return linalg::svd(a).S; }, one), Holds({1, 0, 0, 1}));
  CHECK_THAT(gradient([](const auto& a) { return linalg::pinv(a); }, one), Holds({-1, -1, -1, -1}));

  // The vectors have no derivative there, and do not pretend to.
  const auto logarithm = [](const auto& a) {
    const auto [w, v] = linalg::eigh(a);
    return matmul(v * log(w), t(v));
  };
  CHECK(std::isnan(gradient(logarithm, one)(0, 1)));
}

TEST_CASE("each primitive has a second derivative", "[linalg.factors]") {
  Dice dice(4);
  const Plain even = dice.reals({2, 3, 3});
  const Plain tall = dice.reals({4, 3});
  CHECK_CURVATURE(even, matmul(a, a));
  CHECK_CURVATURE(even, det(a));
  CHECK_CURVATURE(even, slogdet(a).logabsdet);
  CHECK_CURVATURE(even, solve(a, adjoint_of(a)));
  CHECK_CURVATURE(tall, linalg::cholesky(squared(t(a))));
  CHECK_CURVATURE(tall, linalg::qr(a, {.mode = "complete"}).Q);
  CHECK_CURVATURE(even, linalg::eigvalsh(squared(a)));
  CHECK_CURVATURE(even, square(linalg::eigh(squared(a)).eigenvectors));
  CHECK_CURVATURE(tall, linalg::svdvals(a));
  CHECK_CURVATURE(tall, square(svd(a).U));
  CHECK_CURVATURE(tall, linalg::pinv(a));
}
