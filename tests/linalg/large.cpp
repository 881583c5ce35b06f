// Decompositions at sizes that reach the blocked algorithms, judged by their residuals. Those are
// computed by plain loops, in units of the rounding error times the order.
#include "relative.hpp"

using namespace test;

namespace {

/// The greatest element of a b - c.
double misfit(const Tensor<double>& a, const Tensor<double>& b, const Tensor<double>& c) {
  const Numbers left = numbers_of(a), right = numbers_of(t(b)), wanted = numbers_of(c);
  const Int terms = a.size(1), columns = b.size(1);
  double worst = 0;
  for (Int at = 0; at < c.numel(); ++at) {
    const double* const row = left.data() + at / columns * terms;
    const double* const column = right.data() + at % columns * terms;
    double error = -wanted.data()[at];
    for (Int k = 0; k < terms; ++k) error += row[k] * column[k];
    worst = std::isnan(error) ? inf : std::max(worst, std::abs(error));
  }
  return worst;
}

double off_orthonormal(const Tensor<double>& q) { return misfit(t(q), q, eye<double>(q.size(1))); }

/// The first `columns` of the orthogonal matrix of the sine transform.
Tensor<double> sines(Int n, Int columns) {
  const Tensor i = arange<double>(1, n + 1);
  const auto period = static_cast<double>(n + 1);
  return sin(fmod(outer(i, i[Slice(0, columns)]), 2 * period) * (std::numbers::pi / period)) *
         std::sqrt(2 / period);
}

/// A matrix with these singular values.
Tensor<double> with_spectrum(Int rows, const Tensor<double>& values) {
  const Int n = values.numel();
  return matmul(sines(rows, n) * values, flip(sines(n, n), 0));
}

}  // namespace

TEMPLATE_TEST_CASE("large matrices leave small residuals, whatever their condition",
                   "[linalg.large]", float, double) {
  constexpr double epsilon = std::numeric_limits<TestType>::epsilon();
  for (const auto& [n, least] :
       {std::pair{17, 1e-2}, {41, epsilon * 100}, {70, 1.0}, {139, epsilon * 1000}}) {
    CAPTURE(n, least);
    const double bound = 2 * n * epsilon;
    const Tensor values = logspace<double>(0, std::log10(least), n);
    const auto a = with_spectrum(n, values).template to<TestType>().clone();

    const Tensor<TestType> sides = Dice(n).reals<TestType>({n, n - 6});
    const Tensor<TestType> x = solve(a, sides);
    CHECK(misfit(a, x, sides) <= bound * amax(abs(x)).item());

    const Tensor<TestType> positive = cast<TestType>(matmul(sines(n, n) * values, sines(n, n)));
    const Tensor<TestType> l = linalg::cholesky(positive);
    CHECK(misfit(l, t(l), positive) <= bound);
    const auto [w, v] = linalg::eigh(positive);
    CHECK(misfit(v * w, t(v), positive) <= bound);
    CHECK(off_orthonormal(v) <= bound);
    CHECK_THAT(flip(linalg::eigvalsh(positive), 0), Holds(numbers_of(values)).within(bound));

    for (const Int rows : {n, n + 23}) {
      const Tensor<TestType> tall = cast<TestType>(with_spectrum(rows, values));
      const auto [q, r] = linalg::qr(tall);
      CHECK(misfit(q, r, tall) <= bound);
      CHECK(off_orthonormal(q) <= bound);
      const auto [u, s, vh] = linalg::svd(tall, {.full_matrices = false});
      CHECK(misfit(u * s, vh, tall) <= bound);
      CHECK(std::max(off_orthonormal(u), off_orthonormal(vh)) <= bound);
      CHECK_THAT(linalg::svdvals(t(tall)), Holds(numbers_of(values)).within(bound));
      const auto [p, lower, upper] = linalg::lu(t(tall));
      CHECK(misfit(lower, upper, matmul(t(p), t(tall))) <= bound);
    }
  }
}

TEST_CASE("the small singular values of a graded matrix keep their digits", "[linalg.large]") {
  const Tensor values = logspace<double>(0, -100, 40);
  const Tensor columns = sines(40, 40) * values;
  const Tensor tall = sines(55, 40) * values;
  for (const Tensor<double>& a :
       {columns, t(columns), flip(columns, 1), flip(t(columns), 0), roll(tall, 13, 1)}) {
    CHECK_THAT(linalg::svdvals(a), Near(numbers_of(values), 1e-12));
    const auto [u, s, vh] = linalg::svd(a, {.full_matrices = false});
    CHECK(misfit(u * s, vh, a) < 1e-14);
    CHECK(std::max(off_orthonormal(u), off_orthonormal(vh)) < 1e-13);
  }
}

TEST_CASE("large matrices of low rank are decomposed too", "[linalg.large]") {
  for (const Tensor<double>& a :
       {zeros<double>({50, 50}), ones<double>({50, 50}), diag(ones<double>(49), 1)}) {
    const auto [u, s, vh] = linalg::svd(a);
    CHECK(misfit(u * s, vh, a) < 1e-13);
    CHECK(std::max(off_orthonormal(u), off_orthonormal(vh)) < 1e-13);
    const auto [w, v] = linalg::eigh(a + t(a));
    CHECK(misfit(v * w, t(v), a + t(a)) < 1e-12);
    CHECK(off_orthonormal(v) < 1e-13);
    CHECK(linalg::inv_ex(a).info.item() > 0);
  }
  Tensor almost = eye<double>(50);
  almost(37, 37) = -1;
  CHECK(linalg::cholesky_ex(almost).info.item() == 38);
}
