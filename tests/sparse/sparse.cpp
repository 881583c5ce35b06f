// Sparse matrices, against naive loops on dense ones.
#include <weft/sparse.hpp>

#include "autodiff/differences.hpp"

namespace test::sparse_matrices {
namespace {

using Sparse = sparse::Matrix<double>;

struct Triplets {
  Triplets(Int rows, Int columns, Int count, int seed) : dense(zeros<double>({rows, columns})) {
    Dice dice(seed);
    i = empty<int>(count), j = empty<int>(count), values = dice.reals(count);
    for (Int k = 0; k < count; ++k) {
      i(k) = static_cast<int>(dice.between(0, rows - 1)),
      j(k) = static_cast<int>(dice.between(0, columns - 1));
      dense(i(k), j(k)) += values(k);
    }
  }

  Sparse matrix() const { return sparse::from_triplets(i, j, values, dense.shape()); }

  Tensor<double> dense;
  Tensor<int> i;
  Tensor<int> j;
  Tensor<double> values;
};

Numbers naive_product(const Tensor<double>& a, const Tensor<double>& b) {
  Numbers c;
  for (Int i = 0; i < a.size(0); ++i) {
    for (Int j = 0; j < b.size(1); ++j) {
      c.push_back(0);
      for (Int k = 0; k < a.size(1); ++k) c.back() += a(i, k) * b(k, j);
    }
  }
  return c;
}

/// A chain of unit springs, with `extra` on the diagonal and `drift` making it unsymmetric.
template <class T = double>
sparse::Matrix<T> chain(Int n, double extra, double drift = 0) {
  const Tensor<Int> ends = unsqueeze(arange(n - 1), 1) + at({0, 1});
  const Tensor<T> spring = tensor<double>({{1 + extra, drift - 1}, {-drift - 1, 1 + extra}});
  return sparse::from_triplets(unsqueeze(ends, 2), unsqueeze(ends, 1), spring, {n, n});
}

TEST_CASE("a sparse matrix is compressed by rows", "[sparse.sparse]") {
  const Sparse a = sparse::from_triplets(at({2, 0, 0, 2}), at({1, 2, 0, 1}),
                                         tensor<double>({1, 2, 3, 4}), {3, 4});
  CHECK_THAT(a.crow_indices(), Holds({0, 2, 2, 3}));
  CHECK_THAT(a.col_indices(), Holds({0, 2, 1}));
  CHECK_THAT(a.values(), Holds({3, 2, 5}));
  const auto map = as_eigen(a);
  a.values()[2] = 7;
  CHECK((map.valuePtr() == a.values().data() && map.coeff(2, 1) == 7 && map.cols() == 4));
  CHECK_THAT(to_dense(a.with_values(a.values() * 2)),
             Holds({3, 4}, {6, 0, 4, 0, 0, 0, 0, 0, 0, 14, 0, 0}));
  CHECK(to_dense(Sparse()).shape() == Shape{0, 0});
  CHECK(sparse::solve(Sparse(), zeros<double>(0)).numel() == 0);
}

TEST_CASE("sparse products agree with naive loops", "[sparse.sparse]") {
  for (int seed = 0; seed < 30; ++seed) {
    Dice dice(seed);
    const Int m = dice.between(1, 12), n = dice.between(1, 12), k = dice.between(0, 3);
    const Triplets given(m, n, dice.between(0, 150) * (seed % 7), seed);
    const Sparse a = given.matrix();
    const Tensor<double> right = dice.scattered<double>({n, k}),
                         left = dice.scattered<double>({k, m});
    CHECK_THAT(to_dense(a), Holds({m, n}, numbers_of(given.dense)).within(1e-14));
    CHECK_THAT(to_dense(transpose(a)), Holds({n, m}, numbers_of(t(given.dense))).within(1e-14));
    CHECK_THAT(matmul(a, right), Holds({m, k}, naive_product(given.dense, right)).within(1e-13));
    CHECK_THAT(matmul(left, a), Holds({k, n}, naive_product(left, given.dense)).within(1e-13));
    const Tensor<double> v = dice.scattered<double>({n});
    CHECK_THAT(matmul(a, v), Holds({m}, naive_product(given.dense, unsqueeze(v, 1))).within(1e-13));
  }
}

TEST_CASE("a solver is reused for other values and other places", "[sparse.sparse]") {
  const Tensor<double> b = Dice(1).reals({40, 2});
  sparse::Solver solver(chain(40, 0.1));
  const sparse::Solver first = solver;
  for (const Sparse& a : {chain(40, 1), chain(40, -0.7), chain(40, 0.1, 0.5), chain(40, 0.2, 3),
                          Triplets(40, 40, 500, 2).matrix()}) {
    solver.factor(a);
    CHECK_THAT(b, Holds(naive_product(to_dense(a), solver.solve(b))).within(1e-11));
  }
  CHECK_THAT(b, Holds(naive_product(to_dense(chain(40, 0.1)), first.solve(b))).within(1e-12));
  // Neither a diagonal of zeros nor units that differ widely make a matrix singular.
  const Sparse odd = sparse::from_triplets(at({0, 1, 1}), at({1, 0, 1}),
                                           tensor<double>({1e-30, 1e-20, 1}), {2, 2});
  CHECK_THAT(sparse::solve(odd, tensor<double>({0, 1e-20})), Holds({1, 0}).within(1e-12));
}

TEST_CASE("bad sparse input is named", "[sparse.sparse]") {
  CHECK_FAILS("triplet 1 has row 3", sparse::from_triplets(at({0, 3}), at({0, 1}), 1.0, {3, 3}));
  CHECK_FAILS("column -1", sparse::from_triplets(at({0}), at({-1}), 1.0, {3, 3}));
  CHECK_FAILS("do not broadcast", sparse::from_triplets(at({0, 1}), at({0, 1, 2}), 1.0, {3, 3}));
  CHECK_FAILS("32-bit", sparse::from_triplets(at({0}), at({0}), 1.0, {Int{1} << 40, 3}));
  CHECK_FAILS("do not fit", matmul(chain(3, 0), ones<double>(4)));
  CHECK_FAILS("not square", sparse::solve(Triplets(3, 4, 9, 1).matrix(), ones<double>(3)));
  const auto three = [](const Tensor<Int>& i, const Tensor<Int>& j, const Tensor<double>& values) {
    return sparse::solve(sparse::from_triplets(i, j, values, {3, 3}), ones<double>(3));
  };
  CHECK_FAILS("singular, at row 1", three(at({0, 2}), at({0, 2}), ones<double>(2)));
  CHECK_FAILS("singular, at row 2", three(at({0, 1, 2}), at({1, 2, 0}), tensor<double>({1, 1, 0})));
  CHECK_FAILS("row 2 of the matrix is not finite",
              three(at({0, 1, 2}), at({0, 1, 2}), tensor<double>({1, 1, inf})));
  // Nothing holds this chain, and rounding hides that.
  const Tensor<Int> ends = unsqueeze(arange(49), 1) + at({0, 1});
  const Sparse loose = sparse::from_triplets(
      unsqueeze(ends, 2), unsqueeze(ends, 1),
      Dice(1).reals({49, 1, 1}, 1, 2) * tensor<double>({{1, -1}, {-1, 1}}), {50, 50});
  CHECK_FAILS("singular, at row", sparse::solve(loose, ones<double>(50)));
}

TEMPLATE_TEST_CASE("a large grid that nothing holds is singular", "[sparse.sparse]", float,
                   double) {
  const Tensor<Int> grid = view(arange(1600), {40, 40});
  const auto pairs = [&](Int d) {
    return view(stack({narrow(grid, d, 0, 39), narrow(grid, d, 1, 39)}, 2), {-1, 2});
  };
  const Tensor<Int> ends = cat({pairs(0), pairs(1)});
  for (const double spread : {0.0, 0.5}) {
    const Tensor<TestType> springs =
        (1 + spread * Dice(1).reals({3120, 1, 1}, -1, 1)) * tensor<double>({{1, -1}, {-1, 1}});
    const auto a =
        sparse::from_triplets(unsqueeze(ends, 2), unsqueeze(ends, 1), springs, {1600, 1600});
    CHECK_FAILS("singular, at row", sparse::solve(a, ones<TestType>(1600)));
  }
}

TEST_CASE("cg solves for a matrix or a function, and says how it ended", "[sparse.sparse]") {
  const Sparse a = chain(200, 0.01);
  const Tensor<double> b = Dice(1).reals({200, 2});
  for (const double scale : {1.0, 1e200, 1e-200}) {
    const auto found = sparse::cg(a, b * scale);
    CHECK((found.converged && found.residual <= 1e-10 && found.reason == StopReason::tolerance));
    CHECK_THAT(b, Holds(naive_product(to_dense(a), found.x / scale)).within(1e-8));
  }
  const sparse::Solver exact(a);
  const auto product = [&](const auto& x) { return matmul(a, x); };
  CHECK(sparse::cg(product, b, {.preconditioner = [&](const auto& r) { return exact.solve(r); }})
            .iterations == 1);
  CHECK(sparse::cg(product, b, {.start = exact.solve(b)}).iterations == 0);
  CHECK(sparse::cg(a, b * 0).converged);

  const auto cut_short = sparse::cg(a, b, {.max_iter = 3});
  CHECK((!cut_short.converged && cut_short.iterations == 3 &&
         cut_short.reason == StopReason::iterations));
  CHECK(sparse::cg(a, b, {.tolerance = 0}).reason == StopReason::rounding);
  CHECK(sparse::cg(chain(200, -0.5), b).reason == StopReason::indefinite);
  CHECK(sparse::cg(a, b / 0).reason == StopReason::not_finite);
  CHECK_FAILS("gave shape [200]", sparse::cg([](const auto& x) { return sum(x, 1); }, b));
}

TEST_CASE("products and solves are differentiable", "[sparse.sparse]") {
  const Triplets given(5, 5, 30, 3);
  const Tensor<double> b = Dice(1).reals({5, 2});
  const auto all = [&](const auto& values, const auto& x) {
    const auto a = sparse::from_triplets(given.i, given.j, values, {5, 5});
    return eval(sparse::solve(a, x) + matmul(transpose(a), x) + t(matmul(t(x), a)) +
                sum(to_dense(a)));
  };
  check_derivatives(all, given.values, b);
  const Sparse springs = chain(5, 0.3);
  const auto iterated = [&](const auto& k, const auto& x) {
    const auto shifted = [&, k](const auto& y) { return matmul(springs, y) + k * y; };
    return eval(sparse::cg(springs.with_values(springs.values() * k), x).x +
                sparse::cg(shifted, x).x);
  };
  check_derivatives(iterated, full<double>({}, 1.5), b);

  // The solution for k times a matrix is 1 / k times as great.
  const auto scaled = [&](const auto& k) {
    return sum(sparse::solve(springs.with_values(springs.values() * k), b));
  };
  CHECK_THAT(hessian(scaled)(full<double>({}, 2)), Holds({scaled(1.0).item() / 4}).within(1e-12));
}

TEST_CASE("a backward pass is not misled by later changes", "[sparse.sparse]") {
  const Sparse a = chain(5, 0.3);
  const Tensor<double> expected = sparse::solve(a, ones<double>(5));
  const Var<double> b(ones<double>(5));
  sparse::Solver solver(a);
  const Var<double> both = sum(solver.solve(b) + sparse::cg(a, b).x);
  const Var<double> by_function = sum(sparse::cg([&](const auto& x) { return matmul(a, x); }, b).x);
  a.values() *= 2;
  solver.factor(a);
  both.backward();
  CHECK_THAT(b.grad() / 2, Holds(numbers_of(expected)).within(1e-9));
  CHECK_FAILS("another result", by_function.backward());
}

}  // namespace
}  // namespace test::sparse_matrices
