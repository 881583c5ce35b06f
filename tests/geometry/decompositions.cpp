// The derivatives of the small decompositions, and what they refuse.
#include "autodiff/differences.hpp"
#include "geometry/differences.hpp"

namespace test::decompositions {
namespace {

using Two = Fixed<double, 2, 2>;
using Three = Fixed<double, 3, 3>;
using Thin = Fixed<double, 3, 2>;

constexpr Three identity{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
constexpr Three general{{1.3, 0.2, -0.4}, {0.5, 0.8, 0.1}, {-0.3, 0.6, 2.1}};
constexpr Three inverted{{1.3, 0.2, -0.4}, {0.5, -0.4, 0.1}, {-0.3, 0.6, 2.1}};
constexpr Three twice_repeated{{0, -2, 0}, {1.2, 0, -1.6}, {0.4, 0, 0.3}};
constexpr Three flat{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};

TEST_CASE("the rotation has the slope 1/2 at the identity", "[geometry.decompositions]") {
  const auto entry = [](const auto& m) { return geometry::polar(m).R[1][0]; };
  CHECK_THAT(grad(entry)(identity), Holds({0, -0.5, 0, 0.5, 0, 0, 0, 0, 0}));
  // The first two stretches add up to 0.
  CHECK(all(isfinite(grad(entry)(Three{{1, 0, 0}, {0, -1, 0}, {0, 0, 2}}))).item());
  CHECK_THAT(grad(entry)(Three{}), Holds(Numbers(9, 0.0)));
}

TEST_CASE("polar has derivatives where singular values are equal", "[geometry.decompositions]") {
  const auto both = weighted([](const auto& m) {
    const auto [r, s] = geometry::polar(m);
    return stack(r[slice_c<0, 2>], s[slice_c<0, 2>]);
  });
  check_two_orders(both, {Two{{1, 0}, {0, 1}}, Two{{0.3, 1}, {2, 0.5}}});
  check_two_orders(both, {Thin{{1, 0}, {0, 1}, {0, 0}}, Thin{{0.3, 1}, {2, 0.5}, {-1, 0.7}}});
  check_in_lanes(both, {identity, general, inverted, twice_repeated, flat});
}

TEST_CASE("an energy of singular values has derivatives at rest", "[geometry.decompositions]") {
  const auto energy = [](const auto& m) {
    const auto s = geometry::svd(m).S;
    return sum(square(s - 0.7) + log(s));
  };
  check_in_lanes(energy, {identity, general, inverted, twice_repeated});
}

TEST_CASE("singular vectors have derivatives", "[geometry.decompositions]") {
  // Squares hide the signs, which are arbitrary.
  const auto vectors = weighted([](const auto& m) {
    const auto [u, s, vh] = geometry::svd(m);
    return matmul(square(u) * s, square(vh));
  });
  check_two_orders(vectors, {Two{{0.3, 1}, {2, 0.5}}, Two{{2, 0.1}, {0.4, 1}}});
  const Thin thin{{0.3, 1}, {2, 0.5}, {-1, 0.7}};
  CHECK_THAT(grad(vectors)(thin), Holds(differences_of(vectors, thin)).within(1e-8));
}

TEST_CASE("eigh has derivatives", "[geometry.decompositions]") {
  const auto both = weighted([](const auto& m) {
    const auto [values, vectors] = geometry::eigh(m);
    return square(vectors) * values;
  });
  check_two_orders(both, {general, inverted});
  const auto energy = [](const auto& m) { return sum(exp(geometry::eigh(m).eigenvalues)); };
  check_two_orders(energy, {Two{{1, 0}, {0, 1}}, Two{}, Two{{1, 2}, {0, -1}}});
}

TEST_CASE("cholesky and solve have derivatives", "[geometry.decompositions]") {
  check_two_orders(weighted([](const auto& m) { return geometry::cholesky(m); }), {general});
  Fixed<double, 5, 5> base;
  base.copy_(Dice(1).reals({5, 5}));
  const auto solved = weighted(
      [&](const auto& v) { return geometry::solve(base + unsqueeze(v, dim_c<1>) * v, v); });
  check_two_orders(solved, {Fixed<double, 5>{0.1, -0.3, 0.2, 0.4, 0.5}});
}

TEST_CASE("a matrix without factors is an error", "[geometry.decompositions]") {
  CHECK_FAILS("minor of order 2", geometry::cholesky(inverted));
  CHECK_FAILS("singular", geometry::solve(Fixed<double, 5, 5>{}, Fixed<double, 5>{}));
}

TEST_CASE("the polar factors of tensors multiply to the matrix", "[geometry.decompositions]") {
  for (const Shape& shape : {Shape{2, 4, 4}, Shape{5, 3}, Shape{2, 4}}) {
    const Tensor<double> a = Dice(3).reals(shape);
    const auto [r, s] = linalg::polar(a);
    CHECK_THAT(matmul(r, s), Holds(shape, numbers_of(a)).within(1e-13));
    CHECK_THAT(linalg::svdvals(r) - 1,
               Holds(Numbers(numbers_of(linalg::svdvals(a)).size())).within(1e-13));
    CHECK(min(linalg::eigvalsh(s)).item() > -1e-13);
  }
  const auto [r, s] = linalg::polar(Tensor<double>(inverted), {.rotation = true});
  CHECK_THAT(r, Holds(numbers_of(geometry::polar(inverted).R)).within(1e-13));
  CHECK_THAT(s, Holds(numbers_of(geometry::polar(inverted).S)).within(1e-13));
  CHECK(linalg::polar(zeros<double>({0, 3, 3})).S.shape() == Shape{0, 3, 3});
  CHECK_FAILS("square", linalg::polar(zeros<double>({3, 2}), {.rotation = true}));
}

TEST_CASE("the polar factors of tensors have finite derivatives", "[geometry.decompositions]") {
  const auto both = [](const auto& a, const auto& weight) {
    const auto [r, s] = linalg::polar(a);
    return eval(matmul(r, s * weight) + r);
  };
  for (const Tensor<double>& a : {Tensor<double>(identity), Tensor<double>(twice_repeated),
                                  Tensor<double>(inverted), Tensor<double>(eye<double>(4, 3))})
    check_derivatives(both, a, Dice(1).reals({3, 3}));

  const auto of_tensor = [](const auto& a) { return sum(linalg::polar(a).R * general); };
  const auto of_fixed = [](const auto& a) { return sum(geometry::polar(a).R * general); };
  CHECK_THAT(hessian(of_tensor)(Tensor<double>(identity)),
             Holds(differences_of(grad(of_fixed), identity)).within(1e-7));
}

}  // namespace
}  // namespace test::decompositions
