#include "support.hpp"

using namespace test;

namespace {

using D = Dual<double>;

constexpr auto squared(auto x) { return x * x; }

/// Ordinary generic code, which knows nothing of Weft.
template <class T>
T newton_root(T a) {
  using std::abs;
  T x = std::max(a, T(1));
  while (abs(x * x - a) > 4 * std::numeric_limits<T>::epsilon() * a) x -= (x * x - a) / (2 * x);
  return x;
}

}  // namespace

static_assert(squared(D{2, 1}).tangent[0] == 4);
static_assert((1 / D::variable(2) + 3).tangent[0] == -0.25);
static_assert(std::same_as<decltype(D() < 2), bool>);
static_assert(D(1) < 2 && D{1, 5} == D{1, 6});
static_assert(std::same_as<decltype(Dual<float, 3>() * 2.0), Dual<float, 3>>);
static_assert(std::same_as<decltype(Dual<float, 3>() * Dual<double, 3>()), Dual<double, 3>>);
static_assert(!std::is_convertible_v<D, double> && std::is_trivially_copyable_v<Dual<float, 8>>);
static_assert(std::numeric_limits<D>::max() == std::numeric_limits<double>::max());

TEST_CASE("a Dual goes through generic scalar code", "[autodiff.dual]") {
  const D root = newton_root(D::variable(9));
  CHECK((close(root.value, 3, 1e-14) && close(root.tangent[0], 1 / 6.0, 1e-12)));
  CHECK(isfinite(root));
  CHECK_FAILS("no variable 1 among 1", D::variable(0, 1));

  std::ostringstream text;
  text << hypot(Dual<double, 2>{3, {1, 0}}, Dual<double, 2>{4, {0, 1}});
  CHECK(text.str() == "5 + [0.6, 0.8]e");
}

TEST_CASE("every name of <cmath> has its value and its slope", "[autodiff.dual]") {
  const auto agrees = [](const auto& f, double x) {
    const D y = f(D{x, 0.7});
    const double lanes = eval(f(tensor<double>(x))).item();
    return close(y.value, f(x), 1e-15) && close(lanes, f(x), 1e-15) &&
           close(y.tangent[0], 0.7 * (f(x + 1e-6) - f(x - 1e-6)) / 2e-6, 1e-8);
  };
#define WEFT_CHECK(name, ...)     \
  CHECK(agrees(                   \
      [](auto x) {                \
        using std::name;          \
        return name(__VA_ARGS__); \
      },                          \
      0.6))
  WEFT_CHECK(tan, x);
  WEFT_CHECK(asin, x);
  WEFT_CHECK(acos, x);
  WEFT_CHECK(atan, x);
  WEFT_CHECK(atan2, x, -x * x);
  WEFT_CHECK(hypot, x, x * x);
  WEFT_CHECK(sinh, x);
  WEFT_CHECK(cosh, x);
  WEFT_CHECK(asinh, x);
  WEFT_CHECK(acosh, x + 1);
  WEFT_CHECK(atanh, x);
  WEFT_CHECK(exp2, x);
  WEFT_CHECK(expm1, x);
  WEFT_CHECK(log1p, x);
  WEFT_CHECK(log2, x);
  WEFT_CHECK(log10, x);
  WEFT_CHECK(cbrt, -x);
  WEFT_CHECK(erf, x);
  WEFT_CHECK(erfc, x);
  WEFT_CHECK(floor, -9 * x);
  WEFT_CHECK(ceil, -9 * x);
  WEFT_CHECK(trunc, -9 * x);
  WEFT_CHECK(fabs, -x);
  WEFT_CHECK(fmax, x, x * not_a_number);
  WEFT_CHECK(fmin, x, x * x);
  WEFT_CHECK(pow, x, 2 * x);
#undef WEFT_CHECK
  const Tensor x = tensor({1, inf, not_a_number});
  CHECK_THAT(isfinite(x) + 2 * isinf(x) + 4 * isnan(x), Holds({1, 2, 4}));
}

TEMPLATE_TEST_CASE_SIG("any number of tangents", "[autodiff.dual]", ((std::size_t N), N), 2, 7, 12,
                       35) {
  Dual<float, N> total = 0;
  for (std::size_t i = 0; i < N; ++i)
    total += squared(Dual<float, N>::variable(static_cast<float>(i), i)) / 2;
  for (std::size_t i = 0; i < N; ++i) CHECK(total.tangent[i] == static_cast<float>(i));
}

TEST_CASE("nested Duals give second derivatives", "[autodiff.dual]") {
  const auto second = [](const auto& f, double at) { return f(Dual<D>{D{at, 1}, 1}).tangent[0]; };
  const D power = second([](auto x) { return 4.3 * pow(x, 2.0); }, 0);
  CHECK((power.value == 0 && power.tangent[0] == 8.6));
  CHECK(close(second([](auto x) { return sin(x) * D(2); }, 1).tangent[0], -2 * std::sin(1), 1e-15));
  CHECK(second([](auto x) { return where(x > 0, sqrt(x), x * x); }, -1).tangent[0] == 2);
}

TEST_CASE("a Fixed holds Duals", "[autodiff.dual]") {
  const D x = D::variable(2);
  Fixed<D, 2, 2> m{{x, 1}, {0, x * x}};
  m[1] *= 3;
  const D determinant = det(m);
  CHECK((determinant.value == 24 && determinant.tangent[0] == 36));
  CHECK(close(inv(m)(0, 0).tangent[0], -0.25, 1e-15));
  CHECK_THAT(detach(m), Holds({2, 1, 0, 12}));
}
