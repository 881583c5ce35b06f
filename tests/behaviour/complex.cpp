// Complex numbers at the edges of the range and on branch cuts. The table of operations has the
// rest.
#include <complex>

#include "support.hpp"

using namespace test;

namespace {

using Exact = std::complex<long double>;

/// The greatest error relative to the modulus, in epsilons, among the results that are in range.
template <class T>
double worst_error(const std::vector<std::complex<T>>& z, const Tensor<std::complex<T>>& found,
                   Exact (*exact)(Exact)) {
  using Limits = std::numeric_limits<T>;
  long double worst = 0;
  for (std::size_t i = 0; i < z.size(); ++i) {
    const Exact expected = exact(z[i]);
    if (!(std::abs(expected) > Limits::min() && std::abs(expected) < Limits::max() / 2)) continue;
    const long double error = std::abs(Exact(found.data()[i]) - expected) / std::abs(expected);
    worst = std::isnan(error) ? HUGE_VALL : std::max(worst, error);
  }
  return static_cast<double>(worst / Limits::epsilon());
}

}  // namespace

TEMPLATE_TEST_CASE("complex functions are accurate over the whole range", "[behaviour.complex]",
                   float, double) {
  using T = TestType;
  using Z = std::complex<T>;
  using Limits = std::numeric_limits<T>;
  std::vector<Z> values;
  Dice dice(1);
  for (int i = 0; i < 3000; ++i) {
    const auto part = [&](Int exponent) {
      return static_cast<T>(std::ldexp(dice.real(-1, 1), static_cast<int>(exponent)));
    };
    const Int size = dice.between(Limits::min_exponent - 10, Limits::max_exponent);
    const T cut = dice.one_in(2) ? T{0} : -T{0};
    values.insert(values.end(), {{part(size), part(size)},
                                 {part(size), part(0)},
                                 {part(3), part(3)},
                                 {part(3), cut},
                                 {1 + part(-9), part(-9)}});
  }
  const View z = borrow(values);
  CHECK(worst_error<T>(values, abs(z), [](Exact w) { return Exact(std::abs(w)); }) < 4);
  CHECK(worst_error<T>(values, 1 / z, [](Exact w) { return 1.0L / w; }) < 4);
  CHECK(worst_error<T>(values, conj(z) / z, [](Exact w) { return std::conj(w) / w; }) < 4);
  CHECK(worst_error<T>(values, sqrt(z), [](Exact w) { return std::sqrt(w); }) < 4);
  CHECK(worst_error<T>(values, exp(z), [](Exact w) { return std::exp(w); }) < 4);
  CHECK(worst_error<T>(values, log(z), [](Exact w) { return std::log(w); }) < 4);
  CHECK(worst_error<T>(values, sin(z), [](Exact w) { return std::sin(w); }) < 4);
  CHECK(worst_error<T>(values, tanh(z), [](Exact w) { return std::tanh(w); }) < 6);
}

TEMPLATE_TEST_CASE("complex numbers take any layout", "[behaviour.complex]", float, double) {
  using Z = std::complex<TestType>;
  Dice dice(2);
  for (int trial = 0; trial < 40; ++trial) {
    const Shape shape = dice.shape(3000);
    const Tensor a = dice.scattered<Z>(shape);
    const Tensor b = dice.scattered<Z>(dice.part_of(shape));
    const Tensor y = dice.scattered<Z>(shape);
    y.copy_(a * Z(1, 2) + b);
    const Tensor wide = expand(b, shape);
    Z total = 0;
    bool same = true;
    for (Int i = 0; i < y.numel(); ++i) {
      same = same && y.begin()[i] == a.begin()[i] * Z(1, 2) + wide.begin()[i];
      total += y.begin()[i];
    }
    CHECK((same && sum(y).item() == total));
  }
}

TEST_CASE("complex numbers promote, convert and print", "[behaviour.complex]") {
  using Z = std::complex<float>;
  const Tensor z = tensor<Z>({Z(3, -4), Z(0, 1), 0});
  static_assert(holds_type<decltype(z * tensor<double>(1)), std::complex<double>>);
  static_assert(holds_type<decltype(z * std::complex<double>()), Z>);
  static_assert(holds_type<decltype(tensor<double>(1) * Z()), std::complex<double>>);
  static_assert(!std::is_constructible_v<Tensor<float>, Tensor<Z>>);
  CHECK_THAT(cast<bool>(z), Holds({1, 1, 0}));
  CHECK_THAT(cast<int>(z), Holds({3, 0, 0}));
  CHECK_THAT(real(pow(z, 0) + pow(z, 0.5)[-1]), Holds({1, 1, 1}));
  CHECK(allclose(lerp(z, float_power(z, 2), 0.5), (z + z * z) / 2));
  CHECK(nan_to_num(z / 0, {.nan = 1, .posinf = 2, .neginf = 3})(2) == Z(1, 1));
  CHECK(allclose(z, z + Z(0, 1e-9F)));
  CHECK((std::ostringstream() << z).str() == "[3.-4.j, 0.+1.j, 0.+0.j]");

  constexpr Fixed<Z, 2> pair{Z(1, 2), Z(3, 4)};
  static_assert(sum(pair * conj(pair)).item() == Z(30));
  CHECK_THAT(abs(pair - 1), Holds({2, std::sqrt(20.0)}).within(1e-7));
}

TEST_CASE("the gradient for a complex argument is PyTorch's", "[behaviour.complex]") {
  using Z = std::complex<double>;
  const auto loss = [](auto z) { return sum(square(abs(z)) + imag(z * Z(2, 5))); };
  const Z slope = grad(loss)(tensor<Z>({Z(3, -4)})).item();
  CHECK(std::abs(slope - Z(6 + 5, -8 + 2)) < 1e-14);
}
